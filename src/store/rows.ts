// How values are laid in columns, the same in both stores.
import { parseJson } from "../common/json.ts";
import { plainDigits } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import type { Link } from "../journal/chain.ts";
import type { Amount } from "../plan/types.ts";
import { periodOfSession } from "./sessions.ts";
import type { Message, Posted } from "./store.ts";

/** Users' words go in as JSON, because neither store's text can hold a NUL. */
export const quoted = (text: string): string => JSON.stringify(text);

export const isId = (text: string): boolean => /^[\w-]+$/.test(text);

export interface EntryRow {
  body: string;
  hash: string;
  payload: string | null;
}

export const linkOf = ({ body, hash, payload }: EntryRow): Link =>
  payload === null ? { body, hash } : { body, hash, payload };

export interface InboxRow {
  id: number | string;
  run: string;
  message: string;
}

export const postedOf = ({ id, run, message }: InboxRow): Posted => ({
  id: Number(id),
  run,
  message: parseJson(message) as unknown as Message,
});

export const troubleOf = (text: string | null): { trouble?: Problem[] } =>
  text === null ? {} : { trouble: JSON.parse(text) as Problem[] };

/** A holder's part of one day's total. `key` is quoted, and `amount` is decimal text. */
export interface Share {
  holder: string;
  key: string;
  day: string;
  amount: string;
}

/** More than any double needs. Within it, every sum and difference is exact in both stores. */
const digitsMax = 400;

/** An amount that is not countable exceeds its total. */
export function isCountable({ amount }: Amount): boolean {
  const digits = plainDigits(amount);
  return digits.length <= digitsMax && /^-?[\d.]+$/.test(digits);
}

export const periodOf = ({ session }: Amount, day: string): string => (session ? periodOfSession(session) : day);

/** Two rules that say the same share a key, and one share serves both. */
export function sharesOf(holder: string, day: string, amounts: readonly Amount[]): Share[] {
  const byKey = new Map(amounts.map((one) => [quoted(one.key), one]));
  return [...byKey].map(([key, one]) => ({ holder, key, day: periodOf(one, day), amount: plainDigits(one.amount) }));
}
