// Reports on every run that this process owns, and takes up those that were cut short or have a deadline due.
import { ProblemError } from "../common/problem.ts";
import { serverLimits } from "../limits/server.ts";
import { resume } from "./control.ts";
import type { LiveRun } from "./live-run.ts";
import type { Observer, Supervision } from "./runner.ts";
import type { Runtime } from "./runtime.ts";

export class Supervisor implements Supervision {
  readonly #runtime: Runtime;
  readonly #observer: Observer;
  readonly #live = new Set<LiveRun>();
  /** When to try again the runs that could not be taken up. */
  readonly #retryAt = new Map<string, number>();
  readonly #timer: NodeJS.Timeout;

  constructor(runtime: Runtime, observer: Observer) {
    this.#runtime = runtime;
    this.#observer = observer;
    runtime.onOwn = (run) => this.#adopt(run);
    this.#timer = setInterval(() => this.#sweep(), serverLimits.sweepMs).unref();
    this.#sweep();
  }

  get active(): number {
    return this.#live.size;
  }

  get busy(): number {
    return [...this.#live].filter(({ driver }) => !driver.resting).length;
  }

  windDown(): void {
    clearInterval(this.#timer);
  }

  #adopt(live: LiveRun): void {
    this.#live.add(live);
    live.attend({ onUpdate: (update) => this.#observer.update?.(update) });
    void live.settled
      .catch(() => undefined) // Whoever started or resumed it gets the error.
      .then((run) => {
        this.#live.delete(live);
        if (!run) return;
        if (run.status === "running") this.#retryAt.set(live.id, Date.now() + serverLimits.resumeRetryMs);
        this.#observer.released?.(run);
      })
      .catch((error: unknown) => this.#observer.failed?.(error, live.id));
  }

  #sweep(): void {
    try {
      for (const [run, at] of this.#retryAt) if (at <= Date.now()) this.#retryAt.delete(run);
      const due = this.#runtime.services.store.due().filter((run) => !this.#retryAt.has(run));
      for (const run of due.slice(0, serverLimits.sweepRuns)) void this.#resume(run);
    } catch (error) {
      this.#observer.failed?.(error);
    }
  }

  async #resume(run: string): Promise<void> {
    try {
      await resume(this.#runtime, run, { detached: true });
      this.#observer.resumed?.(run);
    } catch (error) {
      if (error instanceof ProblemError && error.problems[0]?.code === "RUN_OWNED") return;
      this.#retryAt.set(run, Date.now() + serverLimits.resumeRetryMs);
      this.#observer.failed?.(error, run);
    }
  }
}
