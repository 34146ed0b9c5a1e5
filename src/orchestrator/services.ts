import type { JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Core } from "../core/types.ts";
import type { Start } from "../journal/entry.ts";
import type { Subscription } from "../journal/notices.ts";
import type { KernelSettings, TaskSpec } from "../kernel/vocabulary.ts";
import type { Evaluator } from "../plan/evaluator-types.ts";
import type { ModelSetting } from "../plan/request.ts";
import type { Rule } from "../plan/types.ts";
import type { PastCalls } from "../policy/formula.ts";
import type { Registry } from "../registry/types.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "./clock.ts";

export interface Tracer {
  /** The trace context that an attempt sends. */
  context(start: Start, task: number, attempt: number): JsonObject;
  ended(run: string): void;
  /** Gives the spans a short time to leave. The store must still be open. */
  close(): Promise<void>;
}

/** Encrypts what steps need and nobody may be shown. `open` throws a `ProblemError` without the right key. */
export interface Sealer {
  seal(bytes: Uint8Array): Buffer;
  open(sealed: Uint8Array): Buffer;
  /** A hash that only the key's holder can make, so that no guess can be tested against it. */
  keyedHash(text: string): string;
}

/** The parts that the orchestrator drives. host/ wires the real ones, and the simulator a faulty world. */
export interface Services {
  store: Store;
  clock: Clock;
  registry: Registry;
  rules: Rule[];
  evaluator: Evaluator;
  secrets: Secrets;
  sealer: Sealer;
  /** The Core for a run that started with this model. */
  core(model: ModelSetting | undefined): Core;
  /** Who is told of waits and endings. Absent: nobody. */
  notify?: readonly Subscription[];
  /** Whether the user has credentials of their own for the entity. Absent: nobody has. */
  hasCredentials?(user: string, entity: string): boolean;
  /** Absent unless the user has named a collector. */
  tracer?: Tracer;
  /** The model check of a plan against the policy's formulas, before anything is sent. */
  verify(
    tasks: TaskSpec[],
    options: { settings: KernelSettings; formulas: Start["formulas"]; past?: PastCalls },
  ): Promise<Problem[]>;
}
