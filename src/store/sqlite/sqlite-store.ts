import type { Problem } from "../../common/problem.ts";
import { blobsOf, type Chain, type Link } from "../../journal/chain.ts";
import type { RunStatus } from "../../journal/run.ts";
import { runtimeLimits } from "../../limits/run.ts";
import type { Amount } from "../../plan/types.ts";
import type { Append, Message, RunRow, Store } from "../store.ts";
import { Appender } from "./appender.ts";
import { type Database, quoted, type Statement, storeError, transact } from "./database.ts";
import type { Owners } from "./owner.ts";
import { Statements } from "./statements.ts";
import { reserve } from "./totals.ts";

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

export class SqliteStore implements Store {
  readonly #database: Database;
  readonly #file: string;
  readonly #owners: Owners;
  readonly #now: () => number;
  readonly #statements: Statements;
  readonly #appender: Appender;

  constructor(database: Database, file: string, owners: Owners, now: () => number) {
    this.#database = database;
    this.#file = file;
    this.#owners = owners;
    this.#now = now;
    this.#statements = new Statements(database);
    this.#appender = new Appender(this.#statements);
  }

  #sql(text: string): Statement {
    return this.#statements.of(text);
  }

  #read<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      this.#statements.clear(); // A statement that failed can repeat its error when it is next used.
      this.#appender.forgetAll();
      throw storeError(this.#file, error);
    }
  }

  #write<T>(work: () => T): T {
    return this.#read(() => transact(this.#statements, work));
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
    return this.#appender.append(appends, { owner: this.#owners.self, until: this.#leaseUntil() });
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
    this.#appender.forget(run);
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

  reserve(holder: string, day: string, amounts: readonly Amount[]): string | undefined {
    return this.#write(() => reserve(this.#statements, holder, day, amounts));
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
