// How an attempt ends, and what may follow. These rules are why nothing is paid twice (X1).
import type { FailureKind } from "../common/capability.ts";
import { fallBack, hasFallback } from "./gate.ts";
import { arm, end, enter, freshAttempt, releaseTotals, stopWaiting, type Turn, targetOf } from "./task.ts";
import type { Cause } from "./vocabulary.ts";

export function succeed(turn: Turn): void {
  turn.task.effect = targetOf(turn).effect === "read" ? "none" : "done";
  end(turn, "COMPLETED");
}

/** A success whose result we cannot use. Unless it was a read, it happened, and nothing may repeat it. */
export function rejectResult(turn: Turn): void {
  if (targetOf(turn).effect === "read") {
    fail(turn, "reported", "rejected");
    return;
  }
  turn.task.effect = "done";
  giveUp(turn, "rejected");
}

export function giveUp(turn: Turn, cause: Cause): void {
  stopWaiting(turn);
  enter(turn, "FAILED", { cause });
  end(turn, "ERROR", cause);
}

export function fail(turn: Turn, failure: FailureKind, cause: Cause): void {
  const { task, spec, context } = turn;
  const { effect } = targetOf(turn);
  const harmless = effect === "read" || failure === "nothing-ran" || (failure === "reported" && spec.retryOnError);
  if (effect !== "read" && failure === "unknown") task.effect = "unknown";
  if (!harmless) task.committed = true;
  stopWaiting(turn);
  if (context.canceled && task.effect === "none") {
    end(turn, "CANCELED", "canceled");
    return;
  }

  enter(turn, "FAILED", { cause, effect: task.effect });
  Object.assign(task, freshAttempt, { slot: false, cause: null });
  releaseTotals(turn);
  const repeatable = harmless || effect === "idempotent";
  if (context.canceled)
    end(turn, "ERROR", cause); // X2
  else if (repeatable && spendRetry(turn, cause)) scheduleRetry(turn);
  else if (hasFallback(turn)) fallBack(turn);
  else end(turn, "ERROR", cause);
}

/** Our own crash is no fault of the step, so it draws on a budget of its own first. */
function spendRetry({ task, spec, context }: Turn, cause: Cause): boolean {
  if (cause === "crash" && task.crashes < context.settings.crashRetriesMax) task.crashes += 1;
  else if (task.retries < spec.retries) task.retries += 1;
  else return false;
  return true;
}

function scheduleRetry(turn: Turn): void {
  enter(turn, "RETRY_SCHEDULED");
  turn.task.stage = "backoff";
  arm(turn, "backoff");
}
