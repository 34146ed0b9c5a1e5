import { expect, test } from "vitest";
import { seeded } from "../../test/logic/random.ts";
import { ExactNumber } from "../common/number.ts";
import { realKernel } from "../verify/kernel-api.ts";
import { smallSettings } from "../verify/shape.ts";
import { shapes } from "../verify/shapes.ts";
import { wholePlan } from "../verify/system.ts";
import { isTerminal, lifecycle } from "./lifecycle.ts";
import { lookUp, withEntry } from "./sorted-map.ts";
import { initialState } from "./state.ts";
import { step } from "./step.ts";
import { at, emptyVector, put, toArray } from "./vector.ts";

const target = (capability, effect, more = {}) => ({ capability, protocol: "mcp", effect, ...more });
const read = (more = {}) => ({ targets: [target("tool/read", "read")], ...more });
const write = (more = {}, traits = {}) => ({ targets: [target("bank/pay", "write", traits)], ...more });

const planned = (...specs) => [
  { type: "requestReceived" },
  { type: "intentResolved" },
  { type: "planProposed", authored: false, worded: false },
  {
    type: "planChecked",
    tasks: specs.map((spec, position) => ({ id: `s${position}`, needs: [], after: [], retries: 0, ...spec })),
    invalid: [],
  },
];
const ready = (task, more = {}) => ({
  type: "evaluated",
  task,
  evaluation: { kind: "ready", args: "a", approvals: [], amounts: [], ...more },
});
const returned = (task, reply, exchange = "call") => ({ type: "returned", task, attempt: 1, exchange, reply });
const late = (task, timer) => ({ type: "deadlinePassed", task, timer });
const untrusted = { type: "evaluated", task: 0, evaluation: { kind: "untrusted" } };
const items = (count) => ({ type: "evaluated", task: 0, evaluation: { kind: "items", count } });
const cancel = { type: "cancelRequested" };
const crash = { type: "recovered", probe: false };
const share = (amount, atMost = 0.3) => ({ amounts: [{ key: "k", amount, atMost, per: "run" }] });

/** What the last event makes the host do, and the states in which it leaves sub-tasks. */
function outcomeOf(events, settings = {}) {
  const last = events.reduce(({ state }, event) => step(state, event), {
    state: initialState({ ...smallSettings, ...settings }),
  });
  return [
    ...last.commands.flatMap((command) =>
      /arm/.test(command.type) ? [] : [`${command.exchange ?? command.type} ${command.task}`],
    ),
    ...last.moves.flatMap((move) => {
      if (move.type === "ask") return [`ask ${move.wait}`];
      if (move.type === "respond") return [move.status];
      return move.type === "enter" && move.effect && move.state !== "FAILED"
        ? [`${move.task} ${move.state} ${move.effect}`]
        : [];
    }),
  ];
}

const scenarios = [
  [
    "HP10: a child starts the moment its own parent completes",
    [...planned(read(), read(), write({ needs: [0] })), ready(0), ready(1), returned(0, "ok")],
    ["evaluate 2", "0 COMPLETED none"],
  ],
  [
    "HP4: what needs a failed step is skipped, and other branches go on",
    [...planned(read(), write({ needs: [0] }), read({ after: [0] })), ready(0), returned(0, "reported")],
    ["evaluate 2", "0 ERROR none", "1 CANCELED none"],
  ],
  [
    "a false if does not fail the run",
    [...planned(write()), { type: "evaluated", task: 0, evaluation: { kind: "skip" } }],
    ["0 CANCELED none", "completed"],
  ],
  [
    "an optional step may fail",
    [...planned(read({ optional: true })), ready(0), returned(0, "reported")],
    ["0 ERROR none", "completed"],
  ],
  [
    "TL14: a read is retried after its back-off",
    [...planned(read({ retries: 1 })), ready(0), returned(0, "unknown"), late(0, "backoff"), ready(0)],
    ["call 0"],
  ],
  [
    "X1: a write whose reply is lost waits for a person",
    [...planned(write({ retries: 5 })), ready(0), returned(0, "unknown")],
    ["ask outcome"],
  ],
  [
    "X1: after a crash a keyed write is resent",
    [...planned(write({}, { keyed: true })), ready(0), crash],
    ["resend 0"],
  ],
  [
    "X1: reattaching comes first",
    [...planned(write({}, { keyed: true })), ready(0), { type: "handled", task: 0, attempt: 1 }, crash],
    ["reattach 0"],
  ],
  [
    "X1: a reconcile that finds nothing settles nothing",
    [
      ...planned(write({ retries: 1 }, { reconcile: "bank/find" })),
      ready(0),
      crash,
      returned(0, "reported", "reconcile"),
    ],
    ["ask outcome"],
  ],
  [
    "a doubt that outlasts its deadline ends with an unknown effect",
    [...planned(write()), ready(0), crash, late(0, "outcome")],
    ["0 ERROR unknown", "failed"],
  ],
  [
    "X2: a cancel aborts the call, and waits",
    [...planned(write(), read({ after: [0] })), ready(0), cancel],
    ["abort 0", "1 CANCELED none"],
  ],
  [
    "a success after a cancel is still a success",
    [...planned(write()), ready(0), cancel, returned(0, "ok")],
    ["0 COMPLETED done", "completed"],
  ],
  [
    "X3: other arguments need another approval",
    [
      ...planned(write()),
      ready(0, { approvals: ["r"] }),
      { type: "answered", task: 0, wait: "approval", number: 1, answer: "yes" },
      ready(0, { approvals: ["r"], args: "b" }),
    ],
    ["ask approval"],
  ],
  [
    "X4: 0.1 and 0.2 fit a total of 0.3",
    [...planned(write(), write()), ready(0, share(0.1)), ready(1, share(0.2))],
    ["call 1"],
  ],
  [
    "X4: a call in flight counts toward a total",
    [...planned(write(), write()), ready(0, share(0.2)), ready(1, share(0.2))],
    ["1 CANCELED none"],
  ],
  [
    "slots go to the first that came",
    [...planned(read(), read(), read()), ready(0), ready(2), ready(1), returned(0, "ok")],
    ["call 2", "0 COMPLETED none"],
    { concurrency: 1 },
  ],
  [
    "X8: a call must be in every party's scopes",
    [...planned(write()), ready(0)],
    ["0 CANCELED none", "failed"],
    { scopes: [["*"], ["tool/*"]] },
  ],
  [
    "X4: a total is exact however large it is",
    [...planned(write(), write()), ready(0, share(1e15, 1e15)), ready(1, share(0.001, 1e15))],
    ["1 CANCELED none"],
  ],
  [
    "X4: an amount keeps all its digits",
    [...planned(write()), ready(0, share(new ExactNumber("0.30000000000000000001")))],
    ["0 CANCELED none", "failed"],
  ],
  ["a target that changed waits for trust", [...planned(write()), untrusted], ["ask trust"]],
  [
    "once it is trusted, it is evaluated again",
    [...planned(write()), untrusted, { type: "registryChanged", capability: "bank/pay", valid: true }],
    ["evaluate 0"],
  ],
  [
    "a cancel adds no more items",
    [...planned(read({ each: true })), items(2), cancel],
    ["1 CANCELED none", "0 CANCELED none", "canceled"],
    { itemsPerEventMax: 1 },
  ],
  ["X8: a circular request is declined", [{ type: "requestReceived" }], ["declined"], { circular: true }],
];

test.each(scenarios)("%s", (_, events, expected, ...rest) => {
  expect(outcomeOf(events, rest[0])).toEqual(expected);
});

function frozen(value) {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const part of Object.values(Object.freeze(value))) frozen(part);
  return value;
}

test("step changes neither argument, and its state survives JSON", () => {
  for (const [seed, shape] of shapes.entries()) {
    const random = seeded(seed);
    const system = wholePlan(shape, {
      kernel: { ...realKernel, step: (state, event) => step(frozen(state), frozen(event)) },
    });
    for (let state = system.initial; state.kernel.phase !== "responded"; ) {
      const macrosteps = system.macrosteps(state);
      const { event, moves, next } = macrosteps[random(2) ? 0 : random(macrosteps.length)];
      expect(step(JSON.parse(JSON.stringify(state.kernel)), event).moves).toEqual(moves);
      state = next;
    }
  }
});

test("the vector keeps every earlier version", () => {
  let vector = emptyVector;
  for (let index = 0; index < 40_000; index++) vector = put(vector, index, index);
  const changed = put(vector, 33_000, -1);
  expect([at(vector, 33_000), at(changed, 33_000), changed.size]).toEqual([33_000, -1, 40_000]);
  expect(toArray(vector).every((value, index) => value === index)).toBe(true);
  expect(() => at(vector, 40_000)).toThrow(RangeError);
});

test("a long list is added a thousand items at a time", () => {
  let next = { state: initialState(smallSettings) };
  for (const event of [...planned(read({ each: true })), items(2001)]) next = step(next.state, event);
  const sizes = [next.state.nodes.size];
  while (next.commands.some(({ type }) => type === "expand")) {
    next = step(next.state, { type: "expanded", task: 0 });
    sizes.push(next.state.nodes.size);
  }
  expect([sizes, at(next.state.nodes, 2001).place.spec.id]).toEqual([[1001, 2001, 2002], "s0[2000]"]);
});

test("the map of totals stays shallow, and the same entries give the same tree", () => {
  const keys = Array.from({ length: 4000 }, (_, index) => `total:${String(index).padStart(4, "0")}`);
  const mapOf = (list) => list.reduce((map, key) => withEntry(map, key, key), null);
  const depthOf = (map) => (map ? 1 + Math.max(depthOf(map.left), depthOf(map.right)) : 0);
  const map = mapOf(keys);
  expect(keys.filter((key) => lookUp(map, key) !== key)).toEqual([]);
  expect(depthOf(map)).toBeLessThan(40);
  expect(withEntry(map, keys[7], undefined)).toEqual(mapOf(keys.toSpliced(7, 1).reverse()));
});

test("the terminal states are those that nothing may follow", () => {
  for (const [state, next] of Object.entries(lifecycle)) expect(isTerminal(state), state).toBe(next.length === 0);
});
