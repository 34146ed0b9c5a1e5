import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { runtimeLimits } from "../../limits/run.ts";

export type Value = string | number | null;

/** Users' words go in as JSON, because the driver cuts plain text at a NUL. */
export const quoted = (text: string): string => JSON.stringify(text);

export interface Statement {
  run(...values: Value[]): { changes: number | bigint; lastInsertRowid: number | bigint };
  get(...values: Value[]): unknown;
  all(...values: Value[]): unknown[];
}

/** The part of the `node:sqlite` API that both drivers get right. */
export interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

/** Each takes the database from the version that is its position to the next. Append only. */
const migrations = [
  `CREATE TABLE runs (
     number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, user TEXT NOT NULL, session TEXT, key TEXT,
     started_at INTEGER NOT NULL, status TEXT NOT NULL, length INTEGER NOT NULL, head TEXT NOT NULL,
     due_at INTEGER, owner TEXT, lease_until INTEGER);
   CREATE INDEX runs_of_user ON runs (user, number);
   CREATE INDEX runs_of_dialogue ON runs (user, session, number) WHERE session IS NOT NULL;
   CREATE INDEX runs_unfinished ON runs (number) WHERE status IN ('running', 'waiting');
   CREATE UNIQUE INDEX runs_of_key ON runs (user, key) WHERE key IS NOT NULL;
   CREATE INDEX runs_due ON runs (coalesce(due_at, 0)) WHERE status IN ('running', 'waiting');
   CREATE TABLE entries (
     run INTEGER NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (run, seq));
   CREATE TABLE blobs (hash TEXT PRIMARY KEY, body TEXT NOT NULL);
   CREATE TABLE inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, message TEXT NOT NULL, receipt TEXT);
   CREATE TABLE totals (key TEXT NOT NULL, day TEXT NOT NULL, used REAL NOT NULL, PRIMARY KEY (key, day));
   CREATE TABLE shares (
     holder TEXT NOT NULL, key TEXT NOT NULL, day TEXT NOT NULL, amount REAL NOT NULL, PRIMARY KEY (holder, key));`,
];

type Driver = { DatabaseSync: new (file: string) => Database };

function loadDriver(): Driver {
  const require = createRequire(import.meta.url);
  // Node 20 has no node:sqlite, and up to Node 25 it warns on every start that it is experimental.
  const builtIn = Number.parseInt(process.versions.node, 10) >= 26;
  return require(builtIn ? "node:sqlite" : "@photostructure/sqlite") as Driver;
}

export function openDatabase(file: string): Database {
  let database: Database | undefined;
  try {
    if (file !== ":memory:") mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    database = new (loadDriver().DatabaseSync)(file);
    database.exec(`PRAGMA busy_timeout = ${runtimeLimits.busyMs}; PRAGMA synchronous = FULL`);
    migrate(database, file);
    return database;
  } catch (error) {
    database?.close();
    throw storeError(file, error);
  }
}

function migrate(database: Database, file: string): void {
  const version = (): number =>
    (database.prepare("PRAGMA user_version").get() as { user_version: number }).user_version;
  if (version() === migrations.length) return;
  if (version() > migrations.length) {
    const cause = "This journal was written by a later release of hostproof.";
    throw new ProblemError({ code: "STORE_TOO_NEW", file, cause, remedy: "Upgrade hostproof. Nothing was changed." });
  }
  switchToWriteAheadLog(database);
  transact(database, () => {
    // Another process may have done it while this one waited for the lock.
    for (const sql of migrations.slice(version())) database.exec(sql);
    database.exec(`PRAGMA user_version = ${migrations.length}`);
  });
}

/** This one statement ignores `busy_timeout`, and processes that start together all run it. */
function switchToWriteAheadLog(database: Database): void {
  const until = Date.now() + runtimeLimits.busyMs;
  for (;;) {
    try {
      database.exec("PRAGMA journal_mode = WAL");
      return;
    } catch (error) {
      if (!/locked|busy/i.test(messageOf(error)) || Date.now() > until) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

export function transact<T>(database: Pick<Database, "exec">, work: () => T): T {
  database.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    database.exec("COMMIT");
    return result;
  } catch (error) {
    try {
      database.exec("ROLLBACK");
    } catch {
      // SQLite rolls back by itself after a full disk or an I/O error.
    }
    throw error;
  }
}

/** What the triggers of a handover raise. Earlier releases print it as it is. */
export const movedMark = "hostproof migrate moved this run to PostgreSQL";

const faults: [RegExp, code: string, what: string, remedy: string][] = [
  [/full|ENOSPC|EDQUOT/i, "STORE_FULL", "The disk that holds the journal is full", "Free some space."],
  [
    /malformed|not a database|corrupt|no such table/i,
    "STORE_DAMAGED",
    "The journal's database is damaged",
    "Restore it from a backup, or move it aside (keep it: it may hold unfinished runs) to start an empty one.",
  ],
  [/locked|busy/i, "STORE_BUSY", "Another process keeps the journal locked", "End that process, or try again."],
];

export function storeError(file: string, error: unknown): ProblemError {
  if (error instanceof ProblemError) return error;
  const message = messageOf(error);
  if (message.includes(movedMark)) {
    const cause = '"hostproof migrate" moved this run to PostgreSQL, so it cannot also go on here.';
    return new ProblemError({ code: "RUN_MOVED", file, cause, remedy: "Use the config that names the engine." });
  }
  const [, code, what, remedy] = faults.find(([pattern]) => pattern.test(message)) ?? [
    undefined,
    "STORE_FAILED",
    "The journal cannot be read or written",
    "Check that the data folder is a writable folder on a disk with free space, or name another with --data.",
  ];
  return new ProblemError({ code, file, cause: `${what} (${message}).`, remedy });
}
