import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { planOf, problemsOf, said } from "../../test/plan/support.ts";
import { ruleSchema } from "../policy/rules.ts";
import { planSchema, readPlan } from "./format.ts";

const step = "steps:\n  a:\n    call: x/y\n";

test.each([
  [`${step}    need: [b]`, "PLAN_UNKNOWN_KEY", 4, 'Did you mean "needs"?'],
  [`${step}    colour: red`, "PLAN_UNKNOWN_KEY", 4, "The keys here are: call, description, with"],
  ["steps:\n  a:\n    cal: x/y", "PLAN_UNKNOWN_KEY", 3, 'Did you mean "call"?'],
  ["steps:\n  a: {}", "PLAN_MISSING", 2, "such as bank/transfer"],
  ["name: x", "PLAN_MISSING", 1, '"steps" is missing'],
  ["steps: {}", "PLAN_EMPTY", 1, "no steps"],
  ["steps:\n  - call: x/y", "PLAN_INVALID", 1, "must be a mapping, but it is a list"],
  ["", "PLAN_INVALID", 1, "The plan must be a mapping, but it is empty"],
  ["steps:\n  a-b: { call: x/y }", "PLAN_INVALID", 2, "letters, digits and _"],
  ["steps:\n  a: { call: transfer }", "PLAN_INVALID", 2, "entity/name"],
  ["steps:\n  __proto__: { call: 1 }", "PLAN_INVALID", 2, "entity/name"],
  [`${step}    needs: b`, "PLAN_INVALID", 4, "as in [a, b]"],
  [`${step}    with: [1]`, "PLAN_INVALID", 4, "must be a mapping or text"],
  [`${step}    timeout: 30`, "PLAN_INVALID", 4, "such as 30s"],
  [`${step}    timeout: soon`, "PLAN_INVALID", 4, "a number and a unit"],
  [`${step}    timeout: 0s`, "PLAN_INVALID", 4, "more than 0"],
  [`${step}    timeout: 99d`, "PLAN_INVALID", 4, "at most 24d"],
  [`${step}    retries: -1`, "PLAN_INVALID", 4, "at least 0"],
  [`${step}version: 2`, "PLAN_VERSION", 4, "Upgrade"],
  [`${step}inputs: { n: { type: numbr } }`, "PLAN_INVALID", 4, 'Did you mean "number"?'],
  [`${step}inputs: { n: { type: number, default: x } }`, "PLAN_INPUT", 4, "must be number"],
  [`${step}inputs: { n: { minimum: 2, maximum: 1 } }`, "PLAN_INPUT", 4, "above its maximum"],
  [`${step}inputs: { amount: {} }\nphrases: ["pay {amont}"]`, "PLAN_UNKNOWN_INPUT", 5, 'Did you mean "amount"?'],
])("refuses %j", (text, code, line, words) => {
  const problems = problemsOf(() => planOf(text));
  expect(problems).toMatchObject([{ code, file: "plan.yaml", line }]);
  expect(said(problems)).toContain(words);
});

test("a plan reads back from itself and from a printed Run, less its $schema", () => {
  const { plan } = planOf(`$schema: x\nversion: 1\n${step}    with: { __proto__: 1, constructor: [null] }`);
  const printed = '{"version":1,"steps":{"a":{"call":"x/y","with":{"__proto__":1,"constructor":[null]}}}}';
  expect(JSON.stringify(plan)).toBe(printed);
  expect(JSON.stringify(planOf(printed).plan)).toBe(printed);
  expect(JSON.stringify(planOf(`{"run":"r","status":"completed","plan":${printed}}`).plan)).toBe(printed);
});

test("a program's plan is copied, and must be JSON", () => {
  const withArgs = (args: unknown): unknown => ({ steps: { a: { call: "x/y", with: args, if: undefined } } });
  const args = { n: 1 };
  const plan = readPlan(withArgs(args));
  args.n = 2;
  expect(plan).toStrictEqual({ steps: { a: { call: "x/y", with: { n: 1 } } } });
  for (const n of [Number.NaN, new Date(), () => 1, [undefined]]) {
    expect(said(problemsOf(() => readPlan(withArgs({ n }))))).toMatch(/"steps.a.with.n.*" is not a JSON value/);
  }
  const loop: Record<string, unknown> = {};
  loop.self = loop;
  expect(problemsOf(() => readPlan(withArgs(loop)))).toMatchObject([{ code: "FILE_TOO_DEEP" }]);
});

test.each([planSchema, ruleSchema])("every key has a description for editors", (schema) => {
  const undescribed: string[] = [];
  JSON.stringify(z.toJSONSchema(schema), (key, value) => {
    if (key !== "properties") return value;
    undescribed.push(...Object.keys(value).filter((name) => !value[name].description));
    return value;
  });
  expect(undescribed).toEqual([]);
});

test("the compiled schema, which lets a plan pass, agrees with the one that explains a fault", () => {
  const compiled = z.compile(planSchema);
  const words = fc.constantFrom("x/y", "x", "30s", "0s", "99d", "", "number", "a-b");
  const value = fc.oneof(words, fc.array(words), fc.integer({ min: -1, max: 200 }), fc.jsonValue({ maxDepth: 1 }));
  const some = (schema) => fc.dictionary(fc.constantFrom(...Object.keys(schema.shape), "other"), value, { maxKeys: 1 });
  const { steps, inputs } = planSchema.shape;
  const parts = [some(planSchema), some(steps.valueType), some(inputs.unwrap().valueType), fc.constantFrom("a", "1")];
  const verdicts = fc.sample(fc.tuple(...parts), { seed: 1, numRuns: 5000 }).map(([top, ofStep, ofInput, id]) => {
    const plan = { steps: { [id]: { call: "x/y", ...ofStep } }, inputs: { n: { ...ofInput } }, ...top };
    const { success } = planSchema.safeParse(plan);
    expect(z.validate(compiled, plan), JSON.stringify(plan)).toBe(success);
    return success;
  });
  expect(new Set(verdicts).size).toBe(2);
});
