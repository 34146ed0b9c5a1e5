// The runs that this process owns: one commit for all of them each turn, and their inbox.

import type { Entry, Start } from "../journal/entry.ts";
import type { Run } from "../journal/run.ts";
import { runtimeLimits } from "../limits/run.ts";
import { readEntries } from "./dialogue.ts";
import { type Holder, LiveRun, type Mail } from "./live-run.ts";
import { readRun } from "./reading.ts";
import type { Services } from "./services.ts";
import { problemsFrom } from "./work/failure.ts";

export class Runtime {
  readonly services: Services;
  /** Told of each run that this process starts or takes over, before anything of it is heard. */
  onOwn?: (run: LiveRun) => void;
  readonly #live = new Map<string, LiveRun>();
  readonly #awake = new Set<LiveRun>();
  readonly #stopListening: () => void;
  #stopPolling?: () => void;
  #renewedAt = 0;

  readonly #holder: Holder = {
    wake: (run) => {
      if (this.#live.get(run.id) !== run) return;
      if (this.#awake.size === 0) this.services.clock.soon(() => this.#commit());
      this.#awake.add(run);
    },
    crash: (run, error) => this.#abandon(run, error),
  };

  constructor(services: Services) {
    this.services = services;
    this.#stopListening = services.registry.onChange((ids) => {
      for (const run of this.#live.values()) run.driver.revalidate(ids);
    });
  }

  live(run: string): LiveRun | undefined {
    return this.#live.get(run);
  }

  start(start: Start): LiveRun {
    const safe = this.services.secrets.redact(start);
    const run = this.#own(safe, this.services.clock.now());
    run.driver.hear({ event: { type: "requestReceived" }, facts: { start: safe } });
    return run;
  }

  /** Takes over an unfinished run, unless a living process owns it. */
  takeOver(id: string, probe: boolean): LiveRun | undefined {
    const { store } = this.services;
    const mine = this.#live.get(id);
    if (mine || !store.claim(id)) return mine;
    let run: LiveRun | undefined;
    try {
      const { entries, head } = readEntries(store, id);
      const first = entries[0] as Entry;
      run = this.#own(first.facts?.start as Start, first.at);
      run.restore(entries, head, this.#mail().get(id) ?? [], probe);
      return run;
    } catch (error) {
      if (run) this.#release(run, { error });
      store.leave(id);
      throw error;
    }
  }

  #own(start: Start, startedAt: number): LiveRun {
    const run = new LiveRun(this.services, this.#holder, start, startedAt);
    this.#live.set(run.id, run);
    if (!this.#stopPolling) this.#poll();
    this.onOwn?.(run);
    return run;
  }

  #release(run: LiveRun, outcome: Parameters<LiveRun["settle"]>[0]): void {
    this.#live.delete(run.id);
    this.#awake.delete(run);
    run.settle(outcome);
    if (this.#live.size > 0) return;
    this.#stopPolling?.();
    this.#stopPolling = undefined;
  }

  #commit(): void {
    const runs = [...this.#awake];
    const batches = runs.map((run) => run.takeBatch());
    for (const run of runs) this.#awake.delete(run);
    if (this.#awake.size > 0) this.services.clock.soon(() => this.#commit());
    const appends = runs
      .map((run, position) => (this.#owns(run) ? batches[position]?.append : undefined))
      .filter((append) => append !== undefined);
    let fenced: string[];
    try {
      fenced = appends.length > 0 ? this.services.store.commit(appends) : [];
    } catch (error) {
      for (const run of runs) this.#abandon(run, error);
      return;
    }
    runs.forEach((run, position) => {
      if (!this.#owns(run)) return;
      if (fenced.includes(run.id)) this.#release(run, {});
      else this.#carryOn(run, batches[position]);
    });
  }

  #owns(run: LiveRun): boolean {
    return this.#live.get(run.id) === run;
  }

  #carryOn(run: LiveRun, batch: ReturnType<LiveRun["takeBatch"]>): void {
    run.committed(batch);
    // V8 may have tenured the batch, which would then keep these from dying young.
    if (batch) batch.append.links.length = batch.moves.length = 0;
    if (batch?.append.leave) this.services.tracer?.ended(run.id);
    if (!this.#owns(run) || !run.idle) return;
    try {
      if (!batch?.append.leave) this.services.store.leave(run.id);
      this.#release(run, { run: run.driver.view() });
    } catch (error) {
      this.#abandon(run, error);
    }
  }

  /** The journal cannot be kept, so nothing more is sent. The run is left as the disk has it, to be resumed. */
  #abandon(run: LiveRun, error: unknown): void {
    if (!this.#owns(run)) return;
    if (!run.durable) {
      this.#release(run, { error });
      return;
    }
    let view: Run;
    try {
      view = readRun(this.services, run.id);
    } catch {
      view = run.driver.view();
    }
    const problems = problemsFrom(error).map((problem) => ({
      ...problem,
      remedy: `${problem.remedy} Then carry on with "hostproof resume ${run.id}", and do not run the request again.`,
    }));
    this.#release(run, { run: { ...view, status: "running", problems: [...problems, ...view.problems] } });
    try {
      this.services.store.leave(run.id);
    } catch {
      // Another process can still take it once this one has exited.
    }
  }

  #mail(): Map<string, Mail[]> {
    const mail = new Map<string, Mail[]>();
    for (const { run, ...letter } of this.services.store.inbox()) mail.set(run, [...(mail.get(run) ?? []), letter]);
    return mail;
  }

  readInbox(): void {
    for (const [id, letters] of this.#mail()) this.#live.get(id)?.deliver(letters);
  }

  #poll(): void {
    const { clock, store } = this.services;
    this.#stopPolling = clock.after(runtimeLimits.inboxPollMs, () => {
      this.#poll();
      try {
        this.readInbox();
        if (clock.now() - this.#renewedAt < runtimeLimits.leaseMs / 3) return;
        this.#renewedAt = clock.now();
        store.renewLeases();
      } catch (error) {
        for (const run of [...this.#live.values()]) this.#abandon(run, error);
      }
    });
  }

  /** Commits what has been heard, and leaves every run as it stands, to be resumed. */
  close(): void {
    this.#stopListening();
    for (const run of this.#live.values()) run.driver.stop();
    this.#commit();
    for (const run of [...this.#live.values()]) {
      this.#release(run, { run: readRun(this.services, run.id) });
      this.services.store.leave(run.id);
    }
  }
}
