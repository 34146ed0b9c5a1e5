// Runs as a service sees them: started for a user, never awaited, and shown only to those who may see them.
// The HTTP API, the A2A agent and the MCP server are all ways in to this. Refusals are `ProblemError`s.
import { setTimeout as sleep } from "node:timers/promises";
import { canonical, type Json } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import type { Engine } from "../host.ts";
import type { RunOptions } from "../host-types.ts";
import { serverLimits } from "../limits/server.ts";
import { sha256 } from "../runtime/journal/chain.ts";
import type { LiveRun } from "../runtime/live-run.ts";
import { readRun } from "../runtime/reading.ts";
import type { Run, RunUpdate } from "../runtime/run.ts";
import type { Store } from "../runtime/store.ts";
import { approverView, owns, unknownRun } from "./access.ts";
import { Inbox, readPart } from "./listing.ts";
import { refusal } from "./refusal.ts";
import { type Listener, Watchers } from "./watchers.ts";

/** For logs and metrics. */
export interface Observer {
  update?(update: RunUpdate): void;
  /** This process let go of a run: it ended, waits for a person, or could not be journalled. */
  released?(run: Run): void;
  resumed?(run: string): void;
  failed?(error: unknown, run?: string): void;
}

export interface Started {
  run: Run;
  /** The idempotency key had been used, so this is the run that it started then. */
  repeated: boolean;
}

function askedHash({ request, playbook, plan, inputs = {}, session, dryRun = false }: RunOptions): string {
  return sha256(canonical({ request, playbook, plan, inputs, session, dryRun } as unknown as Json));
}

export class RunService {
  readonly host: Engine;
  readonly store: Store;
  readonly inbox: Inbox;
  readonly #observer: Observer;
  readonly #watchers: Watchers;
  readonly #live = new Set<LiveRun>();
  /** When to try again the runs that could not be taken up. */
  readonly #retryAt = new Map<string, number>();
  readonly #timer: NodeJS.Timeout;
  readonly #resumes: boolean;
  #starting = 0;
  #draining = false;

  /** With `resumes`, it takes up every run that was cut short or has a deadline due, now and from now on. */
  constructor(host: Engine, { observer = {}, resumes = true }: { observer?: Observer; resumes?: boolean } = {}) {
    this.host = host;
    this.store = host.runtime.services.store;
    this.#observer = observer;
    this.#resumes = resumes;
    this.inbox = new Inbox(host.runtime);
    this.#watchers = new Watchers(
      (run) => this.store.row(run)?.length ?? 0,
      (run) => this.#read(run),
    );
    host.runtime.onOwn = (run) => this.#adopt(run);
    this.#timer = setInterval(() => this.#sweep(), serverLimits.sweepMs).unref();
    this.#sweep();
  }

  /** Runs at work in this process. */
  get active(): number {
    return this.#live.size;
  }

  get draining(): boolean {
    return this.#draining;
  }

  /** Resolves once the request is on disk. A user's `key` starts one run, for good. */
  async start(user: string, options: RunOptions, key?: string): Promise<Started> {
    const keyed = key === undefined ? undefined : { id: sha256(key), asked: askedHash(options) };
    const earlier = keyed && this.#repeat(user, keyed);
    if (earlier) return earlier;
    this.#checkAccepting();
    if (this.active + this.#starting >= serverLimits.runsActive)
      throw refusal("LIMIT_RUNS", `${serverLimits.runsActive} runs are at work already.`, "Try again shortly.");
    this.#starting += 1;
    try {
      return { run: await this.host.run({ ...options, user, key: keyed, detached: true }), repeated: false };
    } catch (error) {
      // Of two requests that race with one key, the store takes the first, and nothing of the other is sent.
      const winner = keyed && this.#repeat(user, keyed);
      if (winner) return winner;
      throw error;
    } finally {
      this.#starting -= 1;
    }
  }

  #repeat(user: string, key: { id: string; asked: string }): Started | undefined {
    const run = this.store.keyed(user, key.id);
    if (run === undefined) return undefined;
    if (readPart(this.store, run, 0, 1)[0]?.facts?.start?.key?.asked === key.asked)
      return { run: this.#read(run), repeated: true };
    const cause = `This idempotency key started run ${run}, which asked for something else.`;
    throw refusal("KEY_REUSED", cause, "Use a new key for a new request.");
  }

  /** The user's own run, or of another's just the approvals addressed to them. */
  get(user: string, id: string): Run {
    const row = this.store.row(id);
    if (!row) throw unknownRun(id);
    if (owns(user, row.user)) return this.#read(id);
    const open = row.status === "running" || row.status === "waiting";
    const view = open ? approverView(user, this.#read(id)) : undefined;
    if (!view?.waiting.length) throw unknownRun(id);
    return view;
  }

  checkOwner(user: string, id: string): void {
    const row = this.store.row(id);
    if (!row || !owns(user, row.user)) throw unknownRun(id);
  }

  /** Tells of each change from now on, until the returned function is called. Of another process's, only `changed`. */
  watch(user: string, id: string, listener: Listener): () => void {
    this.checkOwner(user, id);
    return this.#watchers.add(id, listener);
  }

  /** Resolves once the run has ended or only waits for a person, or else as it stands when `signal` aborts. */
  async rested(user: string, id: string, signal?: AbortSignal): Promise<Run> {
    let wake = (): void => {};
    const nudge = (): void => wake();
    const stop = this.watch(user, id, nudge);
    signal?.addEventListener("abort", nudge);
    try {
      while (!signal?.aborted && this.store.row(id)?.status === "running") {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      return this.#read(id);
    } finally {
      stop();
      signal?.removeEventListener("abort", nudge);
    }
  }

  /** Resolves once the answer is on disk. */
  async answer(
    user: string,
    id: string,
    wait: string,
    value: Json,
    options?: Parameters<Engine["answer"]>[3],
  ): Promise<Run> {
    const seen = this.get(user, id);
    const own = owns(user, seen.user);
    if (!own && !seen.waiting.some((open) => open.id === wait))
      throw refusal("ANSWER_FORBIDDEN", "That wait is not addressed to you.", "Answer one that your inbox lists.");
    this.#checkAccepting();
    const run = await this.host.answer(id, wait, value, { ...options, user, detached: true });
    return own ? run : approverView(user, run);
  }

  /** Resolves once the cancel is on disk. Calls in flight may take longer to settle. */
  async cancel(user: string, id: string, step?: string): Promise<Run> {
    if (!owns(user, this.get(user, id).user))
      throw refusal("FORBIDDEN", "Only the user who started a run can cancel it.", "You can refuse its approval.");
    return await this.host.cancel(id, step, { detached: true });
  }

  /** Takes no new work, and waits for what is in flight. Returns how many runs are left for the next start. */
  async drain(signal: AbortSignal): Promise<number> {
    this.#draining = true;
    const busy = (): number => [...this.#live].filter(({ driver }) => !driver.resting).length + this.#starting;
    while (busy() > 0 && !signal.aborted) await sleep(20);
    return busy();
  }

  /** Stops its timer. The host stays open. */
  close(): void {
    this.#draining = true;
    clearInterval(this.#timer);
  }

  #checkAccepting(): void {
    if (this.#draining) throw refusal("DRAINING", "This host is shutting down.", "Try again once it is back.");
  }

  #read(id: string): Run {
    const live = this.host.runtime.live(id);
    // With a batch in hand, its memory is ahead of the disk, and a crash would take back what was shown.
    return live && !live.driver.hasBatch ? live.driver.view() : readRun(this.host.runtime.services, id);
  }

  #adopt(live: LiveRun): void {
    this.#live.add(live);
    live.attend({
      onUpdate: (update) => {
        this.#observer.update?.(update);
        this.#watchers.tell(update);
      },
    });
    void live.settled
      .catch(() => undefined) // Whoever started or resumed it gets the error.
      .then((run) => {
        this.#live.delete(live);
        if (!run) return;
        if (run.status === "running") this.#retryAt.set(live.id, Date.now() + serverLimits.resumeRetryMs);
        this.#observer.released?.(run);
        this.#watchers.tell({ type: "changed", run: live.id, current: () => run });
      })
      .catch((error: unknown) => this.#observer.failed?.(error, live.id));
  }

  #sweep(): void {
    try {
      this.#watchers.poll((run) => this.host.runtime.live(run) !== undefined);
      if (!this.#resumes || this.#draining) return;
      for (const [run, at] of this.#retryAt) if (at <= Date.now()) this.#retryAt.delete(run);
      const due = this.store.due().filter((run) => !this.#retryAt.has(run));
      for (const run of due.slice(0, serverLimits.sweepRuns)) void this.#resume(run);
    } catch (error) {
      this.#observer.failed?.(error);
    }
  }

  async #resume(run: string): Promise<void> {
    try {
      await this.host.resume(run, { detached: true });
      this.#observer.resumed?.(run);
    } catch (error) {
      if (error instanceof ProblemError && error.problems[0]?.code === "RUN_OWNED") return;
      this.#retryAt.set(run, Date.now() + serverLimits.resumeRetryMs);
      this.#observer.failed?.(error, run);
    }
  }
}
