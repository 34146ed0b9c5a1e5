// The ledger of effects as both stores keep it. What its rows mean is decided in kernel/ledger.ts.
import type { Link } from "../journal/chain.ts";
import type { RunStatus } from "../journal/run.ts";
import type { Row, RowState, Standing } from "../kernel/ledger.ts";

/** A row with what people are told of it. It holds no payload. */
export interface StoredRow extends Row {
  user: string;
  step: string;
  /** When it came to its state. */
  at: number;
  /** The journal entry that holds its result. */
  result?: { run: string; seq: number };
  /** While it may be in doubt: all the keys that its call is filed under, if there are several. */
  keys?: string[];
  /** Who said what became of it, while its run was cut short. */
  settledBy?: string;
  /** Its effect was unknown for a time, so another run may have taken it as done. */
  doubted?: true;
}

/**
 * What makes two runs the same request, or parts of one dialogue. `request` and `words` are hashes. The words of a plan
 * that was run with none are the plan itself, whatever its name.
 */
export interface Kinship {
  user: string;
  session?: string;
  request?: string;
  words?: string;
}

/** A row, and its run as it stands. A run that was pruned has completed, and is related to none. */
export interface RowOfRun {
  row: StoredRow;
  standing: Standing;
  /** The `order` of the newest run when its own completed, or else `everyRun`. */
  until: number;
  kinship?: Kinship;
}

/** The ledger as one run finds it. */
export interface Reading {
  rows: RowOfRun[];
  standing: Standing;
  /** The `order` of the lookup's `firstRun`. */
  since: number;
  /** Until a restore is confirmed: the `order` of the last run that the backup held. */
  restoredUpTo?: number;
  /**
   * The backup held a related run that had not completed, and may have gone on or been retried after it. How it has
   * ended here says nothing of that. One that had no plan yet may be any request of its user.
   */
  followsRestored?: boolean;
}

export interface Lookup {
  run: string;
  keys: readonly string[];
  /** The first of the runs that it retries. Default: itself. */
  firstRun?: string;
  /** Also the rows of runs that had completed before that one began. */
  whole?: boolean;
}

/** A row whose state is `none` is removed, unless it was once in doubt. */
export interface Change {
  rows: StoredRow[];
  /** Runs that were cut short, and whose rows it changes. If the owner of one lives after all, it loses the run. */
  fences: string[];
}

/** What a run's commit does to the ledger. */
export interface LedgerAppend {
  request?: string;
  words?: string;
  rows?: StoredRow[];
  /** The run has completed, so its rows under these keys no longer concern the runs that begin from now on. */
  closes?: string[];
  /** No undo can need those rows either. So they are removed, unless a related run could go on or be retried. */
  spent?: boolean;
}

/** An entry that says what became of an unknown effect of a run that has ended. */
export interface Settlement {
  run: string;
  seq: number;
  link: Link;
  rows: StoredRow[];
  /** The holder whose shares of daily totals are given back. */
  release?: string;
}

export interface Ledger {
  /**
   * Without a lock: which of these keys have rows, but for those of completed runs, and what runs at work here have done,
   * or have sent without a wait or a crash before it. The others are free for a run that is not `contested`.
   */
  glance(keys: readonly string[]): Promise<string[]>;
  /**
   * Whether one of these runs, stored yet or not, could race a related run for a write: that run waits or was cut
   * short, or has gone on since one of these began. A run with no plan yet may turn out to be related, so it counts too.
   * After a restore, every run is contested.
   */
  contested(runs: readonly string[], kinship: Kinship): Promise<boolean>;
  read(lookup: Lookup): Promise<Reading>;
  /**
   * Reads, and makes the change that `decide` gives, in one transaction. `decide` may be called again.
   * Nothing if this process no longer owns the run.
   */
  change<T extends Change>(lookup: Lookup, decide: (reading: Reading) => T): Promise<T | undefined>;
  /** False if the journal has grown since it was read. */
  settle(settlement: Settlement): Promise<boolean>;

  /** The runs that claimed or adopted a key. */
  runsOfKey(key: string): Promise<string[]>;
  /** A later run of the same request that has completed. */
  completedLater(run: string): Promise<string | undefined>;

  /** Runs that an earlier release stored, and that the ledger does not hold yet. */
  backlog(limit: number): Promise<string[]>;
  /** Takes them off the backlog. A row that the run has written since stands. */
  catchUp(runs: readonly (LedgerAppend & { run: string })[]): Promise<void>;

  /** From now until `confirmRestored`, the ledger may lack what came after the runs that it holds. */
  markRestored(): Promise<void>;
  confirmRestored(): Promise<void>;
  isRestored(): Promise<boolean>;
}

/**
 * A row concerns the runs up to the order `until`. It is this until its run completes, so that asking for the same
 * thing a million times leaves a lookup as quick as the first.
 */
export const everyRun = Number.MAX_SAFE_INTEGER;

export const isRemoved = ({ state, settledBy, doubted }: StoredRow): boolean =>
  state === "none" && settledBy === undefined && !doubted;

/** Spelled out for speed. */
export function detailOf({
  call,
  number,
  adopts,
  undoes,
  user,
  step,
  at,
  result,
  keys,
  settledBy,
  doubted,
  weighed,
  key,
}: StoredRow): string {
  return JSON.stringify({
    call: call === key ? undefined : call,
    number,
    adopts,
    undoes,
    user,
    step,
    at,
    result,
    keys,
    settledBy,
    doubted,
    weighed,
  });
}

export interface EffectColumns {
  key: string;
  until: number | string;
  run: string;
  task: number;
  state: RowState;
  detail: string;
}

/** All null for a run that is gone. PostgreSQL gives a bigint as text. */
export interface RunColumns {
  number: number | string | null;
  status: RunStatus | null;
  resumed_at: number | string | null;
  superseded: number | boolean | null;
  user: string | null;
  session: string | null;
  request: string | null;
  words: string | null;
}

export function standingOf({ number, status, resumed_at, superseded }: RunColumns, owned: boolean): Standing {
  const state =
    status === "running"
      ? owned
        ? "working"
        : "dead"
      : status === "canceled" || status === "declined"
        ? "failed"
        : status;
  return {
    state: state ?? "completed",
    order: Number(number),
    resumedAt: Number(resumed_at),
    superseded: Boolean(superseded),
  };
}

export function rowOfRun(columns: EffectColumns & RunColumns, owned: boolean): RowOfRun {
  const { key, run, task, state, detail, user, session, request, words } = columns;
  const row = { call: key, ...JSON.parse(detail), key, run, task, state } as StoredRow;
  const standing = standingOf(columns, owned);
  const until = Number(columns.until);
  if (user === null) return { row, standing, until };
  const hashes = { request: request ?? undefined, words: words ?? undefined };
  return {
    row,
    standing,
    until,
    kinship: { user: JSON.parse(user), session: session ? JSON.parse(session) : undefined, ...hashes },
  };
}
