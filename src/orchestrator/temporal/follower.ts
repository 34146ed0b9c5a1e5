// Follows one run for one caller, until it ends or rests: tells its updates, puts its waits, and posts what they say.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Json } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { OpenWait } from "../../journal/entry.ts";
import type { Attendance, Run } from "../../journal/run.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { discard, post, type Request, receiptOf } from "../../store/postgres/inbox.ts";
import type { Pulse, Reports } from "../../store/postgres/pulse.ts";
import type { PostgresStore } from "../../store/postgres/store.ts";
import { Attendant, shownPhase } from "../attendant.ts";
import { problemsFrom } from "../work/failure.ts";
import { readMessage } from "../work/messages.ts";
import type { Temporal } from "./connection.ts";
import type { Lookout } from "./lookout.ts";
import type { Reflection } from "./reflection.ts";

export interface Line {
  store: PostgresStore;
  lookout: Lookout;
  temporal(): Promise<Temporal>;
  redact(value: Json): Json;
  /** Aborts when the host closes. */
  closed: AbortSignal;
}

interface Outgoing {
  message: Request;
  /** Once it is in the inbox. */
  id?: number;
  /** Called when a worker has dealt with it, or the run has ended without it. */
  onReceipt?(receipt: { problem?: Problem } | undefined): void;
}

const carriesOn = (run: string): string =>
  `The run is kept and carries on by itself, so do not run the request again. "hostproof resume ${run}" follows it.`;

export class Follower {
  readonly reflection: Reflection;
  readonly #line: Line;
  readonly #attendance: Attendance;
  readonly #attendant: Attendant;
  readonly #outbox = new Set<Outgoing>();
  /** Approvals that `yes` has given. */
  readonly #approved = new Set<string>();
  #unwoken = false;
  #reports: Reports = {};
  #phase = "";
  #heardAt = Date.now();
  #askedAfterWorkers = false;
  #lingering = 0;
  #stopped = false;

  constructor(line: Line, reflection: Reflection, attendance: Attendance, user = reflection.record.start.user) {
    this.#line = line;
    this.reflection = reflection;
    this.#attendance = attendance;
    const { record } = reflection;
    const answer = (wait: OpenWait, value: Json): Problem | undefined => {
      const read = readMessage(record, { type: "answer", wait: wait.id, value, user });
      if (!("event" in read)) return read;
      this.send({ type: "answer", wait: wait.id, value: line.redact(read.facts?.answer?.value ?? null), user });
      return undefined;
    };
    this.#attendant = new Attendant({ record, view: () => reflection.view(), answer, reconsider() {} }, attendance);
  }

  /** The run's workflow may not be running yet. */
  wake(): void {
    this.#unwoken = true;
  }

  send(message: Request, onReceipt?: Outgoing["onReceipt"]): void {
    this.#outbox.add({ message, onReceipt });
    this.#heardAt = Date.now();
  }

  /** Goes on following a run that rests, until the returned function is called: another caller has sent it something. */
  linger(): () => void {
    this.#lingering += 1;
    return () => {
      this.#lingering -= 1;
    };
  }

  stop(): void {
    this.#stopped = true;
  }

  /** Never rejects. A run that cannot be followed comes back as it was last seen, with the reason first. */
  async follow(): Promise<Run> {
    const { signal } = this.#attendance;
    const cancel = (): void => this.send({ type: "cancel" });
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    try {
      const problems = await this.#loop();
      const run = this.reflection.view();
      return problems.length === 0 ? run : { ...run, status: "running", problems: [...problems, ...run.problems] };
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.#attendant.dismiss();
    }
  }

  async #loop(): Promise<Problem[]> {
    const { run } = this.reflection.record.start;
    this.#show([]);
    while (!this.#stopped && !this.#line.closed.aborted) {
      try {
        const verdict = await this.#look();
        if (verdict) return verdict;
      } catch (error) {
        if (this.#line.closed.aborted) break;
        const problems = problemsFrom(error);
        const passing = problems[0]?.code.endsWith("_UNREACHABLE") && this.#quietMs < clusterLimits.stallMs;
        if (!passing) return problems.map((one) => ({ ...one, remedy: `${one.remedy} ${carriesOn(run)}` }));
        await sleep(clusterLimits.retryMs);
      }
    }
    return [];
  }

  get #quietMs(): number {
    return Date.now() - this.#heardAt;
  }

  /** Gives the run's problems, usually none, once there is no more to wait for. */
  async #look(): Promise<Problem[] | undefined> {
    const { store, lookout } = this.#line;
    const { record } = this.reflection;
    const lingered = this.#lingering > 0;
    await this.#post();
    // Receipts first: each is committed with its effect, so the pulse that follows shows that effect.
    const receipts = await this.#receipts();
    const pulse = await lookout.next(record.start.run);
    const grew = pulse.length > this.reflection.length;
    const moves = await this.reflection.catchUp(store, pulse);
    if (grew) this.#show(moves);
    this.#showProgress(pulse.progress);
    for (const [letter, receipt] of receipts) await this.#settle(letter, receipt);
    if (record.status) {
      for (const letter of this.#outbox) await this.#settle(letter, await this.#receiptOf(letter));
      return [];
    }
    if (pulse.trouble && ![...this.#outbox].some(({ id }) => id === undefined)) return pulse.trouble;
    if (pulse.status === "running" || this.#outbox.size > 0) return await this.#stall(pulse);
    this.#heardAt = Date.now();
    const holdsCall = pulse.owned && [...record.waits.values()].some(({ live }) => live);
    return this.#attendant.prompting || holdsCall || lingered || this.#lingering > 0 ? undefined : [];
  }

  async #post(): Promise<void> {
    const { run } = this.reflection.record.start;
    for (const letter of this.#outbox) {
      if (letter.id !== undefined) continue;
      letter.id = await post(this.#line.store.database, run, letter.message);
      this.#unwoken = true;
    }
    if (!this.#unwoken) return;
    await (await this.#line.temporal()).wake(run);
    this.#unwoken = false;
  }

  async #receiptOf({ id }: Outgoing): Promise<{ problem?: Problem } | undefined> {
    return id === undefined ? undefined : await receiptOf(this.#line.store.database, id);
  }

  async #receipts(): Promise<[Outgoing, { problem?: Problem }][]> {
    const receipts: [Outgoing, { problem?: Problem }][] = [];
    for (const letter of [...this.#outbox]) {
      const receipt = await this.#receiptOf(letter);
      if (receipt) receipts.push([letter, receipt]);
    }
    return receipts;
  }

  async #settle(letter: Outgoing, receipt: { problem?: Problem } | undefined): Promise<void> {
    this.#outbox.delete(letter);
    letter.onReceipt?.(receipt);
    if (letter.id !== undefined) await discard(this.#line.store.database, letter.id);
  }

  #show(moves: Parameters<Attendant["catchUp"]>[0]): void {
    const { record, phase } = this.reflection;
    for (const wait of this.#attendance.yes && !record.start.yes ? record.waits.values() : []) {
      if (wait.approval !== "model" || this.#approved.has(wait.id)) continue;
      this.#approved.add(wait.id);
      this.#attendant.overlook(wait);
      this.send({ type: "answer", wait: wait.id, value: "yes", user: record.start.user });
    }
    this.#attendant.catchUp(moves, shownPhase(phase, this.#phase));
    this.#phase = phase;
  }

  #showProgress(reports: Reports): void {
    const { run } = this.reflection.record.start;
    for (const [step, report] of Object.entries(reports)) {
      if (!isDeepStrictEqual(report, this.#reports[step]))
        this.#attendant.tell({ type: "progress", run, step, ...report });
    }
    this.#reports = reports;
  }

  async #stall({ run, owned, quietMs }: Pulse): Promise<Problem[] | undefined> {
    this.#heardAt = Math.max(this.#heardAt, Date.now() - quietMs);
    let stalled = this.#quietMs > clusterLimits.stallMs;
    if (!owned && !this.#askedAfterWorkers && this.#quietMs > clusterLimits.noWorkerMs) {
      stalled ||= !(await (await this.#line.temporal()).hasWorkers());
      this.#askedAfterWorkers = true;
    }
    if (!stalled) return undefined;
    return [
      {
        code: "ENGINE_NO_WORKER",
        cause: `No worker has worked on run ${run} for ${Math.round(this.#quietMs / 1000)} seconds.`,
        remedy: `Start one with "hostproof worker" and this config, or check that Temporal is running. ${carriesOn(run)} If you canceled it, that takes effect once there is a worker.`,
      },
    ];
  }
}
