import { expect, test } from "vitest";
import type { Json, JsonObject } from "../common/json.ts";
import { readAnswer } from "./inputs.ts";
import { asksForPassword, passwordsIn } from "./passwords.ts";

const password = { type: "string", format: "password" };

test.each<[JsonObject, Json]>([
  [{ type: "string", writeOnly: true }, "plum"],
  [{ anyOf: [password, { type: "null" }] }, "plum"],
  [{ type: "array", prefixItems: [password] }, ["plum"]],
  [
    { type: "object", properties: { user: {} }, additionalProperties: password },
    { user: "ann", p: "plum" },
  ],
  [
    { type: "object", properties: { p: { $ref: "#/$defs/p" }, next: { $ref: "#" } }, $defs: { p: password } },
    { user: "ann", next: { p: "plum" } },
  ],
])("%j asks for a password, which no refusal quotes", (schema, answer) => {
  expect([asksForPassword(schema), passwordsIn(schema, answer)]).toEqual([true, ["plum"]]);
  expect(readAnswer(schema, 7391)).toMatchObject({ problem: { cause: expect.stringMatching(/^The answer /) } });
});

test("a field that is only named like the keyword is no password", () => {
  const schema = { properties: { format: { const: "password" }, self: { $ref: "#" } } };
  expect([asksForPassword(schema), passwordsIn(schema, { format: "password" })]).toEqual([false, []]);
});
