import type { Problem } from "../common/problem.ts";
import type { Ordering, Rule } from "../plan/types.ts";
import { covers, idOf, labelOf, listed } from "./match.ts";

export { explainTotal } from "./totals.ts";

const completedMark = (rule: Rule, pattern: string): string => `${idOf(rule)} completed ${pattern}`;
const invokedMark = (rule: Rule, pattern: string): string => `${idOf(rule)} invoked ${pattern}`;

/** In `call: bank/*, precededBy: bank/login`, the login cannot be meant to wait for itself. */
function mustFollow(rule: Rule, id: string): boolean {
  const isNamedFirst = listed(rule.precededBy).includes(id);
  return listed(rule.call).some((pattern) => pattern === id || (!isNamedFirst && covers(pattern, id)));
}

/** The entries of `neverTogether` that a capability stands for. One that is listed by name stands for that alone. */
const sidesOf = (patterns: readonly string[], id: string): readonly string[] =>
  patterns.includes(id) ? [id] : patterns.filter((pattern) => covers(pattern, id));

/** The marks that bind a call to `capability`, made for a step whose own call is `stepCall`. */
export function orderingOf(rules: readonly Rule[], stepCall: string, capability: string): Ordering {
  const ordering: Ordering = { requires: [], excludes: [], whenInvoked: [], whenCompleted: [] };
  for (const rule of rules) {
    for (const pattern of listed(rule.precededBy)) {
      if (mustFollow(rule, stepCall) || mustFollow(rule, capability))
        ordering.requires.push(completedMark(rule, pattern));
      if (covers(pattern, capability)) ordering.whenCompleted.push(completedMark(rule, pattern));
    }
    const patterns = listed(rule.neverTogether);
    const sides = [...sidesOf(patterns, stepCall), ...sidesOf(patterns, capability)];
    for (const pattern of patterns) {
      if (sides.includes(pattern)) ordering.whenInvoked.push(invokedMark(rule, pattern));
      if (sides.some((side) => side !== pattern)) ordering.excludes.push(invokedMark(rule, pattern));
    }
  }
  return ordering;
}

/** What a mark stands for. */
export function readMark(
  rules: readonly Rule[],
  mark: string,
): { label: string; pattern: string; isCompleted: boolean } {
  const [id, kind, ...pattern] = mark.split(" ");
  const rule = rules.find((candidate) => idOf(candidate) === id);
  const label = rule ? labelOf(rule, rules) : "a rule that has since changed";
  return { label, pattern: pattern.join(" "), isCompleted: kind === "completed" };
}

/** Why a call was refused over a mark: one that it requires is not set, or one that it excludes is. */
export function explainMark(rules: readonly Rule[], mark: string): Problem {
  const { label, pattern, isCompleted } = readMark(rules, mark);
  if (isCompleted) {
    return {
      code: "POLICY_PRECEDED_BY",
      cause: `Under ${label}, a call to ${pattern} must complete before this one, and none has.`,
      remedy: `Make this step need one that calls ${pattern}. A fallback or an empty each does not count.`,
    };
  }
  return {
    code: "POLICY_NEVER_TOGETHER",
    cause: `Under ${label}, this call may not share a request with ${pattern}, which was already called.`,
    remedy: "Leave one of the two out of the request.",
  };
}
