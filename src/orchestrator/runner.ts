// Starts, resumes, answers and cancels runs, on either engine. The ways in know no more of an engine than this.
import type { Attachment } from "../common/file.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import type { Start } from "../journal/entry.ts";
import type { Attendance, Run, RunUpdate } from "../journal/run.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { Answerer } from "../policy/approvers.ts";
import type { Journals, Message, RunRow } from "../store/store.ts";
import { sleep } from "./clock.ts";
import { Follower, type Placement, type Site } from "./follower.ts";
import { openWait, prepareMessage } from "./inbox.ts";
import { Orchestrator } from "./orchestrator.ts";
import { hasEnded, loadRecord, loadRun, type ShowOptions } from "./reading.ts";
import type { RunLoop } from "./run-loop.ts";
import type { Services } from "./services.ts";
import { Sweeper } from "./sweeper.ts";
import { loadFile } from "./values.ts";

/** The config's `engine`. */
export interface EngineSettings {
  /** `HOST:PORT`. */
  temporal: string;
  /** A connection URL. */
  postgres: string;
  namespace: string;
  taskQueue: string;
  /** The host has functions or a guard in code, so only the workers of `taskQueue` can drive its runs. */
  hasCode?: boolean;
  apiKey?: string;
  /** For Temporal, as PEM. Absent: no TLS. Empty: TLS with the system's authorities. */
  tls?: { ca?: string; cert?: string; key?: string };
}

/** For logs, metrics and event streams. */
export interface Observer {
  /** Whatever it tells of, progress aside, can already be read from the journals. */
  update?(update: RunUpdate): void;
  /** This process stopped following a run: it ended, waits for a person, or could not be journalled. */
  released?(run: Run): void;
  /** The engine took up a run that was cut short, or had a deadline due. */
  resumed?(run: string): void;
  failed?(error: unknown, run?: string): void;
}

export interface Supervision {
  /** Runs that are being followed. */
  readonly active: number;
  /** Runs whose work would be cut short if this process ended now. */
  readonly busy: number;
  /** Takes up no more runs of its own accord. The observer still hears of those that are active. */
  windDown(): void;
}

/** A run that this process drives. It goes on changing, and is `closed` once it is let go. */
export type Held = Readonly<Pick<RunLoop, "record" | "resting" | "closed" | "lastEntry">>;

/** What came of several messages to one run. */
export interface Sent {
  /** Absent if every one was refused. */
  run?: Run;
  /** In the order of the messages: why each was refused, if it was. */
  problems: (Problem | undefined)[];
}

function problemIn(error: unknown): Problem {
  if (error instanceof ProblemError) return error.problems[0] as Problem;
  throw error;
}

const isAttended = ({ onUpdate, onWait, signal, yes }: Attendance): boolean =>
  Boolean(onUpdate || onWait || signal || yes);

/** `start`, `resume` and `send` resolve as `Attendance` says. Ids are whole, and of runs that exist. */
export class Runner {
  readonly journals: Journals;
  readonly orchestrator: Orchestrator;
  readonly #services: Services;
  readonly #placement: Placement | undefined;
  readonly #site: Site;
  readonly #answererOf: (user: string) => Answerer;
  readonly #following = new Set<Promise<unknown>>();
  /** Runs that the observer is being told of. */
  readonly #observed = new Map<string, Follower>();
  #observer?: Observer;
  #sweeper?: Sweeper;
  #nextRows?: { runs: Set<string>; rows: Promise<Map<string, RunRow>> };
  #closed = false;

  constructor(services: Services, answererOf: (user: string) => Answerer, placement?: Placement) {
    this.journals = services.store;
    this.orchestrator = new Orchestrator(services);
    this.#services = services;
    this.#answererOf = answererOf;
    this.#placement = placement;
    this.orchestrator.onUndo = (run) => void this.wake([run]);
    this.#site = {
      orchestrator: this.orchestrator,
      placement,
      nextRow: (run) => this.#nextRow(run),
      closed: () => this.#closed,
    };
  }

  /** Rejects if the user has started a run under `start.key`, and then nothing of this one is sent. */
  async start(start: Start, attendance: Attendance, attachments?: Attachment[]): Promise<Run> {
    return (await this.launch(start, attendance, attachments))();
  }

  /** As `start`, but it resolves once the run is on disk, with what gives its Run to a caller who wants one. */
  async launch(start: Start, attendance: Attendance, attachments?: Attachment[]): Promise<() => Promise<Run>> {
    const placement = this.#placement;
    if (placement) await placement.connect(); // First, so that a wrong address stores nothing.
    const follower = this.#follower(start.run, attendance);
    const owned = this.orchestrator.start(start, attachments, placement !== undefined);
    if (!placement) follower.attach(owned);
    const following = placement ? undefined : this.#follow(follower, attendance);
    following?.catch(() => {}); // If the run was never stored, that is reported below.
    await (placement ? owned.released : follower.nextCommit());
    if (!owned.loop.durable) throw await this.#notStored(start.run, owned.released);
    if (!placement) return () => (attendance.detached ? owned.loop.show(attendance) : (following as Promise<Run>));

    // It is stored, so it is not refused. The follower tries again, and so do the workers.
    if (this.#observer || isAttended(attendance)) await Promise.all([follower.open(), this.#observe(start.run)]);
    await placement.wake(start.run).catch(() => follower.wakeLater());
    const settled = this.#follow(follower, attendance);
    return () => (attendance.detached ? owned.loop.show(attendance) : (settled as Promise<Run>));
  }

  async #notStored(run: string, released: ReturnType<Orchestrator["start"]>["released"]): Promise<unknown> {
    const release = await released;
    if (release.why !== "failed") {
      const cause = "This idempotency key has already started a run.";
      return new ProblemError({ code: "KEY_REUSED", cause, remedy: "Use a new key for a new request." });
    }
    const { error } = release;
    if (!(error instanceof ProblemError && error.problems[0]?.code === "STORE_UNREACHABLE")) return error;
    const doubt = `If "hostproof runs" then lists ${run}, it was stored and carries on: do not run it again.`;
    return new ProblemError(error.problems.map((one) => ({ ...one, remedy: `${one.remedy} ${doubt}` })));
  }

  /** Follows a run that was asked for again, as its first caller did. One that was cut short carries on. */
  async join(id: string, attendance: Attendance): Promise<Run> {
    // A process that serves takes up by itself what was cut short.
    const isLeftAlone = attendance.detached && this.#observer !== undefined;
    if (isLeftAlone || hasEnded((await this.journals.row(id)) as RunRow)) return this.show(id, attendance);
    const follower = this.#follower(id, attendance);
    if (this.#placement) follower.wakeLater();
    else await follower.takeOver();
    const settled = this.#follow(follower, attendance);
    return attendance.detached ? this.show(id, attendance) : (settled as Promise<Run>);
  }

  async resume(id: string, attendance: Attendance): Promise<Run> {
    if (this.#placement) return this.send(id, { type: "resume" }, attendance);
    const follower = this.#follower(id, attendance);
    if (await follower.takeOver({ probe: true })) {
      const settled = this.#follow(follower, attendance);
      if (!attendance.detached) return settled as Promise<Run>;
      await follower.nextCommit();
      return follower.show();
    }
    if (hasEnded((await this.journals.row(id)) as RunRow)) return this.show(id, attendance);
    throw new ProblemError({
      code: "RUN_OWNED",
      cause: `Another process is running ${id}.`,
      remedy: `Leave it to that process, or stop it with "hostproof cancel ${id}".`,
    });
  }

  async send(id: string, message: Message, attendance: Attendance): Promise<Run> {
    const { run, problems } = await this.sendAll(id, [message], attendance);
    if (run) return run;
    throw new ProblemError(problems[0] as Problem);
  }

  /**
   * One user's messages, on one reading of the journal. Every message goes through the inbox, so two at once are heard
   * one after the other, and a wait takes only one.
   */
  async sendAll(id: string, given: readonly Message[], attendance: Attendance): Promise<Sent> {
    const follower = this.#follower(id, attendance, given[0]?.type === "answer" ? given[0].user : undefined);
    const record = await follower.open();
    const prepared = given.map((one) => {
      try {
        return prepareMessage(this.#services, record, one);
      } catch (error) {
        return problemIn(error);
      }
    });
    const refused = prepared.map((one) => ("code" in one ? one : undefined));
    if (refused.every(Boolean)) return { problems: refused };
    if (record.status) return { run: await this.show(id, attendance), problems: refused };
    await this.#placement?.connect();
    const observing = this.#placement && (await this.#observe(id));
    const post = async (message: Message): Promise<Problem | undefined> => {
      const asksToLookAgain = message.type === "answer" && openWait(record, message.wait)?.trust !== undefined;
      const problem = await follower.post(message).catch((error: unknown) => follower.excuse(error));
      // Taking a run up looks at the Registry again, which ends a wait for trust before its answer is read.
      return problem && !(asksToLookAgain && problem.code === "WAIT_CLOSED") ? problem : undefined;
    };
    const stopHearing = follower.hearSignal();
    const posting = Promise.allSettled(prepared.map((one) => ("code" in one ? one : post(one))));
    void observing?.lingerFor(posting);
    const posted = await posting.finally(stopHearing);
    const failed = posted.find((one) => one.status === "rejected");
    if (failed && posted.every((one) => one.status === "rejected" || one.value)) throw failed.reason;
    const problems = posted.map((one) => (one.status === "fulfilled" ? one.value : problemIn(one.reason)));
    if (problems.every(Boolean)) {
      // What fell due meanwhile must not be cut short by the caller's exit.
      if (!attendance.detached) await follower.untilAtRest();
      return { problems };
    }
    const settled = this.#follow(follower, attendance);
    return { run: await (attendance.detached ? follower.show() : settled), problems };
  }

  /** Has these runs read their inboxes, and does not follow them. One that cannot be woken now is found by a sweep. */
  async wake(runs: readonly string[]): Promise<void> {
    for (const run of runs) {
      const waking = this.#placement ? this.#placement.wake(run) : this.orchestrator.takeOver(run);
      await waking.catch((error: unknown) => this.#observer?.failed?.(error, run));
    }
  }

  async show(id: string, options: ShowOptions = {}): Promise<Run> {
    const loop = this.orchestrator.owned(id)?.loop;
    // Reading large values takes time, in which the loop could get ahead of the disk.
    const run = loop?.isOnDisk ? await loop.show(options) : undefined;
    return run && loop?.isOnDisk ? run : loadRun(this.journals, id, options);
  }

  /** Nothing if the run has no such file. */
  async file(id: string, hash: string): Promise<Uint8Array | undefined> {
    const { files } = this.held(id)?.record ?? (await loadRecord(this.journals, id));
    return files.has(hash) ? loadFile(this.#services, id, hash) : undefined;
  }

  /** Saves reading the journal, for a run that is in memory just as it is on disk. Only its waits are free of secrets. */
  held(id: string): Held | undefined {
    const loop = this.orchestrator.owned(id)?.loop;
    return loop?.isOnDisk ? loop : undefined;
  }

  #follower(id: string, attendance: Attendance & ShowOptions, user?: string): Follower {
    return new Follower(this.#site, id, attendance, ({ start }) => this.#answererOf(user ?? start.user));
  }

  /** Nothing for a caller who wants no more than to know that it is on disk. */
  #follow(follower: Follower, attendance: Attendance): Promise<Run> | undefined {
    if (attendance.detached && !isAttended(attendance)) return undefined;
    const settled = follower.follow(attendance.detached).then((run) => this.#followUndo(run, attendance));
    const over: Promise<unknown> = settled.catch(() => {}).then(() => this.#following.delete(over));
    this.#following.add(over);
    return settled;
  }

  /** A caller who waits for a run also waits for its undo, and is asked its questions. The signal that canceled it is spent. */
  async #followUndo(run: Run, { detached, yes, onWait }: Attendance): Promise<Run> {
    if (run.undoneBy !== undefined && !detached && !this.#closed)
      await this.join(run.undoneBy, { yes, onWait, valueBytesMax: 0 });
    return run;
  }

  /** All the runs that are followed from afar are looked at with one query. */
  async #nextRow(run: string): Promise<RunRow> {
    const { store, clock } = this.#services;
    if (!this.#nextRows) {
      const runs = new Set<string>();
      const rows = sleep(clock, runtimeLimits.followMs).then(async () => {
        this.#nextRows = undefined;
        return new Map((await store.rows([...runs])).map((row) => [row.run, row]));
      });
      this.#nextRows = { runs, rows };
    }
    this.#nextRows.runs.add(run);
    const row = (await this.#nextRows.rows).get(run);
    if (row) return row;
    throw new ProblemError({
      code: "RUN_UNKNOWN",
      cause: `Run ${run} is no longer in the store.`,
      remedy: "Restore it from a backup.",
    });
  }

  /**
   * For a process that serves. From now on, tells the observer of every run that this process starts, answers, cancels
   * or resumes, detached or not, until it rests or ends: each update once, and then `released` once.
   * An engine with no workers also takes up the runs that are due.
   */
  supervise(observer: Observer): Supervision {
    const { orchestrator } = this;
    const observed = this.#observed;
    this.#observer = observer;
    this.#sweeper?.stop();
    if (!this.#placement) {
      orchestrator.onOwn = (owned) =>
        this.#tellObserver(owned.loop.record.start.run, (follower) => follower.attach(owned));
      orchestrator.onTrouble = (error) => observer.failed?.(error);
      orchestrator.isWoken = true;
      this.#sweeper = new Sweeper(orchestrator, observer);
    }
    return {
      get active() {
        return observed.size;
      },
      get busy() {
        return orchestrator.loops.filter(({ resting, isOnDisk }) => !resting || !isOnDisk).length;
      },
      windDown: () => this.#sweeper?.stop(),
    };
  }

  /** For a run that a worker drives. */
  async #observe(id: string): Promise<Follower | undefined> {
    if (!this.#observer || this.#observed.has(id)) return this.#observed.get(id);
    const follower = this.#observerFollower(id);
    await follower.open();
    if (!this.#observed.has(id)) this.#report(id, follower);
    return this.#observed.get(id);
  }

  #observerFollower(id: string): Follower {
    return this.#follower(id, { brief: true, onUpdate: (update) => this.#observer?.update?.(update) });
  }

  #tellObserver(id: string, attach: (follower: Follower) => void): void {
    const follower = this.#observerFollower(id);
    attach(follower);
    this.#report(id, follower);
  }

  #report(id: string, follower: Follower): void {
    this.#observed.set(id, follower);
    const over = follower
      .observe()
      .then((run) => {
        if (run?.status === "running") this.#sweeper?.holdOff(id);
        if (run && !(this.#closed && this.#placement)) this.#observer?.released?.(run);
      })
      .catch((error: unknown) => this.#observer?.failed?.(error, id))
      .then(() => {
        if (this.#observed.get(id) === follower) this.#observed.delete(id);
        this.#following.delete(over);
      });
    this.#following.add(over);
  }

  /** Closes the store too. Unfinished runs stay in it, and those of workers go on without this process. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#sweeper?.stop();
    try {
      await this.orchestrator.close();
      await Promise.all(this.#following);
    } finally {
      await this.#services.tracer?.close();
      await Promise.allSettled([this.#placement?.close()]);
      await this.#services.store.close();
    }
  }
}
