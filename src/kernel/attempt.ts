// Life inside IN_PROGRESS: replies, questions, aborts, and the settling of a write in doubt.
import { unreachable } from "../common/problem.ts";
import { abort, send } from "./exchange.ts";
import { fail, rejectResult, succeed } from "./recovery.ts";
import { ask, stopWaiting, type Turn, targetOf } from "./task.ts";
import type { Cause, ExchangeKind, Reply } from "./vocabulary.ts";

const isReachable = (turn: Turn): boolean => turn.context.isValid(targetOf(turn).capability); // HP9, for probes too.

export function receive(turn: Turn, exchange: ExchangeKind, reply: Reply): void {
  const { task } = turn;
  if (task.exchange === exchange) {
    turn.moves.push({ type: "result", task: turn.index, reply });
    task.stage = "nothing";
    task.exchange = null;
    conclude(turn, exchange, reply);
  } else if (reply === "ok" || reply === "rejected" || (reply === "reported" && isFinalWord(turn, exchange))) {
    // We had stopped waiting for this reply, but it still settles the doubt.
    conclude(turn, exchange, reply);
  }
}

/** A refused resend or a fruitless reconcile proves nothing: the original may still land. */
const isFinalWord = ({ task }: Turn, exchange: ExchangeKind): boolean => !task.resent && exchange !== "reconcile";

function conclude(turn: Turn, exchange: ExchangeKind, reply: Reply): void {
  const { task } = turn;
  // Only a fresh call can prove that nothing ran. Later exchanges speak of themselves alone.
  const fresh = exchange === "call" || exchange === "repeat";
  if (exchange === "reconcile" && reply !== "ok") {
    settleDoubt(turn);
    return;
  }
  switch (reply) {
    case "ok":
      succeed(turn);
      break;
    case "rejected":
      rejectResult(turn);
      break;
    case "question":
      if (exchange === "abandon") settleDoubt(turn);
      else if (mayAsk(turn)) askPerson(turn, "question");
      else abandon(turn, task.cause ?? "failed");
      break;
    case "sign-in":
      if (!fresh) settleDoubt(turn);
      else if (mayAsk(turn)) askPerson(turn, "sign-in");
      else fail(turn, "nothing-ran", "failed");
      break;
    case "nothing-ran":
    case "reported":
      if (reply === "reported" ? isFinalWord(turn, exchange) : fresh) fail(turn, reply, task.cause ?? "failed");
      else settleDoubt(turn);
      break;
    case "unknown":
      settleDoubt(turn);
      break;
    default:
      unreachable(reply);
  }
}

const mayAsk = ({ task, context }: Turn): boolean =>
  !task.aborted && !context.canceled && task.questions < context.settings.callQuestionsMax;

function askPerson(turn: Turn, wait: "question" | "sign-in"): void {
  turn.task.questions += 1;
  turn.task.rung = 0; // The task was found, so it is worth looking for again after another loss.
  turn.task.cause = null;
  ask(turn, wait);
}

/** A person answered the peer's question, or signed in. */
export function carryOn(turn: Turn): void {
  const signIn = turn.task.stage === "sign-in";
  if (isReachable(turn)) {
    stopWaiting(turn);
    send(turn, signIn ? "repeat" : "answer");
  } else if (signIn) fail(turn, "nothing-ran", "invalid");
  else abandon(turn, "invalid");
}

function abandon(turn: Turn, cause: Cause): void {
  stopWaiting(turn);
  turn.task.cause = cause;
  if (isReachable(turn)) send(turn, "abandon");
  else settleDoubt(turn);
}

/** A cancel or a deadline: stop the attempt, and learn what came of it if the peer will say. */
export function interrupt(turn: Turn, cause: "canceled" | "timeout" | "expired"): void {
  const { task } = turn;
  if (task.stage === "question") abandon(turn, cause);
  else if (task.stage === "sign-in") fail(turn, "nothing-ran", cause);
  else if (task.stage !== "reply")
    return; // A doubt outlives a cancel.
  else if (task.timer === "abort" || task.exchange === "reconcile") {
    if (cause !== "canceled") settleDoubt(turn);
  } else {
    task.cause = cause;
    if (isReachable(turn)) abort(turn);
    else settleDoubt(turn);
  }
}

/** The process died with an exchange in flight, or is asked to look again. Every probe is safe to repeat. */
export function settleAfresh(turn: Turn): void {
  turn.task.rung = 0;
  turn.task.cause ??= "crash";
  settleDoubt(turn, true);
}

export const hasProbe = (turn: Turn): boolean =>
  turn.task.handle || targetOf(turn).keyed === true || targetOf(turn).reconcile !== undefined;

const rungs = ["reattach", "resend", "reconcile"] as const;

/** The outcome is unknown. Tries each way of finding out once, in order, and last asks a person. */
function settleDoubt(turn: Turn, afresh = false): void {
  const { task, context } = turn;
  const target = targetOf(turn);
  const write = target.effect === "write";
  const usable = {
    reattach: task.handle && isReachable(turn) && (write || afresh || !task.aborted),
    resend: write && target.keyed === true && isReachable(turn) && !context.canceled, // X2
    reconcile: write && target.reconcile !== undefined && context.isValid(target.reconcile),
  };
  stopWaiting(turn);
  const probe = rungs.find((name, rung) => rung >= task.rung && usable[name]);
  task.rung = probe ? rungs.indexOf(probe) + 1 : rungs.length;
  if (probe === "resend") task.resent = true;
  if (probe) send(turn, probe);
  else if (write) ask(turn, "outcome");
  else fail(turn, "unknown", task.cause ?? "failed");
}
