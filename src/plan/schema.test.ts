import { expect, test } from "vitest";
import type { Json, JsonObject } from "../common/json.ts";
import { compileSchema } from "./schema.ts";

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
])("%s", (_, schema, good, bad, words) => {
  const compiled = compileSchema(schema);
  if (!compiled.ok) throw new Error(compiled.problem.cause);
  expect(compiled.value(good)).toBeUndefined();
  expect(compiled.value(bad)).toContain(words);
});

test.each<JsonObject>([
  { type: "text" },
  { $ref: "https://schemas.invalid/a.json" },
  { pattern: "(" },
  { required: "a" },
])("refuses %j", (schema) =>
  expect(compileSchema(schema)).toMatchObject({ ok: false, problem: { code: "SCHEMA_INVALID" } }),
);
