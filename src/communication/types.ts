import type { Effect, FailureKind } from "../common/capability.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Abortable } from "../common/lazy-abort.ts";
import type { Problem } from "../common/problem.ts";

/** PEM files, as absolute paths. */
export interface TlsFiles {
  ca?: string;
  cert?: string;
  key?: string;
}

export interface Remote {
  url: string;
  headers: Record<string, string>;
  tls?: TlsFiles;
  /** Waives the rule that traffic off loopback uses TLS. */
  insecure?: boolean;
}

export interface McpStdioEndpoint {
  kind: "mcp-stdio";
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface McpHttpEndpoint extends Remote {
  kind: "mcp-http";
  /** Absent: Streamable HTTP, then the old SSE transport if the server refuses that. */
  transport?: "http" | "sse";
  /** With the grant `client_credentials`, the client signs in by itself. Otherwise a person does. */
  oauth?: {
    clientId?: string;
    clientSecret?: string;
    scope?: string;
    grant?: "authorization_code" | "client_credentials";
  };
}

export interface A2aEndpoint extends Remote {
  kind: "a2a";
  /** Override what the Agent Card says. */
  version?: "1.0" | "0.3";
  transport?: "jsonrpc" | "http+json" | "grpc";
  streaming?: boolean;
  /** Public JWKs. With any given, the card must be signed by one of them. */
  keys?: JsonObject[];
}

export interface RestEndpoint extends Omit<Remote, "url"> {
  kind: "rest";
  /** An absolute path or a URL. */
  openapi: string;
  /** Absent: the document's first server. */
  url?: string;
}

export interface GrpcEndpoint extends Remote {
  kind: "grpc";
  /** An absolute path. */
  proto: string;
}

export interface HostFunction {
  /** Default: `write`. */
  effect?: Effect;
  description?: string;
  inputSchema?: JsonObject;
  outputSchema?: JsonObject;
  // biome-ignore lint/suspicious/noExplicitAny: the arguments have the shape of the caller's own schema.
  run(args: any, context: { signal: AbortSignal }): unknown;
}

export interface FunctionsEndpoint {
  kind: "functions";
  functions: Record<string, HostFunction>;
}

export type Endpoint =
  McpStdioEndpoint | McpHttpEndpoint | A2aEndpoint | RestEndpoint | GrpcEndpoint | FunctionsEndpoint;

/** A capability as its entity publishes it, before validation. */
export interface Offer {
  name: string;
  description: string;
  effect: Effect;
  /** Whatever the peer sent, even nothing. */
  inputSchema: Json | undefined;
  outputSchema?: Json;
}

export interface Profile {
  description?: string;
  /** A name that the peer lists twice is here twice, for the registry to judge. */
  offers: Offer[];
  /** Oddities that do not stop the entity from being used. */
  warnings: Problem[];
}

/** `ENTITY_UNTRUSTED` (a bad signature, say) quarantines; `AUTH_REQUIRED` asks for a sign-in; any other is "down". */
export type Described = { ok: true; profile: Profile } | { ok: false; problem: Problem };

export interface Question {
  prompt: string;
  /** What the answer must fit. Absent: any text. */
  schema?: JsonObject;
  /** The peer wants a sign-in, not an answer: any answer means "try again now". */
  signIn?: boolean;
  /** The peer holds the call open, so the answer must reach this very process. */
  live?: boolean;
}

export type Outcome =
  /** `output` is the structured result, else the text parsed as JSON, else the text. */
  | { kind: "ok"; output: Json; text: string }
  /** It happened, but its result is unusable (too large, or against the peer's own schema). */
  | { kind: "rejected"; problem: Problem }
  /** `resume` lets `answer` or `abandon` carry on, in another process too unless the question is live. */
  | { kind: "question"; question: Question; resume: Json }
  /** `nothing-ran` only with proof. When in doubt it is `unknown`. */
  | { kind: FailureKind; problem: Problem };

export interface Call {
  /** The capability's name within its entity. */
  name: string;
  args: JsonObject;
  effect: Effect;
  /** The same across the attempts of one sub-task. Empty for a function. */
  actionId: string;
  /** Travels in MCP `_meta`, A2A metadata or nowhere. */
  meta?: JsonObject;
}

export interface Exchange {
  /** Ask the peer to stop, then resolve with its final word, or `unknown` once none can come. May be aborted already. */
  cancel: AbortSignal;
  /** Stop listening now, free everything, and resolve with `unknown`. The caller owns all deadlines. */
  drop: AbortSignal;
  /** The same two, for an adapter that needs no real signals. Those are then never made. */
  light?: { cancel: Abortable; drop: Abortable };
  /** The peer named a task that `reattach` can find from any process. Holds no secret. */
  onHandle(handle: Json): void;
  /** Any sign of life, which resets the idle time-out. */
  onProgress(progress: { message?: string; fraction?: number }): void;
}

/**
 * One entity, for one user. It connects when first used and again after a loss. No method rejects. None resends a call
 * unless the peer turned it away unread: for its token, its session or its version of the protocol.
 */
export interface Connection {
  describe(signal: AbortSignal): Promise<Described>;
  invoke(call: Call, exchange: Exchange): Promise<Outcome>;
  /** Carries on after a `question` outcome. */
  answer(call: Call, resume: Json, value: Json, exchange: Exchange): Promise<Outcome>;
  /** Gives up after a `question` outcome, and resolves with the peer's final word. */
  abandon(call: Call, resume: Json, exchange: Exchange): Promise<Outcome>;
  /** Follows a task to its end. Failing to reach or find it is `unknown`, never `nothing-ran`. */
  reattach(call: Call, handle: Json, exchange: Exchange): Promise<Outcome>;
  /** Ends whatever it started, child processes included. */
  close(): Promise<void>;
}

/** One user's secrets for one entity. */
export interface Vault {
  /** Headers to add to each request, read afresh so that a new sign-in takes effect. */
  headers(): Record<string, string>;
  /** Variables to add to a stdio server's environment. */
  env(): Record<string, string>;
  /** OAuth state. */
  read(key: string): Json | undefined;
  write(key: string, value: Json | undefined): void;
}

export interface ConnectionContext {
  entity: string;
  vault: Vault;
  outputBytesMax: number;
  /** What `describe` returned may be stale: the peer said so (`changed`), or the link was `lost`. */
  onStale(reason?: "changed" | "lost"): void;
  /** A line for the entity's log, such as a server's stderr. */
  log(line: string): void;
}
