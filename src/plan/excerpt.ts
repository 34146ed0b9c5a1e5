// Finds where a value stands in the text that a model took it from.
import { type Json, textOf } from "../common/json.ts";
import { compareNumbers, isJsonNumber, type JsonNumber } from "../common/number.ts";
import { approvalLimits } from "../limits/approvals.ts";
import { readNumber } from "./amounts.ts";

type Span = [from: number, to: number];

function spanOfNumber(value: JsonNumber, text: string): Span | undefined {
  const first = /[1-9]/.exec(textOf(value))?.[0] ?? "0";
  for (const { 0: written, index } of text.matchAll(/(?<![\p{L}\d.,])\d(?:[\d.,]{0,40}\d)?/gu)) {
    if (!written.includes(first)) continue;
    const sign = compareNumbers(value, 0) < 0 && text[index - 1] === "-" ? "-" : "";
    const number = readNumber(sign + written);
    if (isJsonNumber(number) && compareNumbers(number, value) === 0) return [index, index + written.length];
  }
  return undefined;
}

/** Longer values are looked for only as they are. */
const looseChars = 80;

function spanOfText(value: string, text: string): Span | undefined {
  if (value.length <= looseChars) {
    // An account may stand in groups, and a name in another case. Part of a longer word is not the value.
    const letters = [...value.replace(/\s/g, "")].map((char) => char.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&"));
    const [before, after] = [/^\w/.test(value) ? "(?<=^|\\W|\\\\[nt])" : "", /\w$/.test(value) ? "(?!\\w)" : ""];
    const match = new RegExp(before + letters.join("\\s{0,3}") + after, "i").exec(text);
    if (match) return [match.index, match.index + match[0].length];
  }
  // A result that is data is read as JSON.
  for (const form of [value, JSON.stringify(value).slice(1, -1)]) {
    const at = value.length > looseChars || form !== value ? text.indexOf(form) : -1;
    if (at >= 0) return [at, at + form.length];
  }
  return undefined;
}

function cut(text: string, from: number, to: number): string {
  const body = text
    .slice(Math.max(0, from), to)
    .replace(/\p{Cs}/gu, "")
    .replace(/\s+/g, " ")
    .trim();
  return `${from > 0 ? "…" : ""}${body}${to < text.length ? "…" : ""}`;
}

/** The text around a value, on one line. Nothing if the value is not in it. */
export function excerptAround(value: Json, text: string): string | undefined {
  const { excerptChars } = approvalLimits;
  const isText = typeof value === "string" && value.trim() !== "";
  const span = isJsonNumber(value) ? spanOfNumber(value, text) : isText ? spanOfText(value, text) : undefined;
  return span && cut(text, span[0] - excerptChars, Math.min(span[1], span[0] + excerptChars) + excerptChars);
}

export const beginningOf = (text: string): string => cut(text, 0, 2 * approvalLimits.excerptChars);
