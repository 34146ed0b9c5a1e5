import type { JsonObject } from "../../common/json.ts";

export interface Message {
  role: "user" | "assistant";
  content: string;
  /** The prompt up to and including this message will be sent again, so the provider should cache it. */
  cache?: boolean;
}

export interface Prompt {
  /** Always cached, so it should hold only what is the same from one call to the next. */
  system: string;
  messages: Message[];
  /** Asked of the provider, and never relied on. */
  schema?: JsonObject;
}

/** One call of a model. */
export interface ModelRequest extends Prompt {
  promptTokens: number;
  replyTokens: number;
  /** Parameters that the server has refused. */
  refused: ReadonlySet<Parameter>;
  signal: AbortSignal;
  /** Asks for the reply as a stream. */
  onText?(delta: string): void;
}

export type Parameter = "schema" | "temperature" | "max_tokens" | "stream";

export interface ModelReply {
  text: string;
  finish: "stop" | "length" | "content-filter" | "other";
  /** The provider's own word for `finish`. */
  finishSaid?: string;
  /** With those that were read from its cache or written to it. */
  inputTokens?: number;
  /** With those of its reasoning. */
  outputTokens?: number;
  cachedTokens?: number;
  cacheWriteTokens?: number;
}

/** A model that was named, with all that is known of it before any library is loaded. */
export interface Provider {
  label: string;
  /** Tells apart two servers' models of one name. */
  address: string;
  kind: "hosted" | "ollama" | "compatible";
  contextTokens: number;
  /** Neither the user nor the server has stated `contextTokens`. */
  isContextAssumed: boolean;
  /** Throws the AI SDK's `APICallError` for whatever went wrong between here and the model. */
  send(request: ModelRequest): Promise<ModelReply>;
  /** This provider with what its server says of the model, or nothing if it does not say. Never rejects. */
  describe?(signal: AbortSignal): Promise<Provider | undefined>;
}
