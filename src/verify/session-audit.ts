// Judges a session of the gateway from its calls' journals alone: each call by itself, and then the rules that span them.
// It shares no code with the claims that enforce those rules.
import { addNumbers, compareNumbers, type JsonNumber } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import { type Chain, readChain, sha256 } from "../journal/chain.ts";
import { RunRecord, targetOf } from "../journal/record.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { allHold, type PropertyReport, type Report, type Verdict } from "../logic/report.ts";
import type { Amount, Ordering } from "../plan/types.ts";
import { readRuleFormula } from "../policy/formula.ts";
import { covers } from "../policy/match.ts";
import { auditChain } from "./audit.ts";
import { CallAtoms, type CallChange, type RuleFormula } from "./call-atoms.ts";
import { automatonOf } from "./monitor.ts";

export interface SessionAudit extends Report {
  /** The ids of its calls, oldest first. */
  runs: string[];
  /** Covers the last hash of every call, so it shows one that was removed. */
  head: string;
}

interface Call {
  run: string;
  capability: string;
  ordering?: Ordering;
  /** Its shares of the session's totals, unless it gave them back. */
  shares: Amount[];
  formulas: readonly RuleFormula[];
}

interface Moment {
  at: number;
  call: Call;
  change: CallChange | "adopted";
}

const gravity: Verdict[] = ["not-exercised", "holds", "pending", "inconclusive", "violated"];

const verdictOf = (
  isExercised: boolean,
  culprit: Call | undefined,
  why: string,
): Omit<PropertyReport, "id" | "formula"> =>
  culprit
    ? { verdict: "violated", explanation: `Run ${culprit.run} called ${culprit.capability} ${why}.` }
    : { verdict: isExercised ? "holds" : "not-exercised" };

function judgeOrder(moments: readonly Moment[]): PropertyReport {
  const [completed, invoked] = [new Set<string>(), new Set<string>()];
  const isMet = (mark: string): boolean => [...completed].some((id) => covers(mark.split(" ").slice(2).join(" "), id));
  let isExercised = false;
  const broken = moments.find(({ call: { capability, ordering }, change }) => {
    if (change === "completed" || change === "adopted") completed.add(capability);
    if (change !== "invoked" || !ordering) return false;
    const { requires, excludes, whenInvoked } = ordering;
    isExercised ||= requires.length + excludes.length > 0;
    if (!requires.every(isMet) || excludes.some((mark) => invoked.has(mark))) return true;
    for (const mark of whenInvoked) invoked.add(mark);
    return false;
  });
  const formula = "Every call kept to precededBy and neverTogether, across the session";
  return { id: "order", formula, ...verdictOf(isExercised, broken?.call, "against the order of its session") };
}

function judgeTotals(moments: readonly Moment[]): PropertyReport {
  const sums = new Map<string, JsonNumber>();
  const sent = new Set(moments.flatMap(({ call, change }) => (change === "invoked" ? [call] : [])));
  const exceeds = ({ key, amount, atMost }: Amount): boolean => {
    const sum = addNumbers(sums.get(key) ?? 0, amount);
    sums.set(key, sum);
    return compareNumbers(sum, atMost) > 0;
  };
  const culprit = [...sent].find(({ shares }) => shares.some(exceeds));
  const formula = "No total of the session was exceeded";
  return { id: "totals", formula, ...verdictOf(sums.size > 0, culprit, "past a total of its session") };
}

function judgeFormula({ id, text }: RuleFormula, moments: readonly Moment[]): PropertyReport {
  const automaton = automatonOf(text);
  if (!automaton) return { id, formula: text, verdict: "inconclusive" };
  const calls = new CallAtoms([readRuleFormula(text)]);
  let counts = calls.none;
  const mask = (): number =>
    automaton.atoms.reduce((bits, atom, bit) => (counts[calls.positionOf(atom)] ? bits | (1 << bit) : bits), 0);
  let state = automaton.step(automaton.start, mask());
  for (const { call, change } of moments) {
    for (const one of change === "adopted" ? (["invoked", "completed"] as const) : [change])
      counts = calls.count(counts, call.capability, one);
    state = automaton.step(state, mask());
    if (automaton.verdict(state) !== "violated") continue;
    if (call.formulas.some((formula) => formula.text === text))
      return { id, formula: text, ...verdictOf(true, call, "against this rule") };
    const explanation = `Run ${call.run} broke it while the policy did not have this rule.`;
    return { id, formula: text, verdict: "inconclusive", explanation };
  }
  return { id, formula: text, verdict: "holds" };
}

/** Nothing for a request that merely shares the session's id. */
function momentsOf(chain: Chain): Moment[] {
  const { entries } = readChain(chain);
  const record = RunRecord.of(entries);
  const [task] = record.tasks;
  if (!record.start.gateway || !task) return [];
  const { capability, ordering } = targetOf(task);
  const call: Call = {
    run: chain.run,
    capability,
    ordering,
    shares: [],
    formulas: record.start.gateway.formulas ?? [],
  };
  const moments: Moment[] = [];
  for (const { at, moves } of entries) {
    for (const move of moves) {
      const isSent = moments.length > 0;
      if (move.type === "grant" && (task.state === "COMPLETED" || task.effect !== "none"))
        call.shares = move.amounts?.filter(({ key, session }) => session && /^(total|count)-/.test(key)) ?? [];
      if (move.type === "adopt") return [{ at, call, change: "adopted" }];
      if (move.type === "invoke" && !isSent) moments.push({ at, call, change: "invoked" });
      if (move.type === "enter" && isTerminal(move.state) && isSent)
        moments.push({ at, call, change: move.state === "COMPLETED" ? "completed" : "stopped" });
    }
  }
  return moments;
}

/** `chains` come oldest first, and only one is held at a time. */
export async function auditSession(chains: AsyncIterable<Chain>, head?: string): Promise<SessionAudit> {
  const worst = new Map<string, PropertyReport>();
  const [runs, moments, problems]: [string[], Moment[], Problem[]] = [[], [], []];
  let heads = "";
  for await (const chain of chains) {
    const audit = auditChain(chain);
    runs.push(chain.run);
    heads = sha256(heads + chain.head);
    problems.push(...audit.problems);
    if (audit.problems.length === 0) moments.push(...momentsOf(chain));
    for (const report of audit.properties) {
      const known = worst.get(report.id);
      if (known && gravity.indexOf(known.verdict) >= gravity.indexOf(report.verdict)) continue;
      worst.set(report.id, report.verdict === "violated" ? { ...report, plan: chain.run } : report);
    }
  }
  if (head !== undefined && head.toLowerCase() !== heads) {
    const cause = `The session's journals end with the hash ${heads}, not with the one given.`;
    problems.push({ code: "JOURNAL_HEAD", cause, remedy: "If the session has gone on since, use its later hash." });
  }
  // The sort is stable, so within one millisecond the older call comes first.
  moments.sort((a, b) => a.at - b.at);
  const formulas = new Map(moments.flatMap(({ call }) => call.formulas.map((formula) => [formula.text, formula])));
  const spanning = [
    judgeOrder(moments),
    judgeTotals(moments),
    ...[...formulas.values()].map((formula) => judgeFormula(formula, moments)),
  ].map(
    (report): PropertyReport =>
      problems.length > 0 ? { ...report, verdict: "inconclusive", explanation: undefined } : report,
  );
  const properties = [...worst.values(), ...spanning];
  return { holds: problems.length === 0 && allHold(properties), states: 0, runs, head: heads, properties, problems };
}
