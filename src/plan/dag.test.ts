import { expect, test } from "vitest";
import { planOf, said } from "../../test/plan/support.ts";
import { buildDag } from "./dag.ts";
import { readPlan } from "./format.ts";

function build(fields: string) {
  const head = "inputs: { amount: {} }\nsteps:\n  risk: { call: x/y }\n  hold: { call: x/y }";
  const { plan, locate } = planOf(`${head}\n  buy: { call: x/y, ${fields} }`);
  return buildDag(plan, locate);
}

test.each<[string, number[], number[]]>([
  ["needs: [hold, risk, hold]", [1, 0], []],
  ['with: { a: [{ b: "x ${{ steps.risk.output }} ${{ steps.hold.text }}" }] }', [0, 1], []],
  ['if: "steps.?risk.hasValue()"', [0], []],
  [`each: "steps['hold'].output"`, [1], []],
  ['each: ["${{ steps.hold.output }}"], if: "index > item"', [1], []],
  ['expect: "output.all(x, x == steps.risk.output) && text != args.a"', [0], []],
  [`after: [risk], if: "steps.risk.effect == steps.hold.effect"`, [1], [0]],
  ["after: [risk, hold], needs: [risk]", [0], [1]],
  [`with: { a: "steps.risk", b: "\${{ 'steps.risk' + inputs.amount.steps.hold }}" }`, [], []],
  ['if: "[1].all(steps, steps > 0) && earlier.r1.risk.output"', [], []],
])("edges of { %s }", (fields, needs, after) => {
  const { dag, problems } = build(fields);
  expect(problems).toEqual([]);
  expect(dag.nodes[2]).toMatchObject({ id: "buy", needs, after });
});

test.each([
  ["needs: [rsik]", "PLAN_UNKNOWN_STEP", 'Did you mean "risk"?'],
  ["after: [constructor]", "PLAN_UNKNOWN_STEP", "risk, hold"],
  ["if: steps.hol.output", "PLAN_UNKNOWN_STEP", 'Did you mean "hold"?'],
  ["if: steps.risk.outputs", "PLAN_UNKNOWN_FIELD", 'Did you mean "output"?'],
  ["if: steps.risk.amount", "PLAN_UNKNOWN_FIELD", "steps.risk.output.amount"],
  ["if: inputs.amont", "PLAN_UNKNOWN_INPUT", 'Did you mean "amount"?'],
  ["if: input.amount", "PLAN_EXPRESSION", 'Did you mean "inputs"?'],
  ["if: item", "PLAN_EXPRESSION", "that has each"],
  ["each: item", "PLAN_EXPRESSION", "that has each"],
  ["if: output", "PLAN_EXPRESSION", "only in expect"],
  ["if: run.user", "PLAN_EXPRESSION", "only run.id"],
  ["if: rond(1)", "PLAN_EXPRESSION", 'Did you mean "round"?'],
  ["if: trim(run.id)", "PLAN_EXPRESSION", "x.trim()"],
  ["if: true and false", "PLAN_EXPRESSION", "&&"],
  ['if: "${{ inputs.amount }} > 1"', "PLAN_EXPRESSION", "around the whole"],
  ['with: { a: "${{ inputs.amount }" }', "PLAN_EXPRESSION", "never closed"],
  ["with: hello", "PLAN_ARGUMENTS", "mapping"],
  ["if: size(steps) > 0", "PLAN_REFERENCE", "steps.ID.output"],
  ['if: "steps[inputs.amount].output"', "PLAN_REFERENCE", "computed"],
  ["if: earlier.r1", "PLAN_REFERENCE", "earlier.NAME.STEP"],
  ["needs: [buy]", "PLAN_CYCLE", "buy -> buy"],
  ["expect: steps.buy.output", "PLAN_CYCLE", "output or text alone"],
])("refuses { %s }", (fields, code, words) => {
  const { problems } = build(fields);
  expect(problems).toMatchObject([{ code, step: "buy", line: 5 }]);
  expect(said(problems)).toContain(words);
});

test("a cycle is named without the steps that merely wait on it", () => {
  const steps = {
    tail: { call: "x/y", needs: ["a"] },
    a: { call: "x/y", needs: ["b"] },
    b: { call: "x/y", after: ["c"] },
    c: { call: "x/y", if: "steps.a.output" },
  };
  expect(said(buildDag({ steps }).problems)).toContain("start: a -> b -> c -> a.");
});

test("the plan's output is checked too", () => {
  const { problems } = buildDag({ steps: { a: { call: "x/y" } }, output: { x: "${{ steps.b.output }}" } });
  expect(said(problems)).toContain('In "output.x" of the plan, there is no step "b"');
});

test("20,000 steps written backwards are a chain, and with one more edge a cycle", () => {
  const chain = (last: string[]) =>
    Array.from({ length: 20_000 }, (_, at) => [`s${at}`, { call: "x/y", needs: at < 19_999 ? [`s${at + 1}`] : last }]);
  expect(buildDag(readPlan({ steps: Object.fromEntries(chain([])) })).problems).toEqual([]);
  expect(said(buildDag({ steps: Object.fromEntries(chain(["s0"])) }).problems)).toMatch(/PLAN_CYCLE.* and 19989 more/);
});
