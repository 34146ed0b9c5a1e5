// From a plan or a run to what the graph draws.
import type { Run, RunStep } from "../../../src/journal/run.ts";
import type { Outline } from "../../../src/server/api-types.ts";
import type { GraphEdge, GraphNode } from "../../graph/types.ts";
import { visible } from "../text.ts";

export interface Drawing {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

export const hasEnded = ({ state }: RunStep): boolean => ["COMPLETED", "ERROR", "CANCELED"].includes(state);

/** The step of which `files[2]` is an item. */
export const baseOf = (step: string): string => step.replace(/\[\d+\]$/, "");

export function graphOf(steps: Outline[]): Drawing {
  return {
    nodes: steps.map(({ id, call }) => ({ id, detail: visible(call) })),
    edges: steps.flatMap(({ id, needs, after }) => [
      ...needs.map((from) => ({ from, to: id })),
      ...after.map((from) => ({ from, to: id, dashed: true })),
    ]),
  };
}

export const outlineOf = ({ steps }: Run): Outline[] => Object.entries(steps).map(([id, step]) => ({ ...step, id }));

/** A wait for a person and a doubt are no lifecycle states, but they are what a reader must see first. */
export function graphOfRun(run: Run): Drawing {
  const waits = new Map(run.waiting.map(({ step = "", kind }) => [baseOf(step), kind]));
  const { nodes, edges } = graphOf(outlineOf(run));
  const marked = nodes.map((node): GraphNode => {
    const step = run.steps[node.id] as RunStep;
    const { items, attempts, effect } = step;
    const doubt = waits.get(node.id) === "outcome" || (effect === "unknown" && hasEnded(step));
    const tries = attempts > 1 ? `×${attempts}` : undefined;
    const badge = items ? `${items.filter(hasEnded).length}/${items.length}` : tries;
    return { ...node, badge, state: doubt ? "unknown" : waits.has(node.id) ? "waiting" : step.state };
  });
  return { nodes: marked, edges };
}
