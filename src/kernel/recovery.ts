// How an attempt ends, and what may follow. These rules are why nothing is paid twice (X1).
import type { FailureKind } from "../common/capability.ts";
import { fallBack, hasFallback } from "./gate.ts";
import {
  arm,
  end,
  enter,
  freshAttempt,
  giveUp,
  releaseTotals,
  stopWaiting,
  type TaskUpdate,
  targetOf,
} from "./task.ts";
import type { Cause } from "./vocabulary.ts";

export function succeed(update: TaskUpdate): void {
  update.task.effect = targetOf(update).effect === "read" ? "none" : "done";
  end(update, "COMPLETED");
}

/** A success whose result we cannot use. Unless it was a read, it happened, and nothing may repeat it. */
export function rejectResult(update: TaskUpdate): void {
  if (targetOf(update).effect === "read") {
    fail(update, "reported", "rejected");
    return;
  }
  update.task.effect = "done";
  giveUp(update, "rejected");
}

export function fail(update: TaskUpdate, failure: FailureKind, cause: Cause): void {
  const { task, spec, context } = update;
  const { effect } = targetOf(update);
  const harmless = effect === "read" || failure === "nothing-ran" || (failure === "reported" && spec.retryOnError);
  if (effect !== "read" && failure === "unknown") task.effect = "unknown";
  if (!harmless) task.committed = true;
  stopWaiting(update);
  if (context.canceled && task.effect === "none") {
    end(update, "CANCELED", "canceled");
    return;
  }

  enter(update, "FAILED", { cause, effect: task.effect });
  Object.assign(task, freshAttempt, { slot: false, cause: null });
  releaseTotals(update);
  const repeatable = harmless || effect === "idempotent";
  if (context.canceled)
    end(update, "ERROR", cause); // X2
  else if (repeatable && spendRetry(update, cause)) scheduleRetry(update);
  else if (hasFallback(update)) fallBack(update);
  else end(update, "ERROR", cause);
}

/** Our own crash is no fault of the step, so it draws on a budget of its own first. */
function spendRetry({ task, spec, context }: TaskUpdate, cause: Cause): boolean {
  if (cause === "crash" && task.crashes < context.settings.crashRetriesMax) task.crashes += 1;
  else if (task.retries < spec.retries) task.retries += 1;
  else return false;
  return true;
}

function scheduleRetry(update: TaskUpdate): void {
  enter(update, "RETRY_SCHEDULED");
  update.task.stage = "backoff";
  arm(update, "backoff");
}
