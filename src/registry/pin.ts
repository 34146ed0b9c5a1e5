import { createRequire } from "node:module";
import type { Effect } from "../common/capability.ts";
import { canonical, type Json, type JsonObject } from "../common/json.ts";
import { registryLimits } from "../limits/registry.ts";

/** What a peer published for one capability. It is in the lock only once it passed validation or the user accepted it. */
export type Pin = { description: string; effect: Effect; inputSchema: JsonObject; outputSchema?: JsonObject };

/** One entity's pins, by capability name. */
export type Pins = ReadonlyMap<string, Pin>;

const texts = new WeakMap<Pin, string>();

function textOf(pin: Pin): string {
  const text = texts.get(pin) ?? canonical(pin);
  texts.set(pin, text);
  return text;
}

export const samePin = (a: Pin | undefined, b: Pin | undefined): boolean =>
  a === b || (a !== undefined && b !== undefined && textOf(a) === textOf(b));

const unseen = /(?!\n)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Writes characters that a reader would not see as JSON escapes. */
export const reveal = (text: string): string =>
  text.replace(unseen, (found) =>
    found
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );

/** Indented JSON with sorted keys and nothing hidden. */
export const readable = (value: Json): string => `${reveal(JSON.stringify(JSON.parse(canonical(value)), null, 2))}\n`;

const fields = {
  description: "description",
  effect: "effect",
  inputSchema: "input schema",
  outputSchema: "output schema",
};

/** The parts that differ, in words. */
export function changedParts(before: Pin, after: Pin): string[] {
  const keys = Object.keys(fields) as (keyof Pin)[];
  return keys
    .filter((key) => canonical(before[key] ?? null) !== canonical(after[key] ?? null))
    .map((key) => fields[key]);
}

function linesOf(pin: Pin | undefined): string {
  if (!pin) return "";
  const description = reveal(pin.description).replaceAll("\n", "\n  ");
  const output = pin.outputSchema ? `outputSchema: ${readable(pin.outputSchema)}` : "";
  return `effect: ${pin.effect}\ndescription: ${description}\ninputSchema: ${readable(pin.inputSchema)}${output}`;
}

/** `-` lines are pinned, `+` lines are offered now. */
export function diffPins(before: Pin | undefined, after: Pin | undefined): string {
  const { structuredPatch } = createRequire(import.meta.url)("diff") as typeof import("diff");
  const [pinned, offered] = [linesOf(before), linesOf(after)];
  const patch = structuredPatch("", "", pinned, offered, "", "", {
    context: 3,
    maxEditLength: registryLimits.diffEditsMax,
  });
  const marked = (sign: string, text: string): string[] =>
    text
      .split("\n")
      .slice(0, -1)
      .map((line) => sign + line);
  const hunks = patch?.hunks.map((hunk) => hunk.lines) ?? [[...marked("-", pinned), ...marked("+", offered)]];
  return hunks.map((lines) => lines.map((line) => `${line[0]} ${line.slice(1)}`).join("\n")).join("\n  ...\n");
}

/** Whether a value is too large or too deep to handle. It does not recurse, so that any value is safe to measure. */
export function isOversized(value: unknown): boolean {
  let chars = 0;
  const pending: [unknown, number][] = [[value, 0]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [item, depth] = next;
    chars += typeof item === "string" ? item.length : 1;
    if (depth > registryLimits.offerDepth || chars > registryLimits.offerChars) return true;
    if (typeof item !== "object" || item === null) continue;
    for (const [key, child] of Object.entries(item)) {
      chars += key.length;
      pending.push([child, depth + 1]);
    }
  }
  return false;
}
