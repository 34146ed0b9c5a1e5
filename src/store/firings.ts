// What became of each trigger's latest firings. It is a record for people: a run's idempotency key stops a second start.
import type { Problem } from "../common/problem.ts";
import type { Announcement } from "../journal/notices.ts";
import { triggerLimits } from "../limits/triggers.ts";
import { announcing } from "./outbox.ts";
import type { SharedSql, SqlStatement } from "./sql.ts";

export interface Firing {
  /** ISO time: when it was due, or when the delivery came. */
  at: string;
  /** `delivered`: as an event. `failed`: no run could be started. */
  status: "started" | "delivered" | "skipped" | "failed";
  run?: string;
  /** Who asked for it out of turn. */
  by?: string;
  /** How many were skipped together, the first of them at `at`. */
  count?: number;
  problem?: Problem;
}

/** A later record under the same `id` replaces this one. */
export const recording = (trigger: string, id: string, firing: Firing): SqlStatement[] => [
  [
    `INSERT INTO hostproof.firings VALUES ($1, $2, $3, $4, $5)
     ON CONFLICT (name, id) DO UPDATE SET at = $3, run = $4, firing = $5 RETURNING id`,
    ...[trigger, id, Date.parse(firing.at), firing.run ?? null, JSON.stringify(firing)],
  ],
  [
    `DELETE FROM hostproof.firings WHERE name = $1 AND at <
     (SELECT at FROM hostproof.firings WHERE name = $1 ORDER BY at DESC LIMIT 1 OFFSET $2)`,
    ...[trigger, triggerLimits.firingsKept - 1],
  ],
];

export class Firings {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  async record(trigger: string, id: string, firing: Firing, announcements: Announcement[] = []): Promise<void> {
    const [first, ...rest] = recording(trigger, id, firing);
    await this.#sql.write(first as SqlStatement, ...rest, ...announcements.map(announcing));
  }

  async find(trigger: string, id: string): Promise<Firing | undefined> {
    return (await this.#read("AND id = $2", trigger, id))[0];
  }

  /** Newest first. */
  latest(trigger: string, limit: number): Promise<Firing[]> {
    return this.#read("ORDER BY at DESC LIMIT $2", trigger, limit);
  }

  async #read(rest: string, trigger: string, value: string | number): Promise<Firing[]> {
    const sql = `SELECT firing FROM hostproof.firings WHERE name = $1 ${rest}`;
    const rows = await this.#sql.read<{ firing: string }>(sql, trigger, value);
    return rows.map(({ firing }) => JSON.parse(firing) as Firing);
  }
}
