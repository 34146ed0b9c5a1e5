// What `step` hears and says. Events and moves are journalled, so their shapes are a stored format.
import type { Effect, FailureKind, Protocol } from "../common/capability.ts";
import type { Amount, Evaluation, Ordering } from "../plan/types.ts";
import type { TaskState } from "./lifecycle.ts";

/** Stand where a sub-task's number would: the host's own phases, and the whole request. */
export const HOST = -1;
export const REQUEST = -2;

/** A capability that a sub-task may call. */
export interface Target {
  capability: string;
  /** `host` makes the sub-task internal. */
  protocol: Protocol;
  effect: Effect;
  /** It honours an idempotency key, so the same call may be sent again. */
  keyed?: boolean;
  /** The read that can prove that it happened. */
  reconcile?: string;
  ordering?: Ordering;
}

/** What never changes about a sub-task. It holds no payload. */
export interface TaskSpec {
  id: string;
  /** The step's `call`, then its fallbacks. */
  targets: Target[];
  /** Positions within the same plan. */
  needs: number[];
  after: number[];
  /** Further attempts at each target. */
  retries: number;
  retryOnError?: boolean;
  optional?: boolean;
  each?: boolean;
  /** It uses nothing scarce, so it takes no slot. Nor does an `each` step. */
  slotless?: boolean;
}

export interface KernelSettings {
  concurrency: number;
  /** Questions about the request. */
  questionsMax: number;
  repairsMax: number;
  replansMax: number;
  /** Questions and sign-ins within one attempt. */
  callQuestionsMax: number;
  crashRetriesMax: number;
  /** `null`: calls are not counted. */
  callsMax: number | null;
  /** The whole request has a deadline. */
  timed: boolean;
  dryRun: boolean;
  /** One list of patterns for each party on the delegation chain. A call must match every list. */
  scopes?: string[][];
  /** This host is already on the request's chain, or the chain is too deep. */
  circular?: boolean;
  /** The most items that an `each` step adds in one event. Absent: 1,000. */
  itemsPerEventMax?: number;
}

/**
 * One round trip to an entity. `call` starts an attempt, and is the only invoke.
 * `answer` carries a person's reply; `repeat` is the same call after a sign-in; `resend` repeats it under its key.
 * `abandon` gives up on a question; it, `reattach` and `reconcile` cause no effect.
 */
export type ExchangeKind = "call" | "answer" | "repeat" | "resend" | "abandon" | "reattach" | "reconcile";

/** `rejected`: it happened, but its result is unusable. `sign-in`: nothing ran, for want of a credential. */
export type Reply = "ok" | "rejected" | "question" | "sign-in" | FailureKind;

export type WaitKind = "approval" | "question" | "sign-in" | "outcome" | "trust";

/** Each sub-task, the host and the request have at most one deadline armed. Drivers know how long each is. */
export type Timer = WaitKind | "gate" | "backoff" | "call" | "abort" | "model" | "request";

export type TaskEffect = "none" | "done" | "unknown";

/** Why the gate turned a call away, apart from what the evaluator or a person said. */
export interface GateRefusal {
  cause: "scope" | "order" | "total" | "calls";
  /** The mark or the total's key. */
  detail?: string;
}

export type Cause =
  | GateRefusal["cause"]
  | "condition"
  | "dependency"
  | "canceled"
  | "error"
  | "refused"
  | "denied"
  | "expired"
  | "invalid"
  | "failed"
  | "rejected"
  | "timeout"
  | "crash"
  | "not-done"
  | "unsettled"
  | "items";

export type Status = "completed" | "failed" | "canceled" | "declined";

/** Why a request ended without a plan, or was cut short. */
export type Ending =
  "declined" | "circular" | "failed" | "unclear" | "unanswered" | "silent" | "canceled" | "overdue" | "halted";

export type Answer = "yes" | "no" | "unknown";

export type TaskEvent =
  | { type: "evaluated"; task: number; evaluation: Evaluation }
  /** The store's word on the daily totals. `refused` is the key of one that would be exceeded. */
  | { type: "reserved"; task: number; refused?: string }
  /** The peer named a task that can be reattached. */
  | { type: "handled"; task: number; attempt: number }
  /** For `reconcile`, `ok` means proof that the write happened. */
  | { type: "returned"; task: number; attempt: number; exchange: ExchangeKind; reply: Reply }
  /**
   * An approval takes yes or no; an outcome takes yes (done), no (not done) or unknown; the others take yes.
   * `number` is that of the `ask` that is answered. `blanket`: `--yes` gave it, and no person.
   */
  | { type: "answered"; task: number; wait: WaitKind; number: number; answer: Answer; blanket?: boolean }
  /** Answers the command `expand`. */
  | { type: "expanded"; task: number }
  | { type: "deadlinePassed"; task: number; timer: Timer };

export type HostEvent =
  | TaskEvent
  | { type: "requestReceived" }
  | { type: "intentResolved" }
  /** From the intent phase, the planner, or the check of a plan (a sign-in). */
  | { type: "questionRaised" }
  | { type: "coreStopped"; status: "declined" | "failed" }
  /** `authored`: a model wrote it, so it can be repaired and replanned. `worded`: a model words the response. */
  | { type: "planProposed"; authored: boolean; worded: boolean }
  /** The model's draft was no plan, or the check refused the proposal. `declined`: the policy did. */
  | { type: "planRejected"; status: "declined" | "failed" }
  /** The Registry was consulted; `invalid` lists the plan's capabilities that it does not vouch for. */
  | { type: "planChecked"; tasks: TaskSpec[]; invalid: string[] }
  | { type: "registryChanged"; capability: string; valid: boolean }
  | { type: "responseWorded" }
  | { type: "cancelRequested"; task?: number }
  /** The monitor saw a property break. */
  | { type: "halted" }
  /** A new process took over: whatever was in flight is lost. `probe` also looks again at writes in doubt. */
  | { type: "recovered"; probe: boolean };

export type TaskMove =
  | { type: "enter"; task: number; state: TaskState; cause?: Cause; detail?: string; effect?: TaskEffect }
  /** The sub-task now aims at this target: a fallback, or the next one that the Registry vouches for. */
  | { type: "aim"; task: number; target: number }
  | { type: "grant"; task: number; slot: boolean; amounts?: Amount[] }
  | { type: "invoke"; task: number; attempt: number }
  /** Any other exchange, or the abort of the one in flight, whose result answers the abort too. */
  | { type: "send"; task: number; exchange: Exclude<ExchangeKind, "call"> | "abort" }
  /** The exchange in flight has ended. `none`: by a deadline, a crash, or news from elsewhere. */
  | { type: "result"; task: number; reply: Reply | "none" }
  /** Adds the step's next `count` items, after the last sub-task. */
  | { type: "expand"; task: number; count: number }
  /**
   * `number` counts the waits of this sub-task, or of `HOST`, from 1. An outcome that is asked for again keeps its
   * number if nothing has been sent since that could change it. `coverable`: `--yes` may answer.
   */
  | { type: "ask"; task: number; wait: WaitKind; number: number; approval?: string; coverable?: true }
  | { type: "close"; task: number };

export type Move =
  | TaskMove
  | { type: "request" }
  | { type: "clarify" }
  | { type: "intent" }
  | { type: "discover" }
  /** The sub-tasks of this event join the DAG, numbered from `first`. */
  | { type: "dag"; first: number; count: number }
  | { type: "replan" }
  | { type: "cancel"; task?: number }
  | { type: "aggregate"; ending?: Ending }
  | { type: "respond"; status: Status };

export type Command =
  | { type: "resolveIntent" }
  | { type: "plan" }
  | { type: "checkPlan" }
  | { type: "word" }
  | { type: "evaluate"; task: number; target: number }
  /** Both are idempotent for a sub-task. */
  | { type: "reserve"; task: number; amounts: Amount[] }
  | { type: "release"; task: number }
  /** An `each` step has more items to add. Let other work run, and then say `expanded`. */
  | { type: "expand"; task: number }
  /**
   * With `cancel`, the peer is asked to stop from the start. `args` is the hash of the arguments that passed the gate:
   * send no others. It is `null` for an exchange that causes no effect.
   */
  | {
      type: "send";
      task: number;
      target: number;
      attempt: number;
      exchange: ExchangeKind;
      cancel: boolean;
      args: string | null;
    }
  | { type: "abort"; task: number }
  /** Replaces the deadline of this sub-task, `HOST` or `REQUEST`. */
  | { type: "arm"; task: number; timer: Timer }
  | { type: "disarm"; task: number };
