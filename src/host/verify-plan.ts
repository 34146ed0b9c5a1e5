// `hostproof verify PLAN`: the check that a run makes before it sends anything, as a report.
import type { JsonObject } from "../common/json.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Settings } from "../config/types.ts";
import { allHold } from "../logic/report.ts";
import { checkWrittenCalls, discoverFor, lookupIn } from "../orchestrator/work/calls.ts";
import { buildDag } from "../plan/dag.ts";
import { bindInputs } from "../plan/inputs.ts";
import type { Locate, Plan, TaskDag } from "../plan/types.ts";
import { judgePlan } from "../policy/judge.ts";
import { specsOf } from "../policy/specs.ts";
import type { Registry } from "../registry/types.ts";
import type { Proof } from "../verify/kernel.ts";
import { isMetered, verifySpecs } from "../verify/plan.ts";
import { refusalReports, skillWarnings } from "../verify/refusals.ts";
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
  user: string,
  { locate, offline }: VerifyPlanOptions,
): Problem[] {
  const lookup = lookupIn(registry, user);
  const found = new Map<string, Problem>();
  for (const { id, step } of nodes) {
    for (const call of [step.call, ...(step.fallback ?? [])]) {
      if (found.has(call) || lookup(call)) continue;
      const standing = registry.standing(call, user);
      const why = standing.status === "valid" || offline ? "" : ` ${standing.problem.cause}`;
      found.set(call, {
        code: "CAPABILITY_UNSEEN",
        cause: `${call} is ${offline ? "not in the lock file" : "neither reachable nor in the lock file"}, so step "${id}" cannot be checked.${why}`,
        remedy: 'Run "hostproof registry lock" where its entity is up, and commit hostproof.lock.',
        step: id,
        ...locate?.(["steps", id, "call"]),
      });
    }
  }
  return [...found.values()];
}

/** Throws a `ProblemError` for a plan that is broken, as opposed to one that breaks a property. */
export async function verifyPlan(
  settings: Settings,
  registry: Registry,
  plan: Plan,
  options: VerifyPlanOptions = {},
): Promise<Proof> {
  const { user = localUser, offline, locate, statesMax } = options;
  const { policy: rules } = settings;
  const { dag, problems } = buildDag(plan, locate);
  const { inputs, problems: badInputs } = bindInputs(plan, options.inputs ?? {}, "user");
  if (problems.length + badInputs.length > 0) throw new ProblemError([...problems, ...badInputs]);
  if (!offline) await discoverFor(dag, registry, user);
  const misfits = checkWrittenCalls(dag, registry, user, locate);
  if (misfits.length > 0) throw new ProblemError(misfits);

  const lookup = lookupIn(registry, user);
  const scopes = user === localUser ? undefined : settings.users[user]?.scopes;
  const scope = { runId: "", author: "user", words: "", inputs } as const;
  const refusals = judgePlan(dag, rules, { lookup, scope, user, scopes, marks: [], locate });
  const specs = specsOf(dag, rules, lookup);
  const kernelSettings = kernelSettingsOf(settings.limits);
  const proof = verifySpecs(specs, {
    settings: kernelSettings,
    formulas: formulasOf(rules),
    metered: isMetered(rules),
    statesMax,
  });
  const unseen = unseenCalls(dag, registry, user, options);
  const properties = [
    ...proof.properties,
    ...refusalReports(refusals, specs, rules, kernelSettings),
    ...unseen.map(({ code, step }) => ({ id: "schemas", formula: code, verdict: "inconclusive" as const, step })),
    ...skillWarnings(specs, registry.list(user).capabilities, rules),
  ].map((property) => (plan.name === undefined ? property : { ...property, plan: plan.name }));
  return { ...proof, holds: allHold(properties), properties, problems: [...refusals, ...unseen] };
}
