// Shares the thread and the disk among a process's runs: they step in the same slice of time, and commit together.
import { runtimeLimits } from "../limits/run.ts";
import type { Append, Committed, Posted, Store } from "../store/store.ts";
import type { Clock } from "./clock.ts";

/** The time that all the loops have in one turn of the event loop. */
export class Slice {
  readonly #clock: Clock;
  readonly #endsAt: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#endsAt = clock.elapsed() + runtimeLimits.sliceMs;
  }

  begin(): number {
    return this.#clock.elapsed();
  }

  /** Each loop gets a little time of its own, so that the first cannot starve the rest. */
  isOver(began = 0): boolean {
    const elapsed = this.#clock.elapsed();
    return elapsed > this.#endsAt && elapsed > began + runtimeLimits.sliceMinMs;
  }
}

export class Committer {
  readonly #store: Store;
  readonly #clock: Clock;
  #slice: Promise<Slice> | undefined;
  #group: { appends: Append[]; committed: Promise<Committed> } | undefined;

  constructor(store: Store, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  /** At the end of this turn of the event loop, when all that arrived in it is queued. */
  nextSlice(): Promise<Slice> {
    this.#slice ??= new Promise((resolve) =>
      this.#clock.soon(() => {
        this.#slice = undefined;
        resolve(new Slice(this.#clock));
      }),
    );
    return this.#slice;
  }

  /** Gives the run's unread messages, or nothing if the append was refused. */
  async commit(append: Append): Promise<Posted[] | undefined> {
    if (!this.#group) {
      const appends: Append[] = [];
      const committed = new Promise<void>((resolve) => this.#clock.soon(resolve)).then(() => {
        this.#group = undefined;
        return this.#store.commit(appends);
      });
      this.#group = { appends, committed };
    }
    this.#group.appends.push(append);
    const { refused, unread } = await this.#group.committed;
    return refused.includes(append.run) ? undefined : unread.filter(({ run }) => run === append.run);
  }
}
