import { isObject, type Json, type JsonObject } from "../../../common/json.ts";
import { traceLimits } from "../../../limits/traces.ts";
import { embedded } from "../scan.ts";
import { nanosOf, objectOf, stringOf } from "../span.ts";

/** In the order of their numbers in A2A 1.0, from 1. */
const taskStates = [
  "submitted",
  "working",
  "completed",
  "failed",
  "canceled",
  "input-required",
  "rejected",
  "auth-required",
] as const;

export type TaskState = (typeof taskStates)[number];

/** From `TASK_STATE_INPUT_REQUIRED`, `input-required`, `TaskState.input_required` or 6. */
export function taskStateOf(value: Json | undefined): TaskState | undefined {
  if (typeof value === "number") return taskStates[value - 1];
  const name = (stringOf(value) ?? "")
    .toLowerCase()
    .replace(/^task_?state[._]/, "")
    .replace("_", "-")
    .replace("cancelled", "canceled");
  return taskStates.find((state) => state === name);
}

/** Whether a method starts or continues a task, cancels one, or does something else. Undefined if it is not A2A's. */
export function a2aPurposeOf(method: string): "send" | "cancel" | "other" | undefined {
  if (/^(Send(Streaming)?Message|message\/(send|stream)|tasks\/send(Subscribe)?)$/.test(method)) return "send";
  if (/^(CancelTask|tasks\/cancel)$/.test(method)) return "cancel";
  return /^(GetTask|ListTasks|SubscribeToTask|tasks\/(get|list|resubscribe))$/.test(method) ? "other" : undefined;
}

export interface TaskEvent {
  /** The JSON-RPC request that this is, or answers. */
  rpc?: { id: string; method?: string };
  task?: string;
  context?: string;
  state?: TaskState;
  /** By the agent's own clock. */
  time?: bigint;
}

/** Where protocols, SDKs and loggers put an event. */
const wrappers = [
  ...["result", "task", "statusUpdate", "status_update", "artifactUpdate", "artifact_update"],
  ...["event", "data", "payload", "value", "body", "request", "response", "message"],
];

function eventIn(fields: JsonObject, depth: number): TaskEvent | undefined {
  const id = fields.jsonrpc === undefined ? undefined : stringOf(fields.id);
  if (id !== undefined && typeof fields.method === "string")
    return a2aPurposeOf(fields.method) && { rpc: { id, method: fields.method } };
  const task = stringOf(fields.taskId ?? fields.task_id);
  const status = objectOf(fields.status);
  const state = status.state ?? (task === undefined ? undefined : (fields.state ?? fields.status));
  const context = stringOf(fields.contextId ?? fields.context_id ?? fields.sessionId);
  if (taskStateOf(state) && (task ?? stringOf(fields.id))) {
    const time = nanosOf(status.timestamp ?? (status.state === undefined ? fields.timestamp : undefined));
    return { task: task ?? stringOf(fields.id), context, state: taskStateOf(state), time };
  }
  if (task !== undefined && (isObject(fields.artifact) || status.state !== undefined)) return { task, context };
  for (const key of depth < traceLimits.wrappers ? wrappers : []) {
    const inner = embedded(fields[key]);
    const event = isObject(inner) ? eventIn(inner, depth + 1) : undefined;
    if (event) return id === undefined ? event : { ...event, rpc: { id } };
  }
  return id === undefined ? undefined : { rpc: { id } };
}

/** A task, a status or artifact update, or a JSON-RPC message, in any version of A2A. */
export const taskEventOf = (record: JsonObject): TaskEvent | undefined => eventIn(record, 0);
