// The daily totals, and each holder's share of them. Both functions need a transaction around them.
import { addAmounts } from "../../kernel/totals.ts";
import type { Amount } from "../../plan/types.ts";
import { quoted } from "./database.ts";
import type { Statements } from "./statements.ts";

function used(sql: Statements, key: string, day: string): number {
  const row = sql.of("SELECT used FROM totals WHERE key = ? AND day = ?").get(key, day) as { used: number } | undefined;
  return row?.used ?? 0;
}

function add(sql: Statements, key: string, day: string, amount: number): void {
  const sum = Math.max(0, addAmounts(used(sql, key, day), amount));
  sql.of("INSERT OR REPLACE INTO totals VALUES (?, ?, ?)").run(key, day, sum);
}

export function release(sql: Statements, holder: string): void {
  const shares = sql.of("SELECT * FROM shares WHERE holder = ?").all(holder);
  for (const { key, day, amount } of shares as { key: string; day: string; amount: number }[])
    add(sql, key, day, -amount);
  sql.of("DELETE FROM shares WHERE holder = ?").run(holder);
}

export function reserve(sql: Statements, holder: string, day: string, amounts: readonly Amount[]): string | undefined {
  release(sql, holder);
  const exceeded = amounts.find(({ key, amount, atMost }) => addAmounts(used(sql, quoted(key), day), amount) > atMost);
  if (exceeded) return exceeded.key;
  // Two rules that say the same share a key, and one share serves both.
  for (const [key, amount] of new Map(amounts.map(({ key, amount }) => [quoted(key), amount]))) {
    add(sql, key, day, amount);
    sql.of("INSERT INTO shares VALUES (?, ?, ?, ?)").run(holder, key, day, amount);
  }
  return undefined;
}
