import type { JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Core } from "../core/types.ts";
import type { Start } from "../journal/entry.ts";
import type { RunRecord } from "../journal/record.ts";
import type { PropertyVerdict } from "../journal/run.ts";
import type { HostEvent, KernelSettings, Move, TaskSpec } from "../kernel/vocabulary.ts";
import type { Evaluator } from "../plan/evaluator-types.ts";
import type { ModelSetting } from "../plan/request.ts";
import type { Rule } from "../plan/types.ts";
import type { Registry } from "../registry/types.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "./clock.ts";

export interface Monitor {
  /** Returns the first property that these moves break, if any. */
  observe(event: HostEvent, moves: readonly Move[]): Problem | undefined;
  verdicts(): PropertyVerdict[];
}

export interface Tracer {
  /** The trace context that an attempt sends. */
  context(start: Start, task: number, attempt: number): JsonObject;
  ended(run: string): void;
  /** Gives the spans a short time to leave. The store must still be open. */
  close(): Promise<void>;
}

/** The parts that the runtime drives. `host.ts` wires the real ones; the simulator wires a faulty world. */
export interface Services {
  store: Store;
  clock: Clock;
  registry: Registry;
  rules: Rule[];
  evaluator: Evaluator;
  secrets: Secrets;
  /** The Core for a run that started with this model. */
  core(model: ModelSetting | undefined): Core;
  /** Absent unless the user has named a collector. */
  tracer?: Tracer;
  monitor(start: Start): Monitor;
  /** The model check of a plan, before anything is sent. */
  verify(tasks: TaskSpec[], options: { settings: KernelSettings; formulas: Start["formulas"] }): Problem[];
}

/** All but the store, which is the engine's to provide. */
export type Parts = Omit<Services, "store">;

/** What the work of one run needs, on either engine. */
export interface WorkServices extends Parts {
  store: Pick<Store, "dialogue" | "chain"> & {
    reserve(...share: Parameters<Store["reserve"]>): string | undefined | Promise<string | undefined>;
  };
  /** For a remote store: fetches the earlier runs that the record's plans name, so that expressions need not wait. */
  recall?(record: RunRecord): Promise<void>;
}
