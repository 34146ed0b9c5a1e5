// What a user's scopes cover, for whatever lists capabilities and playbooks. Absent scopes are every scope.
import { matchesPattern } from "../common/capability.ts";
import type { Plan } from "../plan/types.ts";

export const mayCall = (scopes: readonly string[] | undefined, id: string): boolean =>
  scopes === undefined || id.startsWith("host/") || scopes.some((pattern) => matchesPattern(pattern, id));

export const mayRun = (scopes: readonly string[] | undefined, { steps }: Plan): boolean =>
  Object.values(steps).every(({ call, fallback = [] }) => [call, ...fallback].every((id) => mayCall(scopes, id)));
