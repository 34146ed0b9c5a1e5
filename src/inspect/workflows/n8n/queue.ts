// n8n's scheduling: a stack of nodes to run, and the inputs that wait at nodes with several.
import { workflowLimits } from "../../../limits/workflows.ts";
import type { Canvas } from "./canvas.ts";
import type { Wire } from "./export.ts";
import { type Count, mergeModeOf } from "./outcomes.ts";

export interface Items {
  count: Count;
  /** The first node that put outside content into them. */
  outside: string | null;
  /** The node that failed on them, perhaps after it took effect. */
  failedAt: string | null;
  /** They come to a Loop Over Items as new work, and not as one of its batches that returns. */
  entering?: true;
}

export type Inputs = (Items | null)[];

export interface Job {
  node: string;
  inputs: Inputs;
}

export interface Queue {
  stack: Job[];
  /** In order of first arrival. Each node has a set of inputs for each run that it owes. */
  waiting: { node: string; sets: Inputs[] }[];
}

export const liveNodes = ({ stack, waiting }: Queue): string[] => [...stack, ...waiting].map(({ node }) => node);

/** Hands a node's items to the nodes after it. */
export function deliver(canvas: Canvas, queue: Queue, wires: readonly Wire[], items: Items): Queue {
  const { legacyOrder } = canvas.file;
  const stack = [...queue.stack];
  let { waiting } = queue;
  const enqueue = (job: Job): void => {
    if (stack.filter(({ node }) => node === job.node).length >= workflowLimits.queuedRuns) return;
    if (legacyOrder) stack.push(job);
    else stack.unshift(job);
  };
  // The topmost node on the canvas, then the leftmost, is stacked last and so runs first.
  const lowestFirst = (left: Wire, right: Wire): number => {
    const [[leftX, leftY], [rightX, rightY]] = [canvas.node(left.to).position, canvas.node(right.to).position];
    return rightY - leftY || rightX - leftX;
  };
  for (const wire of legacyOrder ? wires : wires.toSorted(lowestFirst)) {
    const { to: node, input } = wire;
    const arriving: Items = canvas.entersLoop(wire) ? { ...items, entering: true } : items;
    const sets = waiting.find((one) => one.node === node)?.sets ?? [];
    const open = sets.findIndex((set) => set[input] === null);
    const inputs = (sets[open] ?? Array<Items | null>(canvas.inputsOf(node)).fill(null)).with(input, arriving);
    if (inputs.every(Boolean)) {
      enqueue({ node, inputs });
      waiting = withSets(
        waiting,
        node,
        sets.filter((_, at) => at !== open),
      );
    } else if (open >= 0) waiting = withSets(waiting, node, sets.with(open, inputs));
    else if (sets.length < workflowLimits.queuedRuns) waiting = withSets(waiting, node, [...sets, inputs]);
  }
  return { stack, waiting };
}

function withSets(waiting: Queue["waiting"], node: string, sets: Inputs[]): Queue["waiting"] {
  if (sets.length === 0) return waiting.filter((one) => one.node !== node);
  const at = waiting.findIndex((one) => one.node === node);
  return at < 0 ? [...waiting, { node, sets }] : waiting.with(at, { node, sets });
}

/** The next node to run. With the stack empty, a waiting node runs on what it has, unless it must have more. */
export function takeNext(canvas: Canvas, { stack, waiting }: Queue): { job: Job; rest: Queue } | undefined {
  const [top, ...below] = stack;
  if (top) return { job: top, rest: { stack: below, waiting } };
  for (const { node, sets } of waiting) {
    const inputs = sets[0] as Inputs;
    const needsBoth = mergeModeOf(canvas.node(node)) === "all" && !canvas.file.legacyOrder;
    if ((needsBoth && !(inputs[0] && inputs[1])) || blockerOf(canvas, waiting, node)) continue;
    return { job: { node, inputs }, rest: { stack: [], waiting: withSets(waiting, node, sets.slice(1)) } };
  }
  return undefined;
}

/** A waiting node lets every waiting node before it go first. */
export function blockerOf(canvas: Canvas, waiting: Queue["waiting"], node: string): string | undefined {
  if (waiting.length < 2) return undefined;
  const ancestors = canvas.topology.ancestors(node);
  return waiting.find((other) => other.node !== node && ancestors.has(other.node))?.node;
}
