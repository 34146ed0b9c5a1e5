// A backup is one SQLite file. It has the store's tables, and one more for what lies outside them.
import { messageOf, ProblemError } from "../../common/problem.ts";
import { type Database, loadDriver, makePrivate } from "./database.ts";

/** What a backup says of itself. */
export interface Manifest {
  store: "sqlite" | "postgres";
  /** The number of migrations that the store had been through. */
  version: number;
  /** ISO time. */
  made: string;
  /** Of the credentials' key, which no backup holds. */
  keyId?: string;
  /** Texts, by their paths within the data folder. */
  files: Record<string, string>;
  lock?: string;
}

export const manifestTable = "backup_manifest";

/** Opens a database as it is, and migrates nothing. */
export const openAsItIs = (file: string): Database => new (loadDriver().DatabaseSync)(file);

/** For a file that nobody else has, and that only its owner may read. */
export function createPrivately(file: string): Database {
  makePrivate(file);
  return openAsItIs(file);
}

export const tablesOf = (database: Database): string[] =>
  database
    .prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
    .all()
    .map((row) => (row as { name: string }).name);

export const countRuns = (database: Database): number =>
  (database.prepare("SELECT count(*) AS count FROM runs").get() as { count: number }).count;

export function writeManifest(database: Database, manifest: Manifest): void {
  // Its commit puts the whole file on disk.
  database.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  database.exec(`DROP TABLE IF EXISTS ${manifestTable}; CREATE TABLE ${manifestTable} (manifest TEXT NOT NULL)`);
  database.prepare(`INSERT INTO ${manifestTable} VALUES (?)`).run(JSON.stringify(manifest));
}

/** Checks every page of the file too. `shown` names it in a refusal. */
export function readManifest(database: Database, shown: string): Manifest {
  let why = "it was not made by hostproof backup";
  try {
    if (tablesOf(database).includes(manifestTable)) {
      why = (database.prepare("PRAGMA quick_check(1)").get() as { quick_check: string }).quick_check;
      const row = database.prepare(`SELECT manifest FROM ${manifestTable}`).get() as { manifest: string };
      if (why === "ok") return JSON.parse(row.manifest) as Manifest;
    }
  } catch (error) {
    why = messageOf(error);
  }
  throw notABackup(shown, why);
}

export const notABackup = (file: string, why: string): ProblemError =>
  new ProblemError({
    code: "BACKUP_INVALID",
    file,
    cause: `This is no whole backup (${why.replace(/\s+/g, " ")}).`,
    remedy: 'Give a file that "hostproof backup" wrote, unpacked if it was compressed. Nothing was changed.',
  });

export const notEmpty = (place: string, remedy: string): ProblemError =>
  new ProblemError({
    code: "RESTORE_NOT_EMPTY",
    cause: `${place} holds data or is open, and a restore replaces nothing.`,
    remedy: `${remedy} Nothing was changed.`,
  });
