import type { Capability, Effect, Protocol, Reconcile } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Connection, ConnectionContext, Endpoint } from "../communication/types.ts";

export type Status = "valid" | "quarantined" | "unreachable" | "disabled" | "unchecked";

/** An external entity (EE) as configured. */
export interface Entity {
  name: string;
  endpoint: Endpoint;
  /** In place of the endpoint's adapter. */
  connect?(context: ConnectionContext): Connection;
  disabled?: boolean;
  /** Faults in its settings, such as an unset variable. They make this entity alone unreachable. */
  problems?: Problem[];
  connectTimeoutMs?: number;
}

/** The user's word on the capabilities that fit a pattern. It wins over an entity's own hints. */
export interface Override {
  effect?: Effect;
  description?: string;
  timeoutMs?: number;
  idleTimeoutMs?: number;
  outputSchema?: JsonObject;
  idempotencyArg?: string;
  idempotencyHeader?: string;
  idempotencyWindowMs?: number;
  repeatable?: boolean;
  base64Args?: string[];
  failedIf?: string;
  reconcile?: Reconcile;
  trusted?: boolean;
  outward?: boolean;
  /** A read that the Validation Module makes to judge the entity's behaviour. */
  probe?: { with?: JsonObject; expect?: string };
}

export interface EntityReport {
  name: string;
  protocol: Protocol;
  status: Status;
  problems: Problem[];
}

export interface CapabilityReport {
  id: string;
  effect: Effect;
  status: Status;
  description: string;
  problems?: Problem[];
  /** What changed since it was pinned. */
  diff?: string;
}

export interface Listing {
  entities: EntityReport[];
  capabilities: CapabilityReport[];
}

export type Standing =
  | { status: "valid"; capability: Capability }
  /** `capability` is the pinned one, if there is a pin. `unknown`: no such entity, or it offers no such thing. */
  | {
      status: Exclude<Status, "valid"> | "unknown";
      capability?: Capability;
      problem: Problem;
      /** It has changed since it was pinned, and `trust` would make it valid again. */
      awaitsTrust?: true;
    };

/** Each user has their own view, as credentials differ. Where `user` is left out, it is whoever discovered last. */
export interface Registry {
  register(entity: Entity): void;
  deregister(name: string): Promise<void>;
  /**
   * Reaches, validates and pins these entities (default: all) side by side. Free for those that are fresh. Never rejects.
   * It first takes in what other machines have pinned.
   */
  discover(user: string, entities?: readonly string[]): Promise<void>;
  /** Whether `discover` would have nothing to do for this entity. */
  isFresh(entity: string, user?: string): boolean;
  /** What is known now, from the last discovery or else the lock. Starts nothing. */
  standing(id: string, user?: string): Standing;
  list(user?: string): Listing;
  /**
   * Valid capabilities, the best match first. All of them if there are no more than `limit`. They are for a prompt, so
   * secrets are concealed in them: check a call against `standing`.
   */
  search(query: string, limit: number, user?: string): Capability[];
  /**
   * Pins what an entity or capability offers now, and returns a readable diff for each change.
   * Given the `diff` that a person read, it refuses if the capability has changed again since.
   */
  trust(user: string, target: string, diff?: string): Promise<{ id: string; diff: string }[]>;
  /** Sends only to a capability that is valid at that moment, and feeds the circuit breaker. */
  connection(user: string, entity: string): Connection;
  /** Called with capabilities whose standing changed. Returns the way to stop listening. */
  onChange(listener: (ids: string[], user?: string) => void): () => void;
  close(): Promise<void>;
}
