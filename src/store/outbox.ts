// Announcements that have yet to be delivered. Those that are sent as one notice share its id, from its first try on.
import { parseJson, stringifyJson } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Announcement, NoticeItem, NoticeKind } from "../journal/notices.ts";
import { noticeLimits } from "../limits/triggers.ts";
import type { SharedSql, SqlStatement } from "./sql.ts";

/** Announcements that belong together: those of one notice, or else of one kind and run. */
export interface Batch {
  subscription: string;
  /** Null until it is first tried. */
  notice: string | null;
  kind: NoticeKind;
  /** Empty for firings. Of a notice about several runs, any one. */
  run: string;
  at: number;
  dueAt: number;
  count: number;
  /** Those that failed. */
  tries: number;
  problem?: Problem;
}

/** Starts the idempotency key of a run that delivers a notice. Every other key is a hash. */
export const noticeKeyPrefix = "notice:";

export const announcing = ({ subscription, id, kind, run, at, dueAt, count, items }: Announcement): SqlStatement => [
  `INSERT INTO hostproof.notices (subscription, id, kind, run, at, due_at, count, items)
   VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
  ...[subscription, id, kind, run ?? "", at, dueAt, count, stringifyJson(items)],
];

const batches = (where: string, order: string): string =>
  `SELECT subscription, notice, kind, min(run) AS run, min(at) AS at, min(due_at) AS "dueAt",
     CAST(sum(count) AS integer) AS count, max(tries) AS tries, max(problem) AS problem
   FROM hostproof.notices WHERE ${where}
   GROUP BY subscription, notice, kind, CASE WHEN notice IS NULL THEN run END
   ORDER BY ${order} LIMIT ${noticeLimits.listed}`;

const isAtRest = "NOT EXISTS (SELECT 1 FROM hostproof.runs WHERE runs.id = notices.run AND status = 'running')";

export class Outbox {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  async #batches(...statement: SqlStatement): Promise<Batch[]> {
    const rows = await this.#sql.read<Omit<Batch, "problem"> & { problem: string | null }>(...statement);
    return rows.map((row) => ({ ...row, problem: row.problem ? (JSON.parse(row.problem) as Problem) : undefined }));
  }

  /** For what no entry tells of. The rest comes with its commit. */
  async add(announcements: readonly Announcement[]): Promise<void> {
    for (const announcement of announcements) await this.#sql.write(announcing(announcement));
  }

  /** What may be sent now, the longest due first. */
  due(subscription: string, now: number): Promise<Batch[]> {
    const where = `subscription = $1 AND (due_at <= $2 OR (notice IS NULL AND ${isAtRest}))`;
    return this.#batches(batches(where, "min(due_at)"), subscription, now);
  }

  /** Newest first. */
  undelivered(): Promise<Batch[]> {
    return this.#batches(batches("true", "min(at) DESC"));
  }

  /** Makes a notice of a batch that has none, and holds it until `until`. With no `run`, of every run's. */
  begin(
    notice: string,
    batch: Pick<Batch, "subscription" | "kind"> & { run?: string },
    until: number,
  ): Promise<boolean> {
    const sql = `UPDATE hostproof.notices SET notice = $1, due_at = $2
                 WHERE subscription = $3 AND kind = $4 AND notice IS NULL AND run = coalesce($5, run) RETURNING id`;
    return this.#sql.write([sql, notice, until, batch.subscription, batch.kind, batch.run ?? null]);
  }

  /** Holds a notice until `until`, unless another process has held it since it was read as due at `dueAt`. */
  hold(notice: string, dueAt: number, until: number): Promise<boolean> {
    const sql = "UPDATE hostproof.notices SET due_at = $3 WHERE notice = $1 AND due_at = $2 RETURNING id";
    return this.#sql.write([sql, notice, dueAt, until]);
  }

  /** Nothing once it has been delivered. */
  async read(notice: string): Promise<(Batch & { items: NoticeItem[] }) | undefined> {
    const [batch] = await this.#batches(batches("notice = $1", "min(at)"), notice);
    const items = batch ? await this.itemsOf(batch) : [];
    return batch && items.length > 0 ? { ...batch, items } : undefined;
  }

  /** The first, in the order in which they were announced. */
  async itemsOf({ notice, subscription, kind, run }: Batch): Promise<NoticeItem[]> {
    const [where, ...values]: SqlStatement =
      notice === null
        ? ["notice IS NULL AND subscription = $1 AND kind = $2 AND run = $3", subscription, kind, run]
        : ["notice = $1", notice];
    const { itemsListed } = noticeLimits;
    const sql = `SELECT items FROM hostproof.notices WHERE ${where} ORDER BY at, length(id), id LIMIT ${itemsListed}`;
    const rows = await this.#sql.read<{ items: string }>(sql, ...values);
    return rows.flatMap((row) => parseJson(row.items) as unknown as NoticeItem[]).slice(0, itemsListed);
  }

  async postpone(notice: string, dueAt: number, tries: number, problem: Problem): Promise<void> {
    const sql = "UPDATE hostproof.notices SET due_at = $2, tries = $3, problem = $4 WHERE notice = $1";
    await this.#sql.write([sql, notice, dueAt, tries, JSON.stringify(problem)]);
  }

  async remove(notice: string): Promise<void> {
    await this.#sql.write(["DELETE FROM hostproof.notices WHERE notice = $1", notice]);
  }

  /** True if there were any. */
  removeOlderThan(at: number): Promise<boolean> {
    return this.#sql.write(["DELETE FROM hostproof.notices WHERE at < $1 RETURNING id", at]);
  }
}
