// The journal's entries. Users keep journals for good, so a change here needs a new version and a fixture.

import type { FileValue } from "../common/file.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Claimant, Keys } from "../kernel/ledger.ts";
import type { Saved } from "../kernel/stored.ts";
import type { HostEvent, KernelSettings, Move } from "../kernel/vocabulary.ts";
import type { RunLimits } from "../limits/run.ts";
import type { ApprovalNeed, Steering } from "../plan/evaluator-types.ts";
import type { Asked, Clarification, ModelSetting, Proposal, Question, Seen, Usage } from "../plan/request.ts";
import type { CallResult, Origin, Sourced } from "../plan/types.ts";
import type { Delegation } from "../policy/delegation.ts";
import type { SessionState } from "../policy/session.ts";
import type { Earlier, PropertyVerdict, Wait } from "./run.ts";

export const journalVersion = 2;

/** The caller's span. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

/** All that is fixed when a run starts. */
export interface Start {
  journal: number;
  kernel: number;
  run: string;
  user: string;
  session?: string;
  /** It is a call of the gateway. `formulas` are those that bind its whole session. */
  gateway?: SessionState & { formulas?: Start["formulas"] };
  /** Absent: every scope. */
  scopes?: string[];
  /** This host's name on a delegation chain. */
  host?: string;
  /** Present if another host passed the request on. */
  delegation?: Delegation;
  trace?: TraceContext;
  asked: Asked;
  /** Hashes of the caller's idempotency key, and of what was asked under it. */
  key?: { id: string; asked: string };
  yes?: boolean;
  /** The model's response is passed on as it is written. */
  stream?: true;
  /** The run that it is a retry of. */
  retryOf?: string;
  /** The first of the runs that it retries, directly or not. A dry run is none of them. */
  firstRun?: string;
  /** That run was a dry run, whose plan this one carries out. */
  executes?: true;
  /** How many of that run's plans it goes through. */
  retryPlans?: number;
  /** The run that it undoes, and by step the sub-task there that it takes back. */
  undo?: { run: string; tasks: Record<string, number> };
  /** The trigger that started it. */
  trigger?: string;
  /** How many notices in a row led to it, through webhooks. */
  hops?: number;
  /** It delivers a notice, and so makes none. */
  notice?: true;
  /** Only the workers of this task queue have the code that it needs. */
  taskQueue?: string;
  /** Without its key. Lets another process carry on with the same model. */
  model?: ModelSetting;
  /** The policy's `formula` rules, so that an audit needs no config. */
  formulas: { id: string; text: string }[];
  settings: KernelSettings;
  limits: RunLimits;
}

/** Names a value that the store keeps by its hash. It is read only when a step or a person needs it. */
export interface Large {
  hash: string;
  bytes: number;
  /** It holds a secret, and is encrypted. */
  sealed?: true;
}

/** A call's arguments, as the gate saw them. With `large`, that holds `args`. */
export interface Gate {
  args?: JsonObject;
  origins?: Record<string, Origin[]>;
  approvals?: ApprovalNeed[];
  steering?: Steering;
  large?: Large;
}

/** With `large`, that holds `output` and `text`. An absent `text` is the output as text. */
export interface Result extends Partial<CallResult> {
  origins: Origin[];
  large?: Large;
}

/** The list of an `each` step. With `large`, that holds `list`. */
export interface Items {
  list?: Sourced[];
  large?: Large;
}

/** A plan's `output`. With `large`, that holds `value`. */
export interface Output {
  value?: Json;
  large?: Large;
}

/** What a call is filed under in the ledger of effects, where that is more than the hash of its arguments. */
export interface CallKeys extends Keys, Pick<Claimant, "repeatable" | "undoes"> {
  /** For each of `once`: its name and value for people, and how long it holds. */
  rules?: { label: string; forMs?: number }[];
  /** Its step has an `undo`. */
  undoable?: true;
  /** An undo of what is not known to be done. It has no arguments yet, and may only learn how that stands. */
  onlyAsks?: true;
}

/** Why the ledger holds a call back, or what the call adopts. */
export interface LedgerFact {
  /** The id of the other call's effect. */
  effect?: string;
  earlier?: Earlier;
  why?: string;
  skippable?: true;
  /** What it adopted was done by another request, and is not this run's to undo. */
  foreign?: true;
}

/** A `once` key's claim. `key` is the idempotency key that derives from it, which replaces the one in the arguments. */
export interface Claim {
  number: number;
  key?: { argument?: string; value: string };
}

/** The data that came with an event. The kernel never sees it. */
export interface Facts {
  start?: Start;
  tokens?: number;
  /** Those tokens, as read and written. */
  usage?: Usage;
  problems?: Problem[];
  intent?: Json;
  /** In a retry: what the user had said to questions about the request. */
  clarifications?: Clarification[];
  question?: Question & { about?: Json; entity?: string };
  /** It has no `plan` if that is the one that the caller gave. */
  proposal?: Omit<Proposal, "plan"> & Partial<Proposal>;
  draft?: string;
  gate?: Gate;
  items?: Items;
  /** Who sent the event whose data is `result`. */
  sender?: string;
  /** What reports call each of `items`. */
  labels?: string[];
  /** The run whose `result` this is. */
  adopted?: string;
  /** The step that an adopted write needed when it was made, and that has been undone since. */
  outlived?: string;
  /** With a cancel: nothing is to be undone. */
  keepsEffects?: true;
  keys?: CallKeys;
  claim?: Claim;
  ledger?: LedgerFact;
  /** What a person said of an unknown effect, after the run had ended. */
  settled?: "done" | "not-done";
  handle?: Json;
  resume?: Json;
  result?: Result;
  /** For a call of the gateway: an MCP server's result as it came, to be passed on. */
  reply?: JsonObject;
  /** Files that the run may use from now on, other than a result's: its inputs, or those of an earlier run. */
  files?: FileValue[];
  /** The peer asked not to be called again for this long. */
  retryAfterMs?: number;
  answer?: { wait: string; value: Json; by: string; key?: string; reason?: string };
  wording?: string;
  /** What the model had read when it gave a reply that is no plan. */
  seen?: Seen[];
}

export interface OpenWait extends Wait {
  task: number;
  /** The kernel's number for it. */
  number?: number;
  /** `--yes` may answer it. */
  coverable?: true;
}

/** What was worked out from an event's moves, kept so that showing a run needs no config. It holds no secret. */
export interface Notes {
  waits?: OpenWait[];
  reasons?: { task: number; problem: Problem }[];
  /** Absent at the end of a plan with no `output`, whose last steps' outputs stand for it. */
  output?: Output;
  /** The plan's `output` could not be computed, so the run is no success. */
  outputFailed?: true;
  /** Its planner stopped with a part of the request not done, so the run is no success. */
  unfinished?: true;
  problems?: Problem[];
  summary?: string;
  /** The run that undoes its writes. It is stored in the same commit. */
  undoneBy?: string;
  verdicts?: PropertyVerdict[];
}

export interface Entry {
  /** Absent in version 1. A run that an earlier release began goes on in this one. */
  v?: typeof journalVersion;
  /** From 0, without gaps. */
  seq: number;
  /** Milliseconds since 1970. */
  at: number;
  event: HostEvent;
  moves: Move[];
  /** The kernel's records that the event changed. A run resumes from these. */
  saved?: Saved;
  facts?: Facts;
  notes?: Notes;
  /** The true form of each fact in which a secret is hidden. */
  sealed?: Partial<Record<keyof Facts, Large>>;
  /** The room that its data takes in the store, with large values and files. Not itself stored. */
  bytes?: number;
}
