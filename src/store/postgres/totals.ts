// Daily totals. One lock orders every change, so that a total holds across workers. Take it BEFORE any run's row.
import { addNumbers, compareNumbers } from "../../common/number.ts";
import type { Amount } from "../../plan/types.ts";
import { isCountable, periodOf, quoted, type Share, sharesOf } from "../rows.ts";
import { lock, type Query } from "./database.ts";

export const lockTotals = (query: Query): Promise<unknown> => lock(query, "totals");

/** Gives back these holders' shares. Needs the lock. */
export async function release(query: Query, holders: readonly string[]): Promise<void> {
  const sql = `WITH freed AS (DELETE FROM hostproof.daily_shares WHERE holder = ANY($1) RETURNING key, day, amount)
               UPDATE hostproof.daily_totals AS total SET used = greatest(0, used - amount)
               FROM (SELECT key, day, sum(amount) AS amount FROM freed GROUP BY key, day) AS share
               WHERE total.key = share.key AND total.day = share.day`;
  await query(sql, [holders]);
}

/** Counts in these shares, whatever the limits. Needs the lock. */
export async function addShares(query: Query, shares: readonly Share[]): Promise<void> {
  const sql = `WITH share AS (INSERT INTO hostproof.daily_shares VALUES ($1, $2, $3, $4))
               INSERT INTO hostproof.daily_totals AS total VALUES ($2, $3, greatest(0, $4::numeric))
               ON CONFLICT (key, day) DO UPDATE SET used = greatest(0, total.used + $4::numeric)`;
  for (const { holder, key, day, amount } of shares) await query(sql, [holder, key, day, amount]);
}

/** Adds to the day's totals, or returns the key of one that would be exceeded. Needs the lock. */
export async function reserve(
  query: Query,
  holder: string,
  day: string,
  amounts: readonly Amount[],
): Promise<string | undefined> {
  await release(query, [holder]);
  const sql =
    "SELECT key, used FROM hostproof.daily_totals WHERE (key, day) IN (SELECT * FROM unnest($1::text[], $2::text[]))";
  const rows = await query<{ key: string; used: string }>(sql, [
    amounts.map(({ key }) => quoted(key)),
    amounts.map((one) => periodOf(one, day)),
  ]);
  const used = new Map(rows.map(({ key, used }) => [key, used]));
  const exceeded = amounts.find(
    (one) =>
      !isCountable(one) || compareNumbers(addNumbers(used.get(quoted(one.key)) ?? 0, one.amount), one.atMost) > 0,
  );
  if (!exceeded) await addShares(query, sharesOf(holder, day, amounts));
  return exceeded?.key;
}
