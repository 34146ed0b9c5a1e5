// What a user's scopes cover, for whatever lists capabilities and playbooks. Absent scopes are every scope.
import { matchesPattern } from "../common/capability.ts";
import { callsOfPlan } from "../plan/blocks.ts";
import type { Plan, Playbook } from "../plan/types.ts";

export const mayCall = (scopes: readonly string[] | undefined, id: string): boolean =>
  scopes === undefined || id.startsWith("host/") || scopes.some((pattern) => matchesPattern(pattern, id));

export const mayRun = (scopes: readonly string[] | undefined, plan: Plan): boolean =>
  callsOfPlan(plan).every((id) => mayCall(scopes, id));

/** Any other is not theirs to read, even as a part of their own plan. */
export const playbooksWithin = (scopes: readonly string[] | undefined, playbooks: readonly Playbook[]): Playbook[] =>
  playbooks.filter(({ plan }) => scopes === undefined || mayRun(scopes, plan));
