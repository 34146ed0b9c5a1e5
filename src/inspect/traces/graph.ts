import { traceLimits } from "../../limits/traces.ts";
import type { PlainGraph } from "../report/types.ts";
import { folded } from "./nesting.ts";
import type { Node } from "./shelf.ts";
import type { Task } from "./tasks.ts";

const labelOf = ({ meaning, name }: Node): string => meaning.capability ?? meaning.subject ?? meaning.method ?? name;

export const nodeIdOf = (node: Node): string => `${node.meaning.role}:${folded(labelOf(node))}`;

export const stateIdOf = (state: string): string => `task:${state}`;

/** Who calls whom, and between which states tasks move, over the whole file. */
export class Drawing {
  readonly #nodes = new Map<string, PlainGraph["nodes"][number]>();
  readonly #edges = new Map<string, { from: string; to: string; count: number }>();

  #add(id: string, label: string, detail: string, from: string | undefined): void {
    if (!this.#nodes.has(id) && this.#nodes.size < traceLimits.drawnNodes) this.#nodes.set(id, { id, label, detail });
    if (from === undefined || from === id || !this.#nodes.has(id) || !this.#nodes.has(from)) return;
    const key = `${from}\n${id}`;
    const edge = this.#edges.get(key) ?? { from, to: id, count: 0 };
    this.#edges.set(key, edge);
    edge.count++;
  }

  spans(nodes: readonly Node[]): void {
    // A framework's inner chains and its model calls would hide the agents and tools.
    const isDrawn = ({ meaning, above }: Node): boolean =>
      meaning.role !== "model" && (meaning.role !== "chain" || !above);
    const drawn = new Map<Node, string | undefined>();
    for (const node of nodes) {
      const from = node.above && drawn.get(node.above);
      const id = isDrawn(node) ? nodeIdOf(node) : undefined;
      drawn.set(node, id ?? from);
      if (id) this.#add(id, labelOf(node), node.meaning.role === "chain" ? "workflow" : node.meaning.role, from);
    }
  }

  task({ sightings }: Task): void {
    for (const [index, { state }] of sightings.entries()) {
      const before = sightings[index - 1];
      this.#add(stateIdOf(state), state, "task state", before && stateIdOf(before.state));
    }
  }

  graph(): PlainGraph {
    const edges = [...this.#edges.values()].map(({ count, ...edge }) =>
      count > 1 ? { ...edge, label: `×${count}` } : edge,
    );
    return { nodes: [...this.#nodes.values()], edges };
  }
}
