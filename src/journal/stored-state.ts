// From a run's journal to the kernel's state, with no call of `step`.
import type { HostState } from "../kernel/state.ts";
import { type Growth, growthOf, restore, savedVersion } from "../kernel/stored.ts";
import type { Entry } from "./entry.ts";
import { convertVersion1 } from "./stored-state-v1.ts";

export { armedTimers, isAtWork } from "../kernel/stored.ts";

/** All that loading reads of an entry. One of version 1 has no `v`. */
export type StateEntry = Pick<Entry, "v" | "event" | "moves" | "saved" | "facts">;

/** The state after these entries, which are a run's from its first. Throws if a later release wrote its records. */
export function loadState(entries: readonly StateEntry[]): HostState {
  const start = entries[0]?.facts?.start;
  if (!start) throw new TypeError("A journal begins with its run's start.");
  const older = start.journal === 1 ? entries.filter(({ v }) => v === undefined) : [];
  const records = older.length > 0 ? [convertVersion1(start.settings, older)] : [];
  const growth: Growth[] = [];
  for (const { event, moves, saved } of entries) {
    if (saved && saved.v !== savedVersion) throw new RangeError(`Its state is stored in version ${saved.v}.`);
    if (saved) records.push(saved);
    growth.push(...growthOf(event, moves));
  }
  return restore(start.settings, growth, records);
}
