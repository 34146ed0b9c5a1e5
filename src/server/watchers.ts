import type { Run, RunUpdate } from "../runtime/run.ts";

export type Listener = (update: RunUpdate) => void;

/** Tells listeners of changes to runs, whichever process makes them. */
export class Watchers {
  readonly #watched = new Map<string, { listeners: Set<Listener>; length: number }>();
  readonly #lengthOf: (run: string) => number;
  readonly #read: (run: string) => Run;

  constructor(lengthOf: (run: string) => number, read: (run: string) => Run) {
    this.#lengthOf = lengthOf;
    this.#read = read;
  }

  add(run: string, listener: Listener): () => void {
    const watched = this.#watched.get(run) ?? { listeners: new Set(), length: this.#lengthOf(run) };
    this.#watched.set(run, watched);
    watched.listeners.add(listener);
    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) this.#watched.delete(run);
    };
  }

  tell(update: RunUpdate): void {
    for (const listener of [...(this.#watched.get(update.run)?.listeners ?? [])]) listener(update);
  }

  changed(run: string): void {
    this.tell({ type: "changed", run, current: () => this.#read(run) });
  }

  /** Looks in the store for changes to the runs that are not `isLive` in this process. */
  poll(isLive: (run: string) => boolean): void {
    for (const [run, watched] of this.#watched) {
      const length = isLive(run) ? watched.length : this.#lengthOf(run);
      if (length === watched.length) continue;
      watched.length = length;
      this.changed(run);
    }
  }
}
