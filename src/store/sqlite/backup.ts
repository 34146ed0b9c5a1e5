// Backs up the embedded store while hosts use it, and makes a store of such a backup.
import { existsSync, renameSync, rmSync } from "node:fs";
import { ProblemError } from "../../common/problem.ts";
import { runtimeLimits } from "../../limits/run.ts";
import {
  countRuns,
  type Manifest,
  manifestTable,
  notEmpty,
  openAsItIs,
  tablesOf,
  writeManifest,
} from "./backup-file.ts";
import { closeDatabase, type Database, makePrivate, openDatabase, storeError } from "./database.ts";
import { processOwners } from "./owner.ts";
import { migrations } from "./schema.ts";
import { SqliteStore } from "./sqlite-store.ts";

function using<T>(file: string, work: (database: Database) => T): T {
  let database: Database | undefined;
  try {
    database = openAsItIs(file);
    return work(database);
  } catch (error) {
    throw storeError(file, error);
  } finally {
    database?.close();
  }
}

/** The processes that had its runs know nothing of this copy, and what they sent after it is not in it. */
async function disown(file: string): Promise<void> {
  const database = openDatabase(file);
  const store = new SqliteStore(database, file, processOwners(), Date.now);
  try {
    database.exec("UPDATE runs SET owned_by = NULL WHERE owned_by IS NOT NULL");
    await store.ledger.markRestored();
  } finally {
    await store.close();
  }
}

/** Gives the number of runs. A store of an earlier release is not upgraded, so that release can still open the copy. */
export async function backUpSqlite(
  store: string,
  target: string,
  about: Omit<Manifest, "store" | "version">,
): Promise<number> {
  if (!existsSync(store)) {
    const remedy = "Name the data folder of the runs with --data.";
    throw new ProblemError({ code: "STORE_MISSING", file: store, cause: "There is no store to back up.", remedy });
  }
  makePrivate(target);
  const version = using(store, (database) => {
    database.exec(`PRAGMA busy_timeout = ${runtimeLimits.busyMs}`);
    // One read transaction, which holds up no writer.
    database.prepare("VACUUM INTO ?").run(target);
    return (database.prepare("PRAGMA user_version").get() as { user_version: number }).user_version;
  });
  // So the copy is cautious even if someone puts it in place by hand.
  if (version === migrations.length) await disown(target);
  return using(target, (database) => {
    writeManifest(database, { ...about, store: "sqlite", version });
    return countRuns(database);
  });
}

/** Any command leaves an empty store behind. Leaving WAL mode fails while another process has it open. */
function isUnused(store: string): boolean {
  return using(store, (database) => {
    const hasRows = (table: string): boolean => database.prepare(`SELECT 1 FROM "${table}"`).get() !== undefined;
    if (tablesOf(database).some(hasRows)) return false;
    try {
      database.exec("PRAGMA journal_mode = DELETE; PRAGMA journal_mode = WAL");
      return true;
    } catch {
      return false;
    }
  });
}

export function checkVacant(store: string, shown: string): void {
  if (!existsSync(store) || isUnused(store)) return;
  throw notEmpty(`The store in ${shown}`, "Name a new folder with --data, or stop its hosts and move this one aside.");
}

/** `copy` is a private copy of the backup, in the store's folder. The store appears whole and cautious, or not at all. */
export async function restoreSqlite(copy: string, store: string, { version }: Manifest): Promise<void> {
  const database = openAsItIs(copy);
  // The upgrade from version 1 refuses a store whose runs have living owners.
  if (version === 1) database.exec("UPDATE runs SET owner = NULL");
  database.exec(`DROP TABLE ${manifestTable}; PRAGMA journal_mode = WAL`);
  closeDatabase(database);
  await disown(copy);
  for (const suffix of ["", "-wal", "-shm"]) rmSync(store + suffix, { force: true });
  renameSync(copy, store);
}
