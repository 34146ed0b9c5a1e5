import { ProblemError } from "../common/problem.ts";
import { type Atom, atomsOf, type Formula, mapAtoms, truth } from "../logic/formula.ts";
import { unknownAtom } from "../logic/labels.ts";
import { parseFormula } from "../logic/parse.ts";
import { covers } from "./match.ts";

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

/** The capabilities that a request's earlier plans have called, and those of them that completed. */
export type PastCalls = Record<"invoked" | "completed", readonly string[]>;

/** What a formula asks of the next plan. `invoked` and `completed` stay true for the rest of the request. */
export const givenPast = (formula: Formula, past?: PastCalls): Formula =>
  mapAtoms(formula, (atom) => {
    const calls = atom.name === "invoked" || atom.name === "completed" ? (past?.[atom.name] ?? []) : [];
    return calls.some((call) => covers(atom.args[0] as string, call)) ? truth : atom;
  });

/** None for a formula that does not read, which `checkRules` reports. */
export function patternsInFormula(text: string): string[] {
  try {
    return atomsOf(readRuleFormula(text)).flatMap(({ args }) => args);
  } catch (error) {
    if (error instanceof ProblemError) return [];
    throw error;
  }
}
