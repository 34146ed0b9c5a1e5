// Copies an embedded store. A run, its shares of daily totals and its inbox arrive in one transaction, or not at all.

import { type Problem, ProblemError } from "../../common/problem.ts";
import { attachedTo, firstHash, type Link, sealedFileMark, sha256, verifyLink } from "../../journal/chain.ts";
import { attaching } from "../removal.ts";
import type { Handover, StoredRun } from "../sqlite/handover.ts";
import { addAnswers, addTargets } from "./commit.ts";
import { lock, type Postgres, type Query } from "./database.ts";
import { copyEffects, markingRestored } from "./ledger.ts";
import { addShares, lockTotals } from "./totals.ts";

export interface Copied {
  /** Runs that this call copied. */
  copied: number;
  /** Runs that were there already. */
  present: number;
  /** Of those copied, the ones that go on under Temporal. */
  unfinished: string[];
  /** One for each run that was left behind. */
  problems: Problem[];
}

/** Keeps workers off an unfinished run until every share has arrived, so that it meets the day's whole total. */
const held = JSON.stringify([
  { code: "RUN_MOVING", cause: "This run's store is still being copied.", remedy: 'Let "hostproof migrate" finish.' },
]);

const isUnfinished = ({ status }: StoredRun): boolean => status === "running" || status === "waiting";

/** Rolls back one run, and lets the others go on. */
class LeftBehind extends ProblemError {}

const conflict = ({ id }: StoredRun, why: string, remedy: string): LeftBehind =>
  new LeftBehind({ code: "RUN_CONFLICT", cause: `Run ${id} was not copied: ${why}.`, remedy });

const altered = ({ id }: StoredRun, how: string): LeftBehind =>
  new LeftBehind({
    code: "JOURNAL_ALTERED",
    cause: `The journal of run ${id} ${how}. It was not copied.`,
    remedy: "Restore the store from a backup.",
  });

/** Only the key could check its hash, and a copy needs none. */
const isSealed = (content: string | Uint8Array): boolean =>
  typeof content !== "string" && sealedFileMark.equals(content.subarray(0, sealedFileMark.length));

const finishFirst = "Finish or cancel it under a config with no engine, then migrate again.";

/** What the database has under the same key stays. */
async function copyRows(query: Query, source: Handover, table: string, run?: string): Promise<void> {
  for (const row of source.rowsOf(table, run)) {
    const places = row.map((_, at) => `$${at + 1}`).join(", ");
    await query(`INSERT INTO hostproof.${table} VALUES (${places}) ON CONFLICT DO NOTHING`, row);
  }
}

class Copy {
  readonly #source: Handover;
  readonly #query: Query;
  readonly #run: StoredRun;

  constructor(source: Handover, query: Query, run: StoredRun) {
    this.#source = source;
    this.#query = query;
    this.#run = run;
  }

  /** Whether the database has this journal, or one that has grown from it. */
  async isPresent(): Promise<boolean> {
    const { id, length, head } = this.#run;
    const sql = `SELECT hash FROM hostproof.runs LEFT JOIN hostproof.entries ON run = number AND seq = $2 WHERE id = $1`;
    const [row] = await this.#query<{ hash: string | null }>(sql, [id, length - 1]);
    if (!row || row.hash === head) return row !== undefined;
    const why = "PostgreSQL has a run of that id whose journal went another way";
    throw conflict(this.#run, why, `Compare "hostproof show ${id}" on both stores: a write may have been sent twice.`);
  }

  /** `earlier.r1` means a place in the dialogue, so a run that goes on must find the same runs before it. */
  async checkDialogue(): Promise<void> {
    const { user, session } = this.#run;
    if (session === null) return;
    await lock(this.#query, `dialogue ${user} ${session}`);
    if (!isUnfinished(this.#run)) return;
    const sql = `SELECT id FROM hostproof.runs WHERE "user" = $1 AND session = $2 ORDER BY number`;
    const there = (await this.#query<{ id: string }>(sql, [user, session])).map(({ id }) => id);
    if (there.join() !== this.#source.predecessors(this.#run).join())
      throw conflict(this.#run, "it is unfinished, and its dialogue has other requests in PostgreSQL", finishFirst);
  }

  /** An idempotency key stays with the run that has it in the database. */
  async #freeKey(): Promise<string | null> {
    const { user, key } = this.#run;
    const sql = `SELECT id FROM hostproof.runs WHERE "user" = $1 AND key = $2`;
    const [twin] = key === null ? [] : await this.#query<{ id: string }>(sql, [user, key]);
    if (twin && isUnfinished(this.#run))
      throw conflict(this.#run, `it is unfinished, and its idempotency key also started ${twin.id}`, finishFirst);
    return twin ? null : key;
  }

  /** Dated long ago, so that the workers' next sweep takes it up if it has work to do. Its listing is made anew. */
  async insertRun(): Promise<string> {
    const { id, user, session, started_at, status, length, head, due_at } = this.#run;
    const sql = `WITH run AS (INSERT INTO hostproof.runs
                 (id, "user", session, key, started_at, status, length, head, due_at, trouble, touched_at, nudged_at)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 'epoch', 'epoch') RETURNING number)
                 INSERT INTO hostproof.listings (run) SELECT number FROM run RETURNING run AS number`;
    const names = [id, user, session, await this.#freeKey()];
    const state = [status, length, head, due_at && Math.ceil(due_at), isUnfinished(this.#run) ? held : null];
    return (await this.#query<{ number: string }>(sql, [...names, started_at, ...state]))[0]?.number as string;
  }

  /** Checks the hash chain as it goes, and holds one entry's large values at a time. */
  async insertEntries(number: string): Promise<void> {
    const { id: run, length, head } = this.#run;
    const sql = `INSERT INTO hostproof.entries SELECT $1, $2 + place - 1, body, hash, payload
                 FROM unnest($3::text[], $4::text[], $5::text[]) WITH ORDINALITY AS link (body, hash, payload, place)`;
    let [seq, previous] = [0, firstHash(run)];
    do {
      const [first, links] = [seq, this.#source.links(this.#run, seq)];
      if (links.length === 0) {
        const cause = `The journal of run ${run} was cut short: it has ${seq} of ${length} entries. It was not copied.`;
        throw new LeftBehind({ code: "JOURNAL_CUT", cause, remedy: "Restore the store from a backup." });
      }
      for (const link of links) {
        const problem = verifyLink(link, seq, previous, run);
        if (problem) throw new LeftBehind({ ...problem, cause: `${problem.cause} It was not copied.` });
        await this.#insertAttached(link, seq);
        [seq, previous] = [seq + 1, link.hash];
      }
      for (const [sql, ...values] of attaching(run, links)) await this.#query(sql, values);
      const columns = (["body", "hash", "payload"] as const).map((name) => links.map((link) => link[name]));
      await this.#query(sql, [number, first, ...columns]);
    } while (seq < length);
    if (previous !== head) throw altered(this.#run, "does not end with the hash recorded for it");
  }

  async #insertAttached(link: Link, seq: number): Promise<void> {
    const attached = attachedTo(link);
    for (const table of ["blobs", "files"] as const) {
      for (const hash of attached[table]) {
        const content = table === "blobs" ? this.#source.blob(hash) : this.#source.bytes(hash);
        if (content === undefined || !(isSealed(content) || sha256(content) === hash))
          throw altered(this.#run, `lacks a value of entry ${seq}, or that was edited`);
        await this.#query(`INSERT INTO hostproof.${table} VALUES ($1, $2) ON CONFLICT DO NOTHING`, [hash, content]);
      }
    }
  }

  /** A total is the sum of its shares, so each is counted once, with its run. */
  async insertRest(): Promise<void> {
    for (const message of isUnfinished(this.#run) ? this.#source.unread(this.#run) : [])
      await this.#query("INSERT INTO hostproof.inbox (run, message) VALUES ($1, $2)", [this.#run.id, message]);
    await addTargets(this.#query, [{ run: this.#run.id, targets: this.#source.targets(this.#run) }]);
    await addAnswers(this.#query, this.#source.answers(this.#run));
    for (const table of ["notices", "event_waits", "ledger_backlog"])
      await copyRows(this.#query, this.#source, table, this.#run.id);
    const shares = this.#source.shares(this.#run);
    if (shares.length > 0) await lockTotals(this.#query);
    await addShares(this.#query, shares);
  }
}

interface Route {
  source: Handover;
  /** The database's own name for itself. */
  target: string;
  force?: boolean;
}

/** Returns false if it was there already. */
async function copyRun(query: Query, { source, target, force }: Route, run: StoredRun): Promise<boolean> {
  await lock(query, "copy");
  const copy = new Copy(source, query, run);
  const earlier = source.targetOf(run);
  if (await copy.isPresent()) {
    // This store may be a backup of the one that was copied.
    if (isUnfinished(run) && earlier === undefined) source.handOver(run, target);
    return false;
  }
  if (earlier !== undefined && earlier !== target && !force) {
    const remedy = "If no worker of that database has run it or ever will, add --force.";
    throw conflict(run, "it is unfinished, and was handed to another database", remedy);
  }
  await copy.checkDialogue();
  const number = await copy.insertRun();
  await copy.insertEntries(number);
  await copyEffects(query, source.effects(run), { ...run, shift: Number(number) - run.number });
  // Before the commit: a crash between the two leaves the run with nobody until the next copy, and never with both.
  if (isUnfinished(run)) source.handOver(run, target);
  await copy.insertRest();
  return true;
}

export async function copyStore(
  source: Handover,
  database: Postgres,
  { force, onRun }: { force?: boolean; onRun?(soFar: Copied): void } = {},
): Promise<Copied> {
  source.checkIdle();
  const [identity] = await database.query<{ id: string }>("SELECT id FROM hostproof.identity");
  const route = { source, target: identity?.id as string, force };
  const result: Copied = { copied: 0, present: 0, unfinished: [], problems: [] };
  for (const run of source.runs()) {
    try {
      const copied = await database.transact((query) => copyRun(query, route, run));
      result[copied ? "copied" : "present"] += 1;
      if (copied && isUnfinished(run)) result.unfinished.push(run.id);
    } catch (error) {
      if (!(error instanceof LeftBehind)) throw error;
      result.problems.push(...error.problems);
    }
    onRun?.(result);
  }
  await database.transact(async (query) => {
    await copyRows(query, source, "notices", ""); // Those of firings, which have no run.
    for (const table of [
      "pruned_keys",
      "usage",
      "undelivered",
      "firings",
      "events",
      "key_values",
      "sessions",
      "session_calls",
      "session_values",
    ])
      await copyRows(query, source, table);
    for (const pruned of source.prunedRuns()) await copyEffects(query, source.effects(pruned));
    if (source.rowsOf("restored").length > 0) await query(markingRestored);
  });
  await database.query("UPDATE hostproof.runs SET trouble = NULL WHERE trouble = $1", [held]);
  return result;
}
