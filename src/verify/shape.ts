import type { KernelSettings, TaskSpec } from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";

/** What the world may do besides the expected. Each one multiplies the states. */
export interface Faults {
  /** An entity reports failure. */
  fail?: boolean;
  /** A connection is refused, a reply is lost, or a result is unusable. */
  lose?: boolean;
  /** Anyone stays silent until a deadline passes. */
  stall?: boolean;
  /** A reply comes after the host gave up on it, any number of times. */
  late?: boolean;
  /** An entity asks a question, wants a sign-in, or names a task that can be reattached. */
  talk?: boolean;
  /** An `if` is false. */
  skip?: boolean;
  /** A rule or a person refuses a call, or an expression fails. */
  refuse?: boolean;
  /** Arguments change after they were approved. */
  drift?: boolean;
  /** A target has changed, and awaits trust. */
  trust?: boolean;
  /** A target that has a fallback is passed over. Any number may be. */
  bypass?: boolean;
  /** The ledger holds something against a call, or a run that this one retries has its result. */
  ledger?: boolean;
  /** A call's arguments are known before its parents have ended. */
  foresee?: boolean;
  /** A plan asks to look at its results, and the planner may then see nothing left to do. */
  look?: boolean;
  /** Events that are stale, doubled or out of place, and `--yes` where it does not apply. */
  stray?: boolean;
  cancel?: boolean;
  cancelStep?: boolean;
  halt?: boolean;
  /** The model or the check asks, declines, fails or stays silent. Other faults can then come before the plan, too. */
  planning?: boolean;
  crash?: boolean;
  deregister?: boolean;
  /** How many crashes, changes of the Registry or the ledger, and answers to a wait for trust there may be in all. */
  disruptions?: number;
}

/** A small plan, and the world that it is explored in. */
export interface Shape {
  name: string;
  about: string;
  /** The first plan, and the one that a replan gives. */
  plans: TaskSpec[][];
  /** A model wrote it. */
  authored?: boolean;
  /** A model words the response. Default: if it wrote the plan. */
  worded?: boolean;
  settings: KernelSettings;
  /** By step: what the policy may ask of its calls. */
  gates?: Record<string, { approvals?: string[]; amounts?: Amount[]; ledger?: true; undoes?: true }[]>;
  /** The most items of an `each` step. */
  items?: number;
  faults: Faults;
}

/** The kernel only ever asks whether a bound has been reached, so a bound of one shows both sides of each. */
export const smallSettings: KernelSettings = {
  concurrency: 16,
  questionsMax: 1,
  repairsMax: 1,
  replansMax: 0,
  callQuestionsMax: 1,
  crashRetriesMax: 1,
  callsMax: null,
  timed: false,
  dryRun: false,
};
