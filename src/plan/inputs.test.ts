import { expect, test } from "vitest";
import { planOf, said } from "../../test/plan/support.ts";
import type { Json, JsonObject } from "../common/json.ts";
import { ExactNumber } from "../common/number.ts";
import { readNumber } from "./amounts.ts";
import { bindInputs, readAnswer } from "./inputs.ts";
import { isWholeToken } from "./tokens.ts";

test.each<[string[], Json | undefined]>([
  [["1000", "$1,000", " 1,000.00 ", "1000$", "+1000", "1000.000"], 1000],
  [["80.50", "$80.5"], 80.5],
  [["-$3", "$-3"], -3],
  [["0.125", ".125"], 0.125],
  [["1.000", "80,50", "1.000,50", "1.000.000", "0,125"], "ambiguous"],
  [["", "$", ".", "1k", "1e3", "0x10", "1 000", "1,0,0", "--1", "5 apples"], undefined],
  [["9007199254740993", "$9,007,199,254,740,993"], new ExactNumber("9007199254740993")],
  [["¥5,000", "5000€", "5000 JPY", "EUR 5", "5 euros", "R$5", "$5 CAD"], "foreign"],
])("readNumber %j", (texts, value) => {
  expect(texts.map((text) => readNumber(text))).toEqual(texts.map(() => value));
});

test.each<[JsonObject | undefined, Json, Json]>([
  [undefined, "12", "12"],
  [{}, "12", "12"],
  [{ type: "string" }, "007", "007"],
  [{ type: "number" }, "$1,000", 1000],
  [{ type: "number" }, "1e3", 1000],
  [{ minimum: 1 }, "5", 5],
  [{ type: "integer" }, "12345678901234567891", new ExactNumber("12345678901234567891")],
  [{ type: "string" }, new ExactNumber("12345678901234567891"), "12345678901234567891"],
  [{ type: "array" }, "[0.12345678901234567891]", [new ExactNumber("0.12345678901234567891")]],
  [{ type: "number", "x-currency": "JPY" }, "¥5,000", 5000],
  [{ type: "number", "x-currency": "EUR" }, "5 euros", 5],
  [{ type: "number", "x-currency": "THB" }, "฿5", 5],
  [{ type: "number", "x-currency": "CAD" }, "$5 cad", 5],
  [{ type: "boolean" }, "No", false],
  [{ enum: ["Low", "High"] }, "high", "High"],
  [{ enum: [1, 2] }, "2", 2],
  [{ type: "array" }, "[1]", [1]],
  [{ type: "array" }, '[{"a": {"a": "a"}}, {"a": 2}]', [{ a: { a: "a" } }, { a: 2 }]],
  [{ type: "string" }, '{"a": 1, "a": 2}', '{"a": 1, "a": 2}'],
  [{ type: "object" }, { a: 1 }, { a: 1 }],
])("readAnswer %j of %j", (schema, given, value) => {
  expect(readAnswer(schema, given)).toEqual({ ok: true, value });
});

test.each<[JsonObject, Json, string]>([
  [{ type: "number" }, "1.000", "ANSWER_AMBIGUOUS"],
  [{ type: "object" }, '{"amount": 20, "amount": 900}', '"amount" is given twice'],
  [{ type: "array" }, '[{"to": "a"}, {"to": "b", "\\u0074o": "c"}]', '"to" is given twice'],
  [{ type: "number" }, "lots", "must be number"],
  [{ type: "number" }, "1e999", "must be number"],
  [{ type: "integer" }, "1.5", "must be integer"],
  [{ type: "number", maximum: 10 }, "$11", "<= 10"],
  [{ type: "number" }, "¥5,000", "ANSWER_CURRENCY"],
  [{ type: "number", "x-currency": "EUR" }, "$5", "is not in EUR"],
  [{ type: "string", format: "password", minLength: 9 }, "plum", "The answer does not fit"],
  [{ maximum: 10 }, "lots", "must be a number"],
  [{ enum: ["brokerage"] }, "brokrage", 'Did you mean "brokerage"?'],
])("readAnswer %j refuses %j", (schema, given, words) => {
  const read = readAnswer(schema, given);
  expect(said(read.ok ? [] : [read.problem])).toContain(words);
});

test("bindInputs reads what is given, fills defaults and names the rest", () => {
  const inputs = "{ amount: { type: number }, to: { default: bob }, constructor: {}, n: { type: integer } }";
  const { plan } = planOf(`inputs: ${inputs}\nsteps: { a: { call: x/y } }`);
  const bound = bindInputs(plan, { amount: "$5", amuont: 1, n: "x" }, "request");
  expect(bound.inputs).toEqual({ amount: { value: 5, origins: ["request"] }, to: { value: "bob", origins: ["user"] } });
  expect(bound.missing).toEqual(["constructor"]);
  expect(said(bound.problems)).toMatch(/INPUT_UNKNOWN.*Did you mean "amount"\?\nINPUT_INVALID: Input "n"/);
});

test("whole tokens of a request", () => {
  const words = `Pay $1,000 (not -5) to Ann Lee's account, "bob@example.com", and read /tmp/a.txt.`;
  const whole: Json[] = [1000, "1000", "$1,000", -5, "Ann Lee", "bob@example.com", "/tmp/a.txt", "Pay"];
  const partial: Json[] = [
    100,
    1,
    0,
    5,
    "000",
    "An",
    "example.com",
    "bob",
    "/tmp",
    "/tmp/a",
    "ann",
    "",
    " ",
    true,
    null,
  ];
  expect(whole.filter((value) => !isWholeToken(value, words))).toEqual([]);
  expect(partial.filter((value) => isWholeToken(value, words))).toEqual([]);
});

test("each field of a form is read as a whole answer is", () => {
  const properties = { amount: { type: "number" }, id: { type: "integer" }, note: { type: "string" } };
  const read = (value: Json) => readAnswer({ type: "object", properties, required: ["amount"] }, value);
  expect(read({ amount: " $1,000 ", id: "12345678901234567891", note: "007" })).toEqual({
    ok: true,
    value: { amount: 1000, id: new ExactNumber("12345678901234567891"), note: "007" },
  });
  const cause = '"amount": "1.000 " is a different number in different countries.';
  expect(read({ amount: "1.000 " })).toMatchObject({ problem: { code: "ANSWER_AMBIGUOUS", cause } });
  expect(read({ id: "7" })).toMatchObject({ problem: { cause: expect.stringContaining("amount") } });
});
