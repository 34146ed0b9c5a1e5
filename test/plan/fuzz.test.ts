import fc from "fast-check";
import { expect, test } from "vitest";
import type { Json } from "../../src/common/json.ts";
import { checkCalls } from "../../src/plan/check.ts";
import { buildDag } from "../../src/plan/dag.ts";
import { readPlan } from "../../src/plan/format.ts";
import type { Plan, Rule } from "../../src/plan/types.ts";
import { createEvaluator } from "../../src/policy/evaluator.ts";
import { judgePlan } from "../../src/policy/judge.ts";
import { capability, completed, problemsOf, requestOf, scopeOf } from "./support.ts";

const json = fc.jsonValue({ maxDepth: 2 }) as fc.Arbitrary<Json>;
const ids = fc.constantFrom("a", "b", "constructor", "__proto__");
const atoms = [
  "steps.a.output",
  "steps.b.output.x",
  "inputs.n",
  "item",
  "index",
  "1",
  "2.5",
  "'x'",
  "null",
  "true",
  "[]",
  "{}",
];
const joints = [
  ..."+-*/%<.,?:()[]{}!'\"",
  ".?x",
  "==",
  "&&",
  " in ",
  ".map(x,",
  "has(",
  "json(",
  "round(",
  ".size()",
  "}}",
  "${{",
];
const soup = fc.array(fc.constantFrom(...atoms, ...joints), { maxLength: 8 }).map((parts) => parts.join(""));
const source = fc.oneof(fc.constantFrom(...atoms), soup);
const template = source.map((text) => `\${{ ${text} }}`);
const calls = fc.constantFrom("x/y", "x/z", "host/value", "host/extract", "host/ask");
const rules: Rule[] = [
  { call: "x/*", require: "args.n < 2", origin: { "n.x": ["user"] }, total: { of: "args.n", atMost: 3 } },
  { call: "x/y", precededBy: "x/z" },
  { neverTogether: ["x/y", "host/ask"] },
];

/** A failure of ours that was caught and passed off as the user's. */
const leak = /Cannot read prop|is not a function|is not iterable|call stack/;

test("any plan gives problems or passes, at every stage", () => {
  const step = fc.record(
    {
      call: calls,
      with: fc.oneof(
        template,
        fc.dictionary(fc.constantFrom("n", "schema", "text", "prompt"), fc.oneof(json, template)),
      ),
      needs: fc.array(ids, { maxLength: 1 }),
      after: fc.array(ids, { maxLength: 1 }),
      if: source,
      each: fc.oneof(source, fc.array(fc.oneof(json, template), { maxLength: 2 })),
      expect: source,
      fallback: fc.array(calls, { maxLength: 1 }),
    },
    { requiredKeys: ["call"] },
  );
  const plans = fc.record({
    inputs: fc.constant({ n: {} }),
    steps: fc.dictionary(ids, fc.oneof({ weight: 20, arbitrary: step }, json)),
  });
  let judged = 0;
  fc.assert(
    fc.property(
      fc.oneof({ weight: 20, arbitrary: plans }, json),
      json,
      fc.constantFrom("user", "model"),
      (value, data, author) => {
        if (problemsOf(() => readPlan(value)).length > 0) return;
        const { dag, problems } = buildDag(readPlan(value));
        const scope = scopeOf(
          { a: completed(data, "x/y") },
          { author, inputs: { n: { value: data, origins: ["user"] } } },
        );
        const lookup = (id: string) => capability(id, { outputSchema: { properties: { x: data } } });
        const found: unknown[] = [problems, checkCalls(dag, { lookup, known: () => [], author })];
        found.push(judgePlan(dag, rules, { lookup, scope, user: "ann", marks: [] }));
        for (const node of dag.nodes) found.push(createEvaluator(rules).gate(requestOf(node.step, { scope })).problem);
        expect(JSON.stringify(found)).not.toMatch(leak);
        judged++;
      },
    ),
    { seed: 4, numRuns: 1500 },
  );
  expect(judged).toBeGreaterThan(700);
});

test("any expression gives plain JSON or a problem", () => {
  fc.assert(
    fc.property(fc.oneof(template, fc.string()), json, (text, data) => {
      const result = createEvaluator([]).output(text, scopeOf({ a: completed(data) }));
      expect(JSON.parse(JSON.stringify(result))).toEqual(result);
      expect(JSON.stringify(result)).not.toMatch(leak);
    }),
    { seed: 5, numRuns: 4000 },
  );
});

test("what judgePlan refuses for its arguments, the gate refuses too", () => {
  const amount = fc.constantFrom<Json>(
    1,
    9,
    "x",
    "${{ inputs.n }}",
    "${{ steps.a.output }}",
    "${{ inputs.n + steps.a.output }}",
  );
  const rule = fc.constantFrom<Rule[]>(
    { require: "args.n < 5" },
    { require: "args.n < args.m" },
    { require: "!has(args.m) || size(args) > 1 && args.m == 1" },
    { origin: { n: ["user"] } },
    { origin: { m: ["x/read"] } },
    { total: { of: "args.n", atMost: 100, by: "args.m" } },
  );
  let refused = 0;
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom("n", "m"), amount), rule, fc.nat(9), fc.nat(9), (args, form, n, read) => {
      const policy = [{ call: "x/pay", ...form }];
      const step = { call: "x/pay", with: args };
      const plan: Plan = { inputs: { n: {} }, steps: { a: { call: "x/read" }, pay: step } };
      const scope = scopeOf({ a: completed(read, "x/read") }, { inputs: { n: { value: n, origins: ["user"] } } });
      if (judgePlan(buildDag(plan).dag, policy, { lookup: capability, scope, user: "ann", marks: [] }).length === 0)
        return;
      refused++;
      expect(createEvaluator(policy).gate(requestOf(step, { scope })).evaluation.kind).toBe("refused");
    }),
    { seed: 6, numRuns: 1000 },
  );
  expect(refused).toBeGreaterThan(100);
});
