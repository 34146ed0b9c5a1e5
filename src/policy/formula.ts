import { ProblemError } from "../common/problem.ts";
import { type Atom, atomsOf, type Formula } from "../logic/formula.ts";
import { unknownAtom } from "../logic/labels.ts";
import { parseFormula } from "../logic/parse.ts";

/** What a rule's formula can say of the capabilities that fit a pattern. */
export const ruleAtoms = ["invoked", "running", "completed"];

function checkAtom(atom: Atom): void {
  if (!ruleAtoms.includes(atom.name)) throw unknownAtom(atom, ruleAtoms);
  if (!atom.compared && atom.args.length === 1 && /[/*]/.test(atom.args.join())) return;
  throw new ProblemError({
    code: "FORMULA_SYNTAX",
    cause: `"${atom.name}" takes one capability.`,
    remedy: `Write ${atom.name}("bank/transfer") or ${atom.name}("bank/*").`,
    ...atom.place,
  });
}

/** Reads the `formula` of a rule. Throws `ProblemError`, placed within the formula's own text. */
export function readRuleFormula(text: string): Formula {
  const formula = parseFormula(text);
  atomsOf(formula).forEach(checkAtom);
  return formula;
}

/** None for a formula that does not read, which `checkRules` reports. */
export function patternsInFormula(text: string): string[] {
  try {
    return atomsOf(readRuleFormula(text)).flatMap(({ args }) => args);
  } catch (error) {
    if (error instanceof ProblemError) return [];
    throw error;
  }
}
