import type { DagNode } from "./types.ts";

const parentsOf = ({ needs, after }: DagNode): number[] => (after.length === 0 ? needs : needs.concat(after));

/** Positions, parents first. Steps on or behind a cycle are left out. */
export function sortTopologically(nodes: readonly DagNode[]): number[] {
  // Most plans are written in order.
  if (nodes.every((node, position) => parentsOf(node).every((parent) => parent < position))) return [...nodes.keys()];
  const children = nodes.map((): number[] => []);
  const order: number[] = [];
  const waiting = nodes.map((node, position) => {
    const parents = parentsOf(node);
    for (const parent of parents) children[parent]?.push(position);
    if (parents.length === 0) order.push(position);
    return parents.length;
  });
  // The loop also meets what it appends.
  for (const position of order) {
    for (const child of children[position] ?? []) {
      waiting[child] = (waiting[child] ?? 0) - 1;
      if (waiting[child] === 0) order.push(child);
    }
  }
  return order;
}

/** One cycle among the steps that `order` left out: each waits on the next, and the last on the first. */
export function findCycle(nodes: readonly DagNode[], order: readonly number[]): number[] {
  const sorted = new Set(order);
  const isLeftOut = (position: number): boolean => !sorted.has(position);
  const walked = new Set<number>();
  let position = nodes.findIndex((_, at) => isLeftOut(at));
  while (!walked.has(position)) {
    walked.add(position);
    position = parentsOf(nodes[position] as DagNode).find(isLeftOut) as number;
  }
  const walk = [...walked];
  return walk.slice(walk.indexOf(position));
}
