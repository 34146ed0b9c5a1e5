// What a run's workflow and its worker say to each other. Histories hold it, so it may only grow.
// This file runs in Temporal's sandbox, which has no Node.
import type { HostEvent, KernelSettings, Move } from "../../kernel/vocabulary.ts";

export const workflowType = "hostproofRun";
export const workflowIdOf = (run: string): string => `hostproof-${run}`;

/** A signal: there may be something to do. What it is stands in PostgreSQL. */
export const wakeSignal = "wake";

/** Where a run is at work: the task queue of one worker, and its claim on the journal. */
export interface Seat {
  queue: string;
  owner: string;
  settings: KernelSettings;
}

export interface WorkflowInput {
  run: string;
  /** Kept across a continue-as-new. */
  seat?: Seat;
}

/** How many events the workflow has stepped through, and the digest of those events and their moves. */
export interface Position {
  seq: number;
  digest: number;
}

export const origin: Position = { seq: 0, digest: 0 };

export interface Turn extends Position {
  run: string;
  owner: string;
  /** Characters of the next event that the workflow already has. */
  offset: number;
}

export type Reply =
  /** Events, a line of JSON each, of which the last may be cut. `digest` is the worker's after the whole ones. */
  | { type: "events"; lines: string; digest: number }
  /** The workflow stepped through events that a dead worker never journalled. */
  | { type: "rewind" }
  /** Only a person can move it on, or else the deadline in `dueInMs`. The seat is given up. */
  | { type: "rest"; dueInMs: number | null }
  /** This worker no longer has the run. */
  | { type: "lost" }
  /** It has ended, or with `trouble` it cannot go on. */
  | { type: "over"; trouble?: string };

export interface Activities {
  /** On any worker: claims the run and restores it from its journal. */
  adopt(run: string): Promise<Seat | Extract<Reply, { type: "over" }>>;
  /** On the seat's worker: journals and carries out what the workflow has stepped through, and waits for news. */
  advance(turn: Turn): Promise<Reply>;
}

/** FNV-1a. It tells two releases or two pasts apart; the journal's own hashes are what resists tampering. */
export function digestOf(before: number, event: HostEvent, moves: readonly Move[]): number {
  const text = JSON.stringify([event, moves]);
  let digest = before ^ 0x811c9dc5;
  for (let at = 0; at < text.length; at++) digest = Math.imul(digest ^ text.charCodeAt(at), 0x01000193);
  return digest;
}
