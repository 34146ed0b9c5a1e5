// The real SQLite store, in memory. One database serves every seed, as opening one costs more than a seed does.
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { SqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import type { Store } from "../../src/store/store.ts";
import type { Time } from "./time.ts";

export class Disk {
  /** Whether each process lives. Absent: it is on another machine, so only its lease can tell. */
  readonly living = new Map<string, boolean>();
  readonly #database = openDatabase(":memory:");
  readonly #owners = { self: "", isAlive: (owner: string) => this.living.get(owner) };
  readonly #store = new SqliteStore(this.#database, ":memory:", this.#owners, () => this.#time.now);
  readonly #wipes = this.#database
    .prepare("SELECT name FROM sqlite_master WHERE type = 'table'")
    .all()
    .map(({ name }) => this.#database.prepare(`DELETE FROM ${name}`));
  #time: Time;

  wipe(time: Time): void {
    this.#time = time;
    this.living.clear();
    for (const wipe of this.#wipes) wipe.run();
  }

  /** The store as this process sees it, until the next call of `as`. */
  as(process: string): Store {
    this.#owners.self = process;
    return this.#store;
  }
}
