// `once` rules: the business keys that a call claims.
import { parseDurationMs } from "../common/duration.ts";
import { canonical, isContainer, type Json, mapLeaves } from "../common/json.ts";
import { isJsonNumber, plainDigits } from "../common/number.ts";
import { normalized } from "../plan/decimal.ts";
import type { OnceKey } from "../plan/evaluator-types.ts";
import { ExpressionError } from "../plan/expression/parse.ts";
import type { Rule } from "../plan/types.ts";

/** Keys are compared as text, so 17, 17.0 and "17" are one key, and likewise within a list or a mapping. */
export function keyText(value: Json): string {
  if (isJsonNumber(value)) return plainDigits(normalized(value) as typeof value);
  if (isContainer(value)) return canonical(mapLeaves(value, (leaf) => (leaf === null ? leaf : keyText(leaf))));
  return String(value);
}

/** Adds the key that `source` gave. Where two rules name one key, it is kept for the longer time. */
export function addOnceKey(keys: OnceKey[], rule: Rule, name: string, source: string, value: Json): void {
  if (value === null || value === "") {
    const why = `it gives ${value === null ? "null" : "empty text"}, which names no ${name}`;
    throw new ExpressionError(why, `Give every call its ${name}.`, source);
  }
  const text = keyText(value);
  const forMs = rule.for === undefined ? undefined : parseDurationMs(rule.for);
  const same = keys.find((key) => key.name === name && key.text === text);
  if (!same) keys.push({ name, text, forMs });
  else same.forMs = forMs === undefined || same.forMs === undefined ? undefined : Math.max(forMs, same.forMs);
}
