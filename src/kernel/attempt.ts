// Life inside IN_PROGRESS: replies, questions, aborts, and the settling of a write in doubt.
import { unreachable } from "../common/problem.ts";
import { abort, send } from "./exchange.ts";
import { fail, rejectResult, succeed } from "./recovery.ts";
import { ask, stopWaiting, type TaskUpdate, targetOf } from "./task.ts";
import type { Cause, ExchangeKind, Reply } from "./vocabulary.ts";

const isReachable = (update: TaskUpdate): boolean => update.context.isValid(targetOf(update).capability); // HP9, for probes too.

export function receive(update: TaskUpdate, exchange: ExchangeKind, reply: Reply): void {
  const { task } = update;
  if (task.exchange === exchange) {
    update.moves.push({ type: "result", task: update.index, reply });
    task.stage = "nothing";
    task.exchange = null;
    conclude(update, exchange, reply);
  } else if (reply === "ok" || reply === "rejected" || (reply === "reported" && isConclusive(update, exchange))) {
    // We had stopped waiting for this reply, but it still settles the doubt.
    conclude(update, exchange, reply);
  }
}

/** A refused resend or a fruitless reconcile proves nothing: the original may still land. */
const isConclusive = ({ task }: TaskUpdate, exchange: ExchangeKind): boolean =>
  !task.resent && exchange !== "reconcile";

function conclude(update: TaskUpdate, exchange: ExchangeKind, reply: Reply): void {
  const { task } = update;
  // Only a fresh call can prove that nothing ran. Later exchanges speak of themselves alone.
  const fresh = exchange === "call" || exchange === "repeat";
  if (exchange === "reconcile" && reply !== "ok") {
    settleDoubt(update);
    return;
  }
  switch (reply) {
    case "ok":
      succeed(update);
      break;
    case "rejected":
      rejectResult(update);
      break;
    case "question":
      if (exchange === "abandon") settleDoubt(update);
      else if (mayAsk(update)) askPerson(update, "question");
      else abandon(update, task.cause ?? "failed");
      break;
    case "sign-in":
      if (!fresh) settleDoubt(update);
      else if (mayAsk(update)) askPerson(update, "sign-in");
      else fail(update, "nothing-ran", "failed");
      break;
    case "nothing-ran":
    case "reported":
      if (reply === "reported" ? isConclusive(update, exchange) : fresh) fail(update, reply, task.cause ?? "failed");
      else settleDoubt(update);
      break;
    case "unknown":
      settleDoubt(update);
      break;
    default:
      unreachable(reply);
  }
}

const mayAsk = ({ task, context }: TaskUpdate): boolean =>
  !task.aborted && !context.canceled && task.questions < context.settings.callQuestionsMax;

function askPerson(update: TaskUpdate, wait: "question" | "sign-in"): void {
  update.task.questions += 1;
  update.task.probesTried = 0; // The task was found, so it is worth looking for again after another loss.
  update.task.cause = null;
  ask(update, wait);
}

/** A person answered the peer's question, or signed in. */
export function resumeCall(update: TaskUpdate): void {
  const signIn = update.task.stage === "sign-in";
  if (isReachable(update)) {
    stopWaiting(update);
    send(update, signIn ? "repeat" : "answer");
  } else if (signIn) fail(update, "nothing-ran", "invalid");
  else abandon(update, "invalid");
}

function abandon(update: TaskUpdate, cause: Cause): void {
  stopWaiting(update);
  update.task.cause = cause;
  if (isReachable(update)) send(update, "abandon");
  else settleDoubt(update);
}

/** A cancel or a deadline: stop the attempt, and learn what came of it if the peer will say. */
export function interrupt(update: TaskUpdate, cause: "canceled" | "timeout" | "expired"): void {
  const { task } = update;
  if (task.stage === "question") abandon(update, cause);
  else if (task.stage === "sign-in" || task.stage === "timer" || task.stage === "event")
    fail(update, "nothing-ran", cause);
  else if (task.stage !== "reply")
    return; // A doubt outlives a cancel.
  else if (task.timer === "abort" || task.exchange === "reconcile") {
    if (cause !== "canceled") settleDoubt(update);
  } else {
    task.cause = cause;
    if (isReachable(update)) abort(update);
    else settleDoubt(update);
  }
}

/** The process died with an exchange in flight, or is asked to look again. Every probe is safe to repeat. */
export function probeAgain(update: TaskUpdate): void {
  update.task.probesTried = 0;
  update.task.cause ??= "crash";
  settleDoubt(update, true);
}

export const hasProbe = (update: TaskUpdate): boolean =>
  update.task.handle || targetOf(update).keyed === true || targetOf(update).reconcile !== undefined;

const probes = ["reattach", "resend", "reconcile"] as const;

/** The outcome is unknown. Tries each way of finding out once, in order, and last asks a person. */
function settleDoubt(update: TaskUpdate, again = false): void {
  const { task, context } = update;
  const target = targetOf(update);
  const write = target.effect === "write";
  const usable = {
    reattach: task.handle && isReachable(update) && (write || again || !task.aborted),
    resend: write && target.keyed === true && isReachable(update) && !context.canceled, // X2
    reconcile: write && target.reconcile !== undefined && context.isValid(target.reconcile),
  };
  stopWaiting(update);
  const probe = probes.find((name, position) => position >= task.probesTried && usable[name]);
  task.probesTried = probe ? probes.indexOf(probe) + 1 : probes.length;
  if (probe === "resend") task.resent = true;
  if (probe) send(update, probe);
  else if (write) ask(update, "outcome");
  else fail(update, "unknown", task.cause ?? "failed");
}
