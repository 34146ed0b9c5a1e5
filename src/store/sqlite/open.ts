import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Store } from "../store.ts";
import { openDatabase, whenUnlocked } from "./database.ts";
import { processOwners } from "./owner.ts";
import { SqliteStore } from "./sqlite-store.ts";

/** The default folder lies beside a config that is meant to be committed. Any other may hold the user's own files. */
export function keepOutOfGit(dataDir: string): void {
  try {
    if (basename(dataDir) === ".hostproof") writeFileSync(join(dataDir, ".gitignore"), "*\n", { flag: "wx" });
  } catch {
    // It is there already, or the folder is read-only.
  }
}

export const storeFile = (dataDir: string): string => join(dataDir, "journal.db");

export async function openStore(dataDir: string): Promise<Store> {
  const file = storeFile(dataDir);
  const database = await whenUnlocked(() => openDatabase(file));
  keepOutOfGit(dataDir);
  return new SqliteStore(database, file, processOwners(), Date.now);
}
