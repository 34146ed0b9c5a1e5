import { matchesPattern } from "../../common/capability.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { logicLimits } from "../../limits/logic.ts";
import { type Atom, atomsOf, type Formula, type Logic } from "../../logic/formula.ts";
import { unknownAtom } from "../../logic/labels.ts";
import { parseFormula } from "../../logic/parse.ts";
import { unknownNode } from "./effects.ts";

export interface FormulaText {
  text: string;
  logic?: Logic;
}

const atomNames = ["invoked", "running", "completed"];

function problemsOf(atom: Atom, nodes: readonly string[]): Problem[] {
  const { name, args, compared, place } = atom;
  if (!atomNames.includes(name)) return unknownAtom(atom, atomNames).problems;
  if (compared || args.length !== 1) {
    const remedy = `Write ${name}("${nodes[0] ?? "NODE"}"). A * stands for any text.`;
    return [{ code: "UNKNOWN_ATOM", cause: `${name} takes the name of one node.`, remedy, ...place }];
  }
  const pattern = args[0] as string;
  return nodes.some((node) => matchesPattern(pattern, node)) ? [] : [{ ...unknownNode(pattern, nodes), ...place }];
}

/** Reports every bad formula at once. A problem's `file` is the formula's text. */
export function readFormulas(sources: readonly FormulaText[], nodes: readonly string[]): Formula[] {
  const problems: Problem[] = [];
  const formulas = sources.flatMap(({ text, logic }) => {
    const file = `"${text.length > logicLimits.printedChars ? `${text.slice(0, logicLimits.printedChars)}…` : text}"`;
    try {
      const formula = parseFormula(text, logic);
      problems.push(...atomsOf(formula).flatMap((atom) => problemsOf(atom, nodes).map((one) => ({ ...one, file }))));
      return [formula];
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      problems.push(...error.problems.map((problem) => ({ ...problem, file })));
      return [];
    }
  });
  if (problems.length > 0) throw new ProblemError(problems);
  return formulas;
}

export function nodesNamed(formulas: readonly Formula[], nodes: readonly string[]): Set<string> {
  const patterns = atomsOf(...formulas).flatMap(({ args }) => args);
  return new Set(nodes.filter((node) => patterns.some((pattern) => matchesPattern(pattern, node))));
}
