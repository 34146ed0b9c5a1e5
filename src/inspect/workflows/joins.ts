import type { Topology } from "./topology.ts";

/**
 * Tells a join that runs twice from one that a loop comes back to. A join is overtaken when it starts while another
 * branch of the same round can still reach it, and stays so until no such branch is left.
 */
export class Joins {
  readonly #regions: Map<string, Set<string>>;

  constructor(joins: readonly string[], topology: Topology) {
    this.#regions = new Map(joins.map((join) => [join, topology.regionOf(join)]));
  }

  /** Those of the `others` that are on their way to this node, if it is a join. */
  behind(node: string, others: readonly string[]): string[] {
    const region = this.#regions.get(node);
    return region ? others.filter((other) => region.has(other)) : [];
  }

  stillOvertaken(overtaken: readonly string[], live: readonly string[]): string[] {
    return [...new Set(overtaken)].filter((join) => this.behind(join, live).length > 0).sort();
  }
}
