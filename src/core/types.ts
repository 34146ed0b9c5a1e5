import type { Capability, CapabilityLookup } from "../common/capability.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Outcome } from "../communication/types.ts";
import type {
  Asked,
  Clarification,
  PlanningHistory,
  Proposal,
  Question,
  Round,
  Seen,
  Turn,
  Usage,
} from "../plan/request.ts";
import type { Plan } from "../plan/types.ts";

/** A request, and a plan that did it. */
export interface Precedent {
  request: string;
  plan: Plan;
}

/** The Session Manager's store. */
export interface SessionStore {
  /** The newest `limit` finished turns of this user's dialogue before the given run, oldest first. */
  turns(user: string, session: string, beforeRun: string, limit: number): Turn[] | Promise<Turn[]>;
  /** Models' plans that completed for this user before the given run, and that stand alone. */
  precedents?(user: string, beforeRun: string): Precedent[] | Promise<Precedent[]>;
}

/** Each method of the Core is a function of this, so a run can carry on in another process. */
export interface Situation extends Asked {
  runId: string;
  user: string;
  session?: string;
  /** Patterns of what the user may call. Absent: everything. */
  scopes?: readonly string[];
  /** The run's own, such as a password that was asked for. The Core gets true values, and hides these in prompts. */
  secrets?: Secrets;
  clarifications: Clarification[];
  /** Tokens that this request may still use. */
  tokensLeft: number;
  /** How long one piece of work may take. */
  timeoutMs?: number;
  signal: AbortSignal;
  /** Is given the model's response to the user piece by piece, as it is written. */
  onWords?(piece: string): void;
}

export interface Catalogue {
  /** Discovers, then returns the valid capabilities that this user may call, the best match first. */
  search(query: string, limit: number): Promise<Capability[]>;
  /** Knows only valid capabilities that this user may call. */
  lookup: CapabilityLookup;
  /** Entities that are down, quarantined or need a sign-in, known after `search`. */
  unavailable(): { entity: string; why: "down" | "quarantined" | "sign-in" }[];
}

type Stop =
  | { kind: "question"; question: Question; about: Json }
  /** `declined`: it cannot or may not be done. `failed`: the model is down or talks nonsense. */
  | { kind: "declined" | "failed"; problems: Problem[] };

export type IntentReply = (Stop | { kind: "intent"; intent: Json }) & Spent;

export type PlanReply = (
  | Stop
  /** `draft` is the model's own reply, for a repair prompt. */
  | { kind: "plan"; proposal: Proposal; draft?: string }
  | { kind: "invalid"; problems: Problem[]; draft: string }
  /** Nothing is left to do. `answer` is the model's response, if it gave one. */
  | { kind: "done"; answer?: string }
) &
  Spent & { seen?: Seen[] };

/** May stop a request before any planning. Returning nothing lets it through. */
export type Guard = (asked: {
  request: string;
  user: string;
  answers: Json[];
  signal: AbortSignal;
}) => GuardVerdict | Promise<GuardVerdict>;
export type GuardVerdict = undefined | { clarify: string } | { decline: string };

/** The Host Agent Core (HAC). No method rejects or loops: the kernel bounds questions, repairs, rounds and replans. */
export interface Core {
  resolveIntent(situation: Situation, catalogue: Catalogue): Promise<IntentReply>;
  plan(situation: Situation, catalogue: Catalogue, intent: Json, history: PlanningHistory): Promise<PlanReply>;
  /** Words the response. Without `text` the plain summary stands alone. */
  word(situation: Situation, facts: { summary: string; rounds: Round[] }): Promise<{ text?: string } & Spent>;
  /** Runs `host/extract` or `host/generate`. */
  perform(situation: Situation, call: string, args: JsonObject): Promise<{ outcome: Outcome } & Spent>;
}

/** What a model read and wrote for one reply. */
export interface Spent {
  tokens: number;
  usage?: Usage;
}

/** Counts the tokens of each user, across runs and processes. */
export interface Meter {
  /** Infinite if no limit is set. */
  leftToday(user: string): Promise<number>;
  add(run: string, user: string, usage: Usage): Promise<void>;
}
