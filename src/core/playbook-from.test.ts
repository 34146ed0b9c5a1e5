import { expect, test } from "vitest";
import { foldRequest, matchPhrases } from "./phrases.ts";
import { playbookFrom } from "./playbook-from.ts";

const pay = (args: object, more = {}) => ({ steps: { pay: { call: "bank/transfer", with: args, ...more } } });

const body = (plan: object) => ({ call: "host/steps", each: "[1, 2]", ...plan });

test("inputs also reach a body and an undo, and may stand only there", () => {
  const planOf = (to: unknown, amount: unknown, memo: unknown) => ({
    steps: {
      check: { call: "bank/risk", with: { to } },
      all: body(pay({ to, amount }, { undo: { call: "bank/refund", with: { from: to, amount, memo } } })),
    },
  });
  const { plan } = playbookFrom(planOf("bob", 75, "oops"), "pay bob 75, or refund with oops", []);
  expect(plan.phrases).toEqual(["pay {to} {amount}, or refund with {memo}"]);
  expect(plan.steps).toEqual(planOf("${{ inputs.to }}", "${{ inputs.amount }}", "${{ inputs.memo }}").steps);
});

test("what the request gave becomes inputs, and its phrase reads them back", () => {
  const request = "Pay bob $1,000.";
  const { plan, inputs } = playbookFrom(pay({ to: "bob", amount: 1000, memo: "For bob", limit: 1 }), request, []);
  expect(plan.phrases).toEqual(["Pay {to} {amount}."]);
  expect(plan.inputs).toEqual({ to: { type: "string" }, amount: { type: "number" } });
  expect(plan.steps.pay.with).toEqual({
    to: "${{ inputs.to }}",
    amount: "${{ inputs.amount }}",
    memo: "For ${{ inputs.to }}",
    limit: 1,
  });
  expect(Object.fromEntries(matchPhrases(plan, foldRequest(request)).slots)).toEqual(inputs);
});

test("a path is put together from the parts that were said, and references are left alone", () => {
  const steps = {
    old: { call: "files/read", with: { path: "a.txt" } },
    copy: { call: "files/write", with: { path: "old/a.txt", content: "${{ steps.old.text }}" } },
  };
  const { plan } = playbookFrom({ steps }, "copy a.txt into old", []);
  expect(plan.phrases).toEqual(["copy {path} into {path2}"]);
  expect(plan.steps.copy.with).toEqual({
    path: "${{ inputs.path2 }}/${{ inputs.path }}",
    content: "${{ steps.old.text }}",
  });
});

test.each([
  ["also in a condition", "pay 50 if I have it", pay({ amount: 50 }, { if: "steps.b.output.left >= 50" })],
  ["also in a sentence", "pay 50", pay({ amount: 50, memo: "Here is $50" })],
  [
    "also in a sum of its undo",
    "pay 50",
    pay({ amount: 50 }, { undo: { call: "bank/refund", with: { n: "${{ 50 - 1 }}" } } }),
  ],
  [
    "also in arguments that are one expression",
    "pay 50",
    pay({ n: 50 }, { undo: { call: "a/b", with: "${{ {'n': 50} }}" } }),
  ],
  ["also in an until", "await 50", pay({ amount: 50 }, { until: "output.left >= 50" })],
  ["also in the next page's arguments", "get 50", pay({ size: 50 }, { pages: { next: { skip: "args.skip + 50" } } })],
  [
    "also in a condition in a body",
    "pay 50",
    { steps: { ...pay({ n: 50 }).steps, all: body(pay({}, { if: "item > 50" })) } },
  ],
  ["said twice", "pay 50 to account 50", pay({ amount: 50, account: 50 })],
  ["only part of a word", "pay bobby", pay({ to: "bob" })],
])("a value that is %s stays fixed", (_, request, original) => {
  const { plan } = playbookFrom(original, request, []);
  expect(plan).toMatchObject({ phrases: [request], steps: original.steps });
  expect(plan.inputs).toBeUndefined();
});

test("an answer's value is asked for again, never kept", () => {
  const { plan } = playbookFrom(pay({ to: "bob", amount: 75 }), "pay bob", ["$75"]);
  expect(plan).toMatchObject({ phrases: ["pay {to}"], inputs: { amount: { type: "number" } } });
  expect(JSON.stringify(plan)).not.toContain("75");
});

test.each([
  ["pay bob", ["as much as last time"]],
  ["pay {bob}", []],
])("%j with the answers %j gets no phrase", (request, answers) => {
  expect(playbookFrom(pay({ to: "bob", amount: 75 }), request, answers).plan.phrases).toBeUndefined();
});
