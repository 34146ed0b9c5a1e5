// Takes runs, or their data, out of the store. A large value or a file goes with the last run that names it.
import { attachedTo, type Link } from "../journal/chain.ts";
import { historyLimits } from "../limits/history.ts";
import { noticeKeyPrefix } from "./outbox.ts";
import type { SharedSql, SqlStatement } from "./sql.ts";
import { callKeyPrefix } from "./undelivered.ts";

/** What each store does in its own way. */
export interface Disk {
  /** Begins a transaction in which no commit comes to rely on a value that is being removed. It gives a row. */
  guard: SqlStatement[];
  bytes(): Promise<number>;
  /** Rewrites the store, so that nothing that was removed stays in a free page or a log. Writers wait meanwhile. */
  scrub(): Promise<void>;
}

export interface Removable {
  run: string;
  user: string;
  key: string | null;
  number: number;
  endedAt: number;
}

/** Notes what a run's entries name. Commit it with them. */
export function attaching(run: string, links: readonly Link[]): SqlStatement[] {
  const hashes = new Set<string>();
  for (const link of links) {
    const { blobs, files } = attachedTo(link);
    for (const hash of blobs) hashes.add(hash);
    for (const hash of files) hashes.add(hash);
  }
  return [...hashes].map((hash) => [
    "INSERT INTO hostproof.attachments VALUES ($1, $2) ON CONFLICT DO NOTHING",
    run,
    hash,
  ]);
}

const ended = (table: string): string => `${table}.status NOT IN ('running', 'waiting')`;

/** `earlier.r2` is a place in a dialogue, so a dialogue that goes on keeps all its runs. */
const isInOldDialogue = `(runs.session IS NULL OR NOT EXISTS (
  SELECT 1 FROM hostproof.runs AS other WHERE other."user" = runs."user" AND other.session = runs.session
  AND (other.started_at >= $1 OR NOT ${ended("other")})))`;

/** It alone shows that an earlier run of its request, which stays, has nothing left to retry. */
const overtakesOneThatStays = `runs.status = 'completed' AND NOT EXISTS (
    SELECT 1 FROM hostproof.runs AS later
    WHERE later.request = runs.request AND later.status = 'completed' AND later.number > runs.number)
  AND EXISTS (
    SELECT 1 FROM hostproof.runs AS other JOIN hostproof.listings AS its ON its.run = other.number
    WHERE other.request = runs.request AND other.status IN ('failed', 'canceled') AND other.number < runs.number
    AND its.has_unknown = 1)`;

const removable = `
  SELECT id AS run, "user", key, number, started_at,
    (SELECT substr(body, 1, 80) FROM hostproof.entries WHERE entries.run = number AND seq = length - 1) AS last
  FROM hostproof.runs JOIN hostproof.listings ON listings.run = number
  WHERE started_at < $1 AND ${ended("runs")} AND listings.has_unknown = 0 AND ${isInOldDialogue}
  AND NOT (${overtakesOneThatStays})`;

/** Of a fixed length, so that a statement is prepared once. */
const places = Array.from({ length: historyLimits.removedAtOnce }, (_, at) => `$${at + 1}`).join(", ");
const ids = `(${places})`;
const numbers = `(SELECT number FROM hostproof.runs WHERE id IN ${ids})`;

const droppingValues = (table: string): string => `
  DELETE FROM hostproof.${table} WHERE hash IN (SELECT hash FROM hostproof.attachments WHERE run IN ${ids})
  AND NOT EXISTS (SELECT 1 FROM hostproof.attachments AS kept WHERE kept.hash = ${table}.hash AND kept.run NOT IN ${ids})`;

const droppingData = [
  droppingValues("blobs"),
  droppingValues("files"),
  ...["attachments", "inbox", "notices", "targets", "session_values"].map(
    (table) => `DELETE FROM hostproof.${table} WHERE run IN ${ids}`,
  ),
];

const droppingRuns = [
  ...droppingData,
  `INSERT INTO hostproof.pruned_keys SELECT "user", key, id FROM hostproof.runs WHERE id IN ${ids}
   AND key NOT LIKE '${noticeKeyPrefix}%' AND key NOT LIKE '${callKeyPrefix}%' ON CONFLICT DO NOTHING`,
  `DELETE FROM hostproof.undelivered WHERE key IN (SELECT key FROM hostproof.runs WHERE id IN ${ids})`,
  ...["answers", "ledger_backlog"].map((table) => `DELETE FROM hostproof.${table} WHERE run IN ${ids}`),
  ...["entries", "listings"].map((table) => `DELETE FROM hostproof.${table} WHERE run IN ${numbers}`),
  `DELETE FROM hostproof.runs WHERE id IN ${ids}`,
];

function over(runs: readonly string[], texts: readonly string[]): SqlStatement[] {
  const statements: SqlStatement[] = [];
  for (let from = 0; from < runs.length; from += historyLimits.removedAtOnce) {
    const values = Array.from({ length: historyLimits.removedAtOnce }, (_, at) => runs[from + at] ?? "");
    statements.push(...texts.map((text): SqlStatement => [text, ...values]));
  }
  return statements;
}

export class Removal {
  readonly disk: Disk;
  readonly #sql: SharedSql;

  constructor(sql: SharedSql, disk: Disk) {
    this.#sql = sql;
    this.disk = disk;
  }

  async #removable(rest: string, cutoff: number, value: string | number): Promise<Removable[]> {
    type Row = Omit<Removable, "endedAt"> & { started_at: number; last: string | null };
    const rows = await this.#sql.read<Row>(`${removable} ${rest}`, cutoff, value);
    return rows.map(({ run, user, key, number, started_at, last }) => ({
      run,
      user: JSON.parse(user) as string,
      key,
      number: Number(number),
      endedAt: Number(/"at":(\d+)/.exec(last ?? "")?.[1] ?? started_at),
    }));
  }

  /** The next runs after `number` that began before `cutoff`, have ended, and need not stay for their own sake. */
  page(cutoff: number, number: number): Promise<Removable[]> {
    return this.#removable(`AND number > $2 ORDER BY number LIMIT ${historyLimits.removedAtOnce}`, cutoff, number);
  }

  /** The run, if `page` would give it. */
  async one(cutoff: number, run: string): Promise<Removable | undefined> {
    return (await this.#removable("AND id = $2", cutoff, run))[0];
  }

  /** Ended runs that delivered a notice since then. Their inputs may quote any run. */
  async noticeRunsSince(time: number): Promise<string[]> {
    const sql = `SELECT id FROM hostproof.runs WHERE key LIKE '${noticeKeyPrefix}%' AND started_at >= $1 AND ${ended("runs")}`;
    return (await this.#sql.read<{ id: string }>(sql, time)).map(({ id }) => id);
  }

  #write(statements: SqlStatement[]): Promise<boolean> {
    const [first, ...rest] = this.disk.guard;
    return this.#sql.write(first as SqlStatement, ...rest, ...statements);
  }

  /** All or none. Their idempotency keys stay taken. */
  async remove(runs: readonly string[]): Promise<void> {
    if (runs.length > 0) await this.#write(over(runs, droppingRuns));
  }

  /** All or none. `payloads` are by the number of their entry. */
  async erase(run: string, payloads: ReadonlyMap<number, string>, title: string): Promise<void> {
    const number = "(SELECT number FROM hostproof.runs WHERE id = $1)";
    const replacing = `UPDATE hostproof.entries SET payload = $3 WHERE run = ${number} AND seq = $2`;
    await this.#write([
      ...over([run], droppingData),
      ...[...payloads].map(([seq, payload]): SqlStatement => [replacing, run, seq, payload]),
      [`UPDATE hostproof.listings SET title = $2, words = '' WHERE run = ${number}`, run, JSON.stringify(title)],
      ["UPDATE hostproof.runs SET trouble = NULL WHERE id = $1", run],
    ]);
  }

  /** Drops the ledger's rows of runs that are gone, but for the claims of keys, and the counts from before `time`. */
  async dropLeftovers(time: number): Promise<void> {
    const orphans = `DELETE FROM hostproof.effects WHERE key >= $1 AND key < $2 AND (key < 'd' OR state = 'adopted')
                     AND NOT EXISTS (SELECT 1 FROM hostproof.runs WHERE id = effects.run)`;
    // A key is a letter and a hash, so each of these writes takes a small part of the table.
    for (const kind of "co")
      for (const digit of "0123456789abcdef") await this.#sql.write([orphans, kind + digit, `${kind}${digit}z`]);
    const day = new Date(time).toISOString().slice(0, 10);
    for (const table of ["daily_shares", "daily_totals"])
      await this.#sql.write([`DELETE FROM hostproof.${table} WHERE day < $1`, day]);
    await this.#sql.write(["DELETE FROM hostproof.usage WHERE at < $1", time]);
  }
}
