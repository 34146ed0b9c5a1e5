// An embedded store, read for a copy. An unfinished run that is handed over can never be driven here again.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ProblemError } from "../../common/problem.ts";
import { blobsOf, type Link } from "../../journal/chain.ts";
import type { RunStatus } from "../../journal/run.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { type Database, movedMark, openDatabase, type Statement, storeError, transact } from "./database.ts";
import { processOwners } from "./owner.ts";
import { SqliteStore } from "./sqlite-store.ts";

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
}

export interface Share {
  holder: string;
  key: string;
  day: string;
  amount: number;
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
  readonly #store: SqliteStore;
  readonly #statements = new Map<string, Statement>();

  constructor(dataDir: string) {
    this.file = join(dataDir, "journal.db");
    if (!existsSync(this.file)) {
      const remedy = "Name the data folder of the runs with --data.";
      throw new ProblemError({ code: "STORE_MISSING", file: this.file, cause: "There is no store to copy.", remedy });
    }
    this.#database = openDatabase(this.file);
    this.#store = new SqliteStore(this.#database, this.file, processOwners(), Date.now);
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
    for (const { id } of this.runs("status IN ('running', 'waiting')")) if (this.#store.row(id)?.owned) throw owned(id);
  }

  /** A page of a run's entries. It is empty from where they end, or are missing. */
  links({ number, length }: StoredRun, seq: number): Link[] {
    const sql = "SELECT body, hash FROM entries WHERE run = ? AND seq >= ? AND seq < ? ORDER BY seq";
    return this.#all(sql, number, seq, Math.min(length, seq + clusterLimits.copyEntries));
  }

  blobs({ body }: Link): Map<string, string> {
    const found = blobsOf(body).flatMap((hash) => this.#all<Link>("SELECT hash, body FROM blobs WHERE hash = ?", hash));
    return new Map(found.map(({ hash, body }) => [hash, body]));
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
    return this.#all("SELECT * FROM shares WHERE holder > ? AND holder < ?", `${id} `, `${id}!`);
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
        const now = this.#store.row(id);
        if (now?.owned || now?.length !== length) throw owned(id);
        this.#database.exec(fence);
        this.#database.prepare("INSERT OR REPLACE INTO moved VALUES (?, ?)").run(id, target);
      });
    } catch (error) {
      throw storeError(this.file, error);
    }
  }

  close(): void {
    this.#store.close();
  }
}
