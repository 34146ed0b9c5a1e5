// The plans that `hostproof verify` explores whole. One sub-task meets every fault; wider plans meet those that couple.
import type { Effect } from "../common/capability.ts";
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";
import type { Amount, Ordering } from "../plan/types.ts";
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
const rates = call("tool/rates", "read");
const store = call("tool/store", "idempotent");
const compute = call("host/value", "read");
const steps = call("host/steps", "read");
const sleep = call("host/sleep", "read", { waits: "timer" });
const event = call("host/event", "read", { waits: "event" });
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
  { planning: true, stall: true, cancel: true, crash: true, deregister: true, stray: true, disruptions: 1 },
  { authored: true, settings: { questionsMax: 2, repairsMax: 2 } },
);

/** The host's own phases, for the proof that serves a plan of any size. */
export const hostShape: Shape = {
  ...phasesShape,
  name: "the host's phases",
  faults: { planning: true, cancel: true },
};

const chain = [task("search", search), task("pay", pay, { needs: [0] })];
const fork = [task("plan", compute), task("search", search, { needs: [0] }), task("pay", pay, { needs: [0] })];
const join = [task("search", search), task("rates", rates), task("pay", pay, { needs: [0, 1] })];
const twoWrites = [task("rent", pay), task("fees", pay)];
const payFirst = [task("pay", pay), task("search", search, { needs: [0] })];
const keyedPay = { ...pay, keyed: true, reconcile: "bank/find" };
const ordered = (target: Target, marks: Partial<Ordering>): Target => ({
  ...target,
  ordering: { requires: [], excludes: [], whenInvoked: [], whenCompleted: [], ...marks },
});
const perRun = (amount: number, ...keys: string[]): Amount[] =>
  keys.map((key) => ({ key, amount, atMost: 100, per: "run" }));

/** The quickest to explore come first, so that a broken kernel is soon found out. */
export const shapes: readonly Shape[] = [
  shape("circular", "a request that has been here before", chain, unreliable, { settings: { circular: true } }),
  shape(
    "dry-run",
    "a plan that is only checked",
    chain,
    { planning: true, cancel: true },
    { worded: true, settings: { dryRun: true } },
  ),
  shape(
    "scopes",
    "a fallback outside the caller's scopes",
    [
      task("pay", [pay, call("vault/pay", "write")]),
      task("open", call("vault/open", "read"), { after: [0] }),
      task("sum", compute, { after: [1] }),
    ],
    unreliable,
    { settings: { scopes: [["*"], ["tool/*", "bank/*"]] } },
  ),
  shape(
    "long",
    "a chain of 34 steps",
    Array.from({ length: 34 }, (_, position) =>
      task(`s${position}`, rates, { needs: position > 0 ? [position - 1] : [] }),
    ),
    {},
  ),
  shape(
    "order",
    "an ordering rule, and a limit on calls",
    [
      task("risk", ordered(search, { whenCompleted: ["risk", "asked"] }), { retries: 1 }),
      task("pay", ordered(pay, { requires: ["asked", "risk"] }), { retries: 1 }),
    ],
    unreliable,
    { settings: { callsMax: 2 } },
  ),
  shape(
    "apart",
    "two calls that must never be in one run, and a step of the host's that is not counted",
    [
      task("sum", compute, { slotless: true }),
      task("read", ordered(search, { whenInvoked: ["read"], excludes: ["sent"] })),
      task("send", ordered(pay, { whenInvoked: ["sent"], excludes: ["read"] })),
      task("rates", rates, { needs: [0] }),
    ],
    { fail: true },
    { settings: { callsMax: 2, concurrency: 1 } },
  ),
  shape(
    "totals",
    "totals with several keys, filled exactly",
    [task("rent", pay), task("fees", pay), task("tax", pay, { after: [0] })],
    { fail: true },
    {
      gates: {
        rent: [{ amounts: perRun(60, "a", "b", "c", "d") }],
        fees: [{ amounts: [...perRun(40, "e", "c"), ...half("day")] }],
        tax: [{ amounts: [...perRun(0, "g"), ...perRun(1, "f", "c")], approvals: ["rule"] }],
      },
    },
  ),
  shape(
    "approval",
    "two approvals and a daily total, before a retried write",
    [task("pay", pay, { retries: 1, retryOnError: true })],
    { ...coupling, refuse: true, drift: true, stray: true },
    { gates: { pay: [{ approvals: ["model", "rule"], amounts: half("day") }] } },
  ),
  phasesShape,
  shape("keyed", "a write with a retry, a key and a reconcile read", [task("pay", keyedPay, { retries: 1 })], {
    ...coupling,
    late: true,
    stray: true,
  }),
  shape(
    "trust",
    "a write whose entity changes while it is approved, and whose fallback changes too",
    [task("pay", [pay, call("agent/pay", "write")])],
    { trust: true, stall: true, fail: true, cancel: true, crash: true, deregister: true, stray: true, disruptions: 2 },
    { gates: { pay: [{ approvals: ["rule"] }, { amounts: half("day") }] } },
  ),
  shape(
    "fallback",
    "a write with two others to fall back on",
    [task("pay", [pay, call("agent/pay", "write"), call("tool/pay", "write")], { retries: 1 })],
    { ...coupling, late: true, refuse: true },
    { gates: { pay: [{ approvals: ["rule"] }] } },
  ),
  shape(
    "idempotent",
    "an idempotent call with a retry, a fallback and a share of two totals",
    [task("store", [call("agent/store", "idempotent"), call("tool/store", "idempotent")], { retries: 1 })],
    { ...coupling, late: true },
    { gates: { store: [{ amounts: [...half("day"), ...perRun(60, "own")] }] } },
  ),
  shape(
    "read",
    "a read whose entity asks questions, with two retries and two crashes",
    [task("search", search, { retries: 2 })],
    { ...unreliable, talk: true, crash: true, disruptions: 2 },
  ),
  shape(
    "deadline",
    "a time limit, and a halt by the monitor",
    chain,
    { ...unreliable, planning: true, halt: true },
    { settings: { timed: true } },
  ),
  shape("chain", "a write that needs a read", chain, { ...coupling, late: true, refuse: true, cancelStep: true }),
  shape(
    "optional",
    "an optional step, and one that needs none",
    [task("search", search, { optional: true }), task("rates", rates)],
    { fail: true, skip: true, cancel: true, cancelStep: true, halt: true, deregister: true, disruptions: 1 },
  ),
  shape(
    "items",
    "a write for each of two items, added one at a time",
    [task("bills", pay, { each: true, retries: 1 })],
    { fail: true, cancelStep: true, crash: true, stray: true, disruptions: 1 },
    { settings: { itemsPerEventMax: 1 } },
  ),
  shape(
    "batches",
    "an optional step with up to three items, added two at a time",
    [
      task("files", ordered(search, { whenInvoked: ["seen"], whenCompleted: ["read"] }), {
        each: true,
        optional: true,
      }),
    ],
    { fail: true, cancel: true },
    { items: 3, settings: { itemsPerEventMax: 2, callsMax: 3 } },
  ),
  shape(
    "queue",
    "four reads that share one slot",
    ["a", "b", "c", "d"].map((id) => task(id, rates)),
    { cancelStep: true },
    { settings: { concurrency: 1 } },
  ),
  shape("write", "a write whose entity asks questions and can be reattached", [task("pay", pay, { retries: 1 })], {
    ...everything,
    stray: true,
  }),
  shape("reattach", "a keyed write whose entity asks questions, with a crash", [task("pay", keyedPay)], {
    ...unreliable,
    talk: true,
    crash: true,
    disruptions: 1,
  }),
  shape(
    "replan",
    "a model's plan fails, and the next repeats its write",
    payFirst,
    { ...unreliable, crash: true, disruptions: 1, refuse: true, stray: true },
    { plans: [payFirst, [task("again", pay)]], authored: true, settings: { replansMax: 1 } },
  ),
  shape(
    "replans",
    "two replans of an idempotent call, with questions, refusals and cancels between them",
    [task("store", store), task("search", search, { after: [0] })],
    { fail: true, refuse: true, planning: true, cancelStep: true },
    {
      plans: [[task("store", store), task("search", search, { after: [0] })], [task("again", store)]],
      authored: true,
      settings: { replansMax: 2 },
    },
  ),
  shape(
    "total",
    "two writes that share a total",
    twoWrites,
    { ...unreliable, crash: true, disruptions: 1 },
    { gates: { rent: [{ amounts: half("run") }], fees: [{ amounts: half("run") }] } },
  ),
  shape(
    "daily",
    "two writes that share a daily total",
    twoWrites,
    { ...unreliable, crash: true, disruptions: 1 },
    { gates: { rent: [{ amounts: half("day") }], fees: [{ amounts: half("day") }] } },
  ),
  shape(
    "after",
    "a refund after a write, however that ends",
    [task("pay", pay), task("refund", call("bank/refund", "write"), { after: [0] })],
    coupling,
  ),
  shape("slot", "two writes that share one slot", twoWrites, coupling, { settings: { concurrency: 1 } }),
  shape(
    "each",
    "a step with up to two items",
    [task("files", search, { each: true }), task("sum", compute, { needs: [0] })],
    { fail: true, stall: true, skip: true, refuse: true, cancel: true, cancelStep: true },
  ),
  shape(
    "ledger",
    "a write with a retry and a fallback, and every word of the ledger on it",
    [task("pay", [pay, call("agent/pay", "write")], { retries: 1, retryOnError: true })],
    { ledger: true, fail: true, stall: true, refuse: true, cancel: true, crash: true, stray: true, disruptions: 2 },
    { gates: { pay: [{ ledger: true, amounts: half("day") }] } },
  ),
  shape(
    "reasons",
    "a steered write that a rule also asks about, and that may be a repeat",
    [task("pay", pay)],
    { ledger: true, stall: true, refuse: true, drift: true, stray: true, disruptions: 2 },
    {
      gates: {
        pay: [
          { ledger: true, approvals: ["model", "steered", "rule"] },
          { ledger: true, approvals: ["model"] },
        ],
      },
    },
  ),
  shape(
    "carried",
    "a retry that starts with the marks and shares of the run before it",
    [
      task("rent", ordered(pay, { whenInvoked: ["paid"] })),
      task("fees", ordered(pay, { requires: ["risk"], excludes: ["paid"] })),
    ],
    { ledger: true, fail: true },
    {
      settings: { carried: { marks: ["risk"], amounts: half("run") } },
      gates: { rent: [{ ledger: true, amounts: half("run") }], fees: [{ ledger: true, amounts: perRun(40, "total") }] },
    },
  ),
  shape(
    "ahead",
    "a write that is approved while the read before it is under way",
    chain,
    {
      foresee: true,
      fail: true,
      stall: true,
      refuse: true,
      drift: true,
      cancel: true,
      crash: true,
      stray: true,
      disruptions: 1,
    },
    { gates: { pay: [{ approvals: ["steered", "rule"] }, {}] } },
  ),
  shape(
    "rounds",
    "a planner that looks, asks, and plans up to three rounds",
    [task("search", search)],
    { look: true, fail: true, planning: true, cancel: true },
    { plans: [[task("search", search)]], authored: true, settings: { roundsMax: 3, repairsMax: 0 } },
  ),
  shape(
    "rewrite",
    "a second round or plan that writes through another tool, after a sub-plan's write",
    [],
    { look: true, fail: true, foresee: true },
    {
      plans: [
        [task("bill", steps, { body: [task("pay", pay)] }), task("search", search, { needs: [0] })],
        [
          task("post", call("tool/post", "write", { repeatable: true })),
          task("wire", call("bank/wire", "write"), { needs: [0] }),
        ],
      ],
      authored: true,
      settings: { roundsMax: 2, replansMax: 1 },
      gates: { wire: [{ ledger: true }] },
    },
  ),
  shape(
    "timers",
    "a sleep, and then a wait for an event",
    [task("pause", sleep, { slotless: true }), task("signed", event, { slotless: true, needs: [0], retries: 1 })],
    { stall: true, cancel: true, crash: true, stray: true, disruptions: 1 },
    { gates: { pause: [{ approvals: ["rule"] }, {}] } },
  ),
  shape(
    "pages",
    "a list that is read in up to two pages",
    [task("open", rates, { series: { max: 2 }, optional: true })],
    { ...unreliable, refuse: true, cancelStep: true, crash: true, stray: true, disruptions: 1 },
  ),
  shape(
    "polls",
    "two jobs that are each polled, one at a time",
    [task("ready", rates, { each: true, concurrency: 1, series: { max: 2, paced: true } })],
    { cancel: true, stray: true },
  ),
  shape(
    "sub-plan",
    "a sub-plan with an optional step, and a step after it",
    [
      task("hire", steps, { body: [task("search", search, { optional: true }), task("pay", pay, { needs: [0] })] }),
      task("sum", compute, { needs: [0] }),
    ],
    { fail: true, skip: true, cancelStep: true, crash: true, disruptions: 1 },
  ),
  shape(
    "body",
    "a write and its record for each of two items, one at a time unless one waits for approval",
    [
      task("settle", steps, {
        each: true,
        concurrency: 1,
        body: [task("pay", pay), task("mark", store, { needs: [0] })],
      }),
    ],
    { fail: true, cancel: true, crash: true, disruptions: 1 },
    { gates: { "settle/pay": [{ approvals: ["rule"] }] } },
  ),
  shape(
    "nested",
    "items within items, one of each at a time",
    [
      task("teams", steps, {
        each: true,
        concurrency: 1,
        body: [task("people", rates, { each: true, concurrency: 1 }), task("pause", sleep, { slotless: true })],
      }),
    ],
    {},
  ),
  shape("fork", "two sub-tasks that need one", fork, coupling),
  shape("join", "a write that needs two reads", join, coupling),
];

const wider: Faults = { ...coupling, late: true, disruptions: 2 };

export const deepShapes: readonly Shape[] = [
  shape(
    "write+",
    "every fault on a keyed write, with three crashes or changes",
    [task("pay", keyedPay, { retries: 1 })],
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
  shape("slots+", "three writes that share two slots", [...twoWrites, task("tax", pay)], unreliable, {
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
