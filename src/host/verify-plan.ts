// `hostproof verify PLAN`: the check that a run makes before it sends anything, as a report.

import type { JsonObject } from "../common/json.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Settings } from "../config/types.ts";
import { allHold } from "../logic/report.ts";
import { allNodes, callsOfStep, nameIn, pathOf } from "../plan/blocks.ts";
import { bindInputs } from "../plan/inputs.ts";
import { inlinePlaybooks } from "../plan/sub-plans.ts";
import type { Locate, Plan, TaskDag } from "../plan/types.ts";
import { admitPlan, lookupIn } from "../policy/admission.ts";
import { mayCall, playbooksWithin } from "../policy/scopes.ts";
import type { Registry } from "../registry/types.ts";
import type { Proof } from "../verify/kernel.ts";
import { onceWarnings } from "../verify/once-warnings.ts";
import { verifySpecs } from "../verify/plan.ts";
import { refusalReports, skillWarnings } from "../verify/refusals.ts";
import { provedKinds } from "./proved-kinds.ts";
import { formulasOf, kernelSettingsOf } from "./start.ts";

export interface VerifyPlanOptions {
  /** Those left out are taken as unknown. */
  inputs?: JsonObject;
  /** Whose scopes and credentials apply. */
  user?: string;
  /** Reads schemas from the lock, and starts nothing. */
  offline?: boolean;
  locate?: Locate;
  statesMax?: number;
}

/** Without its schema and effect, nothing can be said of a call. */
function unseenCalls(
  { nodes }: TaskDag,
  registry: Registry,
  applicant: { user: string; scopes?: string[] },
  { locate, offline }: VerifyPlanOptions,
): Problem[] {
  const lookup = lookupIn(registry, applicant);
  const found = new Map<string, Problem>();
  for (const node of allNodes(nodes)) {
    const id = nameIn(node);
    for (const call of callsOfStep(node.step)) {
      if (found.has(call) || lookup(call) || !mayCall(applicant.scopes, call)) continue;
      const standing = registry.standing(call, applicant.user);
      const why = standing.status === "valid" || offline ? "" : ` ${standing.problem.cause}`;
      found.set(call, {
        code: "CAPABILITY_UNSEEN",
        cause: `${call} is ${offline ? "not in the lock file" : "neither reachable nor in the lock file"}, so step "${id}" cannot be checked.${why}`,
        remedy: 'Run "hostproof registry lock" where its entity is up, and commit hostproof.lock.',
        step: id,
        ...locate?.(pathOf(node, "call")),
      });
    }
  }
  return [...found.values()];
}

/** Throws a `ProblemError` for a plan that is broken, as opposed to one that breaks a property. */
export async function verifyPlan(
  settings: Settings,
  registry: Registry,
  written: Plan,
  options: VerifyPlanOptions = {},
): Promise<Proof> {
  const { user = localUser, offline, statesMax } = options;
  const scopes = user === localUser ? undefined : settings.users[user]?.scopes;
  const { plan, locate } = inlinePlaybooks(
    { plan: written, locate: options.locate },
    playbooksWithin(scopes, settings.playbooks),
  );
  const { policy: rules } = settings;
  const { inputs, problems: badInputs } = bindInputs(plan, options.inputs ?? {}, "user");
  const scope = { runId: "", author: plan.author ?? "user", words: "", inputs } as const;
  const applicant = { user, scopes, locate, offline, scope, marks: [] };
  const { dag, mistakes, refusals, specs } = await admitPlan(plan, registry, rules, applicant);
  if (mistakes.length + badInputs.length > 0) throw new ProblemError([...mistakes, ...badInputs]);
  const kernelSettings = kernelSettingsOf(settings.limits);
  const proof = await verifySpecs(specs, await provedKinds(), {
    settings: kernelSettings,
    formulas: formulasOf(rules),
    statesMax,
  });
  const unseen = unseenCalls(dag, registry, applicant, { locate, offline });
  const properties = [
    ...proof.properties,
    ...(await refusalReports(refusals, specs, rules, kernelSettings)),
    ...unseen.map(({ code, step }) => ({ id: "schemas", formula: code, verdict: "inconclusive" as const, step })),
    ...onceWarnings(plan, rules, lookupIn(registry, applicant)),
    ...skillWarnings(
      specs,
      registry.list(user).capabilities.filter(({ id }) => mayCall(scopes, id)),
      rules,
    ),
  ].map((property) => (plan.name === undefined ? property : { ...property, plan: plan.name }));
  return { ...proof, holds: allHold(properties), properties, problems: [...refusals, ...unseen] };
}
