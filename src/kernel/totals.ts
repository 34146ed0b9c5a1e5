import { matchesPattern } from "../common/capability.ts";
import { addNumbers, compareNumbers, type JsonNumber, negated } from "../common/number.ts";
import type { Amount } from "../plan/types.ts";
import { lookUp, type SortedMap, withEntry } from "./sorted-map.ts";
import type { GateRefusal, KernelSettings, Target } from "./vocabulary.ts";

export type Totals = SortedMap<JsonNumber>;

interface CallsSoFar {
  settings: KernelSettings;
  marks: readonly string[];
  totals: Totals;
  calls: number;
}

/** Counts a grant's share in (+1) or out (-1), exactly. Daily totals are the store's to keep. */
export function tally(totals: Totals, amounts: readonly Amount[], sign: 1 | -1): Totals {
  let next = totals;
  for (const { key, amount, per } of amounts) {
    if (per !== "run") continue;
    const sum = addNumbers(lookUp(next, key) ?? 0, sign > 0 ? amount : negated(amount));
    next = withEntry(next, key, sum === 0 ? undefined : sum);
  }
  return next;
}

/** What the scopes, and the request's earlier calls, say against this one. */
export function gateRefusalOf(state: CallsSoFar, target: Target, amounts: readonly Amount[]): GateRefusal | undefined {
  const { marks, totals, calls, settings } = state;
  const covers = (patterns: string[]): boolean => patterns.some((one) => matchesPattern(one, target.capability));
  if (target.protocol !== "host" && settings.scopes?.every(covers) === false) return { cause: "scope" }; // X8
  const mark =
    target.ordering?.requires.find((mark) => !marks.includes(mark)) ??
    target.ordering?.excludes.find((mark) => marks.includes(mark));
  if (mark !== undefined) return { cause: "order", detail: mark };

  const after = tally(totals, amounts, 1);
  const exceeded = amounts.find(
    ({ key, atMost, per }) => per === "run" && compareNumbers(lookUp(after, key) ?? 0, atMost) > 0,
  );
  if (exceeded) return { cause: "total", detail: exceeded.key };
  if (target.protocol !== "host" && settings.callsMax !== null && calls >= settings.callsMax) return { cause: "calls" };
  return undefined;
}
