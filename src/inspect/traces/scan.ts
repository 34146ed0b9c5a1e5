import { isObject, type Json } from "../../common/json.ts";
import { traceLimits } from "../../limits/traces.ts";

/** Stands for an integer that a double would round: `{ [digitsKey]: "18446744073709551615" }`. */
const digitsKey = "\u0000int";
const digitsOpener = `{${JSON.stringify(digitsKey)}:"`;

/** The decimal digits of an integer, however large. */
export function digitsOf(value: Json | undefined): string | undefined {
  if (typeof value === "number") return Number.isInteger(value) ? BigInt(value).toString() : undefined;
  return isObject(value) && typeof value[digitsKey] === "string" ? value[digitsKey] : undefined;
}

export type Scanned =
  /** `json` is fit for `JSON.parse`. `lines` counts the line ends passed. */
  | { kind: "whole"; json: string; end: number; lines: number }
  | { kind: "broken"; end: number; lines: number }
  | { kind: "deep" }
  /** The text ends before the value does. */
  | { kind: "unfinished" };

const stringStop = /["\\\n]/g;
const number = /-?(?:Infinity|\d[\d.eE+-]*)|NaN/y;
const longInteger = /^-?\d{16,}$/;

/** The position of the quote that closes a string, or of the line end that breaks it; -1 if the text ends first. */
function endOfString(text: string, from: number): number {
  stringStop.lastIndex = from;
  while (stringStop.test(text)) {
    const at = stringStop.lastIndex - 1;
    if (text[at] !== "\\") return at;
    if (text[at + 1] !== "\n") stringStop.lastIndex++;
  }
  return -1;
}

/**
 * Finds the end of the object or array at `start`, and rewrites what `JSON.parse` would round or refuse: long integers,
 * Python's NaN, comments and trailing commas. With `isLine`, a `{` in the next line's first column starts a new value.
 */
export function scan(text: string, start: number, isLine = false): Scanned {
  let json = "";
  let copied = start;
  let depth = 0;
  let lines = 0;
  let comma = -1;
  let wantsValue = false;
  const replace = (from: number, to: number, by: string): void => {
    json += text.slice(copied, from) + by;
    copied = to;
  };
  for (let at = start; at < text.length; at++) {
    const char = text[at] as string;
    if (char === " " || char === "\t" || char === "\r") continue;
    if (char === "\n") {
      if (text[at + 1] === "{" && (!wantsValue || (isLine && lines === 0))) return { kind: "broken", end: at, lines };
      lines++;
      continue;
    }
    if (char === "/" && (text[at + 1] === "/" || text[at + 1] === "*")) {
      const isBlock = text[at + 1] === "*";
      const close = text.indexOf(isBlock ? "*/" : "\n", at + 2);
      if (close < 0) break;
      const end = isBlock ? close + 2 : close;
      lines += text.slice(at, end).split("\n").length - 1;
      replace(at, end, "");
      at = end - 1;
      continue;
    }
    if (char === '"') {
      at = endOfString(text, at + 1);
      if (at < 0) break;
      if (text[at] === "\n") return { kind: "broken", end: at, lines };
    } else if (char === "{" || char === "[") {
      if (++depth > traceLimits.depth) return { kind: "deep" };
    } else if (char === "}" || char === "]") {
      if (comma >= copied) replace(comma, comma + 1, "");
      else if (comma >= 0) json = json.trimEnd().slice(0, -1);
      if (--depth === 0) return { kind: "whole", json: json + text.slice(copied, at + 1), end: at + 1, lines };
    } else if (char !== "," && char !== ":") {
      number.lastIndex = at;
      const [token] = number.exec(text) ?? [char];
      if (/^(NaN|-?Infinity)/.test(token)) replace(at, at + token.length, "null");
      else if (longInteger.test(token) && !Number.isSafeInteger(Number(token)))
        replace(at, at + token.length, `${digitsOpener}${token}"}`);
      at += token.length - 1;
    }
    comma = char === "," ? at : -1;
    wantsValue = char === "," || char === ":" || char === "[";
  }
  return { kind: "unfinished" };
}

/** JSON that a trace holds as text, with its long integers kept. Any other value, or text, is given back as it is. */
export function embedded(value: Json | undefined): Json | undefined {
  if (typeof value !== "string") return value;
  const text = value.trim();
  try {
    // Some exporters encode twice.
    if (text.startsWith('"')) return embedded(JSON.parse(text) as string);
    const found = /^[{[]/.test(text) ? scan(text, 0) : undefined;
    return found?.kind === "whole" && found.end === text.length ? (JSON.parse(found.json) as Json) : value;
  } catch {
    return value;
  }
}
