import type { Problem } from "../../common/problem.ts";
import { addAmounts } from "../../kernel/totals.ts";
import { runtimeLimits } from "../../limits/run.ts";
import type { Amount } from "../../plan/types.ts";
import { blobsOf, type Chain, type Link } from "../journal/chain.ts";
import type { RunStatus } from "../run.ts";
import type { Append, Message, RunRow, Store } from "../store.ts";
import { type Database, type Statement, storeError, transact } from "./database.ts";
import type { Owners } from "./owner.ts";

interface Row {
  number: number;
  id: string;
  user: string;
  status: RunStatus;
  length: number;
  head: string;
  owner: string | null;
  lease_until: number | null;
}

/** Users' words go in as JSON, because the driver cuts plain text at a NUL. */
const quoted = (text: string): string => JSON.stringify(text);

const fenced = "WHERE number = ? AND owner = ? AND length = ?";
// Setting the status rewrites two indexes even when it does not change, so the usual commit leaves it alone.
const runningOn = `UPDATE runs SET length = ?, head = ?, lease_until = ? ${fenced} AND status = 'running'`;
const advancing = `UPDATE runs SET length = ?, head = coalesce(?, head), lease_until = ?, owner = ?, status = ?, due_at = ? ${fenced}`;

/** By the number of entries, less one. A call into the driver costs more than the row that it writes. */
const inserts = [1, 2, 3, 4, 5, 6, 7, 8].map((count) => {
  const rows = Array.from({ length: count }, (_, at) => `(?1, ?2 + ${at}, ?${3 + 2 * at}, ?${4 + 2 * at})`);
  return `INSERT INTO entries VALUES ${rows.join(", ")}`;
});

export class SqliteStore implements Store {
  readonly #database: Database;
  readonly #file: string;
  readonly #owners: Owners;
  readonly #now: () => number;
  readonly #statements = new Map<string, Statement>();
  /** The row numbers of the runs that it is writing. Ids are random, so their index is rarely in the cache. */
  readonly #numbers = new Map<string, number>();
  readonly #prepared = { exec: (sql: string): unknown => this.#sql(sql).run() };

  constructor(database: Database, file: string, owners: Owners, now: () => number) {
    this.#database = database;
    this.#file = file;
    this.#owners = owners;
    this.#now = now;
  }

  #sql(text: string): Statement {
    let statement = this.#statements.get(text);
    if (!statement) {
      statement = this.#database.prepare(text);
      this.#statements.set(text, statement);
    }
    return statement;
  }

  #read<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      this.#statements.clear(); // A statement that failed can repeat its error when it is next used.
      this.#numbers.clear(); // A row that was rolled back gives its number to the next.
      throw storeError(this.#file, error);
    }
  }

  #write<T>(work: () => T): T {
    return this.#read(() => transact(this.#prepared, work));
  }

  #row(run: string): Row | undefined {
    return this.#sql("SELECT number, id, user, status, length, head, owner, lease_until FROM runs WHERE id = ?").get(
      run,
    ) as Row | undefined;
  }

  #isOwned({ owner, lease_until }: Row): boolean {
    if (owner === this.#owners.self) return true; // Asking the system costs a file read.
    return owner !== null && (this.#owners.isAlive(owner) ?? (lease_until ?? 0) > this.#now());
  }

  #leaseUntil(): number {
    return this.#now() + runtimeLimits.leaseMs;
  }

  commit(appends: readonly Append[]): string[] {
    return this.#write(this.#appendAll.bind(this, appends));
  }

  #appendAll(appends: readonly Append[]): string[] {
    const refused: string[] = [];
    for (const append of appends) {
      const landed = this.#append(append);
      if (!landed) refused.push(append.run);
      if (!landed || append.leave) this.#numbers.delete(append.run);
    }
    return refused;
  }

  /** Nothing if its idempotency key is taken. */
  #create(run: string, { user, session, key, startedAt }: NonNullable<Append["create"]>): number | undefined {
    if (key !== undefined && this.keyed(user, key)) return undefined;
    const { lastInsertRowid } = this.#sql(
      "INSERT INTO runs (id, user, session, key, started_at, status, length, head, owner) VALUES (?, ?, ?, ?, ?, 'running', 0, '', ?)",
    ).run(run, quoted(user), session === undefined ? null : quoted(session), key ?? null, startedAt, this.#owners.self);
    return Number(lastInsertRowid);
  }

  /** Moves the run's row to the end of the append, unless the owner or the length fences it off. */
  #advance(number: number, { seq, links, status, dueAt, leave }: Append): boolean {
    const { self } = this.#owners;
    const length = seq + links.length;
    const head = links.at(-1)?.hash ?? null;
    const lease = this.#leaseUntil();
    const isUsual = status === "running" && head !== null && !leave;
    if (isUsual && this.#sql(runningOn).run(length, head, lease, number, self, seq).changes > 0) return true;
    return (
      this.#sql(advancing).run(length, head, lease, leave ? null : self, status, dueAt, number, self, seq).changes > 0
    );
  }

  #insert(number: number, { seq, links }: Append): void {
    for (let from = 0; from < links.length; from += inserts.length) {
      const some = links.slice(from, from + inserts.length);
      const values: (string | number)[] = [number, seq + from];
      for (const { body, hash } of some) values.push(body, hash);
      this.#sql(inserts[some.length - 1] as string).get(...values); // `run` would also build a result.
    }
  }

  #append(append: Append): boolean {
    const { run, create, blobs, releases, receipts } = append;
    const number = create ? this.#create(run, create) : (this.#numbers.get(run) ?? this.#row(run)?.number);
    if (number === undefined || !this.#advance(number, append)) return false;
    this.#numbers.set(run, number);
    this.#insert(number, append);
    if (blobs) for (const [hash, body] of blobs) this.#sql("INSERT OR IGNORE INTO blobs VALUES (?, ?)").run(hash, body);
    for (const holder of releases) this.#release(holder);
    for (const { id, problem } of receipts) {
      this.#sql("UPDATE inbox SET receipt = ? WHERE id = ?").run(JSON.stringify({ problem }), id);
    }
    return true;
  }

  claim(run: string): boolean {
    const isFree = (): boolean => {
      const row = this.#row(run);
      return row !== undefined && (row.owner === this.#owners.self || !this.#isOwned(row));
    };
    // Looked at first without the write lock, as those who wait for an owner ask often.
    if (!this.#read(isFree)) return false;
    return this.#write(() => {
      if (!isFree()) return false;
      this.#sql("UPDATE runs SET owner = ?, lease_until = ? WHERE id = ?").run(
        this.#owners.self,
        this.#leaseUntil(),
        run,
      );
      return true;
    });
  }

  leave(run: string): void {
    this.#numbers.delete(run);
    this.#write(() => this.#sql("UPDATE runs SET owner = NULL WHERE id = ? AND owner = ?").run(run, this.#owners.self));
  }

  renewLeases(): void {
    const sql = "UPDATE runs SET lease_until = ? WHERE status IN ('running', 'waiting') AND owner = ?";
    this.#write(() => this.#sql(sql).run(this.#leaseUntil(), this.#owners.self));
  }

  #describe(row: Row): RunRow {
    const { id, user, status, length } = row;
    return { run: id, user: JSON.parse(user) as string, status, length, owned: this.#isOwned(row) };
  }

  row(run: string): RunRow | undefined {
    const row = this.#read(() => this.#row(run));
    return row && this.#describe(row);
  }

  rows(runs: readonly string[]): RunRow[] {
    return runs.flatMap((run) => this.row(run) ?? []);
  }

  find(prefix: string): string[] {
    if (!/^[\w-]+$/.test(prefix)) return [];
    const rows = this.#read(() =>
      this.#sql("SELECT id FROM runs WHERE id >= ? AND id < ? LIMIT 2").all(prefix, `${prefix}~`),
    );
    return (rows as Row[]).map(({ id }) => id);
  }

  chain(run: string): Chain {
    return this.#read(() => {
      const { number, head, length } = this.#row(run) as Row;
      // Bounded by the length just read, since the owner may be appending.
      const sql = "SELECT body, hash FROM entries WHERE run = ? AND seq < ? ORDER BY seq";
      const links = this.#sql(sql).all(number, length) as Link[];
      return { run, links, blobs: this.#blobs(links), head, length };
    });
  }

  part(run: string, seq: number, count: number): Chain {
    return this.#read(() => {
      const sql = "SELECT body, hash FROM entries WHERE run = ? AND seq >= ? AND seq < ? ORDER BY seq";
      const links = this.#sql(sql).all((this.#row(run) as Row).number, seq - 1, seq + count) as Link[];
      const from = seq === 0 ? undefined : { seq, previous: links.shift()?.hash ?? "" };
      return { run, links, blobs: this.#blobs(links), head: links.at(-1)?.hash ?? "", length: links.length, from };
    });
  }

  #blobs(links: readonly Link[]): Map<string, string> {
    const blobs = new Map<string, string>();
    for (const hash of links.flatMap(({ body }) => blobsOf(body))) {
      const blob = this.#sql("SELECT body FROM blobs WHERE hash = ?").get(hash) as { body: string } | undefined;
      if (blob) blobs.set(hash, blob.body);
    }
    return blobs;
  }

  list({ limit, unfinished, user, before }: Parameters<Store["list"]>[0]): RunRow[] {
    const sql = `SELECT * FROM runs ${unfinished ? "INDEXED BY runs_unfinished" : ""} WHERE number < ?
                 ${unfinished ? "AND status IN ('running', 'waiting')" : ""} ${user === undefined ? "" : "AND user = ?"}
                 ORDER BY number DESC LIMIT ?`;
    const rows = this.#read(() => {
      const end = before === undefined ? Number.MAX_SAFE_INTEGER : (this.#row(before)?.number ?? 0);
      return this.#sql(sql).all(end, ...(user === undefined ? [] : [quoted(user)]), limit);
    });
    return (rows as Row[]).map((row) => this.#describe(row));
  }

  keyed(user: string, key: string): string | undefined {
    const sql = "SELECT id FROM runs WHERE user = ? AND key = ?";
    return (this.#read(() => this.#sql(sql).get(quoted(user), key)) as Row | undefined)?.id;
  }

  due(): string[] {
    const sql = `SELECT * FROM runs INDEXED BY runs_due
                 WHERE status IN ('running', 'waiting') AND coalesce(due_at, 0) <= ? AND owner IS NOT ?`;
    const rows = this.#read(() => this.#sql(sql).all(this.#now(), this.#owners.self)) as Row[];
    return rows.filter((row) => !this.#isOwned(row)).map(({ id }) => id);
  }

  dialogue(user: string, session: string): string[] {
    const sql = "SELECT id FROM runs WHERE user = ? AND session = ? ORDER BY number";
    return (this.#read(() => this.#sql(sql).all(quoted(user), quoted(session))) as Row[]).map(({ id }) => id);
  }

  post(run: string, message: Message): number {
    const sql = "INSERT INTO inbox (run, message) VALUES (?, ?)";
    return Number(this.#write(() => this.#sql(sql).run(run, JSON.stringify(message))).lastInsertRowid);
  }

  inbox(): { id: number; run: string; message: Message }[] {
    const sql = `SELECT inbox.id, run, message FROM inbox CROSS JOIN runs ON runs.id = inbox.run
                 WHERE receipt IS NULL AND owner = ? ORDER BY inbox.id`;
    const rows = this.#read(() => this.#sql(sql).all(this.#owners.self)) as {
      id: number;
      run: string;
      message: string;
    }[];
    return rows.map(({ id, run, message }) => ({ id, run, message: JSON.parse(message) as Message }));
  }

  takeReceipt(id: number): { problem?: Problem } | undefined {
    const row = this.#read(() => this.#sql("SELECT receipt FROM inbox WHERE id = ?").get(id)) as
      | { receipt: string | null }
      | undefined;
    if (!row?.receipt) return undefined;
    this.withdraw(id);
    return JSON.parse(row.receipt) as { problem?: Problem };
  }

  withdraw(id: number): void {
    this.#write(() => this.#sql("DELETE FROM inbox WHERE id = ?").run(id));
  }

  #used(key: string, day: string): number {
    const row = this.#sql("SELECT used FROM totals WHERE key = ? AND day = ?").get(key, day) as
      | { used: number }
      | undefined;
    return row?.used ?? 0;
  }

  #add(key: string, day: string, amount: number): void {
    const used = Math.max(0, addAmounts(this.#used(key, day), amount));
    this.#sql("INSERT OR REPLACE INTO totals VALUES (?, ?, ?)").run(key, day, used);
  }

  #release(holder: string): void {
    const shares = this.#sql("SELECT * FROM shares WHERE holder = ?").all(holder) as {
      key: string;
      day: string;
      amount: number;
    }[];
    for (const { key, day, amount } of shares) this.#add(key, day, -amount);
    this.#sql("DELETE FROM shares WHERE holder = ?").run(holder);
  }

  reserve(holder: string, day: string, amounts: readonly Amount[]): string | undefined {
    return this.#write(() => {
      this.#release(holder);
      const exceeded = amounts.find(
        ({ key, amount, atMost }) => addAmounts(this.#used(quoted(key), day), amount) > atMost,
      );
      if (exceeded) return exceeded.key;
      // Two rules that say the same share a key, and one share serves both.
      for (const [key, amount] of new Map(amounts.map(({ key, amount }) => [quoted(key), amount]))) {
        this.#add(key, day, amount);
        this.#sql("INSERT INTO shares VALUES (?, ?, ?, ?)").run(holder, key, day, amount);
      }
      return undefined;
    });
  }

  close(): void {
    try {
      // The driver leaves the log unmerged, and then a copy of the one file would lack the latest runs.
      this.#database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The log is as durable as the file, and the next process reads both.
    }
    this.#database.close();
  }
}
