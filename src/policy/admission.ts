// The check of a plan before anything is sent. A run, the start of a run and `verify PLAN` all make it here.

import { type Capability, type CapabilityLookup, entityOf } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";
import { inOneGo, inSlices } from "../common/slices.ts";
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";
import { callsOfPlan, outputStepId } from "../plan/blocks.ts";
import { checkingCalls } from "../plan/check.ts";
import { buildingDag } from "../plan/dag.ts";
import { hostCapabilities } from "../plan/host-steps.ts";
import type { Locate, Plan, Rule, TaskDag } from "../plan/types.ts";
import { escalationsIn, type Placed } from "./delegation.ts";
import { type JudgeOptions, judgingPlan } from "./judge.ts";
import { mayCall } from "./scopes.ts";
import { specsOf } from "./specs.ts";

/** The part of the Registry that is needed here. */
export interface Directory {
  discover(user: string, entities: readonly string[]): Promise<void>;
  standing(id: string, user: string): { status: string; capability?: Capability };
  list(user: string): { entities: { name: string; status: string }[]; capabilities: { id: string }[] };
}

export interface Applicant {
  user: string;
  /** Absent: every scope. */
  scopes?: readonly string[];
  locate?: Locate;
  /** Reads schemas from the lock, and starts nothing. */
  offline?: boolean;
}

/** Of a call outside their scopes a user learns nothing but that: not its arguments, nor that it exists. */
export const lookupIn =
  (directory: Directory, { user, scopes }: Applicant): CapabilityLookup =>
  (id) =>
    hostCapabilities.get(id) ?? (mayCall(scopes, id) ? directory.standing(id, user).capability : undefined);

/** Reaches only the entities that the plan needs, so that one which is down elsewhere costs nothing. */
async function discover(calls: string[], directory: Directory, applicant: Applicant): Promise<void> {
  const entitiesOf = (ids: string[]): string[] => [...new Set(ids.map(entityOf))].filter((entity) => entity !== "host");
  await directory.discover(applicant.user, entitiesOf(calls.filter((call) => mayCall(applicant.scopes, call))));
  const probes = calls.flatMap((call) => lookupIn(directory, applicant)(call)?.reconcile?.call ?? []);
  if (probes.length > 0) await directory.discover(applicant.user, entitiesOf(probes));
}

/** An entity that is down or quarantined is no mistake in the plan. */
async function mistakenCalls(dag: TaskDag, directory: Directory, applicant: Applicant): Promise<Problem[]> {
  const { user, scopes, locate } = applicant;
  const known = (): string[] => {
    const { entities, capabilities } = directory.list(user);
    const unsure = entities.filter(({ status }) => status !== "valid").map(({ name }) => `${name}/*`);
    return [...hostCapabilities.keys(), ...capabilities.map(({ id }) => id), ...unsure].filter((id) =>
      mayCall(scopes, id),
    );
  };
  const isUnknown = (call: string): boolean =>
    !hostCapabilities.has(call) && mayCall(scopes, call) && directory.standing(call, user).status === "unknown";
  const lookup = lookupIn(directory, applicant);
  return inSlices(checkingCalls(dag, { lookup, known, isUnknown, author: "user", locate }));
}

/** A plan that was found sound, and the capabilities that it fitted. It is checked again only if one has changed. */
const sound = new WeakMap<Plan, { dag: TaskDag; capabilities: (Capability | undefined)[] }>();

/** The plan's DAG, and the mistakes in the plan itself: its shape, and calls that fit no capability. */
export async function findMistakes(
  plan: Plan,
  directory: Directory,
  applicant: Applicant,
): Promise<{ dag: TaskDag; mistakes: Problem[] }> {
  const before = sound.get(plan);
  const { dag, problems } = before
    ? { dag: before.dag, problems: [] }
    : await inSlices(buildingDag(plan, applicant.locate));
  if (problems.length > 0) return { dag, mistakes: problems };
  const calls = callsOfPlan(plan);
  if (!applicant.offline) await discover(calls, directory, applicant);
  const capabilities = calls.map(lookupIn(directory, applicant));
  const isAsBefore = capabilities.every((now, at) => now !== undefined && now === before?.capabilities[at]);
  const mistakes = isAsBefore ? [] : await mistakenCalls(dag, directory, applicant);
  if (mistakes.length === 0) sound.set(plan, { dag, capabilities });
  return { dag, mistakes };
}

export interface Admission {
  dag: TaskDag;
  /** With any, the rest is empty. */
  mistakes: Problem[];
  /** What the policy, or the scopes of anyone on the delegation chain, already forbid. */
  refusals: Problem[];
  specs: TaskSpec[];
}

export async function admitPlan(
  plan: Plan,
  directory: Directory,
  rules: Rule[],
  applicant: Applicant & Pick<JudgeOptions, "scope" | "marks"> & { placed?: Placed },
): Promise<Admission> {
  const { dag, mistakes } = await findMistakes(plan, directory, applicant);
  if (mistakes.length > 0) return { dag, mistakes, refusals: [], specs: [] };
  const { user, scopes, scope, marks, locate, placed } = applicant;
  const lookup = lookupIn(directory, applicant);
  const refusals = await inSlices(judgingPlan(dag, rules, { lookup, scope, user, scopes, marks, locate }));
  if (refusals.length === 0 && placed) refusals.push(...escalationsIn(dag, placed, { lookup, scope, user, marks: [] }));
  return {
    dag,
    mistakes,
    refusals,
    specs: specsOf(dag, rules, lookup, placed?.limits.concurrency, plan.author ?? scope.author),
  };
}

/** A call of the gateway is its plan's one step, so nothing is gained by judging it before the gate does. */
export async function admitCall(
  plan: Plan,
  directory: Directory,
  rules: Rule[],
  applicant: Applicant,
): Promise<Admission> {
  const { dag, problems: mistakes } = inOneGo(buildingDag(plan));
  await discover(callsOfPlan(plan), directory, applicant);
  return { dag, mistakes, refusals: [], specs: specsOf(dag, rules, lookupIn(directory, applicant)) };
}

/** The steps that make calls, at any depth, under names such as `settle/pay`. Within an optional step all are optional. */
export const callingSpecs = (specs: readonly TaskSpec[]): TaskSpec[] =>
  specs.flatMap((spec) =>
    spec.body
      ? callingSpecs(spec.body)
          .filter(({ id }) => id !== outputStepId)
          .map((inner) => ({ ...inner, id: `${spec.id}/${inner.id}`, optional: spec.optional || inner.optional }))
      : spec,
  );

/** Every capability that these sub-tasks may reach, reconcile reads included. */
export function watchedTargets(tasks: readonly TaskSpec[]): Map<string, Target> {
  const watched = new Map<string, Target>();
  for (const { targets } of callingSpecs(tasks)) {
    for (const target of targets) {
      if (!watched.has(target.capability)) watched.set(target.capability, target);
      // A probe must stay a read, whatever else the plan does with that capability.
      if (target.reconcile)
        watched.set(target.reconcile, { capability: target.reconcile, protocol: "mcp", effect: "read" });
    }
  }
  return watched;
}
