import type { Json, JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Failure } from "../failure.ts";

export interface RpcError {
  kind: "error";
  /** Absent only where a task fails with nothing but words. */
  code?: number;
  message: string;
  data?: Json;
}

/** How a request ended. A `Failure` comes from the link, with any HTTP `status` and error `data`. */
export type RpcReply =
  { kind: "result"; result: Json } | RpcError | { kind: "oversized" } | (Failure & { status?: number; data?: Json });

export interface WireEvents {
  /** `within` is the request on whose stream the message came. An oversized message comes as its outline. */
  message(message: JsonObject, origin: { within?: Json; oversized?: boolean }): void;
  /** Nothing more will arrive. */
  closed(problem: Problem): void;
  /** Requests in flight may still end well, but the next one needs a new session. */
  spent(): void;
}

export interface SendOptions {
  signal?: AbortSignal;
  headers?: Record<string, string>;
}

/** Carries JSON-RPC messages to one server. */
export interface Wire {
  readonly kind: "stdio" | "http" | "sse";
  /** Never rejects. Resolves with a reply if the link shows that no response can follow the ones passed on so far. */
  send(message: JsonObject, options?: SendOptions): Promise<RpcReply | undefined>;
  /** The protocol version that the older handshake agreed on. */
  agree?(version: string): void;
  close(): Promise<void>;
}

export type OpenWire = (events: WireEvents) => Wire;

export function errorOf(error: Json | undefined): RpcError {
  const { code, message, data } = Object(error) as JsonObject;
  const words = typeof message === "string" ? message : typeof error === "string" ? error : "no reason given";
  return { kind: "error", code: typeof code === "number" ? code : 0, message: words, data };
}
