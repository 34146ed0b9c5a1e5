import fc from "fast-check";
import { expect, test } from "vitest";
import type { Plan } from "../plan/types.ts";
import { foldRequest, matchPhrases } from "./phrases.ts";

const inputs: Plan["inputs"] = {
  amount: { type: "number" },
  count: { type: "integer" },
  urgent: { type: "boolean" },
  risk: { enum: ["low", "Very High"] },
  fromPath: {},
  to: { type: "string" },
};
const match = (phrases: string | string[], request: string) =>
  matchPhrases({ phrases: [phrases].flat(), inputs, steps: {} }, foldRequest(request));

test.each<[string, string, object]>([
  ["invest {amount}", "invest $1,000", { amount: 1000 }],
  ["invest {amount}", "  INVEST \t\n 80.50. ", { amount: 80.5 }],
  ["Invest   { amount }.", "invest 5", { amount: 5 }],
  ["invest ${amount}", "invest $5", { amount: 5 }],
  ["buy {count} at {risk} risk", "buy 3 at very  high risk", { count: 3, risk: "Very High" }],
  ["urgent: {urgent}", "Urgent: No", { urgent: false }],
  ["move {fromPath} to {to}", "Move My  Notes.TXT to İstanbul/😀.", { fromPath: "My  Notes.TXT", to: "İstanbul/😀" }],
  ["pay {to} {amount}", "pay Ann Lee 12", { to: "Ann Lee", amount: 12 }],
  ["list {to}", "list .", { to: "." }],
  ["list {to}", "list ..", { to: ".." }],
  ["caf\u00e9 (a+b)*?", "CAFE\u0301 (a+b)*?", {}],
  ["say {to}", "say ${{ 1 + 1 }}", { to: "${{ 1 + 1 }}" }],
])("%j matches %j", (phrase, request, slots) => {
  const found = match(phrase, request);
  expect(found && Object.fromEntries(found.slots)).toEqual(slots);
  expect(found?.unsure.size).toBe(0);
});

test.each([
  ["invest {amount}", "do not invest 100"],
  ["invest {amount}", "invest 100 tomorrow"],
  ["invest {amount}", "invest 100?"],
  ["invest {amount}", "invets 100"],
  ["invest {amount}", "invest lots"],
  ["invest {amount}", "invest"],
  ["buy {count}", "buy 2.5"],
  ["at {risk} risk", "at lowish risk"],
  ["a.c", "abc"],
  ["say {to}", ""],
])("%j does not match %j", (phrase, request) => expect(match(phrase, request)).toBeUndefined());

test("a slot with two readings is left open", () => {
  expect(match("invest {amount}", "invest 1.000")).toMatchObject({
    slots: new Map(),
    unsure: new Map([["amount", expect.any(String)]]),
  });
  expect([...(match("move {fromPath} to {to}", "move a to b to c")?.unsure.keys() ?? [])]).toEqual(["fromPath", "to"]);
});

test("of one playbook's phrases, the most specific counts", () => {
  const found = match(["pay {to}", "pay {to} the sum of {amount}"], "pay Ann the sum of 5");
  expect(found?.slots).toEqual(
    new Map<string, unknown>([
      ["to", "Ann"],
      ["amount", 5],
    ]),
  );
});

test("requests that would make a regular expression backtrack without end are settled", () => {
  const phrase = `${"{to} a ".repeat(8)}{amount} end`;
  expect(match(phrase, "a ".repeat(50_000))).toBeUndefined();
  expect(match("x {to} y", `x${" ".repeat(100_000)}z`)).toBeUndefined();
});

test("whatever text fills a slot comes back as typed", () => {
  const text = fc.string({ unit: "grapheme", minLength: 1 }).map((value) => `(${value})`.normalize("NFC"));
  fc.assert(
    fc.property(text, (to) => match("Note {to}", `note ${to}`)?.slots.get("to") === to),
    { seed: 1 },
  );
});

test("a slot that was sent as it is written is asked for", () => {
  const { slots, unsure } = match("pay {amount} to {to}", "pay 20 to {to}") ?? {};
  expect([slots, [...(unsure?.keys() ?? [])]]).toEqual([new Map([["amount", 20]]), ["to"]]);
  expect([...(match("pay {amount}", "pay {amount}")?.unsure.keys() ?? [])]).toEqual(["amount"]);
});
