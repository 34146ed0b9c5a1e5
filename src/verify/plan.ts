// A plan of any size. Its kinds of sub-task were proved by the build, so only the policy's formulas are left to check.
import type { Problem, Scene } from "../common/problem.ts";
import type { KernelSettings, TaskSpec } from "../kernel/vocabulary.ts";
import { allHold, type PropertyReport } from "../logic/report.ts";
import { givenPast, type PastCalls, readRuleFormula } from "../policy/formula.ts";
import type { RuleFormula } from "./call-atoms.ts";
import type { Proof } from "./kernel.ts";
import { stepsWithin } from "./reduce.ts";
import { checkRule } from "./rules.ts";

export interface PlanOptions {
  settings: KernelSettings;
  formulas: readonly RuleFormula[];
  /** Absent for a request's first plan. */
  past?: PastCalls;
  statesMax?: number;
}

async function judgeFormulas(
  specs: readonly TaskSpec[],
  options: PlanOptions,
): Promise<(PropertyReport & { states: number })[]> {
  const reports = [];
  for (const { id, text } of options.formulas)
    reports.push({
      id,
      formula: text,
      ...(await checkRule(specs, givenPast(readRuleFormula(text), options.past), options)),
    });
  return reports;
}

/** What a run checks before it sends anything: how this plan may break one of the policy's `formula` rules. */
export const checkFormulas = async (specs: readonly TaskSpec[], options: PlanOptions): Promise<Problem[]> =>
  objections(await judgeFormulas(specs, options));

/** The same check as a report, together with `kinds`, which `verifyKinds` gave. */
export async function verifySpecs(specs: readonly TaskSpec[], kinds: Proof, options: PlanOptions): Promise<Proof> {
  const uses = (protocol: string): boolean =>
    stepsWithin(specs).some(({ targets }) => targets.some((target) => target.protocol === protocol));
  const idle = [!uses("a2a") && "HP13", !uses("mcp") && "HP14"];
  const properties = kinds.properties.map(
    (report): PropertyReport =>
      report.verdict === "holds" && idle.includes(report.id) ? { ...report, verdict: "not-exercised" } : report,
  );
  const explored = [...kinds.explored];
  for (const { states, ...report } of await judgeFormulas(specs, options)) {
    properties.push(report);
    const faults = ["fail", "skip", "cancelStep", "bypass"];
    if (states > 0) explored.push({ name: report.id, about: "the steps that this rule names", states, faults });
  }
  const states = explored.reduce((sum, one) => sum + one.states, 0);
  return {
    holds: allHold(properties),
    states,
    properties,
    problems: [],
    explored,
    composed: kinds.composed,
    assumed: kinds.assumed,
  };
}

/** Why a plan must not run. */
function objections(properties: readonly PropertyReport[]): Problem[] {
  return properties.flatMap(({ id, formula, verdict, step, explanation, counterexample }): Problem[] => {
    if (verdict === "inconclusive") {
      const cause = `The plan cannot be shown to keep "${id}": ${formula}. ${explanation ?? "A limit was reached."}`;
      return [
        {
          code: "PLAN_INCONCLUSIVE",
          cause,
          remedy: "Make the rule an invariant, AG(...), that names fewer steps, or split the plan.",
        },
      ];
    }
    if (verdict !== "violated") return [];
    const trace = (counterexample?.events ?? []) as Scene[];
    const story = trace.flatMap(({ text, plain = text, step }) => (step === undefined ? [] : [plain])).join(" ");
    return [
      {
        code: "PLAN_VIOLATES",
        cause: `The plan can break "${id}": ${formula}.${story && ` This is how: ${story}`}`,
        remedy: "Add the needs that order its steps as the rule asks, or leave out the step that breaks it.",
        ...(step !== undefined && { step }),
        trace,
      },
    ];
  });
}
