// What clients ask of the worker that has a run.
import type { Problem } from "../../common/problem.ts";
import type { Message } from "../store.ts";
import type { Postgres } from "./database.ts";

/** `resume` looks again at the writes in doubt of a run that rests. */
export type Request = Message | { type: "resume" };

export interface Letter {
  id: number;
  run: string;
  message: Request;
}

/** Also lifts the run's `trouble`, so that a worker tries it again. */
export async function post(database: Postgres, run: string, message: Request): Promise<number> {
  const sql = `WITH lifted AS (UPDATE hostproof.runs SET trouble = NULL WHERE id = $1 AND trouble IS NOT NULL)
               INSERT INTO hostproof.inbox (run, message) VALUES ($1, $2) RETURNING id`;
  return Number((await database.query<{ id: string }>(sql, [run, JSON.stringify(message)]))[0]?.id);
}

/** Oldest first. */
export async function unread(database: Postgres, runs: readonly string[]): Promise<Letter[]> {
  const sql = "SELECT id, run, message FROM hostproof.inbox WHERE receipt IS NULL AND run = ANY($1) ORDER BY id";
  const rows = await database.query<{ id: string; run: string; message: string }>(sql, [runs]);
  return rows.map(({ id, run, message }) => ({ id: Number(id), run, message: JSON.parse(message) as Request }));
}

/** Once a worker has dealt with the letter. */
export async function receiptOf(database: Postgres, id: number): Promise<{ problem?: Problem } | undefined> {
  const [row] = await database.query<{ receipt: string | null }>("SELECT receipt FROM hostproof.inbox WHERE id = $1", [
    id,
  ]);
  return row?.receipt ? (JSON.parse(row.receipt) as { problem?: Problem }) : undefined;
}

export async function discard(database: Postgres, id: number): Promise<void> {
  await database.query("DELETE FROM hostproof.inbox WHERE id = $1", [id]);
}
