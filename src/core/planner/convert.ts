// Between a draft's list of steps and a plan's mapping. No call, argument or expression is changed on the way.
import { type CapabilityLookup, entityOf } from "../../common/capability.ts";
import { type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import { isHostCall } from "../../plan/host-steps.ts";
import type { Plan, PlanInput, PlanStep } from "../../plan/types.ts";
import { allSteps, type DraftStep, playbookPrefix } from "./draft.ts";
import { reach, stepsNamedIn } from "./references.ts";

const listOf = (value: unknown): string[] => (Array.isArray(value) ? value : []);

const callsOf = (step: DraftStep): string[] =>
  allSteps([step]).flatMap(({ call }) => (call === undefined || isHostCall(call) ? [] : [call]));

/** A playbook may call any entity. */
const mayMeet = (one: string, other: string): boolean =>
  entityOf(one) === entityOf(other) || [one, other].some((call) => call.startsWith(playbookPrefix));

/**
 * A list has an order, which a mapping must state. The prompt promises that two steps which call one entity run in the
 * order listed if either changes something, unless the later one names its own edges.
 */
function inOrder(list: readonly DraftStep[], lookup: CapabilityLookup): DraftStep[] {
  const steps = new Map(list.map((step) => [step.id, { ...step }]));
  const ancestorsOf = (id: string): Set<string> =>
    reach(id, (one) => {
      const step = steps.get(one);
      return [...stepsNamedIn(step), ...listOf(step?.needs), ...listOf(step?.after)];
    });
  const changes = (call: string): boolean => lookup(call)?.effect !== "read";
  const interfere = (step: DraftStep, other: DraftStep): boolean =>
    callsOf(step).some((a) => callsOf(other).some((b) => mayMeet(a, b) && (changes(a) || changes(b))));
  const before: DraftStep[] = [];
  for (const step of steps.values()) {
    for (const other of (step.needs ?? step.after) ? [] : before) {
      if (!interfere(step, other)) continue;
      const theirs = ancestorsOf(other.id);
      if (theirs.has(step.id) || ancestorsOf(step.id).has(other.id)) continue;
      // `needs` on a step that may be skipped would skip this one too.
      const mayBeSkipped = [other.id, ...theirs].some(
        (id) => steps.get(id)?.if !== undefined || steps.get(id)?.optional,
      );
      const edge = mayBeSkipped ? "after" : "needs";
      step[edge] = [...listOf(step[edge]), other.id];
    }
    before.unshift(step);
  }
  return [...steps.values()];
}

function mappingOf(list: readonly DraftStep[], lookup: CapabilityLookup): Plan["steps"] {
  const entries = inOrder(list, lookup).map(({ id, call, with: args, steps, ...rest }) => [
    id,
    {
      ...(call?.startsWith(playbookPrefix) ? { playbook: call.slice(playbookPrefix.length) } : call && { call }),
      ...(args !== undefined && stringifyJson(args) !== "{}" && { with: args }),
      ...rest,
      ...(steps && { steps: mappingOf(steps, lookup) }),
    },
  ]);
  return Object.fromEntries(entries);
}

/** The results that no step uses. */
function outputOf(steps: readonly DraftStep[]): Json {
  const used = new Set(stepsNamedIn(steps));
  const entries = steps.flatMap(({ id }) => (used.has(id) ? [] : [[id, `\${{ steps.${id}.output }}`] as const]));
  return entries.length === 1 && entries[0] ? entries[0][1] : Object.fromEntries(entries);
}

const typeOf = (value: Json): PlanInput["type"] =>
  Array.isArray(value) ? "array" : (typeof value as PlanInput["type"]);

/** A plan that a user could have written, and can save. It is not checked yet. */
export function toPlan(steps: readonly DraftStep[], lookup: CapabilityLookup, given: JsonObject): Plan {
  const inputs = Object.entries(given).map(([name, value]) => [name, value === null ? {} : { type: typeOf(value) }]);
  return {
    ...(inputs.length > 0 && { inputs: Object.fromEntries(inputs) }),
    steps: mappingOf(steps, lookup),
    output: outputOf(steps),
  };
}

export const callOf = ({ call, playbook }: PlanStep): string =>
  playbook === undefined ? call : playbookPrefix + playbook;

/** A plan's steps as the planner would write them. */
export const toDraftSteps = (steps: Plan["steps"]): DraftStep[] =>
  Object.entries(steps).map(([id, step]) => {
    const rest = Object.entries(step).filter(([field]) => !["call", "playbook", "plan", "steps"].includes(field));
    const own = step.steps ? { steps: toDraftSteps(step.steps) } : { call: callOf(step) };
    return { id, ...own, ...Object.fromEntries(rest) };
  });
