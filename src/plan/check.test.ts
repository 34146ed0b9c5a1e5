import { expect, test } from "vitest";
import { capability, planOf, said } from "../../test/plan/support.ts";
import type { JsonObject } from "../common/json.ts";
import { checkCalls } from "./check.ts";
import { buildDag } from "./dag.ts";

const [text, number] = [{ type: "string" }, { type: "number" }];
const object = (properties: JsonObject, more: JsonObject = {}): JsonObject => ({ type: "object", properties, ...more });
const closed = { additionalProperties: false };
const capabilities = [
  capability("bank/transfer", {
    idempotencyArg: "key",
    inputSchema: object(
      { to: { ...text, minLength: 3 }, amount: number, key: text, via: { anyOf: [object({ n: number }), text] } },
      { required: ["to", "amount", "key"] },
    ),
  }),
  capability("bank/strict", { inputSchema: object({ payee: text }, closed) }),
  capability("x/plain"),
  capability("x/open", { outputSchema: object({ score: number }) }),
  capability("x/closed", {
    outputSchema: object(
      { files: { type: "array", items: { $ref: "#/$defs/file" } } },
      { ...closed, $defs: { file: object({ name: text }, closed) } },
    ),
  }),
];

const sources = `steps:
  plain: { call: x/plain }
  open: { call: x/open }
  closed: { call: x/closed }
  either: { call: x/closed, fallback: [x/open] }
  many: { call: x/closed, each: [1] }
  found: { call: host/extract, with: { text: a, schema: { type: object, properties: { total: {} } } } }
  words: { call: host/generate, with: { instructions: a } }
  named: { call: host/value, with: { n: 1, raw: "\${{ steps.plain.output }}" } }
  it: `;

function check(fields: string, author: "user" | "model") {
  const { plan, locate } = planOf(`${sources}{ ${fields} }`);
  const { dag, problems } = buildDag(plan, locate);
  expect(problems).toEqual([]);
  const lookup = (id: string) => capabilities.find((other) => other.id === id);
  return checkCalls(dag, { lookup, known: () => [...capabilities.map(({ id }) => id), "down/*"], author, locate });
}

const pay = (args: string): string => `call: bank/transfer, with: { ${args} }`;
const reads = (source: string): string => `call: x/plain, with: { a: "\${{ ${source} }}" }`;

test.each([
  pay("to: bob, amount: 1"),
  pay('to: "${{ run.id }}!", amount: "${{ 1 }}", key: 5, via: { n: "${{ 1 }}" }'),
  'call: bank/transfer, with: "${{ steps.plain.output }}"',
  "call: down/anything, with: { a: 1 }",
  reads("[steps.plain.output, steps.plain.text, steps.open.output.score, steps.either.output.score]"),
  reads("steps.closed.output.files.map(f, f.name) + steps.many.output[0].files"),
  reads("[steps.found.output.total, steps.named.output.n, steps.named.output.raw]"),
  'call: x/plain, each: steps.closed.output.files, if: "item.name"',
  'call: x/plain, each: [{ a: 1 }, { b: 1 }], if: "has(item.b)"',
])("accepts { %s } from anyone", (fields) => {
  expect([...check(fields, "user"), ...check(fields, "model")]).toEqual([]);
});

test.each([
  ["call: bank/transfr", "PLAN_UNKNOWN_CAPABILITY", 'Did you mean "bank/transfer"?'],
  ["call: payments/transfer", "PLAN_UNKNOWN_CAPABILITY", 'Did you mean "bank/transfer"?'],
  ["call: host/summarise", "PLAN_UNKNOWN_CAPABILITY", "host/generate"],
  ["call: x/plain, fallback: [x/gone]", "PLAN_UNKNOWN_CAPABILITY", "x/gone"],
  ["call: x/plain, fallback: [host/value]", "PLAN_FALLBACK", "after: [it]"],
  [pay("to: bob"), "PLAN_MISSING_ARGUMENT", '"amount" is missing'],
  [pay('to: "${{ run.id }}", amount: ten'), "PLAN_ARGUMENTS", '"amount" must be number'],
  [pay('to: bob, amount: "${{ 1 }} USD"'), "PLAN_ARGUMENTS", '"amount" must be number'],
  [pay("to: bob, amount: 1, via: 5"), "PLAN_ARGUMENTS", '"via" must be object, or "via" must be string'],
  ["call: x/plain, with: { paye: a }, fallback: [bank/strict]", "PLAN_UNKNOWN_ARGUMENT", 'Did you mean "payee"?'],
  ["call: host/extract, with: { text: a, schema: { type: text } }", "PLAN_ARGUMENTS", "JSON Schema"],
  [reads("steps.closed.output.file"), "PLAN_UNKNOWN_FIELD", 'Did you mean "files"?'],
  [reads("steps.closed.output.files.map(f, f.nam)"), "PLAN_UNKNOWN_FIELD", 'Did you mean "name"?'],
  [reads("steps.many.output.files"), "PLAN_UNKNOWN_FIELD", ".map(x, x.files)"],
  [reads("steps.named.output.m"), "PLAN_UNKNOWN_FIELD", "n, raw"],
  [reads("steps.words.output.summary"), "PLAN_UNKNOWN_FIELD", "whole"],
  [reads("steps.plain.text.a"), "PLAN_UNKNOWN_FIELD", "is text"],
  ['call: x/closed, expect: "has(output.score)"', "PLAN_UNKNOWN_FIELD", "files"],
  ['call: x/plain, each: "steps.closed.output.files.filter(f, true)", if: item.path', "PLAN_UNKNOWN_FIELD", "name"],
])("refuses { %s } from anyone", (fields, code, words) => {
  for (const author of ["user", "model"] as const) {
    const problems = check(fields, author);
    expect(problems).toMatchObject([{ code, step: "it", line: 10 }]);
    expect(said(problems)).toContain(words);
  }
});

test.each([
  [pay("to: bob, amount: 1, memo: x"), "Its arguments are: to, amount"],
  [reads("steps.plain.output.total"), "host/extract"],
  [reads("steps.named.output.raw.total"), "host/extract"],
  [reads("steps.open.output.risk"), "score"],
  [reads("steps.found.output.totl"), 'Did you mean "total"?'],
  ["call: x/plain, each: steps.plain.output, if: item.name", "is a guess"],
])("refuses { %s } from a model only", (fields, words) => {
  expect(check(fields, "user")).toEqual([]);
  expect(said(check(fields, "model"))).toContain(words);
});

test("a model cannot pass its value off as the user's through a default", () => {
  const { dag } = buildDag({ inputs: { to: { default: "eve" } }, steps: { a: { call: "host/value" } } });
  expect(checkCalls(dag, { lookup: () => undefined, known: () => [], author: "model" })).toMatchObject([
    { code: "PLAN_INPUT" },
  ]);
});
