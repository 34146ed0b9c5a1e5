/**
 * A persistent map as plain data: a treap, whose ranks are hashes of its keys. An update copies about log n nodes,
 * and the same entries always give the same tree.
 */
export type SortedMap<T> = Branch<T> | null;

interface Branch<T> {
  readonly key: string;
  readonly value: T;
  readonly rank: number;
  readonly left: SortedMap<T>;
  readonly right: SortedMap<T>;
}

export function lookUp<T>(map: SortedMap<T>, key: string): T | undefined {
  let node = map;
  while (node !== null && node.key !== key) node = key < node.key ? node.left : node.right;
  return node?.value;
}

/** The value of the least key that is not before `key`. */
export function firstFrom<T>(map: SortedMap<T>, key: string): T | undefined {
  if (map === null) return undefined;
  return map.key < key ? firstFrom(map.right, key) : (firstFrom(map.left, key) ?? map.value);
}

/** Sets an entry, or with `undefined` removes it. */
export function withEntry<T>(map: SortedMap<T>, key: string, value: T | undefined): SortedMap<T> {
  const [less, greater] = split(map, key);
  const entry = value === undefined ? null : { key, value, rank: rankOf(key), left: null, right: null };
  return merge(merge(less, entry), greater);
}

/** The entries before `key`, and those after it. */
function split<T>(map: SortedMap<T>, key: string): [SortedMap<T>, SortedMap<T>] {
  if (map === null) return [null, null];
  if (map.key === key) return [map.left, map.right];
  const [less, greater] = split(key < map.key ? map.left : map.right, key);
  return key < map.key ? [less, branch(map, greater, map.right)] : [branch(map, map.left, less), greater];
}

function merge<T>(less: SortedMap<T>, greater: SortedMap<T>): SortedMap<T> {
  if (less === null || greater === null) return less ?? greater;
  if (less.rank >= greater.rank) return branch(less, less.left, merge(less.right, greater));
  return branch(greater, merge(less, greater.left), greater.right);
}

const branch = <T>({ key, value, rank }: Branch<T>, left: SortedMap<T>, right: SortedMap<T>): Branch<T> => ({
  key,
  value,
  rank,
  left,
  right,
});

/** Each round mixes the high bits down, so that keys that count upward get ranks in no order. */
function rankOf(key: string): number {
  let hash = 0;
  for (let at = 0; at < key.length; at++) {
    hash = Math.imul(hash ^ key.charCodeAt(at), 0x9e3779b1);
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  }
  return hash >>> 2;
}
