import { ProblemError } from "../common/problem.ts";
import { logicLimits } from "../limits/logic.ts";
import { type Formula, falsity, logicOf, truth } from "./formula.ts";
import { printFormula } from "./print.ts";

/** An LTL formula in negation normal form. A leaf is a whole sub-formula about one state. */
type Shape =
  | { kind: "leaf"; leaf: number; positive: boolean }
  | { kind: "and" | "or"; parts: Term[] }
  | { kind: "X"; of: Term }
  | { kind: "U" | "R"; left: Term; right: Term };
type Term = Shape & { index: number };

/** A set of terms that must all hold, one bit each. */
export type Duties = bigint;

/** One way to meet some duties at a position. */
export interface Choice {
  /** What that leaves for the next position. */
  next: Duties;
  /** The untils that it puts off. A run that puts one off forever does not count. */
  postponed: Duties;
}

/** Whether each leaf is true at a position. */
export type Letter = (leaf: number) => boolean;

const nothingLeft: Choice[] = [{ next: 0n, postponed: 0n }];
const bit = (term: Term): Duties => 1n << BigInt(term.index);
export const isSubset = (part: Duties, whole: Duties): boolean => (part & whole) === part;

export function tooComplex(): ProblemError {
  const cause = "The formula's automaton grows past its limit.";
  return new ProblemError({ code: "FORMULA_TOO_COMPLEX", cause, remedy: "Split it into several formulas." });
}

/** Unfolds LTL formulas one position at a time. It is a generalized Büchi automaton, built only for letters that occur. */
export class Tableau {
  readonly leaves: Formula[] = [];
  private readonly terms: Term[] = [];
  private readonly termsByKey = new Map<string, Term>();
  private readonly leavesByText = new Map<string, number>();
  private readonly normalised = [new Map<Formula, Term>(), new Map<Formula, Term>()] as const;

  dutyOf(formula: Formula): Duties {
    return bit(this.normal(formula, true));
  }

  /** The ways to meet `duties` at a position, less those that another beats. None means that they are broken. */
  choices(duties: Duties, letter: Letter): Choice[] {
    const known = new Map<Term, Choice[]>();
    const unfold = (term: Term): Choice[] => {
      const choices = known.get(term) ?? this.unfold(term, letter, unfold);
      known.set(term, choices);
      return choices;
    };
    return this.termsOf(duties).map(unfold).reduce(both, nothingLeft);
  }

  /** Whether `duties` are met if `letter` repeats forever. */
  metAtRest(duties: Duties, letter: Letter): boolean {
    const met: boolean[] = [];
    const isMet = (term: Term): boolean => met[term.index] as boolean;
    // Terms are numbered after their parts.
    for (const term of this.terms) {
      if (term.kind === "leaf") met.push(letter(term.leaf) === term.positive);
      else if ("parts" in term) met.push(term.kind === "and" ? term.parts.every(isMet) : term.parts.some(isMet));
      else met.push(isMet(term.kind === "X" ? term.of : term.right));
    }
    return this.termsOf(duties).every(isMet);
  }

  private termsOf(duties: Duties): Term[] {
    const digits = duties.toString(2);
    return this.terms.filter(({ index }) => digits[digits.length - 1 - index] === "1");
  }

  private unfold(term: Term, letter: Letter, unfold: (term: Term) => Choice[]): Choice[] {
    switch (term.kind) {
      case "leaf":
        return letter(term.leaf) === term.positive ? nothingLeft : [];
      case "and":
        return term.parts.map(unfold).reduce(both, nothingLeft);
      case "or":
        return best(term.parts.flatMap(unfold));
      case "X":
        return [{ next: bit(term.of), postponed: 0n }];
      case "U":
        return best([...unfold(term.right), ...both(unfold(term.left), [{ next: bit(term), postponed: bit(term) }])]);
      case "R":
        return both(unfold(term.right), best([...unfold(term.left), { next: bit(term), postponed: 0n }]));
    }
  }

  private normal(formula: Formula, positive: boolean): Term {
    const known = this.normalised[positive ? 1 : 0];
    const term = known.get(formula) ?? this.normalise(formula, positive);
    known.set(formula, term);
    return term;
  }

  private normalise(formula: Formula, positive: boolean): Term {
    if (formula.kind === "not") return this.normal(formula.of, !positive);
    if (!logicOf(formula)) return this.leaf(formula, positive);
    const same = (part: Formula): Term => this.normal(part, positive);
    const opposite = (part: Formula): Term => this.normal(part, !positive);
    const [all, any] = positive ? (["and", "or"] as const) : (["or", "and"] as const);
    const [until, release] = positive ? (["U", "R"] as const) : (["R", "U"] as const);
    switch (formula.kind) {
      case "and":
      case "or":
        return this.list(formula.kind === "and" ? all : any, formula.parts.map(same));
      case "implies":
        return this.list(any, [opposite(formula.left), same(formula.right)]);
      case "iff":
        return this.list(any, [
          this.list(all, [same(formula.left), same(formula.right)]),
          this.list(all, [opposite(formula.left), opposite(formula.right)]),
        ]);
      case "X": {
        const of = same(formula.of);
        return this.term(`X ${of.index}`, { kind: "X", of });
      }
      case "F":
        return this.pair(until, same(truth), same(formula.of));
      case "G":
        return this.pair(release, same(falsity), same(formula.of));
      case "U":
      case "R":
        return this.pair(formula.kind === "U" ? until : release, same(formula.left), same(formula.right));
      case "W":
        return this.pair(release, same(formula.right), this.list(any, [same(formula.left), same(formula.right)]));
      default:
        throw new Error(`${formula.kind} is no operator of LTL.`);
    }
  }

  private leaf(formula: Formula, positive: boolean): Term {
    const text = printFormula(formula);
    const leaf = this.leavesByText.get(text) ?? this.leaves.push(formula) - 1;
    this.leavesByText.set(text, leaf);
    return this.term(`${positive} ${leaf}`, { kind: "leaf", leaf, positive });
  }

  private list(kind: "and" | "or", parts: Term[]): Term {
    return this.term(`${kind} ${parts.map(({ index }) => index)}`, { kind, parts });
  }

  private pair(kind: "U" | "R", left: Term, right: Term): Term {
    // F F p is F p, and G G p is G p.
    if (right.kind === kind && right.left === left) return right;
    return this.term(`${kind} ${left.index} ${right.index}`, { kind, left, right });
  }

  private term(key: string, shape: Shape): Term {
    let term = this.termsByKey.get(key);
    if (!term) {
      term = { ...shape, index: this.terms.length };
      this.terms.push(term);
      this.termsByKey.set(key, term);
    }
    return term;
  }
}

function both(lefts: Choice[], rights: Choice[]): Choice[] {
  if (lefts === nothingLeft) return rights;
  if (rights === nothingLeft) return lefts;
  if (lefts.length * rights.length > logicLimits.choices) throw tooComplex();
  return best(
    lefts.flatMap((left) =>
      rights.map((right) => ({ next: left.next | right.next, postponed: left.postponed | right.postponed })),
    ),
  );
}

const beats = (one: Choice, other: Choice): boolean =>
  isSubset(one.next, other.next) && isSubset(one.postponed, other.postponed);

export function best(choices: Choice[]): Choice[] {
  if (choices.length > logicLimits.choices) throw tooComplex();
  let kept: Choice[] = [];
  for (const choice of choices) {
    if (!kept.some((other) => beats(other, choice))) kept = [...kept.filter((other) => !beats(choice, other)), choice];
  }
  return kept;
}
