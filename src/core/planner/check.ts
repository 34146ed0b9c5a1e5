// Why a reply goes back to the model. The policy has its say later, as for any plan.
import type { CapabilityLookup } from "../../common/capability.ts";
import { isObject } from "../../common/json.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { checkCalls } from "../../plan/check.ts";
import { buildDag } from "../../plan/dag.ts";
import { readPlan } from "../../plan/format.ts";
import { inlinePlaybooks } from "../../plan/sub-plans.ts";
import type { Plan, Playbook } from "../../plan/types.ts";
import { allSteps, type Draft, type DraftStep } from "./draft.ts";

function repeatedIds(steps: readonly DraftStep[] = []): string[] {
  const ids = steps.map(({ id }) => id);
  return [...ids.filter((id, at) => ids.indexOf(id) < at), ...steps.flatMap((step) => repeatedIds(step.steps))];
}

/** These decide when a write is sent again or is in doubt, which is not a model's to decide. */
const onlyForReads = ["retries", "retryOnError", "timeout", "idleTimeout"];

function forbiddenIn(step: DraftStep, lookup: CapabilityLookup): Problem[] {
  const calls = [step.call, step.fallback ?? []].flat();
  const isRead = calls.every((call) => typeof call === "string" && lookup(call)?.effect === "read");
  const refused = (field: string, why: string): Problem[] => [
    { code: "PLAN_INVALID", cause: `Step "${step.id}" has "${field}", which ${why}.`, remedy: "Leave it out." },
  ];
  // It would pass the model's own steps off as a playbook's.
  if ("plan" in step) return refused("plan", "only the host writes");
  const field = onlyForReads.find((name) => (!isRead && step[name]) || (isObject(step.undo) && step.undo[name]));
  return field ? refused(field, "a model may give only to a call that reads") : [];
}

function problemsOfDraft({ steps = [], look = [] }: Draft, lookup: CapabilityLookup): Problem[] {
  return [
    ...repeatedIds(steps).map((id) => ({
      code: "PLAN_DUPLICATE_STEP",
      cause: `Two steps have the id "${id}".`,
      remedy: "Give each step its own id.",
    })),
    ...look
      .filter((id) => !steps.some((step) => step.id === id))
      .map((id) => ({
        code: "PLAN_UNKNOWN_STEP",
        cause: `"look" names "${id}", which is no step of this reply.`,
        remedy: "To see an earlier result, pass it to a host/value step, and look at that step.",
      })),
    ...allSteps(steps).flatMap((step) => forbiddenIn(step, lookup)),
  ];
}

export interface Callable {
  /** Also knows each playbook, as a capability. */
  lookup: CapabilityLookup;
  /** The ids that a remedy may suggest. */
  offered: string[];
  playbooks: readonly Playbook[];
}

/** `written` is made from `draft`. Without problems, `plan` is ready to run, with the playbooks that it calls. */
export function checkDraft(draft: Draft, written: Plan, callable: Callable): { plan: Plan; problems: Problem[] } {
  const { lookup, offered, playbooks } = callable;
  const own = problemsOfDraft(draft, lookup);
  if (own.length > 0) return { plan: written, problems: own };
  try {
    const { plan } = inlinePlaybooks({ plan: readPlan(written) }, playbooks);
    const { dag, problems } = buildDag(plan);
    if (problems.length > 0) return { plan, problems };
    return { plan, problems: checkCalls(dag, { lookup, known: () => offered, author: "model" }) };
  } catch (error) {
    if (error instanceof ProblemError) return { plan: written, problems: error.problems };
    throw error;
  }
}
