// Long computations that can share the thread. Each is a generator, which yields wherever it may be paused.
import { runtimeLimits } from "../limits/run.ts";

export type Pausable<T> = Generator<void, T>;

export const yieldThread = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

export function inOneGo<T>(work: Pausable<T>): T {
  for (;;) {
    const next = work.next();
    if (next.done) return next.value;
  }
}

/** For work with few pauses, and long stages between them. */
export async function inTurns<T>(work: Pausable<T>): Promise<T> {
  for (;;) {
    const next = work.next();
    if (next.done) return next.value;
    await yieldThread();
  }
}

/** Reading the clock at every pause would cost more than the work between two of them. */
const pausesPerLook = 64;

/** A short computation never gives up the thread. */
export async function inSlices<T>(work: Pausable<T>): Promise<T> {
  let endsAt = performance.now() + runtimeLimits.sliceMs;
  for (let pauses = 1; ; pauses++) {
    const next = work.next();
    if (next.done) return next.value;
    if (pauses % pausesPerLook !== 0 || performance.now() < endsAt) continue;
    await yieldThread();
    endsAt = performance.now() + runtimeLimits.sliceMs;
  }
}
