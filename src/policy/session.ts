// The rules that span a gateway's session. What has happened in it stays so, and a call may rely on what it read at its
// start. What must NOT have happened may change under it, so that is claimed in the store, as a share of a total: a call
// adds 1 to each thing that it makes true, and 0 to a total of at most 0 for each thing that it needs to be false.
import { addNumbers, compareNumbers, type JsonNumber, negated } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import type { Atom } from "../logic/formula.ts";
import type { Amount, Ordering, Rule } from "../plan/types.ts";
import type { PastCalls } from "./formula.ts";
import { type Clause, clausesOf } from "./invariants.ts";
import { covers, idOf, labelOf } from "./match.ts";
import { orderingOf, readMark } from "./ordering.ts";
import { codeOfLimit, describeLimit } from "./totals.ts";

/** What a call of the gateway knows of its session. */
export interface SessionState {
  /** What the store knows the session by. */
  key: string;
  /** As the call began. */
  past?: PastCalls;
}

/** Whether a call needs to know what the session's earlier calls were. */
export const looksBack = (rules: readonly Rule[]): boolean =>
  rules.some((rule) => (rule.precededBy ?? rule.neverTogether ?? rule.formula) !== undefined);

export function marksAfter(rules: readonly Rule[], { invoked, completed }: PastCalls): string[] {
  const marks = [
    ...invoked.flatMap((id) => orderingOf(rules, id, id).whenInvoked),
    ...completed.flatMap((id) => orderingOf(rules, id, id).whenCompleted),
  ];
  return [...new Set(marks)];
}

const patternOf = ({ args }: Atom): string => args[0] as string;
const markOf = (rule: Rule, atom: Atom): string => `${idOf(rule)} ${atom.name} ${patternOf(atom)}`;
const spelled = (atoms: Atom[], joint: string): string =>
  atoms.map((atom) => `${patternOf(atom)} ${atom.name === "running" ? "is" : "has been"} ${atom.name}`).join(joint);

/** The atom that must be false for this call to keep the clause. `true`: it keeps it anyway. `false`: it cannot. */
function guardOf({ given, needs }: Clause, id: string, past: PastCalls | undefined): Atom | boolean {
  const isOwn = (atom: Atom): boolean => covers(patternOf(atom), id);
  const wasTrue = (atom: Atom): boolean =>
    atom.name !== "running" &&
    (past?.[atom.name as keyof PastCalls] ?? []).some((call) => covers(patternOf(atom), call));
  if (!given.some(isOwn) || needs.some((atom) => wasTrue(atom) || (atom.name === "invoked" && isOwn(atom))))
    return true;
  const open = given.filter((atom) => !isOwn(atom) && !wasTrue(atom));
  return open.find(({ name }) => name !== "running") ?? open[0] ?? false;
}

const unenforceable = (rule: Rule, rules: readonly Rule[]): Problem => ({
  code: "GATEWAY_RULE",
  cause: `The gateway cannot enforce ${labelOf(rule, rules)}: it can refuse a call, but cannot make one happen or go on.`,
  remedy: `Say what must never be true, as in AG(invoked("a/pay") -> completed("a/check")), or move the rule to a config with no gateway.`,
});

/** By the position of each rule that the gateway cannot enforce. */
export const unenforceableRules = (rules: readonly Rule[]): [number, Problem][] =>
  rules.flatMap((rule, at): [number, Problem][] =>
    rule.formula === undefined || clausesOf(rule.formula) ? [] : [[at, unenforceable(rule, rules)]],
  );

function brokenClause(rule: Rule, rules: readonly Rule[], id: string, { given, needs }: Clause): Problem {
  const others = given.filter((atom) => !covers(patternOf(atom), id));
  const when = others.length > 0 ? ` once ${spelled(others, " and ")}` : "";
  return {
    code: "POLICY_FORMULA",
    cause: `Under ${labelOf(rule, rules)} (${rule.formula}), ${id} may not be called in this session${when}${needs[0] ? " yet" : ""}.`,
    remedy: needs[0] ? `It is allowed once ${spelled(needs, " or ")}.` : "Go on without it.",
  };
}

/** The shares that a call must reserve, in place of `amounts`, or else why it is refused. */
export function sharesInSession(
  rules: readonly Rule[],
  { key: session, past }: SessionState,
  { capability, ordering }: { capability: string; ordering?: Ordering },
  amounts: readonly Amount[],
): Amount[] | Problem {
  const made = new Set(ordering?.whenInvoked);
  const barred = new Set(ordering?.excludes);
  for (const rule of rules) {
    const clauses = rule.formula === undefined ? [] : clausesOf(rule.formula);
    if (!clauses) return unenforceable(rule, rules);
    for (const clause of clauses) {
      const guard = guardOf(clause, capability, past);
      if (guard === false) return brokenClause(rule, rules, capability, clause);
      if (guard !== true) barred.add(markOf(rule, guard));
      for (const atom of clause.given) if (covers(patternOf(atom), capability)) made.add(markOf(rule, atom));
    }
  }
  const claims = [...new Set([...made, ...barred])].map((key): Amount => {
    const amount = Number(made.has(key));
    return { key, amount, atMost: barred.has(key) ? amount : Number.MAX_SAFE_INTEGER, per: "day", session };
  });
  return [...amounts.map((one): Amount => (one.per === "run" ? { ...one, per: "day", session } : one)), ...claims];
}

export const isClaim = ({ key }: Pick<Amount, "key">): boolean => key.startsWith("rule-");

/** Why a call was refused over a mark or a claim, and what would be allowed. */
export function explainInSession(rules: readonly Rule[], mark: string): Problem {
  const { label, pattern, isCompleted } = readMark(rules, mark);
  const [id, kind] = mark.split(" ");
  const formula = rules.find((rule) => idOf(rule) === id)?.formula;
  if (formula !== undefined) {
    const isRunning = kind === "running";
    return {
      code: "POLICY_FORMULA",
      cause: `Under ${label} (${formula}), this call may not be made ${isRunning ? `while ${pattern} is running` : `in a session that has called ${pattern}`}.`,
      remedy: isRunning ? "Make it again once that call has ended." : "Go on without it.",
    };
  }
  if (isCompleted)
    return {
      code: "POLICY_PRECEDED_BY",
      cause: `Under ${label}, a call to ${pattern} must complete before this one, and none has in this session.`,
      remedy: `Call ${pattern} first, and then make this call again.`,
    };
  return {
    code: "POLICY_NEVER_TOGETHER",
    cause: `Under ${label}, this call may not share a session with ${pattern}, which has been called.`,
    remedy: `Go on without it. ${pattern} is still allowed.`,
  };
}

/** Why a share of a session's total could not be reserved, when `used` of it was taken. */
export function explainSessionTotal(rules: readonly Rule[], amount: Amount, used: JsonNumber): Problem {
  const code = codeOfLimit(amount);
  const left = addNumbers(amount.atMost, negated(used));
  const hasRoom = code === "POLICY_TOTAL" && compareNumbers(left, 0) > 0;
  return {
    code,
    cause: `${describeLimit(rules, amount)}, and this session has used ${used}. Calls in flight or in doubt count too.`,
    remedy: hasRoom ? `At most ${left} more is allowed.` : "No more is allowed in this session. Tell the user.",
  };
}
