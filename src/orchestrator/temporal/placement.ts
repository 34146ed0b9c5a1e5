import { withEnginePackages } from "../../common/optional.ts";
import type { Placement } from "../follower.ts";
import type { EngineSettings } from "../runner.ts";
import type { Temporal } from "./connection.ts";

/** Temporal is reached, and its packages load, only when a run must be woken. */
export function temporalPlacement(settings: EngineSettings): Placement {
  let temporal: Promise<Temporal> | undefined;
  const connect = (): Promise<Temporal> => {
    temporal ??= withEnginePackages(() => import("./connection.ts"))
      .then(({ Temporal }) => Temporal.connect(settings))
      .catch((error: unknown) => {
        temporal = undefined;
        throw error;
      });
    return temporal;
  };
  return {
    connect,
    wake: async (run) => (await connect()).wake(run),
    hasWorkers: async () => (await connect()).hasWorkers(),
    close: async () => (await temporal)?.close(),
  };
}
