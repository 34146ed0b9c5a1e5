import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { migrations } from "./schema.ts";

/** Values always travel as parameters. A `bigint` column comes back as text. */
export type Query = <Row>(sql: Sql, values?: unknown[]) => Promise<Row[]>;

/** Whatever the server's own setting, a commit is on its disk before anything is sent. It lasts one transaction. */
export const durably = `set_config('synchronous_commit',
  CASE current_setting('synchronous_commit') WHEN 'off' THEN 'on' ELSE current_setting('synchronous_commit') END, true)`;

const begin = (isolation: string): string => `BEGIN ISOLATION LEVEL ${isolation};
  SET LOCAL idle_in_transaction_session_timeout = ${clusterLimits.heartbeatMs}; SELECT ${durably}`;

/** A statement with a name is planned once for each connection. */
export type Sql = string | { name?: string; text: string; query_timeout?: number };

const statementOf = (sql: Sql, values?: unknown[]): pg.QueryConfig =>
  typeof sql === "string" ? { text: sql, values } : { ...sql, values };

/** Held until the transaction ends. */
export const lock = (query: Query, name: string): Promise<unknown> =>
  query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [`hostproof ${name}`]);

/** A failure that may pass. */
export const isOutage = (error: unknown): boolean =>
  error instanceof ProblemError && /^STORE_(UNREACHABLE|FULL)$/.test(error.problems[0]?.code ?? "");

/** Every method rejects with a `ProblemError`. After `STORE_UNREACHABLE` a write may or may not have been made. */
export class Postgres {
  readonly #pool: pg.Pool;
  /** The server and database, without the password. */
  readonly #place: string;
  #closing: Promise<void> | undefined;

  constructor(url: string) {
    // A socket's URL may have a user and no host, which Node refuses.
    const { host, pathname } = new URL(URL.canParse(url) ? url : url.replace("@/", "@localhost/"));
    this.#place = `${host}${pathname}`;
    this.#pool = new pg.Pool({
      connectionString: url,
      application_name: "hostproof",
      max: clusterLimits.connections,
      connectionTimeoutMillis: clusterLimits.connectMs,
      query_timeout: clusterLimits.requestMs,
      keepAlive: true,
    });
    // A connection that breaks is dropped from the pool, and whoever was using it gets the error.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  readonly query: Query = async <Row>(sql: Sql, values?: unknown[]) => {
    try {
      return (await this.#pool.query(statementOf(sql, values))).rows as Row[];
    } catch (error) {
      // A server whose default isolation is stricter rolls back a statement that met another.
      if (error instanceof pg.DatabaseError && error.code === "40001")
        return await this.transact((query) => query<Row>(sql, values));
      throw this.#problem(error);
    }
  };

  async transact<T>(
    work: (query: Query) => Promise<T>,
    isolation: "READ COMMITTED" | "REPEATABLE READ" = "READ COMMITTED",
  ): Promise<T> {
    const client = await this.#pool.connect().catch((error: unknown) => Promise.reject(this.#problem(error)));
    try {
      await client.query(begin(isolation));
      const result = await work(async (sql, values) => (await client.query(statementOf(sql, values))).rows);
      await client.query("COMMIT");
      client.release();
      return result;
    } catch (error) {
      client.release(true); // Closing the connection rolls back, also when it no longer answers.
      throw this.#problem(error);
    }
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  close(): Promise<void> {
    this.#closing ??= this.#pool.end();
    return this.#closing;
  }

  #problem(error: unknown): ProblemError {
    if (error instanceof ProblemError) return error;
    const state = error instanceof pg.DatabaseError ? (error.code ?? "") : "08";
    const [, code, what, remedy] = faults.find(([pattern]) => pattern.test(state)) as (typeof faults)[number];
    const detail = messageOf(error) || ((error as NodeJS.ErrnoException).code ?? "no reply");
    return new ProblemError({ code, cause: `PostgreSQL at ${this.#place} ${what} (${detail}).`, remedy });
  }
}

/** By SQLSTATE. */
const faults: [RegExp, code: string, what: string, remedy: string][] = [
  [
    /^(08|25|40|57|53300)/,
    "STORE_UNREACHABLE",
    "cannot be reached",
    "Check that it is running, and the config's engine.postgres.",
  ],
  [/^28/, "STORE_REFUSED", "refused the sign-in", "Check the user and password in the config's engine.postgres."],
  [/^3D/, "STORE_REFUSED", "has no such database", "Create it, or correct the config's engine.postgres."],
  [/^42501/, "STORE_REFUSED", "refused this user", "Grant the user CREATE on the database."],
  [/^53100/, "STORE_FULL", "has a full disk", "Free some space."],
  [/^/, "STORE_FAILED", "cannot keep the journal", "See the server's log."],
];

export async function versionOf(query: Query): Promise<number> {
  const [table] = await query("SELECT FROM pg_tables WHERE schemaname = 'hostproof' AND tablename = 'version'");
  const [row] = table ? await query<{ version: number }>("SELECT version FROM hostproof.version") : [];
  if ((row?.version ?? 0) <= migrations.length) return row?.version ?? 0;
  const cause = "This database was written by a later release of hostproof.";
  throw new ProblemError({ code: "STORE_TOO_NEW", cause, remedy: "Upgrade hostproof. Nothing was changed." });
}

export async function migrate(query: Query, upTo = migrations.length): Promise<void> {
  await lock(query, "schema");
  const [encoding] = await query<{ server_encoding: string }>("SHOW server_encoding");
  if (encoding?.server_encoding !== "UTF8") {
    const cause = `The database's encoding is ${encoding?.server_encoding}, which cannot hold every text.`;
    throw new ProblemError({ code: "STORE_REFUSED", cause, remedy: "Create it with ENCODING 'UTF8'." });
  }
  // Another process may have done it while this one waited for the lock.
  const version = await versionOf(query);
  if (version === 0) {
    await query(`CREATE SCHEMA IF NOT EXISTS hostproof;
      CREATE TABLE hostproof.version (version integer NOT NULL); INSERT INTO hostproof.version VALUES (0)`);
  }
  for (const sql of migrations.slice(version, upTo)) await query(sql);
  await query("UPDATE hostproof.version SET version = $1", [upTo]);
}

/**
 * After the upgrade, a worker of version 1 could not store the replies to the calls that it has in flight. One that
 * was killed just now is told from a living one by waiting.
 */
async function checkUnused(query: Query): Promise<void> {
  const sql = `SELECT id FROM hostproof.runs WHERE status IN ('running', 'waiting') AND to_jsonb(runs) ->> 'owner' IS NOT NULL
               AND touched_at > now() - $1 * interval '1 millisecond' LIMIT 1`;
  const { heartbeatMs, retryMs } = clusterLimits;
  for (const until = performance.now() + heartbeatMs + retryMs; ; await sleep(retryMs)) {
    const [used] = await query<{ id: string }>(sql, [heartbeatMs]);
    if (!used) return;
    if (performance.now() < until) continue;
    throw new ProblemError({
      code: "STORE_IN_USE",
      cause: `A worker of an earlier release is running ${used.id}, so this database cannot be upgraded yet.`,
      remedy: "Stop every worker of that release, and try again. Nothing was changed.",
    });
  }
}

/** Connects, and brings the schema `hostproof` up to date. */
export async function openPostgres(url: string): Promise<Postgres> {
  const database = new Postgres(url);
  try {
    const version = await versionOf(database.query);
    if (version === 1) await checkUnused(database.query);
    if (version < migrations.length) await database.transact(migrate);
    return database;
  } catch (error) {
    await database.close();
    throw error;
  }
}
