import { stringifyJson } from "../../common/json.ts";
import { messageOf, type Problem } from "../../common/problem.ts";
import type { Link } from "../../journal/chain.ts";
import type { RunStatus } from "../../journal/run.ts";
import { ledgerLimits } from "../../limits/ledger.ts";
import { runtimeLimits } from "../../limits/run.ts";
import type { Amount } from "../../plan/types.ts";
import { answersIn } from "../answers.ts";
import { Events } from "../events.ts";
import { Firings } from "../firings.ts";
import { KeyValues } from "../key-values.ts";
import { Listings, searching } from "../listings.ts";
import { Outbox } from "../outbox.ts";
import { Removal } from "../removal.ts";
import { type EntryRow, type InboxRow, isId, linkOf, postedOf, quoted, troubleOf } from "../rows.ts";
import { Sessions } from "../sessions.ts";
import type { Append, Committed, Message, Posted, RunQuery, RunRow, Store } from "../store.ts";
import { targetsIn } from "../targets.ts";
import { UndeliveredCalls } from "../undelivered.ts";
import { UsageLog } from "../usage.ts";
import { Appender } from "./appender.ts";
import {
  closeDatabase,
  type Database,
  isBusy,
  movedMark,
  type Statement,
  storeError,
  transact,
  whenUnlocked,
} from "./database.ts";
import { sqliteDisk } from "./disk.ts";
import { newestRun, SqliteLedger } from "./ledger.ts";
import { isLiving, type Owners } from "./owner.ts";
import { runShared, sharedSqlOf } from "./shared-sql.ts";
import { Spool } from "./spool.ts";
import { Statements } from "./statements.ts";
import { reserve } from "./totals.ts";

interface Row {
  number: number;
  id: string;
  user: string;
  started_at: number;
  status: RunStatus;
  length: number;
  head: string;
  owned_by: string | null;
  lease_until: number | null;
  crashes: number;
  trouble: string | null;
}

const columns = "number, runs.id, user, started_at, status, length, head, owned_by, lease_until, crashes, trouble";
const unfinished = "status IN ('running', 'waiting')";

/** How long a cancel waits for the lock before it goes to the spool. */
const cancelWaitMs = 200;

/** A call does its work before it returns, unless another process holds the lock. */
export class SqliteStore implements Store {
  readonly targets = targetsIn("targets", "?", (sql, values) => this.#read(() => this.#sql(sql).all(...values)));
  readonly answers = answersIn("answers", "?", (sql, values) => this.#read(() => this.#sql(sql).all(...values)));
  readonly listings: Listings;
  readonly removal: Removal;
  readonly usage: UsageLog;
  readonly undelivered: UndeliveredCalls;
  readonly ledger: SqliteLedger;
  readonly outbox: Outbox;
  readonly events: Events;
  readonly firings: Firings;
  readonly keyValues: KeyValues;
  readonly sessions: Sessions;
  readonly #database: Database;
  readonly #file: string;
  readonly #owners: Owners;
  readonly #now: () => number;
  readonly #statements: Statements;
  readonly #appender: Appender;
  readonly #spool: Spool | undefined;
  /** Settles after the last write that waits for the lock. */
  #queue: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(database: Database, file: string, owners: Owners, now: () => number) {
    this.#database = database;
    this.#file = file;
    this.#owners = owners;
    this.#now = now;
    this.#statements = new Statements(database);
    this.#appender = new Appender(this.#statements);
    const shared = sharedSqlOf(this.#statements, this.#read.bind(this), this.#write.bind(this));
    this.undelivered = new UndeliveredCalls(shared);
    this.removal = new Removal(shared, sqliteDisk(database, this.#read.bind(this)));
    this.usage = new UsageLog(shared);
    this.listings = new Listings(shared);
    this.ledger = new SqliteLedger({
      sql: this.#statements,
      owners,
      isOwned: ({ owned_by, lease_until }) => isLiving(owners, owned_by, lease_until, now()),
      isSilent: ({ owned_by, lease_until }) =>
        !isLiving(owners, owned_by, lease_until, now() + runtimeLimits.leaseMs - ledgerLimits.silenceMs),
      read: (work) => this.#read(work),
      write: (work) => this.#write(work),
    });
    this.outbox = new Outbox(shared);
    this.events = new Events(shared);
    this.firings = new Firings(shared);
    this.keyValues = new KeyValues(shared);
    this.sessions = new Sessions(shared);
    this.#spool = file === ":memory:" ? undefined : new Spool(file);
  }

  #sql(text: string): Statement {
    return this.#statements.of(text);
  }

  #attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      this.#statements.clear(); // A statement that failed can repeat its error when it is next used.
      this.#appender.forgetAll();
      throw storeError(this.#file, error);
    }
  }

  #read<T>(work: () => T): Promise<T> {
    return whenUnlocked(() => this.#attempt(work));
  }

  #transact<T>(work: () => T): T {
    return this.#attempt(() => transact(this.#statements, work));
  }

  #drainSpool(now?: boolean): void {
    try {
      this.#spool?.drain(this.#admit, now);
    } catch (error) {
      if (!isBusy(error)) throw storeError(this.#file, error);
    }
  }

  readonly #admit = ({ id, run, message }: InboxRow): void =>
    this.#transact(() => {
      // A run that was moved to PostgreSQL refuses messages, and that must not stop every other write.
      try {
        this.#insertMessage(id, run, message);
      } catch (error) {
        if (!messageOf(error).includes(movedMark)) throw error;
        this.#statements.clear();
      }
    });

  #insertMessage(id: InboxRow["id"] | null, run: string, message: string): number {
    this.#sql("UPDATE runs SET trouble = NULL WHERE id = ? AND trouble IS NOT NULL").run(run);
    const sql = "INSERT INTO inbox (id, run, message) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    return Number(this.#sql(sql).run(id, run, message).lastInsertRowid);
  }

  /** Writes take effect in the order of their calls. */
  #write<T>(work: () => T): Promise<T> {
    const attempt = (): T => {
      this.#drainSpool();
      return this.#transact(work);
    };
    if (!this.#queue) {
      try {
        return Promise.resolve(attempt());
      } catch (error) {
        if (!isBusy(error)) return Promise.reject(error);
      }
    }
    const until = performance.now() + runtimeLimits.busyMs;
    const written = Promise.resolve(this.#queue).then(() => whenUnlocked(attempt, until));
    const dequeue = (): void => {
      if (this.#queue === queue) this.#queue = undefined;
    };
    const queue = written.then(dequeue, dequeue);
    this.#queue = queue;
    return written;
  }

  #row(run: string): Row | undefined {
    if (!isId(run)) return undefined;
    return this.#sql(`SELECT ${columns} FROM runs WHERE id = ?`).get(run) as Row | undefined;
  }

  #isOwned({ owned_by, lease_until }: Row): boolean {
    return isLiving(this.#owners, owned_by, lease_until, this.#now());
  }

  #describe(row: Row): RunRow {
    const { id: run, started_at: startedAt, status, length, head, crashes } = row;
    const user = JSON.parse(row.user) as string;
    return {
      run,
      user,
      startedAt,
      status,
      length,
      head,
      owned: this.#isOwned(row),
      crashes,
      ...troubleOf(row.trouble),
    };
  }

  #described(run: string): RunRow | undefined {
    const row = this.#row(run);
    return row && this.#describe(row);
  }

  #leaseUntil(): number {
    return this.#now() + runtimeLimits.leaseMs;
  }

  row(run: string): Promise<RunRow | undefined> {
    return this.#read(() => this.#described(run));
  }

  rows(runs: readonly string[]): Promise<RunRow[]> {
    return this.#read(() => runs.flatMap((run) => this.#described(run) ?? []));
  }

  #ids(where: string, ...values: string[]): Promise<string[]> {
    return this.#read(() => (this.#sql(`SELECT id FROM runs ${where}`).all(...values) as Row[]).map(({ id }) => id));
  }

  async find(prefix: string): Promise<string[]> {
    return isId(prefix) ? await this.#ids("WHERE id >= ? AND id < ? LIMIT 2", prefix, `${prefix}~`) : [];
  }

  list(query: RunQuery): Promise<RunRow[]> {
    const [clauses, ...values] = searching(query, query.limit);
    const sql = `SELECT ${columns} FROM runs ${query.unfinished ? "INDEXED BY runs_unfinished" : ""} ${clauses}`;
    return this.#read(() => runShared(this.#statements, [sql, ...values]).map((row) => this.#describe(row as Row)));
  }

  async keyed(user: string, key: string): Promise<string | undefined> {
    const ofKey = "WHERE user = ?1 AND key = ?2";
    return (await this.#ids(`${ofKey} UNION ALL SELECT run FROM pruned_keys ${ofKey}`, quoted(user), key))[0];
  }

  dialogue(user: string, session: string): Promise<string[]> {
    return this.#ids("WHERE user = ? AND session = ? ORDER BY number", quoted(user), quoted(session));
  }

  links(run: string, from: number, end: number): Promise<Link[]> {
    const sql = `SELECT body, hash, payload FROM entries WHERE run = (SELECT number FROM runs WHERE id = ?)
                 AND seq >= ? AND seq < ? ORDER BY seq`;
    return this.#read(() => (this.#sql(sql).all(run, from, end) as EntryRow[]).map(linkOf));
  }

  blobs(hashes: readonly string[]): Promise<Map<string, string>> {
    return this.#read(() => {
      const blobs = new Map<string, string>();
      for (const hash of new Set(hashes)) {
        const row = this.#sql("SELECT body FROM blobs WHERE hash = ?").get(hash) as { body: string } | undefined;
        if (row) blobs.set(hash, row.body);
      }
      return blobs;
    });
  }

  file(hash: string): Promise<Uint8Array | undefined> {
    return this.#read(() => {
      const row = this.#sql("SELECT bytes FROM files WHERE hash = ?").get(hash);
      return row ? ((row as { bytes: Uint8Array | null }).bytes ?? new Uint8Array()) : undefined;
    });
  }

  commit(appends: readonly Append[]): Promise<Committed> {
    return this.#write(() => {
      const refused = this.#appender.append(appends, { owner: this.#owners.self, until: this.#leaseUntil() });
      if (!this.#hasUnread()) return { refused, unread: [] };
      return { refused, unread: this.#unread(appends.map(({ run }) => run).filter((run) => !refused.includes(run))) };
    });
  }

  async claim(run: string): Promise<RunRow | undefined> {
    const isFree = (): boolean => {
      const row = this.#row(run);
      if (row?.status !== "running" && row?.status !== "waiting") return false;
      return row.owned_by === this.#owners.self || !this.#isOwned(row);
    };
    const sql = `UPDATE runs SET crashes = crashes + coalesce(owned_by != ?1, 0), owned_by = ?1, lease_until = ?2,
                 trouble = NULL, resumed_at = ${newestRun} WHERE id = ?3`;
    try {
      // Looked at first without the write lock, as those who wait for an owner ask often.
      if (!this.#queue && !this.#attempt(isFree)) return undefined;
    } catch (error) {
      if (!isBusy(error)) throw error;
    }
    return await this.#write(() => {
      if (!isFree()) return undefined;
      this.#sql(sql).run(this.#owners.self, this.#leaseUntil(), run);
      return this.#described(run);
    });
  }

  leave(run: string, trouble?: Problem[]): Promise<void> {
    const sql = "UPDATE runs SET owned_by = NULL, crashes = 0, trouble = ? WHERE id = ? AND owned_by = ?";
    return this.#write(() => {
      this.#appender.forget(run);
      this.#sql(sql).run(trouble ? JSON.stringify(trouble) : null, run, this.#owners.self);
    });
  }

  async renew(runs: readonly { run: string }[]): Promise<string[]> {
    if (runs.length === 0) return [];
    const sql = "UPDATE runs SET lease_until = ? WHERE id = ? AND owned_by = ?";
    const isLost = (run: string): boolean => !this.#sql(sql).run(this.#leaseUntil(), run, this.#owners.self).changes;
    return await this.#write(() => runs.map(({ run }) => run).filter(isLost));
  }

  due(): Promise<RunRow[]> {
    const free = `${unfinished} AND trouble IS NULL AND owned_by IS NOT ?2`;
    const sql = `SELECT ${columns} FROM runs INDEXED BY runs_due
                 WHERE CASE status WHEN 'running' THEN 0 ELSE due_at END <= ?1 AND ${free}
                 UNION SELECT ${columns} FROM inbox CROSS JOIN runs ON runs.id = inbox.run
                 WHERE receipt IS NULL AND ${free}`;
    return this.#read(() => {
      this.#drainSpool(true);
      const rows = this.#sql(sql).all(this.#now(), this.#owners.self) as Row[];
      return rows.map((row) => this.#describe(row)).filter(({ owned }) => !owned);
    });
  }

  async post(run: string, message: Message): Promise<number> {
    const text = stringifyJson(message);
    const insert = (): number => this.#insertMessage(null, run, text);
    const spool = this.#spool;
    if (message.type !== "cancel" || !spool) return await this.#write(insert);
    try {
      return await whenUnlocked(() => this.#transact(insert), performance.now() + cancelWaitMs);
    } catch (error) {
      if (!isBusy(error)) throw error;
      return this.#attempt(() => spool.put(run, text));
    }
  }

  #hasUnread(): boolean {
    return this.#sql("SELECT 1 FROM inbox WHERE receipt IS NULL LIMIT 1").get() !== undefined;
  }

  #unread(runs: readonly string[]): Posted[] {
    const sql = `SELECT id, run, message FROM inbox INDEXED BY inbox_unread
                 WHERE receipt IS NULL AND run IN (SELECT value FROM json_each(?)) ORDER BY id`;
    return (this.#sql(sql).all(JSON.stringify(runs)) as InboxRow[]).map(postedOf);
  }

  unread(runs: readonly string[]): Promise<Posted[]> {
    return this.#read(() => {
      this.#drainSpool(true);
      return this.#hasUnread() ? this.#unread(runs) : [];
    });
  }

  receipt(id: number): Promise<{ problem?: Problem } | undefined> {
    return this.#read(() => {
      const row = this.#sql("SELECT receipt FROM inbox WHERE id = ?").get(id) as { receipt: string | null } | undefined;
      return row?.receipt ? (JSON.parse(row.receipt) as { problem?: Problem }) : undefined;
    });
  }

  discard(id: number): Promise<void> {
    return this.#write(() => void this.#sql("DELETE FROM inbox WHERE id = ?").run(id));
  }

  reserve(run: string, holder: string, day: string, amounts: readonly Amount[]): ReturnType<Store["reserve"]> {
    return this.#write(() => {
      if (this.#row(run)?.owned_by !== this.#owners.self) return { lost: true };
      const refused = reserve(this.#statements, holder, day, amounts);
      return refused === undefined ? {} : { refused };
    });
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    while (this.#queue) await this.#queue;
    this.#statements.clear();
    closeDatabase(this.#database);
  }
}
