// What is said of large plans must agree with exploring small ones whole.
import { expect, test } from "vitest";
import { at, toArray } from "../../src/kernel/vector.ts";
import { readRuleFormula } from "../../src/policy/formula.ts";
import { suspects } from "../../src/verify/ancestors.ts";
import { shapeNamed } from "../../src/verify/kernel.ts";
import { isolated, SUBJECT } from "../../src/verify/kinds.ts";
import { checkFormulas } from "../../src/verify/plan.ts";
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
const recordOf = ({ state, stage, timer, effect, committed, exchange, handle, aborted, resent, probesTried }) =>
  JSON.stringify([state, stage, timer, effect, committed, exchange, handle, aborted, resent, probesTried]);

const movesOf = (moves, task) =>
  moves
    .filter((move) => move.task === task && move.type !== "cancel")
    .map(({ type, state, exchange, wait, reply }) => [type, state ?? exchange ?? wait ?? reply].join(":"));

const localGraphs = new Map();

/** For each record, the moves that its kind can make and where they lead. */
function localGraph(kind) {
  if (localGraphs.has(kind.name)) return localGraphs.get(kind.name);
  const graph = new Map();
  eachTurn(isolated(kind), ({ kernel }, { moves, next }) => {
    const from = kernel.effect + recordOf(kernel.task);
    const edge = JSON.stringify([movesOf(moves, SUBJECT), recordOf(next.kernel.task)]);
    graph.set(from, (graph.get(from) ?? new Set()).add(edge));
  });
  localGraphs.set(kind.name, graph);
  return graph;
}

/** One event can give a sub-task two macrosteps, as when it is evaluated and then gets a free slot. */
function leads(graph, effect, from, moves, to, macrosteps = 2) {
  if (from === to && moves.length === 0) return true;
  return (
    macrosteps > 0 &&
    [...(graph.get(effect + from) ?? [])].some((edge) => {
      const [made, next] = JSON.parse(edge);
      return (
        made.every((move, index) => move === moves[index]) &&
        leads(graph, effect, next, moves.slice(made.length), to, macrosteps - 1)
      );
    })
  );
}

test.each(["reattach", "fallback", "idempotent", "approval", "trust", "chain", "items", "slot", "order"])(
  "every transition of %s projects onto its sub-tasks' local graphs",
  (name) => {
    const projections = new Map();
    eachTurn(wholePlan(shapeNamed(name)), ({ kernel }, { moves, next }) => {
      toArray(kernel.nodes).forEach(({ place, task }, index) => {
        const projection = [
          shapeNamed(place.spec.each ? "any each" : "any call"),
          place.spec.each ? "read" : place.spec.targets[task.target].effect,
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

test("on random plans and formulas, the reduction gives the verdict of the whole plan", async () => {
  const seen = { holds: 0, violated: 0 };
  for (let seed = 0; seed < 50; seed++) {
    const random = seeded(seed);
    const plan = randomPlan(random, 3 + Number(seed === 16));
    const patterns = [...plan.map(({ targets }) => targets[0].capability), "a/*"];
    const names = { i: "invoked", r: "running", c: "completed" };
    const text = templates[seed % templates.length].replace(
      /#(.)/g,
      (_, letter) => `${names[letter]}("${patterns[random(patterns.length)]}")`,
    );
    const options = { settings: { concurrency: 1 + 15 * Number(seed % 5 > 0) } };
    const { verdict } = await exploreRule(plan, readRuleFormula(text), options);
    expect((await checkRule(plan, readRuleFormula(text), options)).verdict, `seed ${seed}: ${text}`).toBe(verdict);
    seen[verdict]++;
  }
  expect(Math.min(seen.holds, seen.violated)).toBeGreaterThan(9);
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

test("an invariant on 10,000 named steps is settled by the needs edges", async () => {
  expect(await checkRule(chainOf(step("risk", "advisor/risk"), 10_000), riskFirst, { settings })).toEqual({
    verdict: "holds",
    states: 0,
  });
});

test("one stray step among 10,000 is found and named", async () => {
  const plan = [...chainOf(step("risk", "advisor/risk"), 10_000), step("early", "bank/pay", { after: [0] })];
  expect(await checkRule(plan, riskFirst, { settings })).toMatchObject({ verdict: "violated", step: "early" });
});

test.each([
  ["an each that may be empty", step("risk", "advisor/risk", { each: true })],
  [
    "a fallback",
    { ...step("risk", ""), targets: [...step("", "advisor/risk").targets, ...step("", "other/risk").targets] },
  ],
])("%s does not count as having completed", async (_, first) => {
  expect(suspects(chainOf(first, 1), riskFirst)).toEqual([[1]]);
  expect((await checkRule(chainOf(first, 1), riskFirst, { settings })).verdict).toBe("violated");
});

test.each(['EF completed("bank/pay")', 'G(invoked("advisor/risk") -> X invoked("advisor/risk"))'])(
  "%s is explored on a small plan, and refused on a large one",
  async (text) => {
    const verdictOn = async (length) =>
      (await checkRule(chainOf(step("risk", "advisor/risk"), length), readRuleFormula(text), { settings })).verdict;
    expect([await verdictOn(2), await verdictOn(50)]).toEqual(["holds", "inconclusive"]);
  },
);

const withFallbacks = (more) => [
  { ...step("pay", "", more), targets: ["a/pay", "b/pay", "c/pay"].flatMap((call) => step("", call).targets) },
];

test.each([
  ["every earlier target may be down", {}, 'AG(invoked("c/pay") -> invoked("a/pay") || invoked("b/pay"))'],
  [
    "each item may be at another target",
    { each: true },
    'AG !(running("a/pay") && running("b/pay") && running("c/pay"))',
  ],
  ["a crash may start a call again", {}, 'G(invoked("a/pay") && !running("a/pay") -> G !running("a/pay"))'],
])("a formula is refused, since %s", async (_, more, text) => {
  const problems = await checkFormulas(withFallbacks(more), { settings, formulas: [{ id: "rule", text }] });
  expect(problems).toMatchObject([{ code: "PLAN_VIOLATES" }]);
});

test("other work goes on while a formula is explored", async () => {
  const plan = ["a", "b", "c"].map((id) => step(id, `${id}/read`));
  let turns = 0;
  let immediate = setImmediate(function count() {
    turns++;
    immediate = setImmediate(count);
  });
  const { states } = await exploreRule(plan, readRuleFormula('AG(running("*") -> AF !running("*"))'), { settings });
  clearImmediate(immediate);
  expect(turns).toBeGreaterThan(states / 300);
  expect(states).toBeGreaterThan(1000);
});
