import type { Place } from "../../../common/problem.ts";
import { severalOf } from "../bounds.ts";
import type { Effect } from "../effects.ts";
import type { Basis } from "../types.ts";

export const START = "__start__";
export const END = "__end__";

export interface Choice {
  targets: string[];
  basis?: Basis;
}

/** A conditional edge, or the Command that a node returns. */
export interface Router {
  choices: Choice[];
  /** Its code seems to compare a count with a bound, or cannot be seen. */
  counts?: boolean;
}

export interface GraphNode {
  name: string;
  next: string[];
  routers: Router[];
  deferred: boolean;
  /** The run stops for a person before the node's work, or after it. */
  pauses?: "before" | "after";
  retried: boolean;
  effect: Effect;
  tools: { name: string; effect: Effect; asks: boolean }[];
  place?: Place;
}

/** `addEdge([...sources], target)`: the target waits for every source. */
export interface Barrier {
  sources: string[];
  target: string;
}

export interface StateGraph {
  name?: string;
  /** With START, and without END. */
  nodes: Map<string, GraphNode>;
  barriers: Barrier[];
  /** A dump shows no code and no retries, and draws a barrier as plain edges. */
  isDump: boolean;
  hasErrorHandlers?: boolean;
}

/** A router of which only the targets are known. It most likely picks one. */
export const anyOf = (targets: readonly string[]): Choice[] => [
  ...targets.map((target): Choice => ({ targets: [target], basis: targets.length > 1 ? "data" : undefined })),
  ...severalOf(targets.filter((target) => target !== END)).map((set): Choice => ({ targets: set, basis: "unseen" })),
];
