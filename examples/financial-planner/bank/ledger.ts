import { join } from "node:path";
import { atomically, type Database, openDatabase } from "../database.ts";
import { formatCents } from "../money.ts";

export const accounts = { checking: "CHK-1001", brokerage: "BRK-2002" } as const;

const employer = "PAYROLL";
const paydayCents = 2_500_000;
const lowCents = 100_000;

export interface Transfer {
  to: string;
  cents: number;
  /** The payer's own label. It need not be unique: two transfers with one reference are two payments. */
  reference: string;
  memo: string;
  /** A repeat under the same key returns the first entry, and moves nothing. */
  key?: string | undefined;
}

export interface Entry extends Omit<Transfer, "key"> {
  id: number;
  time: string;
  from: string;
}

const columns = `id, time, payer AS "from", payee AS "to", cents, reference, memo`;

/** The bank's books: entries are only ever added, and a balance is their sum. */
export class Ledger {
  readonly #database: Database;

  constructor(folder: string) {
    this.#database = openDatabase(
      join(folder, "bank.db"),
      `CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, time TEXT, payer TEXT, payee TEXT,
         cents INTEGER CHECK (cents > 0), reference TEXT, memo TEXT, key TEXT UNIQUE) STRICT`,
    );
  }

  balanceCents(account: string): number {
    const query = "SELECT TOTAL(cents * ((payee = :account) - (payer = :account))) AS cents FROM entries";
    return this.#database.prepare(query).get({ account }).cents;
  }

  /** Oldest first. */
  entries(): Entry[] {
    return this.#select("TRUE");
  }

  /** Pays out of the checking account. */
  transfer(transfer: Transfer): Entry {
    return atomically(this.#database, () => {
      const [earlier] = this.#select("key = ?", transfer.key ?? null);
      if (earlier) return earlier;
      if (transfer.to === accounts.checking) throw new Error("An account cannot pay itself.");
      const held = this.balanceCents(accounts.checking);
      if (transfer.cents > held) {
        throw new Error(`Insufficient funds: checking holds ${formatCents(held)}, not ${formatCents(transfer.cents)}.`);
      }
      return this.#add(accounts.checking, transfer);
    });
  }

  /** Fills a new or drained checking account, so that the demo can be run any number of times. */
  payday(): void {
    atomically(this.#database, () => {
      if (this.balanceCents(accounts.checking) >= lowCents) return;
      this.#add(employer, { to: accounts.checking, cents: paydayCents, reference: "payday", memo: "Payday" });
    });
  }

  close(): void {
    this.#database.close();
  }

  #select(condition: string, ...values: (string | null)[]): Entry[] {
    return this.#database.prepare(`SELECT ${columns} FROM entries WHERE ${condition} ORDER BY id`).all(...values);
  }

  #add(from: string, { to, cents, reference, memo, key }: Transfer): Entry {
    return this.#database
      .prepare(`INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING ${columns}`)
      .get(new Date().toISOString(), from, to, cents, reference, memo, key ?? null);
  }
}
