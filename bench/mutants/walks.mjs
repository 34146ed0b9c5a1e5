// Tells whether a mutant behaves otherwise than the kernel, without the help of any property: both are given the same
// random runs. These go well past the checker's bounds, in size, retries, faults and settings.
import { choices, lateReplies, strayEvents } from "../../dist/src/verify/choices.js";
import { realKernel } from "../../dist/src/verify/kernel-api.js";
import { Observer } from "../../dist/src/verify/observer.js";
import { deepShapes, shapes } from "../../dist/src/verify/shapes.js";
import { macrostepOf } from "../../dist/src/verify/system.js";
import { newWorld } from "../../dist/src/verify/world.js";

let state = 1;
function random(below) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * below);
}
const pick = (...choices) => choices[random(choices.length)];
const maybe = (value, odds = 4) => (random(odds) === 0 ? value : undefined);
const some = (list, odds = 3) => list.filter(() => random(odds) === 0);

const faults =
  "fail lose stall late talk skip refuse drift trust cancel cancelStep halt planning crash deregister".split(" ");

function randomTarget() {
  const marks = () => some(["m", "n"]);
  const effect = pick("read", "idempotent", "write", "write");
  if (random(8) === 0) return { capability: "host/value", protocol: "host", effect: "read" };
  return {
    capability: `${pick("a", "b")}/${effect}`,
    protocol: pick("mcp", "a2a"),
    effect,
    keyed: maybe(true, 2),
    reconcile: maybe("a/find", 2),
    ordering: maybe({ requires: some(["m", "n"], 5), excludes: marks(), whenInvoked: marks(), whenCompleted: marks() }),
  };
}

function randomPlan() {
  return Array.from({ length: pick(1, 1, 2, 3, 5, 7) }, (_, position) => {
    const needs = some([...Array(position).keys()], 4);
    return {
      id: `s${position}`,
      targets: Array.from({ length: pick(1, 1, 2, 3) }, randomTarget),
      needs,
      after: some([...Array(position).keys()], 5).filter((parent) => !needs.includes(parent)),
      retries: random(3),
      retryOnError: maybe(true),
      optional: maybe(true),
      each: maybe(true, 6),
      slotless: maybe(true, 8),
    };
  });
}

function randomShape() {
  const amount = (key) => ({ key, amount: pick(0, 10, 50, 100), atMost: 100, per: key < "c" ? "day" : "run" });
  const gate = () => [{ approvals: some(["model", "rule"], 4), amounts: some([..."abcdefgh"], 5).map(amount) }];
  return {
    plans: [randomPlan(), randomPlan()],
    authored: pick(true, false),
    worded: pick(true, false),
    items: 4,
    gates: Object.fromEntries(Array.from({ length: 7 }, (_, position) => [`s${position}`, gate()])),
    faults: { ...Object.fromEntries(some(faults, pick(2, 4)).map((fault) => [fault, true])), disruptions: 5 },
    settings: {
      concurrency: pick(1, 2, 16),
      ...Object.fromEntries(
        ["questions", "repairs", "replans", "callQuestions", "crashRetries"].map((name) => [`${name}Max`, random(3)]),
      ),
      callsMax: maybe(random(5)) ?? null,
      timed: random(5) === 0,
      dryRun: random(40) === 0,
      scopes: maybe([["a/*", "b/read"], ["*"]], 8),
      itemsPerEventMax: pick(1, 2, undefined),
    },
  };
}

function eventsOf(shape) {
  const { settings } = shape;
  let now = { kernel: realKernel.initialState(settings), world: newWorld(shape), observer: new Observer({ settings }) };
  const events = [];
  while (events.length < 150 && (now.world.stage !== "after" || random(2))) {
    const from = [now.world, shape, now.observer];
    if (random(3) === 0) events.push(pick(...strayEvents(...from)));
    const all = [...choices(...from), ...(random(4) ? [] : lateReplies(...from))];
    // A run that is stopped early shows little.
    const mild = all.filter(
      ({ type, task }) =>
        type !== "halted" && !(type === "cancelRequested") && !(task < 0 && type === "deadlinePassed"),
    );
    const event = now.world.job !== null && random(4) ? all[0] : pick(...(mild.length > 0 && random(5) ? mild : all));
    if (!event) break;
    events.push(event);
    now = macrostepOf(now, event, realKernel.step(now.kernel, event), () => []).next;
  }
  return events;
}

/** All that can be seen from outside: moves, commands, and what a process learns as it loads the run after a crash. */
function* outputsOf(kernel, { settings, events }) {
  let state = kernel.initialState(settings);
  const [growth, records] = [[], []];
  for (const [position, event] of events.entries()) {
    if (event.type === "recovered" || position % 16 === 15) {
      state = kernel.restore(settings, growth, JSON.parse(JSON.stringify(records)));
      yield JSON.stringify([kernel.armedTimers(state), kernel.isAtWork(state)]);
    }
    const next = kernel.step(state, event);
    const saved = kernel.save(state, next);
    if (saved) records.push(saved);
    growth.push(...kernel.growthOf(event, next.moves));
    state = next.state;
    yield next.moves.length + next.commands.length > 0 ? JSON.stringify([next.moves, next.commands]) : "";
  }
}

const runs = Array.from({ length: 4000 }, (_, count) => {
  const shape = count % 4 === 0 ? pick(...shapes, ...deepShapes) : randomShape();
  const run = { settings: shape.settings, events: eventsOf(shape) };
  return { ...run, outputs: [...outputsOf(realKernel, run)] };
});

/** The first difference, in words, or nothing. */
export function differenceOf(kernel) {
  for (const run of runs) {
    let position = 0;
    try {
      for (const output of outputsOf(kernel, run))
        if (output !== run.outputs[position++])
          return `${output || "nothing"} in place of ${run.outputs[position - 1] || "nothing"}`;
    } catch (error) {
      return String(error);
    }
  }
  return undefined;
}
