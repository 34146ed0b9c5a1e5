// Follows a run for a caller that holds a stream open.

import type { RunStatus } from "../../journal/run.ts";
import { peerLimits } from "../../limits/peers.ts";
import type { RunRow } from "../../store/store.ts";
import type { RunService } from "../service.ts";
import type { Change } from "../watchers.ts";

export interface Tick {
  status: RunStatus;
  /** Of the journal. */
  length: number;
  /** The latest thing that a step did since the last tick. */
  note?: string;
  /** Nothing has happened for a while, and the caller should hear that we are alive. */
  heartbeat: boolean;
}

function noteOf(update: Change): string | undefined {
  if (update.type === "step") return `${update.step} (${update.call}): ${update.state}`;
  return update.type === "progress" && update.message ? `${update.step}: ${update.message}` : undefined;
}

/** Ticks at once, and then on each change until `signal` aborts. A slow reader skips notes, so nothing piles up. */
export async function* ticksOf(
  service: RunService,
  user: string,
  run: string,
  signal: AbortSignal,
): AsyncGenerator<Tick> {
  let due: Pick<Tick, "note" | "heartbeat"> | undefined = { heartbeat: false };
  let wake = (): void => {};
  const nudge = (note: string | undefined, heartbeat: boolean): void => {
    due = { note: note ?? due?.note, heartbeat: heartbeat || due?.heartbeat === true };
    wake();
  };
  const onAbort = (): void => wake();
  const stop = await service.watch(user, run, (update) => nudge(noteOf(update), false));
  const timer = setInterval(() => nudge(undefined, true), peerLimits.heartbeatMs).unref();
  signal.addEventListener("abort", onAbort);
  try {
    while (!signal.aborted) {
      const tick = due;
      due = undefined;
      if (tick) {
        const { status, length } = (await service.journals.row(run)) as RunRow;
        yield { status, length, ...tick };
      } else await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    stop();
    clearInterval(timer);
    signal.removeEventListener("abort", onAbort);
  }
}

/** Runs `work` with a signal that also aborts after `ms`. */
export async function within<T>(
  ms: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // `AbortSignal.any` holds an `AbortSignal.timeout` too weakly: it may be collected and never fire.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), ms);
  try {
    return await work(AbortSignal.any([signal, late.signal]));
  } finally {
    clearTimeout(timer);
  }
}
