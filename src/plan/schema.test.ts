import { expect, test } from "vitest";
import type { Json, JsonObject } from "../common/json.ts";
import { parseJson as exact } from "../common/json.ts";
import { compileSchema, schemaProblem } from "./schema.ts";

const draft = (name: string): string => `http://json-schema.org/draft${name}/schema#`;
const number = { type: "number" };

test.each<[string, JsonObject, Json, Json, string]>([
  ["draft-07 tuples", { $schema: draft("-07"), items: [number] }, [1, "a"], ["a"], '"0" must be number'],
  ["2020-12 tuples", { $schema: draft("/2020-12"), prefixItems: [number] }, [1, "a"], ["a"], "must be number"],
  ["2019-09", { $schema: draft("/2019-09"), unevaluatedProperties: false }, {}, { a: 1 }, '"a" is not allowed'],
  ["no dialect, old tuples", { items: [number] }, [1], ["a"], "must be number"],
  ["draft-04", { $schema: draft("-04"), id: "x", minimum: 0, exclusiveMinimum: true }, 1, 0, "> 0"],
  [
    "OpenAPI 3.0",
    { properties: { a: { ...number, nullable: true }, b: { nullable: true } } },
    { a: null },
    { a: "" },
    "number",
  ],
  [
    "a field named like a keyword",
    { properties: { id: number, nullable: number } },
    { id: 1 },
    { nullable: "" },
    "number",
  ],
  ["unknown keywords and formats", { ...number, format: "json", "x-mcp-header": "a" }, 1, "a", "number"],
  ["known formats", { format: "date" }, "2024-02-29", "2023-02-29", "date"],
  ["loose patterns", { pattern: "^a\\-\\_$" }, "a-_", "b", "pattern"],
  ["cents", { multipleOf: 0.01 }, 0.07, 0.075, "multiple"],
  ["inherited names", { required: ["constructor"] }, { constructor: 1 } as Json, {}, '"constructor" is missing'],
  [
    "references",
    { $defs: { n: number }, anyOf: [{ $ref: "#/$defs/n" }, { enum: ["x"] }] },
    1,
    "a",
    'number, or the value must be "x"',
  ],
  ["an $id", { $id: "urn:x:same", ...number }, 1, "a", "number"],
  ["the same $id again", { $id: "urn:x:same", type: "string" }, "a", 1, "string"],
  ["$async, which would pass everything", { $async: true, ...number }, 1, "a", "number"],
  ["Python's groups", { pattern: "\\A(?P<n>a+)\\Z" }, "aa", "ab", "pattern"],
  ["Python's backreferences", { pattern: "(?i)^(?P<n>a)(?P=n)$" }, "aA", "ab", "pattern"],
  ["Go's classes", { pattern: "^[[:alpha:]]+\\z" }, "ab", "a1", "pattern"],
  ["lookahead", { pattern: "^(?!x)\\w+$" }, "ax", "xa", "pattern"],
  ["a pattern that backtracking would never end", { pattern: "^(a+)+$" }, "aa", `${"a".repeat(50)}!`, "pattern"],
  ["a pattern that no engine reads", { type: "string", pattern: "(" }, "a", 1, "string"],
  ["nullable beside allOf", { nullable: true, allOf: [number] }, null, "a", "number"],
  ["nullable beside $ref", { nullable: true, $ref: "#/$defs/n", $defs: { n: number } }, null, "a", "number"],
  ["nullable beside enum", { nullable: true, type: "string", enum: ["a"] }, null, "b", '"a"'],
  [
    "long integers",
    { type: "integer", minimum: 0 },
    exact("12345678901234567891"),
    exact("12345678901234567891.5"),
    "integer",
  ],
  [
    "exact bounds",
    { maximum: exact("9223372036854775807") },
    exact("9223372036854775807"),
    exact("9223372036854775808"),
    "<= 9223372036854775807",
  ],
  [
    "a bound just missed",
    { items: { maximum: 1 } },
    exact("[0.99999999999999999999]"),
    exact("[1.00000000000000000001]"),
    "<= 1",
  ],
  [
    "exact choices",
    { enum: exact("[9007199254740993]") },
    exact("9007199254740993.0"),
    exact("9007199254740992"),
    "9007199254740993",
  ],
  ["exact multiples", { multipleOf: 2 }, exact("9007199254740994"), exact("9007199254740993"), "multiple"],
  [
    "ids that differ at the end",
    { uniqueItems: true },
    exact("[9007199254740993, 9007199254740992]"),
    [{ a: 1 }, { a: 1 }],
    "duplicate",
  ],
])("%s", (_, schema, good, bad, words) => {
  const compiled = compileSchema(schema);
  if (!compiled.ok) throw new Error(compiled.problem.cause);
  expect(compiled.value(good)).toBeUndefined();
  expect(compiled.value(bad)).toContain(words);
});

test.each<JsonObject>([{ type: "text" }, { $ref: "https://schemas.invalid/a.json" }, { required: "a" }])(
  "refuses %j",
  (schema) => {
    expect(compileSchema(schema)).toMatchObject({ ok: false, problem: { code: "SCHEMA_INVALID" } });
    expect(schemaProblem(schema)?.code).toBe("SCHEMA_INVALID");
  },
);

test("of many definitions, only those that a value reaches are compiled", () => {
  const link = (at: number) => ({ properties: { n: { maximum: 1 }, next: { $ref: `#/$defs/d${at + 1}` } } });
  const $defs = {
    ...Object.fromEntries([...Array(30).keys()].map((at) => [`d${at}`, link(at)])),
    d30: { type: "text" },
  };
  const compiled = compileSchema({ $defs, $ref: "#/$defs/d0" });
  if (!compiled.ok) throw new Error(compiled.problem.cause);
  expect(compiled.value({ next: { next: { n: 1 } } })).toBeUndefined();
  expect(compiled.value(exact('{ "next": { "next": { "n": 1.00000000000000000001 } } }'))).toBe(
    '"next.next.n" must be <= 1',
  );
});
