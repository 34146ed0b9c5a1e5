import { describe, expect, test } from "vitest";
import { assign, createMachine, fromPromise, raise, setup, stateIn } from "xstate";
import { alarms, findingOf, pathOf, reportOf } from "./support.ts";

const never = () => {
  throw new Error("The user's code was run.");
};
const final = { type: "final" };
const machine = (states) => ({ initial: Object.keys(states)[0], states });
const review = (rejected) => ({
  type: "parallel",
  onDone: "done",
  states: {
    legal: machine({ open: { on: { SIGN: "signed", REFUSE: "refused" } }, signed: final, refused: rejected }),
    credit: machine({ open: { on: { CLEAR: "cleared" } }, cleared: final }),
  },
});
const paying = (src, onError) =>
  machine({ paying: { invoke: { src, onDone: "done", onError } }, failed: { on: { RETRY: "paying" } }, done: final });
const fewTries = ({ context }) => context.tries < 3;
const retried = [{ guard: fewTries, target: "paying", reenter: true }, "failed"];
const polling = (guard) =>
  machine({
    poll: { invoke: { src: "getStatus", onDone: [{ guard, target: "wait" }, "done"] } },
    wait: { after: { 500: "poll" } },
    done: final,
  });

const seeded = {
  "a dead end": [
    machine({ open: { on: { PAY: "done", HOLD: "held" } }, held: {}, done: final }),
    ["HP1 violated held"],
    machine({ open: { on: { PAY: "done", HOLD: "held" } }, held: { on: { RELEASE: "open" } }, done: final }),
  ],
  "a dead end behind a guard": [
    machine({ open: { always: [{ guard: never, target: "held" }, "done"] }, held: {}, done: final }),
    ["HP1 possible held"],
    machine({ open: { always: [{ guard: never, target: "held" }, "done"] }, held: final, done: final }),
  ],
  "a region that cannot finish": [
    machine({ review: review({}), done: {} }),
    ["TL5 violated review"],
    machine({ review: review(final), done: {} }),
  ],
  "a payment that is sent again": [
    paying("chargeCard", retried),
    ["X1 possible paying"],
    paying("chargeCard", "failed"),
  ],
  "polling with no limit": [polling(({ event }) => event.output.pending), ["W1 possible wait"], polling(fewTries)],
  "eventless transitions in a circle": [
    machine({ a: { always: "b" }, b: { always: "a" } }),
    ["W1 possible b"],
    machine({ a: { always: "b" }, b: { on: { BACK: "a" } } }),
  ],
  "a state that nothing leads to": [
    machine({ a: { on: { GO: "b" } }, b: {}, c: {} }),
    ["W2 violated c"],
    machine({ a: { on: { GO: "b" } }, b: { entry: raise({ type: "ON" }), on: { ON: "c" } }, c: {} }),
  ],
};

describe.each(Object.entries(seeded))("%s", (_, [faulty, expected, repaired]) => {
  test("is found", async () => expect(alarms(await reportOf(createMachine(faulty)))).toEqual(expected));
  test("has a clean twin", async () => expect(alarms(await reportOf(createMachine(repaired)))).toEqual([]));
});

test("a config is read as its machine is, and the path names the events", async () => {
  const report = await reportOf(seeded["a dead end"][0]);
  expect(pathOf(report, "HP1")).toEqual(["The machine starts", "It enters open", "HOLD arrives", "It enters held"]);
});

test("no guard, action, actor or context of the user's is run", async () => {
  const built = setup({
    guards: { ok: never },
    actions: { note: assign(never) },
    actors: { load: fromPromise(never) },
  }).createMachine({
    context: never,
    output: never,
    ...machine({
      a: { entry: ["note", never], invoke: { src: "load", input: never, onDone: [{ guard: "ok", target: "b" }, "b"] } },
      b: final,
    }),
  });
  expect(findingOf(await reportOf(built, { formulas: [{ text: "AF invoked(b)" }] }), "F1").verdict).toBe("holds");
});

test("history, wildcards and stateIn work as in XState", async () => {
  const built = createMachine({
    type: "parallel",
    states: {
      door: machine({ shut: { on: { OPEN: { guard: stateIn({ lock: "off" }), target: "open" } } }, open: {} }),
      lock: machine({ on: { on: { "*": "off" } }, off: {} }),
      radio: machine({
        playing: {
          ...machine({ one: { on: { NEXT: "two" } }, two: {}, last: { type: "history" } }),
          on: { MUTE: "muted" },
        },
        muted: { on: { PLAY: "playing.last" } },
      }),
    },
  });
  const formulas = [
    "AG(running(door.open) -> running(lock.off))",
    "AG(invoked(radio.playing.two) -> !running(radio.playing.one))",
    "EF running(door.open)",
  ];
  const { properties } = await reportOf(built, { formulas: formulas.map((text) => ({ text })) });
  expect(properties.slice(0, 3).map(({ verdict }) => verdict)).toEqual(["holds", "holds", "holds"]);
});

test.each([
  [machine({ a: { on: { GO: "nowhere" } } }), /nowhere/],
  [machine({ a: null }), /"a" is no object/],
  [{ initial: "b", states: { a: {} } }, /"b"/],
])("a broken machine is refused with the cause", async (config, cause) => {
  await expect(reportOf(config)).rejects.toMatchObject({
    problems: [{ code: "WORKFLOW_MALFORMED", cause: expect.stringMatching(cause) }],
  });
});
