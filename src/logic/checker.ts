import { ProblemError } from "../common/problem.ts";
import { type Bits, has } from "./bits.ts";
import { CtlSets } from "./ctl.ts";
import { showing } from "./ctl-paths.ts";
import type { Path } from "./digraph.ts";
import type { Graph, Trace } from "./explore.ts";
import { atomKey, atomsOf, type Formula, implicationsOf, logicOf, not, withoutConsequents } from "./formula.ts";
import { Labeller, type Resolve } from "./labels.ts";
import { breakingPath } from "./ltl.ts";
import { printFormula } from "./print.ts";

export type CheckVerdict = "holds" | "violated" | "inconclusive";

export interface Judgement<State = unknown, Event = unknown> {
  verdict: CheckVerdict;
  /** It holds, but would whatever followed one of its triggers, or because no path is fair. */
  vacuous?: true;
  /** That trigger. */
  unfired?: string;
  counterexample?: Trace<State, Event>;
  /** For a formula that holds and claims that some path exists. */
  witness?: Trace<State, Event>;
}

export interface CheckerOptions<State> {
  resolve: Resolve<State>;
  /** The atoms' names, for "did you mean". */
  known?: readonly string[];
  /** Formulas about one state. Only paths on which each is true infinitely often count. */
  fairness?: readonly Formula[];
  /** What a Labeller found during the exploration. */
  labels?: Map<string, Bits>;
}

export function requireStateFormula(formula: Formula): void {
  if (!logicOf(formula)) return;
  const cause = `The fairness condition ${printFormula(formula)} has a temporal operator.`;
  const remedy = 'Describe one state, as in "!waiting": it is then taken to be true infinitely often.';
  throw new ProblemError({ code: "FAIRNESS_TEMPORAL", cause, remedy });
}

/** Checks any number of CTL and LTL formulas on one graph. Each atom and CTL sub-formula is evaluated once. */
export class Checker<State, Event> {
  readonly graph: Graph<State, Event>;
  private readonly options: CheckerOptions<State>;
  private readonly labels: Map<string, Bits>;
  private computed: CtlSets | undefined;

  constructor(graph: Graph<State, Event>, options: CheckerOptions<State>) {
    options.fairness?.forEach(requireStateFormula);
    this.graph = graph;
    this.options = options;
    this.labels = new Map(options.labels);
  }

  /** Evaluates the new atoms of all these formulas in one pass over the states. Call it first, to spare a pass each. */
  label(formulas: readonly Formula[]): void {
    const { resolve, known = [], fairness = [] } = this.options;
    const atoms = atomsOf(...formulas, ...fairness).filter((atom) => !this.labels.has(atomKey(atom)));
    if (atoms.length === 0) return;
    const labeller = new Labeller(atoms, resolve, known);
    for (let index = 0; index < this.graph.size; index++) labeller.see(this.graph.state(index), index);
    for (const [key, bits] of labeller.labels(this.graph.size)) this.labels.set(key, bits);
  }

  /** The verdict alone. On a graph that was cut short it is never "holds". */
  verdict(formula: Formula): CheckVerdict {
    return this.decide(formula).verdict;
  }

  /** The verdict, with its counterexample, witness or vacuity. */
  check(formula: Formula): Judgement<State, Event> {
    const { verdict, path } = this.decide(formula);
    if (verdict === "inconclusive") return { verdict };
    const sets = this.sets(formula);
    if (verdict === "violated") {
      return { verdict, counterexample: this.graph.trace(tightened(path ?? showing(sets, not(formula), 0))) };
    }
    if (!this.hasFairPath()) return { verdict, vacuous: true };
    const idle = implicationsOf(formula).find((one) => this.verdict(withoutConsequents(formula, [one])) === "holds");
    if (idle) return { verdict, vacuous: true, unfired: printFormula(idle.left) };
    if (logicOf(formula) !== "ctl") return { verdict };
    const witness = showing(sets, formula, 0);
    const isShown = witness.nodes.length > 1 || formula.kind.startsWith("E");
    return isShown ? { verdict, witness: this.graph.trace(tightened(witness)) } : { verdict };
  }

  /** Whether the `p` of some outermost `p -> q` comes true where it matters. True for a formula without one. */
  triggerFires(formula: Formula): boolean {
    const implications = implicationsOf(formula);
    return implications.length === 0 || this.verdict(withoutConsequents(formula, implications)) === "violated";
  }

  /** The states that are sure to satisfy a CTL formula. Do not change the set. */
  satisfying(formula: Formula): Bits {
    return this.sets(formula).of(formula);
  }

  /** If not, every claim about all paths holds. */
  hasFairPath(): boolean {
    return has(this.sets().fair("possible"), 0);
  }

  private decide(formula: Formula): { verdict: CheckVerdict; path?: Path } {
    const sets = this.sets(formula);
    const unbroken = this.graph.limit ? "inconclusive" : "holds";
    // An invariant means the same in both logics, and CTL needs no product.
    const claim: Formula = formula.kind === "G" && !logicOf(formula.of) ? { kind: "AG", of: formula.of } : formula;
    if (logicOf(claim) !== "ltl") {
      if (has(sets.of(claim, "possible"), 0)) return { verdict: unbroken };
      if (claim === formula) return { verdict: "violated" };
    }
    const path = breakingPath(sets, formula);
    if (path === "limit") return { verdict: "inconclusive" };
    return path === "none" ? { verdict: unbroken } : { verdict: "violated", path };
  }

  private sets(...formulas: Formula[]): CtlSets {
    this.label(formulas);
    const { fairness = [] } = this.options;
    this.computed ??= new CtlSets(this.graph, (atom) => this.labels.get(atomKey(atom)) as Bits, fairness);
    return this.computed;
  }
}

/** The same infinite path, with its loop said once and entered as early as it can be. */
function tightened(path: Path): Path {
  const { nodes } = path;
  let start = path.loopStart;
  if (start === undefined) return path;
  const loop = nodes.slice(start, -1);
  const repeatsEvery = (period: number): boolean =>
    loop.length % period === 0 && loop.every((node, index) => node === loop[index % period]);
  let period = 1;
  while (!repeatsEvery(period)) period++;
  while (start > 0 && nodes[start - 1] === nodes[start - 1 + period]) start--;
  return { nodes: nodes.slice(0, start + period + 1), loopStart: start };
}
