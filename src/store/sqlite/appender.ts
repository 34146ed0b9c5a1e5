// Writes the appends of one commit, in a few statements however many runs they are of.

import { answerColumns } from "../answers.ts";
import { changingWait } from "../events.ts";
import { listingColumns } from "../listings.ts";
import { announcing } from "../outbox.ts";
import { attaching } from "../removal.ts";
import { quoted } from "../rows.ts";
import { noting } from "../sessions.ts";
import type { Append } from "../store.ts";
import type { Value } from "./database.ts";
import { appendToLedger, nameRequest, newestRun } from "./ledger.ts";
import { runShared } from "./shared-sql.ts";
import { bulk, type Statements } from "./statements.ts";
import { release } from "./totals.ts";

const creating = `INSERT INTO runs (id, user, session, key, started_at, status, length, head, owned_by, lease_until, due_at,
                                   request, request_words)
                  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`;

const advancing = `UPDATE runs SET length = ?, head = coalesce(?, head), lease_until = ?, crashes = crashes * ?,
                   owned_by = ?, status = ?, due_at = ?,
                   resumed_at = CASE status WHEN 'waiting' THEN ${newestRun} ELSE resumed_at END
                   WHERE number = ? AND owned_by = ? AND length = ?`;

// Setting the status rewrites two indexes even when it does not change, so the usual commit leaves it alone.
const runningOn = `UPDATE runs SET length = ?, head = ?, lease_until = ?, crashes = crashes * ?
                   WHERE number = ? AND owned_by = ? AND length = ? AND status = 'running'`;

const allRunningOn = bulk(
  5,
  (rows) => `WITH lease (holder, until) AS (VALUES (?, ?)), appends (run, seq, next, hash, kept) AS (VALUES ${rows})
             UPDATE runs SET length = next, head = hash, lease_until = until, crashes = crashes * kept
             FROM lease, appends WHERE number = run AND owned_by = holder AND length = seq AND status = 'running'`,
);

const inserting = bulk(5, (rows) => `INSERT INTO entries VALUES ${rows}`);

const targeting = bulk(2, (rows) => `INSERT OR IGNORE INTO targets VALUES ${rows}`);

const listing = "INSERT OR REPLACE INTO listings VALUES (?, ?, ?, ?, ?, ?, ?)";

const landedBefore = `SELECT 1 FROM runs JOIN entries ON run = number AND seq = ?2 - 1
                      WHERE id = ?1 AND hash = ?3 AND (?4 OR (owned_by = ?5 AND length = ?2))`;

/** For fewer runs than this, a statement each is cheaper than the temporary table of `allRunningOn`. */
const togetherMin = 8;

/** Who commits, and until when that shows them to be alive. */
export interface Lease {
  owner: string;
  until: number;
}

const isUsual = ({ create, status, links, leave }: Append): boolean =>
  !create && status === "running" && links.length > 0 && !leave;

const headOf = ({ links }: Append): string | null => links[links.length - 1]?.hash ?? null;

/** What the run's count of crashes is multiplied by. */
const crashesKept = ({ progressed, leave }: Append): number => (progressed || leave ? 0 : 1);

export class Appender {
  readonly #sql: Statements;
  /** The row numbers of the runs that it is writing. Ids are random, so their index is rarely in the cache. */
  readonly #numbers = new Map<string, number>();

  constructor(sql: Statements) {
    this.#sql = sql;
  }

  /** Needs a transaction around it. Returns the runs whose appends were fenced off. */
  append(appends: readonly Append[], lease: Lease): string[] {
    const refused: string[] = [];
    const entries: Value[] = [];
    const targets: Value[] = [];
    const advanced = this.#advanceTogether(appends, lease);
    for (const append of appends) {
      const { run, create, links, seq } = append;
      const number = create ? this.#create(append, create, lease) : this.#numberOf(run);
      const isAdvanced = create !== undefined || (advanced && isUsual(append));
      const landed = number !== undefined && (isAdvanced || this.#advance(number, append, lease));
      if (!landed || append.leave) this.#numbers.delete(run);
      if (!landed) {
        if (!this.#isRepeat(append, lease)) refused.push(run);
        continue;
      }
      let next = seq;
      for (const { body, hash, payload } of links) entries.push(number, next++, body, hash, payload ?? null);
      for (const hash of append.targets ?? []) targets.push(run, hash);
      if (append.listing) this.#sql.of(listing).run(number, ...listingColumns(append.listing));
      if (append.ledger && !create) nameRequest(this.#sql, run, append.ledger);
      if (append.ledger) appendToLedger(this.#sql, run, append.ledger);
      for (const statement of attaching(run, links)) runShared(this.#sql, statement);
      for (const note of append.sessionNotes ?? [])
        for (const statement of noting(run, note)) runShared(this.#sql, statement);
      this.#addTheRest(append);
      if (append.next) this.append([append.next], lease);
      for (const wait of append.eventWaits ?? [])
        for (const statement of changingWait(run, wait)) runShared(this.#sql, statement);
    }
    this.#sql.runBulk(inserting, entries);
    this.#sql.runBulk(targeting, targets);
    return refused;
  }

  forget(run: string): void {
    this.#numbers.delete(run);
  }

  /** A row that was rolled back gives its number to the next. */
  forgetAll(): void {
    this.#numbers.clear();
  }

  #isRepeat(append: Append, { owner }: Lease): boolean {
    const { run, seq, links, leave } = append;
    return this.#sql.of(landedBefore).get(run, seq + links.length, headOf(append), leave ? 1 : 0, owner) !== undefined;
  }

  #numberOf(run: string): number | undefined {
    const known = this.#numbers.get(run);
    if (known !== undefined) return known;
    const row = this.#sql.of("SELECT number FROM runs WHERE id = ?").get(run) as { number: number } | undefined;
    if (row) this.#numbers.set(run, row.number);
    return row?.number;
  }

  /** Nothing if its idempotency key is taken. */
  #create(append: Append, create: NonNullable<Append["create"]>, { owner, until }: Lease): number | undefined {
    const { run, status, links, leave, dueAt, ledger } = append;
    const { key = null, startedAt } = create;
    const user = quoted(create.user);
    const session = create.session === undefined ? null : quoted(create.session);
    const progress = [status, links.length, headOf(append) ?? "", leave ? null : owner, until, dueAt];
    const values = [run, user, session, key, startedAt, ...progress, ledger?.request ?? null, ledger?.words ?? null];
    const { changes, lastInsertRowid } = this.#sql.of(creating).run(...values);
    if (Number(changes) === 0) return undefined;
    const number = Number(lastInsertRowid);
    this.#numbers.set(run, number);
    return number;
  }

  /** Advances every run that merely runs on, or else none: one of them was fenced off, or has been waiting. */
  #advanceTogether(appends: readonly Append[], { owner, until }: Lease): boolean {
    if (appends.length < togetherMin) return false;
    const rows: Value[] = [];
    for (const append of appends) {
      const { run, seq, links } = append;
      if (isUsual(append))
        rows.push(this.#numberOf(run) ?? null, seq, seq + links.length, headOf(append), crashesKept(append));
    }
    const count = rows.length / allRunningOn.width;
    if (count < togetherMin) return false;
    this.#sql.exec("SAVEPOINT together");
    const whole = this.#sql.runBulk(allRunningOn, rows, owner, until) === count;
    if (!whole) this.#sql.exec("ROLLBACK TO together");
    this.#sql.exec("RELEASE together");
    return whole;
  }

  /** Moves the run's row to the end of the append, unless the owner or the length fences it off. */
  #advance(number: number, append: Append, { owner, until }: Lease): boolean {
    const { seq, status, dueAt, leave } = append;
    const length = seq + append.links.length;
    const head = headOf(append);
    const kept = crashesKept(append);
    if (isUsual(append) && this.#sql.of(runningOn).run(length, head, until, kept, number, owner, seq).changes > 0)
      return true;
    const next = leave ? null : owner;
    return this.#sql.of(advancing).run(length, head, until, kept, next, status, dueAt, number, owner, seq).changes > 0;
  }

  #addTheRest({ announcements, answered, blobs, files, releases, receipts }: Append): void {
    const sql = this.#sql;
    if (blobs) for (const [hash, body] of blobs) sql.of("INSERT OR IGNORE INTO blobs VALUES (?, ?)").run(hash, body);
    // The driver binds no bytes as NULL.
    if (files)
      for (const file of files) sql.of("INSERT OR IGNORE INTO files VALUES (?, coalesce(?, x''))").run(...file);
    for (const one of answered ?? [])
      sql.of("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?)").run(...answerColumns(one));
    for (const one of announcements ?? []) runShared(sql, announcing(one));
    for (const holder of releases) release(sql, holder);
    for (const { id, problem } of receipts)
      sql.of("UPDATE inbox SET receipt = ? WHERE id = ?").run(JSON.stringify({ problem }), id);
  }
}
