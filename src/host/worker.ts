// A worker with all that it needs, for `hostproof worker` and for a library host.

import { withEnginePackages } from "../common/optional.ts";
import { type Problem, problemsFrom } from "../common/problem.ts";
import type { Settings } from "../config/types.ts";
import { serverLimits } from "../limits/server.ts";
import type { EngineSettings } from "../orchestrator/runner.ts";
import type { RunningWorker, WorkerLog } from "../orchestrator/temporal/worker.ts";
import { Configuration } from "./configuration.ts";
import { openServices } from "./parts.ts";

/** Its `stop` also closes its store and its entities. */
export async function openWorker(
  settings: Settings,
  engine: EngineSettings,
  log: WorkerLog & { warn(message: string): void },
): Promise<RunningWorker & { configuration: Configuration }> {
  const { startWorker } = await withEnginePackages(() => import("../orchestrator/temporal/worker.ts"));
  const services = await openServices(settings, { worker: true });
  let configuration: Configuration | undefined;
  const close = async (): Promise<void> => {
    await Promise.all([configuration?.closeRegistries() ?? services.registry.close(), services.tracer?.close()]);
    await services.store.close();
  };
  try {
    const worker = await startWorker(engine, services, log);
    configuration = new Configuration(settings, services, worker.orchestrator);
    return { ...worker, configuration, stop: (signal) => worker.stop(signal).finally(close) };
  } catch (error) {
    await close();
    throw error;
  }
}

/** A library host's worker, if it is to have one. Gives the way to stop it, which may be called more than once. */
export async function openOwnWorker(settings: Settings, isWanted?: boolean): Promise<() => Promise<unknown>> {
  const { engine, secrets } = settings;
  if (!engine || !(isWanted ?? engine.hasCode)) return async () => {};
  const warn = (message: string): void => process.emitWarning(secrets.redactText(`hostproof's worker: ${message}`));
  const report = (problems: Problem[] = []): void => {
    for (const { cause, remedy } of problems) warn(`${cause} ${remedy}`);
  };
  const worker = await openWorker(settings, engine, {
    adopted() {},
    left: (_run, _why, problems) => report(problems),
    stalled: (_run, problems) => report(problems),
    warn,
  });
  worker.running.catch((error: unknown) => report(problemsFrom(error)));
  let stopping: Promise<unknown> | undefined;
  return () => (stopping ??= worker.stop(AbortSignal.timeout(serverLimits.drainMs)));
}
