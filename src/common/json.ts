// The values that pass between steps. Read and write them with `parseJson` and `stringifyJson`: `JSON.parse` rounds.
import { ExactNumber, numberOf } from "./number.ts";

export type Json = null | boolean | number | ExactNumber | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** A list or a mapping. `typeof value === "object"` is also true of an `ExactNumber`. */
export const isContainer = (value: unknown): value is Json[] | JsonObject =>
  typeof value === "object" && value !== null && !(value instanceof ExactNumber);

export const isObject = (value: unknown): value is JsonObject => isContainer(value) && !Array.isArray(value);

/** JSON with sorted keys, so that equal values hash alike. */
export function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isObject(value)) return value instanceof ExactNumber ? value.text : JSON.stringify(value);
  const keys = Object.keys(value);
  if (keys.length > 1) keys.sort();
  let fields = "";
  for (const key of keys) {
    const item = value[key];
    if (item !== undefined) fields += `${fields && ","}${JSON.stringify(key)}:${canonical(item)}`;
  }
  return `{${fields}}`;
}

/** A deep copy. `structuredClone` would strip an `ExactNumber` of its class. */
export const copyOf = <T extends Json>(value: T): T => mapLeaves(value, (leaf) => leaf) as T;

/** A deep copy, with `change` applied to whatever is no list or mapping. */
export function mapLeaves(value: Json, change: (leaf: Json) => Json): Json {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isObject(value)) return change(value);
  const copy: JsonObject = { ...value };
  for (const key of Object.keys(copy)) copy[key] = mapLeaves(copy[key] as Json, change);
  return copy;
}

/** Each `ExactNumber` as the nearest double, for code that must not pass the value on, such as a schema's check. */
export const approximate = (value: Json): Json =>
  mapLeaves(value, (leaf) => (leaf instanceof ExactNumber ? Number(leaf.text) : leaf));

// Node 20's JSON has no hook for a number's own text. So while it reads or writes, an exact number is *masked*:
// it travels as a string that starts with this mark. The mark is random, so that no peer's text can pass for one.
const mark = `exact-number-${[0, 0, 0].map(() => Math.random().toString(36).slice(2)).join("")}:`;
const maskedNumbers = new RegExp(`"${mark}([-+.\\deE]+)"`, "g");

/** No number of up to 15 digits, and of ordinary size, is changed by a double. */
const mayBeInexact = /(?:^|[\s:,[])-?(?:[\d.]{16}|[\d.]+[eE][-+]?(?:\d{3}|0*1[5-9]|0*20))/;

function endOfString(text: string, open: number): number {
  for (let at = text.indexOf('"', open + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let slashes = 0;
    while (text[at - 1 - slashes] === "\\") slashes++;
    if (slashes % 2 === 0) return at + 1;
  }
  return text.length;
}

/** For a library that calls `JSON.parse` itself: give it this text, and `unmask` what it hands back. */
export function maskText(text: string): string {
  if (!mayBeInexact.test(text)) return text;
  const suspect = new RegExp(mayBeInexact, "g");
  const token = /["\n]|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/g;
  let [masked, from] = ["", 0];
  // No string holds a line break, so only the lines with a suspect are read.
  while (suspect.test(text)) {
    token.lastIndex = text.lastIndexOf("\n", suspect.lastIndex - 1) + 1;
    let found = token.exec(text);
    for (; found && found[0] !== "\n"; found = token.exec(text)) {
      const [written] = found;
      if (written === '"') token.lastIndex = endOfString(text, found.index);
      else if (mayBeInexact.test(written) && typeof numberOf(written) !== "number") {
        masked += `${text.slice(from, found.index)}"${mark}${written}"`;
        from = token.lastIndex;
      }
    }
    if (!found) break;
    suspect.lastIndex = found.index;
  }
  return masked + text.slice(from);
}

const unmaskLeaf = (leaf: unknown): unknown =>
  typeof leaf === "string" && leaf.startsWith(mark) ? new ExactNumber(leaf.slice(mark.length)) : leaf;

export const unmask = (value: Json): Json => mapLeaves(value, unmaskLeaf as (leaf: Json) => Json);

/** For a library that calls `JSON.stringify` itself: give it this value, and `unmaskText` what it writes. */
export const mask = (value: Json): Json =>
  mapLeaves(value, (leaf) => (leaf instanceof ExactNumber ? mark + leaf.text : leaf));

export const unmaskText = (text: string): string => (text.includes(mark) ? text.replace(maskedNumbers, "$1") : text);

/** `JSON.parse`, but a number that a double would change is an `ExactNumber`. Throws `SyntaxError`. */
export function parseJson(text: string): Json {
  const rounded = JSON.parse(text) as Json; // Also for its error, whose position the masks would shift.
  const masked = maskText(text);
  return masked === text ? rounded : (JSON.parse(masked, (_key, value) => unmaskLeaf(value)) as Json);
}

/** The first key that an object of this valid JSON gives twice. Parsing keeps the last value, and says nothing. */
export function repeatedKeyIn(json: string): string | undefined {
  const open: Set<string>[] = [];
  for (const [token, string, colon] of json.matchAll(/[{}]|("[^"\\]*(?:\\.[^"\\]*)*")\s*(:)?/g)) {
    if (token === "{") open.push(new Set());
    else if (token === "}") open.pop();
    if (!string || !colon) continue;
    const key: string = JSON.parse(string);
    if (open.at(-1)?.has(key)) return key;
    open.at(-1)?.add(key);
  }
  return undefined;
}

/** `JSON.stringify`, but an `ExactNumber` is written as a number. */
export function stringifyJson(
  value: unknown,
  indent?: number,
  replacer?: (key: string, value: unknown) => unknown,
): string {
  const outer = ExactNumber.forJson;
  let hasMasks = false;
  ExactNumber.forJson = (text) => {
    hasMasks = true;
    return mark + text;
  };
  try {
    const text = JSON.stringify(value, replacer, indent) ?? "null";
    return hasMasks ? unmaskText(text) : text;
  } finally {
    ExactNumber.forJson = outer;
  }
}

/** Nothing if the path leads nowhere. A position in a list is written as text. */
export const valueAt = (root: Json | undefined, path: readonly string[]): Json | undefined =>
  path.reduce(
    (value, key) => (isContainer(value) && Object.hasOwn(value, key) ? (value as JsonObject)[key] : undefined),
    root,
  );

/** Text as it is, and any other value as JSON. */
export const textOf = (value: Json): string => (typeof value === "string" ? value : stringifyJson(value));

/**
 * A program's value as JSON, copied. A bigint becomes a number, a Map a mapping and a Set a list.
 * Bytes become what `onBytes` gives. Throws on what JSON would silently change, such as NaN.
 */
export function jsonOf(value: unknown, onBytes?: (bytes: Uint8Array) => Json): Json {
  function keepMeaning(this: unknown, key: string, given: unknown): unknown {
    // A Buffer has been through its own `toJSON` by now.
    const original = (this as Record<string, unknown>)[key];
    if (original instanceof Uint8Array) {
      if (onBytes) return onBytes(original);
      throw new Error("it holds bytes");
    }
    if (typeof given === "number" && !Number.isFinite(given)) throw new Error(`it holds ${given}`);
    if (typeof given === "bigint") return new ExactNumber(String(given)).toJSON();
    if (given instanceof Map) return Object.fromEntries(given);
    return given instanceof Set ? [...given] : given;
  }
  return parseJson(stringifyJson(value, undefined, keepMeaning));
}
