// The semantics of LTL and CTL, written as their textbook fixed points and sharing no algorithm with the checker.
import { childrenOf, type Formula } from "../../src/logic/formula.ts";
import type { Counterexample } from "../../src/logic/index.ts";
import type { Kripke } from "./random.ts";

type Values = boolean[];

function fixedPoint(size: number, start: boolean, improve: (values: Values) => Values): Values {
  let values: Values = Array(size).fill(start);
  for (let round = 0; round <= size; round++) values = improve(values);
  return values;
}

const neg = (values: Values): Values => values.map((value) => !value);
const all = (first: Values, ...rest: Values[]): Values =>
  first.map((value, at) => value && rest.every((other) => other[at]));
const any = (first: Values, ...rest: Values[]): Values => neg(all(neg(first), ...rest.map(neg)));

/** The states at which a formula holds. LTL is right only where each state has one successor. */
export function satisfying({ successors, labels, fairness }: Kripke, formula: Formula): Values {
  const size = labels.length;
  const always: Values = Array(size).fill(true);
  const labelled = (name: string): Values => labels.map((label) => label.includes(name));
  const step = (values: Values): Values =>
    successors.map((targets, state) => (targets.length > 0 ? targets : [state]).some((target) => values[target]));
  const until = (left: Values, right: Values): Values => fixedPoint(size, false, (z) => any(right, all(left, step(z))));
  const sets = [always, ...fairness.map(labelled)];
  const globally = (values: Values): Values =>
    fixedPoint(size, true, (z) => all(values, ...sets.map((set) => step(until(values, all(z, set))))));
  const fair = globally(always);
  const ex = (values: Values): Values => step(all(values, fair));
  const eu = (left: Values, right: Values): Values => until(left, all(right, fair));
  const evaluate = (part: Formula): Values => {
    if (part.kind === "atom") return labelled(part.name);
    if (part.kind === "constant") return part.value ? always : neg(always);
    const [p, ...rest] = childrenOf(part).map(evaluate) as [Values, ...Values[]];
    const q = rest[0] as Values;
    return {
      not: () => neg(p),
      and: () => all(p, ...rest),
      or: () => any(p, ...rest),
      implies: () => any(neg(p), q),
      iff: () => p.map((value, at) => value === q[at]),
      X: () => step(p),
      F: () => until(always, p),
      G: () => globally(p),
      U: () => until(p, q),
      R: () => neg(until(neg(p), neg(q))),
      W: () => any(until(p, q), globally(p)),
      EX: () => ex(p),
      AX: () => neg(ex(neg(p))),
      EF: () => eu(always, p),
      AG: () => neg(eu(always, neg(p))),
      EG: () => globally(p),
      AF: () => neg(globally(neg(p))),
      EU: () => eu(p, q),
      AU: () => neg(any(eu(neg(q), neg(any(p, q))), globally(neg(q)))),
    }[part.kind]();
  };
  return evaluate(formula);
}

/** Whether a formula holds on the word `labels`, whose end leads back to `loopStart`. */
export function holdsOnLasso(formula: Formula, labels: string[], loopStart: number): boolean {
  const successors = labels.map((_, at) => [at + 1 < labels.length ? at + 1 : loopStart]);
  return satisfying({ successors, labels, fairness: [] }, formula)[0] as boolean;
}

/** Whether an LTL counterexample is fair and breaks the formula. A finite one must do so however it goes on. */
export function breaks(kripke: Kripke, formula: Formula, { states, events, loopStart }: Counterexample): boolean {
  const word = (states as number[]).map((state) => kripke.labels[state] as string);
  if (loopStart === undefined) {
    const endings = [[""], ["abc"], ["a", "b", "c"], ["ab", "", "bc"]];
    return endings.every((ending) => !holdsOnLasso(formula, [...word, ...ending], word.length));
  }
  if (loopStart < events.length) word.pop();
  const isFair = kripke.fairness.every((name) => word.slice(loopStart).some((label) => label.includes(name)));
  return isFair && !holdsOnLasso(formula, word, loopStart);
}
