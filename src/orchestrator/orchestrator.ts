// The runs that this process owns: starts their loops, takes runs over from the store, and brings them their messages.

import type { Attachment } from "../common/file.ts";
import { type Problem, ProblemError, problemsFrom } from "../common/problem.ts";
import type { Entry, Start } from "../journal/entry.ts";
import { Lister } from "../journal/listing.ts";
import { announcementsOfSetAside } from "../journal/notices.ts";
import { armedTimers, isAtWork, loadState } from "../journal/stored-state.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { Posted, Progress, RunRow } from "../store/store.ts";
import { RunMonitor } from "../verify/monitor.ts";
import { Committer } from "./committer.ts";
import { RunContext, restoreRecord } from "./context.ts";
import { isLasting } from "./deadlines.ts";
import { Filings } from "./ledger/filings.ts";
import { pagesOf, readPart } from "./reading.ts";
import { type Release, RunLoop } from "./run-loop.ts";
import type { Services } from "./services.ts";
import { Values } from "./values.ts";

/** A run that this process owns, until `released` resolves. */
export interface Owned {
  loop: RunLoop;
  released: Promise<Release>;
}

export interface TakeOver {
  /** Looks again at the writes in doubt. */
  probe?: boolean;
  /** Nobody asked for it, so a run that keeps killing its process is set aside. */
  automatic?: boolean;
}

const keepsCrashing = (run: string, crashes: number): Problem => ({
  code: "RUN_SET_ASIDE",
  cause: `The process that had run ${run} died ${crashes} times in a row, and the run got no further. It is set aside, in case it is the cause.`,
  remedy: `Look for what it needs too much of, such as memory. Then "hostproof resume ${run}" carries on, or "hostproof cancel ${run}" ends it.`,
});

export class Orchestrator {
  /** For the runs that start or are taken over from now on. Each loop keeps those that it began with. */
  services: Services;
  /** Told of each run that this process starts or takes over, before its loop has stepped. */
  onOwn?: (owned: Owned) => void;
  /** Told of the undo of a run that has ended here. It is stored, and has no owner yet. */
  onUndo?: (run: string) => void;
  /** Told when reading the inbox or renewing leases begins to fail. Both are tried again. */
  onTrouble?: (error: unknown) => void;
  /** Its runs are followed from other machines, so their progress goes to the store as it comes. */
  sharesProgress = false;
  /** Something takes its runs up again when they are due, so it need not keep one that sleeps. */
  isWoken = false;
  readonly #committer: Committer;
  readonly #owned = new Map<string, Owned & { progress: Progress }>();
  readonly #taking = new Map<string, Promise<Owned | undefined>>();
  /** By run: what calls off the next try at letting go of it. */
  readonly #leaving = new Map<string, () => void>();
  readonly #stopListening: (() => void)[] = [];
  #stopPolling?: () => void;
  #renewedAt = 0;
  #hasProgress = false;
  #failing = false;
  #closed = false;

  constructor(services: Services) {
    this.services = services;
    this.#committer = new Committer(services.store, services.clock);
    this.#listenTo(services);
  }

  #listenTo({ registry }: Services): void {
    const stop = registry.onChange((ids) => {
      for (const { loop } of this.#owned.values()) loop.executor.revalidate(ids);
    });
    this.#stopListening.push(stop);
  }

  /** They must have the same store and clock. */
  reconfigure(services: Services): void {
    if (services.registry !== this.services.registry) this.#listenTo(services);
    this.services = services;
  }

  owned(run: string): Owned | undefined {
    return this.#owned.get(run);
  }

  get loops(): RunLoop[] {
    return [...this.#owned.values()].map(({ loop }) => loop);
  }

  /** With `handOver`, only its first entry is stored. Whoever takes it over then takes stock, as after a crash. */
  start(start: Start, attachments: Attachment[] = [], handOver = false): Owned {
    const loop = RunLoop.create(this.services, this.#committer, start);
    const files = attachments.length > 0 ? attachments.map(({ file }) => file) : undefined;
    loop.pending.push({ event: { type: "requestReceived" }, facts: { start, files }, attachments });
    if (handOver) loop.stop();
    return this.#own(loop);
  }

  /** Takes over an unfinished run, unless a living process owns it. One that this process has is given as it is. */
  async takeOver(run: string, options: TakeOver = {}): Promise<Owned | undefined> {
    for (let mine = this.#owned.get(run); mine; mine = this.#owned.get(run)) {
      if (!mine.loop.closed) return mine;
      await mine.released;
    }
    if (this.#closed) return undefined;
    const taking = this.#taking.get(run) ?? this.#claim(run, options).finally(() => this.#taking.delete(run));
    this.#taking.set(run, taking);
    return taking;
  }

  async #claim(run: string, { probe = false, automatic }: TakeOver): Promise<Owned | undefined> {
    const { store } = this.services;
    const row = await store.claim(run);
    if (!row) return undefined;
    this.#leaving.get(run)?.();
    this.#leaving.delete(run);
    try {
      if (automatic && row.crashes >= runtimeLimits.crashesMax) throw new ProblemError(keepsCrashing(run, row.crashes));
      const loop = await this.#restore(row, probe);
      if (this.#closed) loop.stop();
      return this.#own(loop, automatic);
    } catch (error) {
      await this.#giveUp(run, error, automatic);
      throw error;
    }
  }

  /** With nobody to tell, a run is set aside, unless the fault is the store's and may pass. */
  async #giveUp(run: string, error: unknown, automatic = false): Promise<void> {
    const problems = problemsFrom(error);
    const lasts = automatic && !problems[0]?.code.startsWith("STORE_");
    const { store, notify, clock } = this.services;
    if (lasts && notify?.length) {
      // Its journal may be what is wrong.
      const [first] = await readPart(store, run, 0, 1).catch(() => []);
      await store.outbox.add(announcementsOfSetAside(notify, run, first?.facts?.start, clock.now())).catch(() => {});
    }
    await this.#leave(run, lasts ? problems : undefined);
  }

  /** Tries until the store takes it: for as long as this process lives and seems to have the run, no other will take it up. */
  async #leave(run: string, trouble: Problem[] | undefined): Promise<void> {
    const { store, clock } = this.services;
    this.#leaving.delete(run);
    try {
      await store.leave(run, trouble);
    } catch {
      const again = (): void => void this.#leave(run, trouble);
      if (!this.#closed) this.#leaving.set(run, clock.after(runtimeLimits.renewMs, again, "poll"));
    }
  }

  /** Loads the kernel's state from its stored records. Nothing is decided again. */
  async #restore(row: RunRow, probe: boolean): Promise<RunLoop> {
    const { services } = this;
    const { store, registry, clock } = services;
    const entries: Entry[] = [];
    const lister = new Lister();
    let monitor: RunMonitor | undefined;
    let violation: Problem | undefined;
    for await (const page of pagesOf(store, row)) {
      monitor ??= new RunMonitor(page[0]?.facts?.start as Start);
      for (const entry of page) {
        violation = monitor.observe(entry.event, entry.moves) ?? violation;
        lister.add(entry);
        entries.push(entry);
      }
    }
    const values = new Values(services, row.run);
    const record = await restoreRecord(values, entries);
    const state = loadState(entries);
    // A capability may have been trusted on another machine while the run rested.
    await registry.discover(record.start.user, []);
    const unread = await store.unread([row.run]);

    const context = new RunContext(services, record, values);
    const loop = new RunLoop(context, this.#committer, {
      state,
      monitor: monitor as RunMonitor,
      lister,
      filings: await Filings.of(record, entries, values, this.services.sealer),
      seq: row.length,
      head: row.head,
    });
    for (const [task, timer] of armedTimers(state)) {
      const expires = isLasting(timer) ? record.expiries.get(task) : undefined;
      loop.executor.arm(task, timer, clock.now(), expires === undefined ? undefined : Date.parse(expires));
    }
    if (violation) loop.executor.halt(violation);
    await loop.ledger.restore(entries);
    const cutShort = isAtWork(state) || loop.ledger.mayHaveLostClaims(row.status === "running");
    recover(loop, cutShort, probe || unread.some(({ message }) => message.type === "resume"), unread);
    return loop;
  }

  #own(loop: RunLoop, automatic = false): Owned {
    const { run } = loop.record.start;
    if (this.isWoken) loop.staysMs = runtimeLimits.wokenStaysMs;
    const released = loop.run().then(async (release) => {
      if (release.why === "ended") this.services.tracer?.ended(run);
      if (release.why === "failed" && loop.durable) await this.#giveUp(run, release.error, automatic);
      if (release.why === "ended" && loop.record.undoneBy) this.onUndo?.(loop.record.undoneBy);
      this.#owned.delete(run);
      if (this.#owned.size === 0) this.#poll(false);
      return release;
    });
    const owned = { loop, released, progress: {} as Progress };
    loop.listeners.add({
      committed(moves) {
        for (const move of moves)
          if (move.type === "result") delete owned.progress[loop.record.tasks[move.task]?.spec.id ?? ""];
      },
      progress: (step, report) => {
        owned.progress[step] = report;
        this.#hasProgress = true;
      },
    });
    this.#owned.set(run, owned);
    if (!this.#stopPolling) {
      this.#renewedAt = this.services.clock.elapsed();
      this.#poll(true);
    }
    this.onOwn?.(owned);
    return owned;
  }

  #poll(on: boolean): void {
    this.#stopPolling?.();
    this.#stopPolling = on
      ? this.services.clock.after(runtimeLimits.inboxPollMs, () => void this.#look(), "poll")
      : undefined;
  }

  /** Reads the inbox, and shows other processes that this one lives. */
  async #look(): Promise<void> {
    const { store, clock } = this.services;
    const polling = this.#stopPolling;
    try {
      const runs = [...this.#owned].filter(([, { loop }]) => loop.durable && !loop.closed);
      for (const posted of await store.unread(runs.map(([run]) => run)))
        this.#owned.get(posted.run)?.loop.deliver([posted]);
      if (clock.elapsed() - this.#renewedAt >= runtimeLimits.renewMs || (this.#hasProgress && this.sharesProgress)) {
        [this.#renewedAt, this.#hasProgress] = [clock.elapsed(), false];
        const lost = await store.renew(runs.map(([run, { progress }]) => ({ run, progress })));
        // One that is letting go of its own accord is closed by now. Any other learns of its rival from this commit.
        for (const [run, { loop }] of runs) if (lost.includes(run) && !loop.closed) loop.stop();
      }
      this.#failing = false;
    } catch (error) {
      if (!this.#failing) this.onTrouble?.(error);
      this.#failing = true;
    }
    if (this.#stopPolling === polling) this.#poll(true);
  }

  /** Commits what has been heard, and leaves every run as it stands, to be resumed. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const stop of [...this.#stopListening, ...this.#leaving.values()]) stop();
    for (const { loop } of this.#owned.values()) loop.stop();
    await Promise.allSettled(this.#taking.values());
    await Promise.all([...this.#owned.values()].map(({ released }) => released));
  }
}

/** Queues what a loaded run hears first. `cutShort`: its last owner died with work in hand. */
function recover(loop: RunLoop, cutShort: boolean, probe: boolean, unread: readonly Posted[]): void {
  const { executor, pending, record } = loop;
  const cancels = unread.filter(({ message }) => message.type === "cancel");
  const suspend = (suspended: boolean): void => pending.pushLazy(() => void Object.assign(executor, { suspended }));
  executor.revalidate();
  if (cutShort) {
    // Whatever forbids a send is heard before the kernel takes stock and sends its probes.
    suspend(true);
    executor.expireOverdue(["approval", "request"]);
    loop.deliver(cancels);
    suspend(false);
  }
  const canProbe = [...record.waits.values()].some(
    ({ kind, trust, earlier }) => (kind === "outcome" && !earlier) || trust !== undefined,
  );
  if (cutShort || (probe && canProbe && cancels.length === 0)) pending.push({ event: { type: "recovered", probe } });
  loop.ledger.answerSettled();
  // An event is in the inbox only if it came in time, however late it is read.
  if (cancels.length === 0) loop.deliver(unread.filter(({ message }) => message.type === "event"));
  executor.expireOverdue();
  loop.deliver(unread);
  if (loop.yes) {
    // Its owner may have died between asking for an approval and giving it.
    loop.yes = false;
    loop.giveYes();
  }
  pending.wake();
}
