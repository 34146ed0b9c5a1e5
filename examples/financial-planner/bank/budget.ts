import { formatCents, sum, toDollars } from "../money.ts";
import type { Transaction } from "../sample-data.ts";

export interface Budget {
  income: number;
  spending: number;
  surplus: number;
  categories: { name: string; amount: number }[];
  summary: string;
}

/** The average month of a statement, in dollars. */
export function budgetOf(statement: Transaction[]): Budget {
  const months = new Set(statement.map(([date]) => date.slice(0, 7))).size;
  const totals = new Map<string, number>();
  for (const [, category, cents] of statement) totals.set(category, (totals.get(category) ?? 0) + cents);
  const monthly = [...totals].map(([name, cents]) => ({ name, cents: Math.round(cents / months) }));
  const costs = monthly.filter(({ cents }) => cents < 0).sort((a, b) => a.cents - b.cents);
  const income = sum(monthly.map(({ cents }) => Math.max(cents, 0)));
  const spending = -sum(costs.map(({ cents }) => cents));
  return {
    income: toDollars(income),
    spending: toDollars(spending),
    surplus: toDollars(income - spending),
    categories: costs.map(({ name, cents }) => ({ name, amount: toDollars(-cents) })),
    summary:
      `${formatCents(income)} in and ${formatCents(spending)} out a month leaves ${formatCents(income - spending)} ` +
      `(${costs.map(({ name, cents }) => `${name} ${formatCents(-cents)}`).join(", ")}).`,
  };
}
