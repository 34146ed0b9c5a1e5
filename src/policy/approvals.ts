// Which approvals a call needs because a model had a part in it.
import type { Capability } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";
import type { ApprovalNeed, Steering } from "../plan/evaluator-types.ts";
import type { Rule } from "../plan/types.ts";
import { listOf } from "../plan/wording.ts";
import { binds, labelOf } from "./match.ts";
import { outwardBy, steerersOfCall, type TracedCall } from "./steering.ts";

function tellSteering(steering: Steering): string {
  const names = [...new Set(steering.values.map(({ path: [name] }) => name))];
  const part = names.length > 0 ? `chose ${listOf(names.map((name) => `"${name}"`))}` : "decided on this call";
  return `A model ${part} after it read ${listOf(steerersOfCall(steering))}, which may hold anyone's words`;
}

/** `binding` are those of the `rules` that bind the call. */
export function refuseSteered(
  rules: readonly Rule[],
  binding: readonly Rule[],
  { id }: Capability,
  steering: Steering | undefined,
): Problem | undefined {
  const rule = steering && binding.find(({ steered }) => steered === "deny");
  if (!rule || steerersOfCall(steering).length === 0) return undefined;
  return {
    code: "POLICY_STEERED",
    cause: `Under ${labelOf(rule, rules)}, outside text may not steer ${id}. ${tellSteering(steering)}.`,
    remedy: "Give the values yourself, or mark their source as trusted under capabilities.",
  };
}

interface Considered {
  call: TracedCall;
  steering: Steering | undefined;
  /** The rules that bind the call. */
  binding: readonly Rule[];
  modelInvolved: boolean;
}

/** The host's own reason to ask, if it has one, and then the rules'. */
export function approvalsOf(
  { call, steering, binding, modelInvolved }: Considered,
  byRules: ApprovalNeed[],
): ApprovalNeed[] {
  const { capability } = call;
  const outward = modelInvolved && capability.effect === "read" ? outwardBy(call) : undefined;
  const needsYes = outward !== undefined || (modelInvolved && capability.effect !== "read");
  const leak = outward ? ` This read could carry data out: it is given ${outward}.` : "";
  if (steering && steerersOfCall(steering).length > 0) {
    // A rule that allows a step's own call does not allow the fallback that stands in for it.
    const isAllowed = binding.some((rule) => rule.steered === "allow" && binds(rule, [capability.id]));
    if (binding.some(({ steered }) => steered === "ask") || (needsYes && !isAllowed))
      return [{ id: "steered", why: `${tellSteering(steering)}.${leak}` }, ...byRules];
  }
  // An approval that the requester may give already shows them the call.
  if (!needsYes || byRules.some(({ by, notRequester }) => !by && !notRequester)) return byRules;
  const why = `A model had a part in this plan${leak ? `.${leak}` : `, and ${capability.id} is not a read.`}`;
  return [{ id: "model", why }, ...byRules];
}
