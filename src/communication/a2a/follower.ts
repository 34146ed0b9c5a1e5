import { setTimeout as sleep } from "node:timers/promises";
import { type Message, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { unmask } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { a2aLimits, remoteLimits } from "../../limits/remote.ts";
import { failure } from "../failure.ts";
import { lostLink } from "../link.ts";
import type { Quote } from "../peer-text.ts";
import type { Call, ConnectionContext, Exchange, Outcome } from "../types.ts";
import { type Fault, faultOf } from "./faults.ts";
import type { Handle } from "./handle.ts";
import { wordsOf } from "./parts.ts";
import type { Completion } from "./result.ts";
import { isAsking, isFinal, questionDigest, statusMark, TaskView, wantsSignIn } from "./task-view.ts";
import type { AgentEvent, Wire } from "./wire.ts";

export interface Following {
  call: Call;
  wire: Wire;
  context: ConnectionContext;
  quote: Quote;
  exchange: Exchange;
  /** Ends every request and pause. */
  stop: AbortSignal;
}

/** A fault means that the agent never named a task. */
export type Followed = Outcome | Completion | { kind: "fault"; fault: Fault };

const pauseMs = (count: number): number => Math.min(a2aLimits.pollFirstMs * 1.5 ** count, a2aLimits.pollMaxMs);

/**
 * Follows one task until it ends or asks. Three things report on it side by side, since any of them may stall: the
 * reply to our message, polls, and the reply to a cancel. The first final state from any of them is the outcome.
 */
export class Follower {
  readonly #with: Following;
  readonly #view: TaskView;
  readonly #followed: Promise<Followed>;
  #resolve: (followed: Followed) => void = () => {};
  #settled = false;
  #handle: Handle | undefined;
  /** The reply to our message is still coming. */
  #listening = false;
  #heardAtMs = 0;
  /** The agent asked not to be called before this time. */
  #holdUntilMs = 0;
  /** A poll has shown the task completed while its stream was still open. */
  #awaitedStream = false;
  /** Cuts short the pause between polls. */
  #wake = new AbortController();
  /** The mark of the question that we answered, which the task may go on showing for a while. */
  #answered: string | undefined;
  /** Why our answer may not have arrived. */
  #sendFault: Fault | undefined;

  constructor(following: Following, handle?: Handle) {
    this.#with = following;
    this.#view = new TaskView(following.call.name, following.context);
    this.#view.begun = handle !== undefined;
    this.#handle = handle && { ...handle };
    delete this.#handle?.asked;
    this.#followed = new Promise((resolve) => (this.#resolve = resolve));
  }

  /** Starts a task. */
  start(message: Message): Promise<Followed> {
    this.#spawn(this.#listen(message));
    return this.attach();
  }

  /** Answers the question that `task` shows. */
  answer(task: Task, message: Message): Promise<Followed> {
    this.#view.setTask(task);
    this.#answered = statusMark(task.status);
    return this.start(message);
  }

  /** Asks the question that `task` shows again, as the answer to it cannot be sent. */
  decline(task: Task, { cause, remedy }: Problem): Promise<Followed> {
    this.#view.setTask(task);
    this.#ask(`${cause} ${remedy}\n${wordsOf(task.status?.message)}`);
    return this.attach();
  }

  /** Follows without sending a message. */
  attach(): Promise<Followed> {
    this.#spawn(this.#poll());
    if (this.#handle) this.#cancelWhenAsked(this.#handle.taskId);
    return this.#followed;
  }

  #spawn(work: Promise<void>): void {
    work.catch((error: unknown) => this.#giveUp(inDoubt(this.#faultOf(error))));
  }

  #faultOf(error: unknown): Fault {
    const { context, quote, call } = this.#with;
    const fault = faultOf(error, context.entity, quote, call.keyed);
    const { retryAfterMs } = fault.failure;
    if (retryAfterMs) this.#holdUntilMs = performance.now() + retryAfterMs;
    return fault;
  }

  get #over(): boolean {
    return this.#settled || this.#with.stop.aborted;
  }

  #settle(followed: Followed): void {
    if (this.#over) return;
    this.#settled = true;
    this.#resolve(followed);
  }

  #giveUp(fault: Fault): void {
    if (fault.sort === "link" && !this.#over) this.#with.context.onStale("lost");
    this.#settle(this.#handle ? inDoubt(fault).failure : { kind: "fault", fault });
  }

  async #listen(message: Message): Promise<void> {
    this.#listening = true;
    this.#heardAtMs = performance.now();
    let heard = false;
    const { wire, call, stop } = this.#with;
    // An answer is another request than the one that the key stands for.
    const headers = call.idempotencyHeader && !message.taskId ? { [call.idempotencyHeader]: call.actionId } : {};
    try {
      for await (const event of wire.send(message, headers, stop)) {
        heard = true;
        this.#heardAtMs = performance.now();
        this.#hear(event);
      }
    } catch (error) {
      const fault = this.#faultOf(error);
      // Once the agent has said anything, no error proves that nothing ran.
      this.#sendFault = heard ? { ...inDoubt(fault), sort: "other" } : fault;
    }
    this.#listening = false;
    this.#wake.abort();
  }

  #hear(event: AgentEvent): void {
    if (event.$case === "message") {
      this.#view.setMessage(event.value);
      if (!this.#over) this.#with.exchange.onProgress({ message: this.#note(event.value) });
      return;
    }
    const taskId = idOf(event.$case === "task" ? event.value.id : event.value.taskId);
    if (!this.#claim(taskId, event.value.contextId)) return;
    if (event.$case === "artifactUpdate") {
      if (this.#over || !event.value.artifact) return;
      this.#view.artifacts.update(event.value.artifact, event.value.append, event.value.lastChunk);
      this.#with.exchange.onProgress({});
    } else if (this.#admits(event.value.status)) {
      if (event.$case === "task") this.#view.setTask(event.value);
      else this.#view.setStatus(event.value.status);
      // An update is news even when it asks the same thing again; a snapshot may not be.
      if (event.$case === "statusUpdate" && isAsking(event.value.status)) this.#answered = undefined;
      this.#with.exchange.onProgress({ message: this.#note(event.value.status?.message) });
      this.#judge();
    }
  }

  #note(message: Message | undefined): string | undefined {
    return message && this.#with.quote(wordsOf(message));
  }

  /** Takes the first task named as ours, and says whether this one is. */
  #claim(taskId: string, contextId: string | undefined): boolean {
    if (this.#handle || this.#over || !taskId) return taskId === this.#handle?.taskId;
    const { version, binding: transport } = this.#with.wire.route;
    this.#handle = { format: 1, taskId, contextId: idOf(contextId), version, transport };
    this.#with.exchange.onHandle(this.#handle);
    this.#cancelWhenAsked(taskId);
    return true;
  }

  #admits(status: TaskStatus | undefined): boolean {
    const first = this.#view.status;
    if (first && isFinal(first) && status && status.state !== first.state) {
      const states = `${TaskState[status.state]} after ${TaskState[first.state]}`;
      this.#with.context.log(`Task ${this.#handle?.taskId} reported ${states}. The first final state stands.`);
    }
    return !this.#over;
  }

  #judge(): void {
    const { status } = this.#view;
    if (isFinal(status)) this.#settle(this.#view.end(this.#with.quote));
    else if (isAsking(status) && statusMark(status) !== this.#answered) this.#ask(wordsOf(status?.message));
  }

  #ask(words: string): void {
    if (this.#with.exchange.cancel.aborted || !this.#handle) return;
    const { status } = this.#view;
    const signIn = wantsSignIn(status);
    const plain = `${this.#with.context.entity} ${signIn ? "asks you to sign in" : "needs more input"}.`;
    const prompt = this.#with.quote(words, remoteLimits.promptChars) || plain;
    const resume = { ...this.#handle, asked: questionDigest(status) };
    this.#settle({ kind: "question", question: signIn ? { prompt, signIn } : { prompt }, resume });
  }

  /** Takes in a snapshot from a poll or a cancel. */
  #see(task: Task): void {
    if (!this.#admits(task.status)) return;
    // Mixed with a live stream, a snapshot's artifacts would be counted twice.
    const streamed = this.#listening && this.#with.wire.route.streaming;
    const asksAnew = isAsking(task.status) && statusMark(task.status) !== this.#answered;
    const isNews = statusMark(task.status) !== statusMark(this.#view.status);
    const isTaken = !streamed || isFinal(task.status) || asksAnew;
    this.#with.exchange.onProgress(isTaken && isNews ? { message: this.#note(task.status?.message) } : {});
    if (!isTaken) return;
    // An agent that stores no artifacts has them only in its stream, so that gets one more pause to bring the rest.
    const isBare = task.status?.state === TaskState.TASK_STATE_COMPLETED && task.artifacts.length === 0;
    if (isBare && streamed && !this.#awaitedStream) this.#awaitedStream = true;
    else if (isBare && this.#view.artifacts.open) this.#settle(cutShort(this.#with));
    else {
      this.#view.setTask(task);
      this.#judge();
    }
  }

  async #poll(): Promise<void> {
    let [failures, stale] = [0, 0];
    for (let count = 0; !this.#over; count++) {
      if (count > 0 || this.#listening) await this.#pause(count);
      if (this.#over) return;
      // A message is only a first reply while its stream is open, or while the task that it names is running.
      const listened = this.#listening;
      const taskId = this.#handle?.taskId ?? idOf(this.#view.lastMessage?.taskId);
      if (!taskId && listened) continue;
      if (!taskId) return this.#endWithoutTask();
      const fault = await this.#look(taskId);
      if (listened) continue;
      if (fault && !this.#handle && !mayPass(fault)) return this.#endWithoutTask();
      failures = fault ? failures + 1 : 0;
      if (fault && (!mayPass(fault) || failures >= a2aLimits.pollFailuresMax)) {
        return this.#giveUp({ ...inDoubt(fault), sort: fault.sort === "link" ? "link" : "other" });
      }
      if (!fault && isAsking(this.#view.status) && ++stale >= a2aLimits.stalePollsMax) this.#askAgain();
    }
  }

  /** While a reply is awaited or streams in, a poll is needed only after a silence. */
  async #pause(count: number): Promise<void> {
    const quietMs = (): number => this.#heardAtMs + a2aLimits.streamQuietMs - performance.now();
    this.#wake = new AbortController();
    const [wake, { stop }] = [this.#wake, this.#with];
    const abort = (): void => wake.abort();
    stop.addEventListener("abort", abort);
    do {
      const ms = this.#listening ? Math.max(quietMs(), a2aLimits.pollMaxMs) : pauseMs(count);
      await sleep(ms, undefined, { signal: wake.signal }).catch(() => {});
    } while (this.#listening && quietMs() > 0 && !wake.signal.aborted);
    stop.removeEventListener("abort", abort);
  }

  /** Obeys the agent's `Retry-After`. */
  async #hold(): Promise<void> {
    while (performance.now() < this.#holdUntilMs) {
      await sleep(Math.min(this.#holdUntilMs - performance.now(), a2aLimits.pollMaxMs), undefined, {
        signal: this.#with.stop,
      });
    }
  }

  async #look(taskId: string): Promise<Fault | undefined> {
    try {
      await this.#hold();
      const task = await this.#with.wire.get(taskId, this.#with.stop);
      if (idOf(task.id) !== taskId || !this.#claim(taskId, task.contextId))
        throw new TypeError("Another task was sent.");
      this.#see(task);
      return undefined;
    } catch (error) {
      return this.#faultOf(error);
    }
  }

  #endWithoutTask(): void {
    const problem = lostLink(this.#with.context.entity, "it named no task");
    if (this.#view.lastMessage) this.#settle(this.#view.completion());
    else this.#giveUp(this.#sendFault ?? { failure: failure("interrupted", problem), sort: "link" });
  }

  /** The task still shows the question that we answered. */
  #askAgain(): void {
    if (this.#with.exchange.cancel.aborted) return;
    if (this.#sendFault?.failure.kind === "unknown") this.#giveUp(this.#sendFault);
    else
      this.#ask(
        [this.#sendFault?.failure.problem.cause, wordsOf(this.#view.status?.message)].filter(Boolean).join("\n"),
      );
  }

  #cancelWhenAsked(taskId: string): void {
    const { exchange, stop } = this.#with;
    const cancel = (): void => this.#spawn(this.#cancel(taskId));
    // A moment's delay lets the event that named the task be judged first: it may be final already.
    if (exchange.cancel.aborted) queueMicrotask(cancel);
    else exchange.cancel.addEventListener("abort", cancel, { once: true, signal: stop });
  }

  /** Asking twice is harmless, so a cancel that did not get through is repeated. */
  async #cancel(taskId: string): Promise<void> {
    for (let count = 0; !this.#over; count++) {
      try {
        const task = await this.#with.wire.cancel(taskId, this.#with.stop);
        if (idOf(task.id) === taskId) this.#see(task);
        break;
      } catch (error) {
        if (!mayPass(this.#faultOf(error))) break;
        this.#wake.abort();
        await sleep(pauseMs(count), undefined, { signal: this.#with.stop });
        await this.#hold();
      }
    }
    // It may have finished instead. From here on, do not wait for a silence to look.
    this.#heardAtMs = Number.NEGATIVE_INFINITY;
    this.#wake.abort();
  }
}

/** Some agents number their tasks. */
const idOf = (id: string | undefined): string => String(unmask(id ?? ""));

/** Once the agent may have begun, a fault proves nothing about its work. */
const inDoubt = ({ failure: { problem, retryAfterMs }, sort }: Fault): Fault => ({
  failure: failure("interrupted", problem, { retryAfterMs }),
  sort,
});

const cutShort = ({ call, context: { entity } }: Following): Outcome => ({
  kind: "rejected",
  problem: {
    code: "BAD_REPLY",
    cause: `${entity}/${call.name} ran, but its stream broke before its result was whole, and it keeps no copy.`,
    remedy: `Ask ${entity} for the result, or ask its owner to store the artifacts of its tasks.`,
  },
});

const mayPass = ({ sort, failure: { problem } }: Fault): boolean =>
  (sort === "link" && problem.code !== "OUTPUT_TOO_LARGE") || sort === "busy";
