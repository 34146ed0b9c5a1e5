import { type Capability, type CapabilityLookup, entityOf } from "../../common/capability.ts";
import type { Json, JsonObject } from "../../common/json.ts";
import type { Plan, PlanInput, PlanStep } from "../../plan/types.ts";
import { shapeOf } from "../model/schemas.ts";
import type { Draft, DraftStep } from "./draft.ts";
import { mapStrings, mendExpression, mendText, stepsNamedIn } from "./references.ts";

export type Steps = Map<string, PlanStep>;

const usedBy = ({ with: args, each, if: condition }: PlanStep): string[] => stepsNamedIn([args, each, condition]);

/** Every step reached from `id` over `edges`. A cycle is left for the plan's check to report. */
function reach(steps: Steps, id: string, edges: (step: PlanStep) => string[]): Set<string> {
  const found = new Set([id]);
  for (const next of found) {
    const step = steps.get(next);
    for (const parent of step ? edges(step) : []) found.add(parent);
  }
  found.delete(id);
  return found;
}

export const sourcesOf = (steps: Steps, id: string): Set<string> =>
  reach(steps, id, ({ with: args, each }) => stepsNamedIn([args, each]));
const ancestorsOf = (steps: Steps, id: string): Set<string> =>
  reach(steps, id, (step) => [...usedBy(step), ...(step.needs ?? []), ...(step.after ?? [])]);

/** A model that passes a structured result where text is wanted means the result's text. */
function textWhereWanted(
  args: JsonObject,
  capability: Capability | undefined,
  earlier: Steps,
  lookup: CapabilityLookup,
): JsonObject {
  const wantText = new Set(
    shapeOf(capability?.inputSchema).fields?.flatMap(({ name, shape }) => (shape.type === "string" ? [name] : [])),
  );
  const entries = Object.entries(args).map(([name, value]) => {
    const id =
      wantText.has(name) && typeof value === "string"
        ? /^\$\{\{ steps\.(\w+)\.output \}\}$/.exec(value)?.[1]
        : undefined;
    const source = earlier.get(id ?? "");
    if (!source || source.call.startsWith("host/") || source.each) return [name, value];
    return [name, shapeOf(lookup(source.call)?.outputSchema).type === "string" ? value : `\${{ steps.${id}.text }}`];
  });
  return Object.fromEntries(entries);
}

function toStep(
  { id: _, call: written, with: args, ...controls }: DraftStep,
  earlier: Steps,
  offered: readonly Capability[],
): PlanStep {
  // Anthropic does not promise the letter case of an enum.
  const lookup: CapabilityLookup = (id) =>
    offered.find((capability) => capability.id === id) ??
    offered.find((capability) => capability.id.toLowerCase() === id.toLowerCase());
  const capability = lookup(written);
  for (const key of ["each", "if"] as const) controls[key] &&= mendExpression(controls[key]);
  const mended = textWhereWanted(mapStrings(args, mendText) as JsonObject, capability, earlier, lookup);
  const set = Object.entries(controls).filter(([, value]) => value !== undefined);
  return {
    call: capability?.id ?? written,
    ...(Object.keys(mended).length > 0 && { with: mended }),
    ...Object.fromEntries(set),
  };
}

/**
 * Models list steps in the order they mean, and often state no edge. So where one of two calls to an entity changes
 * something, the later one waits. A step that states its own edges is left as it is.
 */
function keepOrder(steps: Steps, lookup: CapabilityLookup): void {
  const changes = ({ call }: PlanStep): boolean => lookup(call)?.effect !== "read";
  const before: [string, PlanStep][] = [];
  for (const [id, step] of steps) {
    const stated = step.needs ?? step.after;
    for (const [otherId, other] of stated || step.call.startsWith("host/") ? [] : before) {
      if (entityOf(other.call) !== entityOf(step.call) || !(changes(step) || changes(other))) continue;
      const theirs = ancestorsOf(steps, otherId);
      if (theirs.has(id) || ancestorsOf(steps, id).has(otherId)) continue;
      // `needs` on a step that may be skipped would skip this one too.
      const mayBeSkipped = [otherId, ...theirs].some(
        (name) => steps.get(name)?.if !== undefined || steps.get(name)?.optional,
      );
      const edge = mayBeSkipped ? "after" : "needs";
      step[edge] = [...(step[edge] ?? []), otherId];
    }
    before.unshift([id, step]);
  }
}

function outputOf(steps: Steps, show: string[] = []): Json {
  const used = new Set([...steps.values()].flatMap(usedBy));
  const asked = show.filter((id) => steps.has(id));
  const ids = asked.length > 0 ? asked : [...steps.keys()].filter((id) => !used.has(id));
  const entries = ids.map((id): [string, Json] => [id, `\${{ steps.${id}.output }}`]);
  return entries.length === 1 && entries[0] ? entries[0][1] : Object.fromEntries(entries);
}

const typeOf = (value: Json): PlanInput["type"] =>
  Array.isArray(value) ? "array" : (typeof value as PlanInput["type"]);

/** The draft as a plan that a user could have written, and can save. It is not checked yet. */
export function toPlan(draft: Draft, offered: readonly Capability[], given: JsonObject): Plan {
  const steps: Steps = new Map();
  const named = new Set(stepsNamedIn(draft.steps));
  for (const step of draft.steps ?? []) {
    let id = step.id;
    // The caller refuses a repeated id that something names. Any other is only a label.
    for (let count = 2; steps.has(id) || (id !== step.id && named.has(id)); count++) id = `${step.id}${count}`;
    steps.set(id, toStep(step, steps, offered));
  }
  keepOrder(steps, (id) => offered.find((capability) => capability.id === id));
  const inputs = Object.entries(given).map(([name, value]) => [name, value === null ? {} : { type: typeOf(value) }]);
  return {
    ...(draft.asked && { description: draft.asked }),
    ...(inputs.length > 0 && { inputs: Object.fromEntries(inputs) }),
    steps: Object.fromEntries(steps),
    output: outputOf(steps, draft.show),
  };
}

/** Ids that two steps share and that another step names, so that the plan has two meanings. */
export function clashingIds({ steps = [] }: Draft): string[] {
  const named = new Set([
    ...stepsNamedIn(steps),
    ...steps.flatMap(({ needs = [], after = [] }) => [...needs, ...after]),
  ]);
  return [...named].filter((id) => steps.filter((step) => step.id === id).length > 1);
}
