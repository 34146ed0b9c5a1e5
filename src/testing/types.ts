import type { JsonObject } from "../common/json.ts";
import type { FunctionContext, HostFunction } from "../communication/types.ts";
import type { HostOptions } from "../config/options.ts";
import type { Host } from "../host/types.ts";

export interface FakeContext extends FunctionContext {
  /** The virtual time. */
  now: Date;
  /** Takes this long in virtual time, such as `90s`. Past the step's `timeout`, the reply counts as lost. */
  sleep(duration: string): Promise<void>;
}

// biome-ignore lint/suspicious/noExplicitAny: the arguments have the shape of the entity's own schema.
type Answer = (args: any, context: FakeContext) => unknown;

/**
 * Answers as a function does, or with a `Response` to give a status and headers. The longer form describes a
 * capability that neither `hostproof.lock` nor an API's document does.
 */
export type Fake = Answer | (Omit<HostFunction, "run"> & { run: Answer });

export interface TestHostOptions<Schemas = Record<string, unknown>>
  extends Omit<HostOptions<Schemas>, "data" | "engine" | "worker"> {
  /** By `entity/name`. `host/extract` and `host/generate` can be faked too. */
  fakes?: Record<string, Fake>;
  /** Where the clock starts. Default: the real time. */
  now?: Date | string;
}

export interface FakeCall {
  call: string;
  args: JsonObject;
  run: string;
  user: string;
  at: Date;
}

export interface TestHost extends Host {
  /** The virtual time. */
  readonly now: Date;
  /** Every call that reached a fake or a function, in order. */
  readonly calls: readonly FakeCall[];
  /** Lets this much time pass, such as `2d`. Resolves once all that fell due in it has been done, each at its own time. */
  advance(duration: string): Promise<void>;
}
