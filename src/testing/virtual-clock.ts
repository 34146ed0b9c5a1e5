import type { Clock } from "../orchestrator/clock.ts";

interface Timer {
  at: number;
  fire(): void;
  isPoll: boolean;
}

/** A clock that stands still until it is moved. */
export class VirtualClock implements Clock {
  #now: number;
  readonly #timers = new Set<Timer>();

  constructor(now: number) {
    this.#now = now;
  }

  now(): number {
    return this.#now;
  }

  elapsed(): number {
    return this.#now;
  }

  after(ms: number, fire: () => void, kind?: "poll"): () => void {
    const timer = { at: this.#now + ms, fire, isPoll: kind === "poll" };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  soon(fire: () => void): void {
    setImmediate(fire);
  }

  /** When the first timer is due. Polls do not count, or a day would pass in a million steps. */
  next(): number {
    let first = Number.POSITIVE_INFINITY;
    for (const { at, isPoll } of this.#timers) if (!isPoll) first = Math.min(first, at);
    return first;
  }

  /** Fires the timers that are due by then, in their order. It never goes back. */
  moveTo(time: number): void {
    this.#now = Math.max(this.#now, time);
    const due = [...this.#timers].filter(({ at }) => at <= this.#now).sort((a, b) => a.at - b.at);
    for (const timer of due) if (this.#timers.delete(timer)) timer.fire();
  }
}
