import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { isObject, type Json } from "../../common/json.ts";
import { messageOf } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import type { Exchange, Outcome } from "../types.ts";
import { questionOf, responseOf } from "./elicitation.ts";
import { inDoubt } from "./problems.ts";
import { storedVersion } from "./rounds.ts";
import type { LiveRequest } from "./rpc.ts";
import { onAbort, pause } from "./waits.ts";

/** What a call's work sees: one exchange for its whole life, though live questions split it into several. */
export interface CallExchange extends Exchange {
  onQuestion(request: LiveRequest): void;
}

/** A call in flight. While a person thinks about a live question it goes on with nobody attending. */
export class PendingCall {
  readonly id = randomUUID();
  /** Resolves when the work ends, attended or not. */
  readonly done: Promise<void>;
  readonly #cancel = new AbortController();
  readonly #drop = new AbortController();
  readonly #questions: LiveRequest[] = [];
  #exchange: Exchange | undefined;
  #outcome: Outcome | undefined;
  #refusing = false;
  #wake = (): void => {};

  constructor(work: (inner: CallExchange) => Promise<Outcome>) {
    setMaxListeners(0, this.#cancel.signal, this.#drop.signal);
    const inner: CallExchange = {
      cancel: this.#cancel.signal,
      drop: this.#drop.signal,
      onHandle: (handle) => this.#exchange?.onHandle(handle),
      onProgress: (progress) => this.#exchange?.onProgress(progress),
      onQuestion: (request) => {
        if (this.#refusing || this.#cancel.signal.aborted) request.respond({ action: "cancel" });
        else this.#questions.push(request);
        this.#wake();
      },
    };
    // Starts after `attend` has linked the signals, so that a call canceled beforehand is not sent.
    this.done = Promise.resolve(inner)
      .then(work)
      .catch((error: unknown) => inDoubt("OUTCOME_UNKNOWN", `The call broke off: ${messageOf(error)}.`))
      .then((outcome) => {
        this.#outcome = outcome;
        this.#wake();
      });
  }

  /** The id of the call that a resume belongs to. */
  static idIn(resume: Json): string | undefined {
    return isObject(resume) && resume.version === storedVersion && typeof resume.live === "string"
      ? resume.live
      : undefined;
  }

  /** Resolves with the call's end, or with its next live question. */
  async attend(exchange: Exchange): Promise<Outcome> {
    this.#exchange = exchange;
    const unlink = [onAbort(exchange.drop, () => this.drop()), onAbort(exchange.cancel, () => this.#stop())];
    try {
      for (;;) {
        // A question that was only guessed to be this call's must still be asked, as another call waits for it.
        const [asked] = this.#questions;
        if (asked && (!this.#outcome || asked.candidates > 1) && !this.#drop.signal.aborted)
          return this.#question(asked);
        if (this.#outcome) return this.#outcome;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    } finally {
      this.#exchange = undefined;
      for (const undo of unlink) undo();
    }
  }

  answer(value: Json): void {
    const asked = this.#questions.shift();
    asked?.respond(responseOf(asked.params, value));
  }

  /** Refuses this question and later ones. The cancel waits, as a server that is told to cancel says no final word. */
  refuse(): void {
    this.#refusing = true;
    for (const asked of this.#questions.splice(0)) asked.respond({ action: "cancel" });
    const ended = new AbortController();
    void this.done.then(() => ended.abort());
    void pause(mcpLimits.refusalGraceMs, ended.signal).then(() => this.#cancel.abort());
  }

  drop(): void {
    this.#drop.abort();
  }

  #stop(): void {
    if (this.#refusing) return;
    for (const asked of this.#questions.splice(0)) asked.respond({ action: "cancel" });
    this.#cancel.abort();
  }

  #question({ params, candidates }: LiveRequest): Outcome {
    const question = questionOf(params);
    const doubt =
      candidates > 1 ? `\n(The server did not say which of its ${candidates} running calls asks this.)` : "";
    return {
      kind: "question",
      question: { ...question, prompt: question.prompt + doubt, live: true },
      resume: { version: storedVersion, live: this.id },
    };
  }
}
