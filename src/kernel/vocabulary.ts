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
  /** Doing it again does no harm, so it is never a repeat. */
  repeatable?: boolean;
  /** A step of the host's that sends nothing, and waits for a time to pass or an event to come. */
  waits?: "timer" | "event";
}

/** What never changes about a sub-task. It holds no payload. */
export interface TaskSpec {
  id: string;
  /** The step's `call`, then its fallbacks. */
  targets: Target[];
  /** Positions within the same plan or body. */
  needs: number[];
  after: number[];
  /** Further attempts at each target. */
  retries: number;
  retryOnError?: boolean;
  optional?: boolean;
  /** It adds an item for each member of a list. An item has this spec, without `each` and `concurrency`. */
  each?: boolean;
  /** The most items that are at work at once. */
  concurrency?: number;
  /** It adds these steps, and calls nothing itself. */
  body?: TaskSpec[];
  /** A step of a body that must complete for the body to: it is not optional, and no `if` can skip it. */
  certain?: boolean;
  /** It adds one read after another, for paging or polling. With `paced`, it waits between them. */
  series?: { max: number; paced?: boolean };
  /** It uses nothing scarce, so it takes no slot. Nor does one with parts. */
  slotless?: boolean;
}

export interface KernelSettings {
  concurrency: number;
  /** Questions about the request. */
  questionsMax: number;
  repairsMax: number;
  replansMax: number;
  /** Plans of one request that follow a look, and the first. Absent: 1. */
  roundsMax?: number;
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
  /** What the runs that this one continues have left: their ordering marks, and their shares of totals `per: run`. */
  carried?: { marks: string[]; amounts: Amount[] };
}

/**
 * One round trip to an entity. `call` starts an attempt, and is the only invoke.
 * `answer` carries a person's reply; `repeat` is the same call after a sign-in; `resend` repeats it under its key.
 * `abandon` gives up on a question; it, `reattach` and `reconcile` cause no effect.
 */
export type ExchangeKind = "call" | "answer" | "repeat" | "resend" | "abandon" | "reattach" | "reconcile";

/** `rejected`: it happened, but its result is unusable. `sign-in`: nothing ran, for want of a credential. */
export type Reply = "ok" | "rejected" | "question" | "sign-in" | FailureKind;

/** `key`: another run's call with its key is under way. `earlier`: a person must say what became of that call. */
export type WaitKind =
  "approval" | "question" | "sign-in" | "outcome" | "trust" | "key" | "earlier" | "timer" | "event";

/** What the ledger of effects holds against a call. */
export type LedgerAnswer =
  /** It needs a person's yes. `earlier` names what it would repeat, and changes if that does. */
  | { is: "repeat"; earlier: string }
  /** Its key was used by the same call, whose result it takes. */
  | { is: "adopt" }
  /** Its key was used by another call. */
  | { is: "taken" }
  /** A call with its key is under way, or in doubt with nobody left to settle it. */
  | { is: "busy" | "doubt" }
  /** It would undo what never happened. */
  | { is: "needless" };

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
  | "items"
  /** Its `once` key was taken, or what became of the call that holds the key was never learnt. */
  | "once"
  | "key"
  /** A series wanted more reads than it may make. */
  | "max";

export type Status = "completed" | "failed" | "canceled" | "declined";

/** Why a request ended without a plan, or was cut short. `done`: the planner saw nothing left to do. */
export type Ending =
  | "declined"
  | "circular"
  | "failed"
  | "unclear"
  | "unanswered"
  | "silent"
  | "canceled"
  | "overdue"
  | "halted"
  | "rounds"
  | "done";

export type Answer = "yes" | "no" | "unknown" | "skip";

export type TaskEvent =
  | { type: "evaluated"; task: number; evaluation: Evaluation }
  /** Its parents have not ended, but its arguments and its `if` are known. */
  | { type: "foreseen"; task: number; evaluation: Evaluation }
  /** `refused` is the key of a daily total that would be exceeded. With it or with `ledger`, nothing was reserved. */
  | { type: "reserved"; task: number; refused?: string; ledger?: LedgerAnswer }
  /** The peer named a task that can be reattached. */
  | { type: "handled"; task: number; attempt: number }
  /** For `reconcile`, `ok` means proof that the write happened. */
  | { type: "returned"; task: number; attempt: number; exchange: ExchangeKind; reply: Reply }
  /**
   * An approval takes yes or no, and a repeat also skip. An outcome, its own or an earlier one, takes yes (done),
   * no (not done) or unknown. A timer takes no answer, and the others take yes.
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
  | { type: "coreStopped"; status: "declined" | "failed" | "done" }
  /** `authored`: a model wrote it, so it can be repaired and replanned. `worded`: a model words the response. */
  | { type: "planProposed"; authored: boolean; worded: boolean }
  /** The model's draft was no plan, or the check refused the proposal. `declined`: the policy did. */
  | { type: "planRejected"; status: "declined" | "failed" }
  /**
   * The Registry was consulted; `invalid` lists the plan's capabilities that it does not vouch for.
   * `looks`: the planner wants to see results, and plan another round.
   */
  | { type: "planChecked"; tasks: TaskSpec[]; invalid: string[]; looks?: boolean }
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
  /** It takes another run's result, in place of a grant and an invoke. */
  | { type: "adopt"; task: number }
  /** Any other exchange, or the abort of the one in flight, whose result answers the abort too. */
  | { type: "send"; task: number; exchange: Exclude<ExchangeKind, "call"> | "abort" }
  /** The exchange in flight has ended. `none`: by a deadline, a crash, or news from elsewhere. */
  | { type: "result"; task: number; reply: Reply | "none" }
  /** Adds the step's next `count` parts, after the last sub-task. */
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
  /** With `round`, because the plan asked to look, and not because it failed. */
  | { type: "replan"; round?: true }
  | { type: "cancel"; task?: number }
  | { type: "aggregate"; ending?: Ending }
  | { type: "respond"; status: Status };

export type Command =
  | { type: "resolveIntent" }
  | { type: "plan" }
  | { type: "checkPlan" }
  | { type: "word" }
  | { type: "evaluate"; task: number; target: number }
  /**
   * Takes shares of daily totals and, with `claim`, the call's entry in the ledger: all or nothing. `look` only asks the
   * ledger. `despite` is the `earlier` that a person has allowed it to repeat. Idempotent for a sub-task, as `release` is.
   */
  | { type: "reserve"; task: number; amounts: Amount[]; ledger?: "look" | "claim"; despite?: string }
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
