import { Unencodable } from "./codec.ts";
import { modelError, modelMutates, modelThrew, preview, type System } from "./model.ts";
import { ValueStore } from "./store.ts";

/** The states of one system, numbered in the order in which they were found. */
export class StateTable<State> {
  private readonly system: System<State, unknown>;
  /** The keys, which are the states themselves unless the system has `key`. */
  private readonly keys = new ValueStore();
  private readonly values: ValueStore;
  private readonly retained: State[] | undefined;
  /** The staged states, where their keys do not stand for them. */
  private readonly staged: State[] | undefined;
  private taken = 0;

  constructor(system: System<State, unknown>, retain: boolean) {
    this.system = system;
    this.values = system.key ? new ValueStore() : this.keys;
    this.retained = retain ? [] : undefined;
    this.staged = retain || system.key ? [] : undefined;
  }

  get size(): number {
    return this.keys.size;
  }

  get bytes(): number {
    return this.keys.bytes + (this.values === this.keys ? 0 : this.values.bytes);
  }

  get stagedBytes(): number {
    return this.keys.stagedBytes;
  }

  /** Queues a state for `take`. */
  stage(state: State): void {
    this.keys.stage(this.keyOf(state));
    this.staged?.push(state);
  }

  prefetch(): void {
    this.keys.prefetch();
  }

  /** The number of the first state staged. With no `room`, a new one gives -1. */
  take(room: boolean): number {
    const { keys, staged } = this;
    const next = keys.size;
    const index = keys.take(room);
    if (!staged) return index;
    const state = staged[this.taken++] as State;
    if (this.taken === staged.length) this.taken = staged.length = 0;
    if (index !== next) return index;
    if (this.retained) this.retained.push(state);
    else this.values.append(state);
    return index;
  }

  get(index: number): State {
    return (this.retained ? this.retained[index] : this.values.get(index)) as State;
  }

  is(index: number, state: State): boolean {
    try {
      return this.keys.equals(index, this.keyOf(state));
    } catch (error) {
      if (error instanceof Unencodable) return false;
      throw error;
    }
  }

  /** Throws if `state`, which `get` gave, has been changed since by `what`. */
  requireUnchanged(index: number, state: State, what: string): void {
    if (!this.retained && !this.values.equals(index, state)) throw modelMutates(what, this.get(index), state);
  }

  seal(): void {
    this.keys.seal();
  }

  private keyOf(state: State): unknown {
    if (!this.system.key) return state;
    try {
      return this.system.key(state);
    } catch (error) {
      throw modelThrew("key()", state, error);
    }
  }
}

/** Says where a value that cannot be stored came from. Other errors pass. */
export function notJson(error: unknown, subject: string): unknown {
  if (!(error instanceof Unencodable)) return error;
  const remedy =
    "Keep states small, and make them of null, booleans, finite numbers, strings, arrays and plain objects.";
  return modelError("MODEL_NOT_JSON", `${subject} ${error.message}.`, remedy);
}

export const successorOf = (state: unknown): string => `A state that follows ${preview(state)}`;
