import { clusterLimits } from "../../limits/cluster.ts";
import type { Postgres } from "../../store/postgres/database.ts";
import { type Pulse, pulsesOf } from "../../store/postgres/pulse.ts";

interface Waiter {
  run: string;
  resolve(pulse: Pulse): void;
  reject(error: unknown): void;
}

/** Looks at all the runs that a client follows with one query. */
export class Lookout {
  readonly #database: Postgres;
  #waiters: Waiter[] = [];

  constructor(database: Postgres) {
    this.#database = database;
  }

  /** How the run stands at the next look, which begins after this call. */
  next(run: string): Promise<Pulse> {
    if (this.#waiters.length === 0) setTimeout(() => void this.#look(), clusterLimits.pollMs);
    return new Promise((resolve, reject) => this.#waiters.push({ run, resolve, reject }));
  }

  async #look(): Promise<void> {
    const waiters = this.#waiters;
    this.#waiters = [];
    try {
      const pulses = await pulsesOf(this.#database, [...new Set(waiters.map(({ run }) => run))]);
      const byRun = new Map(pulses.map((pulse) => [pulse.run, pulse]));
      for (const { run, resolve, reject } of waiters) {
        const pulse = byRun.get(run);
        if (pulse) resolve(pulse);
        else reject(new Error(`Run ${run} is no longer in the database.`));
      }
    } catch (error) {
      for (const { reject } of waiters) reject(error);
    }
  }
}
