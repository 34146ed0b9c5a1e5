// Lists in which nothing moves by itself, so that what is clicked is what was read.
import { useRef, useState } from "react";

export interface Kept<T> {
  key: string;
  item: T;
  /** It has left the list. `item` is as it was last seen. */
  gone: boolean;
}

/** Each item keeps its place, also once it has gone, and new ones come last. A change of `epoch` starts afresh. */
export function useKept<T>(items: readonly T[], keyOf: (item: T) => string, epoch: unknown = 0): Kept<T>[] {
  const seen = useRef({ epoch, items: new Map<string, T>() });
  if (seen.current.epoch !== epoch) seen.current = { epoch, items: new Map() };
  const now = new Map(items.map((item) => [keyOf(item), item]));
  for (const [key, item] of now) seen.current.items.set(key, item);
  return [...seen.current.items].map(([key, item]) => ({ key, item, gone: !now.has(key) }));
}

/** For a list that is newest first: it takes in new items only while no pointer is over it. Spread the props on it. */
export function useStill<T>(items: readonly T[], keyOf: (item: T) => string): [T[], object] {
  const [held, setHeld] = useState<readonly T[]>();
  const now = new Map(items.map((item) => [keyOf(item), item]));
  const props = { onPointerEnter: () => setHeld(items), onPointerLeave: () => setHeld(undefined) };
  return [(held?.length ? held : items).map((item) => now.get(keyOf(item)) ?? item), props];
}
