import type { Task } from "./task.ts";
import { emptyVector, type Vector } from "./vector.ts";
import type { Command, Ending, KernelSettings, Move, TaskSpec, Timer } from "./vocabulary.ts";

export const NOBODY = -1;

/** A sub-task's fixed place in the DAG. */
export interface Place {
  spec: TaskSpec;
  /** The sub-tasks that list it in `needs`, and in `after`. */
  neededBy: readonly number[];
  followedBy: readonly number[];
  /** The `each` step that it is an item of, or `NOBODY`. */
  owner: number;
}

/** A sub-task's record, and what couples it to the others. */
export interface Node {
  place: Place;
  task: Task;
  /** Parents, or later an `each` step's items, that have not ended. */
  pending: number;
  /** One that it needs did not complete, or an item failed. */
  dead: boolean;
  /** This one step was canceled. */
  canceled: boolean;
  /** Its neighbours in the queue for a slot. Links, unlike tickets, leave no history in the state. */
  ahead: number;
  behind: number;
}

export type Phase = "idle" | "intent" | "planning" | "checking" | "asking" | "executing" | "responding" | "responded";

/** The paper's state space of the host, for one request. Plain data, with no payload, clock value or history. */
export interface HostState {
  settings: KernelSettings;
  phase: Phase;
  timer: Timer | null;
  questions: number;
  repairs: number;
  replans: number;
  authored: boolean;
  worded: boolean;
  /** Set by a cancel, the request's deadline or the monitor, or when there will be no plan. */
  ending: Ending | null;

  /** The sub-tasks of all the request's plans. Those of the current one start at `first`. */
  nodes: Vector<Node>;
  first: number;
  unfinished: number;
  slotsUsed: number;
  queueHead: number;
  queueTail: number;

  // These belong to the request, and survive a replan. The lists are sorted.
  invalid: readonly string[];
  marks: readonly string[];
  repeats: readonly string[];
  totals: Readonly<Record<string, number>>;
  calls: number;
}

export interface Step {
  state: HostState;
  moves: Move[];
  commands: Command[];
}

export const initialState = (settings: KernelSettings): HostState => ({
  settings,
  phase: "idle",
  timer: null,
  questions: 0,
  repairs: 0,
  replans: 0,
  authored: false,
  worded: false,
  ending: null,
  nodes: emptyVector,
  first: 0,
  unfinished: 0,
  slotsUsed: 0,
  queueHead: NOBODY,
  queueTail: NOBODY,
  invalid: [],
  marks: [],
  repeats: [],
  totals: {},
  calls: 0,
});

export const union = (set: readonly string[], more: readonly string[]): readonly string[] =>
  more.every((item) => set.includes(item)) ? set : [...new Set([...set, ...more])].sort();
