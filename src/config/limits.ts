import { configLimits } from "../limits/config.ts";
import { defaultRunLimits, type RunLimits } from "../limits/run.ts";
import { defined, type Reading } from "./reading.ts";
import type { Config } from "./schema.ts";

export function readLimits(config: Config, reading: Reading): RunLimits {
  const { time, timeout, idleTimeout, wait, modelTimeout, cancelTimeout, backoff, ...counts } = config.limits ?? {};
  const set: Partial<RunLimits> = {
    ...counts,
    timeMs: reading.durationMs(["limits", "time"], time, 1, configLimits.waitMs),
    timeoutMs: reading.durationMs(["limits", "timeout"], timeout),
    idleTimeoutMs: reading.durationMs(["limits", "idleTimeout"], idleTimeout),
    waitMs: reading.durationMs(["limits", "wait"], wait, 1, configLimits.waitMs),
    modelTimeoutMs: reading.durationMs(["limits", "modelTimeout"], modelTimeout),
    cancelTimeoutMs: reading.durationMs(["limits", "cancelTimeout"], cancelTimeout, 0),
    backoffMs: reading.durationMs(["limits", "backoff"], backoff, 0),
  };
  return { ...defaultRunLimits, ...defined(set) };
}
