import type { Problem } from "../common/problem.ts";

export type Verdict = "holds" | "violated" | "possible" | "pending" | "not-exercised" | "unobservable" | "inconclusive";

/** `events[i]` leads from `states[i]` to `states[i + 1]`. The events from `loopStart` on repeat forever. */
export interface Counterexample {
  events: unknown[];
  states?: unknown[];
  /** Equal to the number of events when the last state stays forever. */
  loopStart?: number;
}

export interface PropertyReport {
  id: string;
  formula: string;
  verdict: Verdict;
  amended?: boolean;
  vacuous?: boolean;
  plan?: string;
  step?: string;
  /** A sentence or more for a person, on why the verdict is what it is. */
  explanation?: string;
  counterexample?: Counterexample;
  witness?: Counterexample;
}

/** What `check`, `verify` and `audit` find. */
export interface Report {
  /** Nothing is violated or inconclusive. */
  holds: boolean;
  states: number;
  transitions?: number;
  properties: PropertyReport[];
  problems: Problem[];
}

export const allHold = (properties: readonly Pick<PropertyReport, "verdict">[]): boolean =>
  properties.every(({ verdict }) => verdict !== "violated" && verdict !== "inconclusive");
