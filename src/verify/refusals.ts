// The policy's early refusals and the warnings about a plan, as a report shows them.

import { type Capability, entityOf } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";
import type { KernelSettings, TaskSpec } from "../kernel/vocabulary.ts";
import type { Formula } from "../logic/formula.ts";
import type { Counterexample, PropertyReport } from "../logic/report.ts";
import type { Rule } from "../plan/types.ts";
import { callingSpecs } from "../policy/admission.ts";
import { binds, covers, listed } from "../policy/match.ts";
import { readMark } from "../policy/ordering.ts";
import { stepsWithin } from "./reduce.ts";
import { checkRule } from "./rules.ts";

const atom = (name: string, pattern: string): Formula => ({ kind: "atom", name, args: [pattern] });

/** How the step would get ahead of what must precede it, were there no gate. */
async function overtaking(
  specs: readonly TaskSpec[],
  step: string,
  rules: readonly Rule[],
  settings: KernelSettings,
): Promise<Counterexample | undefined> {
  const target = callingSpecs(specs).find(({ id }) => id === step)?.targets[0];
  // The step alone is renamed, so that the story is not about another that makes the same call.
  const own = `${target?.capability} `;
  const withoutGates = (block: readonly TaskSpec[], prefix: string): TaskSpec[] =>
    block.map((spec) => ({
      ...spec,
      ...(spec.body && { body: withoutGates(spec.body, `${prefix}${spec.id}/`) }),
      targets: spec.targets.map(({ ordering: _, ...one }, position) =>
        prefix + spec.id === step && position === 0 ? { ...one, capability: own } : one,
      ),
    }));
  const ungated = withoutGates(specs, "");
  for (const mark of target?.ordering?.requires ?? []) {
    const claim: Formula = {
      kind: "implies",
      left: atom("invoked", own),
      right: atom("completed", readMark(rules, mark).pattern),
    };
    const { counterexample } = await checkRule(ungated, { kind: "AG", of: claim }, { settings });
    if (counterexample) return counterexample;
  }
  return undefined;
}

export async function refusalReports(
  refusals: readonly Problem[],
  specs: readonly TaskSpec[],
  rules: readonly Rule[],
  settings: KernelSettings,
): Promise<PropertyReport[]> {
  const reports: PropertyReport[] = [];
  for (const { code, cause, step } of refusals) {
    const counterexample =
      code === "POLICY_PRECEDED_BY" && step !== undefined ? await overtaking(specs, step, rules, settings) : undefined;
    reports.push({
      id: "policy",
      formula: code,
      verdict: "violated",
      step,
      explanation: cause,
      ...(counterexample && { counterexample }),
    });
  }
  return reports;
}

/** A2A cannot address a skill on the wire, so a message meant for a lenient skill can reach a strict one. */
export function skillWarnings(
  specs: readonly TaskSpec[],
  capabilities: readonly Pick<Capability, "id" | "effect">[],
  rules: readonly Rule[],
): PropertyReport[] {
  const agents = new Set(
    stepsWithin(specs).flatMap(({ targets }) =>
      targets.filter(({ protocol }) => protocol === "a2a").map(({ capability }) => entityOf(capability)),
    ),
  );
  const restrains = (rule: Rule, id: string): boolean =>
    binds(rule, [id]) || [...listed(rule.allow), ...listed(rule.neverTogether)].some((pattern) => covers(pattern, id));
  return [...agents].flatMap((agent) => {
    const skills = capabilities.filter(({ id }) => entityOf(id) === agent);
    const differ = (trait: (skill: (typeof skills)[number]) => string): boolean => new Set(skills.map(trait)).size > 1;
    const differences = [
      differ(({ effect }) => effect) && "effects",
      differ(({ id }) => rules.map((rule) => restrains(rule, id)).join()) && "rules",
    ].filter(Boolean);
    if (differences.length === 0) return [];
    const explanation = `The skills of ${agent} (${skills.map(({ id }) => id).join(", ")}) differ in their ${differences.join(" and ")}, but A2A cannot address a skill: the agent decides what a message means. Give ${agent}/* the strictest of them.`;
    return [
      { id: "skills", formula: `one effect and one set of rules for ${agent}/*`, verdict: "possible", explanation },
    ];
  });
}
