// The plans that `hostproof verify` explores whole. One sub-task meets every fault; wider plans meet those that couple.
import type { Effect } from "../common/capability.ts";
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";
import { type Faults, type Shape, smallSettings } from "./shape.ts";

const call = (name: string, effect: Effect, more: Partial<Target> = {}): Target => ({
  capability: name,
  protocol: name.startsWith("host/") ? "host" : name.startsWith("agent/") ? "a2a" : "mcp",
  effect,
  ...more,
});

const task = (id: string, target: Target | Target[], more: Partial<TaskSpec> = {}): TaskSpec => ({
  id,
  targets: [target].flat(),
  needs: [],
  after: [],
  retries: 0,
  ...more,
});

const search = call("agent/search", "read");
const pay = call("bank/pay", "write");
const compute = call("host/value", "read");
const half = (per: Amount["per"]): Amount[] => [{ key: "total", amount: 60, atMost: 100, per }];

const unreliable: Faults = { fail: true, lose: true, stall: true, cancel: true };
const coupling: Faults = { ...unreliable, skip: true, crash: true, deregister: true, disruptions: 1 };
const everything: Faults = { ...coupling, late: true, talk: true, refuse: true, drift: true, cancelStep: true };

type Details = Partial<Omit<Shape, "settings">> & { settings?: Partial<Shape["settings"]> };

const shape = (name: string, about: string, plan: TaskSpec[], faults: Faults, details: Details = {}): Shape => ({
  name,
  about,
  plans: [plan],
  faults,
  ...details,
  settings: { ...smallSettings, ...details.settings },
});

const phasesShape = shape(
  "phases",
  "questions, repairs and refusals before a plan",
  [task("search", search)],
  { planning: true, stall: true, cancel: true, crash: true, deregister: true, disruptions: 1 },
  { authored: true },
);

/** The host's own phases, as the check of a plan explores them. */
export const hostShape: Shape = { ...phasesShape, name: "the host's phases", faults: { planning: true, cancel: true } };

const chain = [task("search", search), task("pay", pay, { needs: [0] })];
const fork = [task("plan", compute), task("search", search, { needs: [0] }), task("pay", pay, { needs: [0] })];
const join = [task("search", search), task("rates", call("tool/rates", "read")), task("pay", pay, { needs: [0, 1] })];
const twoWrites = [task("rent", pay), task("fees", pay)];
const ordering = { requires: [], excludes: [], whenInvoked: [], whenCompleted: [] };

export const shapes: readonly Shape[] = [
  phasesShape,
  shape(
    "deadline",
    "a time limit, and a halt by the monitor",
    chain,
    { ...unreliable, planning: true, halt: true },
    { settings: { timed: true } },
  ),
  shape(
    "write",
    "a write whose entity asks questions and can be reattached",
    [task("pay", pay, { retries: 1 })],
    everything,
  ),
  shape(
    "keyed",
    "a write with a retry, a key and a reconcile read",
    [task("pay", { ...pay, keyed: true, reconcile: "bank/find" }, { retries: 1 })],
    { ...coupling, late: true },
  ),
  shape(
    "idempotent",
    "an idempotent call with a retry and a fallback",
    [task("store", [call("agent/store", "idempotent"), call("tool/store", "idempotent")], { retries: 1 })],
    { ...coupling, late: true },
  ),
  shape(
    "approval",
    "two approvals and a daily total, before a retried write",
    [task("pay", pay, { retries: 1, retryOnError: true })],
    { ...coupling, refuse: true, drift: true },
    {
      gates: { pay: [{ approvals: ["model", "rule"], amounts: half("day") }] },
    },
  ),
  shape("chain", "a write that needs a read", chain, { ...coupling, late: true, refuse: true, cancelStep: true }),
  shape("fork", "two sub-tasks that need one", fork, coupling),
  shape("join", "a write that needs two reads", join, coupling),
  shape(
    "after",
    "a refund after a write, however that ends",
    [task("pay", pay), task("refund", call("bank/refund", "write"), { after: [0] })],
    coupling,
  ),
  shape(
    "each",
    "a step with up to two items",
    [task("files", search, { each: true }), task("sum", compute, { needs: [0] })],
    { fail: true, stall: true, skip: true, cancel: true, cancelStep: true },
  ),
  shape(
    "fallback",
    "a write with another to fall back on",
    [task("pay", [pay, call("agent/pay", "write")], { retries: 1 })],
    { ...coupling, late: true, refuse: true },
  ),
  shape(
    "replan",
    "a model's plan fails, and the next repeats its write",
    [task("pay", pay), task("search", search, { needs: [0] })],
    { ...unreliable, crash: true, disruptions: 1, refuse: true },
    {
      plans: [[task("pay", pay), task("search", search, { needs: [0] })], [task("again", pay)]],
      authored: true,
      settings: { replansMax: 1 },
    },
  ),
  shape("slot", "two writes that share one slot", twoWrites, coupling, { settings: { concurrency: 1 } }),
  shape(
    "total",
    "two writes that share a total",
    twoWrites,
    { ...unreliable, crash: true, disruptions: 1 },
    {
      gates: { rent: [{ amounts: half("run") }], fees: [{ amounts: half("run") }] },
    },
  ),
  shape(
    "daily",
    "two writes that share a daily total",
    twoWrites,
    { ...unreliable, crash: true, disruptions: 1 },
    {
      gates: { rent: [{ amounts: half("day") }], fees: [{ amounts: half("day") }] },
    },
  ),
  shape(
    "order",
    "an ordering rule, and a limit on calls",
    [
      task("risk", { ...search, ordering: { ...ordering, whenCompleted: ["risk"] } }, { retries: 1 }),
      task("pay", { ...pay, ordering: { ...ordering, requires: ["risk"] } }),
    ],
    unreliable,
    { settings: { callsMax: 2 } },
  ),
  shape(
    "scopes",
    "a fallback outside the caller's scopes",
    [task("pay", [pay, call("vault/pay", "write")]), task("open", call("vault/open", "read"), { after: [0] })],
    unreliable,
    {
      settings: { scopes: [["*"], ["bank/*"]] },
    },
  ),
];

/** No plan can be reached here, so HP16 is not asked of it. */
export const circularShape = shape("circular", "a request that has been here before", chain, unreliable, {
  settings: { circular: true },
});

const wider: Faults = { ...coupling, late: true, disruptions: 2 };

export const deepShapes: readonly Shape[] = [
  shape(
    "write+",
    "every fault on a keyed write, with three crashes or changes",
    [task("pay", { ...pay, keyed: true, reconcile: "bank/find" }, { retries: 1 })],
    { ...everything, disruptions: 3 },
  ),
  shape(
    "slot+",
    "two writes that share one slot, with questions",
    twoWrites,
    { ...wider, talk: true, disruptions: 1 },
    { settings: { concurrency: 1 } },
  ),
  shape("diamond", "a fork and then a join", [...fork, task("report", compute, { needs: [1, 2] })], wider),
  shape("queue", "three writes that share two slots", [...twoWrites, task("tax", pay)], unreliable, {
    settings: { concurrency: 2 },
  }),
  shape("each+", "a write with up to three items", [task("bills", pay, { each: true })], unreliable, { items: 3 }),
];

/** For the printed forms: the plainest worlds in which they fail, and one in which they hold. */
export const printedShapes: readonly Shape[] = [
  shape("failing", "a chain whose entities may fail", chain, { fail: true }),
  shape(
    "undecided",
    "a model that may decline or fail",
    [task("search", search)],
    { planning: true },
    { authored: true },
  ),
];

export const faultless = (one: Shape): Shape => ({ ...one, faults: {} });
