import type { JsonObject } from "./json.ts";

export type Effect = "read" | "idempotent" | "write";

/** `function` is code given to `createHost`; `host` is the built-in `host/*` steps. */
export type Protocol = "mcp" | "a2a" | "rest" | "grpc" | "function" | "host";

/** The three kinds of failure. What may follow a failure depends on its kind and the call's effect alone. */
export type FailureKind = "nothing-ran" | "reported" | "unknown";

/** The capabilities by which an MCP server's resources and prompts are read. */
export const primitives = ["resources/read", "prompts/get"] as const;
export type Primitive = (typeof primitives)[number];

/** A read that can prove that a write in doubt happened. */
export interface Reconcile {
  call: string;
  with?: JsonObject;
  doneIf: string;
}

/** What an entity offers, after validation and with the user's overrides applied. */
export interface Capability {
  /** `entity/name` */
  id: string;
  entity: string;
  name: string;
  protocol: Protocol;
  description: string;
  effect: Effect;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** An MCP tool's title, annotations and icons, for the gateway's clients. They are screened, and not pinned. */
  shown?: JsonObject;
  /** It is one of the `primitives`, and no tool. */
  primitive?: true;
  /** The hard cap on one attempt. */
  timeoutMs?: number;
  /** The longest silence in one attempt; progress resets it. */
  idleTimeoutMs?: number;
  idempotencyArg?: string;
  /** As `idempotencyArg`, for an HTTP header that the API's document does not declare. */
  idempotencyHeader?: string;
  /** How long the peer is trusted to remember a key. */
  idempotencyWindowMs?: number;
  /** Doing it again is harmless, so it is never a repeat. */
  repeatable?: boolean;
  base64Args?: string[];
  /** CEL over the result: a reply that looks like success, and is a refusal. */
  failedIf?: string;
  reconcile?: Reconcile;
  /** Nobody outside can put text into its results. */
  trusted?: boolean;
  /** For a read. False: what it is given goes nowhere else. True: anything that it is given may. */
  outward?: boolean;
}

/** Its peer honours an idempotency key, so the same call may be sent again. MCP and functions have no header for one. */
export const isKeyed = (capability: Capability | undefined): boolean =>
  capability?.idempotencyArg !== undefined ||
  (capability?.idempotencyHeader !== undefined && capability.protocol !== "mcp" && capability.protocol !== "function");

/**
 * Whether one run's call can do harm after another run's. One that is idempotent may be so only under one key, as a
 * function may, and each run has a key of its own.
 */
export const mayHarmAgain = (capability: Capability, effect: Effect): boolean =>
  !capability.repeatable &&
  (effect === "write" || (effect === "idempotent" && (isKeyed(capability) || capability.protocol === "function")));

export type CapabilityLookup = (id: string) => Capability | undefined;

export function entityOf(id: string): string {
  const slash = id.indexOf("/");
  return slash < 0 ? id : id.slice(0, slash);
}

/** Whether a capability id fits a pattern, in which `*` stands for any run of characters. */
export function matchesPattern(pattern: string, id: string): boolean {
  const [head = "", ...rest] = pattern.split("*");
  const tail = rest.pop();
  if (tail === undefined) return pattern === id;
  if (!id.startsWith(head)) return false;
  let from = head.length;
  for (const part of rest) {
    const found = id.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return id.length - tail.length >= from && id.endsWith(tail);
}
