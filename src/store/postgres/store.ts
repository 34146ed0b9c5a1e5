// The store in PostgreSQL. Each write names its owner, so that a worker which has been replaced changes nothing.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Link } from "../../journal/chain.ts";
import type { RunStatus } from "../../journal/run.ts";
import { clusterLimits } from "../../limits/cluster.ts";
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
import type { Append, Committed, Message, Posted, Progress, RunQuery, RunRow, Store } from "../store.ts";
import { targetsIn } from "../targets.ts";
import { UndeliveredCalls } from "../undelivered.ts";
import { UsageLog } from "../usage.ts";
import { commit } from "./commit.ts";
import { durably, isOutage, type Postgres } from "./database.ts";
import { postgresDisk } from "./disk.ts";
import { closeRows, newestRun, PostgresLedger } from "./ledger.ts";
import { owned, stalled } from "./owner.ts";
import { sharedSqlOf } from "./shared-sql.ts";
import { lockTotals, reserve } from "./totals.ts";

interface Row extends Pick<RunRow, "run" | "user" | "startedAt" | "length" | "head" | "owned" | "crashes" | "quietMs"> {
  status: RunStatus;
  trouble: string | null;
  progress: string | null;
}

const unfinished = "status IN ('running', 'waiting')";

const columns = `id AS run, "user", started_at::float8 AS "startedAt", status, length, head, ${owned} AS owned, crashes,
                 trouble, progress, extract(epoch FROM now() - touched_at)::float8 * 1000 AS "quietMs"`;

/** Each half has an index, so runs that sleep cost a sweep nothing. */
const due = `${unfinished} AND trouble IS NULL AND NOT ${owned} AND number = ANY(ARRAY(
               SELECT number FROM hostproof.runs WHERE ${unfinished}
               AND (CASE status WHEN 'running' THEN 0 ELSE due_at END) <= (extract(epoch FROM now()) * 1000)::bigint
               UNION ALL SELECT number FROM hostproof.runs
               WHERE id = ANY(ARRAY(SELECT run FROM hostproof.inbox WHERE receipt IS NULL))))`;

const describe = ({ user, trouble, progress, ...rest }: Row): RunRow => ({
  ...rest,
  ...troubleOf(trouble),
  user: JSON.parse(user) as string,
  progress: JSON.parse(progress ?? "{}") as Progress,
});

export class PostgresStore implements Store {
  readonly targets = targetsIn("hostproof.targets", "$", (sql, values) => this.database.query(sql, values));
  readonly answers = answersIn("hostproof.answers", "$", (sql, values) => this.database.query(sql, values));
  readonly listings: Listings;
  readonly removal: Removal;
  readonly usage: UsageLog;
  readonly undelivered: UndeliveredCalls;
  readonly ledger: PostgresLedger;
  readonly outbox: Outbox;
  readonly events: Events;
  readonly firings: Firings;
  readonly keyValues: KeyValues;
  readonly sessions: Sessions;
  readonly database: Postgres;
  readonly #owner = randomUUID();
  readonly #patient: boolean;

  /** A `patient` store tries `commit`, `reserve` and `leave` again through an outage, until it is closed. */
  constructor(database: Postgres, { patient = false } = {}) {
    this.database = database;
    this.#patient = patient;
    const shared = sharedSqlOf(database);
    this.undelivered = new UndeliveredCalls(shared);
    this.removal = new Removal(shared, postgresDisk(database));
    this.usage = new UsageLog(shared);
    this.listings = new Listings(shared);
    this.ledger = new PostgresLedger(database, this.#owner, (work) => this.#persist(work));
    this.outbox = new Outbox(shared);
    this.events = new Events(shared);
    this.firings = new Firings(shared);
    this.keyValues = new KeyValues(shared);
    this.sessions = new Sessions(shared);
  }

  async #persist<T>(write: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await write();
      } catch (error) {
        if (!this.#patient || !isOutage(error) || this.database.closed) throw error;
      }
      await sleep(clusterLimits.retryMs);
    }
  }

  async #rows(where: string, values: unknown[] = []): Promise<RunRow[]> {
    return (await this.database.query<Row>(`SELECT ${columns} FROM hostproof.runs ${where}`, values)).map(describe);
  }

  async #ids(sql: string, values: unknown[]): Promise<string[]> {
    return (await this.database.query<{ id: string }>(sql, values)).map(({ id }) => id);
  }

  async row(run: string): Promise<RunRow | undefined> {
    return (await this.rows([run]))[0];
  }

  rows(runs: readonly string[]): Promise<RunRow[]> {
    return this.#rows("WHERE id = ANY($1)", [runs.filter(isId)]);
  }

  async find(prefix: string): Promise<string[]> {
    if (!isId(prefix)) return [];
    return await this.#ids("SELECT id FROM hostproof.runs WHERE id >= $1 AND id < $2 LIMIT 2", [prefix, `${prefix}~`]);
  }

  async list(query: RunQuery): Promise<RunRow[]> {
    if (query.before !== undefined && !isId(query.before)) return [];
    const [clauses, ...values] = searching(query, query.limit);
    return await this.#rows(clauses, values);
  }

  async keyed(user: string, key: string): Promise<string | undefined> {
    const sql = `SELECT id FROM hostproof.runs WHERE "user" = $1 AND key = $2
                 UNION ALL SELECT run FROM hostproof.pruned_keys WHERE "user" = $1 AND key = $2`;
    return (await this.#ids(sql, [quoted(user), key]))[0];
  }

  dialogue(user: string, session: string): Promise<string[]> {
    const sql = `SELECT id FROM hostproof.runs WHERE "user" = $1 AND session = $2 ORDER BY number`;
    return this.#ids(sql, [quoted(user), quoted(session)]);
  }

  async links(run: string, from: number, end: number): Promise<Link[]> {
    const sql = `SELECT body, hash, payload FROM hostproof.entries
                 WHERE run = (SELECT number FROM hostproof.runs WHERE id = $1)
                 AND seq >= $2::bigint AND seq < $3::bigint ORDER BY seq`;
    return (await this.database.query<EntryRow>(sql, [run, from, Math.min(end, Number.MAX_SAFE_INTEGER)])).map(linkOf);
  }

  async blobs(hashes: readonly string[]): Promise<Map<string, string>> {
    const sql = "SELECT hash, body FROM hostproof.blobs WHERE hash = ANY($1)";
    const rows = hashes.length > 0 ? await this.database.query<{ hash: string; body: string }>(sql, [hashes]) : [];
    return new Map(rows.map(({ hash, body }) => [hash, body]));
  }

  async file(hash: string): Promise<Uint8Array | undefined> {
    const sql = "SELECT bytes FROM hostproof.files WHERE hash = $1";
    return isId(hash) ? (await this.database.query<{ bytes: Uint8Array }>(sql, [hash]))[0]?.bytes : undefined;
  }

  async commit(appends: readonly Append[]): Promise<Committed> {
    const committed = await this.#persist(() => commit(this.database, this.#owner, appends));
    const landed = appends.filter(({ run }) => !committed.refused.includes(run));
    await closeRows(this.database.query, landed).catch(() => {});
    return committed;
  }

  async claim(run: string): Promise<RunRow | undefined> {
    const sql = `UPDATE hostproof.runs SET crashes = crashes + coalesce(owned_by <> $2, false)::integer, owned_by = $2,
                 touched_at = now(), progress = NULL, trouble = NULL,
                 resumed_at = CASE WHEN ${stalled} THEN ${newestRun} ELSE resumed_at END
                 WHERE id = $1 AND ${unfinished} AND (owned_by = $2 OR NOT ${owned}) RETURNING ${columns}`;
    return isId(run) ? (await this.database.query<Row>(sql, [run, this.#owner])).map(describe)[0] : undefined;
  }

  async leave(run: string, trouble?: Problem[]): Promise<void> {
    const sql = `UPDATE hostproof.runs SET owned_by = NULL, crashes = 0, progress = NULL, trouble = $3
                 WHERE id = $1 AND owned_by = $2`;
    await this.#persist(() => this.database.query(sql, [run, this.#owner, trouble && JSON.stringify(trouble)]));
  }

  async renew(runs: readonly { run: string; progress: Progress }[]): Promise<string[]> {
    if (runs.length === 0) return [];
    const sql = `UPDATE hostproof.runs SET touched_at = now(), progress = given.progress
                 FROM unnest($2::text[], $3::text[]) AS given (run, progress) WHERE id = given.run AND owned_by = $1
                 AND number = ANY(ARRAY(SELECT number FROM hostproof.runs WHERE id = ANY($2) ORDER BY id FOR UPDATE))
                 RETURNING id`;
    const ids = runs.map(({ run }) => run);
    const kept = new Set(
      await this.#ids(sql, [this.#owner, ids, runs.map(({ progress }) => JSON.stringify(progress))]),
    );
    return ids.filter((run) => !kept.has(run));
  }

  due(): Promise<RunRow[]> {
    return this.#rows(`WHERE ${due} ORDER BY number`);
  }

  /**
   * Runs that have been due for a while: a client died before it told Temporal, or Temporal has no workflow for them.
   * Each is given to one caller, and not again for a while.
   */
  takeNeglected(): Promise<string[]> {
    const sql = `UPDATE hostproof.runs SET nudged_at = now() WHERE number IN (
                   SELECT number FROM hostproof.runs WHERE ${due}
                   AND greatest(touched_at, nudged_at) < now() - $1 * interval '1 millisecond'
                   ORDER BY nudged_at LIMIT $2 FOR UPDATE SKIP LOCKED) RETURNING id`;
    return this.#ids(sql, [clusterLimits.sweepMs, clusterLimits.sweepRuns]);
  }

  async post(run: string, message: Message): Promise<number> {
    const sql = `WITH lifted AS (UPDATE hostproof.runs SET trouble = NULL WHERE id = $1 AND trouble IS NOT NULL)
                 INSERT INTO hostproof.inbox (run, message) VALUES ($1, $2) RETURNING id, ${durably}`;
    return Number((await this.#ids(sql, [run, stringifyJson(message)]))[0]);
  }

  async unread(runs: readonly string[]): Promise<Posted[]> {
    const sql = "SELECT id, run, message FROM hostproof.inbox WHERE receipt IS NULL AND run = ANY($1) ORDER BY id";
    return runs.length > 0 ? (await this.database.query<InboxRow>(sql, [runs])).map(postedOf) : [];
  }

  async receipt(id: number): Promise<{ problem?: Problem } | undefined> {
    const sql = "SELECT receipt FROM hostproof.inbox WHERE id = $1";
    const [row] = await this.database.query<{ receipt: string | null }>(sql, [id]);
    return row?.receipt ? (JSON.parse(row.receipt) as { problem?: Problem }) : undefined;
  }

  async discard(id: number): Promise<void> {
    await this.database.query("DELETE FROM hostproof.inbox WHERE id = $1", [id]);
  }

  reserve(run: string, holder: string, day: string, amounts: readonly Amount[]): ReturnType<Store["reserve"]> {
    const holding = "SELECT FROM hostproof.runs WHERE id = $1 AND owned_by = $2 FOR UPDATE";
    return this.#persist(() =>
      this.database.transact(async (query) => {
        await lockTotals(query);
        if ((await query(holding, [run, this.#owner])).length === 0) return { lost: true };
        const refused = await reserve(query, holder, day, amounts);
        return refused === undefined ? {} : { refused };
      }),
    );
  }

  close(): Promise<void> {
    return this.database.close();
  }
}
