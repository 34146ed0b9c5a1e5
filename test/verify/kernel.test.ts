import { expect, test } from "vitest";
import { shapeNamed, verifyFaultless, verifyKernel } from "../../src/verify/kernel.ts";
import { printedShapes, shapes } from "../../src/verify/shapes.ts";
import { seeded } from "../logic/random.ts";
import { monitoredWalk } from "./walk.ts";

test("all 39 properties hold on every shape, and every trigger fires", () => {
  const { holds, properties, explored } = verifyKernel();
  expect(properties.filter(({ verdict }) => verdict !== "holds")).toEqual([]);
  expect([holds, properties.length]).toEqual([true, 39]);
  // A change here is a change of the kernel or of its world. If the moves changed, raise kernelVersion.
  expect(Object.fromEntries(explored.map(({ name, states }) => [name, states]))).toMatchInlineSnapshot(`
    {
      "after": 4694,
      "approval": 594,
      "chain": 1428,
      "circular": 7,
      "daily": 2580,
      "deadline": 994,
      "each": 5709,
      "fallback": 1219,
      "fork": 6401,
      "idempotent": 1510,
      "join": 5484,
      "keyed": 1043,
      "order": 473,
      "phases": 664,
      "replan": 4520,
      "scopes": 229,
      "slot": 5734,
      "total": 2315,
      "write": 6707,
    }
  `);
}, 600_000);

test("as printed, exactly four fail, and each has its story", () => {
  const { properties } = verifyKernel({ asPrinted: true, shapes: printedShapes });
  const stories = properties
    .filter(({ verdict }) => verdict === "violated")
    .map(({ id, counterexample }) => [id, counterexample.events.map(({ text }) => text).join(" ")]);
  expect(Object.fromEntries(stories)).toEqual({
    HP2: expect.stringMatching(/sends a request.*LLM.*responds: (declined|failed)/),
    HP3: expect.stringMatching(/resolves the user's intent.*LLM.*responds: (declined|failed)/),
    HP4: expect.stringMatching(/search is in ERROR.*pay is CANCELED.*responds: failed/),
    HP11: expect.stringMatching(/search is in ERROR.*pay is CANCELED.*responds: failed/),
  });
});

test("as printed, none fails in a world without faults", () => {
  const { holds, properties } = verifyFaultless();
  expect(holds).toBe(true);
  const printed = properties.filter(({ amended }) => amended === false);
  expect(printed.map(({ id, verdict }) => `${id} ${verdict}`)).toEqual([
    "HP2 holds",
    "HP3 holds",
    "HP4 holds",
    "HP11 holds",
  ]);
});

test("with a state limit nothing holds", () => {
  const { holds, properties, explored } = verifyKernel({ shapes: [shapeNamed("chain")], statesMax: 100 });
  expect(new Set(properties.map(({ verdict }) => verdict))).toEqual(new Set(["inconclusive"]));
  expect([holds, explored[0].partial]).toEqual([false, true]);
});

test.each(shapes)("the monitor raises no false alarm on runs of $name", (shape) => {
  for (let seed = 0; seed < 60; seed++) {
    const { verdicts, problems, state } = monitoredWalk(shape, seeded(seed));
    expect([state.kernel.phase, problems], `seed ${seed}`).toEqual(["responded", []]);
    expect(verdicts.filter(({ verdict }) => verdict === "violated" || verdict === "pending")).toEqual([]);
  }
});
