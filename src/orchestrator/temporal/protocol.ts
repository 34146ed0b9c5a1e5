// What a run's workflow and its workers say to each other. This file runs in Temporal's sandbox, which has no Node.

export const workflowType = "hostproofPlacement";
export const workflowIdOf = (run: string): string => `hostproof-run-${run}`;

/** A signal: there may be something to do. What it is stands in PostgreSQL. */
export const wakeSignal = "wake";

export interface WorkflowInput {
  run: string;
}

export type Driven =
  /** Only a person can move it on, or else the deadline in `dueInMs`. */
  | { type: "rest"; dueInMs: number | null }
  /** It needs code that only the workers of another task queue have. */
  | { type: "elsewhere"; taskQueue: string }
  /** It has ended, or with `trouble` it was set aside. */
  | { type: "over"; trouble?: string };

export interface Activities {
  /** Claims the run, and drives it for as long as it has work. If it fails, Temporal offers the run to any worker. */
  drive(run: string): Promise<Driven>;
}
