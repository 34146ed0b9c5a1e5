// A backup holds the store, the stored credentials, the agent's signing key and the lock. It never holds the
// credentials' key, so credentials and sealed values are as safe in it as in the store.
import { randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  copyFileSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
} from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { withEnginePackages } from "../common/optional.ts";
import { ProblemError } from "../common/problem.ts";
import { makeFolder, missingFile, shownPath, statOf, unwritable, writeWhole } from "../config/files.ts";
import type { Settings } from "../config/types.ts";
import { findKey, keyFile } from "../credentials/key.ts";
import type { Postgres } from "../store/postgres/database.ts";
import { backUpSqlite, checkVacant, restoreSqlite } from "../store/sqlite/backup.ts";
import {
  countRuns,
  createPrivately,
  type Manifest,
  manifestTable,
  notABackup,
  openAsItIs,
  readManifest,
  tablesOf,
  writeManifest,
} from "../store/sqlite/backup-file.ts";
import type { Database } from "../store/sqlite/database.ts";
import { keepOutOfGit, storeFile } from "../store/sqlite/open.ts";
import { migrations } from "../store/sqlite/schema.ts";

export interface BackedUp {
  runs: number;
  /** Where the credentials' key is, if there is one. */
  key?: string;
}

export interface Restored {
  runs: number;
  /** When the backup was made, as ISO time. */
  made: string;
  /** What the operator should know. */
  warnings: string[];
}

/** The only paths that a backup holds, and so the only ones that a restore writes. */
const keptPath = /^(agent-key\.pem|credentials(\/[0-9a-f]+)*\/[0-9a-f]+\.json)$/;

const textIfAny = (file: string): string | undefined =>
  statOf(file)?.isFile() ? readFileSync(file, "utf8") : undefined;

function keptFiles(dataDir: string): Manifest["files"] {
  const folder = join(dataDir, "credentials");
  const credentials = statOf(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const paths = ["agent-key.pem", ...credentials.map((path) => `credentials/${path.replaceAll(sep, "/")}`)];
  const texts = paths.filter((path) => keptPath.test(path)).map((path) => [path, textIfAny(join(dataDir, path))]);
  return Object.fromEntries(texts.filter(([, text]) => text !== undefined));
}

/** Migrates nothing. */
async function withPostgres<T>(
  url: string,
  work: (database: Postgres, code: typeof import("../store/postgres/backup.ts")) => Promise<T>,
): Promise<T> {
  const [{ Postgres }, code] = await withEnginePackages(() =>
    Promise.all([import("../store/postgres/database.ts"), import("../store/postgres/backup.ts")]),
  );
  const database = new Postgres(url);
  return await work(database, code).finally(() => database.close());
}

async function withDatabase<T>(database: Database, work: (database: Database) => T | Promise<T>): Promise<T> {
  try {
    return await work(database);
  } finally {
    database.close();
  }
}

/** Gives `work` a new name beside `file`, and removes whatever it leaves there. */
async function withDraft<T>(file: string, work: (draft: string) => Promise<T>): Promise<T> {
  const draft = join(dirname(file), `.${basename(file)}.${randomUUID()}`);
  try {
    return await work(draft);
  } catch (error) {
    throw error instanceof ProblemError ? error : unwritable(file, error);
  } finally {
    if (statOf(dirname(file))?.isDirectory())
      for (const suffix of ["", "-wal", "-shm", "-journal"]) rmSync(draft + suffix, { force: true });
  }
}

const sqliteHeader = Buffer.from("SQLite format 3\0");

/** Reads only its start. No connection of this process may have the file open: closing it would drop their locks. */
function isDatabase(file: string): boolean {
  if (!statOf(file)?.isFile()) return false;
  const [descriptor, start] = [openSync(file, "r"), Buffer.alloc(sqliteHeader.length)];
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.equals(sqliteHeader);
}

async function checkReplaceable(file: string): Promise<void> {
  const stats = statOf(file);
  if (!stats || (stats.isFile() && stats.size === 0)) return;
  const holdsManifest = (database: Database): boolean => tablesOf(database).includes(manifestTable);
  // A backup that was put in place by hand is a store now, and has a log beside it while it is in use.
  const isBackup = basename(file) !== basename(storeFile("")) && isDatabase(file);
  if (isBackup && (await withDatabase(openAsItIs(file), holdsManifest).catch(() => false))) return;
  throw new ProblemError({
    code: "FILE_EXISTS",
    file: shownPath(file),
    cause: `This is ${stats.isDirectory() ? "a folder" : "a file that is no backup"}, so it was left as it is.`,
    remedy: "Name a new file, or an earlier backup to replace.",
  });
}

function backUpPostgres(url: string, draft: string, about: Omit<Manifest, "store" | "version">): Promise<number> {
  return withDatabase(createPrivately(draft), async (file) => {
    const version = await withPostgres(url, (database, { dumpPostgres }) => dumpPostgres(database, file));
    if (version === 0) {
      const cause = "The engine's database has no store to back up.";
      throw new ProblemError({ code: "STORE_MISSING", cause, remedy: "Check the config's engine.postgres." });
    }
    writeManifest(file, { ...about, store: "postgres", version });
    return countRuns(file);
  });
}

/** `file` is replaced only once the new backup is whole and on disk. */
export async function backUp({ dataDir, engine, lockFile }: Settings, file: string): Promise<BackedUp> {
  await checkReplaceable(file);
  const key = findKey();
  const about = {
    made: new Date().toISOString(),
    keyId: key?.id,
    files: keptFiles(dataDir),
    lock: textIfAny(lockFile),
  };
  return withDraft(file, async (draft) => {
    const runs = await (engine
      ? backUpPostgres(engine.postgres, draft, about)
      : backUpSqlite(storeFile(dataDir), draft, about));
    renameSync(draft, file);
    return { runs, key: key?.source };
  });
}

function checkFits({ store, version }: Manifest, { engine }: Settings, file: string): void {
  if (version > migrations.length) {
    const cause = "This backup was made by a later release of hostproof.";
    throw new ProblemError({ code: "STORE_TOO_NEW", file, cause, remedy: "Upgrade hostproof. Nothing was changed." });
  }
  if ((store === "postgres") === (engine !== undefined)) return;
  throw new ProblemError({
    code: "BACKUP_INVALID",
    file,
    cause: `This is a backup of ${engine ? "an embedded store, and the config names an" : "PostgreSQL, and the config names no"} engine.`,
    remedy: engine
      ? 'Restore it under a config with no engine, and then copy it in with "hostproof migrate".'
      : "Restore it under a config whose engine names a new database.",
  });
}

/** Writes what is missing, and leaves what is there. */
function restoreFiles({ files, lock, keyId }: Manifest, { dataDir, lockFile }: Settings): string[] {
  for (const [path, text] of Object.entries(files).filter(([path]) => keptPath.test(path))) {
    makeFolder(dirname(join(dataDir, path)), 0o700);
    writeWhole(join(dataDir, path), text, { mode: 0o600, keep: true });
  }
  if (lock !== undefined) writeWhole(lockFile, lock, { keep: true });
  const warnings: string[] = [];
  if (lock !== undefined && textIfAny(lockFile) !== lock)
    warnings.push(`${shownPath(lockFile)} has changed since the backup, and was left as it is.`);
  if (keyId !== undefined && findKey()?.id !== keyId)
    warnings.push(
      `The backup was made under another credentials' key. Put that key in HOSTPROOF_KEY or ${keyFile()}: without it, stored credentials and runs that hold a secret cannot be used.`,
    );
  return warnings;
}

/** Fills an empty store, which is cautious until `confirmRestored`. The backup itself is only read. */
export async function restoreBackup(settings: Settings, file: string): Promise<Restored> {
  const { dataDir, engine } = settings;
  const [shown, store] = [shownPath(file), storeFile(dataDir)];
  if (!statOf(file)) throw missingFile(file, "backup");
  if (!isDatabase(file)) throw notABackup(shown, "it is not a database file");
  if (!engine) checkVacant(store, shownPath(dataDir));
  makeFolder(dataDir, 0o700);
  keepOutOfGit(dataDir);
  return withDraft(store, async (copy) => {
    copyFileSync(file, copy);
    chmodSync(copy, 0o600);
    const [manifest, runs] = await withDatabase(openAsItIs(copy), async (database) => {
      const manifest = readManifest(database, shown);
      checkFits(manifest, settings, shown);
      if (engine)
        await withPostgres(engine.postgres, (postgres, code) =>
          code.loadPostgres(postgres, database, manifest.version),
        );
      return [manifest, countRuns(database)] as const;
    });
    const warnings = restoreFiles(manifest, settings);
    if (!engine) await restoreSqlite(copy, store, manifest);
    return { runs, made: manifest.made, warnings };
  });
}
