// The hostile world around the kernel: what it has been asked to do, and how that changes.
import {
  type Command,
  type ExchangeKind,
  HOST,
  type HostEvent,
  type Move,
  REQUEST,
  type Timer,
} from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";
import type { Observer } from "./observer.ts";
import type { Shape } from "./shape.ts";
import { nothing } from "./task-view.ts";

interface Flight {
  attempt: number;
  exchange: ExchangeKind;
}

/** What the world owes one sub-task. It may never deliver. */
export interface Pending {
  timer: Timer | null;
  job: "evaluate" | "reserve" | "expand" | null;
  flight: Flight | null;
  /** What the job `reserve` asks of the ledger. */
  ledger: "look" | "claim" | null;
  despite: string | null;
  /** Shares of daily totals: those asked of the store, and those that it holds. */
  wanted: readonly Amount[];
  holds: readonly Amount[];
  /** The store was asked, and has not been told to release. */
  reserved: boolean;
}

type HostJob = Extract<Command["type"], "resolveIntent" | "plan" | "checkPlan" | "word">;

export interface World {
  stage: "before" | "during" | "after";
  job: HostJob | null;
  timer: Timer | null;
  timed: boolean;
  /** The number of the open question about the request, or 0. */
  asked: number;
  /** What is left of crashes, changes of the Registry or the ledger, and answers to a wait for trust. */
  disruptions: number;
  /** Arguments have changed between two evaluations. */
  drifted: boolean;
  tasks: readonly Pending[];
}

export const idle: Pending = {
  timer: null,
  job: null,
  flight: null,
  ledger: null,
  despite: null,
  wanted: nothing,
  holds: nothing,
  reserved: false,
};

export const newWorld = ({ faults }: Shape): World => ({
  stage: "before",
  job: null,
  timer: null,
  timed: false,
  asked: 0,
  disruptions: faults.disruptions ?? 0,
  drifted: false,
  tasks: nothing,
});

/** The one fairness assumption: an armed deadline fires in the end. With none armed, the world may stay silent for good. */
export const mayStall = ({ stage, timer, timed, tasks }: World): boolean =>
  stage !== "before" && timer === null && !timed && tasks.every((owed) => owed.timer === null);

/** The world counts what really leaves the host, and where it goes. So a send that no move announces is given moves. */
export function announced(moves: Move[], commands: readonly Command[], { views }: Observer): Move[] {
  let all = moves;
  for (const command of commands) {
    if (command.type !== "send") continue;
    const { task, target, attempt, exchange } = command;
    const sends = (other: Command): boolean =>
      other.type === "send" && other.task === task && other.exchange === exchange;
    const tells = (move: Move): boolean =>
      (move.type === "invoke" ? exchange === "call" : move.type === "send" && move.exchange === exchange) &&
      (move as { task: number }).task === task;
    if (target !== (views[task]?.target ?? 0))
      all = all.flatMap((move): Move[] => (tells(move) ? [{ type: "aim", task, target }, move] : [move]));
    if (all.filter(tells).length >= commands.filter(sends).length) continue;
    all = [...all, exchange === "call" ? { type: "invoke", task, attempt } : { type: "send", task, exchange }];
  }
  return all;
}

/** The world after it has said `event`, and the kernel has answered. `observer` has seen both. */
export function react(
  before: World,
  event: HostEvent,
  { moves, commands }: { moves: readonly Move[]; commands: readonly Command[] },
  observer: Observer,
): World {
  const tasks = observer.views.map((_, index) => before.tasks[index] ?? idle);
  const world: World = { ...before, tasks };
  const change = (index: number, fields: Partial<Pending>): void => {
    const owed = { ...(tasks[index] ?? idle), ...fields };
    if (owed.job !== "reserve") owed.ledger = owed.despite = null;
    tasks[index] = owed;
  };
  say(world, event, change);
  for (const move of moves) {
    if (move.type === "enter") world.drifted = false;
    if (move.type === "respond") Object.assign(world, { stage: "after", job: null, disruptions: 0, drifted: false });
    else if (move.type === "ask" || move.type === "close") {
      if (move.type === "ask" && event.type === "reserved" && event.ledger) world.disruptions -= 1;
      if (move.task === HOST) world.asked = move.type === "ask" ? move.number : 0;
    } else if (move.type === "result") change(move.task, { flight: null });
    else if (move.type === "expand" || (move.type === "enter" && move.state === "FAILED"))
      change(move.task, { job: null });
    else if (move.type === "enter" && move.effect !== undefined)
      change(move.task, { job: null, flight: null, wanted: nothing });
  }
  for (const command of commands) {
    if (command.type === "arm" || command.type === "disarm") {
      const timer = command.type === "arm" ? command.timer : null;
      if (command.task === REQUEST) world.timed = timer !== null;
      else if (command.task === HOST) world.timer = timer;
      else if (timer === null && tasks[command.task]?.job === "expand") change(command.task, { timer, job: null });
      else change(command.task, { timer });
    } else if (command.type === "evaluate" || command.type === "expand") change(command.task, { job: command.type });
    else if (command.type === "reserve") {
      const { task, amounts: wanted, ledger = null, despite = null } = command;
      change(task, { job: "reserve", wanted, ledger, despite, ...(ledger !== "look" && { reserved: true }) });
    } else if (command.type === "release") change(command.task, { holds: nothing, wanted: nothing, reserved: false });
    else if (command.type === "send")
      change(command.task, { flight: { attempt: command.attempt, exchange: command.exchange } });
    else if (command.type !== "abort") world.job = command.type;
  }
  return world;
}

function say(world: World, event: HostEvent, change: (index: number, fields: Partial<Pending>) => void): void {
  switch (event.type) {
    case "requestReceived":
      world.stage = world.stage === "before" ? "during" : world.stage;
      break;
    case "evaluated":
      if (event.evaluation.kind === "ready" && event.evaluation.args.startsWith("changed")) world.drifted = true;
      change(event.task, { job: null });
      break;
    case "expanded":
      change(event.task, { job: null });
      break;
    case "answered":
      if (event.wait === "trust") world.disruptions -= 1;
      break;
    case "reserved": {
      const { wanted } = world.tasks[event.task] as Pending;
      const isGranted = event.refused === undefined && event.ledger === undefined && wanted.length > 0;
      change(event.task, { job: null, wanted: nothing, ...(isGranted && { holds: wanted }) });
      break;
    }
    case "returned": {
      const { flight } = world.tasks[event.task] as Pending;
      if (flight?.attempt === event.attempt && flight.exchange === event.exchange) change(event.task, { flight: null });
      break;
    }
    case "deadlinePassed":
      if (event.task === REQUEST) world.timed = false;
      else if (event.task === HOST) world.timer = null;
      else change(event.task, { timer: null });
      break;
    case "recovered":
      world.disruptions = Math.max(world.disruptions - 1, 0);
      world.job = null;
      for (const index of world.tasks.keys()) change(index, { job: null, flight: null });
      break;
    case "registryChanged":
      world.disruptions -= 1;
      break;
    case "planChecked":
      world.disruptions -= event.invalid.length;
      world.job = null;
      break;
    case "intentResolved":
    case "questionRaised":
    case "coreStopped":
    case "planProposed":
    case "planRejected":
    case "responseWorded":
      world.job = null;
      break;
    default:
  }
}
