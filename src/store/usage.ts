// What models were asked to read and write, for each user. A row is stored as the model's work ends, whatever becomes
// of its reply.
import { randomUUID } from "node:crypto";
import type { Usage } from "../plan/request.ts";
import type { SharedSql } from "./sql.ts";

export const usageGroups = ["user", "model", "playbook"] as const;

export type UsageGroup = (typeof usageGroups)[number];

/** It has the groups that were asked for. `playbook` is null for a run of none. */
export interface UsageTotal extends Partial<Record<UsageGroup, string | null>> {
  runs: number;
  input: number;
  output: number;
  /** Among `input`. */
  cached: number;
  /** Of the tokens that had a price. Null if none had. */
  cost: number | null;
  /** Tokens of models with no price. */
  unpriced: number;
}

const columns: Record<UsageGroup, string> = {
  user: 'usage."user"',
  model: "usage.model",
  playbook: "listings.playbook",
};

export class UsageLog {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  async add(run: string, user: string, at: number, { model, input, output, cached, cost }: Usage): Promise<void> {
    const sql = "INSERT INTO hostproof.usage VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
    const names = [JSON.stringify(user), JSON.stringify(model)];
    await this.#sql.write([sql, randomUUID(), run, ...names, at, input, output, cached, cost ?? null]);
  }

  /** Read and written. */
  async tokensSince(user: string, time: number): Promise<number> {
    const sql = `SELECT sum(input + output) AS tokens FROM hostproof.usage WHERE "user" = $1 AND at >= $2`;
    return Number((await this.#sql.read<{ tokens: string | null }>(sql, JSON.stringify(user), time))[0]?.tokens);
  }

  /** The most tokens first. With no groups, one total. */
  async totals(by: readonly UsageGroup[], since: number): Promise<UsageTotal[]> {
    const sql = `SELECT ${by.map((group) => `${columns[group]},`).join(" ")} count(DISTINCT usage.run) AS runs,
                   sum(input) AS input, sum(output) AS output, sum(cached) AS cached, sum(cost) AS cost,
                   sum(CASE WHEN cost IS NULL THEN input + output END) AS unpriced
                 FROM hostproof.usage LEFT JOIN hostproof.runs ON runs.id = usage.run
                 LEFT JOIN hostproof.listings ON listings.run = runs.number WHERE at >= $1
                 ${by.length > 0 ? `GROUP BY ${by.map((group) => columns[group]).join(", ")}` : ""}
                 ORDER BY sum(input + output) DESC`;
    // PostgreSQL gives its sums as text.
    const rows = await this.#sql.read<Record<string, string | number | null>>(sql, Math.floor(since));
    return rows.map((row) => ({
      ...Object.fromEntries(by.map((group) => [group, JSON.parse(String(row[group])) as string | null])),
      runs: Number(row.runs),
      input: Number(row.input),
      output: Number(row.output),
      cached: Number(row.cached),
      cost: row.cost === null ? null : Number(Number(row.cost).toFixed(9)),
      unpriced: Number(row.unpriced),
    }));
  }
}
