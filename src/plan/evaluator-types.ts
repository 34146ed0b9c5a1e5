import type { Capability } from "../common/capability.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { CallResult, Evaluation, Matches, Origin, Plan, PlanStep, Scope, Sourced } from "./types.ts";

export interface GateRequest {
  id: string;
  step: PlanStep;
  /** With it, `accept` holds a result to its schema only in the fields that the plan uses. */
  plan?: Plan;
  /** The step's `call`, or one of its fallbacks. */
  capability: Capability;
  scope: Scope;
  /** In place of the step's `with`: the arguments that an outside agent gave. */
  given?: { args: JsonObject; matches: Matches };
  /** For a page after the first: what replaces some of its arguments. A name may be a path, as `body.cursor` is. */
  paged?: Map<string, Sourced>;
  /** Put in the capability's `idempotencyArg`, unless a written plan or the gateway's caller gives a key. */
  actionId: string;
  /** A model made the plan, chose the playbook or filled an input. */
  modelInvolved: boolean;
  /** The origins of what decided, above this step, whether it is reached. */
  deciders?: Origin[];
  /** Absent: nothing is. */
  isTrusted?(source: Origin): boolean;
  user: string;
  /** Patterns of what the caller may use. Absent: everything. */
  scopes?: readonly string[];
}

export interface ApprovalNeed {
  /** As in `Evaluation.approvals`. */
  id: string;
  /** One sentence on why it is needed. */
  why: string;
  by?: string[];
  notRequester?: boolean;
}

/** The say that a model had in a step after it had read outside text. */
export interface Steering {
  /** The outside text that decided whether the step runs. */
  decidedBy: Origin[];
  /** The parts of the arguments that such a model gave, each with the outside text that it had read. */
  values: { path: string[]; from: Origin[] }[];
  /** The marks that whatever comes of the step carries: its result, and also its failure or its being skipped. */
  carries: Origin[];
}

/** A key of a `once` rule. */
export interface OnceKey {
  name: string;
  text: string;
  /** Absent: for ever. */
  forMs?: number;
}

/** The kernel gets `evaluation`; the rest is journalled beside it. */
export interface GateAnswer {
  evaluation: Evaluation;
  args?: JsonObject;
  /** The origins of each argument, by its name. */
  origins?: Record<string, Origin[]>;
  approvals?: ApprovalNeed[];
  steering?: Steering;
  once?: OnceKey[];
  /** Its idempotency key is the plan's own. */
  hasOwnKey?: boolean;
  /** With `error` and `refused`. */
  problem?: Problem;
}

export type Evaluated<T> = { ok: true; value: T } | { ok: false; problem: Problem };

/** Runs CEL, Ajv and hashing for every driver. Synchronous, deterministic, time-limited; it never throws. */
export interface Evaluator {
  /** The list of an `each` step. */
  items(id: string, step: PlanStep, scope: Scope): Evaluated<Sourced[]>;
  /** The say that outside text has in a step that makes no call of its own. `deciders` are as in a `GateRequest`. */
  flow(step: PlanStep, scope: Scope, deciders: Origin[]): Steering | undefined;
  /** `if`, `with`, the input schema, scopes and rules, for a plain step or one item of an `each`. */
  gate(request: GateRequest): GateAnswer;
  /** `failedIf`, the output schema and `expect`. Returns what is wrong: with `CALL_REFUSED`, the call had no effect. */
  accept(request: GateRequest, args: JsonObject, result: CallResult): Problem | undefined;
  reconcileArgs(capability: Capability, args: JsonObject): Evaluated<JsonObject>;
  /** Whether a reconcile read proves that the write happened. An error proves nothing. */
  reconciled(capability: Capability, args: JsonObject, result: CallResult): boolean;
  /** A plan's `output`. */
  output(template: Json, scope: Scope): Evaluated<Json>;
}
