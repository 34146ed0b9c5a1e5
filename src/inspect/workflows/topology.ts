export interface Edge {
  from: string;
  to: string;
}

/** What follows from a workflow's edges alone. */
export class Topology {
  /** The nodes to which some cycle returns. Every cycle that a root leads to has one. */
  readonly loopHeads = new Set<string>();
  readonly #after = new Map<string, string[]>();
  readonly #before = new Map<string, string[]>();
  readonly #roots: ReadonlySet<string>;
  /** Reverse postorder: apart from loops, a node comes after all that lead to it. */
  readonly #rank = new Map<string, number>();
  #dominators: Map<string, string | null> | undefined;

  constructor(edges: readonly Edge[], roots: readonly string[]) {
    this.#roots = new Set(roots);
    for (const { from, to } of edges) {
      link(this.#after, from, to);
      link(this.#before, to, from);
    }
    const [seen, open, finished] = [new Set<string>(), new Set<string>(), [] as string[]];
    const visit = (node: string): void => {
      if (open.has(node)) this.loopHeads.add(node);
      if (seen.has(node)) return;
      seen.add(node);
      open.add(node);
      for (const next of this.after(node)) visit(next);
      open.delete(node);
      finished.push(node);
    };
    for (const root of roots) visit(root);
    for (const node of finished.reverse()) this.#rank.set(node, this.#rank.size);
  }

  after(node: string): readonly string[] {
    return this.#after.get(node) ?? [];
  }

  before(node: string): readonly string[] {
    return this.#before.get(node) ?? [];
  }

  /** A node is its own descendant, and ancestor, only on a cycle. */
  descendants(node: string): Set<string> {
    return spread(this.after(node), (one) => this.after(one));
  }

  ancestors(node: string): Set<string> {
    return spread(this.before(node), (one) => this.before(one));
  }

  cycleOf(node: string): string[] {
    const ancestors = this.ancestors(node);
    return [...this.descendants(node)].filter((one) => ancestors.has(one));
  }

  /** Whether the edge closes a cycle. */
  returns({ from, to }: Edge): boolean {
    return (this.#rank.get(from) ?? -1) >= (this.#rank.get(to) ?? 0);
  }

  /** The last node through which every path to this one passes. */
  dominatorOf(node: string): string | undefined {
    this.#dominators ??= this.#findDominators();
    return this.#dominators.get(node) ?? undefined;
  }

  /** A join, with the nodes from which it can be reached in the same round: those past its dominator. */
  regionOf(join: string): Set<string> {
    const dominator = this.dominatorOf(join);
    return spread([join], (one) => this.before(one).filter((other) => other !== dominator));
  }

  /** By the iteration of Cooper, Harvey and Kennedy. Null stands for a root above all roots. */
  #findDominators(): Map<string, string | null> {
    const found = new Map<string, string | null>();
    const rank = (node: string | null): number => (node === null ? -1 : (this.#rank.get(node) as number));
    const common = (left: string | null, right: string | null): string | null => {
      while (left !== right) {
        if (rank(left) > rank(right)) left = found.get(left as string) ?? null;
        else right = found.get(right as string) ?? null;
      }
      return left;
    };
    for (let changed = true; changed; ) {
      changed = false;
      for (const node of this.#rank.keys()) {
        const known: (string | null)[] = this.before(node).filter((one) => found.has(one));
        const dominator = this.#roots.has(node) ? null : known.reduce(common);
        changed ||= found.get(node) !== dominator;
        found.set(node, dominator);
      }
    }
    return found;
  }
}

function link(lists: Map<string, string[]>, key: string, value: string): void {
  const list = lists.get(key) ?? [];
  if (!list.includes(value)) list.push(value);
  lists.set(key, list);
}

export function spread(from: Iterable<string>, step: (node: string) => Iterable<string>): Set<string> {
  const reached = new Set(from);
  for (const node of reached) for (const next of step(node)) reached.add(next);
  return reached;
}

/** Groups the nodes that never start under the first of each dead stretch, so that one cause is one finding. */
export function deadStretches(dead: readonly string[], topology: Topology): { first: string; rest: string[] }[] {
  const left = new Set(dead);
  const heads = dead.filter((node) => !topology.before(node).some((one) => left.has(one)));
  return [...heads, ...dead].flatMap((first) => {
    if (!left.has(first)) return [];
    const stretch = [...spread([first], (node) => topology.after(node).filter((one) => left.has(one)))];
    for (const node of stretch) left.delete(node);
    return [{ first, rest: stretch.slice(1) }];
  });
}
