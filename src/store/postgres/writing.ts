// Writes to a run's journal. Each names its owner, so that a worker which has been replaced changes nothing.
import type { Problem } from "../../common/problem.ts";
import type { Append } from "../store.ts";
import { lock, type Postgres, type Query } from "./database.ts";
import { quoted } from "./store.ts";
import { release } from "./totals.ts";

/** A run and the one worker's turn at it. */
export interface Claim {
  run: string;
  owner: string;
}

async function insertLinks(query: Query, number: string, { seq, links, blobs }: Append): Promise<void> {
  const sql = `INSERT INTO hostproof.entries SELECT $1, $2 + place - 1, body, hash
               FROM unnest($3::text[], $4::text[]) WITH ORDINALITY AS link (body, hash, place)`;
  await query(sql, [number, seq, links.map(({ body }) => body), links.map(({ hash }) => hash)]);
  for (const blob of blobs ?? [])
    await query("INSERT INTO hostproof.blobs VALUES ($1, $2) ON CONFLICT DO NOTHING", blob);
}

/** Stores a new run, with no owner. Returns false if the user has used its idempotency key. */
export function createRun(database: Postgres, append: Append): Promise<boolean> {
  const { run, links, status } = append;
  const { user, session, key, startedAt } = append.create as NonNullable<Append["create"]>;
  return database.transact(async (query) => {
    // A dialogue's requests are numbered by their order, which must not change once it has been seen.
    if (session !== undefined) await lock(query, `dialogue ${quoted(user)} ${quoted(session)}`);
    const sql = `INSERT INTO hostproof.runs (id, "user", session, key, started_at, status, length, head)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING number`;
    const names = [run, quoted(user), session === undefined ? null : quoted(session), key];
    const [row] = await query<{ number: string }>(sql, [...names, startedAt, status, links.length, links.at(-1)?.hash]);
    if (row) await insertLinks(query, row.number, append);
    return row !== undefined;
  });
}

/** Takes an unfinished run from whoever has it: its workflow has chosen this owner. */
export async function claimRun(database: Postgres, { run, owner }: Claim): Promise<boolean> {
  const sql = `UPDATE hostproof.runs SET owner = $2, touched_at = now(), progress = NULL, trouble = NULL
               WHERE id = $1 AND status IN ('running', 'waiting') RETURNING id`;
  return (await database.query(sql, [run, owner])).length > 0;
}

/** Lets go. With `trouble`, no worker takes the run again until someone resumes it. */
export async function leaveRun(database: Postgres, { run, owner }: Claim, trouble?: Problem[]): Promise<void> {
  const sql = "UPDATE hostproof.runs SET owner = NULL, trouble = $3 WHERE id = $1 AND owner = $2";
  await database.query(sql, [run, owner, trouble && JSON.stringify(trouble)]);
}

/** Whether the claim stands. If so, it does until the transaction ends. */
export async function holdClaim(query: Query, { run, owner }: Claim): Promise<boolean> {
  return (await query("SELECT FROM hostproof.runs WHERE id = $1 AND owner = $2 FOR UPDATE", [run, owner])).length > 0;
}

/** All or nothing, and safe to repeat when its reply was lost. Returns false if it was fenced off. */
export function commitRun(database: Postgres, { run, owner }: Claim, append: Append): Promise<boolean> {
  const { seq, links, releases, receipts, status, dueAt, leave } = append;
  const head = links.at(-1)?.hash;
  return database.transact(async (query) => {
    const sql = `UPDATE hostproof.runs SET status = $4, length = length + $5, head = coalesce($6, head), due_at = $7,
                 owner = $8, touched_at = now() WHERE id = $1 AND owner = $2 AND length = $3 RETURNING number`;
    const changes = [status, links.length, head, dueAt === null ? null : Math.ceil(dueAt), leave ? null : owner];
    const [row] = await query<{ number: string }>(sql, [run, owner, seq, ...changes]);
    if (!row) {
      const landed = "SELECT FROM hostproof.runs WHERE id = $1 AND head = $2 AND (owner = $3 OR $4)";
      return (await query(landed, [run, head, owner, leave])).length > 0;
    }
    await insertLinks(query, row.number, append);
    if (releases.length > 0) await release(query, releases);
    for (const { id, problem } of receipts)
      await query("UPDATE hostproof.inbox SET receipt = $2 WHERE id = $1", [id, JSON.stringify({ problem })]);
    return true;
  });
}
