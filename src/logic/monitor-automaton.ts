import { ProblemError } from "../common/problem.ts";
import { logicLimits } from "../limits/logic.ts";
import {
  type Atom,
  atomKey,
  atomsOf,
  type Formula,
  falsity,
  implicationsOf,
  isTrue,
  isUniversal,
  linearReading,
  not,
  withoutConsequents,
} from "./formula.ts";
import { printFormula } from "./print.ts";
import { best, type Duties, type Letter, Tableau, tooComplex } from "./tableau.ts";

export type MonitorVerdict = "holds" | "violated" | "pending" | "not-exercised";

/** What is left of a formula: any one of these sets of duties. With none it is broken for good. */
type Residue = Duties[];

interface Position {
  claim: Residue;
  /** The claim that no trigger fires. */
  quiet: Residue;
  verdict: MonitorVerdict;
}

/**
 * A deterministic automaton for one formula on finite traces, built as far as it is used, and shared by any number of
 * traces. A trace's whole state is one small integer, which means nothing to another automaton or process.
 */
export class MonitorAutomaton {
  /** Atom `i` is bit `1 << i` of a mask. */
  readonly atoms: readonly Atom[];
  /** The state before any step. */
  readonly start = 0;
  /** The formula claims that some path exists, so its negation is watched: a trace can witness it, but not refute it. */
  private readonly existential: boolean;
  private readonly tableau = new Tableau();
  private readonly bitOf: Map<string, number>;
  private readonly positions: Position[] = [];
  private readonly numbers = new Map<string, number>();
  private readonly width: number;
  /** The next state plus one, at `state << width | mask`. Wide masks use `sparse`. */
  private table = new Int32Array(0);
  private readonly sparse = new Map<number, number>();

  constructor(formula: Formula) {
    this.atoms = atomsOf(formula);
    this.width = this.atoms.length;
    this.existential = !isUniversal(formula);
    requireMonitorable(formula, this.width);
    this.bitOf = new Map(this.atoms.map((atom, index) => [atomKey(atom), 1 << index]));
    const claim = linearReading(this.existential ? not(formula) : formula);
    const implications = this.existential ? [] : implicationsOf(claim);
    const quiet = implications.length > 0 ? withoutConsequents(claim, implications) : falsity;
    const verdict = implications.length > 0 ? "not-exercised" : "pending";
    this.number({ claim: [this.tableau.dutyOf(claim)], quiet: [this.tableau.dutyOf(quiet)], verdict }, "start");
  }

  /** `mask` has the bits of the atoms that are true at this position, and no others. */
  step(state: number, mask: number): number {
    if (this.width > logicLimits.monitorTableAtoms) return this.stepWide(state, mask);
    const cell = (state << this.width) | mask;
    const known = this.table[cell] as number;
    if (known > 0) return known - 1;
    const next = this.build(state, mask);
    this.table[cell] = next + 1;
    return next;
  }

  /** "violated" is final. "pending" means that the formula would be broken if the trace stayed as it now is. */
  verdict(state: number): MonitorVerdict {
    return (this.positions[state] as Position).verdict;
  }

  /**
   * The verdict of a finished trace, whose last position repeats forever. If some atoms are events of one position,
   * first step once more with those cleared.
   */
  end(state: number): Exclude<MonitorVerdict, "pending"> {
    const verdict = this.verdict(state);
    if (verdict !== "pending") return verdict;
    return this.existential || state === this.start ? "not-exercised" : "violated";
  }

  private stepWide(state: number, mask: number): number {
    const cell = state * 2 ** this.width + mask;
    let next = this.sparse.get(cell);
    if (next === undefined) {
      next = this.build(state, mask);
      if (this.sparse.size >= logicLimits.automatonMoves) this.sparse.clear();
      this.sparse.set(cell, next);
    }
    return next;
  }

  private build(state: number, mask: number): number {
    const from = this.positions[state] as Position;
    const truthOf = (atom: Atom): boolean => (mask & (this.bitOf.get(atomKey(atom)) as number)) !== 0;
    const values = this.tableau.leaves.map((leaf) => isTrue(leaf, truthOf));
    const letter: Letter = (leaf) => values[leaf] as boolean;
    const [claim, quiet] = [this.advance(from.claim, letter), this.advance(from.quiet, letter)];
    const restsWell = (residue: Residue): boolean => residue.some((duties) => this.tableau.metAtRest(duties, letter));
    let verdict: MonitorVerdict;
    if (this.existential) verdict = claim.length === 0 ? "holds" : "pending";
    else if (claim.length === 0) verdict = "violated";
    else if (!restsWell(claim)) verdict = "pending";
    else verdict = restsWell(quiet) ? "not-exercised" : "holds";
    return this.number({ claim, quiet, verdict }, `${claim} ${quiet} ${verdict}`);
  }

  private advance(residue: Residue, letter: Letter): Residue {
    const choices = residue.flatMap((duties) => this.tableau.choices(duties, letter));
    const left = best(choices.map(({ next }) => ({ next, postponed: 0n })));
    return left.map(({ next }) => next).sort((one, other) => (one < other ? -1 : 1));
  }

  private number(position: Position, key: string): number {
    const known = this.numbers.get(key);
    if (known !== undefined) return known;
    if (this.positions.length >= logicLimits.monitorStates) throw tooComplex();
    this.numbers.set(key, this.positions.length);
    const count = this.positions.push(position);
    if (this.width <= logicLimits.monitorTableAtoms && count << this.width > this.table.length) {
      const table = new Int32Array((count * 2) << this.width);
      table.set(this.table);
      this.table = table;
    }
    return count - 1;
  }
}

function requireMonitorable(formula: Formula, atoms: number): void {
  if (atoms > logicLimits.monitorAtoms) {
    const cause = `The formula has ${atoms} atoms, and a monitor reads at most ${logicLimits.monitorAtoms}.`;
    throw new ProblemError({ code: "FORMULA_TOO_LARGE", cause, remedy: "Split it into several formulas." });
  }
  if (isUniversal(formula) || isUniversal(not(formula))) return;
  const cause = `${printFormula(formula)} speaks of both all paths and some path, so one trace cannot judge it.`;
  throw new ProblemError({
    code: "FORMULA_NOT_LINEAR",
    cause,
    remedy: "Use only A operators, only E operators, or LTL.",
  });
}
