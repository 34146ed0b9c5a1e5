// What is said of large plans must agree with exploring small ones whole.
import { expect, test } from "vitest";
import { at, toArray } from "../../src/kernel/vector.ts";
import { readRuleFormula } from "../../src/policy/formula.ts";
import { suspects } from "../../src/verify/ancestors.ts";
import { shapeNamed, verifyKernel } from "../../src/verify/kernel.ts";
import { kindsOf } from "../../src/verify/kinds.ts";
import { lonely, SUBJECT } from "../../src/verify/local.ts";
import { verifySpecs } from "../../src/verify/plan.ts";
import { checkRule, exploreRule } from "../../src/verify/rules.ts";
import { smallSettings as settings } from "../../src/verify/shape.ts";
import { wholePlan } from "../../src/verify/system.ts";
import { seeded } from "../logic/random.ts";
import { randomPlan } from "./walk.ts";

function eachTurn(system, visit) {
  const states = new Map([[system.key(system.initial), system.initial]]);
  for (const state of states.values()) {
    for (const macrostep of system.macrosteps(state)) {
      visit(state, macrostep);
      const key = system.key(macrostep.next);
      if (!states.has(key)) states.set(key, macrostep.next);
    }
  }
}

/** A sub-task's record, without counters and the names that a plan gives things. */
const recordOf = ({ state, stage, timer, target, effect, committed, exchange, handle, aborted, resent, rung }) =>
  JSON.stringify([state, stage, timer, target, effect, committed, exchange, handle, aborted, resent, rung]);

const movesOf = (moves, task) =>
  moves
    .filter((move) => move.task === task && move.type !== "cancel")
    .map(({ type, state, exchange, wait, reply }) => [type, state ?? exchange ?? wait ?? reply].join(":"));

const localGraphs = new Map();

/** For each record, the moves that its kind can make and where they lead. */
function localGraph(kind) {
  if (localGraphs.has(kind.name)) return localGraphs.get(kind.name);
  const graph = new Map();
  eachTurn(lonely(kind, { metered: true }), ({ kernel }, { moves, next }) => {
    const from = recordOf(kernel.task);
    const edge = JSON.stringify([movesOf(moves, SUBJECT), recordOf(next.kernel.task)]);
    graph.set(from, (graph.get(from) ?? new Set()).add(edge));
  });
  localGraphs.set(kind.name, graph);
  return graph;
}

/** One event can give a sub-task two macrosteps, as when it is evaluated and then gets a free slot. */
function leads(graph, from, moves, to, macrosteps = 2) {
  if (from === to && moves.length === 0) return true;
  return (
    macrosteps > 0 &&
    [...(graph.get(from) ?? [])].some((edge) => {
      const [made, next] = JSON.parse(edge);
      return (
        made.every((move, index) => move === moves[index]) &&
        leads(graph, next, moves.slice(made.length), to, macrosteps - 1)
      );
    })
  );
}

test.each(["write", "keyed", "idempotent", "approval", "chain", "after", "each", "slot", "daily", "order"])(
  "every transition of %s projects onto its sub-tasks' local graphs",
  (name) => {
    const projections = new Map();
    eachTurn(wholePlan(shapeNamed(name)), ({ kernel }, { moves, next }) => {
      toArray(kernel.nodes).forEach(({ place, task }, index) => {
        const projection = [
          kindsOf(place.spec)[0],
          recordOf(task),
          movesOf(moves, index),
          recordOf(at(next.kernel.nodes, index).task),
        ];
        projections.set(JSON.stringify(projection), projection);
      });
    });
    expect(projections.size).toBeGreaterThan(20);
    const strays = [...projections.values()].filter(([kind, ...rest]) => !leads(localGraph(kind), ...rest));
    expect(strays.map(([kind, ...rest]) => [kind.name, ...rest])).toEqual([]);
  },
);

test("on random small plans, what a whole exploration exercises holds by composition too", () => {
  for (let seed = 0; seed < 8; seed++) {
    const plan = randomPlan(seeded(seed), 2).map((spec) => ({ ...spec, targets: spec.targets.slice(0, 1) }));
    const faults = { fail: true, lose: true, stall: true, skip: true, cancel: true };
    const whole = verifyKernel({ shapes: [{ name: "random", about: "", plans: [plan], settings, faults }] });
    const composed = verifySpecs(plan, { settings, formulas: [] });
    expect([whole.holds, composed.holds], `seed ${seed}`).toEqual([true, true]);
    const held = ({ properties }) => properties.filter(({ verdict }) => verdict === "holds").map(({ id }) => id);
    expect(held(composed)).toEqual(expect.arrayContaining(held(whole)));
  }
});

const templates = [
  "AG(#i -> #c)",
  "AG(#i -> #c)",
  "AG(#c -> #i)",
  "AG !(#r && #r)",
  "AG(#r -> !#r || #c)",
  "G(#i -> #c || #c)",
  "AG(#r -> AF !#r)",
  "G(#c -> G !#r)",
  "!#i W #i",
  "G(#i -> F #c)",
];

test("on random plans and formulas, the reduction gives the verdict of the whole plan", () => {
  const seen = { holds: 0, violated: 0 };
  for (let seed = 0; seed < 80; seed++) {
    const random = seeded(seed);
    const plan = randomPlan(random, 3 + Number(seed % 16 === 0));
    const patterns = [...plan.map(({ targets }) => targets[0].capability), "a/*"];
    const names = { i: "invoked", r: "running", c: "completed" };
    const text = templates[seed % templates.length].replace(
      /#(.)/g,
      (_, letter) => `${names[letter]}("${patterns[random(patterns.length)]}")`,
    );
    const options = { settings: { concurrency: 1 + 15 * Number(seed % 5 > 0) } };
    const { verdict } = exploreRule(plan, readRuleFormula(text), options);
    expect(checkRule(plan, readRuleFormula(text), options).verdict, `seed ${seed}: ${text}`).toBe(verdict);
    seen[verdict]++;
  }
  expect(Math.min(seen.holds, seen.violated)).toBeGreaterThan(15);
}, 600_000);

const step = (id, capability, more = {}) => ({
  id,
  targets: [{ capability, protocol: "mcp", effect: "read" }],
  needs: [],
  after: [],
  retries: 0,
  ...more,
});
const riskFirst = readRuleFormula('AG(invoked("bank/pay") -> completed("advisor/risk"))');
const chainOf = (first, length) => [
  first,
  ...Array.from({ length }, (_, position) => step(`s${position}`, "bank/pay", { needs: [position] })),
];

test("an invariant on 10,000 named steps is settled by the needs edges", () => {
  expect(checkRule(chainOf(step("risk", "advisor/risk"), 10_000), riskFirst, { settings })).toEqual({
    verdict: "holds",
    states: 0,
  });
});

test("one stray step among 10,000 is found and named", () => {
  const plan = [...chainOf(step("risk", "advisor/risk"), 10_000), step("early", "bank/pay", { after: [0] })];
  expect(checkRule(plan, riskFirst, { settings })).toMatchObject({ verdict: "violated", step: "early" });
});

test.each([
  ["an each that may be empty", step("risk", "advisor/risk", { each: true })],
  [
    "a fallback",
    { ...step("risk", ""), targets: [...step("", "advisor/risk").targets, ...step("", "other/risk").targets] },
  ],
])("%s does not count as having completed", (_, first) => {
  expect(suspects(chainOf(first, 1), riskFirst)).toEqual([[1]]);
  expect(checkRule(chainOf(first, 1), riskFirst, { settings }).verdict).toBe("violated");
});

test.each(['EF completed("bank/pay")', 'G(invoked("advisor/risk") -> X invoked("advisor/risk"))'])(
  "%s is explored on a small plan, and refused on a large one",
  (text) => {
    const verdictOn = (length) =>
      checkRule(chainOf(step("risk", "advisor/risk"), length), readRuleFormula(text), { settings }).verdict;
    expect([verdictOn(2), verdictOn(50)]).toEqual(["holds", "inconclusive"]);
  },
);
