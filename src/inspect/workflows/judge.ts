import { workflowLimits } from "../../limits/workflows.ts";
import { limitProblems } from "../../logic/check.ts";
import { requireStateFormula } from "../../logic/checker.ts";
import { atomsOf } from "../../logic/formula.ts";
import { allHold, type Verdict } from "../../logic/report.ts";
import type { Finding, Inspection } from "../report/types.ts";
import { findFaults } from "./findings.ts";
import { type FormulaText, nodesNamed, readFormulas } from "./formulas.ts";
import { type Exploration, type ObserveOptions, observe } from "./observe.ts";
import { pathOf } from "./paths.ts";
import { workflowProperties } from "./properties.ts";
import type { Workflow } from "./types.ts";
import { type Graphs, judgeFormula } from "./verdicts.ts";

export interface JudgeOptions {
  formulas?: readonly FormulaText[];
  fairness?: readonly string[];
  statesMax?: number;
}

function explored(workflow: Workflow, options: ObserveOptions): Exploration & { graphs: Graphs } {
  const whole = observe(workflow, options);
  const seen = whole.hasUnseen ? observe(workflow, { ...options, seenOnly: true }) : whole;
  return { ...whole, graphs: { all: whole.checker, seen: seen.checker } };
}

/** Derives a workflow's states, and judges the user's formulas and then the properties that have a meaning there. */
export function judgeWorkflow(workflow: Workflow, options: JudgeOptions = {}): Inspection {
  const { statesMax = workflowLimits.states } = options;
  const formulas = judgeFormulas(workflow, { ...options, statesMax });
  const insides = atomsOf(...(workflow.claims ?? []).map(({ formula }) => formula)).flatMap(({ args }) => args);
  const exploration = explored(workflow, { remembered: new Set(), watched: new Set(insides), statesMax });
  const { graph } = exploration.checker;
  const found = findFaults(workflow, exploration);
  const builtIn = workflowProperties.flatMap(({ id, formula, meaning: title }): Finding[] => {
    const otherwise = workflow.otherwise[id];
    if (!otherwise) return [];
    const own = found.filter((finding) => finding.id === id).map((finding) => ({ ...finding, formula, title }));
    if (own.length > 0) return own;
    const base = { id, formula, title };
    if (typeof otherwise === "object")
      return [{ ...base, verdict: "unobservable", explanation: otherwise.unobservable }];
    if (otherwise === "holds" && graph.limit) return [{ ...base, verdict: "inconclusive" }];
    return [{ ...base, verdict: otherwise }];
  });
  const properties = [...formulas, ...builtIn].map((finding) => (workflow.doubt ? doubted(finding) : finding));
  const problems = limitProblems(graph).map((problem) => ({
    ...problem,
    remedy: "Raise --states-max, or check the workflow in parts.",
  }));
  return {
    holds: allHold(properties) && !graph.limit,
    source: workflow.source,
    states: graph.size,
    transitions: graph.transitions,
    properties,
    assumptions: [...(workflow.doubt ? [workflow.doubt] : []), ...workflow.assumptions],
    problems,
  };
}

function doubted(finding: Finding): Finding {
  if (finding.verdict === "violated") return { ...finding, verdict: "possible" };
  return finding.verdict === "holds" ? { ...finding, verdict: "unobservable" } : finding;
}

/** On a graph of their own, as the history that they read multiplies the states. */
function judgeFormulas(workflow: Workflow, options: JudgeOptions & { statesMax: number }): Finding[] {
  const { formulas = [], fairness: conditions = [], statesMax } = options;
  const parsed = readFormulas([...formulas, ...conditions.map((text) => ({ text }))], workflow.nodes);
  const fairness = parsed.slice(formulas.length);
  fairness.forEach(requireStateFormula);
  return formulas.map(({ text }, index): Finding => {
    const formula = parsed[index] as (typeof parsed)[number];
    const named = nodesNamed([formula, ...fairness], workflow.nodes);
    const { graphs } = explored(workflow, { remembered: named, watched: named, fairness, statesMax });
    const { verdict, vacuous, counterexample, witness } = judgeFormula(graphs, formula);
    const explanation = explanations[verdict];
    return {
      id: `F${index + 1}`,
      formula: text,
      verdict,
      ...(vacuous && { vacuous }),
      ...(explanation && { explanation }),
      ...(counterexample && { counterexample: pathOf(counterexample, workflow) }),
      ...(witness && { witness: pathOf(witness, workflow) }),
    };
  });
}

const explanations: Partial<Record<Verdict, string>> = {
  possible: "Whether it holds depends on which way the data sends a run.",
  unobservable: "Whether it holds depends on something that the file does not show.",
  inconclusive: "The states that it needs are too many. Raise --states-max, or name fewer nodes.",
};
