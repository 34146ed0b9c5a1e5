import type { RunUpdate } from "../journal/run.ts";
import type { Runner } from "../orchestrator/runner.ts";

/** `changed` only says that it is worth looking again. */
export type Change = Exclude<RunUpdate, { type: "changed" }> | { type: "changed"; run: string };
export type Listener = (change: Change) => void;

/** Tells listeners of changes to runs, whichever process makes them. */
export class Watchers {
  /** `seen` is how the last poll found the run. The first counts as a change, so that none is missed before it. */
  readonly #watched = new Map<string, { listeners: Set<Listener>; seen?: string }>();
  readonly #runner: Runner;
  #polling = false;

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  add(run: string, listener: Listener): () => void {
    const watched = this.#watched.get(run) ?? { listeners: new Set() };
    this.#watched.set(run, watched);
    watched.listeners.add(listener);
    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) this.#watched.delete(run);
    };
  }

  tell(change: Change): void {
    for (const listener of [...(this.#watched.get(change.run)?.listeners ?? [])]) listener(change);
  }

  /** Looks in the journals for changes to the runs that this process does not hold. */
  async poll(): Promise<void> {
    const runs = [...this.#watched.keys()].filter((run) => !this.#runner.held?.(run));
    if (this.#polling || runs.length === 0) return;
    this.#polling = true;
    try {
      for (const { run, length, status } of await this.#runner.journals.rows(runs)) {
        const watched = this.#watched.get(run);
        const seen = `${length} ${status}`;
        if (!watched || watched.seen === seen) continue;
        watched.seen = seen;
        this.tell({ type: "changed", run });
      }
    } finally {
      this.#polling = false;
    }
  }
}
