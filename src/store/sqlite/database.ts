import { chmodSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { runtimeLimits } from "../../limits/run.ts";
import { isLiving, processOwners } from "./owner.ts";
import { migrations } from "./schema.ts";

export type Value = string | number | null | Uint8Array;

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

type Driver = { DatabaseSync: new (file: string) => Database };

export function loadDriver(): Driver {
  const require = createRequire(import.meta.url);
  // Node 20 has no node:sqlite, and up to Node 25 it warns on every start that it is experimental.
  const builtIn = Number.parseInt(process.versions.node, 10) >= 26;
  return require(builtIn ? "node:sqlite" : "@photostructure/sqlite") as Driver;
}

/** SQLite gives a new log and its index the mode of the database. */
export function makePrivate(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // Never opened if it is there: closing it would drop the locks that this process holds on it.
  tolerate(["EEXIST"], () => writeFileSync(file, "", { flag: "wx", mode: 0o600 }));
  for (const suffix of ["", "-wal", "-shm"]) {
    tolerate(["ENOENT", "EPERM", "EROFS"], () => {
      const path = realpathSync(file) + suffix;
      const stat = statSync(path);
      if (stat.isFile() && stat.mode & 0o077) chmodSync(path, stat.mode & 0o700);
    });
  }
}

function tolerate(codes: string[], work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!codes.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}

/** Neither this nor any statement waits for a lock: each throws STORE_BUSY, and `whenUnlocked` tries again. */
export function openDatabase(file: string): Database {
  let database: Database | undefined;
  try {
    if (file !== ":memory:") makePrivate(file);
    database = new (loadDriver().DatabaseSync)(file);
    database.exec("PRAGMA busy_timeout = 0; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
    migrate(database, file);
    return database;
  } catch (error) {
    database?.close();
    throw storeError(file, error);
  }
}

function migrate(database: Database, file: string): void {
  const version = (): number => {
    const { user_version } = database.prepare("PRAGMA user_version").get() as { user_version: number };
    if (user_version <= migrations.length) return user_version;
    const cause = "This journal was written by a later release of hostproof.";
    throw new ProblemError({ code: "STORE_TOO_NEW", file, cause, remedy: "Upgrade hostproof. Nothing was changed." });
  };
  if (version() === migrations.length) return;
  database.exec("PRAGMA journal_mode = WAL");
  transact(database, () => {
    // Another process may have done it while this one waited for the lock.
    const from = version();
    if (from === 1) checkUnused(database, file);
    for (const sql of migrations.slice(from)) database.exec(sql);
    database.exec(`PRAGMA user_version = ${migrations.length}`);
  });
}

/** After the upgrade, a process of version 1 could not store the replies to the calls that it has in flight. */
function checkUnused(database: Database, file: string): void {
  const sql = "SELECT id, owner, lease_until FROM runs WHERE status IN ('running', 'waiting') AND owner IS NOT NULL";
  const rows = database.prepare(sql).all() as { id: string; owner: string; lease_until: number | null }[];
  const owners = processOwners();
  const used = rows.find(({ owner, lease_until }) => isLiving(owners, owner, lease_until, Date.now()));
  if (!used) return;
  throw new ProblemError({
    code: "STORE_IN_USE",
    file,
    cause: `An earlier release of hostproof is running ${used.id}, so this journal cannot be upgraded yet.`,
    remedy: "Let that process finish, or stop it, and try again. Nothing was changed.",
  });
}

const lockPauseMaxMs = 20;

export const isBusy = (error: unknown): boolean =>
  error instanceof ProblemError && error.problems[0]?.code === "STORE_BUSY";

/** Tries `work` at once, and again while it throws STORE_BUSY, until that time of `performance.now()`. */
export async function whenUnlocked<T>(work: () => T, until = performance.now() + runtimeLimits.busyMs): Promise<T> {
  for (let pauseMs = 1; ; pauseMs = Math.min(2 * pauseMs, lockPauseMaxMs)) {
    try {
      return work();
    } catch (error) {
      if (!isBusy(error) || performance.now() > until) throw error;
    }
    await sleep(pauseMs);
  }
}

export function closeDatabase(database: Database): void {
  try {
    // The driver leaves the log unmerged, and then a copy of the one file would lack the latest runs.
    database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
  } catch {
    // The log is as durable as the file, and the next process reads both.
  }
  database.close();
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
  [
    /database (table )?is locked|SQLITE_BUSY/i,
    "STORE_BUSY",
    "Another process keeps the journal locked",
    "End that process, or try again.",
  ],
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
