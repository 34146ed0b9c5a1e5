// The real SQLite store, in memory. One database serves every seed, as opening one costs more than a seed does.
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { SqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import type { Store } from "../../src/store/store.ts";
import type { Time } from "./time.ts";

export class Disk {
  /** Whether each process lives. Absent: it is on another machine, so only its lease can tell. */
  readonly living = new Map<string, boolean>();
  /** When a write last changed more than a lease. */
  changedAt = 0;
  readonly #database = openDatabase(":memory:");
  readonly #owners = { self: "", isAlive: (owner: string) => this.living.get(owner) };
  readonly #store = new SqliteStore(this.#database, ":memory:", this.#owners, () => this.#time.now);
  readonly #tables: string[] = this.#database
    .prepare("SELECT name FROM sqlite_master WHERE type = 'table'")
    .all()
    .map(({ name }) => name);
  readonly #wipes = new Map(this.#tables.map((name) => [name, this.#database.prepare(`DELETE FROM ${name}`)]));
  readonly #filled = this.#database.prepare(
    this.#tables.map((name) => `SELECT '${name}' AS name WHERE EXISTS (SELECT 1 FROM ${name})`).join(" UNION ALL "),
  );
  #time: Time;

  wipe(time: Time): void {
    this.#time = time;
    this.changedAt = time.now;
    this.living.clear();
    this.#empty();
  }

  #empty(): void {
    for (const { name } of this.#filled.all()) this.#wipes.get(name).run();
  }

  /** Gives what restores it, as `hostproof restore` leaves it: with no owners, and marked. */
  backUp(): () => Promise<void> {
    const database = this.#database;
    const copies = this.#tables.map((name) => [name, database.prepare(`SELECT * FROM ${name}`).all()] as const);
    return () => {
      this.#empty();
      for (const [name, rows] of copies.filter(([name, rows]) => rows.length > 0 && name !== "sqlite_sequence")) {
        const insert = database.prepare(`INSERT INTO ${name} VALUES (${Object.keys(rows[0]).fill("?")})`);
        for (const row of rows) insert.run(...Object.values(row));
      }
      database.exec("UPDATE runs SET owned_by = NULL");
      return this.#store.ledger.markRestored();
    };
  }

  /** The store as this process sees it, until the next call of `as`. */
  as(process: string): Store {
    this.#owners.self = process;
    return this.#store;
  }
}
