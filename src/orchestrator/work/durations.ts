import { parseDurationMs } from "../../common/duration.ts";
import { type TaskRecord, targetOf } from "../../journal/record.ts";
import type { Timer } from "../../kernel/vocabulary.ts";
import { runtimeLimits } from "../../limits/run.ts";
import type { Workshop } from "./workshop.ts";

export interface Span {
  dueAt: number;
  /** A silence this long ends it early. */
  idleMs?: number;
}

/** When a deadline that the kernel armed at `now` falls due. */
export function spanOf(shop: Workshop, index: number, timer: Timer, now: number): Span {
  const { limits } = shop.record.start;
  const task = shop.record.tasks[index];
  const after = (ms: number): Span => ({ dueAt: now + ms });
  switch (timer) {
    case "call":
      return callSpan(shop, task as TaskRecord, now);
    case "outcome":
      return task?.doubt ? { dueAt: Date.parse(task.doubt.expires) } : after(limits.waitMs);
    case "question":
      return after(task?.question?.live ? Math.min(limits.waitMs, runtimeLimits.liveQuestionMs) : limits.waitMs);
    case "approval":
    case "sign-in":
      return after(limits.waitMs);
    case "backoff":
      return after(
        Math.min(
          limits.backoffMs * 2 ** ((task?.attempts ?? 1) - 1),
          Math.max(limits.backoffMs, runtimeLimits.backoffMaxMs),
        ),
      );
    case "abort":
      return after(limits.cancelTimeoutMs);
    case "gate":
      return after(runtimeLimits.gateMs);
    case "model":
      return after(limits.modelTimeoutMs);
    case "request":
      return after(limits.timeMs ?? 0);
  }
}

function callSpan(shop: Workshop, task: TaskRecord, now: number): Span {
  const { limits } = shop.record.start;
  const { protocol, timeoutMs, idleTimeoutMs } = shop.capability(targetOf(task));
  const read = (text: string | undefined): number | undefined =>
    text === undefined ? undefined : parseDurationMs(text);
  const capMs = read(task.step.timeout) ?? timeoutMs;
  // Only these can report progress, and whoever sets a timeout has said how long a silent call may take.
  const usualIdleMs =
    capMs === undefined && (protocol === "mcp" || protocol === "a2a") ? limits.idleTimeoutMs : undefined;
  return {
    dueAt: now + (capMs ?? (protocol === "host" ? limits.modelTimeoutMs : limits.timeoutMs)),
    idleMs: read(task.step.idleTimeout) ?? idleTimeoutMs ?? usualIdleMs,
  };
}
