// Daily totals. One lock orders every change, so that a total holds across workers.
import { addAmounts } from "../../kernel/totals.ts";
import type { Amount } from "../../plan/types.ts";
import type { Share } from "../sqlite/handover.ts";
import { lock, type Query } from "./database.ts";

async function usedOf(query: Query, key: string, day: string): Promise<number> {
  const sql = "SELECT used FROM hostproof.totals WHERE key = $1 AND day = $2";
  return (await query<{ used: number }>(sql, [key, day]))[0]?.used ?? 0;
}

async function add(query: Query, key: string, day: string, amount: number): Promise<void> {
  const used = Math.max(0, addAmounts(await usedOf(query, key, day), amount));
  const sql = "INSERT INTO hostproof.totals VALUES ($1, $2, $3) ON CONFLICT (key, day) DO UPDATE SET used = $3";
  await query(sql, [key, day, used]);
}

/** Gives back these holders' shares. */
export async function release(query: Query, holders: readonly string[]): Promise<void> {
  await lock(query, "totals");
  const sql = "DELETE FROM hostproof.shares WHERE holder = ANY($1) RETURNING key, day, amount";
  for (const { key, day, amount } of await query<{ key: string; day: string; amount: number }>(sql, [holders]))
    await add(query, key, day, -amount);
}

/** Counts in shares that another store granted, whatever the limits. Their keys are as stored. */
export async function addShares(query: Query, shares: readonly Share[]): Promise<void> {
  if (shares.length > 0) await lock(query, "totals");
  for (const { holder, key, day, amount } of shares) {
    await add(query, key, day, amount);
    await query("INSERT INTO hostproof.shares VALUES ($1, $2, $3, $4)", [holder, key, day, amount]);
  }
}

/** Adds to the day's totals, or returns the key of one that would be exceeded. Idempotent for a holder. */
export async function reserve(
  query: Query,
  holder: string,
  day: string,
  amounts: readonly Amount[],
): Promise<string | undefined> {
  await release(query, [holder]);
  for (const { key, amount, atMost } of amounts)
    if (addAmounts(await usedOf(query, JSON.stringify(key), day), amount) > atMost) return key;
  // Two rules that say the same share a key, and one share serves both.
  for (const [key, amount] of new Map(amounts.map(({ key, amount }) => [JSON.stringify(key), amount]))) {
    await add(query, key, day, amount);
    await query("INSERT INTO hostproof.shares VALUES ($1, $2, $3, $4)", [holder, key, day, amount]);
  }
  return undefined;
}
