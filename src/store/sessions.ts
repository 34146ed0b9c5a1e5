// The gateway's sessions: when each was last used, what it has called, and the hashes of its results' values.
// Every question is answered from an index, so that none costs more as a session grows.
import { type JsonNumber, numberOf } from "../common/number.ts";
import { sha256 } from "../journal/chain.ts";
import { gatewayLimits } from "../limits/gateway.ts";
import type { Origin } from "../plan/types.ts";
import type { PastCalls } from "../policy/formula.ts";
import type { SharedSql, SqlStatement } from "./sql.ts";

export interface SessionRow {
  /** Its name, and for each later session of that name `NAME~2` and so on. One user has it once. */
  id: string;
  user: string;
  /** Milliseconds since 1970. */
  startedAt: number;
  activeAt: number;
}

/** What an entry of a call adds to its session. */
export interface SessionNote {
  key: string;
  activeAt?: number;
  call?: { capability: string; is: keyof PastCalls };
  /** The call has left. Its claims pass to holders of their own, since the kernel would give them back if it failed. */
  sent?: { holder: string; invoked: string; running: string };
  result?: { origin: Origin; hashes: string[] };
}

export const sessionKeyOf = (user: string, id: string): string => sha256(JSON.stringify([user, id])).slice(0, 32);

/** Stands where a day would. It sorts after every date, so it is not pruned with them. */
export const periodOfSession = (key: string): string => `session ${key}`;

export const hashOfValue = (text: string): string => sha256(text).slice(0, 32);

/** Batches are of a few fixed lengths, so that few statements are prepared. A short one repeats its first item. */
function* batchesOf(items: readonly string[]): Generator<string[]> {
  for (let from = 0; from < items.length; from += 512) {
    const length = [2, 8, 32, 128].find((size) => size >= items.length - from) ?? 512;
    yield Array.from({ length }, (_, at) => items[from + at] ?? (items[from] as string));
  }
}

/** Run them in the commit of the entry, before its releases. */
export function noting(run: string, { key, activeAt, call, sent, result }: SessionNote): SqlStatement[] {
  const statements: SqlStatement[] = [];
  if (activeAt !== undefined)
    statements.push(["UPDATE hostproof.sessions SET active_at = $2 WHERE key = $1", key, Math.floor(activeAt)]);
  const calling = "INSERT INTO hostproof.session_calls VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
  if (call) statements.push([calling, key, call.is, JSON.stringify(call.capability)]);
  const passing = "UPDATE hostproof.daily_shares SET holder = $2 WHERE holder = $1 AND key LIKE $3";
  // A rule's id has 16 digits.
  for (const kind of sent ? (["invoked", "running"] as const) : [])
    statements.push([passing, sent?.holder ?? "", sent?.[kind] ?? "", `"rule-${"_".repeat(16)} ${kind} %`]);
  for (const hashes of batchesOf(result?.hashes ?? [])) {
    const rows = hashes.map((_, at) => `($1, $${at + 4}, $2, $3)`).join(", ");
    const inserting = `INSERT INTO hostproof.session_values VALUES ${rows} ON CONFLICT DO NOTHING`;
    statements.push([inserting, key, JSON.stringify(result?.origin ?? ""), run, ...hashes]);
  }
  return statements;
}

interface Columns {
  id: string;
  user: string;
  number: number;
  started_at: number | string;
  active_at: number | string;
}

const selecting = `SELECT id, "user", number, started_at, active_at FROM hostproof.sessions`;

const rowOf = ({ id, user, started_at, active_at }: Columns): SessionRow => ({
  id: JSON.parse(id) as string,
  user: JSON.parse(user) as string,
  startedAt: Number(started_at),
  activeAt: Number(active_at),
});

export class Sessions {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  async hasEnded({ id, user, activeAt }: SessionRow, now: number): Promise<boolean> {
    if (now - activeAt < gatewayLimits.idleMs) return false;
    const sql = `SELECT 1 FROM hostproof.runs WHERE "user" = $1 AND session = $2 AND status IN ('running', 'waiting') LIMIT 1`;
    return (await this.#sql.read(sql, JSON.stringify(user), JSON.stringify(id))).length === 0;
  }

  /** The id of the user's session of this name. If there is none, or it has ended, the next begins. */
  async open(user: string, name: string, now: number): Promise<string> {
    const latest = `${selecting} WHERE "user" = $1 AND name = $2 ORDER BY number DESC LIMIT 1`;
    const inserting =
      "INSERT INTO hostproof.sessions VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT DO NOTHING RETURNING key";
    // An insert fails if another process has just made it, or if a client has given that very id as its name.
    for (let number = 1; ; number++) {
      const [last] = await this.#sql.read<Columns>(latest, JSON.stringify(user), JSON.stringify(name));
      if (last && !(await this.hasEnded(rowOf(last), now))) return rowOf(last).id;
      number = Math.max(number, (last?.number ?? 0) + 1);
      const id = number === 1 ? name : `${name}~${number}`;
      const values = [
        sessionKeyOf(user, id),
        JSON.stringify(user),
        JSON.stringify(name),
        number,
        JSON.stringify(id),
        Math.floor(now),
      ];
      if (await this.#sql.write([inserting, ...values])) return id;
    }
  }

  /** One for each user who has a session with this id. */
  async find(id: string): Promise<SessionRow[]> {
    return (await this.#sql.read<Columns>(`${selecting} WHERE id = $1`, JSON.stringify(id))).map(rowOf);
  }

  /** The last used first. */
  async list(limit: number): Promise<SessionRow[]> {
    return (await this.#sql.read<Columns>(`${selecting} ORDER BY active_at DESC LIMIT $1`, limit)).map(rowOf);
  }

  async past(key: string): Promise<PastCalls> {
    const sql = "SELECT kind, capability FROM hostproof.session_calls WHERE session = $1";
    const rows = await this.#sql.read<{ kind: string; capability: string }>(sql, key);
    const of = (wanted: string): string[] =>
      rows.flatMap(({ kind, capability }) => (kind === wanted ? [JSON.parse(capability) as string] : []));
    return { invoked: of("invoked"), completed: of("completed") };
  }

  /** For each of these values that a result has held, the origins of all such results. */
  async origins(key: string, hashes: readonly string[]): Promise<Map<string, Origin[]>> {
    const found = new Map<string, Origin[]>();
    for (const batch of batchesOf([...new Set(hashes)])) {
      const places = batch.map((_, at) => `$${at + 2}`).join(", ");
      const sql = `SELECT hash, origin FROM hostproof.session_values WHERE session = $1 AND hash IN (${places})`;
      for (const { hash, origin } of await this.#sql.read<{ hash: string; origin: string }>(sql, key, ...batch))
        found.set(hash, [...(found.get(hash) ?? []), JSON.parse(origin) as Origin]);
    }
    return found;
  }

  /** How much of one of its totals is taken. */
  async used(key: string, total: string): Promise<JsonNumber> {
    const sql = "SELECT used FROM hostproof.daily_totals WHERE key = $1 AND day = $2";
    const [row] = await this.#sql.read<{ used: string }>(sql, JSON.stringify(total), periodOfSession(key));
    return numberOf(row?.used ?? "0");
  }

  /** Forgets those that were last used before `time`, and whose runs have all been removed. */
  async dropEmpty(time: number): Promise<void> {
    const empty = `SELECT key FROM hostproof.sessions WHERE active_at < $1 AND NOT EXISTS (
      SELECT 1 FROM hostproof.runs WHERE runs."user" = sessions."user" AND session = sessions.id)`;
    const periods = empty.replace("key", `'${periodOfSession("")}' || key`);
    await this.#sql.locked(
      "totals",
      [
        ...["daily_shares", "daily_totals"].map((table) => `DELETE FROM hostproof.${table} WHERE day IN (${periods})`),
        `DELETE FROM hostproof.session_calls WHERE session IN (${empty})`,
        `DELETE FROM hostproof.sessions WHERE key IN (${empty})`,
      ].map((text): SqlStatement => [text, Math.floor(time)]),
    );
  }
}
