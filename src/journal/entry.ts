// The journal's format. Users keep journals for good, so a change here needs a new version and a fixture.
import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { HostEvent, KernelSettings, Move } from "../kernel/vocabulary.ts";
import type { RunLimits } from "../limits/run.ts";
import type { ApprovalNeed } from "../plan/evaluator-types.ts";
import type { Asked, ModelSetting, Proposal, Question } from "../plan/request.ts";
import type { Origin, Sourced } from "../plan/types.ts";
import type { Delegation } from "../policy/delegation.ts";
import type { PropertyVerdict, Wait } from "./run.ts";

export const journalVersion = 1;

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
  /** Without its key. Lets another process carry on with the same model. */
  model?: ModelSetting;
  /** The policy's `formula` rules, so that an audit needs no config. */
  formulas: { id: string; text: string }[];
  settings: KernelSettings;
  limits: RunLimits;
}

/** The payloads that came with an event. The kernel never sees them. */
export interface Facts {
  start?: Start;
  tokens?: number;
  problems?: Problem[];
  intent?: Json;
  question?: Question & { about?: Json; entity?: string };
  proposal?: Proposal;
  draft?: string;
  gate?: { args?: JsonObject; origins?: Record<string, Origin[]>; approvals?: ApprovalNeed[] };
  items?: Sourced[];
  handle?: Json;
  resume?: Json;
  result?: { output: Json; text: string; origins: Origin[] };
  answer?: { wait: string; value: Json; by: string; key?: string };
  wording?: string;
}

export interface OpenWait extends Wait {
  task: number;
  /** The id of the approval that is asked for. */
  approval?: string;
}

/** What the runtime worked out from an event's moves, kept so that showing a run needs no config. */
export interface Notes {
  waits?: OpenWait[];
  reasons?: { task: number; problem: Problem }[];
  output?: Json;
  problems?: Problem[];
  summary?: string;
  verdicts?: PropertyVerdict[];
}

export interface Entry {
  /** From 0, without gaps. */
  seq: number;
  /** Milliseconds since 1970. */
  at: number;
  event: HostEvent;
  moves: Move[];
  facts?: Facts;
  notes?: Notes;
}

/** An event on its way to the kernel. */
export interface News {
  event: HostEvent;
  facts?: Facts;
}
