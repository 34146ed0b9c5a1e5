// A lock between processes that the system frees when its holder dies. Node has none of its own, and SQLite has.
import { type Database, loadDriver, makePrivate, storeError, whenUnlocked } from "./database.ts";

/** Rejects with STORE_BUSY if another holds it for `waitMs`. */
export async function withFileLock<T>(file: string, waitMs: number, work: () => Promise<T>): Promise<T> {
  const take = (): Database => {
    let database: Database | undefined;
    try {
      makePrivate(file);
      database = new (loadDriver().DatabaseSync)(file);
      database.exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
      return database;
    } catch (error) {
      database?.close();
      throw storeError(file, error);
    }
  };
  const held = await whenUnlocked(take, performance.now() + waitMs);
  try {
    return await work();
  } finally {
    held.close();
  }
}
