// The pins that every machine shares. A row is a lock of one entity, so that one parser checks both forms.

import { sha256 } from "../journal/chain.ts";
import { lock, type Postgres, type Query } from "../store/postgres/database.ts";
import { quoted } from "../store/rows.ts";
import { formatLock, type Lock, parseLock } from "./lock-format.ts";
import type { Pins } from "./pin.ts";
import type { PinChange, PinStore } from "./pin-store.ts";

interface Row {
  entity: string;
  digest: string;
  /** Null if this process has it already. */
  pins: string | null;
}

function columnsOf(entity: string, pins: Pins): string[] {
  const text = formatLock(new Map([[entity, pins]]));
  return [quoted(entity), sha256(text), text];
}

const pinsIn = (text: string, entity: string): Pins | undefined =>
  parseLock(Buffer.from(text), "PostgreSQL's table hostproof.pins").get(entity);

export class PostgresPins implements PinStore {
  readonly #database: Postgres;
  readonly #fetchToo: () => Promise<void>;
  #known = new Map<string, { digest: string; pins: Pins | undefined }>();
  /** Reads follow one another, so that an old one cannot overwrite a newer. */
  #last: Promise<unknown> = Promise.resolve();
  #next?: Promise<void>;

  /** `fetchToo` reads whatever else must be as fresh as the pins. */
  constructor(database: Postgres, fetchToo: () => Promise<void>) {
    this.#fetchToo = fetchToo;
    this.#database = database;
  }

  pins(entity: string): Pins | undefined {
    return this.#known.get(entity)?.pins;
  }

  // Only `fetch` can wait for the database.
  load(): void {}
  reload(): void {}

  fetch(): Promise<void> {
    // Callers share a read only if it has yet to begin: one under way may have missed what they were told of.
    this.#next ??= this.#last.then(async () => {
      this.#next = undefined;
      await this.#read();
      await this.#fetchToo();
    });
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  async #read(): Promise<void> {
    const sql = "SELECT entity, digest, CASE WHEN digest <> ALL($1) THEN pins END AS pins FROM hostproof.pins";
    const rows = await this.#database.query<Row>(sql, [[...this.#known.values()].map(({ digest }) => digest)]);
    this.#known = new Map(
      rows.map(({ entity, digest, pins }) => {
        const name = JSON.parse(entity) as string;
        return [name, { digest, pins: pins === null ? this.pins(name) : pinsIn(pins, name) }];
      }),
    );
  }

  async update(entity: string, change: PinChange): Promise<void> {
    await this.#database.transact((query) => write(query, entity, change));
    await this.fetch();
  }
}

async function write(query: Query, entity: string, change: PinChange): Promise<void> {
  await lock(query, `pins ${quoted(entity)}`);
  const [row] = await query<{ pins: string }>("SELECT pins FROM hostproof.pins WHERE entity = $1", [quoted(entity)]);
  const stored = row && pinsIn(row.pins, entity);
  const pins = change(stored);
  if (pins === stored) return;
  const upsert = `INSERT INTO hostproof.pins VALUES ($1, $2, $3)
                  ON CONFLICT (entity) DO UPDATE SET digest = $2, pins = $3`;
  if (pins) await query(upsert, columnsOf(entity, pins));
  else await query("DELETE FROM hostproof.pins WHERE entity = $1", [quoted(entity)]);
}

/** `seed` pins the entities that the database does not. It is stored, so that it binds machines with no lock too. */
export async function openPins(database: Postgres, seed: Lock, fetchToo: () => Promise<void>): Promise<PostgresPins> {
  const shared = new PostgresPins(database, fetchToo);
  await shared.fetch();
  for (const [entity, pins] of seed) if (!shared.pins(entity)) await shared.update(entity, (stored) => stored ?? pins);
  return shared;
}
