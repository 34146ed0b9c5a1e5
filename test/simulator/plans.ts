// Random plans. Each call carries a `ref` that names its job, plan, step and item, and not its run. That is its business
// key: the world counts effects by it, however often the job is started.
import type { Plan, PlanStep } from "../../src/plan/types.ts";
import type { Random } from "./random.ts";

export const undoPrefix = "undo ";

function callOf(random: Random, ref: string, ids: string[], writes: string[]): PlanStep {
  const call = random.pick(ids);
  const step: PlanStep = { call };
  if (random.chance(0.5)) step.retries = random.between(1, 2);
  if (random.chance(0.3)) step.retryOnError = true;
  if (random.chance(0.35)) step.fallback = [random.pick(ids.filter((id) => id !== call))];
  else if (writes.includes(call) && random.chance(0.5))
    step.undo = { call: "books/reverse", with: { ref: `${undoPrefix}\${{ args.ref }}`, amount: 0 } };
  if (random.chance(0.2)) step.expect = "output.sound";
  // `retryOnError` is the author's promise that a reported failure leaves no effect, and the world keeps it.
  step.with = { ref, amount: random.between(1, 4), clean: step.retryOnError === true };
  return step;
}

const others: ((random: Random, ref: string) => PlanStep)[] = [
  () => ({ call: "host/ask", with: { prompt: "Go on?" } }),
  (_, ref) => ({ call: "host/value", with: { ref } }),
  (random) => ({ call: "host/sleep", with: { for: `${random.between(1, 900)}ms` } }),
  (_, ref) => ({ call: "host/event", with: { name: "signed", key: ref }, timeout: "2s" }),
  (random, ref) => ({
    call: "books/list",
    with: { ref },
    pages: { items: "output.items", next: { cursor: "output.next" }, max: random.between(1, 3) },
  }),
  (_, ref) => ({ call: "books/list", with: { ref }, until: "output.ready", every: "100ms", timeout: "300ms" }),
];

function stepOf(random: Random, ref: string, depth: number, ids: string[], writes: string[]): PlanStep {
  if (random.chance(0.16)) return random.pick(others)(random, ref);
  const repeats = random.chance(depth === 0 ? 0.18 : 0.1);
  // Within a body, `ref` holds an expression of the outer item.
  const items = Array.from({ length: random.between(0, depth === 0 ? 3 : 2) }, (_, item) => `${ref}[${item}]`);
  const own = repeats ? "${{ item }}" : ref;
  const holdsSteps = depth < 2 && random.chance(repeats ? 0.35 : 0.04);
  let step: PlanStep;
  if (!holdsSteps) step = callOf(random, own, ids, writes);
  else if (repeats) step = { call: "host/steps", steps: stepsOf(random, `${own}/`, depth + 1, ids, writes) };
  else {
    const plan = { inputs: { ref: {} }, steps: stepsOf(random, "${{ inputs.ref }}/", depth + 1, ids, writes) };
    step = { call: "host/steps", playbook: "part", plan, with: { ref } };
  }
  if (repeats) step.each = items;
  if (repeats && random.chance(0.5)) step.concurrency = random.between(1, 2);
  return step;
}

function stepsOf(random: Random, prefix: string, depth: number, ids: string[], writes: string[]): Plan["steps"] {
  const steps: Plan["steps"] = {};
  for (let count = random.pick(depth === 0 ? [1, 1, 2, 2, 3, 4] : [1, 2]); count > 0; count--) {
    const earlier = Object.keys(steps);
    const id = `${"sbc"[depth]}${earlier.length}`;
    const step = stepOf(random, prefix + id, depth, ids, writes);
    step.needs = earlier.filter(() => random.chance(0.35));
    step.after = earlier.filter((other) => !step.needs.includes(other) && random.chance(0.15));
    if (random.chance(0.2)) step.optional = true;
    if (step.after[0] && random.chance(0.5)) step.if = `steps.${step.after[0]}.effect == 'none'`;
    steps[id] = step;
  }
  return steps;
}

/** With `shaky`, a last step fails half the time, faults or none. That is what makes people start a job again. */
export function planOf(random: Random, prefix: string, ids: string[], writes: string[], shaky: boolean): Plan {
  const steps = stepsOf(random, `${prefix} `, 0, ids, writes);
  const last = {
    call: "books/list",
    with: { ref: `${prefix} last` },
    expect: "output.ready",
    after: Object.keys(steps),
  };
  return { steps: shaky ? { ...steps, last } : steps };
}
