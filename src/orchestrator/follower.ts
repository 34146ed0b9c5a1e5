// Follows one run for one caller, and posts what they say, whether this process drives the run or another does.
import { isDeepStrictEqual } from "node:util";
import { type Problem, ProblemError, problemsFrom } from "../common/problem.ts";
import { yieldThread } from "../common/slices.ts";
import type { RunRecord } from "../journal/record.ts";
import type { Attendance, Run } from "../journal/run.ts";
import { clusterLimits } from "../limits/cluster.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { Answerer } from "../policy/approvers.ts";
import type { Message, Progress, RunRow } from "../store/store.ts";
import { Attendant } from "./attendant.ts";
import { sleep } from "./clock.ts";
import { notOpen, prepareMessage } from "./inbox.ts";
import type { Orchestrator, Owned, TakeOver } from "./orchestrator.ts";
import { hasEnded, loadRecord, loadRun, RunReader, type ShowOptions } from "./reading.ts";
import type { Release, RunListener, RunLoop } from "./run-loop.ts";

/** What gives runs to other machines. Each method rejects with a `ProblemError`. */
export interface Placement {
  /** Fails if it cannot be reached. */
  connect(): Promise<unknown>;
  /** Has a worker look at the run. Always safe: the journal says what there is to do. */
  wake(run: string): Promise<void>;
  hasWorkers(): Promise<boolean>;
  close(): Promise<void>;
}

export interface Site {
  orchestrator: Orchestrator;
  /** Absent: this process drives its runs itself. */
  placement?: Placement;
  /** The run's row at the next look, which begins after this call. */
  nextRow(run: string): Promise<RunRow>;
  closed(): boolean;
}

/** A message is in the inbox, and its run's owner has not read it in time. */
class Unheard extends ProblemError {}

const cancelPending = (cause: string): Unheard =>
  new Unheard({
    code: "CANCEL_PENDING",
    cause,
    remedy: "The cancel stands: it takes effect as soon as that process, or another, goes on with the run.",
  });

const carriesOn = (run: string): string =>
  `The run is kept and carries on by itself, so do not run the request again. "hostproof resume ${run}" follows it.`;

export class Follower {
  readonly #site: Site;
  readonly #run: string;
  readonly #attendance: Attendance & ShowOptions;
  readonly #attendant: Attendant;
  /** The loop that drives the run here, or else the reader of its journal. */
  #owned: Owned | undefined;
  #reader: RunReader | undefined;
  #listener: RunListener | undefined;
  /** The loop was being driven for another caller when this one came. */
  #isGuest = false;
  #onCommit: (() => void)[] = [];
  #onRest: (() => void) | undefined;
  #progress: Progress = {};
  /** Messages on their way. The run is followed until they have been dealt with. */
  readonly #sending = new Set<Promise<unknown>>();
  readonly #saidYes = new Set<string>();
  #unwoken = false;
  #heardAt: number;
  #askedAfterWorkers = false;
  /** How far the cancel that the caller's signal gave has come. Until it is stored or posted, it is only in memory. */
  #cancelState: "queued" | "stepped" | "stored" | "posted" | undefined;
  #problems: Problem[] = [];

  constructor(
    site: Site,
    run: string,
    attendance: Attendance & ShowOptions,
    answerer: (record: RunRecord) => Answerer,
  ) {
    this.#site = site;
    this.#run = run;
    this.#attendance = attendance;
    const { services } = site.orchestrator;
    this.#heardAt = services.clock.elapsed();
    const record = (): RunRecord => (this.#owned?.loop ?? this.#reader)?.record as RunRecord;
    this.#attendant = new Attendant(
      {
        record,
        view: () => (this.#owned?.loop ?? this.#reader)?.view() as Run,
        resting: () => (this.#owned?.loop ?? this.#reader)?.resting === true,
        redact: (text) => this.#owned?.loop.context.values.secrets.redactText(text) ?? text,
        answer: async (wait, value) => {
          const { user, scopes } = answerer(record());
          try {
            const message = { type: "answer", wait: wait.id, value, user, scopes: scopes?.slice() } as const;
            return await this.post(prepareMessage(services, record(), message));
          } catch (error) {
            return problemsFrom(error)[0];
          }
        },
        reconsider: () => this.#owned?.loop.pending.wake(),
      },
      attendance,
    );
  }

  /** Starts to follow the run where this process drives it. */
  attach(owned: Owned, isGuest = false): void {
    if (owned === this.#owned) return;
    const { loop, released } = owned;
    const attendant = this.#attendant;
    [this.#owned, this.#reader, this.#isGuest] = [owned, undefined, isGuest];
    this.#listener = {
      committed: (moves) => {
        if (this.#cancelState === "stepped") this.#cancelState = "stored";
        attendant.catchUp(moves);
        this.#committed();
        if (this.#onRest && this.#mayGo(loop)) this.#onRest();
      },
      progress: (step, report) => attendant.tell({ type: "progress", run: this.#run, step, ...report }),
      get prompting() {
        return attendant.prompting;
      },
    };
    loop.listeners.add(this.#listener);
    void released.then(() => {
      this.#committed();
      this.#onRest?.();
    });
    if (this.#attendance.yes) loop.giveYes();
    if (this.#attendance.signal?.aborted) this.#cancel();
    loop.pending.wake();
  }

  #committed(): void {
    if (this.#onCommit.length > 0) for (const resolve of this.#onCommit.splice(0)) resolve();
  }

  /** Resolves once the attached loop has committed, or has let go. */
  async nextCommit(): Promise<void> {
    const owned = this.#owned;
    if (owned?.loop.closed) await owned.released;
    else {
      owned?.loop.pending.wake();
      await new Promise<void>((resolve) => this.#onCommit.push(resolve));
    }
  }

  async takeOver(options?: TakeOver): Promise<boolean> {
    const { orchestrator } = this.#site;
    const driven = orchestrator.owned(this.#run);
    const owned = await orchestrator.takeOver(this.#run, options);
    if (owned) this.attach(owned, owned === driven);
    return owned !== undefined;
  }

  /** Reads the journal as it stands, so that only what comes after is told. */
  async open(): Promise<RunRecord> {
    const { orchestrator } = this.#site;
    const { store } = orchestrator.services;
    const row = (await store.row(this.#run)) as RunRow;
    const mine = orchestrator.owned(this.#run)?.loop;
    // A process that stood still may have been replaced, and not know it yet.
    if (mine?.isOnDisk && mine.length >= row.length && !this.#site.placement) return mine.record;
    this.#reader ??= await RunReader.open(store, row);
    return this.#reader.record;
  }

  /** The run's worker may not have been told of it. */
  wakeLater(): void {
    this.#unwoken = true;
  }

  /** Resolves once the run's owner has dealt with the message: with the problem, if it refused it. */
  post(message: Message): Promise<Problem | undefined> {
    return this.lingerFor(this.#post(message));
  }

  /** Goes on following a run that rests, until `work` is over. */
  lingerFor<T>(work: Promise<T>): Promise<T> {
    const over: Promise<unknown> = work.catch(() => {}).then(() => this.#sending.delete(over));
    this.#sending.add(over);
    return work;
  }

  async #post(message: Message): Promise<Problem | undefined> {
    const { orchestrator, placement } = this.#site;
    const { store, clock } = orchestrator.services;
    const run = this.#run;
    const id = await store.post(run, message);
    const postedAt = clock.elapsed();
    this.#heardAt = postedAt;
    this.#unwoken = true;
    for (;;) {
      let row: RunRow;
      try {
        if (!placement && (await this.takeOver())) {
          this.#owned?.loop.deliver([{ id, run, message }]);
          await this.nextCommit();
          if (this.#owned?.loop.closed) await this.#throwIfFailed();
          row = (await store.row(run)) as RunRow;
        } else row = await this.#look();
      } catch (error) {
        // Whoever is told that an answer failed must be able to count on that. A cancel stands.
        if (message.type !== "cancel" && !placement) await this.#withdraw(id, error);
        const [problem] = problemsFrom(error);
        throw message.type === "cancel" && problem?.code === "STORE_BUSY" ? cancelPending(problem.cause) : error;
      }
      // The row is read first: a receipt is committed with its effect, so none can come after the run's end.
      const receipt = await store.receipt(id);
      if (receipt || hasEnded(row)) {
        await store.discard(id).catch(() => {}); // One that has been dealt with is never read again.
        return receipt || message.type !== "answer"
          ? receipt?.problem
          : notOpen(await loadRecord(store, run), message.wait);
      }
      if (placement) await this.#checkWorkers(row);
      else await this.#checkOwner(id, message, clock.elapsed() - postedAt);
    }
  }

  /** Takes a message back. If it cannot, it throws `error` with a remedy that says so. */
  async #withdraw(id: number, error: unknown): Promise<void> {
    await this.#site.orchestrator.services.store.discard(id).catch(() => {
      const stands = `The answer is stored all the same, and counts when the run goes on, as with "hostproof resume ${this.#run}". Only a cancel stops it.`;
      throw new ProblemError(problemsFrom(error).map((one) => ({ ...one, remedy: `${one.remedy} ${stands}` })));
    });
  }

  async #throwIfFailed(): Promise<void> {
    const release = await this.#owned?.released;
    if (release?.why === "failed") throw release.error;
  }

  async #checkOwner(id: number, { type }: Message, waitedMs: number): Promise<void> {
    const cause = `The process that is running ${this.#run} does not read its messages. It may be suspended.`;
    const isOver =
      this.#site.closed() || waitedMs > (type === "cancel" ? runtimeLimits.cancelHeardMs : runtimeLimits.leaseMs * 2);
    if (!isOver) return;
    if (type === "cancel") throw cancelPending(cause);
    const unread = new ProblemError({
      code: "RUN_OWNED",
      cause,
      remedy: "Let that process continue, or end it, and try again.",
    });
    await this.#withdraw(id, unread);
    throw unread;
  }

  /** The run's row after a pause. Temporal or PostgreSQL may be away for a while. */
  async #look(): Promise<RunRow> {
    const { placement, orchestrator } = this.#site;
    const { clock } = orchestrator.services;
    for (;;) {
      try {
        if (this.#unwoken) await placement?.wake(this.#run);
        this.#unwoken = false;
        return await this.#site.nextRow(this.#run);
      } catch (error) {
        if (!placement) throw error;
        const problems = problemsFrom(error);
        const passing =
          problems[0]?.code.endsWith("_UNREACHABLE") && clock.elapsed() - this.#heardAt < clusterLimits.stallMs;
        if (!passing || this.#site.closed())
          throw new Unheard(problems.map((one) => ({ ...one, remedy: `${one.remedy} ${carriesOn(this.#run)}` })));
        await sleep(clock, clusterLimits.retryMs);
      }
    }
  }

  /** Throws if the run has been waiting too long for a worker. */
  async #checkWorkers({ owned, quietMs = 0, trouble }: RunRow): Promise<void> {
    if (trouble) throw new Unheard(trouble);
    if (this.#site.closed()) throw new Unheard([]);
    const elapsed = this.#site.orchestrator.services.clock.elapsed();
    this.#heardAt = Math.max(this.#heardAt, elapsed - quietMs);
    const silentMs = elapsed - this.#heardAt;
    let stalled = silentMs > clusterLimits.stallMs;
    if (!owned && !this.#askedAfterWorkers && silentMs > clusterLimits.noWorkerMs) {
      this.#askedAfterWorkers = true;
      stalled ||= !(await this.#site.placement?.hasWorkers().catch(() => true));
    }
    if (!stalled) return;
    throw new Unheard({
      code: "ENGINE_NO_WORKER",
      cause: `No worker has worked on run ${this.#run} for ${Math.round(silentMs / 1000)} seconds.`,
      remedy: `Start one with "hostproof worker" and this config, or check that Temporal is running. ${carriesOn(this.#run)} If you canceled it, that takes effect once there is a worker.`,
    });
  }

  /** A message that stands unread is no failure of the command: the Run is given, with the reason first. */
  excuse(error: unknown): void {
    if (!(error instanceof Unheard)) throw error;
    this.#problems = error.problems;
  }

  /** Until the function that it gives is called, the caller's signal cancels the run. */
  hearSignal(): () => void {
    const { signal } = this.#attendance;
    signal?.addEventListener("abort", this.#cancel);
    return () => signal?.removeEventListener("abort", this.#cancel);
  }

  readonly #cancel = (): void => {
    if (this.#cancelState) return;
    this.#attendant.dismiss();
    this.#cancelState = "queued";
    const owned = this.#owned;
    if (!owned || owned.loop.closed) {
      this.#secureCancel();
      return;
    }
    const { loop, released } = owned;
    loop.pending.pushCancel(() => {
      if (this.#cancelState === "queued") this.#cancelState = "stepped";
      return { event: { type: "cancelRequested" } };
    });
    // The store may be locked, and the loop fail or the process be ended before it is free.
    const secure = (): void => void (loop.durable && this.#secureCancel());
    void released.then(this.#site.orchestrator.services.clock.after(runtimeLimits.inboxPollMs, secure));
  };

  /** Posts a cancel that is only in memory, so that it stands whatever becomes of this process. */
  #secureCancel(): void {
    if (this.#cancelState !== "queued" && this.#cancelState !== "stepped") return;
    this.#cancelState = "posted";
    this.#postAside({ type: "cancel" });
  }

  #postAside(message: Message): void {
    this.post(message).catch((error: unknown) => {
      this.#problems = problemsFrom(error);
    });
  }

  /** Resolves when the run has ended or rests, or can be followed no longer. `brief`: nobody needs its large values. */
  async follow(brief?: boolean): Promise<Run> {
    const stopHearing = this.hearSignal();
    try {
      if (this.#attendance.signal?.aborted) this.#cancel();
      while (
        this.#problems.length === 0 &&
        !(await (this.#owned ? this.#followHere(this.#owned) : this.#followThere()))
      );
    } catch (error) {
      this.excuse(error);
    } finally {
      stopHearing();
      this.#leave();
    }
    return this.show(brief ? { brief } : undefined);
  }

  /** As `follow`, but it gives nothing for a run that another process took from this one, or that was never stored. */
  async observe(): Promise<Run | undefined> {
    const release = await this.#owned?.released;
    // The reply to the run's caller goes first. A log or a metric can wait for its view.
    if (release?.why === "ended") await yieldThread();
    return release && (release.why === "lost" || !this.#owned?.loop.durable) ? undefined : this.follow(true);
  }

  async untilAtRest(): Promise<void> {
    if (this.#owned) await this.#restOrRelease(this.#owned);
    this.#leave();
  }

  #leave(): void {
    this.#attendant.dismiss();
    if (this.#listener) this.#owned?.loop.listeners.delete(this.#listener);
  }

  /** The run rests, and if the loop stays, that is for another caller's prompt or live question. */
  #mayGo(loop: RunLoop): boolean {
    if (!loop.resting || !loop.isOnDisk || this.#attendant.prompting) return false;
    return this.#isGuest || !loop.stays;
  }

  /** Nothing if the loop stays only for someone else, who may be waiting for this caller. */
  async #restOrRelease({ loop, released }: Owned): Promise<Release | undefined> {
    while (!loop.closed) {
      await new Promise<void>((resolve) => {
        this.#onRest = resolve;
        loop.pending.wake();
      });
      this.#onRest = undefined;
      if (!loop.closed && this.#mayGo(loop)) return undefined;
    }
    return released;
  }

  /** True once there is no more to wait for. */
  async #followHere(owned: Owned): Promise<boolean> {
    const release = await this.#restOrRelease(owned);
    if (!release) {
      if (this.#sending.size === 0) return true;
      await Promise.all(this.#sending);
      return false;
    }
    if (release.why === "failed" && !owned.loop.durable) throw release.error;
    if (owned.loop.durable && release.why !== "ended") this.#secureCancel();
    if (this.#sending.size > 0) await Promise.all(this.#sending);
    if (this.#owned !== owned) return false;
    if (release.why === "failed") {
      // The journal cannot be kept, so nothing more is sent. The run is left as the disk has it.
      const remedy = `Then carry on with "hostproof resume ${this.#run}", and do not run the request again.`;
      this.#problems.push(...problemsFrom(release.error).map((one) => ({ ...one, remedy: `${one.remedy} ${remedy}` })));
      return true;
    }
    if (release.why !== "lost") return true;
    this.#owned = undefined;
    this.#attendant.dismiss();
    return false;
  }

  async #followThere(): Promise<boolean> {
    const { placement, orchestrator } = this.#site;
    const { store, clock } = orchestrator.services;
    if (this.#site.closed()) return true;
    const wasSending = this.#sending.size > 0;
    const row = await this.#look();
    if (this.#owned) return false;
    this.#reader ??= await RunReader.open(store, row);
    const { record } = this.#reader;
    await this.#reader.catchUp(row, (entries) => this.#attendant.catchUp(entries.flatMap(({ moves }) => moves)));
    if (record.status) return true;
    if (this.#owned) return false;
    this.#attendant.offerWaits();
    this.#tellProgress(row.progress ?? {});
    const covered = [...record.waits.values()].filter(({ coverable, id }) => coverable && !this.#saidYes.has(id));
    if (this.#attendance.yes && !record.start.yes && covered.length > 0) {
      for (const { id } of covered) this.#saidYes.add(id);
      this.#postAside({ type: "yes" });
    }
    if (row.status === "running") {
      if (placement) await this.#checkWorkers(row);
      else if (!row.owned) await this.takeOver();
      return false;
    }
    const wakesInMs = [...record.waits.values()].reduce(
      (least, { kind, expires }) => (kind === "timer" ? Math.min(least, Date.parse(expires) - clock.now()) : least),
      Number.POSITIVE_INFINITY,
    );
    if (wakesInMs <= 0 && placement) await this.#checkWorkers(row);
    else if (wakesInMs <= runtimeLimits.staysMs && !placement && !row.owned) await this.takeOver();
    else if (wakesInMs <= runtimeLimits.staysMs) this.#heardAt = clock.elapsed();
    if (wakesInMs <= runtimeLimits.staysMs) return false;
    this.#heardAt = this.#sending.size > 0 ? this.#heardAt : clock.elapsed();
    const holdsCall = placement && row.owned && [...record.waits.values()].some(({ live }) => live);
    return !(this.#attendant.prompting || holdsCall || wasSending || this.#sending.size > 0);
  }

  #tellProgress(progress: Progress): void {
    for (const [step, report] of Object.entries(progress)) {
      if (!isDeepStrictEqual(report, this.#progress[step]))
        this.#attendant.tell({ type: "progress", run: this.#run, step, ...report });
    }
    this.#progress = progress;
  }

  /** The run as it stands on disk. */
  async show(options: ShowOptions = this.#attendance): Promise<Run> {
    const { store } = this.#site.orchestrator.services;
    const loop = this.#owned?.loop;
    const atHand = loop ? loop.isOnDisk && loop : this.#reader?.record.status && this.#reader;
    if (this.#problems.length === 0) return atHand ? atHand.show(options) : loadRun(store, this.#run, options);
    const lastSeen = (error: unknown): Run | Promise<never> => (loop ?? this.#reader)?.view() ?? Promise.reject(error);
    const run = await loadRun(store, this.#run, options).catch(lastSeen);
    if (hasEnded(run) && !loop) return run;
    const others = run.problems.filter(({ code }) => !this.#problems.some((known) => known.code === code));
    return { ...run, status: "running", problems: [...this.#problems, ...others] };
  }
}
