// A request on its way to a plan: what was asked, the questions about it, and what is proposed. Journals hold these.

import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Matches, Origin, Plan, Sourced } from "./types.ts";

export type Effort = "none" | "low" | "medium" | "high";

/** For a million tokens, in whatever currency the user keeps accounts in. The last two are `input` if absent. */
export interface Price {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
}

export interface ModelOptions {
  /** `PROVIDER:NAME`, or with `url` the name on that OpenAI-compatible server. */
  name: string;
  url?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  contextTokens?: number;
  replyTokens?: number;
  effort?: Effort;
  price?: Price;
}

/** Text is a `name` alone. */
export type ModelSetting = string | ModelOptions;

/** The tokens that one model read and wrote. `cached` are among `input`. There is a `cost` if the model has a price. */
export interface Usage {
  model: string;
  input: number;
  output: number;
  cached: number;
  cost?: number;
}

/** `caller`: a plan or playbook was named. `playbook`: a phrase matched. `model`: it planned, or chose the playbook. */
export type PlannedBy = "model" | "playbook" | "caller";

/** What the caller asked for: words, a playbook by name, or a plan. */
export interface Asked {
  request?: string;
  playbook?: string;
  plan?: Plan;
  inputs: JsonObject;
  /** Of `inputs`, such as `trigger/NAME`. Default: `user`. */
  origin?: string;
  /** Only for a call of the gateway, whose arguments are `inputs`. */
  matches?: Matches;
  noPlaybooks?: boolean;
  /** The run's data was erased, and of this only the shape of its plan is left. */
  erased?: true;
}

/** What the user said to a question. `about` is what the Core attached to it. */
export interface Clarification {
  prompt: string;
  about: Json;
  answer: Json;
}

/** A result that a planner was shown: `p1.todo`, `r2.search`, or `r2` for that request's response. */
export interface Seen {
  result: string;
  origins: Origin[];
}

export interface Proposal {
  plan: Plan;
  /** Complete, and of the declared types. */
  inputs: Record<string, Sourced>;
  plannedBy: PlannedBy;
  /** Who wrote the plan's literals. */
  author: "user" | "model";
  modelInvolved: boolean;
  /** For people: `playbook invest, by its phrase "invest {amount}"`, `ollama:qwen3`. */
  credit: string;
  /** All that the model had read when it made or chose this plan. Absent: nothing. */
  seen?: Seen[];
  /** The steps whose results the planner wants to see, before it plans another round. */
  look?: string[];
}

/** What became of a step, as a model is told. */
export interface StepReport {
  id: string;
  call: string;
  state: string;
  effect: string;
  /** Why it did not complete. */
  code?: string;
  error?: string;
  /** The arguments of a write. */
  sent?: string;
  /** What its `field` holds: text, or else JSON. `text` is only the start, if it has fewer than `chars`. */
  result?: { field: string; text: string; chars: number; isText: boolean };
}

/** A plan of this request that has run. */
export interface Round {
  /** `p1`: a later plan reads its results as `earlier.NAME.STEP.output`. */
  name: string;
  plan: Plan;
  look?: string[];
  steps: StepReport[];
  /** What a model has read once it is shown this. */
  seen: Seen[];
}

/** An earlier request of the dialogue. */
export interface Turn {
  /** `r1`: a plan reads its results as `earlier.NAME.STEP.output`. */
  name: string;
  request: string;
  status: string;
  /** With their arguments as written. */
  steps: (Pick<StepReport, "id" | "call" | "state" | "effect" | "code"> & { with?: Json })[];
  /** The model's words to the user. */
  response?: string;
  /** What a model has read once it is shown this. */
  seen: Seen[];
}

export interface PlanningHistory {
  /** Drafts sent back since the last accepted plan or answer, oldest first. */
  repairs: { draft: string; problems: Problem[] }[];
  repairsLeft: number;
  rounds: Round[];
  /** How many more plans may ask to look, the coming one included. */
  looksLeft: number;
  /** What the planner has read in this request. Its drafts and questions may quote it, even if it is no longer shown. */
  seen?: Seen[];
}

export interface Question {
  prompt: string;
  /** What the answer must fit. Absent: any text. */
  schema?: JsonObject;
  /** The peer wants a sign-in, not an answer: any answer means "try again now". */
  signIn?: boolean;
  /** The peer holds the call open, so the answer must reach this very process. */
  live?: boolean;
}
