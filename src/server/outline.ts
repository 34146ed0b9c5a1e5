import { buildDag } from "../plan/dag.ts";
import type { Plan } from "../plan/types.ts";
import type { Outline } from "./api-types.ts";

/** A plan's steps and edges, those that its references imply included. */
export function outlineOf(plan: Plan): Outline[] {
  const { nodes } = buildDag(plan).dag;
  const names = (positions: number[]): string[] => positions.flatMap((position) => nodes[position]?.id ?? []);
  return nodes.map(({ id, step, needs, after }) => ({ id, call: step.call, needs: names(needs), after: names(after) }));
}
