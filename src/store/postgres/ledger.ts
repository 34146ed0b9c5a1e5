// The ledger of effects in PostgreSQL. A claim locks its keys, and AFTER them the rows of the runs that it concerns.

import {
  type Change,
  detailOf,
  type EffectColumns,
  everyRun,
  isRemoved,
  type Kinship,
  type Ledger,
  type LedgerAppend,
  type Lookup,
  type Reading,
  type RunColumns,
  rowOfRun,
  type Settlement,
  type StoredRow,
  standingOf,
} from "../ledger.ts";
import { followingRestored, hasUnfinishedKin, laterCompleted, superseded } from "../related-runs.ts";
import { quoted } from "../rows.ts";
import type { Postgres, Query } from "./database.ts";
import { owned, stalled } from "./owner.ts";
import { lockTotals, release } from "./totals.ts";

/** What `resumed_at` and `until` are set to. */
export const newestRun = "(SELECT max(number) FROM hostproof.runs)";

export const markingRestored = `WITH earlier AS (DELETE FROM hostproof.restored)
                                INSERT INTO hostproof.restored SELECT coalesce(${newestRun}, 0)`;

const runColumns = `number, status, resumed_at, "user", session, request, request_words AS words, length, ${owned} AS owned,
                    ${superseded} AS superseded`;

const rowsFrom = `SELECT effects.key, until, run, task, state, detail, ${runColumns}
                  FROM hostproof.effects LEFT JOIN hostproof.runs ON id = run WHERE effects.key = ANY($1)`;

const glancing = {
  name: "hostproof glance",
  text: `SELECT DISTINCT effects.key FROM hostproof.effects LEFT JOIN hostproof.runs ON id = run
         WHERE effects.key = ANY($1) AND until = ${everyRun}
         AND (state = 'unknown' OR status IS DISTINCT FROM 'running' OR NOT ${owned} OR state = 'sent' AND resumed_at > 0)`,
};

const related = `(request = $1 OR request_words = $2 OR "user" = $3 AND session = $4 OR request IS NULL)`;

const contesting = {
  name: "hostproof contested",
  text: `SELECT EXISTS (SELECT FROM hostproof.restored)
    OR EXISTS (SELECT FROM hostproof.runs WHERE status IN ('running', 'waiting') AND ${related} AND ${stalled})
    OR EXISTS (SELECT FROM hostproof.runs WHERE resumed_at > 0 AND ${related}
               AND resumed_at >= (SELECT min(number) FROM hostproof.runs WHERE id = ANY($5)))
    OR EXISTS (SELECT FROM hostproof.runs WHERE id = ANY($5) AND resumed_at > 0) AS contested`,
};

/** Keys share a few locks, since a batch may have more keys than the server has room for locks. */
const locking = `SELECT pg_advisory_xact_lock(hashtextextended('hostproof ledger ' || bucket, 0))
                 FROM (SELECT DISTINCT hashtext(key) & 63 AS bucket FROM unnest($1::text[]) AS key ORDER BY 1) AS buckets`;

/**
 * The common table expressions that write rows, given as JSON in the parameter `rows`, for the runs that `runs` selects.
 * They are part of the one statement of a commit.
 */
export const writingRows = (
  rows: string,
  runs: string,
  onConflict = "UPDATE SET state = excluded.state, detail = excluded.detail",
): string => `
  effect AS (
    SELECT * FROM json_to_recordset(${rows}) AS effect (key text, run text, task integer, state text, detail text)
    WHERE run IN (${runs})
  ), removed AS (
    DELETE FROM hostproof.effects USING effect WHERE effect.detail IS NULL AND effects.key = effect.key
      AND until = ${everyRun} AND effects.run = effect.run AND effects.task = effect.task
  ), put AS (
    INSERT INTO hostproof.effects SELECT key, ${everyRun}, run, task, state, detail FROM effect WHERE detail IS NOT NULL
    ON CONFLICT (key, until, run, task) DO ${onConflict}
  )`;

export function rowsAsJson(rows: readonly StoredRow[]): string {
  const describe = (row: StoredRow): object => {
    const { key, run, task, state } = row;
    return { key, run, task, state, detail: isRemoved(row) ? null : detailOf(row) };
  };
  return JSON.stringify(rows.map(describe));
}

async function putRows(query: Query, rows: readonly StoredRow[], onConflict?: string): Promise<void> {
  if (rows.length > 0) await query(`WITH ${writingRows("$1", "run", onConflict)} SELECT`, [rowsAsJson(rows)]);
}

const closable = `effects.key = closed.key AND until = ${everyRun} AND effects.run = closed.run AND state <> 'unknown'`;

const closing = `
  WITH needless AS (SELECT id FROM hostproof.runs AS own WHERE id = ANY($3) AND NOT (${hasUnfinishedKin})),
  closed AS (SELECT key, run, run IN (SELECT id FROM needless) AS drops FROM unnest($1::text[], $2::text[]) AS row (key, run)),
  dropped AS (DELETE FROM hostproof.effects USING closed WHERE ${closable} AND drops),
  kept AS (UPDATE hostproof.effects SET until = ${newestRun} FROM closed WHERE ${closable} AND NOT drops)
  SELECT set_config('synchronous_commit', 'off', true)`;

/** It only makes later lookups quicker, so it need not be in the transaction that completes the runs. */
export async function closeRows(query: Query, runs: readonly { run: string; ledger?: LedgerAppend }[]): Promise<void> {
  const pairs = runs.flatMap(({ run, ledger }) => (ledger?.closes ?? []).map((key) => ({ key, run })));
  const spent = runs.flatMap(({ run, ledger }) => (ledger?.spent ? run : []));
  if (pairs.length > 0) await query(closing, [pairs.map(({ key }) => key), pairs.map(({ run }) => run), spent]);
}

/**
 * Adds the rows of a run from an embedded store. It has another number here, so what counts runs from it moves along.
 * Without `run`, the rows are of runs that were pruned.
 */
export async function copyEffects(query: Query, rows: readonly object[], run?: CopiedRun): Promise<void> {
  const shift = run?.shift ?? 0;
  const sql = `INSERT INTO hostproof.effects SELECT key, CASE until WHEN ${everyRun} THEN until ELSE until + $2 END, run,
               task, state, detail FROM json_populate_recordset(NULL::hostproof.effects, $1) ON CONFLICT DO NOTHING`;
  if (rows.length > 0) await query(sql, [JSON.stringify(rows), shift]);
  if (!run) return;
  const naming = "UPDATE hostproof.runs SET request = $2, request_words = $3, resumed_at = $4 WHERE id = $1";
  await query(naming, [run.id, run.request, run.request_words, run.resumed_at && run.resumed_at + shift]);
}

interface CopiedRun {
  id: string;
  request: string | null;
  request_words: string | null;
  resumed_at: number;
  /** Its number here, less the one that it had. */
  shift: number;
}

type Columns = EffectColumns & RunColumns & { owned: boolean; length: number };

/** With the length that each run had when its rows were read. */
async function read(query: Query, lookup: Lookup): Promise<[Reading, Map<string, number>]> {
  const { run, firstRun = run, keys, whole } = lookup;
  const sql = `SELECT ${runColumns}, (SELECT last_run FROM hostproof.restored),
               (SELECT number FROM hostproof.runs WHERE id = $2) AS since FROM hostproof.runs WHERE id = $1`;
  const [own] = await query<RunColumns & Record<"last_run" | "since", string | null>>(sql, [run, firstRun]);
  const standing = standingOf(own as RunColumns, true);
  const since = Number(own?.since ?? standing.order);
  const rows = await query<Columns>(`${rowsFrom} AND until >= $2`, [keys, whole ? 0 : since]);
  const restoredUpTo = own?.last_run ? Number(own.last_run) : undefined;
  const followsRestored =
    restoredUpTo !== undefined && (await query(followingRestored, [run, restoredUpTo])).length > 0;
  return [
    { rows: rows.map((row) => rowOfRun(row, row.owned)), standing, since, restoredUpTo, followsRestored },
    new Map(rows.map(({ run, length }) => [run, length])),
  ];
}

export class PostgresLedger implements Ledger {
  readonly #database: Postgres;
  readonly #owner: string;
  readonly #persist: <T>(work: () => Promise<T>) => Promise<T>;

  /** `persist` tries what a run needs again through an outage. */
  constructor(database: Postgres, owner: string, persist: <T>(work: () => Promise<T>) => Promise<T>) {
    this.#database = database;
    this.#owner = owner;
    this.#persist = persist;
  }

  async glance(keys: readonly string[]): Promise<string[]> {
    return (await this.#persist(() => this.#database.query<{ key: string }>(glancing, [keys]))).map(({ key }) => key);
  }

  async contested(runs: readonly string[], { request, words, user, session }: Kinship): Promise<boolean> {
    const values = [request, words, quoted(user), session === undefined ? null : quoted(session), runs];
    const [row] = await this.#persist(() => this.#database.query<{ contested: boolean }>(contesting, values));
    return row?.contested === true;
  }

  async read(lookup: Lookup): Promise<Reading> {
    return (await this.#persist(() => read(this.#database.query, lookup)))[0];
  }

  change<T extends Change>(lookup: Lookup, decide: (reading: Reading) => T): Promise<T | undefined> {
    const holding = `SELECT id, length, owned_by, ${owned} AS owned FROM hostproof.runs WHERE id = ANY($1)
                     ORDER BY id FOR UPDATE`;
    type Held = { id: string; length: number; owned_by: string | null; owned: boolean };
    const attempt = async (query: Query): Promise<T | undefined | "again"> => {
      await query(locking, [lookup.keys]);
      const [reading, lengths] = await read(query, lookup);
      const change = decide(reading);
      const held = await query<Held>(holding, [[lookup.run, ...change.fences]]);
      if (held.find(({ id }) => id === lookup.run)?.owned_by !== this.#owner) return undefined;
      // A commit takes no lock on its keys, so a run that seemed dead may have gone on since it was read.
      if (held.some(({ id, length, owned }) => id !== lookup.run && (owned || length !== lengths.get(id))))
        return "again";
      if (change.fences.length > 0)
        await query("UPDATE hostproof.runs SET owned_by = NULL WHERE id = ANY($1)", [change.fences]);
      await putRows(query, change.rows);
      return change;
    };
    return this.#persist(async () => {
      for (;;) {
        const change = await this.#database.transact(attempt);
        if (change !== "again") return change;
      }
    });
  }

  settle({ run, seq, link, rows, release: holder }: Settlement): Promise<boolean> {
    const sql = `WITH grown AS (UPDATE hostproof.runs SET length = $2 + 1, head = $4 WHERE id = $1 AND length = $2
                                RETURNING number)
                 INSERT INTO hostproof.entries SELECT number, $2, $3, $4, $5 FROM grown RETURNING seq`;
    return this.#database.transact(async (query) => {
      await query(locking, [rows.map(({ key }) => key)]);
      if (holder !== undefined) await lockTotals(query);
      if ((await query(sql, [run, seq, link.body, link.hash, link.payload])).length === 0) return false;
      await putRows(query, rows);
      if (holder !== undefined) await release(query, [holder]);
      return true;
    });
  }

  async #ids(sql: string, values: unknown[]): Promise<string[]> {
    return (await this.#database.query<{ id: string }>(sql, values)).map(({ id }) => id);
  }

  runsOfKey(key: string): Promise<string[]> {
    return this.#ids("SELECT DISTINCT run AS id FROM hostproof.effects WHERE key = $1", [key]);
  }

  async completedLater(run: string): Promise<string | undefined> {
    const later = `(SELECT later.id ${laterCompleted} LIMIT 1)`;
    return (await this.#ids(`SELECT ${later} AS id FROM hostproof.runs WHERE runs.id = $1`, [run]))[0] ?? undefined;
  }

  backlog(limit: number): Promise<string[]> {
    return this.#persist(() => this.#ids("SELECT run AS id FROM hostproof.ledger_backlog LIMIT $1", [limit]));
  }

  async catchUp(runs: readonly (LedgerAppend & { run: string })[]): Promise<void> {
    const sql = `WITH taken AS (DELETE FROM hostproof.ledger_backlog WHERE run = $1 RETURNING run)
                 UPDATE hostproof.runs SET request = coalesce($2, request), request_words = coalesce($3, request_words)
                 FROM taken WHERE id = taken.run RETURNING id`;
    const add = async (query: Query): Promise<void> => {
      for (const { run, request, words, rows = [] } of runs.toSorted((a, b) => (a.run < b.run ? -1 : 1)))
        if ((await query(sql, [run, request, words])).length > 0) await putRows(query, rows, "NOTHING");
    };
    await this.#persist(() => this.#database.transact(add));
    await closeRows(
      this.#database.query,
      runs.map((ledger) => ({ run: ledger.run, ledger })),
    );
  }

  async markRestored(): Promise<void> {
    await this.#database.query(markingRestored);
  }

  async confirmRestored(): Promise<void> {
    await this.#database.query("DELETE FROM hostproof.restored");
  }

  async isRestored(): Promise<boolean> {
    return (await this.#database.query("SELECT FROM hostproof.restored")).length > 0;
  }
}
