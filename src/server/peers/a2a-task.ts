// A run as an A2A task. Tasks are read from the journal and not stored, so they outlast the process as runs do.

import { randomUUID } from "node:crypto";
import { Task, TaskStatus } from "@a2a-js/sdk";
import { isFileValue } from "../../common/file.ts";
import { type Json, mask } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { effectKey } from "../../communication/host-effect.ts";
import { parsedOrText } from "../../communication/output.ts";
import { needsPerson } from "../../journal/questions.ts";
import type { Run, Wait } from "../../journal/run.ts";
import {
  callerMayAnswer,
  effectOfRefusal,
  effectOfRun,
  hasEnded,
  type OutputFiles,
  wordsOfEnd,
  wordsOfLeft,
  wordsOfProblems,
  wordsOfWait,
} from "./calls.ts";
import { masked } from "./exact.ts";

/** Why the last answer to a wait was not taken. */
export interface RejectedAnswer {
  wait: string;
  messageId: string;
  problems: Problem[];
}

const endStates = { completed: "COMPLETED", failed: "FAILED", canceled: "CANCELED", declined: "REJECTED" } as const;

/** The wait that a task shows, and that the next message answers. */
export const shownWait = ({ waiting }: Run): Wait | undefined =>
  waiting.find(callerMayAnswer) ?? waiting.find(needsPerson);

export function stateOf(run: Run): string {
  // With no artifact, a completed task would pass its words off as the output.
  if (run.status === "completed" && run.omitted) return "TASK_STATE_FAILED";
  if (run.status !== "running" && run.status !== "waiting") return `TASK_STATE_${endStates[run.status]}`;
  const wait = run.status === "waiting" ? shownWait(run) : undefined;
  // AUTH_REQUIRED is A2A's word for what is settled out of band, after which the agent goes on by itself.
  if (wait) return callerMayAnswer(wait) && !wait.signIn ? "TASK_STATE_INPUT_REQUIRED" : "TASK_STATE_AUTH_REQUIRED";
  // Until a plan is accepted nothing is sent, so a rejection after SUBMITTED proves to the caller that nothing ran.
  return Object.keys(run.steps).length === 0 ? "TASK_STATE_SUBMITTED" : "TASK_STATE_WORKING";
}

function artifactsOf({ status, output = null }: Run, { attached }: OutputFiles): object[] {
  if (status !== "completed" || output === null) return [];
  const files = attached.map(({ file, bytes }) => ({
    raw: Buffer.from(bytes).toString("base64"),
    filename: file.name,
    mediaType: file.type,
  }));
  // Text that reads as JSON would be parsed by the caller, unless it comes as data.
  const value =
    typeof output === "string" && parsedOrText(output) === output ? { text: output } : { data: mask(output) };
  const parts = isFileValue(output) && files.length > 0 ? files : [value, ...files];
  return [{ artifactId: "output", name: "output", parts }];
}

/** `files` are absent for a task that is shown with no artifact. */
export function taskOf(run: Run, files: OutputFiles | undefined, changedAt: number, rejected?: RejectedAnswer): Task {
  const ids = { taskId: run.run, contextId: run.session ?? run.run };
  const wait = run.status === "waiting" ? shownWait(run) : undefined;
  const unfit = wait && rejected?.wait === wait.id ? rejected : undefined;
  const say = (text: string, metadata: Record<string, Json | Wait>): object => {
    const messageId = [run.head.slice(0, 32), unfit?.messageId].filter(Boolean).join("-");
    return { ...ids, messageId, role: "ROLE_AGENT", parts: [{ text }], metadata };
  };
  const message = hasEnded(run.status)
    ? say([wordsOfEnd(run), files && wordsOfLeft(run.run, files)].filter(Boolean).join("\n"), {
        [effectKey]: effectOfRun(run),
        "hostproof/problems": run.problems.map(({ code }) => code),
      })
    : wait &&
      say([unfit && wordsOfProblems(unfit.problems), wordsOfWait(run.run, wait)].filter(Boolean).join("\n"), {
        "hostproof/wait": JSON.parse(JSON.stringify(masked(wait))),
      });
  return Task.fromJSON({
    id: ids.taskId,
    contextId: ids.contextId,
    status: { state: stateOf(run), message, timestamp: new Date(changedAt).toISOString() },
    artifacts: files ? artifactsOf(run, files) : [],
  });
}

/** A request that was refused before it became a run. */
export function refusedTask(contextId: string, problems: readonly Problem[]): Task {
  const id = randomUUID();
  const metadata = { [effectKey]: effectOfRefusal(problems), "hostproof/problems": problems.map(({ code }) => code) };
  const parts = [{ text: wordsOfProblems(problems) }];
  const message = { taskId: id, contextId, messageId: randomUUID(), role: "ROLE_AGENT", parts, metadata };
  const status = { state: "TASK_STATE_REJECTED", message, timestamp: new Date().toISOString() };
  return Task.fromJSON({ id, contextId, status });
}

export function progressStatus({ id: taskId, contextId }: Task, state: string, note: string | undefined): TaskStatus {
  const message = note && { taskId, contextId, messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text: note }] };
  return TaskStatus.fromJSON({ state, message: message || undefined, timestamp: new Date().toISOString() });
}
