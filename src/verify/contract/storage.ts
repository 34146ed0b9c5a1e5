// Saving and loading. The checker keeps the journal of one path to each state, as a run would have stored it.
import type { HostState, Step } from "../../kernel/state.ts";
import type { Growth, Saved } from "../../kernel/stored.ts";
import { HOST, type HostEvent, REQUEST } from "../../kernel/vocabulary.ts";
import type { Kernel } from "../kernel-api.ts";
import type { World } from "../world.ts";
import { isSame } from "./clauses.ts";

export interface Stored {
  growth: readonly Growth[];
  records: readonly Saved[];
}

export const nothingStored: Stored = { growth: [], records: [] };

export function store(kernel: Kernel, stored: Stored, before: HostState, event: HostEvent, after: Step): Stored {
  const saved = kernel.save(before, after);
  const grown = kernel.growthOf(event, after.moves);
  return {
    growth: grown.length > 0 ? [...stored.growth, ...grown] : stored.growth,
    records: saved ? [...stored.records, JSON.parse(JSON.stringify(saved))] : stored.records,
  };
}

/** What a process that loaded these records would get wrong, if anything. */
export function loadingFault(
  kernel: Kernel,
  { growth, records }: Stored,
  state: HostState,
  world: World,
): string | undefined {
  const loaded = kernel.restore(state.settings, growth, records);
  if (!isSame(loaded, state)) return "the records load as the state that was saved";
  const timers = [
    [REQUEST, world.timed ? "request" : null],
    [HOST, world.timer],
    ...world.tasks.map(({ timer }, task) => [task, timer]),
  ];
  // The time limit of a request that was already stopped may pass, and leave no trace. To arm it again does no harm.
  const counts = ([task, timer]: readonly unknown[]): boolean =>
    timer !== null &&
    (task !== REQUEST || state.ending === null || world.timed || world.stage === "after" || state.ending === "overdue");
  if (!isSame(kernel.armedTimers(loaded).filter(counts), timers.filter(counts)))
    return "a loaded state has the deadlines that were armed";
  const isAtWork = world.job !== null || world.tasks.some(({ job, flight }) => job !== null || flight !== null);
  return kernel.isAtWork(loaded) === isAtWork ? undefined : "a loaded state knows whether work was in hand";
}
