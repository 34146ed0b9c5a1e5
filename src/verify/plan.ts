// The properties on a plan of any size: each kind of sub-task alone, the host's phases, and then the user's formulas.
import type { Problem, Scene } from "../common/problem.ts";
import type { KernelSettings, TaskSpec } from "../kernel/vocabulary.ts";
import { verifyLimits } from "../limits/verify.ts";
import { allHold, type PropertyReport } from "../logic/report.ts";
import type { Rule } from "../plan/types.ts";
import { readRuleFormula } from "../policy/formula.ts";
import type { RuleFormula } from "./call-atoms.ts";
import { claims } from "./claims.ts";
import { type Finding, judge } from "./judge.ts";
import { assumptions, blankReport, type Explored, exploredOf, type Proof } from "./kernel.ts";
import { type Kind, kindsIn } from "./kinds.ts";
import { unfold } from "./kripke.ts";
import { type LocalOptions, lonely, SUBJECT, shapeOfKind } from "./local.ts";
import { checkRule } from "./rules.ts";
import { hostShape } from "./shapes.ts";
import { wholePlan } from "./system.ts";

/** The kinds that earlier processes found sound. A `Set` will do. */
export interface Proved {
  has(kind: string): boolean;
  add(kind: string): void;
}

export interface PlanOptions extends Partial<LocalOptions> {
  settings: KernelSettings;
  formulas: readonly RuleFormula[];
  statesMax?: number;
  /** Only looks for what is wrong, and so does not tell "holds" from "not-exercised". */
  quick?: boolean;
  /** These are passed over, and so are missing from the report. */
  proved?: Proved;
}

export const isMetered = (rules: readonly Rule[]): boolean =>
  rules.some(({ total, atMost }) => total !== undefined || atMost !== undefined);

interface Part {
  explored: Explored;
  findings: Finding[];
}

const parts = new Map<string, Part>();

function once(key: string | undefined, work: () => Part): Part {
  const part = (key !== undefined && parts.get(key)) || work();
  if (key !== undefined) parts.set(key, part);
  return part;
}

const claimsOf = (scope: string): ReturnType<typeof claims> =>
  claims().filter(({ property }) => property.scope === scope);

const hostPart = (statesMax: number): Part =>
  once(`host ${statesMax}`, () => {
    const graph = unfold(wholePlan(hostShape), { statesMax });
    return { explored: exploredOf(hostShape, graph), findings: judge(graph, claimsOf("host")) };
  });

const kindPart = (kind: Kind, { metered = false, advance }: PlanOptions, statesMax: number): Part =>
  once(advance ? undefined : `${kind.name} ${metered} ${statesMax}`, () => {
    const graph = unfold(lonely(kind, { metered, advance }), { statesMax });
    const findings = judge(graph, claimsOf("task"), { firstTask: SUBJECT, calms: true });
    return { explored: exploredOf(shapeOfKind(kind, metered), graph), findings };
  });

const composed = [
  "Safety: a sub-task sees the others only through its context, and each kind was explored in every context.",
  "Liveness: the DAG has no cycle, so each sub-task's parents end, by induction.",
  "That a waiter gets a slot, and the arithmetic of totals, are checked on small whole plans by `hostproof verify`.",
];

const severity = ["not-exercised", "holds", "inconclusive", "violated"];

export function verifySpecs(specs: readonly TaskSpec[], options: PlanOptions): Proof {
  const { settings, formulas, statesMax, quick, proved } = options;
  const limit = statesMax ?? verifyLimits.states;
  const kinds = [...kindsIn(specs).values()];
  const nameOf = (kind: Kind): string => `${kind.name}${options.metered ? ", with totals" : ""}`;
  if (quick && formulas.length === 0 && proved?.has(hostShape.name) && kinds.every((kind) => proved.has(nameOf(kind))))
    return { holds: true, states: 0, properties: [], problems: [], explored: [], composed, assumed: assumptions };
  const reports = new Map(claims().map((claim) => [claim.property.id, blankReport(claim)]));
  const explored: Explored[] = [];
  const gather = (name: string, explore: () => Part, step?: string): void => {
    if (proved?.has(name)) return;
    const part = explore();
    if (part.findings.every(({ verdict }) => verdict === "holds")) proved?.add(name);
    explored.push(part.explored);
    for (const { claim, isExercised, counterexample, verdict: found } of part.findings) {
      const report = reports.get(claim.property.id) as PropertyReport;
      const verdict = found === "holds" && !quick && !isExercised() ? "not-exercised" : found;
      if (severity.indexOf(verdict) <= severity.indexOf(report.verdict)) continue;
      Object.assign(report, { verdict }, verdict !== "holds" && { step, counterexample });
    }
  };
  gather(hostShape.name, () => hostPart(limit));
  for (const kind of kinds) gather(nameOf(kind), () => kindPart(kind, options, limit), kind.step);

  // The kernel treats all protocols alike, so a kind's calls, explored as MCP calls, stand for A2A calls too.
  const { id: _, formula: __, ...ofCalls } = reports.get("HP14") as PropertyReport;
  for (const [id, protocol] of [
    ["HP13", "a2a"],
    ["HP14", "mcp"],
  ] as const) {
    const isUsed = specs.some(({ targets }) => targets.some((target) => target.protocol === protocol));
    const { formula } = reports.get(id) as PropertyReport;
    reports.set(id, isUsed ? { id, formula, ...ofCalls } : { id, formula, verdict: "not-exercised" });
  }

  const properties = [...reports.values()];
  for (const { id, text } of formulas) {
    const { states, ...outcome } = checkRule(specs, readRuleFormula(text), { settings, statesMax });
    properties.push({ id, formula: text, ...outcome });
    if (states > 0)
      explored.push({
        name: id,
        about: "the steps that this rule names",
        states,
        faults: ["fail", "skip", "cancelStep"],
      });
  }
  const states = explored.reduce((sum, one) => sum + one.states, 0);
  return { holds: allHold(properties), states, properties, problems: [], explored, composed, assumed: assumptions };
}

/** What a run checks before it sends anything: why this plan may break one of the policy's `formula` rules. */
export function checkFormulas(
  specs: readonly TaskSpec[],
  options: Pick<PlanOptions, "settings" | "formulas">,
): Problem[] {
  const properties = options.formulas.map(({ id, text }) => ({
    id,
    formula: text,
    ...checkRule(specs, readRuleFormula(text), options),
  }));
  return objections({ properties });
}

/** Why a plan must not run. */
export function objections({ properties }: Pick<Proof, "properties">): Problem[] {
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
    const story = trace.flatMap(({ text, step }) => (step === undefined ? [] : [text])).join(" ");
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
