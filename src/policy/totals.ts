import type { Json } from "../common/json.ts";
import { compareNumbers, type JsonNumber, plainDigits } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import { expressionLimits } from "../limits/plan.ts";
import { normalized } from "../plan/decimal.ts";
import { parseBare } from "../plan/expression/template.ts";
import type { Amount, Rule } from "../plan/types.ts";
import { labelOf, listed, shortHashOf } from "./match.ts";

/** A rule's `total`, or its `atMost`, which has no `of`. */
export interface Counter {
  id: string;
  of?: string;
  by?: string;
  atMost: JsonNumber;
  per: "run" | "day";
}

const counters = new WeakMap<Rule, Counter[]>();

function bare(source: string | undefined): string | null {
  try {
    return source === undefined ? null : parseBare(source).source;
  } catch {
    // The gate reports it, when it evaluates the expression.
    return source ?? null;
  }
}

/** The id leaves out the limit and the name, so that changing either does not forget what was spent today. */
function counter(rule: Rule, { of, by, atMost, per = "run" }: Partial<Counter> & { atMost: JsonNumber }): Counter {
  const id = shortHashOf([listed(rule.call).toSorted(), bare(of), bare(by), per]);
  return { id: `${of === undefined ? "count" : "total"}-${id}`, of, by, atMost, per };
}

export function countersOf(rule: Rule): Counter[] {
  const { total, atMost, per, by } = rule;
  const made = counters.get(rule) ?? [
    ...(total ? [counter(rule, total)] : []),
    ...(atMost === undefined ? [] : [counter(rule, { atMost, per, by })]),
  ];
  counters.set(rule, made);
  return made;
}

/** The `by` value is hashed, as the kernel holds no payload. */
export const keyOf = ({ id, by }: Counter, group: Json): string =>
  by === undefined ? id : `${id}:${shortHashOf(normalized(group))}`;

/** Totals are exact, so the digits of what they add up must lie near enough to the point. */
export function isSummable(amount: JsonNumber): boolean {
  const digits = plainDigits(amount);
  return digits.length <= expressionLimits.amountDigits && !/e/i.test(digits);
}

/** Two rules that count the same thing share a key. The call counts once, against the lower limit. */
export function addAmount(amounts: Amount[], amount: Amount): void {
  const same = amounts.find(({ key }) => key === amount.key);
  if (!same) amounts.push(amount);
  else if (compareNumbers(amount.atMost, same.atMost) < 0) same.atMost = amount.atMost;
}

/** The limit that an amount counts against, as a clause. */
export function describeLimit(rules: readonly Rule[], { key, atMost, per, session }: Amount): string {
  const period = session ? "a session" : per === "day" ? "a day (UTC)" : "a run";
  for (const rule of rules) {
    const found = countersOf(rule).find(
      (other) => other.id === key.split(":")[0] && compareNumbers(other.atMost, atMost) === 0,
    );
    if (!found) continue;
    const calls = listed(rule.call).join(", ");
    const what = found.of === undefined ? `calls to ${calls} are limited` : `${found.of} over ${calls} is limited`;
    return `Under ${labelOf(rule, rules)}, ${what} to ${atMost} ${period}${found.by ? ` for each ${found.by}` : ""}`;
  }
  return `Under a rule that has since changed, the limit is ${atMost} ${period}`;
}

export const codeOfLimit = ({ key }: Amount): string => (key.startsWith("count") ? "POLICY_AT_MOST" : "POLICY_TOTAL");

/** Why a call was refused when its amount could not be reserved. */
export function explainTotal(rules: readonly Rule[], amount: Amount): Problem {
  const share = codeOfLimit(amount) === "POLICY_TOTAL" ? `this call's ${amount.amount}` : "this call";
  return {
    code: codeOfLimit(amount),
    cause: `${describeLimit(rules, amount)}, and ${share} would exceed that. Calls in flight or in doubt count too.`,
    remedy: `Ask for less${amount.per === "day" ? ", wait for the next day" : ""}, or have the limit raised.`,
  };
}
