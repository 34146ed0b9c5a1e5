import { add, type Bits, emptyBits, forEachBit, has, isEmpty } from "./bits.ts";

/** Compressed sparse rows: the successors of node `n` are `targets[starts[n]]` up to `targets[starts[n + 1]]`. */
export interface Digraph {
  readonly size: number;
  readonly starts: Int32Array;
  readonly targets: Int32Array;
}

/** Nodes along edges. With `loopStart`, the last node is `nodes[loopStart]` again, and the path goes round forever. */
export interface Path {
  nodes: number[];
  loopStart?: number;
}

export const successorsOf = ({ starts, targets }: Digraph, node: number): Int32Array =>
  targets.subarray(starts[node], starts[node + 1]);

export function reversed({ size, starts, targets }: Digraph): Digraph {
  const edges = starts[size] as number;
  const ends = new Int32Array(size + 1);
  for (let edge = 0; edge < edges; edge++) (ends[targets[edge] as number] as number)++;
  for (let node = 1; node <= size; node++) (ends[node] as number) += ends[node - 1] as number;
  const sources = new Int32Array(edges);
  for (let node = 0; node < size; node++) {
    for (let edge = starts[node] as number; edge < (starts[node + 1] as number); edge++) {
      sources[--(ends[targets[edge] as number] as number)] = node;
    }
  }
  return { size, starts: ends, targets: sources };
}

/** The nodes one edge away from `from`. */
export function image({ size, starts, targets }: Digraph, from: Bits): Bits {
  const found = emptyBits(size);
  forEachBit(from, (node) => {
    const end = starts[node + 1] as number;
    for (let edge = starts[node] as number; edge < end; edge++) add(found, targets[edge] as number);
  });
  return found;
}

/** `from`, and all that it reaches through nodes of `within`. */
export function closure({ size, starts, targets }: Digraph, from: Bits, within: Bits): Bits {
  const found = from.slice();
  const stack = new Int32Array(size);
  let height = 0;
  forEachBit(from, (node) => {
    stack[height++] = node;
  });
  while (height > 0) {
    const node = stack[--height] as number;
    const end = starts[node + 1] as number;
    for (let edge = starts[node] as number; edge < end; edge++) {
      const target = targets[edge] as number;
      if (has(found, target) || !has(within, target)) continue;
      add(found, target);
      stack[height++] = target;
    }
  }
  return found;
}

/** A shortest path from one of `sources` to a goal. Every node before the goal is `within`. */
export function shortestPath(
  { size, starts, targets }: Digraph,
  sources: Iterable<number>,
  isGoal: (node: number) => boolean,
  within: (node: number) => boolean,
): number[] | undefined {
  // One more than the parent, so that zero means unseen. A source is its own parent.
  const parents = new Int32Array(size);
  const queue = new Int32Array(size);
  let length = 0;
  const reach = (node: number, parent: number): void => {
    if (parents[node] !== 0) return;
    parents[node] = parent + 1;
    queue[length++] = node;
  };
  for (const source of sources) reach(source, source);
  for (let head = 0; head < length; head++) {
    let node = queue[head] as number;
    if (isGoal(node)) {
      const path = [node];
      while (parents[node] !== node + 1) {
        node = (parents[node] as number) - 1;
        path.push(node);
      }
      return path.reverse();
    }
    if (!within(node)) continue;
    const end = starts[node + 1] as number;
    for (let edge = starts[node] as number; edge < end; edge++) reach(targets[edge] as number, node);
  }
  return undefined;
}

/** The strongly connected components that have a cycle and meet every fairness set. */
export interface FairCycles {
  nodes: Bits;
  /** Equal for two of `nodes` exactly when they share a component. */
  component: Int32Array;
}

/** Tarjan's algorithm over the nodes of `within`, with explicit stacks. */
export function fairCycles(graph: Digraph, within: Bits, fairness: readonly Bits[]): FairCycles {
  const { size, starts, targets } = graph;
  const nodes = emptyBits(size);
  if (isEmpty(within)) return { nodes, component: new Int32Array(0) };
  // Zero is unseen, a positive number is a position in `open` plus one, and a negative one is a finished component.
  const component = new Int32Array(size);
  const open = new Int32Array(size);
  const frames = new Int32Array(size * 3);
  let opened = 0;
  let top = -3;
  const enter = (node: number): void => {
    open[opened++] = node;
    component[node] = opened;
    top += 3;
    frames[top] = node;
    frames[top + 1] = starts[node] as number;
    frames[top + 2] = opened;
  };
  const close = (root: number): void => {
    const first = (component[root] as number) - 1;
    const isFair =
      (opened - first > 1 || loopsToItself(graph, root)) && fairness.every((set) => meets(set, open, first, opened));
    while (opened > first) {
      const member = open[--opened] as number;
      component[member] = ~root;
      if (isFair) add(nodes, member);
    }
  };
  forEachBit(within, (source) => {
    if (component[source] === 0) enter(source);
    while (top >= 0) {
      const node = frames[top] as number;
      const edge = frames[top + 1] as number;
      const lowest = frames[top + 2] as number;
      if (edge < (starts[node + 1] as number)) {
        frames[top + 1] = edge + 1;
        const target = targets[edge] as number;
        if (!has(within, target)) continue;
        const seen = component[target] as number;
        if (seen === 0) enter(target);
        else if (seen > 0 && seen < lowest) frames[top + 2] = seen;
        continue;
      }
      top -= 3;
      if (lowest === component[node]) close(node);
      else if (lowest < (frames[top + 2] as number)) frames[top + 2] = lowest;
    }
  });
  return { nodes, component };
}

function loopsToItself({ starts, targets }: Digraph, node: number): boolean {
  const end = starts[node + 1] as number;
  for (let edge = starts[node] as number; edge < end; edge++) if (targets[edge] === node) return true;
  return false;
}

function meets(set: Bits, nodes: Int32Array, start: number, end: number): boolean {
  for (let index = start; index < end; index++) if (has(set, nodes[index] as number)) return true;
  return false;
}

/** A shortest way through `within` to one of `cycles`, then a loop there that takes the nearest unmet fairness set each time. */
export function lasso(
  graph: Digraph,
  sources: Iterable<number>,
  within: Bits,
  cycles: FairCycles,
  fairness: readonly Bits[],
): Path | undefined {
  const onCycle = (node: number): boolean => has(cycles.nodes, node);
  const nodes = shortestPath(graph, sources, onCycle, (node) => has(within, node));
  if (!nodes) return undefined;
  const loopStart = nodes.length - 1;
  const entry = nodes[loopStart] as number;
  const inside = (node: number): boolean => cycles.component[node] === cycles.component[entry];
  let unmet = fairness.filter((set) => !has(set, entry));
  const walkTo = (isGoal: (node: number) => boolean): void => {
    const from = successorsOf(graph, nodes.at(-1) as number);
    for (const node of shortestPath(graph, from, (node) => inside(node) && isGoal(node), inside) as number[]) {
      nodes.push(node);
      unmet = unmet.filter((set) => !has(set, node));
    }
  };
  while (unmet.length > 0) walkTo((node) => unmet.some((set) => has(set, node)));
  walkTo((node) => node === entry);
  return { nodes, loopStart };
}
