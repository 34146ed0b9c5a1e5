// The journals in PostgreSQL, as every process reads them.
import { blobsOf, type Chain, type Link } from "../../journal/chain.ts";
import type { RunStatus } from "../../journal/run.ts";
import type { Journals, RunQuery, RunRow } from "../store.ts";
import type { Postgres } from "./database.ts";

interface Row {
  id: string;
  user: string;
  status: RunStatus;
  length: number;
  owned: boolean;
}

const columns = `id, "user", status, length, owner IS NOT NULL AS owned`;

/** Users' words go in as JSON, because PostgreSQL's text cannot hold a NUL. */
export const quoted = (text: string): string => JSON.stringify(text);

const isId = (text: string): boolean => /^[\w-]+$/.test(text);

const describe = ({ id, user, ...rest }: Row): RunRow => ({ run: id, user: JSON.parse(user) as string, ...rest });

export class PostgresStore implements Journals {
  readonly database: Postgres;

  constructor(database: Postgres) {
    this.database = database;
  }

  async row(run: string): Promise<RunRow | undefined> {
    return (await this.rows([run]))[0];
  }

  async rows(runs: readonly string[]): Promise<RunRow[]> {
    const sql = `SELECT ${columns} FROM hostproof.runs WHERE id = ANY($1)`;
    return (await this.database.query<Row>(sql, [runs.filter(isId)])).map(describe);
  }

  async find(prefix: string): Promise<string[]> {
    if (!isId(prefix)) return [];
    return await this.#ids("WHERE id >= $1 AND id < $2 LIMIT 2", [prefix, `${prefix}~`]);
  }

  async chain(run: string): Promise<Chain> {
    const sql = "SELECT head, length FROM hostproof.runs WHERE id = $1";
    const [{ head, length } = { head: "", length: 0 }] = await this.database.query<Chain>(sql, [run]);
    // Bounded by the length just read, since a worker may be appending.
    const links = await this.#links(run, 0, length);
    return { run, links, blobs: await this.#blobs(links), head, length };
  }

  async part(run: string, seq: number, count: number): Promise<Chain> {
    const links = await this.#links(run, seq - 1, seq + count);
    const from = seq === 0 ? undefined : { seq, previous: links.shift()?.hash ?? "" };
    return { run, links, blobs: await this.#blobs(links), head: links.at(-1)?.hash ?? "", length: links.length, from };
  }

  #links(run: string, from: number, end: number): Promise<Link[]> {
    const sql = `SELECT body, hash FROM hostproof.entries WHERE run = (SELECT number FROM hostproof.runs WHERE id = $1)
                 AND seq >= $2::bigint AND seq < $3::bigint ORDER BY seq`;
    return this.database.query<Link>(sql, [run, from, end]);
  }

  async #blobs(links: readonly Link[]): Promise<Map<string, string>> {
    const hashes = links.flatMap(({ body }) => blobsOf(body));
    const sql = "SELECT hash, body FROM hostproof.blobs WHERE hash = ANY($1)";
    const blobs = hashes.length > 0 ? await this.database.query<Link>(sql, [hashes]) : [];
    return new Map(blobs.map(({ hash, body }) => [hash, body]));
  }

  async list({ limit, unfinished, user, before }: RunQuery): Promise<RunRow[]> {
    if (before !== undefined && !isId(before)) return [];
    const sql = `SELECT ${columns} FROM hostproof.runs
                 WHERE ($1::text IS NULL OR number < (SELECT number FROM hostproof.runs WHERE id = $1))
                 AND ($2::text IS NULL OR "user" = $2) ${unfinished ? "AND status IN ('running', 'waiting')" : ""}
                 ORDER BY number DESC LIMIT $3`;
    return (await this.database.query<Row>(sql, [before, user === undefined ? null : quoted(user), limit])).map(
      describe,
    );
  }

  async keyed(user: string, key: string): Promise<string | undefined> {
    return (await this.#ids(`WHERE "user" = $1 AND key = $2`, [quoted(user), key]))[0];
  }

  dialogue(user: string, session: string): Promise<string[]> {
    return this.#ids(`WHERE "user" = $1 AND session = $2 ORDER BY number`, [quoted(user), quoted(session)]);
  }

  async #ids(where: string, values: unknown[]): Promise<string[]> {
    return (await this.database.query<Row>(`SELECT id FROM hostproof.runs ${where}`, values)).map(({ id }) => id);
  }
}
