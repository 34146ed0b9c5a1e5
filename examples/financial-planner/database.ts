import { DatabaseSync } from "@photostructure/sqlite";

export type Database = InstanceType<typeof DatabaseSync>;

/** Several copies of these servers may share a file, and any of them may be killed at any moment. */
export function openDatabase(file: string, schema: string): Database {
  const database = new DatabaseSync(file);
  database.exec(`PRAGMA busy_timeout = 10000; PRAGMA synchronous = FULL; ${schema}`);
  return database;
}

export function atomically<T>(database: Database, work: () => T): T {
  database.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    database.exec("COMMIT");
    return result;
  } catch (error) {
    database.exec("ROLLBACK");
    throw error;
  }
}
