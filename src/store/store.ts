import type { Json } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Chain, Link } from "../journal/chain.ts";
import type { RunStatus } from "../journal/run.ts";
import type { Amount } from "../plan/types.ts";

/** What another process asks of a run's owner. */
export type Message =
  { type: "answer"; wait: string; value: Json; user: string; key?: string } | { type: "cancel"; step?: string };

/** What one run adds to a commit. */
export interface Append {
  run: string;
  /** For its first entry. */
  create?: { user: string; session?: string; key?: string; startedAt: number };
  /** The number of the first of `links`. A commit from any other point is fenced off. */
  seq: number;
  links: Link[];
  blobs?: Map<string, string>;
  /** Holders whose shares of daily totals are given back. */
  releases: string[];
  /** Messages that have been dealt with. */
  receipts: { id: number; problem?: Problem }[];
  status: RunStatus;
  /** The earliest deadline. */
  dueAt: number | null;
  /** The owner lets go. */
  leave: boolean;
}

export interface RunRow {
  run: string;
  user: string;
  status: RunStatus;
  length: number;
  /** By a process that is alive. */
  owned: boolean;
}

export interface RunQuery {
  limit: number;
  unfinished?: boolean;
  user?: string;
  /** A run's id. */
  before?: string;
}

type Awaitable<T> = T | Promise<T>;

/** The read side of a store. Every method fails with a `ProblemError` when the store is damaged or out of reach. */
export interface Journals {
  row(run: string): Awaitable<RunRow | undefined>;
  /** Of those that exist, in any order. */
  rows(runs: readonly string[]): Awaitable<RunRow[]>;
  /** Ids that start so, two at most. */
  find(prefix: string): Awaitable<string[]>;
  chain(run: string): Awaitable<Chain>;
  /** At most `count` entries from `seq` on, which must exist. */
  part(run: string, seq: number, count: number): Awaitable<Chain>;
  /** Newest first. */
  list(query: RunQuery): Awaitable<RunRow[]>;
  /** The run that this user started under this idempotency key. */
  keyed(user: string, key: string): Awaitable<string | undefined>;
  /** A dialogue's runs, oldest first. */
  dialogue(user: string, session: string): Awaitable<string[]>;
}

/**
 * The embedded runtime's store, which answers at once.
 * Every method throws a `ProblemError` when the store is full or damaged, and then has changed nothing.
 */
export interface Store extends Journals {
  /** Durable, and all or nothing. Returns the runs whose appends were fenced off: another process owns them now. */
  commit(appends: readonly Append[]): string[];
  /** Takes a run that has no living owner. */
  claim(run: string): boolean;
  /** Lets go of a run without a commit. */
  leave(run: string): void;
  /** Tells other machines that this owner lives. */
  renewLeases(): void;
  /** Runs with no living owner that were cut short, or whose earliest deadline has passed. */
  due(): string[];

  row(run: string): RunRow | undefined;
  rows(runs: readonly string[]): RunRow[];
  find(prefix: string): string[];
  chain(run: string): Chain;
  part(run: string, seq: number, count: number): Chain;
  list(query: RunQuery): RunRow[];
  keyed(user: string, key: string): string | undefined;
  dialogue(user: string, session: string): string[];

  post(run: string, message: Message): number;
  /** Messages not yet dealt with, oldest first, for the runs that this process owns. */
  inbox(): { id: number; run: string; message: Message }[];
  /** Takes the receipt for a message, once there is one. */
  takeReceipt(id: number): { problem?: Problem } | undefined;
  /** Takes back a message that no owner will read. */
  withdraw(id: number): void;

  /** Adds to the day's totals atomically, or returns the key of one that would be exceeded. Idempotent for a holder. */
  reserve(holder: string, day: string, amounts: readonly Amount[]): string | undefined;
  close(): void;
}
