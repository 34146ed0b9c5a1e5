// Unfolds a system into the graph that formulas are checked on: one node for each state at rest, and one for each move.
import { yieldThread } from "../common/slices.ts";
import type { HostEvent, Move } from "../kernel/vocabulary.ts";
import { verifyLimits } from "../limits/verify.ts";
import { explore, type Graph, type Progress } from "../logic/explore.ts";
import type { Transition } from "../logic/model.ts";

/** An event, run to completion. `rows[i]` labels the position after `moves[i]`. */
export interface Macrostep<State> {
  /** None where only the context of an isolated sub-task changed. */
  event?: HostEvent;
  moves: readonly Move[];
  rows: readonly (readonly number[])[];
  next: State;
  /** What else was so during this event, in words. */
  aside?: string;
  /** Which run it happened to, where there are several. */
  run?: number;
  /** It cannot happen forever: it is a crash, or draws on a budget. */
  bounded?: boolean;
}

export interface MoveSystem<State> {
  initial: State;
  key(state: State): string;
  row(state: State): readonly number[];
  macrosteps(state: State): Macrostep<State>[];
  /** The world may say nothing more, ever. */
  mayStall(state: State): boolean;
  /** Some macrosteps are `bounded`. The graph then has a calm copy without them, which every path that counts ends up in. */
  calms?: boolean;
}

export interface KripkeNode<State> {
  id: number;
  /** Equal rows are one object. */
  row: Row;
  /** A state at rest has `state`; a move has the position that follows it. */
  state?: State;
  after?: KripkeNode<State>;
  /** In the calm copy: the node that it copies. */
  original?: KripkeNode<State>;
}

export interface Row {
  values: readonly number[];
  longer: Map<number, Row> | undefined;
}

/** An edge that leaves a state at rest has its macrostep, or `stall`. One that leaves a move, or enters the calm copy, has `null`. */
export type Edge<State> = Macrostep<State> | "stall" | null;

export type Kripke<State = unknown> = Graph<KripkeNode<State>, Edge<State>>;

export interface UnfoldOptions {
  statesMax?: number;
  onProgress?(progress: Progress): void;
  mustStop?(): boolean;
}

type Edges<State> = Transition<KripkeNode<State>, Edge<State>>[];

/** The graph as a system: its first node, and the edges of any node. */
function nodesOf<State>(system: MoveSystem<State>): {
  initial: KripkeNode<State>;
  next(node: KripkeNode<State>): Edges<State>;
} {
  const resting = new Map<string, KripkeNode<State>>();
  // Moves with the same label and the same future are one node.
  const moving: Map<Row, KripkeNode<State>>[] = [];
  const emptyRow: Row = { values: [], longer: undefined };
  let nodes = 0;

  const rowOf = (values: readonly number[]): Row => {
    let row = emptyRow;
    for (let length = 1; length <= values.length; length++) {
      const value = values[length - 1] as number;
      row.longer ??= new Map();
      let longer = row.longer.get(value);
      if (!longer) {
        longer = { values: values.slice(0, length), longer: undefined };
        row.longer.set(value, longer);
      }
      row = longer;
    }
    return row;
  };
  const rest = (state: State): KripkeNode<State> => {
    const key = system.key(state);
    let node = resting.get(key);
    if (!node) {
      node = { id: nodes++, row: rowOf(system.row(state)), state, after: undefined, original: undefined };
      resting.set(key, node);
    }
    return node;
  };
  const before = (after: KripkeNode<State>, values: readonly number[]): KripkeNode<State> => {
    const row = rowOf(values);
    const known = moving[after.id] ?? new Map<Row, KripkeNode<State>>();
    moving[after.id] = known;
    const node = known.get(row) ?? { id: nodes++, row, state: undefined, after, original: undefined };
    known.set(row, node);
    return node;
  };
  const edgesOf = (node: KripkeNode<State>): Edges<State> => {
    if (node.after) return [{ event: null, state: node.after }];
    const edges: Edges<State> = [];
    for (const macrostep of system.macrosteps(node.state as State)) {
      const state = macrostep.rows.reduceRight(before, rest(macrostep.next));
      // An event that changes nothing is no step, or the world could repeat it and so keep a deadline from firing.
      if (state !== node) edges.push({ event: macrostep, state });
    }
    if (system.mayStall(node.state as State)) edges.push({ event: "stall", state: node });
    return edges;
  };
  const copies: KripkeNode<State>[] = [];
  const known: ReturnType<typeof edgesOf>[] = [];
  const calm = (original: KripkeNode<State>): KripkeNode<State> => {
    copies[original.id] ??= { id: nodes++, row: original.row, state: undefined, after: undefined, original };
    return copies[original.id] as KripkeNode<State>;
  };
  const calming: typeof edgesOf = (node) => {
    const source = node.original ?? node;
    const edges = known[source.id] ?? edgesOf(source);
    known[source.id] = edges;
    if (source === node) return node.after ? edges : [...edges, { event: null, state: calm(node) }];
    return edges
      .filter(({ event }) => event === null || event === "stall" || !event.bounded)
      .map(({ event, state }) => ({ event, state: calm(state) }));
  };
  return { initial: rest(system.initial), next: system.calms ? calming : edgesOf };
}

const key = <State>({ id }: KripkeNode<State>): number => id;

export const unfold = <State>(system: MoveSystem<State>, options: UnfoldOptions): Kripke<State> =>
  explore({ ...nodesOf(system), key }, { ...options, retain: true });

/** The same graph, for a process that has others to serve: the costly part is done in slices. */
export async function unfoldInSlices<State>(system: MoveSystem<State>, statesMax: number): Promise<Kripke<State>> {
  const { initial, next } = nodesOf(system);
  const successors = new Map<KripkeNode<State>, Edges<State>>();
  const found = new Set([initial]);
  for (const node of found) {
    if (found.size > statesMax) break;
    // Macrosteps are large, and only a counterexample needs them.
    const edges = next(node).map(({ state }) => ({ event: null, state }));
    successors.set(node, edges);
    for (const { state } of edges) found.add(state);
    if (successors.size % verifyLimits.sliceStates === 0) await yieldThread();
  }
  const graph = explore(
    { initial, key, next: (node) => successors.get(node) ?? next(node) },
    { statesMax, retain: true },
  );
  successors.clear();
  await yieldThread();
  return graph;
}
