import { matchesPattern } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";
import { isHostCall } from "../plan/host-steps.ts";
import type { Rule } from "../plan/types.ts";
import { listOf } from "../plan/wording.ts";
import { binds, labelOf, listed } from "./match.ts";

const isAmong = (patterns: readonly string[], id: string): boolean =>
  isHostCall(id) || patterns.some((pattern) => matchesPattern(pattern, id));

/** What needs no arguments to judge: the caller's scopes, `deny` and `allow`. */
export function checkAccess(
  rules: readonly Rule[],
  id: string,
  { user, scopes }: { user: string; scopes?: readonly string[] },
): Problem | undefined {
  if (scopes && !isAmong(scopes, id)) {
    return {
      code: "POLICY_SCOPE",
      cause: `${id} is outside the scopes of ${user} (${listOf(scopes) || "none"}).`,
      remedy: "Use a capability within them, or have them widened.",
    };
  }
  for (const rule of rules) {
    if (rule.deny && binds(rule, [id])) {
      return {
        code: "POLICY_DENY",
        cause: `Under ${labelOf(rule, rules)}, ${id} is denied.`,
        remedy: "Leave this call out.",
      };
    }
    if (rule.allow !== undefined && !isAmong(listed(rule.allow), id)) {
      return {
        code: "POLICY_ALLOW",
        cause: `Under ${labelOf(rule, rules)}, ${id} is not among the calls allowed (${listOf(listed(rule.allow)) || "none"}).`,
        remedy: "Use an allowed capability, or have this one added to the rule.",
      };
    }
  }
  return undefined;
}
