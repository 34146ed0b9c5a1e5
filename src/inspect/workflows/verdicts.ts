import type { Checker } from "../../logic/checker.ts";
import type { Trace } from "../../logic/explore.ts";
import { and, type Formula, logicOf, not, truth } from "../../logic/formula.ts";
import type { Verdict } from "../../logic/report.ts";
import { atom, sure, surely, surelyUntil, unary } from "./certainty.ts";
import { type Observed, roundKey } from "./observe.ts";
import type { Move } from "./types.ts";

/** The graph with every move, and the one without those that rest on what the file does not show. */
export interface Graphs {
  all: Checker<Observed, Move>;
  seen: Checker<Observed, Move>;
}

export interface Judgement {
  verdict: Verdict;
  vacuous?: true;
  /** It is unobservable because a condition may bound the loop, and not because of the path. */
  mayCount?: true;
  counterexample?: Trace<Observed, Move>;
  witness?: Trace<Observed, Move>;
}

const implies = (left: Formula, right: Formula): Formula => ({ kind: "implies", left, right });

/** Also on a graph that was cut short, where only what is found counts. */
const isShown = (checker: Graphs["all"], formula: Formula): boolean => checker.verdict(not(formula)) === "violated";

/** Holds, or is violated, only if that is so whichever way the data goes. */
export function judgeFormula({ all, seen }: Graphs, formula: Formula): Judgement {
  const linear = logicOf(formula) === "ltl";
  const holds = (checker: Graphs["all"]): Verdict => checker.verdict(linear ? formula : surely(formula));
  const verdict = holds(all);
  if (verdict === "inconclusive") return { verdict };
  const outcome = all.check(formula);
  if (verdict === "holds") return outcome;
  const onSurePaths = linear ? all.check(implies(unary("G", sure), formula)).counterexample : undefined;
  if (onSurePaths) return { verdict: "violated", counterexample: onSurePaths };
  const broken = linear ? all.verdict(not(formula)) === "holds" : isShown(all, surely(formula, false));
  if (broken) return { verdict: "violated", counterexample: outcome.counterexample };
  const { counterexample, witness } = seen.check(formula);
  if (holds(seen) !== "violated") return { verdict: "unobservable", counterexample: outcome.counterexample };
  return { verdict: "possible", counterexample, witness };
}

export function judgeFault(graphs: Graphs, key: string): Judgement {
  const marked = atom("marked", key);
  const { counterexample } = graphs.all.check(not(surelyUntil(truth, marked)));
  return counterexample ? { verdict: "violated", counterexample } : judgeFormula(graphs, unary("AG", not(marked)));
}

/** A loop that waits for a person goes on only as long as they want. */
export function judgeLoop({ all, seen }: Graphs, head: string): Judgement {
  const [round, person, counter] = [roundKey(head), "person", "counter"].map((mark) => atom("marked", mark)) as [
    Formula,
    Formula,
    Formula,
  ];
  const ceases = (of: Formula): Formula => unary("F", unary("G", not(of)));
  const open = all.check(implies(ceases(person), ceases(round)));
  if (open.verdict !== "violated") return { verdict: open.verdict };
  const trapped = unary("AG", and(not(person), unary("AF", round)));
  if (isShown(all, surely(unary("EF", trapped)))) return open;
  const { counterexample } = seen.check(implies(and(ceases(person), ceases(counter)), ceases(round)));
  if (counterexample) return { verdict: "possible", counterexample };
  const counted = seen.check(implies(ceases(person), ceases(round))).counterexample;
  return {
    verdict: "unobservable",
    ...(counted ? { counterexample: counted, mayCount: true } : { counterexample: open.counterexample }),
  };
}
