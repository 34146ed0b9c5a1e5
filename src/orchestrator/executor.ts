// Carries out the kernel's commands. Whatever comes of one, failure too, is queued as an event.

import { entityOf } from "../common/capability.ts";
import { formatDuration } from "../common/duration.ts";
import { type Problem, problemsFrom } from "../common/problem.ts";
import type { Entry } from "../journal/entry.ts";
import type { TaskRecord } from "../journal/record.ts";
import type { HostState } from "../kernel/state.ts";
import { hasParts } from "../kernel/task.ts";
import type { Command, Target, Timer } from "../kernel/vocabulary.ts";
import { groupCall } from "../plan/blocks.ts";
import { watchedTargets } from "../policy/admission.ts";
import { timedOut } from "../registry/breaker.ts";
import { OpenCall, type Send, sendCall, startsEffect } from "./calls.ts";
import type { Committer } from "./committer.ts";
import type { Input, RunContext } from "./context.ts";
import { type Deadline, Deadlines, type TimeLimit } from "./deadlines.ts";
import { durationOf, pauseLeftMs } from "./durations.ts";
import { evaluateGate, isAtGate } from "./gate.ts";
import type { RunLedger } from "./ledger/run-ledger.ts";
import type { Pending } from "./pending.ts";
import { hostJobs } from "./planning.ts";
import { type Report, Reports, responseStep } from "./reports.ts";

type HostJob = keyof typeof hostJobs;
type Of<Type> = Extract<Command, { type: Type }>;

const notSent: Problem = {
  code: "NOT_SENT",
  cause: "It was stopped before it left.",
  remedy: "Retry the run if it is still wanted.",
};

/** An answer lets the peer go ahead with a call that it holds. */
const mayAct = (send: Send): boolean => startsEffect(send) || send.exchange === "answer";

const failureOf = (type: HostJob, error: unknown): Input => ({
  event:
    type === "word"
      ? { type: "responseWorded" }
      : { type: type === "checkPlan" ? "planRejected" : "coreStopped", status: "failed" },
  facts: { problems: problemsFrom(error) },
});

export class Executor {
  readonly deadlines: Deadlines;
  /** Commands are dropped, deadlines aside: a `recovered` event is about to take stock of them. */
  suspended = false;
  readonly reports: Reports;
  readonly #context: RunContext;
  readonly #pending: Pending;
  readonly #ledger: RunLedger;
  readonly #loop: { state(): HostState; progress(step: string, report: Report): void };
  /** By sub-task. One in doubt can have several: a late reply to any of them still counts. */
  readonly #calls = new Map<number, OpenCall[]>();
  /** What waits for its commit, and is still wanted. */
  readonly #prepared = new Map<Command, OpenCall>();
  /** Live questions that were asked through this process. Those of an earlier one died with it. */
  readonly #heldOpen = new Set<number>();
  #watched = new Map<string, Target>();
  #job: { controller?: AbortController } | undefined;
  #hasQuickJob = false;
  /** Work at the gate. Under an approval's deadline, it would look like rest. */
  #discovering = 0;
  #halted = false;
  #stopped = false;

  constructor(
    context: RunContext,
    pending: Pending,
    ledger: RunLedger,
    loop: { state(): HostState; progress(step: string, report: Report): void },
  ) {
    this.#context = context;
    this.#pending = pending;
    this.#ledger = ledger;
    this.#loop = loop;
    this.reports = new Reports((task, report) =>
      loop.progress((context.record.tasks[task] as TaskRecord).spec.id, context.values.secrets.redact(report)),
    );
    this.#watched = watchedTargets(context.record.plans.at(-1)?.specs ?? []);
    this.deadlines = new Deadlines(context.services.clock, (deadline, limit) => this.#expire(deadline, limit));
  }

  get busy(): boolean {
    return this.deadlines.busy || this.#discovering > 0 || this.#ledger.busy;
  }

  /** A peer keeps its call open for an answer, which must therefore reach this process. */
  holdsCallOpen(): boolean {
    return [...this.#heldOpen].some((task) => this.#context.record.waits.get(task)?.live);
  }

  /** Whether a job that needs no model has begun since this was last asked. */
  takeQuickJob(): boolean {
    const has = this.#hasQuickJob;
    this.#hasQuickJob = false;
    return has;
  }

  /** Does what may be done before the commit. Returns false if the command must be given to `run` after it. */
  prepare(command: Command, { event, at }: Entry): boolean {
    if (command.type === "arm") this.arm(command.task, command.timer, at);
    else if (command.type === "disarm") this.deadlines.disarm(command.task);
    else if (command.type === "release") this.#ledger.release(command.task, at);
    else if (this.suspended || this.#stopped) return true;
    else if (command.type === "evaluate") this.#evaluate(command);
    else if (command.type === "expand")
      this.#pending.pushWork(() => ({ event: { type: "expanded", task: command.task } }));
    else if (command.type === "reserve") this.#ledger.reserve(command);
    else if (command.type === "send") return !this.#prepared.set(command, this.#openCall(command));
    else if (command.type === "abort")
      return !this.#prepareAbort(command, event.type === "deadlinePassed" && event.timer === "call");
    else return this.#prepareJob(command.type);
    return true;
  }

  /** Only once what decided these commands is on disk. */
  async run(commands: readonly Command[], committer: Committer): Promise<void> {
    this.deadlines.start();
    for (const command of commands) {
      if (this.#stopped) return;
      const call = this.#prepared.get(command);
      this.#prepared.delete(command);
      if (command.type === "send") this.#send(call as OpenCall);
      else if (command.type === "abort") call?.askToStop(call.timedOut ? timedOut : undefined);
      else this.#startJob(command.type as HostJob);
    }
    // Reservations come last, as they wait for the store. A call behind them would use up its time-out, and miss a cancel given meanwhile.
    await this.#ledger.committed(committer);
  }

  /**
   * Before the entry's commands are prepared. What the kernel has stopped waiting for must not leave, if it has yet to.
   * No abort says so where the capability is no longer valid.
   */
  withholdUnawaited({ moves }: Entry): void {
    for (const move of moves) {
      if (move.type !== "result" || move.reply !== "none") continue;
      for (const call of this.#calls.get(move.task) ?? []) if (mayAct(call.send)) call.withheld = notSent;
    }
  }

  /** Lets go of what an entry has made needless. */
  forget({ event, moves }: Entry): void {
    if (event.type === "planChecked") this.#watched = watchedTargets(event.tasks);
    if (event.type === "returned" && event.reply === "question") this.#heldOpen.add(event.task);
    for (const move of moves) {
      // An attempt whose effect is known has nothing more to hear. One in doubt may yet get its reply.
      if (move.type === "enter" && move.effect !== undefined && move.effect !== "unknown") this.#dropCalls(move.task);
    }
  }

  /** The monitor saw a property break, so nothing more may take effect, whatever the kernel says. */
  halt(violation: Problem): void {
    this.#halted = true;
    this.#pending.pushCancel(() => ({ event: { type: "halted" }, facts: { problems: [violation] } }));
  }

  stop(): void {
    this.#stopped = true;
    this.deadlines.stop();
    this.#ledger.stop();
    this.#job?.controller?.abort();
    this.#job = undefined;
    for (const task of this.#calls.keys()) this.#dropCalls(task);
  }

  // Deadlines

  arm(task: number, timer: Timer, now: number, dueAt?: number): void {
    this.deadlines.arm(
      task,
      timer,
      dueAt === undefined ? durationOf(this.#context, task, timer, now) : { ms: dueAt - now },
      now,
    );
  }

  /** Queues the passing of each deadline of these kinds whose date is past. */
  expireOverdue(timers?: readonly Timer[]): void {
    for (const deadline of this.deadlines.overdue(timers)) this.#expire(deadline, deadline);
  }

  #expire(deadline: Deadline, { explain }: TimeLimit): void {
    const { task, timer } = deadline;
    const pass = (): Input | undefined => {
      if (!this.deadlines.isArmed(deadline) || this.#stopped) return undefined;
      this.deadlines.disarm(task);
      return { event: { type: "deadlinePassed", task, timer }, facts: explain && { problems: [explain()] } };
    };
    // The gate's work may only be waiting its turn in a busy host, so its deadline queues behind that work.
    if (timer === "gate") this.#pending.pushWork(pass);
    else this.#pending.pushLazy(pass);
  }

  // The host's own jobs: intent, planning, the check of a plan, and the wording of the response

  #prepareJob(type: HostJob): boolean {
    const { model, asked } = this.#context.record.start;
    this.#job?.controller?.abort();
    this.#job = undefined;
    // A model's time and tokens are spent only on what is on disk. The rest changes nothing, and need not wait.
    if (model !== undefined && asked.request !== undefined) return false;
    this.#hasQuickJob = true;
    this.#pending.pushLazy(() => void this.#startJob(type));
    return true;
  }

  #startJob(type: HostJob): void {
    if (this.#stopped) return;
    const job: { controller?: AbortController } = {};
    this.#job?.controller?.abort();
    this.#job = job;
    const signal = (): AbortSignal => {
      job.controller ??= new AbortController();
      if (this.#job !== job) job.controller.abort();
      return job.controller.signal;
    };
    const finish = (input: Input): void => this.#pending.pushLazy(() => (this.#job === job ? input : undefined));
    const tell = (message: string): void => {
      if (this.#job === job) this.#loop.progress(responseStep, { message });
    };
    hostJobs[type](this.#context, signal, tell).then(finish, (error: unknown) => finish(failureOf(type, error)));
  }

  // The gate

  #evaluate({ task: index, target: position }: Of<"evaluate">): void {
    const { services, record } = this.#context;
    const task = record.tasks[index] as TaskRecord;
    const target = task.spec.targets[position] as Target;
    const evaluate = (): Input | undefined | Promise<Input> => {
      if (!isAtGate(task) || task.target !== position || this.#stopped) return undefined;
      const change = this.#registryChange(target);
      if (!change) return this.#context.evaluate(() => evaluateGate(this.#context, task, position));
      this.#pending.pushLazy(evaluate);
      return change;
    };
    const entity = entityOf(target.capability);
    if (hasParts(task.spec) || target.protocol === "host" || services.registry.isFresh(entity, record.start.user)) {
      this.#pending.pushWork(evaluate);
      return;
    }
    this.#discovering += 1;
    void services.registry.discover(record.start.user, [entity]).then(() => {
      this.#discovering -= 1;
      this.#pending.pushWork(evaluate);
    });
  }

  #registryChange(target: Target): Input | undefined {
    const { capability } = target;
    if (capability === groupCall) return undefined; // It only holds steps, so the Registry does not know it.
    const valid = !this.#context.objection(this.#watched.get(capability) ?? target);
    const isNews = valid === this.#loop.state().invalid.includes(capability);
    return isNews ? { event: { type: "registryChanged", capability, valid } } : undefined;
  }

  /** Tells the kernel what the Registry now says of these capabilities, or of all that the plan uses. */
  revalidate(capabilities: Iterable<string> = this.#watched.keys()): void {
    for (const capability of capabilities) {
      const target = this.#watched.get(capability);
      if (target) this.#pending.pushLazy(() => this.#registryChange(target));
    }
  }

  // Calls

  readonly #callListener = {
    push: (input: Input): void => {
      if (input.event.type === "handled") this.reports.hold(input.event.task);
      this.#pending.push(input);
    },
    progress: (task: number, report: Report): void => {
      this.deadlines.signOfLife(task);
      this.reports.add(task, report);
    },
  };

  #openCall(send: Send): OpenCall {
    const call = new OpenCall(send, this.#callListener);
    if (send.cancel) call.askToStop();
    this.#calls.set(send.task, [...(this.#calls.get(send.task) ?? []), call]);
    return call;
  }

  #prepareAbort(command: Of<"abort">, byDeadline: boolean): boolean {
    const call = this.#calls.get(command.task)?.at(-1);
    if (!call) return false;
    if (startsEffect(call.send)) call.withheld = notSent;
    // An answer that has yet to leave could let the peer go ahead. Told now, the adapter refuses the question instead.
    else if (call.send.exchange === "answer" && this.#prepared.has(call.send)) call.askToStop();
    call.timedOut = byDeadline;
    this.#prepared.set(command, call);
    return true;
  }

  #send(call: OpenCall): void {
    const { send } = call;
    const { record, services } = this.#context;
    const task = record.tasks[send.task] as TaskRecord;
    const leave = (): void => {
      if (call.dropped) return;
      if (this.#halted && mayAct(send)) call.withheld = notSent;
      call.withheld ??= this.#ledger.withholds(send);
      void sendCall(this.#context, call).then((input) => this.#complete(call, input));
    };
    const pauseMs = task.pause && startsEffect(send) ? pauseLeftMs(this.#context, task, services.clock.now()) : 0;
    // A retry has waited in its back-off. A resend has none.
    if (pauseMs === 0 || send.exchange === "call" || call.withheld) leave();
    else {
      const message = `As the peer asked, it is sent again in ${formatDuration(Math.ceil(pauseMs / 1000) * 1000)}.`;
      this.#loop.progress(task.spec.id, { message });
      const stopped = AbortSignal.any([call.cancel, call.drop]);
      const endPause = (): void => {
        callOff();
        stopped.removeEventListener("abort", endPause);
        leave();
      };
      const callOff = services.clock.after(pauseMs, endPause);
      stopped.addEventListener("abort", endPause);
    }
  }

  #complete(call: OpenCall, input: Input | undefined): void {
    if (call.dropped || !input) return;
    const others = this.#calls.get(call.send.task)?.filter((other) => other !== call) ?? [];
    if (others.length > 0) this.#calls.set(call.send.task, others);
    else this.#calls.delete(call.send.task);
    this.#pending.push(input);
  }

  #dropCalls(task: number): void {
    const calls = this.#calls.get(task);
    if (!calls) return;
    this.#calls.delete(task);
    for (const call of calls) call.stopListening();
  }
}
