// Cancels that met the database's lock, as files beside it. A process that is suspended within a write holds the lock
// until it goes on, and must find the cancel when it does.
import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runtimeLimits } from "../../limits/run.ts";
import type { InboxRow } from "../rows.ts";

export class Spool {
  readonly #folder: string;
  #nextLook = 0;

  constructor(databaseFile: string) {
    this.#folder = `${databaseFile}-cancels`;
  }

  /** Gives the id that it will have in the inbox. The inbox's own are positive. */
  put(run: string, message: string): number {
    const id = -randomInt(1, 2 ** 48 - 1);
    const file = join(this.#folder, `${-id}`);
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(file, JSON.stringify({ id, run, message }), { mode: 0o600, flush: true });
    renameSync(file, `${file}.json`);
    return id;
  }

  /** Removes each that `admit` has stored. Unless `now`, it looks only if it has not just done so. */
  drain(admit: (row: InboxRow) => void, now = false): void {
    const time = performance.now();
    if (time < this.#nextLook && !now) return;
    this.#nextLook = 0; // If `admit` throws, the next call looks again.
    for (const name of existsSync(this.#folder) ? readdirSync(this.#folder) : []) {
      const file = join(this.#folder, name);
      const row = name.endsWith(".json") ? read(file) : undefined;
      if (!row) continue;
      admit(row);
      rmSync(file, { force: true });
    }
    this.#nextLook = time + runtimeLimits.inboxPollMs;
  }
}

function read(file: string): InboxRow | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8")) as InboxRow;
  } catch {
    return undefined; // Another process has just taken it.
  }
}
