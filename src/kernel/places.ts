// The `concurrency` of an `each` step: how many of its items may be at work at once. An item has a place for just as
// long as one of its sub-tasks is at work, so one that waits for a person or a timer holds none.
import { firstFrom, lookUp, withEntry } from "./sorted-map.ts";
import { type HostState, NO_TASK } from "./state.ts";
import type { Stage } from "./task.ts";
import { at } from "./vector.ts";

const working: readonly Stage[] = ["evaluation", "lookup", "reservation", "slot", "reply", "backoff"];

interface Bound {
  each: number;
  item: number;
  concurrency: number;
}

/** The bounded steps that a sub-task lies within, the outermost first. */
function boundsOf({ nodes }: HostState, index: number): Bound[] {
  const bounds: Bound[] = [];
  for (let item = index, each = at(nodes, index).place.owner; each !== NO_TASK; ) {
    const { spec, owner } = at(nodes, each).place;
    if (spec.concurrency !== undefined) bounds.unshift({ each, item, concurrency: spec.concurrency });
    [item, each] = [each, owner];
  }
  return bounds;
}

const countOf = (state: HostState, index: number): number => lookUp(state.atWork, String(index)) ?? 0;

const isBarred = (state: HostState, { each, item, concurrency }: Bound): boolean =>
  countOf(state, item) === 0 && countOf(state, each) >= concurrency;

export const hasPlace = (state: HostState, index: number): boolean =>
  !boundsOf(state, index).some((bound) => isBarred(state, bound));

/** Sorts as the numbers do, so earlier items go first, and all that waits within one step lies together. */
const keyOf = (path: readonly number[]): string => path.map((index) => String(index).padStart(9, "0")).join();

const pathOf = (bounds: readonly Bound[]): number[] => bounds.flatMap(({ each, item }) => [each, item]);

function add(state: HostState, index: number, change: number): number {
  const count = countOf(state, index) + change;
  state.atWork = withEntry(state.atWork, String(index), count === 0 ? undefined : count);
  return count;
}

/** Keeps the counts and the queue in step with a sub-task that went from one stage to another. */
export function trackPlace(state: HostState, index: number, from: Stage, to: Stage): void {
  const change = Number(working.includes(to)) - Number(working.includes(from));
  const isQueueChanged = (from === "place") !== (to === "place");
  if (change === 0 && !isQueueChanged) return;
  const bounds = boundsOf(state, index);
  if (isQueueChanged)
    state.placeQueue = withEntry(
      state.placeQueue,
      keyOf([...pathOf(bounds), index]),
      to === "place" ? index : undefined,
    );
  if (change === 0) return;
  for (const { each, item } of bounds) if (add(state, item, change) === Math.max(change, 0)) add(state, each, change);
}

/** The first sub-task in the queue that can have a place now. */
export function nextPlaced(state: HostState): number | undefined {
  let index = firstFrom(state.placeQueue, "");
  while (index !== undefined) {
    const bounds = boundsOf(state, index);
    const full = bounds.findIndex((bound) => isBarred(state, bound));
    if (full < 0) return index;
    const pastFull = [...pathOf(bounds.slice(0, full)), (bounds[full] as Bound).each + 1];
    index = firstFrom(state.placeQueue, keyOf(pastFull));
  }
  return undefined;
}
