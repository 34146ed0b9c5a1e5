// What a user's scopes cover, for whatever lists capabilities and playbooks. Absent scopes are every scope.
import { matchesPattern } from "../common/capability.ts";
import { callsOfPlan } from "../plan/blocks.ts";
import type { Plan } from "../plan/types.ts";

export const mayCall = (scopes: readonly string[] | undefined, id: string): boolean =>
  scopes === undefined || id.startsWith("host/") || scopes.some((pattern) => matchesPattern(pattern, id));

export const mayRun = (scopes: readonly string[] | undefined, plan: Plan): boolean =>
  callsOfPlan(plan).every((id) => mayCall(scopes, id));
