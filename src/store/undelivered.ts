// The MCP calls that started a run, and whose reply has not been handed to their client.
import type { SharedSql } from "./sql.ts";

/** The keys that the host gives such calls. Nobody can ask for one again once it is forgotten here. */
export const callKeyPrefix = "call:";

export interface Undelivered {
  /** The stored idempotency key of its run. */
  key: string;
  /** The host canceled its run because the call was dropped. */
  dropped: boolean;
}

const expiring = "DELETE FROM hostproof.undelivered WHERE until <= $1";

/** `call` is a hash of the user and what they asked. */
export class UndeliveredCalls {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  /** Oldest first. */
  async like(call: string, now: number): Promise<Undelivered[]> {
    const sql = "SELECT key, dropped FROM hostproof.undelivered WHERE call = $1 AND until > $2 ORDER BY until";
    const rows = await this.#sql.read<{ key: string; dropped: number }>(sql, call, now);
    return rows.map(({ key, dropped }) => ({ key, dropped: dropped === 1 }));
  }

  /** Also forgets those whose time is up. */
  async add(call: string, key: string, now: number, until: number): Promise<void> {
    await this.#sql.write(
      ["INSERT INTO hostproof.undelivered VALUES ($1, $2, 0, $3) RETURNING key", key, call, until],
      [expiring, now],
    );
  }

  /**
   * As `add`, unless the call has gained a key since its caller found those in `seen`. Gives that key, or else its own.
   * So calls that come at once all get one key, whichever processes they reach.
   */
  async addFirst(call: string, key: string, now: number, until: number, seen: readonly string[]): Promise<string> {
    const values = [call, now, key, ...seen];
    const places = [key, ...seen].map((_, at) => `$${at + 3}`).join(", ");
    const others = `SELECT key FROM hostproof.undelivered WHERE call = $1 AND until > $2 AND key NOT IN (${places})`;
    const row = `$3, $1, 0, CAST($${values.length + 1} AS bigint)`;
    const [found] = await this.#sql.locked(`undelivered ${call}`, [
      [`${others} ORDER BY until LIMIT 1`, ...values],
      [`INSERT INTO hostproof.undelivered SELECT ${row} WHERE NOT EXISTS (${others})`, ...values, until],
      [expiring, now],
    ]);
    return (found as Undelivered[])[0]?.key ?? key;
  }

  async markDropped(key: string): Promise<void> {
    await this.#sql.write(["UPDATE hostproof.undelivered SET dropped = 1 WHERE key = $1", key]);
  }

  async remove(key: string): Promise<void> {
    await this.#sql.write(["DELETE FROM hostproof.undelivered WHERE key = $1", key]);
  }
}
