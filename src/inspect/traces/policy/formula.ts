// A rule's own formula, over invoked, running and completed.
import { ProblemError } from "../../../common/problem.ts";
import { childrenOf, type Formula } from "../../../logic/formula.ts";
import { compileMonitor, type Monitor } from "../../../logic/monitor.ts";
import { patternsInFormula, readRuleFormula } from "../../../policy/formula.ts";
import type { TracedCall } from "../calls.ts";
import { replay } from "../judge/monitors.ts";
import { callEvent, spanEvent } from "../telling.ts";
import { endsBefore } from "./ordering.ts";
import { covered, type Scope } from "./scope.ts";

/** A call's start or end, and the patterns for which each atom is then true. Only `running` turns false again. */
interface Moment {
  call?: TracedCall;
  isStart?: boolean;
  invoked: readonly string[];
  running: readonly string[];
  completed: readonly string[];
}

/** `hidden`: why no trace can judge it. */
export type FormulaRule = { patterns: string[]; start(): Monitor<Moment> } | { hidden: string };

const hasNext = (formula: Formula): boolean => formula.kind.endsWith("X") || childrenOf(formula).some(hasNext);

const atoms = {
  invoked: ({ invoked }: Moment, pattern: string): boolean => invoked.includes(pattern),
  running: ({ running }: Moment, pattern: string): boolean => running.includes(pattern),
  completed: ({ completed }: Moment, pattern: string): boolean => completed.includes(pattern),
};

export function compileRule(text: string): FormulaRule {
  const formula = readRuleFormula(text);
  if (hasNext(formula)) return { hidden: "The formula speaks of the host's next move, and a trace has no moves." };
  try {
    return { patterns: [...new Set(patternsInFormula(text))], start: compileMonitor<Moment>(text, atoms) };
  } catch (error) {
    if (error instanceof ProblemError) return { hidden: error.problems.map(({ cause }) => cause).join(" ") };
    throw error;
  }
}

function momentsOf(patternsOf: ReadonlyMap<TracedCall, string[]>, calls: readonly TracedCall[]): Moment[] {
  const ends = calls
    .filter(({ end }) => end !== undefined)
    .sort((one, other) => Number((one.end ?? 0n) - (other.end ?? 0n)));
  const running = new Map<string, number>();
  const started = new Set<TracedCall>();
  let now: Moment = { invoked: [], running: [], completed: [] };
  const moments = [now];
  const pass = (call: TracedCall, isStart: boolean): void => {
    const patterns = patternsOf.get(call) ?? [];
    for (const pattern of patterns) running.set(pattern, (running.get(pattern) ?? 0) + (isStart ? 1 : -1));
    const completed = !isStart && call.outcome === "ok" ? [...new Set([...now.completed, ...patterns])] : now.completed;
    now = {
      call,
      isStart,
      invoked: [...new Set([...now.invoked, ...patterns])],
      running: [...running.keys()].filter((one) => running.get(one)),
      completed,
    };
    moments.push(now);
  };
  let next = 0;
  for (const call of calls) {
    for (let over = ends[next]; over && started.has(over) && endsBefore(over, call); over = ends[++next])
      pass(over, false);
    started.add(call);
    pass(call, true);
  }
  for (const call of ends.slice(next)) pass(call, false);
  return moments;
}

export function judgeFormula(scope: Scope, formula: FormulaRule): void {
  const { id, label, ledger } = scope;
  if ("hidden" in formula) {
    ledger.hidden(id, formula.hidden);
    return;
  }
  const patternsOf = new Map<TracedCall, string[]>();
  let isSure = true;
  for (const pattern of formula.patterns) {
    for (const [call, isMeant] of covered(scope, pattern)) {
      patternsOf.set(call, [...(patternsOf.get(call) ?? []), pattern]);
      isSure &&= isMeant && call.outcome !== "accepted";
    }
  }
  const calls = scope.calls.filter((call) => patternsOf.has(call));
  const isPlaced = !scope.calls.some(({ target }) =>
    formula.patterns.some((pattern) => scope.catalog.match(pattern, target) === "unknown"),
  );
  const isTimed = calls.every(({ start }) => start !== undefined);
  if (!isTimed) ledger.hidden(id, "The spans have no times.");
  if (!isTimed || !isPlaced) return;

  const moments = momentsOf(patternsOf, calls);
  const { verdict, at, isAtEnd } = replay(formula.start(), moments);
  const vague = "The trace does not show for sure which capability each call was to, or that it completed.";
  if (verdict !== "violated") {
    if (isSure) ledger.note(id, verdict);
    else ledger.hidden(id, vague);
    return;
  }
  const [latest, earlier] = [moments[at]?.call, calls.slice(0, 100)];
  const caveats = [
    !isSure && vague,
    (scope.hasGaps || scope.mayLack(isAtEnd ? undefined : latest?.start)) && "Spans are missing from the trace.",
    isAtEnd && !scope.isOver && "The request is not seen to end, so more calls may have followed.",
    latest &&
      earlier.some((other) => endsBefore(other, latest) === undefined) &&
      "Some times are close, and from different clocks.",
  ].filter(Boolean);
  ledger.fault(id, caveats.length === 0, () => ({
    subject: (latest ?? calls.at(-1) ?? scope.calls[0])?.target.label ?? "",
    explanation: [
      `The calls of trace ${scope.calls[0]?.spans[0].trace} break ${label}${isAtEnd ? " by ending as they do" : ""}.`,
      ...caveats,
    ].join(" "),
    remedy: "Enforce this order of calls in code, where the model cannot change it.",
    events: moments
      .slice(0, at + 1)
      .flatMap(({ call, isStart }) =>
        call
          ? isStart
            ? spanEvent(call.spans[0], `${call.target.label} is invoked`, "running")
            : callEvent(call)
          : [],
      ),
  }));
}
