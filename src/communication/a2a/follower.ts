import { setTimeout as sleep } from "node:timers/promises";
import { type Message, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { a2aLimits, remoteLimits } from "../../limits/remote.ts";
import { lostLink } from "../link.ts";
import type { Quote } from "../peer-text.ts";
import type { ConnectionContext, Exchange, Outcome } from "../types.ts";
import { wordsOf } from "./content.ts";
import { type Fault, faultOf } from "./faults.ts";
import type { Handle } from "./handle.ts";
import { isAsking, isFinal, questionDigest, statusMark, TaskView, wantsSignIn } from "./task-view.ts";
import type { AgentEvent, Wire } from "./wire.ts";

export interface Following {
  skill: string;
  wire: Wire;
  context: ConnectionContext;
  quote: Quote;
  exchange: Exchange;
  /** Ends every request and pause. */
  stop: AbortSignal;
}

/** A fault means that the agent never named a task. */
export type Ending = Outcome | { kind: "fault"; fault: Fault };

const pauseMs = (count: number): number => Math.min(a2aLimits.pollFirstMs * 1.5 ** count, a2aLimits.pollMaxMs);

/**
 * Follows one task until it ends or asks. Three things report on it side by side, since any of them may stall: the
 * reply to our message, polls, and the reply to a cancel. The first final state from any of them is the outcome.
 */
export class Follower {
  readonly #with: Following;
  readonly #view: TaskView;
  readonly #ending: Promise<Ending>;
  #resolve: (ending: Ending) => void = () => {};
  #settled = false;
  #handle: Handle | undefined;
  /** The reply to our message is still coming. */
  #listening = false;
  #heardAtMs = 0;
  /** Cuts short the pause between polls. */
  #wake = new AbortController();
  /** The mark of the question that we answered, which the task may go on showing for a while. */
  #answered: string | undefined;
  /** Why our answer may not have arrived. */
  #sendFault: Fault | undefined;

  constructor(following: Following, handle?: Handle) {
    this.#with = following;
    this.#view = new TaskView(following.skill, following.context);
    this.#view.begun = handle !== undefined;
    this.#handle = handle && { ...handle };
    delete this.#handle?.asked;
    this.#ending = new Promise((resolve) => (this.#resolve = resolve));
  }

  /** Starts a task. */
  start(message: Message): Promise<Ending> {
    this.#spawn(this.#listen(message));
    return this.attach();
  }

  /** Answers the question that `task` shows. */
  answer(task: Task, message: Message): Promise<Ending> {
    this.#view.setTask(task);
    this.#answered = statusMark(task.status);
    return this.start(message);
  }

  /** Follows without sending a message. */
  attach(): Promise<Ending> {
    this.#spawn(this.#poll());
    if (this.#handle) this.#cancelWhenAsked(this.#handle.taskId);
    return this.#ending;
  }

  #spawn(work: Promise<void>): void {
    work.catch((error: unknown) => this.#giveUp({ ...this.#faultOf(error), kind: "unknown" }));
  }

  #faultOf(error: unknown): Fault {
    return faultOf(error, this.#with.context.entity, this.#with.quote);
  }

  get #over(): boolean {
    return this.#settled || this.#with.stop.aborted;
  }

  #settle(ending: Ending): void {
    if (this.#over) return;
    this.#settled = true;
    this.#resolve(ending);
  }

  #giveUp(fault: Fault): void {
    if (fault.sort === "link" && !this.#over) this.#with.context.onStale("lost");
    this.#settle(this.#handle ? { kind: "unknown", problem: fault.problem } : { kind: "fault", fault });
  }

  async #listen(message: Message): Promise<void> {
    this.#listening = true;
    this.#heardAtMs = performance.now();
    let heard = false;
    try {
      for await (const event of this.#with.wire.send(message, this.#with.stop)) {
        heard = true;
        this.#heardAtMs = performance.now();
        this.#hear(event);
      }
    } catch (error) {
      const fault = this.#faultOf(error);
      // Once the agent has said anything, no error proves that nothing ran.
      this.#sendFault = heard ? { ...fault, kind: "unknown", sort: "other" } : fault;
    }
    this.#listening = false;
    this.#wake.abort();
  }

  #hear(event: AgentEvent): void {
    if (event.$case === "message") {
      this.#view.lastMessage = event.value;
      if (!this.#over) this.#with.exchange.onProgress({ message: this.#note(event.value) });
      return;
    }
    const taskId = event.$case === "task" ? event.value.id : event.value.taskId;
    if (!this.#claim(taskId, event.value.contextId)) return;
    if (event.$case === "artifactUpdate") {
      if (this.#over || !event.value.artifact) return;
      this.#view.addArtifact(event.value.artifact, event.value.append);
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
    this.#handle = { format: 1, taskId: String(taskId), contextId: String(contextId ?? ""), version, transport };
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
    if (isFinal(status)) this.#settle(this.#view.ending(this.#with.quote));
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
    if (streamed && !isFinal(task.status) && !asksAnew) return;
    const before = this.#view.mark;
    this.#view.setTask(task);
    // That an agent answers polls does not show that its task is alive.
    if (this.#view.mark !== before) this.#with.exchange.onProgress({ message: this.#note(task.status?.message) });
    this.#judge();
  }

  async #poll(): Promise<void> {
    let [failures, stale] = [0, 0];
    for (let count = 0; !this.#over; count++) {
      if (count > 0 || this.#listening) await this.#pause(count);
      if (this.#over) return;
      // A message is only a first reply while its stream is open, or while the task that it names is running.
      const listened = this.#listening;
      const taskId = this.#handle?.taskId ?? this.#view.lastMessage?.taskId;
      if (!taskId && listened) continue;
      if (!taskId) return this.#endWithoutTask();
      const fault = await this.#look(taskId);
      if (listened) continue;
      if (fault && !this.#handle && !mayPass(fault)) return this.#endWithoutTask();
      failures = fault ? failures + 1 : 0;
      if (fault && (!mayPass(fault) || failures >= a2aLimits.pollFailuresMax)) {
        return this.#giveUp({ ...fault, kind: "unknown", sort: fault.sort === "link" ? "link" : "other" });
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

  async #look(taskId: string): Promise<Fault | undefined> {
    try {
      const task = await this.#with.wire.get(taskId, this.#with.stop);
      if (task.id !== taskId || !this.#claim(task.id, task.contextId)) throw new TypeError("Another task was sent.");
      this.#see(task);
      return undefined;
    } catch (error) {
      return this.#faultOf(error);
    }
  }

  #endWithoutTask(): void {
    const problem = lostLink(this.#with.context.entity, "it named no task");
    if (this.#view.lastMessage) this.#settle(this.#view.result());
    else this.#giveUp(this.#sendFault ?? { kind: "unknown", sort: "link", problem });
  }

  /** The task still shows the question that we answered. */
  #askAgain(): void {
    if (this.#with.exchange.cancel.aborted) return;
    if (this.#sendFault && this.#sendFault.kind === "unknown") this.#giveUp(this.#sendFault);
    else this.#ask([this.#sendFault?.problem.cause, wordsOf(this.#view.status?.message)].filter(Boolean).join("\n"));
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
        if (task.id === taskId) this.#see(task);
        break;
      } catch (error) {
        if (!mayPass(this.#faultOf(error))) break;
        this.#wake.abort();
        await sleep(pauseMs(count), undefined, { signal: this.#with.stop });
      }
    }
    // It may have finished instead. From here on, do not wait for a silence to look.
    this.#heardAtMs = Number.NEGATIVE_INFINITY;
    this.#wake.abort();
  }
}

const mayPass = ({ sort, problem }: Fault): boolean =>
  (sort === "link" && problem.code !== "OUTPUT_TOO_LARGE") || sort === "busy";
