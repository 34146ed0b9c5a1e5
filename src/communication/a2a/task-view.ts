import { createHash } from "node:crypto";
import { type Message, Role, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { replyBytesMax } from "../../limits/remote.ts";
import { type Failure, failure } from "../failure.ts";
import { withEffect } from "../host-effect.ts";
import { tooLarge } from "../output.ts";
import { type Quote, saying } from "../peer-text.ts";
import type { ConnectionContext, Outcome } from "../types.ts";
import { Artifacts } from "./artifacts.ts";
import { isThought, isToolStep, wordsIn, wordsOf } from "./parts.ts";
import type { Completion } from "./result.ts";

const { TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_CANCELED, TASK_STATE_REJECTED } = TaskState;

export const isFinal = (status: TaskStatus | undefined): boolean =>
  [TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_CANCELED, TASK_STATE_REJECTED].includes(status?.state ?? 0);

export const wantsSignIn = (status: TaskStatus | undefined): boolean =>
  status?.state === TaskState.TASK_STATE_AUTH_REQUIRED;

export const isAsking = (status: TaskStatus | undefined): boolean =>
  status?.state === TaskState.TASK_STATE_INPUT_REQUIRED || wantsSignIn(status);

/** The same whenever the same thing is asked. Every request for a sign-in is the same. */
export const questionDigest = (status: TaskStatus | undefined): string =>
  wantsSignIn(status)
    ? "sign-in"
    : createHash("sha256")
        .update(wordsIn(status?.message?.parts ?? []))
        .digest("hex")
        .slice(0, 16);

/** Differs whenever the agent has set a new status, even one that says the same. */
export const statusMark = (status: TaskStatus | undefined): string =>
  JSON.stringify([status?.state, status?.timestamp, status?.message?.messageId, wordsOf(status?.message)]);

/** What is known of one remote task, put together from snapshots and updates. */
export class TaskView {
  status: TaskStatus | undefined;
  readonly artifacts: Artifacts;
  /** The agent's latest message outside a status: by itself, or at the end of the task's history. */
  lastMessage: Message | undefined;
  /** The task has been in some state that is not final, so a rejection no longer proves that nothing ran. */
  begun = false;
  /** The message of the latest status before the final one: a note of progress, or a question. */
  #note: Message | undefined;
  #usedTools = false;
  readonly #skill: string;
  readonly #context: ConnectionContext;

  constructor(skill: string, context: ConnectionContext) {
    this.#skill = skill;
    this.#context = context;
    this.artifacts = new Artifacts(replyBytesMax(context.outputBytesMax));
  }

  setStatus(status: TaskStatus | undefined): void {
    this.status = status;
    this.#usedTools ||= status?.message?.parts.some(isToolStep) === true;
    if (isFinal(status)) return;
    this.begun = true;
    this.#note = status?.message ?? this.#note;
    if (isAsking(status)) this.lastMessage = undefined;
  }

  setMessage(message: Message): void {
    this.begun = true;
    if (!this.lastMessage || !message.parts.every(isThought)) this.lastMessage = message;
  }

  setTask({ artifacts, history, status }: Task): void {
    this.artifacts.replaceAll(artifacts);
    const earlier = history.filter(
      ({ role, messageId }) => role === Role.ROLE_AGENT && messageId !== status?.message?.messageId,
    );
    this.begun ||= earlier.length > 0;
    this.#usedTools ||= earlier.some(({ parts }) => parts.some(isToolStep));
    // The SDKs move each status message into the history, where it would pass for an answer.
    const last = history.at(-1);
    if (last?.role === Role.ROLE_AGENT && isFinal(status) && last.messageId !== this.#note?.messageId)
      this.lastMessage = last;
    this.setStatus(status);
  }

  /** Takes the task as completed. */
  completion(): Completion | Outcome {
    if (this.artifacts.overflowed) return tooLarge(this.#skill, this.#context);
    const closing = isFinal(this.status) ? this.status?.message : undefined;
    // Beside artifacts, an earlier message is only a note of progress.
    const said = closing ?? (this.artifacts.given ? undefined : this.lastMessage);
    const note = this.#note && !this.artifacts.given ? wordsOf(this.#note) : "";
    return { kind: "completed", artifacts: this.artifacts.parts, said: said?.parts ?? [], note };
  }

  /** For a task in a final state. */
  end(quote: Quote): Completion | Outcome {
    if (this.status?.state === TASK_STATE_COMPLETED) return this.completion();
    return withEffect(this.#failure(quote), this.status?.message?.metadata);
  }

  #failure(quote: Quote): Failure {
    const { entity } = this.#context;
    const words = wordsOf(this.status?.message);
    const quoted = saying(quote(words));
    const state = this.status?.state;
    const [code, cause] =
      state === TASK_STATE_CANCELED
        ? ["CANCELED", `${entity} canceled the task${quoted}`]
        : state === TASK_STATE_FAILED
          ? ["AGENT_FAILED", `The task failed at ${entity}${quoted}`]
          : ["AGENT_REFUSED", `${entity} rejected the task${quoted}`];
    const plain = { code, cause, remedy: "Correct what the agent names, or give the step a fallback." };
    const doubt = {
      code,
      cause,
      remedy: `Some of the work may have happened. Check with ${entity} before repeating it.`,
    };
    const worked = this.artifacts.given || this.#usedTools;
    if (worked || state === TASK_STATE_CANCELED || (state === TASK_STATE_REJECTED && this.begun)) {
      return failure("ended-midway", doubt);
    }
    // This is how the TypeScript SDK fails a task whose code threw.
    if (/^Agent execution (error|failed)/.test(words)) return failure("internal-error", doubt);
    const refused = failure("refused", plain, { words });
    if (refused.kind === "unknown") return { ...refused, problem: doubt };
    return state === TASK_STATE_REJECTED ? failure("not-taken-up", plain) : refused;
  }
}
