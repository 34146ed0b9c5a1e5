// What an edit would change, whichever tool makes it. It is told from the arguments and from what the run has read.

import { isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import { lazyPackage } from "../common/lazy-package.ts";
import { approvalLimits } from "../limits/approvals.ts";

const differ = lazyPackage<typeof import("diff")>("diff");

/** How tools name the text that is there, and the text that takes its place. */
const pairs: [before: RegExp, after: string[]][] = [
  [/old/i, ["new"]],
  [/search|find/i, ["replace", "replacement"]],
  [/before/i, ["after"]],
  [/original/i, ["new", "updated", "modified", "replacement"]],
];

/** Each `oldText` with its `newText`, and the like, at any depth. */
function* replacementsIn(value: Json): Generator<[before: string, after: string]> {
  if (!isContainer(value)) return;
  const texts = isObject(value) ? Object.entries(value).filter(([, item]) => typeof item === "string") : [];
  const byName = new Map(texts.map(([name, text]) => [name.toLowerCase(), text as string]));
  for (const [name, before] of byName) {
    const others = pairs.flatMap(([word, after]) => (word.test(name) ? after.map((to) => name.replace(word, to)) : []));
    const other = others.find((one) => byName.has(one));
    if (other !== undefined) yield [before, byName.get(other) as string];
  }
  for (const item of Object.values(value)) yield* replacementsIn(item);
}

function hunksOf(before: string, after: string, isWhole: boolean): string[] | undefined {
  const ended = (text: string): string => (isWhole || text === "" ? text : `${text}\n`);
  const options = { context: 3, maxEditLength: approvalLimits.diffEdits };
  return differ()
    .structuredPatch("", "", ended(before), ended(after), "", "", options)
    ?.hunks.flatMap((hunk) => [
      isWhole ? `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@` : "@@",
      ...hunk.lines,
    ]);
}

const contentNames = /^(new_?)?(contents?|text|body|data|source|file_?text)$/i;

/**
 * The hunks of a unified diff, or nothing if the call is no edit. `current` gives the text that the run last read from
 * the place that the other arguments name.
 */
export function diffOfEdit(args: JsonObject, current: (place: JsonObject) => string | undefined): string | undefined {
  const replacements = [...replacementsIn(args)];
  if (replacements.length > 0) {
    const hunks = replacements.map(([before, after]) => hunksOf(before, after, false));
    return hunks.includes(undefined) ? undefined : hunks.flat().join("\n") || undefined;
  }
  const name = Object.keys(args).find((key) => contentNames.test(key) && typeof args[key] === "string");
  if (name === undefined) return undefined;
  const { [name]: content, ...place } = args;
  const before = current(place);
  const lines = before === undefined ? undefined : hunksOf(before, content as string, true);
  // With no line in common, it may as well be a reply or a comment that replaces nothing.
  return lines?.some((line) => line.startsWith(" ") && line.trim() !== "") ? lines.join("\n") : undefined;
}
