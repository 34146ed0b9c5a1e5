// The encrypted credentials that every machine shares. A call reads them at once, so each process keeps a copy.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ProblemError } from "../../common/problem.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { isOutage, lock, type Postgres } from "./database.ts";

export class PostgresCredentials {
  /** By name, as of the last `fetch`. Null: it was removed. */
  readonly texts = new Map<string, string | null>();
  readonly #database: Postgres;
  #revision = 0;

  constructor(database: Postgres) {
    this.#database = database;
  }

  /** Reads what has changed. */
  async fetch(): Promise<void> {
    const sql = "SELECT name, sealed, revision FROM hostproof.credentials WHERE revision > $1 ORDER BY revision";
    type Row = { name: string; sealed: string | null; revision: string };
    for (const { name, sealed, revision } of await this.#database.query<Row>(sql, [this.#revision])) {
      if (Number(revision) <= this.#revision) continue; // A later fetch has overtaken this one.
      this.texts.set(name, sealed);
      this.#revision = Number(revision);
    }
  }

  /** Fetches until the database is closed. While it is out of reach, the last copy stays in force. */
  async follow(): Promise<void> {
    while (!this.#database.closed) {
      await sleep(clusterLimits.credentialsPollMs, undefined, { ref: false });
      await this.fetch().catch(() => {});
    }
  }

  /** With `keep`, only if that name was never used. It outlasts a short outage, as a new token exists nowhere else. */
  async put(name: string, sealed: string | null, { keep = false } = {}): Promise<void> {
    const sql = `INSERT INTO hostproof.credentials SELECT $1, $2, coalesce(max(revision), 0) + 1 FROM hostproof.credentials
                 ON CONFLICT (name) DO UPDATE SET sealed = $2, revision = excluded.revision WHERE NOT $3`;
    for (const until = performance.now() + clusterLimits.requestMs; ; await sleep(clusterLimits.retryMs)) {
      try {
        await this.#database.transact(async (query) => {
          await lock(query, "credentials"); // Revisions must appear in their order.
          await query(sql, [name, sealed, keep]);
        });
        return await this.fetch();
      } catch (error) {
        if (!isOutage(error) || this.#database.closed || performance.now() > until) throw error;
      }
    }
  }

  /** Holds a lease and no connection, since `work` waits for other servers, and writes here itself. */
  async exclusively<T>(name: string, waitMs: number, work: () => Promise<T>): Promise<T> {
    const holder = randomUUID();
    const sql = `INSERT INTO hostproof.leases AS lease VALUES ($1, $2, now() + $3 * interval '1 millisecond')
                 ON CONFLICT (name) DO UPDATE SET holder = $2, until = excluded.until
                 WHERE lease.holder = $2 OR lease.until < now() RETURNING name`;
    const hold = async (): Promise<boolean> =>
      (await this.#database.query(sql, [name, holder, clusterLimits.heartbeatMs])).length > 0;
    for (const until = performance.now() + waitMs; !(await hold()); await sleep(clusterLimits.pollMs)) {
      const cause = "Another process keeps this credential locked.";
      if (performance.now() > until) throw new ProblemError({ code: "STORE_BUSY", cause, remedy: "Try again." });
    }
    const renewing = setInterval(() => hold().catch(() => {}), clusterLimits.heartbeatMs / 4);
    try {
      await this.fetch();
      return await work();
    } finally {
      clearInterval(renewing);
      const release = "DELETE FROM hostproof.leases WHERE name = $1 AND holder = $2";
      await this.#database.query(release, [name, holder]).catch(() => {}); // It lapses by itself.
    }
  }
}
