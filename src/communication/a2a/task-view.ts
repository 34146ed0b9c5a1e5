import { createHash } from "node:crypto";
import { type Artifact, type Message, type Part, Role, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { replyBytesMax } from "../../limits/remote.ts";
import { withEffect } from "../host-effect.ts";
import { tooLarge } from "../output.ts";
import { type Quote, saying } from "../peer-text.ts";
import type { ConnectionContext, Outcome } from "../types.ts";
import { resultOf, wordsOf } from "./content.ts";

const { TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_CANCELED, TASK_STATE_REJECTED } = TaskState;

export const isFinal = (status: TaskStatus | undefined): boolean =>
  [TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_CANCELED, TASK_STATE_REJECTED].includes(status?.state ?? 0);

export const wantsSignIn = (status: TaskStatus | undefined): boolean =>
  status?.state === TaskState.TASK_STATE_AUTH_REQUIRED;

export const isAsking = (status: TaskStatus | undefined): boolean =>
  status?.state === TaskState.TASK_STATE_INPUT_REQUIRED || wantsSignIn(status);

/** The same whenever the same thing is asked. Every request for a sign-in is the same. */
export const questionDigest = (status: TaskStatus | undefined): string =>
  wantsSignIn(status) ? "sign-in" : createHash("sha256").update(wordsOf(status?.message)).digest("hex").slice(0, 16);

/** Differs whenever the agent has set a new status, even one that says the same. */
export const statusMark = (status: TaskStatus | undefined): string =>
  JSON.stringify([status?.state, status?.timestamp, status?.message?.messageId, wordsOf(status?.message)]);

/** What is known of one remote task, put together from snapshots and updates. */
export class TaskView {
  status: TaskStatus | undefined;
  /** The agent's latest message, in a status or by itself. */
  lastMessage: Message | undefined;
  /** The agent is known to have begun, so a rejection no longer proves that nothing ran. */
  begun = false;
  #artifacts = new Map<string, Part[]>();
  #sizes = new Map<string, number>();
  #bytes = 0;
  #overflowed = false;
  readonly #skill: string;
  readonly #context: ConnectionContext;

  constructor(skill: string, context: ConnectionContext) {
    this.#skill = skill;
    this.#context = context;
  }

  /** Changes whenever the task does. */
  get mark(): string {
    return JSON.stringify([this.status?.state, wordsOf(this.status?.message), this.#bytes]);
  }

  setStatus(status: TaskStatus | undefined): void {
    this.status = status;
    this.lastMessage = isAsking(status) ? undefined : (status?.message ?? this.lastMessage);
    this.begun ||= status?.state === TaskState.TASK_STATE_WORKING;
  }

  setTask({ artifacts, history, status }: Task): void {
    // Some agents stream artifacts without storing them, so an empty list takes nothing away.
    if (artifacts.length > 0) {
      this.#artifacts.clear();
      this.#sizes.clear();
      this.#bytes = 0;
      for (const artifact of artifacts) this.addArtifact(artifact, true);
    }
    const last = history.at(-1);
    if (last?.role === Role.ROLE_AGENT) this.lastMessage = last;
    this.setStatus(status);
  }

  addArtifact({ artifactId, parts }: Artifact, append: boolean): void {
    this.begun = true;
    const before = this.#sizes.get(artifactId) ?? 0;
    const size = (append ? before : 0) + artifactId.length + JSON.stringify(parts.map(sized)).length;
    this.#bytes += size - before;
    this.#overflowed ||= this.#bytes > replyBytesMax(this.#context.outputBytesMax);
    // The result is lost by now, but the task's end is still worth waiting for.
    if (this.#overflowed) {
      this.#artifacts.clear();
      return;
    }
    this.#sizes.set(artifactId, size);
    const kept = (append && this.#artifacts.get(artifactId)) || [];
    for (const part of parts) kept.push(part);
    this.#artifacts.set(artifactId, kept);
  }

  /** The result, taking the task as completed. */
  result(): Outcome {
    if (this.#overflowed) return tooLarge(this.#skill, this.#context);
    const artifacts = [...this.#artifacts.values()];
    // Beside artifacts, an earlier message is only a progress note.
    const last = artifacts.length > 0 ? this.status?.message : this.lastMessage;
    return resultOf(this.#skill, artifacts, last, this.#context);
  }

  /** The outcome of a task in a final state. */
  ending(quote: Quote): Outcome {
    const outcome = this.#ending(quote);
    return this.status?.state === TASK_STATE_COMPLETED ? outcome : withEffect(outcome, this.status?.message?.metadata);
  }

  #ending(quote: Quote): Outcome {
    const { entity } = this.#context;
    const state = this.status?.state;
    if (state === TASK_STATE_COMPLETED) return this.result();
    const words = saying(quote(wordsOf(this.status?.message)));
    if (state === TASK_STATE_CANCELED) {
      const cause = `${entity} canceled the task${words}`;
      return { kind: "reported", problem: { code: "CANCELED", cause, remedy: "Run it again if it is still wanted." } };
    }
    const remedy = "Correct what the agent names, or give the step a fallback.";
    if (state === TASK_STATE_FAILED) {
      return {
        kind: "reported",
        problem: { code: "AGENT_FAILED", cause: `The task failed at ${entity}${words}`, remedy },
      };
    }
    const problem = { code: "AGENT_REFUSED", cause: `${entity} rejected the task${words}`, remedy };
    return { kind: this.begun ? "reported" : "nothing-ran", problem };
  }
}

const sized = ({ content }: Part): unknown =>
  content?.$case === "raw" ? Buffer.from(content.value).toString("base64") : content?.value;
