// The ledger of effects in SQLite. A write transaction has the whole database to itself, so a claim needs no other lock.

import {
  type Change,
  detailOf,
  type EffectColumns,
  everyRun,
  isRemoved,
  type Kinship,
  type Ledger,
  type LedgerAppend,
  type Lookup,
  type Reading,
  type RowOfRun,
  type RunColumns,
  rowOfRun,
  type Settlement,
  type StoredRow,
  standingOf,
} from "../ledger.ts";
import { followingRestored, hasUnfinishedKin, laterCompleted, superseded } from "../related-runs.ts";
import { quoted } from "../rows.ts";
import { forSqlite } from "../sql.ts";
import type { Value } from "./database.ts";
import { bulk, type Statements } from "./statements.ts";
import { release } from "./totals.ts";

interface Lease {
  owned_by: string | null;
  lease_until: number | null;
}

export interface LedgerAccess {
  sql: Statements;
  owners: { readonly self: string };
  isOwned(lease: Lease): boolean;
  isSilent(lease: Lease): boolean;
  read<T>(work: () => T): Promise<T>;
  write<T>(work: () => T): Promise<T>;
}

/** What `resumed_at` and `until` are set to. */
export const newestRun = "(SELECT max(number) FROM runs)";

const runColumns = `number, status, resumed_at, user, session, request, request_words AS words, owned_by, lease_until,
                    ${forSqlite(superseded)} AS superseded`;

const rowsFrom = `SELECT effects.key, until, run, task, state, detail, ${runColumns} FROM effects LEFT JOIN runs ON id = run`;

const ofKeys = "effects.key IN (SELECT value FROM json_each(?1))";

const notAtWorkHere = `until = ${everyRun} AND (state = 'unknown' OR status IS NOT 'running' OR owned_by IS NOT ?2
                                                OR state = 'sent' AND resumed_at > 0)`;

const glancing = `SELECT 1 FROM effects LEFT JOIN runs ON id = run WHERE effects.key = ?1 AND ${notAtWorkHere} LIMIT 1`;

const relatedWith = (status: string): string =>
  `(request = ?1 AND status = '${status}' OR request_words = ?2 AND status = '${status}'
    OR user = ?3 AND session = ?4 AND status = '${status}')`;

const unplannedWith = (status: string): string =>
  `request IS NULL AND status IN ('running', 'waiting') AND status = '${status}'`;

const stalling = `SELECT EXISTS (SELECT 1 FROM restored) OR EXISTS (SELECT 1 FROM runs WHERE ${relatedWith("waiting")})
  OR EXISTS (SELECT 1 FROM runs WHERE ${unplannedWith("waiting")})
  OR EXISTS (SELECT 1 FROM runs INDEXED BY runs_resumed WHERE resumed_at > 0
             AND resumed_at >= (SELECT min(number) FROM json_each(?5) CROSS JOIN runs ON runs.id = value)
             AND (request = ?1 OR request_words = ?2 OR user = ?3 AND session = ?4 OR request IS NULL)) AS stalled`;

const runningElsewhere = [relatedWith("running"), unplannedWith("running")]
  .map((where) => `SELECT owned_by, lease_until FROM runs WHERE ${where} AND owned_by IS NOT ?5`)
  .join(" UNION ");

const putting = bulk(6, (rows) => `INSERT OR REPLACE INTO effects VALUES ${rows}`);
const adding = bulk(6, (rows) => `INSERT OR IGNORE INTO effects VALUES ${rows}`);

const removing = `DELETE FROM effects WHERE key = ? AND until = ${everyRun} AND run = ? AND task = ?`;

const closable = `key IN (SELECT value FROM json_each(?)) AND until = ${everyRun} AND run = ? AND state != 'unknown'`;
const closing = `UPDATE OR REPLACE effects SET until = ${newestRun} WHERE ${closable}`;
const dropping = `DELETE FROM effects WHERE ${closable}`;

const findingKin = forSqlite(`SELECT 1 FROM runs AS own WHERE id = ? AND (${hasUnfinishedKin})`);

function putRows(sql: Statements, rows: readonly StoredRow[], statement = putting): void {
  const values: Value[] = [];
  for (const row of rows) {
    if (isRemoved(row)) sql.of(removing).run(row.key, row.run, row.task);
    else values.push(row.key, everyRun, row.run, row.task, row.state, detailOf(row));
  }
  sql.runBulk(statement, values);
}

export function nameRequest(sql: Statements, run: string, { request, words }: LedgerAppend): void {
  const naming =
    "UPDATE runs SET request = coalesce(?, request), request_words = coalesce(?, request_words) WHERE id = ?";
  if (request ?? words) sql.of(naming).run(request ?? null, words ?? null, run);
}

/** Within the transaction of the run's commit, once that has named the run's request and set its status. */
export function appendToLedger(sql: Statements, run: string, append: LedgerAppend, statement = putting): void {
  const { rows, closes, spent } = append;
  if (rows) putRows(sql, rows, statement);
  if (!closes?.length) return;
  const drops = spent && sql.of(findingKin).get(run) === undefined;
  sql.of(drops ? dropping : closing).run(JSON.stringify(closes), run);
}

export class SqliteLedger implements Ledger {
  readonly #access: LedgerAccess;

  constructor(access: LedgerAccess) {
    this.#access = access;
  }

  #all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#access.sql.of(sql).all(...values) as Row[];
  }

  #run(sql: string, ...values: Value[]): number {
    return Number(this.#access.sql.of(sql).run(...values).changes);
  }

  #rows(sql: string, ...values: Value[]): RowOfRun[] {
    const { isOwned, isSilent } = this.#access;
    const owners = new Map<string, [owned: boolean, silent: boolean]>();
    return this.#all<EffectColumns & RunColumns & Lease>(sql, ...values).map((row) => {
      const [owned, silent] = owners.get(row.run) ?? [isOwned(row), row.status === "running" && isSilent(row)];
      owners.set(row.run, [owned, silent]);
      const found = rowOfRun(row, owned);
      if (owned && silent) found.standing.silent = true;
      return found;
    });
  }

  glance(keys: readonly string[]): Promise<string[]> {
    const { read, owners, sql } = this.#access;
    return read(() => keys.filter((key) => sql.of(glancing).get(key, owners.self) !== undefined));
  }

  contested(runs: readonly string[], { request, words, user, session }: Kinship): Promise<boolean> {
    const { read, owners, isOwned, isSilent } = this.#access;
    const related = [request ?? null, words ?? null, quoted(user), session === undefined ? null : quoted(session)];
    return read(
      () =>
        this.#all<{ stalled: number }>(stalling, ...related, JSON.stringify(runs))[0]?.stalled === 1 ||
        !this.#all<Lease>(runningElsewhere, ...related, owners.self).every(
          (lease) => isOwned(lease) && !isSilent(lease),
        ),
    );
  }

  #read({ run, firstRun = run, keys, whole }: Lookup): Reading {
    const sql = `SELECT ${runColumns}, (SELECT number FROM runs WHERE id = ?) AS since FROM runs WHERE id = ?`;
    const [own] = this.#all<RunColumns & { since: number | null }>(sql, firstRun, run);
    const standing = standingOf(own as RunColumns, true);
    const since = own?.since ?? standing.order;
    const rows = this.#rows(`${rowsFrom} WHERE ${ofKeys} AND until >= ?2`, JSON.stringify(keys), whole ? 0 : since);
    const restoredUpTo = this.#restoredUpTo();
    const followsRestored =
      restoredUpTo !== undefined && this.#all(forSqlite(followingRestored), run, restoredUpTo).length > 0;
    return { rows, standing, since, restoredUpTo, followsRestored };
  }

  #restoredUpTo(): number | undefined {
    return this.#all<{ last_run: number }>("SELECT last_run FROM restored")[0]?.last_run;
  }

  read(lookup: Lookup): Promise<Reading> {
    return this.#access.read(() => this.#read(lookup));
  }

  change<T extends Change>(lookup: Lookup, decide: (reading: Reading) => T): Promise<T | undefined> {
    const { write, owners, sql } = this.#access;
    return write(() => {
      if (this.#all("SELECT 1 FROM runs WHERE id = ? AND owned_by = ?", lookup.run, owners.self).length === 0)
        return undefined;
      const change = decide(this.#read(lookup));
      for (const run of change.fences)
        this.#run("UPDATE runs SET owned_by = NULL WHERE id = ? AND owned_by NOTNULL", run);
      putRows(sql, change.rows);
      return change;
    });
  }

  settle({ run, seq, link, rows, release: holder }: Settlement): Promise<boolean> {
    return this.#access.write(() => {
      if (!this.#run("UPDATE runs SET length = ?2 + 1, head = ?3 WHERE id = ?1 AND length = ?2", run, seq, link.hash))
        return false;
      const entering = "INSERT INTO entries SELECT number, ?, ?, ?, ? FROM runs WHERE id = ?";
      this.#run(entering, seq, link.body, link.hash, link.payload ?? null, run);
      putRows(this.#access.sql, rows);
      if (holder !== undefined) release(this.#access.sql, holder);
      return true;
    });
  }

  #ids(sql: string, ...values: Value[]): Promise<string[]> {
    return this.#access.read(() => this.#all<{ id: string }>(sql, ...values).map(({ id }) => id));
  }

  runsOfKey(key: string): Promise<string[]> {
    return this.#ids("SELECT DISTINCT run AS id FROM effects WHERE key = ?", key);
  }

  async completedLater(run: string): Promise<string | undefined> {
    const later = forSqlite(`(SELECT later.id ${laterCompleted} LIMIT 1)`);
    return (await this.#ids(`SELECT ${later} AS id FROM runs WHERE runs.id = ?`, run))[0] ?? undefined;
  }

  backlog(limit: number): Promise<string[]> {
    return this.#ids("SELECT run AS id FROM ledger_backlog LIMIT ?", limit);
  }

  catchUp(runs: readonly (LedgerAppend & { run: string })[]): Promise<void> {
    return this.#access.write(() => {
      for (const { run, rows, closes, ...names } of runs) {
        if (!this.#run("DELETE FROM ledger_backlog WHERE run = ?", run)) continue;
        appendToLedger(this.#access.sql, run, { rows, closes }, adding);
        // The row of a run that was moved to PostgreSQL refuses every change.
        const hasMoves = this.#all("SELECT 1 FROM sqlite_master WHERE name = 'moved'").length > 0;
        if (!hasMoves || this.#all("SELECT 1 FROM moved WHERE run = ?", run).length === 0)
          nameRequest(this.#access.sql, run, names);
      }
    });
  }

  markRestored(): Promise<void> {
    return this.#access.write(() => {
      this.#run("DELETE FROM restored");
      this.#run(`INSERT INTO restored SELECT coalesce(${newestRun}, 0)`);
    });
  }

  confirmRestored(): Promise<void> {
    return this.#access.write(() => void this.#run("DELETE FROM restored"));
  }

  isRestored(): Promise<boolean> {
    return this.#access.read(() => this.#restoredUpTo() !== undefined);
  }
}
