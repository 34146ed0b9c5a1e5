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

// Both are fenced by the owner and the length. Setting the status rewrites two indexes even when it does not change.
const advancing = "UPDATE runs SET length = ?1, head = coalesce(?2, head), owner = ?3, lease_until = ?4";
const fenced = "WHERE id = ?5 AND owner = ?6 AND length = ?7";
const keepingStatus = `${advancing} ${fenced} AND status = ?8 AND due_at IS ?9`;
const settingStatus = `${advancing}, status = ?8, due_at = ?9 ${fenced}`;

export class SqliteStore implements Store {
  readonly #database: Database;
  readonly #file: string;
  readonly #owners: Owners;
  readonly #now: () => number;
  readonly #statements = new Map<string, Statement>();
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
    return this.#write(() => appends.filter((append) => !this.#append(append)).map(({ run }) => run));
  }

  #append({ run, create, seq, links, blobs, releases, receipts, status, dueAt, leave }: Append): boolean {
    const { self } = this.#owners;
    if (create) {
      const session = create.session === undefined ? null : quoted(create.session);
      if (create.key !== undefined && this.keyed(create.user, create.key)) return false;
      this.#sql(
        "INSERT INTO runs (id, user, session, key, started_at, status, length, head, owner) VALUES (?, ?, ?, ?, ?, 'running', 0, '', ?)",
      ).run(run, quoted(create.user), session, create.key ?? null, create.startedAt, self);
    }
    const end = [seq + links.length, links.at(-1)?.hash ?? null, leave ? null : self, this.#leaseUntil()];
    const advance = (sql: string): boolean => this.#sql(sql).run(...end, run, self, seq, status, dueAt).changes > 0;
    if (!advance(keepingStatus) && !advance(settingStatus)) return false;
    const insert = this.#sql("INSERT INTO entries VALUES ((SELECT number FROM runs WHERE id = ?), ?, ?, ?)");
    for (const [offset, { body, hash }] of links.entries()) insert.run(run, seq + offset, body, hash);
    for (const [hash, body] of blobs) this.#sql("INSERT OR IGNORE INTO blobs VALUES (?, ?)").run(hash, body);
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
