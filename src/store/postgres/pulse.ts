// Signs of life: what workers say of their runs beside the journal, and what clients and other workers make of it.
import type { Problem } from "../../common/problem.ts";
import type { RunStatus } from "../../journal/run.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import type { Postgres } from "./database.ts";
import type { Claim } from "./writing.ts";

/** The latest report of each call in flight, by step. */
export type Reports = Record<string, { message?: string; fraction?: number }>;

export interface Pulse {
  run: string;
  status: RunStatus;
  length: number;
  owned: boolean;
  /** Since a worker last vouched for it, by the database's clock. */
  quietMs: number;
  progress: Reports;
  /** Why a worker gave it up. */
  trouble?: Problem[];
}

export async function pulsesOf(database: Postgres, runs: readonly string[]): Promise<Pulse[]> {
  const sql = `SELECT id AS run, status, length, owner IS NOT NULL AS owned, progress, trouble,
               extract(epoch FROM now() - touched_at)::float8 * 1000 AS "quietMs" FROM hostproof.runs WHERE id = ANY($1)`;
  type Row = Omit<Pulse, "progress" | "trouble"> & { progress: string | null; trouble: string | null };
  return (await database.query<Row>(sql, [runs])).map(({ progress, trouble, ...row }) => ({
    ...row,
    progress: JSON.parse(progress ?? "{}") as Reports,
    trouble: trouble === null ? undefined : (JSON.parse(trouble) as Problem[]),
  }));
}

/** The owners whose claims stand. */
export async function standingOf(database: Postgres, claims: readonly Claim[]): Promise<string[]> {
  const sql = "SELECT owner FROM hostproof.runs WHERE id = ANY($1) AND owner IS NOT NULL";
  return (await database.query<{ owner: string }>(sql, [claims.map(({ run }) => run)])).map(({ owner }) => owner);
}

/** Says that these runs are being worked on. Returns the owners whose claims stand. */
export async function vouch(database: Postgres, claims: readonly (Claim & { progress: Reports })[]): Promise<string[]> {
  const sql = `UPDATE hostproof.runs SET touched_at = now(), progress = claim.progress
               FROM unnest($1::text[], $2::text[], $3::text[]) AS claim (run, owner, progress)
               WHERE id = claim.run AND runs.owner = claim.owner RETURNING claim.owner`;
  const columns = [
    claims.map(({ run }) => run),
    claims.map(({ owner }) => owner),
    claims.map(({ progress }) => JSON.stringify(progress)),
  ];
  return (await database.query<Claim>(sql, columns)).map(({ owner }) => owner);
}

/**
 * Runs with something to do that no worker has touched lately: a client died before it told Temporal, or Temporal
 * lost the workflow. Each is given to one caller, and not again for a while.
 */
export async function takeNeglected(database: Postgres): Promise<string[]> {
  const sql = `UPDATE hostproof.runs SET nudged_at = now() WHERE number IN (
                 SELECT number FROM hostproof.runs WHERE status IN ('running', 'waiting') AND trouble IS NULL
                 AND greatest(touched_at, nudged_at) < now() - $1 * interval '1 millisecond'
                 AND (status = 'running' OR due_at < extract(epoch FROM now()) * 1000
                      OR id IN (SELECT run FROM hostproof.inbox WHERE receipt IS NULL))
                 ORDER BY nudged_at LIMIT $2 FOR UPDATE SKIP LOCKED) RETURNING id`;
  const rows = await database.query<{ id: string }>(sql, [clusterLimits.sweepMs, clusterLimits.sweepRuns]);
  return rows.map(({ id }) => id);
}
