// The paper's transition function for one sub-task. It sees its own record and a `Context`, and nothing else.
import { unreachable } from "../common/problem.ts";
import { hasProbe, interrupt, probeAgain, receive, resumeCall } from "./attempt.ts";
import { adopt, approve, evaluate, evaluateAgain, foresee, grant, hearLedger, judge, refuse } from "./gate.ts";
import { isTerminal } from "./lifecycle.ts";
import { addParts, addRead, endParts, isSeries, requestItems } from "./parts.ts";
import { fail, succeed } from "./recovery.ts";
import {
  arm,
  type Context,
  copyTask,
  end,
  enter,
  hasParts,
  isCoverable,
  none,
  type Task,
  type TaskUpdate,
  targetOf,
} from "./task.ts";
import type { Answer, Command, Move, TaskEvent, TaskSpec, Timer } from "./vocabulary.ts";

export type TaskInput =
  | TaskEvent
  /** The sub-task is new, or its context's `parents` or `canceled` changed. */
  | { type: "contextChanged" }
  /** It is first in the queue and a slot is free. */
  | { type: "slotOffered" }
  /** It waited for a place, and now has one. */
  | { type: "placeOffered" }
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
    case "foreseen":
      if (task.stage === "parents" && task.args === null && input.evaluation.kind === "ready")
        foresee(update, input.evaluation);
      break;
    case "placeOffered":
      evaluate(update);
      break;
    case "reserved":
      if (task.stage !== "lookup" && task.stage !== "reservation") break;
      if (input.refused === undefined) hearLedger(update, input.ledger);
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
      if (task.itemsLeft > 0) addParts(update);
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

function isCurrent(update: TaskUpdate, attempt: number): boolean {
  const { task, spec } = update;
  return task.state === "IN_PROGRESS" && task.attempt === attempt && !hasParts(spec) && !targetOf(update).waits;
}

function followContext(update: TaskUpdate): void {
  const { task, context } = update;
  if (task.state === "CREATED") {
    update.moves.push({ type: "enter", task: update.index, state: "CREATED" });
    // Even with no parents: the gate comes before READY, and it takes an event.
    enter(update, "AWAITING_DEPENDENCY");
    task.stage = "parents";
  }
  if (task.stage === "items") followParts(update);
  else if (context.canceled) {
    if (task.state !== "IN_PROGRESS") end(update, "CANCELED", "canceled");
    else if (hasParts(update.spec)) endParts(update, "canceled");
    else interrupt(update, "canceled");
  } else if (context.parents === "dead") end(update, "CANCELED", "dependency");
  else if (task.stage === "parents" && context.parents === "completed") evaluate(update); // HP10, X9
}

function followParts(update: TaskUpdate): void {
  const { task, context } = update;
  if (context.canceled && task.itemsLeft > 0) {
    task.itemsLeft = 0;
    task.cause = "canceled";
    arm(update, null);
  }
  if (context.parents === "pending" || task.itemsLeft > 0) return;
  if (context.parents === "dead" || task.cause !== null) endParts(update, "items");
  else if (!isSeries(update.spec)) endParts(update, null);
  else if (context.canceled) endParts(update, "canceled");
  else evaluate(update);
}

function applyAnswer(update: TaskUpdate, answer: Answer): void {
  const { stage, asking } = update.task;
  if (answer === "skip") {
    if (asking === "repeat" && update.context.parents === "completed") adopt(update, "done");
  } else if (stage === "approval") {
    if (answer === "yes") approve(update);
    else refuse(update, "denied");
  } else if (stage === "earlier" && answer === "unknown") refuse(update, "key");
  else if (stage === "trust" || stage === "key" || stage === "earlier") evaluateAgain(update);
  else if (stage === "question" || stage === "sign-in") resumeCall(update);
  else if (stage === "timer") return;
  else if (answer === "yes") succeed(update);
  else if (answer === "no") fail(update, "nothing-ran", "not-done");
  else fail(update, "unknown", "unsettled");
}

function expire(update: TaskUpdate, timer: Timer): void {
  const { task, spec } = update;
  task.timer = null;
  if (timer === "backoff") evaluate(update);
  else if (task.stage === "parents")
    task.approvals = none; // They were given ahead, and will be asked for again when the call is due.
  else if (task.stage === "items") addParts(update);
  else if (task.state === "IN_PROGRESS" && hasParts(spec)) {
    if (timer === "timer") addRead(update);
    else endParts(update, "timeout");
  } else if (timer === "timer") succeed(update);
  else if (timer === "event") fail(update, "nothing-ran", "timeout");
  else if (timer === "trust") refuse(update, "invalid");
  else if (timer === "gate") refuse(update, "timeout");
  else if (timer === "approval") refuse(update, "expired");
  else if (timer === "key" || timer === "earlier") refuse(update, "key");
  else if (timer === "outcome") fail(update, "unknown", "unsettled");
  else {
    task.timer = timer; // `interrupt` tells an abort's deadline from a call's.
    interrupt(update, timer === "call" || timer === "abort" ? "timeout" : "expired");
  }
}

function recover(update: TaskUpdate, probe: boolean): void {
  const { stage } = update.task;
  const wasAtGate = stage === "evaluation" || stage === "lookup" || stage === "reservation" || stage === "slot";
  // The rules, the Registry and the ledger may have changed since the last owner had it.
  if (wasAtGate || (probe && (stage === "trust" || stage === "key" || stage === "earlier"))) evaluateAgain(update);
  else if (update.task.itemsLeft > 0) requestItems(update);
  else if (stage === "reply" || (stage === "outcome" && probe && hasProbe(update))) probeAgain(update);
}
