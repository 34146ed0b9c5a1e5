// How long each of the kernel's deadlines is.

import { formatDuration, parseDurationMs } from "../common/duration.ts";
import type { Problem } from "../common/problem.ts";
import { type TaskRecord, targetOf } from "../journal/record.ts";
import type { Timer } from "../kernel/vocabulary.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { RunContext } from "./context.ts";
import type { Duration } from "./deadlines.ts";
import { waitDurationMs } from "./waits.ts";

const msOf = (text: string | undefined): number | undefined => (text === undefined ? undefined : parseDurationMs(text));

/** What is left of the time for which the peer asked not to be called (`Retry-After`). */
export function pauseLeftMs({ record }: RunContext, { pause, target }: TaskRecord, now: number): number {
  if (pause?.target !== target) return 0;
  return Math.max(0, Math.min(pause.at + pause.forMs - now, pause.forMs, record.start.limits.waitMs));
}

/** The length of a deadline that the kernel arms at `now`. */
export function durationOf(context: RunContext, index: number, timer: Timer, now: number): Duration {
  const { start, startedAt, tasks } = context.record;
  const { limits } = start;
  const task = tasks[index] as TaskRecord;
  switch (timer) {
    case "call":
      return callDuration(context, task, now);
    case "outcome":
      return { ms: task.doubt ? Date.parse(task.doubt.expires) - now : limits.waitMs };
    case "question": {
      const own = task && targetOf(task).capability === "host/ask" ? msOf(task.step.timeout) : undefined;
      return {
        ms: own ?? (task?.question?.live ? Math.min(limits.waitMs, runtimeLimits.liveQuestionMs) : limits.waitMs),
      };
    }
    case "approval":
    case "sign-in":
    case "trust":
    case "key":
    case "earlier":
      return { ms: limits.waitMs };
    case "timer":
    case "event":
      return { ms: waitDurationMs(task, timer, now) };
    case "backoff": {
      const doubled = limits.backoffMs * 2 ** (task.attempts - 1);
      const ownMs = Math.min(doubled, Math.max(limits.backoffMs, runtimeLimits.backoffMaxMs));
      return { ms: Math.max(ownMs, pauseLeftMs(context, task, now)) };
    }
    case "abort":
      return { ms: limits.cancelTimeoutMs };
    case "gate":
      return { ms: runtimeLimits.gateMs };
    case "model":
      return { ms: limits.modelTimeoutMs };
    case "request":
      return { ms: startedAt + (limits.timeMs ?? 0) - now };
  }
}

const timedOut = (what: string, limit: string): Problem => ({
  code: "TIMEOUT",
  cause: `${what} (${limit}).`,
  remedy: `Check the entity, or raise ${limit}.`,
});

function callDuration(context: RunContext, task: TaskRecord, now: number): Duration {
  const { limits } = context.record.start;
  const { protocol, timeoutMs, idleTimeoutMs } = context.capability(targetOf(task));
  // The timeout of a poll is for all its reads together.
  const step = task.step.until === undefined ? task.step : { ...task.step, timeout: undefined };
  const ownMs = msOf(step.timeout) ?? timeoutMs;
  const ms = ownMs ?? (protocol === "host" ? limits.modelTimeoutMs : limits.timeoutMs);
  const ownIdleMs = msOf(step.idleTimeout) ?? idleTimeoutMs;
  // Only these can report progress, and whoever sets a timeout has said how long a silent call may take.
  const reports = ownMs === undefined && (protocol === "mcp" || protocol === "a2a");
  const idleMs = ownIdleMs ?? (reports ? limits.idleTimeoutMs : undefined);
  const setBy = (name: "timeout" | "idleTimeout", own: number | undefined, usual: string): string =>
    own === undefined ? `limits.${usual}` : `the ${step[name] === undefined ? "capability" : "step"}'s ${name}`;
  const pauseMs = pauseLeftMs(context, task, now);
  return {
    ms: ms + pauseMs,
    explain: () =>
      timedOut(
        `It did not answer within ${formatDuration(ms)}`,
        setBy("timeout", ownMs, protocol === "host" ? "modelTimeout" : "timeout"),
      ),
    idle:
      idleMs === undefined
        ? undefined
        : {
            ms: idleMs,
            afterFirstSign: ownIdleMs === undefined || pauseMs > 0,
            explain: () =>
              timedOut(
                `It showed no progress for ${formatDuration(idleMs)}`,
                setBy("idleTimeout", ownIdleMs, "idleTimeout"),
              ),
          },
  };
}
