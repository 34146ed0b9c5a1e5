// What a seed decides before anything runs: the capabilities, the policy, the requests and which faults are on.
import type { Capability, Effect } from "../../src/common/capability.ts";
import { defaultRunLimits, type RunLimits } from "../../src/limits/run.ts";
import type { Plan, Rule } from "../../src/plan/types.ts";
import { planOf } from "./plans.ts";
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
  /** What a person does about it later. */
  rerun?: "again" | "retry" | "restore";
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
      ...(effect === "write" &&
        random.chance(0.35) && { idempotencyArg: "key", idempotencyWindowMs: random.pick([300, 900_000]) }),
      ...(effect === "write" && random.chance(0.35) && { reconcile }),
    });
  });
}

function rulesOf(random: Random, ids: string[], writes: string[], isRerun: boolean): Rule[] {
  const rules: Rule[] = [];
  if (writes.length > 0 && random.chance(isRerun ? 0.5 : 0.15)) rules.push({ call: writes, once: { ref: "args.ref" } });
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

export function scriptOf(random: Random): Script {
  const tools = toolsOf(random);
  const ids = tools.map(({ id }) => id);
  const writes = tools.filter(({ effect }) => effect === "write").map(({ id }) => id);
  const requests = Array.from({ length: random.chance(0.15) ? 2 : 1 }, (_, position): Request => {
    const run = `r${position}`;
    const modeled = random.chance(0.12);
    const rerun =
      position === 0 && random.chance(0.4)
        ? random.pick(["again", "again", "retry", "retry", "restore"] as const)
        : undefined;
    const plans = (modeled ? [0, 1] : [0]).map((plan) =>
      planOf(random, `${run} ${plan}`, ids, writes, rerun !== undefined),
    );
    return { run, atMs: random.between(0, 60), plans, modeled, yes: random.chance(0.7), rerun };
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
    tools: [...tools, toolOf(reconcile.call, "read"), toolOf("books/list", "read"), toolOf("books/reverse", "write")],
    rules: rulesOf(random, ids, writes, requests[0]?.rerun !== undefined),
    limits,
    requests,
    rates: rates as Script["rates"],
    calmAtMs: random.between(300, 3000),
  };
}
