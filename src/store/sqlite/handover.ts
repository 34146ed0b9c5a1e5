// An embedded store, read for a copy. An unfinished run that is handed over can never be driven here again.
import { existsSync } from "node:fs";
import { ProblemError } from "../../common/problem.ts";
import type { Link } from "../../journal/chain.ts";
import type { RunStatus } from "../../journal/run.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { runtimeLimits } from "../../limits/run.ts";
import type { AnswerColumns } from "../answers.ts";
import { type EntryRow, linkOf, type Share } from "../rows.ts";
import {
  closeDatabase,
  type Database,
  movedMark,
  openDatabase,
  type Statement,
  storeError,
  transact,
  whenUnlocked,
} from "./database.ts";
import { storeFile } from "./open.ts";
import { isLiving, processOwners } from "./owner.ts";

/** As stored: `user` and `session` are JSON. */
export interface StoredRun {
  number: number;
  id: string;
  user: string;
  session: string | null;
  key: string | null;
  started_at: number;
  status: RunStatus;
  length: number;
  head: string;
  due_at: number | null;
  owned_by: string | null;
  lease_until: number | null;
  request: string | null;
  request_words: string | null;
  resumed_at: number;
}

/** Triggers, because they bind every release that opens this file, and leave the runs themselves as they are. */
const fence = `CREATE TABLE IF NOT EXISTS moved (run TEXT PRIMARY KEY, target TEXT NOT NULL);
  CREATE TRIGGER IF NOT EXISTS moved_runs BEFORE UPDATE ON runs WHEN OLD.id IN (SELECT run FROM moved)
    BEGIN SELECT RAISE(ABORT, '${movedMark}'); END;
  CREATE TRIGGER IF NOT EXISTS moved_inbox BEFORE INSERT ON inbox WHEN NEW.run IN (SELECT run FROM moved)
    BEGIN SELECT RAISE(ABORT, '${movedMark}'); END`;

const owned = (run: string): ProblemError =>
  new ProblemError({
    code: "RUN_OWNED",
    cause: `A process is running ${run} on the embedded store.`,
    remedy: "Stop that process or let it finish, then migrate again.",
  });

export class Handover {
  readonly file: string;
  readonly #database: Database;
  readonly #owners = processOwners();
  readonly #statements = new Map<string, Statement>();
  #hasEffectsByRun = false;

  static async open(dataDir: string): Promise<Handover> {
    const file = storeFile(dataDir);
    if (!existsSync(file)) {
      const remedy = "Name the data folder of the runs with --data.";
      throw new ProblemError({ code: "STORE_MISSING", file, cause: "There is no store to copy.", remedy });
    }
    return new Handover(file, await whenUnlocked(() => openDatabase(file)));
  }

  private constructor(file: string, database: Database) {
    this.file = file;
    this.#database = database;
    // A copy has nothing else to do while it waits.
    database.exec(`PRAGMA busy_timeout = ${runtimeLimits.busyMs}`);
  }

  #isOwned({ owned_by, lease_until }: StoredRun): boolean {
    return isLiving(this.#owners, owned_by, lease_until, Date.now());
  }

  #all<Row>(sql: string, ...values: (string | number | null)[]): Row[] {
    try {
      const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
      this.#statements.set(sql, statement);
      return statement.all(...values) as Row[];
    } catch (error) {
      throw storeError(this.file, error);
    }
  }

  /** Oldest first. */
  *runs(where = "true"): Generator<StoredRun> {
    const sql = `SELECT * FROM runs WHERE number > ? AND ${where} ORDER BY number LIMIT 1`;
    for (let [run] = this.#all<StoredRun>(sql, 0); run; [run] = this.#all<StoredRun>(sql, run.number)) yield run;
  }

  /** Throws if a living process owns a run. */
  checkIdle(): void {
    for (const run of this.runs("status IN ('running', 'waiting')")) if (this.#isOwned(run)) throw owned(run.id);
  }

  /** A page of a run's entries. It is empty from where they end, or are missing. */
  links({ number, length }: StoredRun, seq: number): Link[] {
    const sql = "SELECT body, hash, payload FROM entries WHERE run = ? AND seq >= ? AND seq < ? ORDER BY seq";
    return this.#all<EntryRow>(sql, number, seq, Math.min(length, seq + clusterLimits.copyEntries)).map(linkOf);
  }

  blob(hash: string): string | undefined {
    return this.#all<{ body: string }>("SELECT body FROM blobs WHERE hash = ?", hash)[0]?.body;
  }

  bytes(hash: string): Uint8Array | undefined {
    const [row] = this.#all<{ bytes: Uint8Array | null }>("SELECT bytes FROM files WHERE hash = ?", hash);
    return row && (row.bytes ?? new Uint8Array());
  }

  /** The runs before it in its dialogue. */
  predecessors({ number, user, session }: StoredRun): string[] {
    const sql = "SELECT id FROM runs WHERE user = ? AND session = ? AND number < ? ORDER BY number";
    return this.#all<StoredRun>(sql, user, session, number).map(({ id }) => id);
  }

  /** The answers and cancels that it has yet to hear, oldest first. */
  unread({ id }: StoredRun): string[] {
    const sql = "SELECT message FROM inbox WHERE run = ? AND receipt IS NULL ORDER BY id";
    return this.#all<{ message: string }>(sql, id).map(({ message }) => message);
  }

  /** A holder is a run's id, a space and a task's number, and "!" is the character after a space. */
  shares({ id }: StoredRun): Share[] {
    return this.#all("SELECT * FROM daily_shares WHERE holder > ? AND holder < ?", `${id} `, `${id}!`);
  }

  targets({ id }: StoredRun): string[] {
    return this.#all<{ hash: string }>("SELECT hash FROM targets WHERE run = ?", id).map(({ hash }) => hash);
  }

  answers({ id }: StoredRun): AnswerColumns[] {
    const sql = "SELECT run, wait, answerer, requester, at FROM answers WHERE run = ?";
    return this.#all<object>(sql, id).map((row) => Object.values(row) as AnswerColumns);
  }

  /** Its rows in the ledger of effects, which has no index by run until this makes one. */
  effects({ id }: Pick<StoredRun, "id">): object[] {
    if (!this.#hasEffectsByRun)
      this.#database.exec(`CREATE TEMP TABLE effects_by_run AS SELECT * FROM effects;
                           CREATE INDEX temp.effects_of_run ON effects_by_run (run)`);
    this.#hasEffectsByRun = true;
    return this.#all("SELECT * FROM effects_by_run WHERE run = ?", id);
  }

  /** Runs that were pruned, and whose keys are kept. */
  prunedRuns(): Pick<StoredRun, "id">[] {
    return this.#all("SELECT DISTINCT run AS id FROM effects WHERE run NOT IN (SELECT id FROM runs)");
  }

  /** The rows of a table whose columns are the same in both stores, as values in their order. With `run`, just its. */
  rowsOf(table: string, run?: string): unknown[][] {
    const rows =
      run === undefined
        ? this.#all<object>(`SELECT * FROM ${table}`)
        : this.#all<object>(`SELECT * FROM ${table} WHERE run = ?`, run);
    return rows.map((row) => Object.values(row));
  }

  /** The database that it was handed to, if any. */
  targetOf({ id }: StoredRun): string | undefined {
    if (this.#all("SELECT 1 FROM sqlite_master WHERE name = 'moved'").length === 0) return undefined;
    return this.#all<{ target: string }>("SELECT target FROM moved WHERE run = ?", id)[0]?.target;
  }

  /** Throws if a process has the run, or has had it since it was read. */
  handOver({ id, length }: StoredRun, target: string): void {
    try {
      transact(this.#database, () => {
        const [now] = this.#all<StoredRun>("SELECT * FROM runs WHERE id = ?", id);
        if (now?.length !== length || this.#isOwned(now)) throw owned(id);
        this.#database.exec(fence);
        this.#database.prepare("INSERT OR REPLACE INTO moved VALUES (?, ?)").run(id, target);
      });
    } catch (error) {
      throw storeError(this.file, error);
    }
  }

  close(): void {
    closeDatabase(this.#database);
  }
}
