// One sub-task's record, and the small acts that its transition function is made of.
import type { Amount } from "../plan/types.ts";
import { mayFollow, type TaskState } from "./lifecycle.ts";
import type {
  Cause,
  Command,
  ExchangeKind,
  GateRefusal,
  KernelSettings,
  Move,
  Target,
  TaskEffect,
  TaskSpec,
  Timer,
  WaitKind,
} from "./vocabulary.ts";

/** What a resting sub-task waits for. */
export type Stage =
  | "nothing"
  | "parents"
  | "backoff"
  | "place"
  | "evaluation"
  | "lookup"
  | "reservation"
  | "slot"
  | "items"
  | "reply"
  | WaitKind;

export interface Task {
  state: TaskState;
  stage: Stage;
  timer: Timer | null;
  target: number;
  attempt: number;
  /** Retries used at this target. */
  retries: number;
  crashes: number;
  effect: TaskEffect;
  /** It may have run at this target, so no other may be tried. */
  committed: boolean;
  cause: Cause | null;
  /** The number of its latest wait. */
  waits: number;
  /** That wait was for an outcome, and nothing that could change the outcome has been sent since. */
  sameDoubt: boolean;
  /** The parts that it has added, and those that it has yet to add. */
  items: number;
  itemsLeft: number;

  // The gate, for the coming attempt.
  /** The hash of the arguments. It is kept until the attempt ends. */
  args: string | null;
  /** The approvals that the evaluator asked for. */
  required: readonly string[];
  /** What the ledger last said that it would repeat. */
  earlier: string | null;
  /** Approvals given for `args` and not yet used. */
  approvals: readonly string[];
  asking: string | null;
  wanted: readonly Amount[];

  // The grant.
  slot: boolean;
  held: readonly Amount[];
  /** The store may hold a share of a daily total, or a claim in the ledger, for it. */
  reserved: boolean;

  // The attempt in progress.
  exchange: ExchangeKind | null;
  handle: boolean;
  /** The peer was asked to stop. */
  aborted: boolean;
  /** A second copy is out, so only success settles anything. */
  resent: boolean;
  /** How far the settling of a doubt has got. */
  probesTried: number;
  questions: number;
}

/** All that a sub-task can see of the others. Verification of large plans rests on there being nothing else. */
export interface Context {
  settings: KernelSettings;
  /** `dead`: one that it needs did not complete. For one that has added parts, this speaks of them. */
  parents: "pending" | "completed" | "dead";
  canceled: boolean;
  isValid(capability: string): boolean;
  /** Each `each` step that it lies within lets its item be at work. */
  hasPlace(): boolean;
  /** It is a write, and a plan of the request failed after a write may have run. */
  isRepeat(target: Target): boolean;
  /** What scopes, ordering rules and the request's totals say against this call now. */
  refusal(target: Target, amounts: readonly Amount[]): GateRefusal | undefined;
}

/** One sub-task's transition, as it is being made. `task` is a private copy, which `end` replaces. */
export interface TaskUpdate {
  readonly index: number;
  readonly spec: TaskSpec;
  task: Task;
  readonly context: Context;
  readonly moves: Move[];
  readonly commands: Command[];
}

export const none: readonly never[] = [];

export function clearGate(task: Task): void {
  task.asking = task.earlier = null;
  task.required = task.approvals = task.wanted = none;
}

export const freshAttempt = {
  args: null,
  sameDoubt: false,
  exchange: null,
  handle: false,
  aborted: false,
  resent: false,
  probesTried: 0,
  questions: 0,
} as const;

export const createdTask: Task = {
  state: "CREATED",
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
  items: 0,
  itemsLeft: 0,
  required: none,
  earlier: null,
  approvals: none,
  asking: null,
  wanted: none,
  slot: false,
  held: none,
  reserved: false,
  ...freshAttempt,
};

/** Spelled out for speed, as `copyState` is. */
export const copyTask = (task: Task): Task => ({
  state: task.state,
  stage: task.stage,
  timer: task.timer,
  target: task.target,
  attempt: task.attempt,
  retries: task.retries,
  crashes: task.crashes,
  effect: task.effect,
  committed: task.committed,
  cause: task.cause,
  waits: task.waits,
  sameDoubt: task.sameDoubt,
  items: task.items,
  itemsLeft: task.itemsLeft,
  args: task.args,
  required: task.required,
  earlier: task.earlier,
  approvals: task.approvals,
  asking: task.asking,
  wanted: task.wanted,
  slot: task.slot,
  held: task.held,
  reserved: task.reserved,
  exchange: task.exchange,
  handle: task.handle,
  aborted: task.aborted,
  resent: task.resent,
  probesTried: task.probesTried,
  questions: task.questions,
});

export const targetOf = ({ spec, task }: TaskUpdate): Target => spec.targets[task.target] as Target;

export const hasParts = ({ each, body, series }: TaskSpec): boolean =>
  each === true || body !== undefined || series !== undefined;

export const isInternal = (spec: TaskSpec, target: Target): boolean => hasParts(spec) || target.protocol === "host";

type Why = { cause?: Cause; detail?: string; effect?: TaskEffect };

export function enter(update: TaskUpdate, state: TaskState, why?: Why): void {
  if (!mayFollow(update.task.state, state))
    throw new Error(`The lifecycle has no move ${update.task.state} -> ${state}.`);
  update.task.state = state;
  const task = update.index;
  update.moves.push(why ? { type: "enter", task, state, ...why } : { type: "enter", task, state });
}

export function arm({ task, index, commands }: TaskUpdate, timer: Timer | null): void {
  if (timer !== null) commands.push({ type: "arm", task: index, timer });
  else if (task.timer !== null) commands.push({ type: "disarm", task: index });
  task.timer = timer;
}

/** The deadline of a wait at the gate gives way only to that of a later one here. So no run of answers lasts for ever. */
export const gateWaits: readonly (Timer | null)[] = ["trust", "key", "earlier", "approval"];

export function ask(update: TaskUpdate, wait: WaitKind, approval?: string): void {
  const { task } = update;
  if (wait !== "outcome" || !task.sameDoubt) task.waits += 1;
  task.sameDoubt = wait === "outcome";
  task.stage = wait;
  const move: Move = { type: "ask", task: update.index, wait, number: task.waits };
  if (approval !== undefined) move.approval = approval;
  if (isCoverable(task)) move.coverable = true;
  update.moves.push(move);
  const rank = gateWaits.indexOf(wait);
  if (rank < 0 ? task.timer !== wait : rank > gateWaits.indexOf(task.timer)) arm(update, wait);
}

/** `--yes` stands for a person's leave to run a model's plan. It gives no rule's approval, and allows no repeat or steered call. */
export const isCoverable = (task: Task): boolean => task.asking === "model";

export const waitKinds: readonly (Stage & Timer)[] = [
  "approval",
  "question",
  "sign-in",
  "outcome",
  "trust",
  "key",
  "earlier",
  "timer",
  "event",
];

/** Ends whatever the sub-task waited for, and says so where a peer or a person is on the other side. */
export function stopWaiting({ task, index, moves }: TaskUpdate): void {
  if (task.stage === "reply") moves.push({ type: "result", task: index, reply: "none" });
  else if ((waitKinds as readonly Stage[]).includes(task.stage)) moves.push({ type: "close", task: index });
  task.stage = "nothing";
  task.exchange = null;
}

/** Gives back its share of the totals and its claim in the ledger, unless an attempt may have had an effect. */
export function releaseTotals({ task, index, commands }: TaskUpdate): void {
  if (task.effect !== "none") return;
  if (task.reserved) commands.push({ type: "release", task: index });
  task.reserved = false;
  task.held = none;
}

export function end(
  update: TaskUpdate,
  state: "COMPLETED" | "ERROR" | "CANCELED",
  cause?: Cause,
  detail?: string,
): void {
  const { task } = update;
  stopWaiting(update);
  arm(update, null);
  if (state !== "COMPLETED") releaseTotals(update);
  const why: Why = { effect: task.effect };
  if (cause) why.cause = cause;
  if (detail !== undefined) why.detail = detail;
  enter(update, state, why);
  // Forgetting the rest lets the checker's states merge.
  const isPlain = state === "COMPLETED" && task.target === 0 && !task.committed && task.held === none && !cause;
  update.task = isPlain && task.effect !== "unknown" ? plainlyCompleted[task.effect] : endedTask(task, state, cause);
}

export function giveUp(update: TaskUpdate, cause: Cause): void {
  stopWaiting(update);
  enter(update, "FAILED", { cause });
  end(update, "ERROR", cause);
}

function endedTask(task: Task, state: TaskState, cause: Cause | undefined): Task {
  const ended = copyTask(createdTask);
  ended.state = state;
  ended.target = task.target;
  ended.effect = task.effect;
  ended.committed = task.committed;
  ended.held = task.held;
  ended.cause = cause ?? null;
  return ended;
}

/** Most sub-tasks end alike, and nothing changes one that has ended, so they share a record. */
const plainlyCompleted = {
  none: endedTask(createdTask, "COMPLETED", undefined),
  done: endedTask({ ...createdTask, effect: "done" }, "COMPLETED", undefined),
};
