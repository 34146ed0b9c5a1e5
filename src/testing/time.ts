// Moves the virtual clock, and only while the host has nothing to do but wait for it.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Orchestrator } from "../orchestrator/orchestrator.ts";
import type { RunLoop } from "../orchestrator/run-loop.ts";
import { VirtualClock } from "./virtual-clock.ts";

/** Work passes from one part of the host to the next within a turn or two of the event loop. */
const quietTurns = 3;

const isQuiet = (loop: RunLoop): boolean =>
  loop.isOnDisk && loop.pending.size === 0 && (loop.resting || loop.record.phase === "executing");

const isPausing = ({ resting, executor, staysMs }: RunLoop): boolean =>
  !resting || executor.deadlines.hasTimerWithin(staysMs);

export class Time {
  readonly clock: VirtualClock;
  /** When each run that rests is next due. */
  readonly dueAt = new Map<string, number>();
  /** Work in hand that takes real time, and no virtual time. */
  #working = 0;

  constructor(now: number) {
    this.clock = new VirtualClock(now);
  }

  /** The clock stands still until `work` is over. */
  async during<T>(work: () => T): Promise<Awaited<T>> {
    this.#working += 1;
    try {
      return await work();
    } finally {
      this.#working -= 1;
    }
  }

  /** Within `during`: lets the clock move on by `ms`. Rejects if `signal` aborts first. */
  sleep(ms: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const end = (): void => {
        this.#working += 1;
        callOff();
        signal.removeEventListener("abort", end);
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      const callOff = this.clock.after(ms, end);
      signal.addEventListener("abort", end);
      this.#working -= 1;
    });
  }

  /** Resolves once only the clock can move the host on, or `isOver`. */
  async #quiet(orchestrator: Orchestrator, isOver = (): boolean => false): Promise<void> {
    for (let turns = 0; turns < quietTurns && !isOver(); ) {
      await nextTurn();
      turns = this.#working <= 0 && orchestrator.loops.every(isQuiet) ? turns + 1 : 0;
    }
  }

  /** Skips each pause, such as a back-off or a short sleep, that `work` would wait out. */
  async skipThrough<T>(orchestrator: Orchestrator, work: Promise<T>): Promise<T> {
    let isOver = false;
    const end = (): boolean => (isOver = true);
    work.then(end, end);
    while (!isOver) {
      await this.#quiet(orchestrator, () => isOver);
      const needed = orchestrator.loops.some(isPausing) ? this.clock.next() : Number.POSITIVE_INFINITY;
      if (!isOver && Number.isFinite(needed)) this.clock.moveTo(needed);
      // It waits for the test's own code, such as an `onWait`.
      else if (!isOver) await sleep(1);
    }
    return work;
  }

  /** Does what a server would do until then. `tend` is its other work, which is done at each stop of the clock. */
  async passUntil(orchestrator: Orchestrator, end: number, tend: () => Promise<void>): Promise<void> {
    for (;;) {
      await this.#quiet(orchestrator);
      const due = await orchestrator.services.store.due();
      for (const { run } of due) await orchestrator.takeOver(run, { probe: true, automatic: true });
      if (due.length > 0) continue;
      await this.skipThrough(orchestrator, tend());
      let next = this.clock.next();
      for (const at of this.dueAt.values()) if (at > this.clock.now()) next = Math.min(next, at);
      if (next > end && this.clock.now() >= end) return;
      this.clock.moveTo(Math.min(next, end));
    }
  }
}
