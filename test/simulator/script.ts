// What a seed decides before anything runs: the capabilities, the policy, the requests and which faults are on.
import type { Capability, Effect } from "../../src/common/capability.ts";
import { defaultRunLimits, type RunLimits } from "../../src/limits/run.ts";
import type { Plan, PlanStep, Rule } from "../../src/plan/types.ts";
import type { Random } from "./random.ts";

export interface Tool extends Capability {
  /** It names a task that can be reattached and canceled. */
  tasks: boolean;
  asks: boolean;
}

export interface Request {
  run: string;
  atMs: number;
  /** A model's plans, first and second, or else the one written plan. */
  plans: Plan[];
  modeled: boolean;
  yes: boolean;
}

export const faultNames = [
  "crash",
  "fullDisk",
  "suspend",
  "refused",
  "signIn",
  "lostRequest",
  "lostReply",
  "late",
  "doubled",
  "stall",
  "failure",
  "garbled",
  "changedTool",
  "down",
  "cancel",
  "absentPerson",
] as const;

export type FaultName = (typeof faultNames)[number];

export interface Script {
  tools: Tool[];
  rules: Rule[];
  limits: RunLimits;
  requests: Request[];
  rates: Record<FaultName, number>;
  /** No new fault begins after this. */
  calmAtMs: number;
}

const inputSchema = { type: "object" };
const reconcile = { call: "books/find", with: { ref: "${{ args.ref }}" }, doneIf: "output.found" };

function toolOf(id: string, effect: Effect, more: Partial<Tool> = {}): Tool {
  const [entity = "", name = ""] = id.split("/");
  return {
    id,
    entity,
    name,
    protocol: "mcp",
    description: "",
    effect,
    inputSchema,
    tasks: false,
    asks: false,
    ...more,
  };
}

function toolsOf(random: Random): Tool[] {
  return ["a/one", "a/two", "b/one", "b/two"].map((id) => {
    const effect = random.pick<Effect>(["write", "write", "write", "read", "idempotent"]);
    return toolOf(id, effect, {
      tasks: random.chance(0.4),
      asks: random.chance(0.15),
      ...(effect === "write" && random.chance(0.35) && { idempotencyArg: "key" }),
      ...(effect === "write" && random.chance(0.35) && { reconcile }),
    });
  });
}

function rulesOf(random: Random, ids: string[]): Rule[] {
  const rules: Rule[] = [];
  const some = (): string => random.pick([...ids, "a/*"]);
  if (random.chance(0.35)) rules.push({ call: some(), approve: true });
  for (const per of ["run", "day"] as const) {
    if (random.chance(0.3))
      rules.push({ call: some(), total: { of: "args.amount", atMost: random.between(3, 9), per } });
  }
  if (random.chance(0.1)) rules.push({ call: some(), atMost: random.between(1, 3) });
  if (random.chance(0.1)) rules.push({ call: ids[0], precededBy: ids[2] });
  if (random.chance(0.1)) rules.push({ neverTogether: [ids[1] as string, ids[3] as string] });
  return rules;
}

/** Each call carries a `ref` that names its run, plan, step and item, so that the world can count its effects. */
function stepOf(random: Random, ref: string, earlier: string[], ids: string[]): PlanStep {
  const needs = earlier.filter(() => random.chance(0.35));
  const after = earlier.filter((id) => !needs.includes(id) && random.chance(0.15));
  if (random.chance(0.04)) return { call: "host/ask", with: { prompt: "Go on?" }, needs, after };
  if (random.chance(0.04)) return { call: "host/value", with: { ref }, needs, after };
  const call = random.pick(ids);
  const step: PlanStep = { call, needs, after };
  if (random.chance(0.5)) step.retries = random.between(1, 2);
  if (random.chance(0.3)) step.retryOnError = true;
  if (random.chance(0.35)) step.fallback = [random.pick(ids.filter((id) => id !== call))];
  if (random.chance(0.2)) step.optional = true;
  if (random.chance(0.2)) step.expect = "output.sound";
  if (random.chance(0.15)) step.each = Array.from({ length: random.between(0, 3) }, (_, item) => `${ref}[${item}]`);
  if (after[0] && random.chance(0.5)) step.if = `steps.${after[0]}.effect == 'none'`;
  // `retryOnError` is the author's promise that a reported failure leaves no effect, and the world keeps it.
  step.with = { ref: step.each ? "${{ item }}" : ref, amount: random.between(1, 4), clean: step.retryOnError === true };
  return step;
}

function planOf(random: Random, prefix: string, ids: string[]): Plan {
  const steps: Plan["steps"] = {};
  for (let count = random.pick([1, 1, 2, 2, 3, 4]); count > 0; count--) {
    const id = `s${Object.keys(steps).length}`;
    steps[id] = stepOf(random, `${prefix} ${id}`, Object.keys(steps), ids);
  }
  return { steps };
}

export function scriptOf(random: Random): Script {
  const tools = toolsOf(random);
  const ids = tools.map(({ id }) => id);
  const requests = Array.from({ length: random.chance(0.2) ? 2 : 1 }, (_, position): Request => {
    const run = `r${position}`;
    const modeled = random.chance(0.12);
    const plans = (modeled ? [0, 1] : [0]).map((plan) => planOf(random, `${run} ${plan}`, ids));
    return { run, atMs: random.between(0, 60), plans, modeled, yes: random.chance(0.7) };
  });
  // Each seed turns on a different few, since all faults at once would hide each other.
  const rates = Object.fromEntries(faultNames.map((name) => [name, random.pick([0, 0, 0.1, 0.35])]));
  const limits: RunLimits = {
    ...defaultRunLimits,
    concurrency: random.pick([1, 2, 16]),
    calls: random.chance(0.05) ? 2 : 1000,
    timeoutMs: 400,
    idleTimeoutMs: 250,
    waitMs: 2000,
    modelTimeoutMs: 400,
    cancelTimeoutMs: 100,
    backoffMs: 20,
    ...(random.chance(0.08) && { timeMs: random.between(50, 1500) }),
  };
  return {
    tools: [...tools, toolOf(reconcile.call, "read")],
    rules: rulesOf(random, ids),
    limits,
    requests,
    rates: rates as Script["rates"],
    calmAtMs: random.between(300, 3000),
  };
}
