import { join } from "node:path";
import type { Store } from "../store.ts";
import { openDatabase } from "./database.ts";
import { processOwners } from "./owner.ts";
import { SqliteStore } from "./sqlite-store.ts";

export function openStore(dataDir: string): Store {
  const file = join(dataDir, "journal.db");
  return new SqliteStore(openDatabase(file), file, processOwners(), Date.now);
}
