import { ProblemError } from "../common/problem.ts";
import { logicLimits } from "../limits/logic.ts";
import { type Bits, bitsWhere, fullBits, grown, has } from "./bits.ts";
import type { CtlSets } from "./ctl.ts";
import { type Digraph, fairCycles, lasso, type Path, shortestPath } from "./digraph.ts";
import { type Formula, not } from "./formula.ts";
import { type Choice, type Duties, Tableau, tooComplex } from "./tableau.ts";

/** A fair path that breaks an LTL formula, or why none was found. A finite one breaks it however it goes on. */
export function breakingPath(sets: CtlSets, formula: Formula): Path | "none" | "limit" {
  try {
    return new Product(sets, not(formula)).search();
  } catch (error) {
    if (error instanceof ProblemError && error.problems[0]?.code === "FORMULA_TOO_COMPLEX") return "limit";
    throw error;
  }
}

/** A choice of the automaton, with the moves that can follow it on each letter. */
interface Move extends Choice {
  index: number;
  after: (Move[] | undefined)[];
}

/** The graph in step with a formula's automaton. A node is a state, and the move made on reading it. */
class Product implements Digraph {
  size = 0;
  starts: Int32Array = new Int32Array(256);
  targets: Int32Array = new Int32Array(256);
  private states: Int32Array = new Int32Array(256);
  private moveIndexes: Int32Array = new Int32Array(256);
  /** Each state's first node, plus one. Most states have no other, so this spares most of the hashing. */
  private readonly firstNodes: Int32Array;
  /** Open addressing over the other nodes, each plus one. */
  private table = new Int32Array(256);
  private hashed = 0;
  private readonly sets: CtlSets;
  private readonly tableau = new Tableau();
  private readonly moves: Move[] = [];
  private readonly movesByKey = new Map<string, Move>();
  private readonly start: Move;
  private readonly leaves: Bits[];
  private readonly letters: Int32Array;
  private unfolded = 0;

  constructor(sets: CtlSets, formula: Formula) {
    this.sets = sets;
    this.start = this.move({ next: this.tableau.dutyOf(formula), postponed: 0n });
    this.leaves = this.tableau.leaves.map((leaf) => sets.of(leaf));
    this.letters = lettersOf(sets.graph.size, this.leaves);
    this.firstNodes = new Int32Array(sets.graph.size);
  }

  search(): Path | "none" | "limit" {
    const fair = this.sets.fair();
    const sources = this.movesAfter(this.start, 0).map((move) => this.node(0, move.index));
    for (let node = 0; node < this.size; node++) {
      if (this.moveAt(node).next === 0n && has(fair, this.states[node] as number)) {
        const isGoal = (other: number): boolean => other === node;
        return this.projected({ nodes: shortestPath(this, sources, isGoal, (other) => other < node) as number[] });
      }
      this.expand(node);
      const edges = this.starts[node + 1] as number;
      if (this.size > logicLimits.productNodes || edges > logicLimits.productEdges) return "limit";
    }
    const all = fullBits(this.size);
    const fairness = this.acceptance();
    const path = lasso(this, sources, all, fairCycles(this, all, fairness), fairness);
    return path ? this.projected(path) : "none";
  }

  private expand(node: number): void {
    const { starts, targets } = this.sets.graph;
    const state = this.states[node] as number;
    const move = this.moveAt(node);
    let edges = this.starts[node] as number;
    for (let edge = starts[state] as number; edge < (starts[state + 1] as number); edge++) {
      const target = targets[edge] as number;
      for (const next of this.movesAfter(move, target)) {
        this.targets = grown(this.targets, edges + 1);
        this.targets[edges++] = this.node(target, next.index);
      }
    }
    this.starts = grown(this.starts, node + 2);
    this.starts[node + 1] = edges;
  }

  /** The model's fairness sets, and for each until the nodes that do not put it off. */
  private acceptance(): Bits[] {
    const sets = this.sets.fairness.map((set) => bitsWhere(this.size, (node) => has(set, this.states[node] as number)));
    let untils: Duties = this.moves.reduce((all, move) => all | move.postponed, 0n);
    for (; untils !== 0n; untils &= untils - 1n) {
      const until = untils & -untils;
      const keeps = this.moves.map((move) => (move.postponed & until) === 0n);
      sets.push(bitsWhere(this.size, (node) => keeps[this.moveIndexes[node] as number] as boolean));
    }
    return sets;
  }

  private projected({ nodes, loopStart }: Path): Path {
    return { nodes: nodes.map((node) => this.states[node] as number), loopStart };
  }

  private moveAt(node: number): Move {
    return this.moves[this.moveIndexes[node] as number] as Move;
  }

  private movesAfter(move: Move, state: number): Move[] {
    return move.after[this.letters[state] as number] ?? this.unfold(move, state);
  }

  private unfold(move: Move, state: number): Move[] {
    const choices = this.tableau.choices(move.next, (leaf) => has(this.leaves[leaf] as Bits, state));
    this.unfolded += choices.length + 1;
    if (this.unfolded > logicLimits.automatonMoves) throw tooComplex();
    const moves = choices.map((choice) => this.move(choice));
    move.after[this.letters[state] as number] = moves;
    return moves;
  }

  private move({ next, postponed }: Choice): Move {
    const key = `${next.toString(32)} ${postponed.toString(32)}`;
    let move = this.movesByKey.get(key);
    if (!move) {
      move = { next, postponed, index: this.moves.length, after: [] };
      this.moves.push(move);
      this.movesByKey.set(key, move);
    }
    return move;
  }

  private node(state: number, move: number): number {
    const first = (this.firstNodes[state] as number) - 1;
    if (first < 0) {
      this.firstNodes[state] = this.size + 1;
      return this.append(state, move);
    }
    if (this.moveIndexes[first] === move) return first;
    const slot = this.slotOf(state, move);
    if (this.table[slot] !== 0) return (this.table[slot] as number) - 1;
    this.table[slot] = this.size + 1;
    const node = this.append(state, move);
    if (++this.hashed * 2 > this.table.length) this.rehash();
    return node;
  }

  private append(state: number, move: number): number {
    this.states = grown(this.states, this.size + 1);
    this.moveIndexes = grown(this.moveIndexes, this.size + 1);
    this.states[this.size] = state;
    this.moveIndexes[this.size] = move;
    return this.size++;
  }

  private slotOf(state: number, move: number): number {
    const mask = this.table.length - 1;
    const hash = Math.imul(state ^ Math.imul(move, 0x85ebca6b), 0x9e3779b1);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const node = (this.table[slot] as number) - 1;
      if (node < 0 || (this.states[node] === state && this.moveIndexes[node] === move)) return slot;
    }
  }

  private rehash(): void {
    const old = this.table;
    this.table = new Int32Array(old.length * 2);
    for (const entry of old) {
      if (entry === 0) continue;
      this.table[this.slotOf(this.states[entry - 1] as number, this.moveIndexes[entry - 1] as number)] = entry;
    }
  }
}

/** Numbers the states so that two get the same number exactly when they agree on every leaf. */
function lettersOf(size: number, leaves: readonly Bits[]): Int32Array {
  const letters = new Int32Array(size);
  let count = 1;
  for (const leaf of leaves) {
    const renamed = new Int32Array(count * 2).fill(-1);
    count = 0;
    for (let state = 0; state < size; state++) {
      const pair = (letters[state] as number) * 2 + (has(leaf, state) ? 1 : 0);
      if (renamed[pair] === -1) renamed[pair] = count++;
      letters[state] = renamed[pair] as number;
    }
  }
  return letters;
}
