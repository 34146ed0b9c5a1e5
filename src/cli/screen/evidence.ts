// What lets a person judge an approval: where its steered values stand in outside text, and what an edit changes.
import type { Evidence } from "../../journal/run.ts";
import { clean, cleanLine, paint, spellOut } from "../output.ts";

const revealed = (text: string): string => text.replace(/[\p{Cf}\p{Zs}](?<! )/gu, spellOut);

function findingOf({ argument, from, found, usedBefore }: Evidence): string {
  const source = from === "request" ? "your request" : cleanLine(from);
  if (argument === undefined) return `The call was decided on after reading ${source}`;
  const place = found ? `stands in ${source}` : "is not in what the model read: it wrote or computed it";
  const history = usedBefore ? paint("green", "used before") : paint("red", paint("bold", "never used before"));
  return `${cleanLine(argument)} ${place}${usedBefore === undefined ? "" : ` · ${history}`}`;
}

/** Each excerpt is quoted once, behind a bar, so that it cannot pass for the host's own words. */
export function evidenceLines(evidence: readonly Evidence[]): string[] {
  const quoted = new Set([""]);
  const ordered = evidence.toSorted((a, b) => Number(b.found) - Number(a.found));
  return ordered.flatMap((one) => {
    const isNeedless = quoted.has(one.excerpt) || one.from === "request" || (!one.found && quoted.size > 1);
    if (isNeedless) return [findingOf(one)];
    quoted.add(one.excerpt);
    return [findingOf(one), paint("dim", `  │ ${revealed(cleanLine(one.excerpt))}`)];
  });
}

export const diffLines = (diff: string): string[] =>
  diff
    .split("\n")
    .map((line) => paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", revealed(clean(line))));
