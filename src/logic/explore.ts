import { logicLimits } from "../limits/logic.ts";
import { add, type Bits, grown, has } from "./bits.ts";
import { type Digraph, type Path, successorsOf } from "./digraph.ts";
import { modelError, modelThrew, preview, type System, type Transition } from "./model.ts";
import { notJson, StateTable, successorOf } from "./states.ts";

export interface Progress {
  /** States found. */
  states: number;
  /** Those of them whose successors are known. */
  expanded: number;
  transitions: number;
}

export interface ExploreOptions<State = unknown> {
  statesMax?: number;
  /** Of the stored graph. It can only be lowered. */
  bytesMax?: number;
  onProgress?(progress: Progress): void;
  /** Asked at each state. Once it says so, the graph is cut short, as at `statesMax`. */
  mustStop?(): boolean;
  /** Keeps the states as the objects that `next` gave. With `key` they need not be JSON. Nothing guards the heap, or against mutation. */
  retain?: boolean;
  /** Sees every state once, in order. */
  onState?(state: State, index: number): void;
}

/** `events[i]` leads from `states[i]` to `states[i + 1]`. */
export interface Trace<State = unknown, Event = unknown> {
  events: Event[];
  states: State[];
  /** The events from here on repeat forever. If there are none, the last state has no successor, and stays. */
  loopStart?: number;
}

/** The reachable states in breadth-first order, so that state 0 is the initial one. Edges are in the order of `next`. */
export interface Graph<State = unknown, Event = unknown> extends Digraph {
  /** The limit that cut the exploration short, if one did. */
  readonly limit: "states" | "memory" | undefined;
  /** States from this one on have unknown successors, and no edges. It is `size` in a whole graph. */
  readonly expanded: number;
  readonly transitions: number;
  readonly bytes: number;
  state(index: number): State;
  /** Whether the state has no successor, so that its one edge, to itself, has no event. */
  isStuck(index: number): boolean;
  /** The event of each edge of an expanded state. Events are not stored: `next` is asked again. */
  events(index: number): Event[];
  trace(path: Path): Trace<State, Event>;
}

export function explore<State, Event>(
  system: System<State, Event>,
  options: ExploreOptions<State> = {},
): Graph<State, Event> {
  return new Exploration(system, options);
}

class Exploration<State, Event> implements Graph<State, Event> {
  size = 0;
  starts: Int32Array = new Int32Array(256);
  targets: Int32Array = new Int32Array(1024);
  limit: "states" | "memory" | undefined = undefined;
  expanded = 0;
  transitions = 0;
  bytes = 0;
  private edges = 0;
  private stuck: Bits = new Int32Array(8);
  private readonly system: System<State, Event>;
  private readonly states: StateTable<State>;
  private readonly options: ExploreOptions<State>;
  private readonly statesMax: number;
  private readonly bytesMax: number;

  constructor(system: System<State, Event>, options: ExploreOptions<State>) {
    this.system = system;
    this.options = options;
    this.statesMax = options.statesMax ?? logicLimits.states;
    this.bytesMax = Math.min(options.bytesMax ?? Number.POSITIVE_INFINITY, logicLimits.graphBytes);
    this.states = new StateTable(system, options.retain ?? false);
    try {
      this.states.stage(system.initial);
      this.states.take(true);
    } catch (error) {
      throw notJson(error, "The initial state");
    }
    this.search();
  }

  /** States are expanded in batches, so that the look-ups of their successors can be prefetched together. */
  private search(): void {
    const { states } = this;
    const counts = new Int32Array(logicLimits.batchStates);
    for (let first = 0; first < states.size; ) {
      const most = Math.min(counts.length, states.size - first);
      let length = 0;
      let index = first;
      try {
        for (; length < most && (this.limit || states.stagedBytes < logicLimits.batchBytes); index++) {
          counts[length++] = this.visit(index);
        }
        if (!this.limit) states.prefetch();
        for (index = first; index < first + length; index++) this.finish(index, counts[index - first] as number);
      } catch (error) {
        throw notJson(error, successorOf(states.get(index)));
      }
      first += length;
    }
    this.size = states.size;
    this.bytes = this.bytesNow();
    states.seal();
  }

  /** Stages a state's successors, and counts them. */
  private visit(index: number): number {
    const { states, options } = this;
    const state = states.get(index);
    options.onState?.(state, index);
    const successors = this.limit ? [] : this.successors(state);
    for (let choice = 0; choice < successors.length; choice++) {
      const successor = successors[choice];
      if (successor?.state === undefined) throw badTransition(state, successor);
      states.stage(successor.state);
    }
    states.requireUnchanged(index, state, options.onState ? "next(), or one of its atoms," : "next()");
    return successors.length;
  }

  private finish(index: number, successors: number): void {
    if (!this.limit && this.options.mustStop?.()) this.limit = "states";
    if (!this.limit) this.expand(index, successors);
    this.starts = grown(this.starts, index + 2);
    this.starts[index + 1] = this.edges;
    if ((index + 1) % logicLimits.progressStates !== 0) return;
    this.options.onProgress?.({ states: this.states.size, expanded: this.expanded, transitions: this.transitions });
  }

  /** Records all of a state's edges, or none if a limit is reached. */
  private expand(index: number, successors: number): void {
    const { states, edges } = this;
    const targets = grown(this.targets, edges + successors + 1);
    this.targets = targets;
    const hasBytes = this.bytesNow() < this.bytesMax;
    for (let choice = 0; choice < successors; choice++) {
      const target = states.take(hasBytes && states.size < this.statesMax);
      if (target < 0) {
        this.limit = states.size < this.statesMax ? "memory" : "states";
        return;
      }
      targets[edges + choice] = target;
    }
    if (successors === 0) {
      this.stuck = grown(this.stuck, (index >>> 5) + 1);
      add(this.stuck, index);
      targets[edges] = index;
    }
    this.edges += Math.max(successors, 1);
    this.transitions += successors;
    this.expanded++;
    if (this.edges * 4 > this.bytesMax && this.expanded < states.size) this.limit = "memory";
  }

  private bytesNow(): number {
    return this.states.bytes + (this.edges + this.states.size) * 4;
  }

  private successors(state: State): readonly Transition<State, Event>[] {
    let successors: unknown;
    try {
      successors = this.system.next(state);
    } catch (error) {
      throw modelThrew("next()", state, error);
    }
    if (Array.isArray(successors)) return successors;
    // A rejection that nothing handles would end the process before the problem is told.
    if (successors instanceof Promise) successors.catch(() => {});
    const what = successors instanceof Promise ? "a promise" : preview(successors);
    const remedy = "Return a list of { event, state } at once, and [] for a state without successors.";
    throw modelError("MODEL_MALFORMED", `The model's next() gave ${what} for the state ${preview(state)}.`, remedy);
  }

  state(index: number): State {
    return this.states.get(index);
  }

  isStuck(index: number): boolean {
    return has(this.stuck, index);
  }

  events(index: number): Event[] {
    if (this.isStuck(index)) return [];
    const targets = successorsOf(this, index);
    const successors = this.successors(this.state(index));
    const agrees = (target: number, choice: number): boolean =>
      this.states.is(target, successors[choice]?.state as State);
    if (successors.length === targets.length && targets.every(agrees)) return successors.map(({ event }) => event);
    const cause = `The model's next() gave two different answers for the state ${preview(this.state(index))}.`;
    throw modelError(
      "MODEL_UNSTABLE",
      cause,
      "Let it read only its argument: no clock, random number or outer variable.",
    );
  }

  trace(path: Path): Trace<State, Event> {
    const stuckAt = path.nodes.findIndex((node) => this.isStuck(node));
    const stays = stuckAt >= 0 && stuckAt < path.nodes.length - 1;
    const nodes = stays ? path.nodes.slice(0, stuckAt + 1) : path.nodes;
    const loopStart = stays ? stuckAt : path.loopStart;
    const events = nodes.slice(1).map((target, step) => {
      const source = nodes[step] as number;
      return this.events(source)[successorsOf(this, source).indexOf(target)] as Event;
    });
    return { events, states: nodes.map((node) => this.state(node)), ...(loopStart !== undefined && { loopStart }) };
  }
}

function badTransition(state: unknown, successor: unknown): Error {
  const cause = `The model's next() listed ${preview(successor)} for the state ${preview(state)}.`;
  return modelError("MODEL_MALFORMED", cause, "Each item of the list is { event, state }.");
}
