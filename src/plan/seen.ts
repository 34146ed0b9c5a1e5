import type { Seen } from "./request.ts";
import type { Origin } from "./types.ts";

/** All that a model has read once it is shown these, each result once. */
export function seenIn(shown: readonly { seen?: readonly Seen[] }[]): Seen[] {
  const byResult = new Map<string, Set<Origin>>();
  for (const { result, origins } of shown.flatMap(({ seen = [] }) => seen)) {
    const known = byResult.get(result) ?? new Set();
    for (const origin of origins) byResult.set(result, known.add(origin));
  }
  return [...byResult].map(([result, origins]) => ({ result, origins: [...origins] }));
}
