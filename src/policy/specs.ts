import { type CapabilityLookup, isKeyed } from "../common/capability.ts";
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";
import { plannerLimits } from "../limits/core.ts";
import { defaultRunLimits } from "../limits/run.ts";
import { groupCall, isSeries, outputStepId } from "../plan/blocks.ts";
import { sortTopologically } from "../plan/graph.ts";
import { pagingOf, pollingOf } from "../plan/series.ts";
import type { DagNode, PlanStep, Rule, Scope, TaskDag } from "../plan/types.ts";
import { orderingOf } from "./ordering.ts";

const slotless = new Set(["host/value", "host/ask", "host/sleep", "host/event"]);

const waits: Partial<Record<string, Target["waits"]>> = { "host/sleep": "timer", "host/event": "event" };

const groupTargets: Target[] = [{ capability: groupCall, protocol: "host", effect: "read" }];

/** An `output` is computed by a last step that follows all the others, and adds no item. */
const outputSpecAfter = (steps: TaskSpec[]): TaskSpec => ({
  id: outputStepId,
  targets: groupTargets,
  needs: [],
  after: [...steps.keys()],
  retries: 0,
  each: true,
});

/** Marks the steps of a body without which it cannot complete. The `if` of an `each` skips only items. */
function markCertain(body: DagNode[], specs: TaskSpec[]): void {
  for (const position of sortTopologically(body)) {
    const { step, needs } = body[position] as DagNode;
    const maySkip = step.if !== undefined && step.if !== true && step.each === undefined;
    if (!maySkip && !step.optional && needs.every((parent) => specs[parent]?.certain))
      (specs[position] as TaskSpec).certain = true;
  }
}

function seriesOf(step: PlanStep): TaskSpec["series"] {
  return step.pages ? { max: pagingOf(step).max } : { max: pollingOf(step).readsMax, paced: true };
}

/** A person who wants retries writes them. A model's reads get some unasked, as a failure would cost it a round. */
function retriesOf(step: PlanStep, targets: readonly Target[], author: Scope["author"]): number {
  const isRead = targets.every(({ effect, protocol }) => effect === "read" && protocol !== "host");
  return step.retries ?? (author === "model" && isRead ? plannerLimits.readRetries : 0);
}

/**
 * A Task DAG as the kernel sees it. Steps with the same calls share their targets.
 * `concurrency` bounds the items of a body that sets none, so that they finish in turn, and not step by step together.
 */
export function specsOf(
  dag: TaskDag,
  rules: Rule[],
  lookup: CapabilityLookup,
  concurrency = defaultRunLimits.concurrency,
  planAuthor: Scope["author"] = "user",
): TaskSpec[] {
  const known = new Map<string, Target[]>([[groupCall, groupTargets]]);
  const specOf = ({ id, step, needs, after, body }: DagNode, author: Scope["author"]): TaskSpec => {
    const calls = step.fallback ? [step.call, ...step.fallback] : [step.call];
    const key = step.fallback ? calls.join("\n") : step.call;
    const targets = known.get(key) ?? calls.map((call) => targetOf(call, step.call, rules, lookup));
    known.set(key, targets);
    const spec: TaskSpec = { id, targets, needs, after, retries: retriesOf(step, targets, author) };
    if (step.retryOnError) spec.retryOnError = true;
    if (step.optional) spec.optional = true;
    if (step.each !== undefined) spec.each = true;
    if (spec.each && (step.concurrency || body)) spec.concurrency = step.concurrency ?? concurrency;
    if (isSeries(step)) spec.series = seriesOf(step);
    if (calls.every((call) => slotless.has(call))) spec.slotless = true;
    if (!body) return spec;
    spec.body = body.map((node) => specOf(node, step.plan ? (step.plan.author ?? "user") : author));
    markCertain(body, spec.body);
    if ((step.plan ?? step).output !== undefined) spec.body.push(outputSpecAfter(spec.body));
    return spec;
  };
  return dag.nodes.map((node) => specOf(node, planAuthor));
}

function targetOf(id: string, stepCall: string, rules: Rule[], lookup: CapabilityLookup): Target {
  const capability = lookup(id);
  // One that was never reached is taken for the worst kind.
  const target: Target = {
    capability: id,
    protocol: capability?.protocol ?? "mcp",
    effect: capability?.effect ?? "write",
  };
  if (waits[id]) target.waits = waits[id];
  if (isKeyed(capability)) target.keyed = true;
  if (capability?.repeatable) target.repeatable = true;
  if (capability?.reconcile) target.reconcile = capability.reconcile.call;
  const ordering = orderingOf(rules, stepCall, id);
  if (Object.values(ordering).some((marks) => marks.length > 0)) target.ordering = ordering;
  return target;
}
