/** Time as the orchestrator sees it, so that the simulator can drive the real loop. */
export interface Clock {
  /** The date, in milliseconds since 1970. It can be set back, so it serves only for what must outlast the process. */
  now(): number;
  /** Milliseconds that only ever grow. */
  elapsed(): number;
  /** Returns the way to call it off. A `poll` is set again and again, and no run is waiting for its time. */
  after(ms: number, then: () => void, kind?: "poll"): () => void;
  /** At the end of this turn of the event loop. */
  soon(then: () => void): void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  after(ms, then) {
    const timer = setTimeout(then, ms);
    return () => clearTimeout(timer);
  },
  soon: setImmediate,
};

export const sleep = (clock: Clock, ms: number): Promise<void> => new Promise((resolve) => clock.after(ms, resolve));
