import { type Bits, bitsWhere, difference, emptyBits, fullBits, intersection, isEmpty, union } from "./bits.ts";
import { closure, type Digraph, type FairCycles, fairCycles, image, reversed } from "./digraph.ts";
import type { Graph } from "./explore.ts";
import { type Atom, and, atomKey, childrenOf, type Formula, not, or, truth } from "./formula.ts";

/** A graph cut short has two answers: the states where a formula is sure to hold, and those where it may. */
export type Bound = "sure" | "possible";

/** A formula in terms of not, and, or, EX, EU and EG. */
export function basic(formula: Formula): Formula {
  switch (formula.kind) {
    case "implies":
      return or(not(formula.left), formula.right);
    case "iff":
      return or(and(formula.left, formula.right), and(not(formula.left), not(formula.right)));
    case "EF":
      return { kind: "EU", left: truth, right: formula.of };
    case "AX":
      return not({ kind: "EX", of: not(formula.of) });
    case "AF":
      return not({ kind: "EG", of: not(formula.of) });
    case "AG":
      return not({ kind: "EU", left: truth, right: not(formula.of) });
    case "AU": {
      const waiting = not(formula.right);
      return not(
        or({ kind: "EU", left: waiting, right: and(not(formula.left), waiting) }, { kind: "EG", of: waiting }),
      );
    }
    default:
      return formula;
  }
}

/** Computes the states that satisfy CTL formulas, each distinct sub-formula once. Paths are the fair ones. */
export class CtlSets {
  readonly graph: Graph;
  readonly all: Bits;
  readonly fairness: readonly Bits[];
  private readonly labelOf: (atom: Atom) => Bits;
  private readonly frontier: Bits;
  private readonly numbers = new Map<string, number>();
  private readonly numbered = new WeakMap<Formula, number>();
  private readonly cache = { sure: new Map<number, Bits>(), possible: new Map<number, Bits>() };
  private backward: Digraph | undefined;
  private cyclic: Bits | undefined;

  /** The `fairness` formulas are each about one state. */
  constructor(graph: Graph, labelOf: (atom: Atom) => Bits, fairness: readonly Formula[]) {
    this.graph = graph;
    this.labelOf = labelOf;
    this.all = fullBits(graph.size);
    this.frontier = graph.limit ? bitsWhere(graph.size, (state) => state >= graph.expanded) : emptyBits(graph.size);
    this.fairness = fairness.map((formula) => this.of(formula));
  }

  of(formula: Formula, asked: Bound = "sure"): Bits {
    const bound = this.graph.limit ? asked : "sure";
    const number = this.numberOf(formula);
    let bits = this.cache[bound].get(number);
    if (!bits) {
      bits = this.compute(basic(formula), bound);
      this.cache[bound].set(number, bits);
    }
    return bits;
  }

  /** The states at which a fair path starts. */
  fair(bound: Bound = "sure"): Bits {
    return this.fairness.length === 0 ? this.all : this.of({ kind: "EG", of: truth }, bound);
  }

  /** Only the graph's own fair cycles are searched again, and in a system that makes progress they are few. */
  cyclesIn(within: Bits): FairCycles {
    this.cyclic ??= fairCycles(this.graph, this.all, this.fairness).nodes;
    return fairCycles(this.graph, intersection(within, this.cyclic), this.fairness);
  }

  /** Equal for formulas that are written alike. */
  private numberOf(formula: Formula): number {
    let number = this.numbered.get(formula);
    if (number !== undefined) return number;
    let key = `${formula.kind} ${childrenOf(formula).map((child) => this.numberOf(child))}`;
    if (formula.kind === "atom") key = atomKey(formula);
    if (formula.kind === "constant") key = String(formula.value);
    number = this.numbers.get(key) ?? this.numbers.size;
    this.numbers.set(key, number);
    this.numbered.set(formula, number);
    return number;
  }

  private compute(formula: Formula, bound: Bound): Bits {
    const none = emptyBits(this.graph.size);
    const unknown = bound === "possible" ? this.frontier : none;
    const fairly = (goal: Formula): Bits => intersection(this.of(goal, bound), this.fair(bound));
    switch (formula.kind) {
      case "constant":
        return formula.value ? this.all : none;
      case "atom":
        return this.labelOf(formula);
      case "not":
        return difference(this.all, this.of(formula.of, bound === "sure" ? "possible" : "sure"));
      case "and":
        return formula.parts.reduce((bits, part) => intersection(bits, this.of(part, bound)), this.all);
      case "or":
        return formula.parts.reduce((bits, part) => union(bits, this.of(part, bound)), none);
      case "EX":
        return union(image(this.reverse(), fairly(formula.of)), unknown);
      case "EU":
        return this.reaching(fairly(formula.right), this.of(formula.left, bound), unknown);
      case "EG": {
        const within = this.of(formula.of, bound);
        return this.reaching(this.cyclesIn(within).nodes, within, unknown);
      }
      default:
        if (basic(formula) !== formula) return this.of(formula, bound);
        throw new Error(`${formula.kind} is no operator of CTL.`);
    }
  }

  private reaching(goals: Bits, within: Bits, unknown: Bits): Bits {
    const from = union(goals, intersection(within, unknown));
    // An invariant that holds ends here, before the edges are turned round.
    if (isEmpty(from) || isEmpty(difference(within, from))) return from;
    return closure(this.reverse(), from, within);
  }

  private reverse(): Digraph {
    this.backward ??= reversed(this.graph);
    return this.backward;
  }
}
