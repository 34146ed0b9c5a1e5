// Small values that the processes of a store share, such as how far a schedule has got.
import type { SharedSql, SqlStatement } from "./sql.ts";

export interface Swap<T> {
  /** As it was read. Absent: there was none. */
  from: T | undefined;
  to: T;
  /** When it is forgotten. Default: never. */
  until?: number;
}

/** Values are plain JSON, and are compared as text. */
export class KeyValues {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  async get<T>(key: string): Promise<T | undefined> {
    const sql = "SELECT value FROM hostproof.key_values WHERE key = $1 AND (until IS NULL OR until > $2)";
    const [row] = await this.#sql.read<{ value: string }>(sql, key, Date.now());
    return row && (JSON.parse(row.value) as T);
  }

  async set(key: string, value: unknown, until?: number): Promise<void> {
    const sql = `INSERT INTO hostproof.key_values VALUES ($1, $2, $3)
                 ON CONFLICT (key) DO UPDATE SET value = $2, until = $3 RETURNING key`;
    await this.#sql.write(
      [sql, key, JSON.stringify(value), until ?? null],
      ["DELETE FROM hostproof.key_values WHERE until <= $1", Date.now()],
    );
  }

  /** Changes the value, and runs `also` in the same transaction, unless another process changed it first. */
  swap<T>(key: string, { from, to, until }: Swap<T>, ...also: SqlStatement[]): Promise<boolean> {
    const values = [key, JSON.stringify(to), until ?? null];
    const inserting = `INSERT INTO hostproof.key_values AS held VALUES ($1, $2, $3)
                       ON CONFLICT (key) DO UPDATE SET value = $2, until = $3 WHERE held.until <= $4 RETURNING key`;
    const updating =
      "UPDATE hostproof.key_values SET value = $2, until = $3 WHERE key = $1 AND value = $4 RETURNING key";
    return this.#sql.write(
      from === undefined ? [inserting, ...values, Date.now()] : [updating, ...values, JSON.stringify(from)],
      ...also,
    );
  }

  /** True for just one of those who try. */
  delete(key: string): Promise<boolean> {
    return this.#sql.write(["DELETE FROM hostproof.key_values WHERE key = $1 RETURNING key", key]);
  }
}
