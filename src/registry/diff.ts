import { createRequire } from "node:module";
import type { Json, JsonObject } from "../common/json.ts";
import { registryLimits } from "../limits/registry.ts";
import { type Pin, partsOf, readable, reveal, vouches } from "./pin.ts";

const fields = {
  description: "description",
  effect: "effect",
  inputSchema: "input schema",
  outputSchema: "output schema",
};

/** The parts that differ, in words. */
export function changedParts(before: Pin, after: Pin): string[] {
  const keys = Object.keys(fields) as (keyof typeof fields)[];
  return keys.filter((key) => !vouches(before[key], after[key])).map((key) => fields[key]);
}

function linesOf(pin: Pin | undefined): string {
  if (!pin) return "";
  const description = reveal(pin.description).replaceAll("\n", "\n  ");
  const own = (schema: JsonObject): string => readable(partsOf(schema)[0]);
  const output = pin.outputSchema ? `outputSchema: ${own(pin.outputSchema)}` : "";
  const closed = pin.closed ? "openWorldHint: false\n" : "";
  return `effect: ${pin.effect}\n${closed}description: ${description}\ninputSchema: ${own(pin.inputSchema)}${output}`;
}

function hunksOf(pinned: string, offered: string): string[] {
  const { structuredPatch } = createRequire(import.meta.url)("diff") as typeof import("diff");
  const options = { context: 3, maxEditLength: registryLimits.diffEditsMax };
  const patch = pinned && offered ? structuredPatch("", "", pinned, offered, "", "", options) : undefined;
  const marked = (sign: string, text: string): string[] =>
    text
      .split("\n")
      .slice(0, -1)
      .map((line) => sign + line);
  const hunks = patch?.hunks.map((hunk) => hunk.lines) ?? [[...marked("-", pinned), ...marked("+", offered)]];
  return hunks.map((lines) => lines.map((line) => `${line[0]} ${line.slice(1)}`).join("\n"));
}

const gap = "\n  ...\n";
const definitionDiffs = new WeakMap<object, { before: Json | undefined; after: Json | undefined; text: string }>();

/** One changed definition may be reached by every operation of an API. */
function diffDefinition(before: Json | undefined, after: Json | undefined): string {
  const key: object = Object(after ?? before);
  const known = definitionDiffs.get(key);
  if (known && known.before === before && known.after === after) return known.text;
  const lines = (definition: Json | undefined): string => (definition === undefined ? "" : readable(definition));
  const text = hunksOf(lines(before), lines(after)).join(gap);
  definitionDiffs.set(key, { before, after, text });
  return text;
}

/**
 * `-` lines are pinned, `+` lines are offered now. Definitions that differ follow the schemas, each under its name.
 * Those past `definitionCharsMax` are only counted.
 */
export function diffPins(before: Pin | undefined, after: Pin | undefined, definitionCharsMax = Infinity): string {
  const hunks = hunksOf(linesOf(before), linesOf(after));
  let [chars, unshown] = [0, 0];
  for (const field of ["inputSchema", "outputSchema"] as const) {
    const [pinned, offered] = [before, after].map(
      (pin) => new Map(Object.entries(partsOf(pin?.[field] ?? {})[1] ?? {})),
    );
    for (const name of [...new Set([...(pinned?.keys() ?? []), ...(offered?.keys() ?? [])])].sort()) {
      if (vouches(pinned?.get(name), offered?.get(name))) continue;
      if (chars > definitionCharsMax) unshown += 1;
      else {
        const text = diffDefinition(pinned?.get(name), offered?.get(name));
        hunks.push(`  ${field}.$defs.${reveal(name).replaceAll("\n", "\\n")}:\n${text}`);
        chars += text.length;
      }
    }
  }
  return [...hunks, ...(unshown > 0 ? [`  and ${unshown} more definitions`] : [])].join(gap);
}
