// A workflow's graph has a move for whatever its data might do, so a path in it need not exist in fact.
// These formulas ask what is so whichever way the data goes.
import { and, type Formula, logicOf, not, or, truth } from "../../logic/formula.ts";

export const atom = (name: string, ...args: string[]): Formula => ({ kind: "atom", name, args });

/** The last move depended on nothing that the file leaves open. */
export const sure = atom("sure");

export const unary = (kind: Extract<Formula, { of: Formula }>["kind"], of: Formula): Formula => ({ kind, of });

/** A path of sure moves, within `left`, to `right`. */
export function surelyUntil(left: Formula, right: Formula): Formula {
  const onward: Formula = { kind: "EU", left: and(sure, left), right: and(sure, right) };
  return or(right, and(left, unary("EX", onward)));
}

/** A CTL formula that implies `formula` (or, with `positive` false, its negation) for every way that the data goes. */
export function surely(formula: Formula, positive = true): Formula {
  if (!logicOf(formula)) return positive ? formula : not(formula);
  const same = (part: Formula): Formula => surely(part, positive);
  // Some path has it if sure moves lead to where all paths have it.
  const someUntil = (left: Formula, right: Formula): Formula => surelyUntil(left, { kind: "AU", left, right });
  const someAlways = (of: Formula): Formula =>
    or(and(of, unary("EX", unary("EG", and(sure, of)))), surelyUntil(of, unary("AG", of)));
  switch (formula.kind) {
    case "not":
      return surely(formula.of, !positive);
    case "and":
    case "or":
      return ((formula.kind === "and") === positive ? and : or)(...formula.parts.map(same));
    case "implies":
      return same(or(not(formula.left), formula.right));
    case "iff":
      return same(or(and(formula.left, formula.right), and(not(formula.left), not(formula.right))));
    case "AX":
    case "EX": {
      const of = same(formula.of);
      return (formula.kind === "AX") === positive ? unary("AX", of) : or(unary("EX", and(sure, of)), unary("AX", of));
    }
    case "AG":
      return positive ? unary("AG", same(formula.of)) : someUntil(truth, same(formula.of));
    case "EF":
      return positive ? someUntil(truth, same(formula.of)) : unary("AG", same(formula.of));
    case "AF":
      return positive ? unary("AF", same(formula.of)) : someAlways(same(formula.of));
    case "EG":
      return positive ? someAlways(same(formula.of)) : unary("AF", same(formula.of));
    case "AU": {
      const [left, right] = [same(formula.left), same(formula.right)];
      return positive ? { kind: "AU", left, right } : or(someUntil(right, and(left, right)), someAlways(right));
    }
    case "EU": {
      const [left, right] = [same(formula.left), same(formula.right)];
      return positive ? someUntil(left, right) : not({ kind: "EU", left: not(left), right: not(right) });
    }
    default:
      throw new Error(`${formula.kind} is no CTL operator`);
  }
}
