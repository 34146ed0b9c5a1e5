// The daily totals, and each holder's share of them. Both functions need a transaction around them.
import { addNumbers, compareNumbers, negated, numberOf, plainDigits } from "../../common/number.ts";
import type { Amount } from "../../plan/types.ts";
import { isCountable, periodOf, quoted, type Share, sharesOf } from "../rows.ts";
import type { Statements } from "./statements.ts";

function used(sql: Statements, key: string, day: string): string {
  const row = sql.of("SELECT used FROM daily_totals WHERE key = ? AND day = ?").get(key, day);
  return (row as { used: string } | undefined)?.used ?? "0";
}

function add(sql: Statements, key: string, day: string, amount: string): void {
  const sum = addNumbers(used(sql, key, day), amount);
  const total = compareNumbers(sum, 0) > 0 ? plainDigits(sum) : "0";
  sql.of("INSERT OR REPLACE INTO daily_totals VALUES (?, ?, ?)").run(key, day, total);
}

export function release(sql: Statements, holder: string): void {
  const shares = sql.of("SELECT * FROM daily_shares WHERE holder = ?").all(holder) as Share[];
  for (const { key, day, amount } of shares) add(sql, key, day, String(negated(numberOf(amount))));
  sql.of("DELETE FROM daily_shares WHERE holder = ?").run(holder);
}

export function reserve(sql: Statements, holder: string, day: string, amounts: readonly Amount[]): string | undefined {
  release(sql, holder);
  const exceeded = amounts.find(
    (one) =>
      !isCountable(one) ||
      compareNumbers(addNumbers(used(sql, quoted(one.key), periodOf(one, day)), one.amount), one.atMost) > 0,
  );
  if (exceeded) return exceeded.key;
  for (const { key, day: period, amount } of sharesOf(holder, day, amounts)) {
    add(sql, key, period, amount);
    sql.of("INSERT INTO daily_shares VALUES (?, ?, ?, ?)").run(holder, key, period, amount);
  }
  return undefined;
}
