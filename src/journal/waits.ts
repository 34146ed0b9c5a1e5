// Every wait that a run has had: who answered it, when and why, and what became of its call.
import { isTerminal } from "../kernel/lifecycle.ts";
import { type RunRecord, targetOf, type WaitRecord } from "./record.ts";
import type { RunAnswer } from "./run.ts";

/** `waiting`: for a person, on this wait or a later one. `not-done`: it was sent, and had no effect. */
export type CallResultWord = "waiting" | "running" | "done" | "not-sent" | "not-done" | "unknown";

export function answerOf({ wait, answer }: WaitRecord): RunAnswer | undefined {
  return answer && { wait: wait.id, ...(wait.step !== undefined && { step: wait.step }), ...answer };
}

/** Oldest first. */
export const answersOf = ({ waitsEver }: RunRecord): RunAnswer[] =>
  [...waitsEver.values()].flatMap((one) => answerOf(one) ?? []).sort((a, b) => a.at.localeCompare(b.at));

/** What became of the call that an approval or an outcome was asked for. A question has none. */
export function resultOfCall(record: RunRecord, { wait, attempts }: WaitRecord): CallResultWord | undefined {
  const task = record.tasks[wait.task];
  if (!task || (wait.kind !== "approval" && wait.kind !== "outcome")) return undefined;
  const nothing = (wait.kind === "outcome" && !wait.earlier) || task.attempts > attempts ? "not-done" : "not-sent";
  // A fallback is another call, with approvals of its own.
  if (targetOf(task).capability !== wait.call) return nothing;
  if (!isTerminal(task.state)) {
    const open = record.waits.get(wait.task);
    return open?.kind === "outcome" && !open.earlier ? "unknown" : open ? "waiting" : "running";
  }
  if (task.effect === "unknown") return "unknown";
  return nothing === "not-done" && (task.state === "COMPLETED" || task.effect === "done") ? "done" : nothing;
}
