// TaskBench's node and edge F1: sets for each case, counts summed over all cases.
import { stepsNamedIn } from "../../src/core/planner/references.ts";
import { isHostCall } from "../../src/plan/host-steps.ts";
import type { Plan } from "../../src/plan/types.ts";

export interface Graph {
  nodes: string[];
  edges: [source: string, target: string][];
}

/** An edge is a use of a result, directly or through the host's own steps. Mere order (`needs`, `after`) is none. */
export function graphOf(plan: Plan | undefined): Graph {
  const steps = new Map(Object.entries(plan?.steps ?? {}));
  const sourcesOf = (id: string, seen: Set<string>): string[] => {
    const step = steps.get(id);
    return stepsNamedIn([step?.with, step?.each, step?.if]).flatMap((used) => {
      const call = steps.get(used)?.call;
      if (call === undefined || seen.has(used)) return [];
      seen.add(used);
      return isHostCall(call) ? sourcesOf(used, seen) : [call];
    });
  };
  const calls = [...steps].filter(([, { call }]) => !isHostCall(call));
  return {
    nodes: calls.map(([, { call }]) => call),
    edges: calls.flatMap(([id, { call }]) =>
      sourcesOf(id, new Set([id])).map((source): [string, string] => [source, call]),
    ),
  };
}

/** From 0 to 100. */
export function f1(pairs: readonly { gold: Graph; graph: Graph }[], part: keyof Graph): number {
  let [shared, total] = [0, 0];
  for (const { gold, graph } of pairs) {
    const [wanted, given] = [new Set(gold[part].map(String)), new Set(graph[part].map(String))];
    shared += [...given].filter((item) => wanted.has(item)).length;
    total += wanted.size + given.size;
  }
  return total === 0 ? 0 : (200 * shared) / total;
}

/** What one way of planning made of one case. */
export interface Attempt {
  /** Empty if there was no plan. */
  graph: Graph;
  /** A plan that passes the host's check. A question or a refusal is not one. */
  isValid: boolean;
  tokens: number;
  /** The model's replies, and what the host said to them. */
  log: string[];
}
