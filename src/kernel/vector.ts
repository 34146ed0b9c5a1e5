/** A persistent vector as plain data: a 32-way trie, so that one update copies a few short arrays and not the plan. */
export interface Vector<T> {
  readonly size: number;
  readonly shift: number;
  readonly root: Trie<T>;
}

type Trie<T> = readonly (T | Trie<T>)[];

const bits = 5;
const mask = (1 << bits) - 1;

export const emptyVector: Vector<never> = { size: 0, shift: 0, root: [] };

export function at<T>(vector: Vector<T>, index: number): T {
  if (!(index >= 0 && index < vector.size)) throw new RangeError(`No element ${index} among ${vector.size}.`);
  let trie = vector.root;
  for (let shift = vector.shift; shift > 0; shift -= bits) trie = trie[(index >>> shift) & mask] as Trie<T>;
  return trie[index & mask] as T;
}

/** Replaces an element, or appends one when `index` is the size. */
export function put<T>(vector: Vector<T>, index: number, value: T): Vector<T> {
  if (!(index >= 0 && index <= vector.size)) throw new RangeError(`No place ${index} among ${vector.size}.`);
  const full = index >>> vector.shift > mask;
  const shift = full ? vector.shift + bits : vector.shift;
  const root = putIn(full ? [vector.root] : vector.root, shift, index, value);
  return { size: Math.max(vector.size, index + 1), shift, root };
}

function putIn<T>(trie: Trie<T>, shift: number, index: number, value: T): Trie<T> {
  const slot = (index >>> shift) & mask;
  const copy = trie.slice();
  copy[slot] = shift === 0 ? value : putIn((trie[slot] ?? []) as Trie<T>, shift - bits, index, value);
  return copy;
}

export const toArray = <T>(vector: Vector<T>, from = 0): T[] =>
  Array.from({ length: vector.size - from }, (_, offset) => at(vector, from + offset));

/** The places, in order, at which `after` holds another element than `before`, from which it was made by `put`. */
export function changedPlaces<T>(before: Vector<T>, after: Vector<T>): number[] {
  const places: number[] = [];
  let root = before.root;
  for (let shift = before.shift; shift < after.shift; shift += bits) root = [root];
  compare(root, after.root, after.shift, 0, places);
  return places;
}

function compare<T>(before: Trie<T>, after: Trie<T>, shift: number, start: number, places: number[]): void {
  for (let slot = 0; slot < after.length; slot++) {
    if (before[slot] === after[slot]) continue;
    const place = start + (slot << shift);
    if (shift === 0) places.push(place);
    else compare((before[slot] ?? []) as Trie<T>, after[slot] as Trie<T>, shift - bits, place, places);
  }
}
