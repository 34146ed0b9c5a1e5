// The one interface to SQLite and PostgreSQL. Every method rejects with a `ProblemError` whose code starts with STORE_
// when the store is full, damaged or out of reach, and none holds the thread while it waits for a lock.

import type { Json } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Link } from "../journal/chain.ts";
import type { Listing } from "../journal/listing.ts";
import type { Announcement } from "../journal/notices.ts";
import type { RunStatus } from "../journal/run.ts";
import type { Amount } from "../plan/types.ts";
import type { Answered, Answers } from "./answers.ts";
import type { EventMessage, Events, EventWait } from "./events.ts";
import type { Firings } from "./firings.ts";
import type { KeyValues } from "./key-values.ts";
import type { Ledger, LedgerAppend } from "./ledger.ts";
import type { Listings, RunFilters } from "./listings.ts";
import type { Outbox } from "./outbox.ts";
import type { Removal } from "./removal.ts";
import type { SessionNote, Sessions } from "./sessions.ts";
import type { Targets } from "./targets.ts";
import type { UndeliveredCalls } from "./undelivered.ts";
import type { UsageLog } from "./usage.ts";

/** What anyone may ask of the process that owns a run. */
export type Message =
  /** `sealed` holds the true value, if `value` hides a secret. Absent `scopes` are every scope. */
  | {
      type: "answer";
      wait: string;
      value: Json;
      sealed?: string;
      user: string;
      scopes?: string[];
      groups?: string[];
      key?: string;
      reason?: string;
    }
  | EventMessage
  | { type: "cancel"; step?: string; keepsEffects?: true }
  /** Looks again at the writes in doubt. */
  | { type: "resume" }
  /** `--yes`, for as long as the run is at work. */
  | { type: "yes" };

/** A message in the inbox. */
export interface Posted {
  id: number;
  run: string;
  message: Message;
}

/** What one run adds to a commit. */
export interface Append {
  run: string;
  /** For its first entry. The committer then owns the run. */
  create?: { user: string; session?: string; key?: string; startedAt: number };
  /** The number of the first of `links`. A commit from any other point is refused. */
  seq: number;
  links: Link[];
  /** Large values as JSON text, and the bytes of files. Both are stored once, by hash. */
  blobs?: Map<string, string>;
  files?: Map<string, Uint8Array>;
  /** Holders whose shares of daily totals are given back. */
  releases: string[];
  /** The waits that people answered in these entries. */
  answered?: Answered[];
  /** The hashes of the targets that calls reached in these entries. */
  targets?: string[];
  ledger?: LedgerAppend;
  sessionNotes?: SessionNote[];
  /** The first append of a new run, which is stored if and only if this one is. */
  next?: Append;
  /** In the order in which they were opened and closed. */
  eventWaits?: EventWait[];
  /** For the outbox. */
  announcements?: Announcement[];
  /** Messages that have been dealt with. */
  receipts: { id: number; problem?: Problem }[];
  /** Replaces what lists and searches know of the run. */
  listing?: Listing;
  status: RunStatus;
  /** The earliest deadline of a run that waits. */
  dueAt: number | null;
  /** The run has got further since it was claimed, so its `crashes` go back to 0. */
  progressed?: boolean;
  /** The owner lets go. */
  leave: boolean;
}

export interface Committed {
  /** Runs whose appends were refused: another process owns them, or a new run's idempotency key is taken. */
  refused: string[];
  /** The unread messages of the other runs, oldest first, as they stood after these appends' receipts. */
  unread: Posted[];
}

/** The latest word of each call in flight, by step. It is not journalled. */
export type Progress = Record<string, { message?: string; fraction?: number }>;

export interface RunRow {
  run: string;
  user: string;
  /** Milliseconds since 1970. */
  startedAt: number;
  status: RunStatus;
  length: number;
  head: string;
  /** By a process that is alive, as far as can be told. */
  owned: boolean;
  /** How often in a row it was taken from an owner that had not let go, with no progress in between. */
  crashes: number;
  /** Why it was set aside. Nothing takes it up of its own accord until a message is posted to it. */
  trouble?: Problem[];
  /** Only from a store whose runs are followed from other machines. `quietMs`: since its owner last showed life. */
  progress?: Progress;
  quietMs?: number;
}

export interface RunQuery extends RunFilters {
  limit: number;
}

/** The read side. */
export interface Journals {
  readonly answers: Answers;
  readonly targets: Targets;
  readonly sessions: Sessions;
  row(run: string): Promise<RunRow | undefined>;
  /** Of those that exist, in any order. */
  rows(runs: readonly string[]): Promise<RunRow[]>;
  /** Ids that start so, two at most. */
  find(prefix: string): Promise<string[]>;
  /** Newest first. */
  list(query: RunQuery): Promise<RunRow[]>;
  /** The run that this user started under this idempotency key, also if it has been pruned. */
  keyed(user: string, key: string): Promise<string | undefined>;
  /** A dialogue's runs, oldest first. */
  dialogue(user: string, session: string): Promise<string[]>;
  /** The entries numbered from `from` up to but not including `end`, as far as they exist. */
  links(run: string, from: number, end: number): Promise<Link[]>;
  /** Of those that exist. */
  blobs(hashes: readonly string[]): Promise<Map<string, string>>;
  file(hash: string): Promise<Uint8Array | undefined>;
}

/** One process's hold on the store. A write that rejects has changed nothing, unless with STORE_UNREACHABLE. */
export interface Store extends Journals {
  readonly listings: Listings;
  readonly removal: Removal;
  readonly usage: UsageLog;
  readonly undelivered: UndeliveredCalls;
  readonly ledger: Ledger;
  readonly outbox: Outbox;
  readonly events: Events;
  readonly firings: Firings;
  readonly keyValues: KeyValues;
  /** Durable, and all or nothing for each run. Safe to repeat when its reply was lost. */
  commit(appends: readonly Append[]): Promise<Committed>;
  /**
   * Takes an unfinished run that has no living owner. Lifts its `trouble`.
   * Gives its row as it is afterwards, or nothing if it cannot be had.
   */
  claim(run: string): Promise<RunRow | undefined>;
  /** Lets go of a run without a commit, and sets its `crashes` to 0. With `trouble`, sets it aside. */
  leave(run: string, trouble?: Problem[]): Promise<void>;
  /** Tells other machines that the owner of these runs lives. Gives those that it turns out to own no longer. */
  renew(runs: readonly { run: string; progress: Progress }[]): Promise<string[]>;
  /** Runs with no living owner and no `trouble` that were cut short, have a deadline due, or have an unread message. */
  due(): Promise<RunRow[]>;

  /** Also lifts the run's `trouble`. */
  post(run: string, message: Message): Promise<number>;
  /** The messages to these runs that have no receipt, oldest first. */
  unread(runs: readonly string[]): Promise<Posted[]>;
  /** Once the message has been dealt with. */
  receipt(id: number): Promise<{ problem?: Problem } | undefined>;
  discard(id: number): Promise<void>;

  /**
   * Adds to the day's totals atomically and exactly, or gives the key of one that would be exceeded. It is idempotent
   * for a holder. Changes nothing, and gives `{ lost: true }`, if this process no longer owns the run.
   */
  reserve(
    run: string,
    holder: string,
    day: string,
    amounts: readonly Amount[],
  ): Promise<{ refused?: string; lost?: true }>;
  close(): Promise<void>;
}
