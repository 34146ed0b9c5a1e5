// A worker process: workflows and adoptions from the shared task queue, and its own runs' turns from a queue of its own.
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { clusterLimits } from "../../limits/cluster.ts";
import { takeNeglected } from "../../store/postgres/pulse.ts";
import type { PostgresStore } from "../../store/postgres/store.ts";
import type { EngineSettings } from "../runner.ts";
import type { Parts } from "../services.ts";
import { problemsFrom } from "../work/failure.ts";
import { addressOf, Temporal, temporalProblem } from "./connection.ts";
import { Sessions, type WorkerLog } from "./sessions.ts";

export interface RunningWorker {
  name: string;
  /** Rejects if Temporal turns the worker away for good. */
  running: Promise<unknown>;
  /** Takes no more runs, and waits for its own until `signal` aborts. Returns how many it left to other workers. */
  stop(signal: AbortSignal): Promise<number>;
}

export const workflowsPath = fileURLToPath(new URL("workflow.js", import.meta.url));

async function sweep(store: PostgresStore, temporal: Temporal, log: WorkerLog, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      for (const run of await takeNeglected(store.database)) await temporal.wake(run);
    } catch (error) {
      if (!signal.aborted) log.stalled(undefined, problemsFrom(error));
    }
    await sleep(clusterLimits.sweepMs, undefined, { signal }).catch(() => {});
  }
}

/** Once in a process. `warn` gets what Temporal's own SDK has to say. */
export async function startWorker(
  settings: EngineSettings,
  site: { parts: Parts; store: PostgresStore },
  log: WorkerLog & { warn(message: string): void },
): Promise<RunningWorker> {
  const temporal = await Temporal.connect(settings);
  const logger = new DefaultLogger("WARN", ({ message, meta }) => {
    // The worker's own queue has only activities, by design.
    if (message.startsWith("No workflows registered")) return;
    log.warn(meta?.error instanceof Error ? `${message}: ${meta.error.message}` : message);
  });
  const logging = { filter: { core: "WARN", other: "ERROR" }, forward: {} } as const;
  // The SDK's own signal handling would stop polling while runs still need their turns.
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
  const connection = await NativeConnection.connect(addressOf(settings)).catch((error: unknown) =>
    Promise.reject(temporalProblem(settings, error)),
  );
  const name = `${hostname()}-${process.pid}-${randomBytes(3).toString("hex")}`;
  const queue = `${settings.taskQueue}@${name}`;
  const sessions = new Sessions(site, queue, log);
  const { adopt, advance } = sessions.activities;
  const common = { connection, namespace: settings.namespace, identity: name, shutdownGraceTime: 0 };
  const workers = [
    await Worker.create({
      ...common,
      taskQueue: settings.taskQueue,
      workflowsPath,
      activities: { adopt },
      maxCachedWorkflows: clusterLimits.runsActive,
      stickyQueueScheduleToStartTimeout: clusterLimits.turnMs,
    }),
    await Worker.create({
      ...common,
      taskQueue: queue,
      activities: { advance },
      // A turn that Temporal has given up on holds its place until the next heartbeat.
      maxConcurrentActivityTaskExecutions: clusterLimits.runsActive * 2,
      maxHeartbeatThrottleInterval: clusterLimits.heartbeatMs / 4,
    }),
  ];
  const running = Promise.all(workers.map((worker) => worker.run())).catch((error: unknown) =>
    Promise.reject(temporalProblem(settings, error)),
  );
  const sweeping = new AbortController();
  void sweep(site.store, temporal, log, sweeping.signal);
  return {
    name,
    running,
    async stop(signal) {
      sweeping.abort();
      const cut = await sessions.close(signal);
      for (const worker of workers) if (worker.getState() === "RUNNING") worker.shutdown();
      // With Temporal out of reach, the SDK would wait for ever to report its last results.
      await Promise.race([running.catch(() => {}), sleep(clusterLimits.turnMs, undefined, { ref: false })]);
      await temporal.close();
      return cut;
    },
  };
}
