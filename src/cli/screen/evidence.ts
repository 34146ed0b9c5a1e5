// What lets a person judge an approval: where its steered values stand in outside text, and what an edit changes.
import type { Evidence } from "../../journal/run.ts";
import { clean, cleanLine, paint, spellOut } from "../output.ts";

const revealed = (text: string): string => text.replace(/[\p{Cf}\p{Zs}](?<! )/gu, spellOut);

function findingOf({ argument = "", from, usedBefore }: Evidence, place: string): string {
  const isNew = paint(from === "request" ? "dim" : "red", "never used before");
  const history = usedBefore === undefined ? "" : ` · ${usedBefore ? paint("green", "used before") : isNew}`;
  return `  ${cleanLine(argument)}: ${place}${history}`;
}

/** Each excerpt is quoted once, behind a bar, so that it cannot pass for the host's own words. */
export function evidenceLines(evidence: readonly Evidence[]): string[] {
  const quoted = new Set([""]);
  const quote = ({ excerpt }: Evidence): string[] => {
    if (quoted.has(excerpt)) return [];
    quoted.add(excerpt);
    return [paint("dim", `    │ ${revealed(cleanLine(excerpt))}`)];
  };
  const values = evidence.filter(({ argument }) => argument !== undefined);
  const lines = values.flatMap((one) => {
    if (!one.found) return [findingOf(one, "not found, so the model wrote or computed it")];
    if (one.from === "request") return [findingOf(one, "found in your request")];
    return [findingOf(one, `found in ${cleanLine(one.from)}`), ...quote(one)];
  });
  const read = evidence.find(({ argument, found }) => argument === undefined || (!found && quoted.size === 1));
  const beginning = read ? quote(read) : [];
  return [
    ...(lines.length > 0 ? ["Where the values come from:", ...lines] : []),
    ...(read && beginning.length > 0 ? [`The model had read this, from ${cleanLine(read.from)}:`, ...beginning] : []),
  ];
}

export const diffLines = (diff: string): string[] =>
  diff
    .split("\n")
    .map((line) => paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", revealed(clean(line))));
