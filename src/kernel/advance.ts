// The paper's transition function for one sub-task. It sees its own record and a `Context`, and nothing else.
import { unreachable } from "../common/problem.ts";
import { carryOn, hasProbe, interrupt, receive, settleAfresh } from "./attempt.ts";
import { addItems, approve, evaluate, evaluateAgain, grant, judge, refuse, requestItems, seekSlot } from "./gate.ts";
import { isTerminal } from "./lifecycle.ts";
import { fail, giveUp, succeed } from "./recovery.ts";
import { arm, type Context, copyTask, end, enter, isCoverable, type Task, type Turn, targetOf } from "./task.ts";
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
  const turn: Turn = { index: at.index, spec: at.spec, task: copyTask(at.task), context: at.context, moves, commands };
  route(turn, input);
  return turn.task;
}

function route(turn: Turn, input: TaskInput): void {
  const { task } = turn;
  switch (input.type) {
    case "contextChanged":
      followContext(turn);
      break;
    case "evaluated":
      if (task.stage === "evaluation") judge(turn, input.evaluation);
      break;
    case "reserved":
      if (task.stage !== "reservation") break;
      if (input.refused === undefined) seekSlot(turn);
      else refuse(turn, "total", input.refused);
      break;
    case "slotOffered":
      if (task.stage === "slot") grant(turn);
      break;
    case "handled":
      if (isCurrent(turn, input.attempt)) task.handle = true;
      break;
    case "returned":
      if (isCurrent(turn, input.attempt)) receive(turn, input.exchange, input.reply);
      break;
    case "answered":
      if (task.stage !== input.wait || task.waits !== input.number) break;
      if (!input.blanket || isCoverable(task)) hear(turn, input.answer);
      break;
    case "expanded":
      if (task.itemsLeft > 0) addItems(turn);
      break;
    case "validated":
      if (task.stage === "trust" && targetOf(turn).capability === input.capability) evaluateAgain(turn);
      break;
    case "deadlinePassed":
      if (task.timer === input.timer) expire(turn, input.timer);
      break;
    case "recovered":
      recover(turn, input.probe);
      break;
    default:
      unreachable(input);
  }
}

const isCurrent = ({ task, spec }: Turn, attempt: number): boolean =>
  task.state === "IN_PROGRESS" && task.attempt === attempt && !spec.each;

function followContext(turn: Turn): void {
  const { task, context } = turn;
  if (task.state === "CREATED") {
    turn.moves.push({ type: "enter", task: turn.index, state: "CREATED" });
    // Even with no parents: the gate comes before READY, and it takes an event.
    enter(turn, "AWAITING_DEPENDENCY");
    task.stage = "parents";
  }
  if (task.stage === "items") {
    if (context.canceled && task.itemsLeft > 0) {
      task.itemsLeft = 0;
      task.cause = "canceled";
      arm(turn, null);
    }
    if (context.parents !== "pending" && task.itemsLeft === 0) endItems(turn);
  } else if (context.canceled) {
    if (task.state === "IN_PROGRESS") interrupt(turn, "canceled");
    else end(turn, "CANCELED", "canceled");
  } else if (task.stage === "parents") {
    if (context.parents === "dead") end(turn, "CANCELED", "dependency");
    else if (context.parents === "completed") evaluate(turn); // HP10, X9
  }
}

function endItems(turn: Turn): void {
  const completed = turn.context.parents === "completed" && turn.task.cause === null;
  turn.moves.push({ type: "result", task: turn.index, reply: completed ? "ok" : "reported" });
  if (completed) end(turn, "COMPLETED");
  else if (turn.context.canceled) end(turn, "CANCELED", "canceled");
  else giveUp(turn, "items");
}

function hear(turn: Turn, answer: Answer): void {
  if (turn.task.stage === "approval") {
    if (answer === "yes") approve(turn);
    else refuse(turn, "denied");
  } else if (turn.task.stage === "trust") evaluateAgain(turn);
  else if (turn.task.stage !== "outcome") carryOn(turn);
  else if (answer === "yes") succeed(turn);
  else if (answer === "no") fail(turn, "nothing-ran", "not-done");
  else fail(turn, "unknown", "unsettled");
}

function expire(turn: Turn, timer: Timer): void {
  turn.task.timer = null;
  if (timer === "backoff") evaluate(turn);
  else if (turn.task.stage === "items") addItems(turn);
  else if (timer === "trust") refuse(turn, "invalid");
  else if (timer === "gate") refuse(turn, "timeout");
  else if (timer === "approval") refuse(turn, "expired");
  else if (timer === "outcome") fail(turn, "unknown", "unsettled");
  else {
    turn.task.timer = timer; // `interrupt` tells an abort's deadline from a call's.
    interrupt(turn, timer === "call" || timer === "abort" ? "timeout" : "expired");
  }
}

function recover(turn: Turn, probe: boolean): void {
  const { stage } = turn.task;
  // The rules and the Registry may have changed with the process.
  if (stage === "evaluation" || stage === "reservation" || stage === "slot" || (stage === "trust" && probe))
    evaluateAgain(turn);
  else if (turn.task.itemsLeft > 0) requestItems(turn);
  else if (stage === "reply" || (stage === "outcome" && probe && hasProbe(turn))) settleAfresh(turn);
}
