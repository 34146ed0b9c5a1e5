import { type CapabilityLookup, isKeyed } from "../common/capability.ts";
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";
import type { Rule, TaskDag } from "../plan/types.ts";
import { orderingOf } from "./ordering.ts";

const slotless = new Set(["host/value", "host/ask"]);

/** A Task DAG as the kernel sees it. Steps with the same calls share their targets. */
export function specsOf(dag: TaskDag, rules: Rule[], lookup: CapabilityLookup): TaskSpec[] {
  const known = new Map<string, Target[]>();
  return dag.nodes.map(({ id, step, needs, after }) => {
    const calls = step.fallback ? [step.call, ...step.fallback] : [step.call];
    const key = step.fallback ? calls.join("\n") : step.call;
    const targets = known.get(key) ?? calls.map((call) => targetOf(call, step.call, rules, lookup));
    known.set(key, targets);
    const spec: TaskSpec = { id, targets, needs, after, retries: step.retries ?? 0 };
    if (step.retryOnError) spec.retryOnError = true;
    if (step.optional) spec.optional = true;
    if (step.each !== undefined) spec.each = true;
    if (calls.every((call) => slotless.has(call))) spec.slotless = true;
    return spec;
  });
}

function targetOf(id: string, stepCall: string, rules: Rule[], lookup: CapabilityLookup): Target {
  const capability = lookup(id);
  // One that was never reached is taken for the worst kind.
  const target: Target = {
    capability: id,
    protocol: capability?.protocol ?? "mcp",
    effect: capability?.effect ?? "write",
  };
  if (isKeyed(capability)) target.keyed = true;
  if (capability?.reconcile) target.reconcile = capability.reconcile.call;
  const ordering = orderingOf(rules, stepCall, id);
  if (Object.values(ordering).some((marks) => marks.length > 0)) target.ordering = ordering;
  return target;
}
