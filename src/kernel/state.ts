import type { SortedMap } from "./sorted-map.ts";
import type { Task } from "./task.ts";
import { type Totals, tally } from "./totals.ts";
import { emptyVector, type Vector } from "./vector.ts";
import type { Command, Ending, KernelSettings, Move, TaskSpec, Timer } from "./vocabulary.ts";

export const NO_TASK = -1;

/** A sub-task's fixed place in the DAG. */
export interface DagPlace {
  spec: TaskSpec;
  /** The sub-tasks that list it in `needs`, and in `after`. */
  neededBy: readonly number[];
  followedBy: readonly number[];
  /** The sub-task that it is a part of, or `NO_TASK`. */
  owner: number;
}

/** A sub-task's record, and what couples it to the others. */
export interface Node {
  place: DagPlace;
  task: Task;
  /** Parents, or later its parts, that have not ended. */
  pending: number;
  /** One that it needs did not complete, or a part failed. */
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
  /** The number of its latest question. */
  waits: number;
  questions: number;
  repairs: number;
  replans: number;
  /** The looks that the planner has had, and whether it is owed another before the request is done. */
  rounds: number;
  looks: boolean;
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
  /** For a step with a `concurrency`, its items that are at work. For such an item, its sub-tasks that are. */
  atWork: SortedMap<number>;
  placeQueue: SortedMap<number>;

  // These belong to the request, and survive a replan. The lists are sorted.
  invalid: readonly string[];
  marks: readonly string[];
  /** The writes that may have run before a plan failed. */
  repeats: readonly string[];
  totals: Totals;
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
  waits: 0,
  questions: 0,
  repairs: 0,
  replans: 0,
  rounds: 0,
  looks: false,
  authored: false,
  worded: false,
  ending: null,
  nodes: emptyVector,
  first: 0,
  unfinished: 0,
  slotsUsed: 0,
  queueHead: NO_TASK,
  queueTail: NO_TASK,
  atWork: null,
  placeQueue: null,
  invalid: [],
  marks: union([], settings.carried?.marks ?? []),
  repeats: [],
  totals: tally(null, settings.carried?.amounts ?? [], 1),
  calls: 0,
});

// The copies are spelled out, because V8 takes a slow path for a spread of what was itself made by a spread.
export const copyState = (state: HostState): HostState => ({
  settings: state.settings,
  phase: state.phase,
  timer: state.timer,
  waits: state.waits,
  questions: state.questions,
  repairs: state.repairs,
  replans: state.replans,
  rounds: state.rounds,
  looks: state.looks,
  authored: state.authored,
  worded: state.worded,
  ending: state.ending,
  nodes: state.nodes,
  first: state.first,
  unfinished: state.unfinished,
  slotsUsed: state.slotsUsed,
  queueHead: state.queueHead,
  queueTail: state.queueTail,
  atWork: state.atWork,
  placeQueue: state.placeQueue,
  invalid: state.invalid,
  marks: state.marks,
  repeats: state.repeats,
  totals: state.totals,
  calls: state.calls,
});

export const copyNode = (node: Node): Node => ({
  place: node.place,
  task: node.task,
  pending: node.pending,
  dead: node.dead,
  canceled: node.canceled,
  ahead: node.ahead,
  behind: node.behind,
});

export const union = (set: readonly string[], more: readonly string[]): readonly string[] =>
  more.every((item) => set.includes(item)) ? set : [...new Set([...set, ...more])].sort();
