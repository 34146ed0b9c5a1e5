// The kernel's state as records, from which a run resumes without deciding its history again.
// Users keep these for months. The names and defaults here are a stored format: to change one, raise `savedVersion`
// and migrate the older records as data.
import { isTerminal } from "./lifecycle.ts";
import { addParts, addPlan } from "./orchestrator.ts";
import { isWorking, timerOf } from "./phases.ts";
import { trackPlace } from "./places.ts";
import { join } from "./queue.ts";
import { type HostState, initialState, NO_TASK, type Node, type Step } from "./state.ts";
import { copyTask, none, type Stage, type Task } from "./task.ts";
import { tally } from "./totals.ts";
import { at, changedPlaces, toArray } from "./vector.ts";
import {
  HOST,
  type HostEvent,
  type KernelSettings,
  type Move,
  REQUEST,
  type TaskSpec,
  type Timer,
} from "./vocabulary.ts";

export const savedVersion = 1;

const hostFields = [
  "phase",
  "waits",
  "questions",
  "repairs",
  "replans",
  "rounds",
  "looks",
  "authored",
  "worded",
  "ending",
  "invalid",
  "marks",
  "repeats",
  "calls",
] as const;

export type SavedHost = Pick<HostState, (typeof hostFields)[number]>;

/** What a sub-task waits for, or the state in which it ended. */
type Standing = Exclude<Stage, "nothing"> | "COMPLETED" | "ERROR" | "CANCELED";

/** All of one sub-task. A field that is left out has the value that is usual for `is`. */
export interface SavedTask extends Partial<Task> {
  task: number;
  is: Standing;
  /** This one step was canceled. */
  canceled?: true;
  /** One of its parts failed. */
  dead?: true;
}

/** What one event changed. A sub-task that has no record yet waits for its parents. */
export interface Saved {
  v: typeof savedVersion;
  /** Only the fields that changed. */
  host?: Partial<SavedHost>;
  tasks?: SavedTask[];
}

const blank: Task = {
  state: "AWAITING_DEPENDENCY",
  stage: "nothing",
  timer: null,
  target: 0,
  attempt: 0,
  retries: 0,
  crashes: 0,
  effect: "none",
  committed: false,
  cause: null,
  waits: 0,
  sameDoubt: false,
  items: 0,
  itemsLeft: 0,
  args: null,
  required: none,
  earlier: null,
  approvals: none,
  asking: null,
  wanted: none,
  slot: false,
  held: none,
  reserved: false,
  exchange: null,
  handle: false,
  aborted: false,
  resent: false,
  probesTried: 0,
  questions: 0,
};
const taskFields = Object.keys(blank) as (keyof Task)[];
const blankBut = (fields: Partial<Task>): Task => copyTask({ ...blank, ...fields });
const started = { state: "IN_PROGRESS", attempt: 1, slot: true } as const;

const usual: Record<Standing, Task> = {
  parents: blankBut({ stage: "parents" }),
  evaluation: blankBut({ stage: "evaluation", timer: "gate" }),
  trust: blankBut({ stage: "trust", timer: "trust" }),
  approval: blankBut({ stage: "approval", timer: "approval" }),
  place: blankBut({ stage: "place" }),
  lookup: blankBut({ stage: "lookup", timer: "gate" }),
  key: blankBut({ stage: "key", timer: "key" }),
  earlier: blankBut({ stage: "earlier", timer: "earlier" }),
  timer: blankBut({ ...started, stage: "timer", timer: "timer", slot: false }),
  event: blankBut({ ...started, stage: "event", timer: "event", slot: false }),
  reservation: blankBut({ stage: "reservation", timer: "gate", reserved: true }),
  slot: blankBut({ stage: "slot" }),
  items: blankBut({ ...started, stage: "items", slot: false }),
  reply: blankBut({ ...started, stage: "reply", timer: "call", exchange: "call" }),
  question: blankBut({ ...started, stage: "question", timer: "question" }),
  "sign-in": blankBut({ ...started, stage: "sign-in", timer: "sign-in" }),
  outcome: blankBut({ ...started, stage: "outcome", timer: "outcome" }),
  backoff: blankBut({ state: "RETRY_SCHEDULED", stage: "backoff", timer: "backoff", attempt: 1 }),
  COMPLETED: blankBut({ state: "COMPLETED" }),
  ERROR: blankBut({ state: "ERROR" }),
  CANCELED: blankBut({ state: "CANCELED" }),
};

function copyField<T>(to: Partial<T>, from: T, field: keyof T): Partial<T> {
  to[field] = from[field];
  return to;
}

export function recordOf(index: number, { task, canceled, dead }: Pick<Node, "task" | "canceled" | "dead">): SavedTask {
  const is = (isTerminal(task.state) ? task.state : task.stage) as Standing;
  const record: SavedTask = { task: index, is };
  const base = usual[is];
  for (const field of taskFields) if (task[field] !== base[field]) copyField<Task>(record, task, field);
  if (canceled) record.canceled = true;
  if (dead) record.dead = true;
  return record;
}

function taskOf(record: SavedTask): Task {
  return copyTask({ ...usual[record.is], ...record });
}

/** The records of what an event changed, or nothing if it changed nothing. Amounts in them may be `ExactNumber`s. */
export function save(before: HostState, { state: after }: Step): Saved | undefined {
  let host: Partial<SavedHost> | undefined;
  for (const field of hostFields)
    if (after[field] !== before[field]) host = copyField<SavedHost>(host ?? {}, after, field);
  const tasks: SavedTask[] = [];
  for (const index of changedPlaces(before.nodes, after.nodes)) {
    const node = at(after.nodes, index);
    if (index < before.nodes.size ? differs(at(before.nodes, index), node) : node.task.stage !== "parents")
      tasks.push(recordOf(index, node));
  }
  if (tasks.length === 0) return host && { v: savedVersion, host };
  return host ? { v: savedVersion, host, tasks } : { v: savedVersion, tasks };
}

const differs = (before: Node, after: Node): boolean =>
  before.canceled !== after.canceled ||
  before.dead !== after.dead ||
  (before.task !== after.task && taskFields.some((field) => before.task[field] !== after.task[field]));

/** How the DAG grew: by a plan, or by the next parts of a sub-task. */
export type Growth = { specs: readonly TaskSpec[] } | { owner: number; count: number };

export function growthOf(event: HostEvent, moves: readonly Move[]): Growth[] {
  const growth: Growth[] = [];
  for (const move of moves) {
    if (move.type === "expand") growth.push({ owner: move.task, count: move.count });
    else if (move.type === "dag") growth.push({ specs: (event as { tasks: TaskSpec[] }).tasks });
  }
  return growth;
}

/** The state that these records, oldest first, describe. Queues, counts and totals are worked out from them. */
export function restore(settings: KernelSettings, growth: Iterable<Growth>, records: Iterable<Saved>): HostState {
  const state = initialState(settings);
  const added = new Map<number, number>();
  for (const grown of growth) {
    if ("specs" in grown) addPlan(state, grown.specs);
    else {
      const from = added.get(grown.owner) ?? 0;
      addParts(state, grown.owner, from, from + grown.count);
      added.set(grown.owner, from + grown.count);
    }
  }

  const latest = new Map<number, SavedTask>();
  // An event brings at most one sub-task to the queue, so the order of the records is that of the queue.
  const queue = new Set<number>();
  for (const { host, tasks = none } of records) {
    Object.assign(state, host);
    for (const record of tasks) {
      latest.set(record.task, record);
      if (record.is === "slot") queue.add(record.task);
      else queue.delete(record.task);
    }
  }
  state.timer = timerOf(state.phase);

  // Nothing else holds these nodes yet, so they are changed in place.
  const nodes = toArray(state.nodes);
  nodes.forEach((node, index) => {
    const record = latest.get(index);
    node.task = record ? taskOf(record) : usual.parents;
    node.canceled = record?.canceled === true;
    node.dead = record?.dead === true;
    if (node.place.owner !== NO_TASK) trackPlace(state, index, "nothing", node.task.stage);
    state.slotsUsed += Number(node.task.slot);
    state.totals = tally(state.totals, node.task.held, 1);
  });
  for (const { place, task } of nodes) {
    if (!isTerminal(task.state)) continue;
    state.unfinished -= 1;
    for (const other of [...place.neededBy, ...place.followedBy, place.owner])
      if (other !== NO_TASK) (nodes[other] as Node).pending -= 1;
  }
  for (const node of nodes) if (isTerminal(node.task.state)) node.pending = 0;
  for (const index of queue) join(state, index);
  return state;
}

/** The deadlines that a process that takes over must keep. */
export function armedTimers(state: HostState): [task: number, timer: Timer][] {
  const { settings, phase, timer, ending, nodes } = state;
  const armed: [number, Timer][] = [];
  if (settings.timed && phase !== "idle" && phase !== "responded" && ending !== "overdue")
    armed.push([REQUEST, "request"]);
  if (timer !== null) armed.push([HOST, timer]);
  for (let index = state.first; index < nodes.size; index++) {
    const { task } = at(nodes, index);
    if (task.timer !== null) armed.push([index, task.timer]);
  }
  return armed;
}

/** A command has not been answered. So if this state was just loaded, it needs the event `recovered`. */
export const isAtWork = (state: HostState): boolean =>
  isWorking(state.phase) ||
  toArray(state.nodes, state.first).some(
    ({ task: { stage, itemsLeft } }) =>
      stage === "evaluation" || stage === "lookup" || stage === "reservation" || stage === "reply" || itemsLeft > 0,
  );
