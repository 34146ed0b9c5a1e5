// The paper's transition function for one sub-task. It sees its own record and a `Context`, and nothing else.
import { unreachable } from "../common/problem.ts";
import { hasProbe, interrupt, probeAgain, receive, resumeCall } from "./attempt.ts";
import { addItems, approve, evaluate, evaluateAgain, grant, judge, refuse, requestItems, seekSlot } from "./gate.ts";
import { isTerminal } from "./lifecycle.ts";
import { fail, giveUp, succeed } from "./recovery.ts";
import { arm, type Context, copyTask, end, enter, isCoverable, type Task, type TaskUpdate, targetOf } from "./task.ts";
import type { Answer, Command, Move, TaskEvent, TaskSpec, Timer } from "./vocabulary.ts";

export type TaskInput =
  | TaskEvent
  /** The sub-task is new, or its context's `parents` or `canceled` changed. */
  | { type: "contextChanged" }
  /** It is first in the queue and a slot is free. */
  | { type: "slotOffered" }
  /** The Registry vouches for this capability, perhaps anew. */
  | { type: "validated"; capability: string }
  | { type: "recovered"; probe: boolean };

/** Returns the next record, and appends to `moves` and `commands`. An input that is stale or doubled does nothing. */
export function advance(
  at: { index: number; spec: TaskSpec; task: Task; context: Context },
  input: TaskInput,
  { moves, commands }: { moves: Move[]; commands: Command[] },
): Task {
  if (isTerminal(at.task.state)) return at.task; // TL9, TL11, X6
  const update: TaskUpdate = {
    index: at.index,
    spec: at.spec,
    task: copyTask(at.task),
    context: at.context,
    moves,
    commands,
  };
  route(update, input);
  return update.task;
}

function route(update: TaskUpdate, input: TaskInput): void {
  const { task } = update;
  switch (input.type) {
    case "contextChanged":
      followContext(update);
      break;
    case "evaluated":
      if (task.stage === "evaluation") judge(update, input.evaluation);
      break;
    case "reserved":
      if (task.stage !== "reservation") break;
      if (input.refused === undefined) seekSlot(update);
      else refuse(update, "total", input.refused);
      break;
    case "slotOffered":
      grant(update);
      break;
    case "handled":
      if (isCurrent(update, input.attempt)) task.handle = true;
      break;
    case "returned":
      if (isCurrent(update, input.attempt)) receive(update, input.exchange, input.reply);
      break;
    case "answered":
      if (task.stage !== input.wait || task.waits !== input.number) break;
      if (!input.blanket || isCoverable(task)) applyAnswer(update, input.answer);
      break;
    case "expanded":
      if (task.itemsLeft > 0) addItems(update);
      break;
    case "validated":
      if (task.stage === "trust" && targetOf(update).capability === input.capability) evaluateAgain(update);
      break;
    case "deadlinePassed":
      if (task.timer === input.timer) expire(update, input.timer);
      break;
    case "recovered":
      recover(update, input.probe);
      break;
    default:
      unreachable(input);
  }
}

const isCurrent = ({ task, spec }: TaskUpdate, attempt: number): boolean =>
  task.state === "IN_PROGRESS" && task.attempt === attempt && !spec.each;

function followContext(update: TaskUpdate): void {
  const { task, context } = update;
  if (task.state === "CREATED") {
    update.moves.push({ type: "enter", task: update.index, state: "CREATED" });
    // Even with no parents: the gate comes before READY, and it takes an event.
    enter(update, "AWAITING_DEPENDENCY");
    task.stage = "parents";
  }
  if (task.stage === "items") {
    if (context.canceled && task.itemsLeft > 0) {
      task.itemsLeft = 0;
      task.cause = "canceled";
      arm(update, null);
    }
    if (context.parents !== "pending" && task.itemsLeft === 0) endItems(update);
  } else if (context.canceled) {
    if (task.state === "IN_PROGRESS") interrupt(update, "canceled");
    else end(update, "CANCELED", "canceled");
  } else if (task.stage === "parents") {
    if (context.parents === "dead") end(update, "CANCELED", "dependency");
    else if (context.parents === "completed") evaluate(update); // HP10, X9
  }
}

function endItems(update: TaskUpdate): void {
  const completed = update.context.parents === "completed" && update.task.cause === null;
  update.moves.push({ type: "result", task: update.index, reply: completed ? "ok" : "reported" });
  if (completed) end(update, "COMPLETED");
  else if (update.context.canceled) end(update, "CANCELED", "canceled");
  else giveUp(update, "items");
}

function applyAnswer(update: TaskUpdate, answer: Answer): void {
  if (update.task.stage === "approval") {
    if (answer === "yes") approve(update);
    else refuse(update, "denied");
  } else if (update.task.stage === "trust") evaluateAgain(update);
  else if (update.task.stage !== "outcome") resumeCall(update);
  else if (answer === "yes") succeed(update);
  else if (answer === "no") fail(update, "nothing-ran", "not-done");
  else fail(update, "unknown", "unsettled");
}

function expire(update: TaskUpdate, timer: Timer): void {
  update.task.timer = null;
  if (timer === "backoff") evaluate(update);
  else if (update.task.stage === "items") addItems(update);
  else if (timer === "trust") refuse(update, "invalid");
  else if (timer === "gate") refuse(update, "timeout");
  else if (timer === "approval") refuse(update, "expired");
  else if (timer === "outcome") fail(update, "unknown", "unsettled");
  else {
    update.task.timer = timer; // `interrupt` tells an abort's deadline from a call's.
    interrupt(update, timer === "call" || timer === "abort" ? "timeout" : "expired");
  }
}

function recover(update: TaskUpdate, probe: boolean): void {
  const { stage } = update.task;
  // The rules and the Registry may have changed since the last owner had it.
  if (stage === "evaluation" || stage === "reservation" || stage === "slot" || (stage === "trust" && probe))
    evaluateAgain(update);
  else if (update.task.itemsLeft > 0) requestItems(update);
  else if (stage === "reply" || (stage === "outcome" && probe && hasProbe(update))) probeAgain(update);
}
