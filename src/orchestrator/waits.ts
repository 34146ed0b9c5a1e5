// The waits that no person answers: a sleep, the pause of a poll, and an event from outside.
import { parseDurationMs } from "../common/duration.ts";
import { type JsonObject, textOf } from "../common/json.ts";
import type { OpenWait } from "../journal/entry.ts";
import type { TaskRecord } from "../journal/record.ts";
import { eventLimits } from "../limits/plan.ts";
import { wakeTime } from "../plan/sleep.ts";
import { shorten } from "../plan/wording.ts";
import { pauseBetweenReads } from "./series.ts";

/** These arguments are too small ever to be kept apart in the store. */
const argumentsOf = ({ gate }: TaskRecord): JsonObject => gate?.args ?? {};

export function eventOf(task: TaskRecord): { name: string; key: string } {
  const { name = "", key = "" } = argumentsOf(task);
  return { name: textOf(name), key: textOf(key) };
}

/** How long a wait that opens at `now` lasts. `limits.wait` is for people, and has no say here. */
export function waitDurationMs(task: TaskRecord, timer: "timer" | "event", now: number): number {
  if (timer === "event") return parseDurationMs(task.step.timeout ?? "") ?? eventLimits.timeoutMs;
  if (task.spec.series) return pauseBetweenReads(task, now);
  const wake = wakeTime(argumentsOf(task), now);
  return typeof wake === "number" ? Math.max(0, wake - now) : 0;
}

export function describeHostWait(
  task: TaskRecord,
  kind: "timer" | "event",
): Pick<OpenWait, "kind" | "prompt" | "event"> {
  const { until } = task.step;
  if (kind === "timer")
    return {
      kind,
      prompt: until === undefined ? "It sleeps." : `It reads again, as \`${shorten(until)}\` does not hold yet.`,
    };
  const event = eventOf(task);
  return { kind, prompt: `It waits for the event "${event.name}" with the key ${JSON.stringify(event.key)}.`, event };
}
