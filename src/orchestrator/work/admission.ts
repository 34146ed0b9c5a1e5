// The check of a plan before anything is sent: the Registry, the policy, and the model check.
import { entityOf } from "../../common/capability.ts";
import type { Problem } from "../../common/problem.ts";
import { localUser } from "../../common/user.ts";
import type { News } from "../../journal/entry.ts";
import { type RunRecord, targetOf } from "../../journal/record.ts";
import type { Target, TaskSpec } from "../../kernel/vocabulary.ts";
import { buildDag } from "../../plan/dag.ts";
import type { Proposal } from "../../plan/request.ts";
import { escalationsIn } from "../../policy/delegation.ts";
import { judgePlan } from "../../policy/judge.ts";
import { specsOf } from "../../policy/specs.ts";
import { checkWrittenCalls, discoverFor, lookupIn, stillFits, takeFitted } from "./calls.ts";
import type { Workshop } from "./workshop.ts";

const rejected = (status: "declined" | "failed", problems: Problem[]): News => ({
  event: { type: "planRejected", status },
  facts: { problems },
});

export const signInPrompt = (entity: string, user: string): string =>
  `${entity} needs a credential. Store one with "hostproof credentials set ${entity}${user === localUser ? "" : ` --user ${user}`}" (or "credentials login" for OAuth), then answer to go on.`;

export async function checkPlan(shop: Workshop): Promise<News> {
  const { services, record } = shop;
  const { registry, rules } = services;
  const { user, scopes, settings, formulas } = record.start;
  const proposal = record.proposal as Proposal;
  const fitted = takeFitted(proposal.plan);
  const { dag, problems } = fitted ? { dag: fitted.dag, problems: [] } : buildDag(proposal.plan);
  if (problems.length > 0) return rejected("failed", problems);

  await discoverFor(dag, registry, user);
  if (services.recall) await services.recall(record);
  const misfits = fitted && stillFits(fitted, registry, user) ? [] : checkWrittenCalls(dag, registry, user);
  if (misfits.length > 0) return rejected("failed", misfits);

  const lookup = lookupIn(registry, user);
  const scope = shop.baseScope(proposal);
  const refusals = judgePlan(dag, rules, { lookup, scope, user, scopes, marks: marksOf(record) });
  if (refusals.length > 0) return rejected("declined", refusals);
  const escalations = escalationsIn(dag, record.start, { lookup, scope, user, marks: [] });
  if (escalations.length > 0) return rejected("declined", escalations);

  const tasks = specsOf(dag, rules, lookup);
  const obstacles = obstaclesTo(shop, tasks);
  const signIn = obstacles.find(({ problem }) => problem.code === "AUTH_REQUIRED");
  if (signIn && !settings.dryRun) {
    const question = { prompt: signInPrompt(signIn.entity, user), signIn: true, entity: signIn.entity };
    return { event: { type: "questionRaised" }, facts: { question } };
  }
  if (obstacles.length > 0)
    return rejected(
      "failed",
      obstacles.map(({ problem }) => problem),
    );

  const violations = services.verify(tasks, { settings, formulas });
  if (violations.length > 0) return rejected("declined", violations);

  const invalid = [...watchedTargets(tasks).values()].filter((target) => shop.objection(target));
  return { event: { type: "planChecked", tasks, invalid: invalid.map(({ capability }) => capability) } };
}

/** Every capability that these sub-tasks may reach, reconcile reads included. */
export function watchedTargets(tasks: readonly TaskSpec[]): Map<string, Target> {
  const watched = new Map<string, Target>();
  for (const { targets } of tasks) {
    for (const target of targets) {
      if (!watched.has(target.capability)) watched.set(target.capability, target);
      // A probe must stay a read, whatever else the plan does with that capability.
      if (target.reconcile)
        watched.set(target.reconcile, { capability: target.reconcile, protocol: "mcp", effect: "read" });
    }
  }
  return watched;
}

/** What dooms a required step. Better to say so now than after half the plan has run. */
function obstaclesTo(shop: Workshop, tasks: readonly TaskSpec[]): { entity: string; problem: Problem }[] {
  const found = new Map<string, { entity: string; problem: Problem }>();
  const isValid = ({ capability }: Target): boolean => shop.standing(capability).status === "valid";
  for (const { id, targets, retries, optional } of tasks) {
    if (optional || targets.some(isValid)) continue;
    const standings = targets.map(({ capability }) => shop.standing(capability));
    if (retries > 0 && targets.some((target) => !shop.objection(target))) continue; // It may be back by then.
    standings.forEach((standing, position) => {
      if (standing.status === "valid" || found.has(standing.problem.cause)) return;
      const entity = entityOf((targets[position] as Target).capability);
      found.set(standing.problem.cause, { entity, problem: { ...standing.problem, step: id } });
    });
  }
  return [...found.values()];
}

/** The marks that earlier plans left, for the early refusal. The kernel's own decide at the gate. */
function marksOf({ tasks }: RunRecord): string[] {
  return tasks.flatMap((task) => {
    const { ordering } = targetOf(task);
    if (!ordering || task.spec.each || task.attempts === 0) return [];
    return task.state === "COMPLETED" ? [...ordering.whenInvoked, ...ordering.whenCompleted] : ordering.whenInvoked;
  });
}
