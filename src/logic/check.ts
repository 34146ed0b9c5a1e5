import { type Problem, ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { logicLimits } from "../limits/logic.ts";
import { isEmpty } from "./bits.ts";
import { Checker, type Judgement, requireStateFormula } from "./checker.ts";
import { type ExploreOptions, explore, type Graph } from "./explore.ts";
import { type Atom, atomsOf, type Formula, type Logic } from "./formula.ts";
import { Labeller, unknownAtom } from "./labels.ts";
import type { Model } from "./model.ts";
import { readerOf, requireModel, resolverOf } from "./model-atoms.ts";
import { parseFormula } from "./parse.ts";
import { printFormula } from "./print.ts";
import { allHold, type PropertyReport, type Report } from "./report.ts";

/** Without `logic`, the operators decide. The ids default to F1, F2 and so on. */
export type Property = string | { text: string; logic?: Logic; id?: string };

export interface CheckOptions extends Pick<ExploreOptions, "statesMax" | "onProgress"> {
  /** Added to the model's own. */
  fairness?: readonly string[];
}

/** Explores a model once and judges each formula. A bad model or formula throws a ProblemError. */
export function check<State, Event>(
  model: Model<State, Event>,
  properties: readonly Property[],
  options: CheckOptions = {},
): Report {
  requireModel(model);
  const { statesMax, onProgress } = options;
  if (statesMax !== undefined && !(statesMax >= 1)) {
    throw new ProblemError({ code: "USAGE", cause: `statesMax is ${statesMax}.`, remedy: "Give a number from 1." });
  }
  const claims = properties.map(
    (property): Exclude<Property, string> => (typeof property === "string" ? { text: property } : property),
  );
  const conditions = [...(model.fairness ?? []), ...(options.fairness ?? [])].map((text) => ({ text }));
  const parsed = readFormulas(model, [...claims, ...conditions]);
  const fairness = parsed.slice(claims.length);
  fairness.forEach(requireStateFormula);

  const resolve = resolverOf(model);
  const labeller = new Labeller(atomsOf(...parsed), resolve, []);
  const graph = explore(model, { statesMax, onProgress, onState: (state, index) => labeller.see(state, index) });
  const checker = new Checker(graph, { resolve, fairness, labels: labeller.labels(graph.size) });
  const reports = claims.map(({ text, id }, index): PropertyReport => {
    const formula = parsed[index] as Formula;
    const { unfired, ...outcome } = checker.check(formula);
    const notes = [reasonFor(checker, outcome, unfired), ...atomsOf(formula).map((atom) => typo(model, checker, atom))];
    const explanation = notes.filter(Boolean).join(" ");
    return { id: id ?? `F${index + 1}`, formula: text, ...outcome, ...(explanation && { explanation }) };
  });
  return {
    holds: allHold(reports) && !graph.limit,
    states: graph.size,
    transitions: graph.transitions,
    properties: reports,
    problems: limitProblems(graph),
  };
}

/** Reports every bad formula at once, before any exploring. A problem's `file` is the formula's text. */
function readFormulas<State>(model: Model<State>, sources: { text: string; logic?: Logic }[]): Formula[] {
  const problems: Problem[] = [];
  const formulas = sources.flatMap(({ text, logic }) => {
    try {
      const formula = parseFormula(text, logic);
      const unknown = atomsOf(formula).filter(({ name, compared = false }) => !readerOf(model, name, compared));
      if (unknown.length === 0) return [formula];
      throw new ProblemError(unknown.slice(0, 10).flatMap((atom) => unknownAtom(atom, namesFor(model, atom)).problems));
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      const file = text.length > logicLimits.printedChars ? `${text.slice(0, logicLimits.printedChars)}…` : text;
      problems.push(...error.problems.map((problem) => ({ ...problem, file: `"${file}"` })));
      return [];
    }
  });
  if (problems.length > 0) throw new ProblemError(problems);
  return formulas;
}

function namesFor<State>({ atoms = {}, initial }: Model<State>, { compared }: Atom): string[] {
  const hasFields = compared && typeof initial === "object" && initial !== null && !Array.isArray(initial);
  return [...new Set([...Object.keys(atoms), ...(hasFields ? Object.keys(initial) : [])])];
}

function reasonFor<State, Event>(
  checker: Checker<State, Event>,
  outcome: Judgement,
  unfired: string | undefined,
): string {
  if (unfired) return `What follows the trigger ${unfired} makes no difference: it is never put to the test.`;
  if (outcome.vacuous) return "No path meets the fairness conditions, so none was judged.";
  if (outcome.verdict !== "inconclusive" || checker.graph.limit) return "";
  return "The formula's automaton, or its product with the graph, is too large. Split the formula.";
}

/** A misspelled value is false everywhere, and most safety formulas then hold. */
function typo<State, Event>(model: Model<State>, checker: Checker<State, Event>, atom: Atom): string {
  const read = atom.compared && readerOf(model, atom.name, true);
  if (!read || read.length > 1 || checker.graph.limit || !isEmpty(checker.satisfying(atom))) return "";
  const length = Math.min(checker.graph.size, logicLimits.progressStates);
  const values = new Set(Array.from({ length }, (_, index) => String(read(checker.graph.state(index)))));
  return `No reachable state has ${printFormula(atom)}.${didYouMean(atom.args.join(), values)}`;
}

/** Says why a graph is not whole, if it is not. */
export function limitProblems({ limit, size }: Graph): Problem[] {
  if (!limit) return [];
  const stopped = `Exploration stopped at ${size.toLocaleString("en-US")} states`;
  const shrink = "bound the model's counters and lists.";
  return limit === "states"
    ? [{ code: "STATE_LIMIT", cause: `${stopped}, the limit.`, remedy: `Raise --states-max, or ${shrink}` }]
    : [
        {
          code: "MEMORY_LIMIT",
          cause: `${stopped}, which fill its memory.`,
          remedy: `Shrink the states, or ${shrink}`,
        },
      ];
}
