// For a server with no workers: takes up the runs that were cut short, have a deadline due, or have a message.
import { serverLimits } from "../limits/server.ts";
import type { Orchestrator } from "./orchestrator.ts";

interface Log {
  resumed?(run: string): void;
  failed?(error: unknown, run?: string): void;
}

export class Sweeper {
  readonly #orchestrator: Orchestrator;
  readonly #log: Log;
  /** When to try again the runs that could not be carried on. */
  readonly #retryAt = new Map<string, number>();
  #timer?: NodeJS.Timeout;
  #stopped = false;

  constructor(orchestrator: Orchestrator, log: Log) {
    this.#orchestrator = orchestrator;
    this.#log = log;
    void this.#sweep();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  holdOff(run: string): void {
    this.#retryAt.set(run, performance.now() + serverLimits.resumeRetryMs);
  }

  async #sweep(): Promise<void> {
    try {
      for (const [run, at] of this.#retryAt) if (at <= performance.now()) this.#retryAt.delete(run);
      const rows = await this.#orchestrator.services.store.due();
      const due = rows.filter(({ run }) => !this.#retryAt.has(run) && !this.#orchestrator.owned(run));
      // Runs that keep dying together are taken up one a sweep, so that those which did no harm get further.
      const suspects = due.filter(({ crashes }) => crashes > 1).sort((a, b) => a.crashes - b.crashes);
      const others = due.filter(({ crashes }) => crashes <= 1).slice(0, serverLimits.sweepRuns);
      for (const { run } of [...others, ...suspects.slice(0, 1)]) if (!this.#stopped) await this.#takeUp(run);
    } catch (error) {
      if (!this.#stopped) this.#log.failed?.(error);
    }
    if (!this.#stopped) this.#timer = setTimeout(() => void this.#sweep(), serverLimits.sweepMs).unref();
  }

  async #takeUp(run: string): Promise<void> {
    try {
      if (await this.#orchestrator.takeOver(run, { probe: true, automatic: true })) this.#log.resumed?.(run);
    } catch (error) {
      this.holdOff(run);
      this.#log.failed?.(error, run);
    }
  }
}
