import type { Effect } from "../common/capability.ts";
import type { Attachment, FileBytes } from "../common/file.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Question } from "../plan/request.ts";
import type { HttpReply } from "../plan/types.ts";
import type { Failure } from "./failure.ts";
import type { ArgumentsOf, Schema } from "./standard-schema.ts";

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
  /** It gets the delegation chain, although it does not announce support for it. */
  delegate?: boolean;
}

export interface McpStdioEndpoint {
  kind: "mcp-stdio";
  command: string;
  args: string[];
  /** It gets the delegation chain, although it does not announce support for it. */
  delegate?: boolean;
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
  /** Patterns: only these operations are offered. */
  operations?: string[];
}

export interface GrpcEndpoint extends Remote {
  kind: "grpc";
  /** An absolute path. */
  proto: string;
}

/** Whose call it is. */
export interface Caller {
  run: string;
  step: string;
  user: string;
}

export interface FunctionContext extends Caller {
  /** Aborts on a cancel or a time-out. */
  signal: AbortSignal;
  /** The same in every attempt at this call, in any process. */
  idempotencyKey: string;
}

/** `Input` is the type of its `inputSchema`. */
export interface HostFunction<Input = Schema> {
  /** Default: `write`. */
  effect?: Effect;
  description?: string;
  /** A JSON Schema, or a Standard Schema such as zod's. */
  inputSchema?: Input;
  outputSchema?: Schema;
  run(args: ArgumentsOf<Input>, context: FunctionContext): unknown;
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
  /** The peer says that it reaches nothing beyond its own data. */
  closed?: true;
  /** What an MCP tool has for its client beyond the rest: its title, annotations and icons. */
  shown?: JsonObject;
  /** It reads an MCP server's resources or prompts. Its definition is our own, so there is nothing to pin. */
  primitive?: true;
}

export type ListName = "resources" | "resourceTemplates" | "prompts";

export interface Profile {
  description?: string;
  /** A name that the peer lists twice is here twice, for the registry to judge. */
  offers: Offer[];
  /** Oddities that do not stop the entity from being used. */
  warnings: Problem[];
}

/** `ENTITY_UNTRUSTED` (a bad signature, say) quarantines; `AUTH_REQUIRED` asks for a sign-in; any other is "down". */
export type Described = { ok: true; profile: Profile } | { ok: false; problem: Problem };

export interface Success {
  kind: "ok";
  /** The structured result, else the text parsed as JSON, else the text. A result that is only a file has it here. */
  output: Json;
  text: string;
  files?: Attachment[];
  http?: HttpReply;
  /** See `Call.relayed`. */
  reply?: JsonObject;
}

export type Outcome =
  | Success
  /** It happened, but its result is unusable (too large, or against the peer's own schema). */
  | { kind: "rejected"; problem: Problem }
  /** `resume` lets `answer` or `abandon` carry on, in another process too unless the question is live. */
  | { kind: "question"; question: Question; resume: Json }
  | Failure;

export interface Call {
  /** The capability's name within its entity. */
  name: string;
  args: JsonObject;
  effect: Effect;
  /** The same across the attempts of one sub-task. */
  actionId: string;
  /** For a function. No peer is sent it. */
  caller?: Caller;
  /** The bytes of the files among `args`. Each is sent as its protocol sends files, or the call fails unsent. */
  files?: FileBytes;
  /** Arguments that take a file as base64, although the tool's schema does not say so. */
  base64Args?: string[];
  /** It carries an idempotency key: among `args`, or else `actionId` in the header `idempotencyHeader`. */
  keyed?: boolean;
  idempotencyHeader?: string;
  /** For a later page of a REST read: the `next` links that lead to it, each relative to the one before. */
  links?: string[];
  /** Trace context. Travels in MCP `_meta`, A2A metadata or nowhere. */
  meta?: JsonObject;
  /** The delegation chain, to join `meta` only for a peer that announces support for it or has `delegate: true`. */
  delegation?: JsonObject;
  /** The gateway passes on what an MCP server says. So the outcome has the `reply` as it came, and progress its `count`. */
  relayed?: true;
}

/** Each signal is made when it is first read, which costs more than a kernel step. */
export interface Exchange {
  /** Ask the peer to stop, then resolve with its final word, or `unknown` once none can come. May be aborted already. */
  cancel: AbortSignal;
  /** Stop listening now, free everything, and resolve with `unknown`. The caller owns all deadlines. */
  drop: AbortSignal;
  /** Calls `listener` when `drop` aborts, without making that signal. */
  whenDropped?(listener: () => void): void;
  /** The peer named a task that `reattach` can find from any process. Holds no secret. */
  onHandle(handle: Json): void;
  /** Any sign of life. The first starts the usual idle time-out, and each resets it. */
  onProgress(progress: { message?: string; fraction?: number; count?: { progress: number; total?: number } }): void;
}

/**
 * One entity, for one user. It connects when first used and again after a loss. No method rejects. None resends a call
 * unless the peer turned it away unread: for its token, its session or its version of the protocol.
 */
/** A subscription to a resource. It ends when its signal aborts, or its link is lost. */
export interface Subscribed {
  ended: Promise<void>;
}

export interface Connection {
  describe(signal: AbortSignal): Promise<Described>;
  /** An MCP server's list as it is now. If it cannot be had it is empty, and the entity's log says why. */
  list?(name: ListName, signal: AbortSignal): Promise<JsonObject[]>;
  /** Has an MCP server report each change to a resource. */
  subscribe?(uri: string, onUpdate: () => void, signal: AbortSignal): Promise<Subscribed | Problem | undefined>;
  invoke(call: Call, exchange: Exchange): Promise<Outcome>;
  /** Carries on after a `question` outcome. A null `value` declines a form. */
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
  write(key: string, value: Json | undefined): void | Promise<void>;
  /** Runs `work` while no other process does, with all that they wrote. Absent: no other process has this vault. */
  exclusively?<T>(work: () => Promise<T>): Promise<T>;
}

export interface ConnectionContext {
  entity: string;
  vault: Vault;
  outputBytesMax: number;
  /** `describe` also tries the address of an API, whose description comes from elsewhere. */
  triesAddress?: boolean;
  /** `describe` also offers the reading of an MCP server's resources and prompts. */
  offersPrimitives?: boolean;
  /** What `describe` returned may be stale: the peer said so (`changed`), or the link was `lost`. */
  onStale(reason?: "changed" | "lost"): void;
  /** A line for the entity's log, such as a server's stderr. */
  log(line: string): void;
}
