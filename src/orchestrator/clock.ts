/** Time as the runtime sees it, so that the simulator can drive the real runtime. */
export interface Clock {
  now(): number;
  /** Returns the way to call it off. */
  after(ms: number, then: () => void): () => void;
  /** At the end of this turn of the event loop. */
  soon(then: () => void): void;
}

export const systemClock: Clock = {
  now: Date.now,
  after(ms, then) {
    const timer = setTimeout(then, ms);
    return () => clearTimeout(timer);
  },
  soon: setImmediate,
};
