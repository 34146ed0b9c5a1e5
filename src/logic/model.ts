import { messageOf, ProblemError } from "../common/problem.ts";

export interface Transition<State, Event> {
  event: Event;
  state: State;
}

/** What can be explored. States are JSON values, compared by value. */
export interface System<State = unknown, Event = unknown> {
  initial: State;
  /** Gives the same list for the same state, and leaves `state` as it is. A state without successors repeats forever. */
  next(state: State): readonly Transition<State, Event>[];
  /** A JSON value that stands for the state. States with equal keys count as one, so they must behave alike. */
  key?(state: State): unknown;
}

export interface Model<State = unknown, Event = unknown> extends System<State, Event> {
  /** `name` and `name("a")` test what the function returns; `name = A` compares it. */
  atoms?: Record<string, (state: State, ...args: string[]) => unknown>;
  /** Formulas about one state. Only paths on which each is true infinitely often count. */
  fairness?: readonly string[];
}

export const modelError = (code: string, cause: string, remedy: string): ProblemError =>
  new ProblemError({ code, cause, remedy });

/** A value for a message. It may be anything that a model made. */
export function preview(value: unknown): string {
  try {
    const text = JSON.stringify(value) ?? typeof value;
    return text.length > 200 ? `${text.slice(0, 200)}…` : text;
  } catch {
    return "(not JSON)";
  }
}

export function modelThrew(what: string, state: unknown, error: unknown): ProblemError {
  if (error instanceof ProblemError) return error;
  const cause = `The model's ${what} threw on the state ${preview(state)}: ${messageOf(error).replace(/\.$/, "")}.`;
  return Object.assign(modelError("MODEL_THREW", cause, "Make it handle every reachable state."), { cause: error });
}

export function modelMutates(what: string, before: unknown, after: unknown): ProblemError {
  const cause = `The model's ${what} changed the state it was given, from ${preview(before)} to ${preview(after)}.`;
  return modelError("MODEL_MUTATES", cause, "Copy what changes, as in { ...state, count: state.count + 1 }.");
}
