import fc from "fast-check";
import { expect, test } from "vitest";
import { volatilityOf } from "../../examples/financial-planner/agents/advisor.ts";
import { budgetOf } from "../../examples/financial-planner/bank/budget.ts";
import { accounts, Ledger } from "../../examples/financial-planner/bank/ledger.ts";
import { formatCents, split, sum, toCents } from "../../examples/financial-planner/money.ts";
import { project } from "../support/cli.ts";

test("money is whole cents", () => {
  expect([0.07, 19.99, 1234567.89].map(toCents)).toEqual([7, 1999, 123456789]);
  expect(() => toCents(10.005)).toThrow("whole number of cents");
  expect([5, -123456789].map(formatCents)).toEqual(["$0.05", "-$1,234,567.89"]);
});

test("a split loses no cent", () => {
  const parts = fc.array(fc.integer({ min: 1, max: 1000 }), { minLength: 1, maxLength: 6 });
  const property = fc.property(fc.nat(), parts, (cents, sizes) => {
    const weights = sizes.map((size) => size / sum(sizes));
    const shares = split(cents, weights);
    expect(sum(shares)).toBe(cents);
    for (const [at, share] of shares.entries()) expect(Math.abs(share - cents * (weights[at] ?? 0))).toBeLessThan(1.01);
  });
  fc.assert(property, { seed: 1 });
});

test("a budget is the average month", () => {
  const budget = budgetOf([
    ["2026-01-01", "salary", 100_000],
    ["2026-01-09", "food", -10_001],
    ["2026-02-01", "salary", 120_000],
    ["2026-02-09", "food", -20_001],
  ]);
  expect(budget).toMatchObject({ income: 1100, spending: 150.01, surplus: 949.99 });
});

test("volatility is the yearly sample deviation", () => {
  expect(volatilityOf([0.01, 0.02, 0.03])).toBeCloseTo(0.01 * Math.sqrt(12), 12);
});

test("the bank pays once for a key, but twice for a reference: it would not hide a host that sent twice", () => {
  const ledger = new Ledger(project().dir);
  ledger.payday();
  const order = { to: accounts.brokerage, cents: 100, reference: "same", memo: "" };
  expect(["a", "a", "b"].map((key) => ledger.transfer({ ...order, key }).id)).toEqual([2, 2, 3]);
  expect(ledger.balanceCents(accounts.brokerage)).toBe(200);
  ledger.close();
});
