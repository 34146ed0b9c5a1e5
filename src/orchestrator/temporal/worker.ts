// A worker process: it takes runs from Temporal's task queue, and drives each with the same loop as any process.
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { ApplicationFailure, Context } from "@temporalio/activity";
import { DefaultLogger, IllegalStateError, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { type Problem, problemsFrom } from "../../common/problem.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import type { PostgresStore } from "../../store/postgres/store.ts";
import type { Store } from "../../store/store.ts";
import { Orchestrator, type Owned } from "../orchestrator.ts";
import { hasEnded, readPart } from "../reading.ts";
import type { EngineSettings } from "../runner.ts";
import type { Services } from "../services.ts";
import { addressOf, Temporal, temporalProblem } from "./connection.ts";
import type { Driven } from "./protocol.ts";

export interface WorkerLog {
  adopted(run: string): void;
  /** With `problems`, the run cannot go on. */
  left(run: string, why: "over" | "rest" | "lost", problems?: Problem[]): void;
  /** It is tried again. */
  stalled(run: string | undefined, problems: Problem[]): void;
}

/** Temporal offers the run again, to any worker. */
const refusal = (why: string): Error =>
  ApplicationFailure.create({ message: why, type: "Refused", category: "BENIGN" });

/**
 * Nothing if the run has ended. Temporal also offers a run whose worker lives, after an outage of its own. That worker
 * holds replies which no other can get, so the run stays with it for as long as PostgreSQL hears from it.
 */
async function take(orchestrator: Orchestrator, run: string, canceled: AbortSignal): Promise<Owned | undefined> {
  while (!canceled.aborted) {
    const owned = await orchestrator.takeOver(run, { automatic: true });
    if (owned) return owned;
    const row = await orchestrator.services.store.row(run);
    if (!row || hasEnded(row)) return undefined;
    await sleep(clusterLimits.retryMs);
  }
  throw refusal("Another worker has the run.");
}

/** Nothing for a run that any worker can drive. One that cannot be read is left for `take` to report. */
async function queueOf(store: Store, run: string): Promise<string | undefined> {
  const [first] = await readPart(store, run, 0, 1).catch((error: unknown) => {
    if (problemsFrom(error)[0]?.code.startsWith("STORE_")) throw error;
    return [];
  });
  return first?.facts?.start?.taskQueue;
}

async function drive(orchestrator: Orchestrator, log: WorkerLog, run: string): Promise<Driven> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), clusterLimits.heartbeatMs / 4);
  try {
    // Any worker may have woken it, and so have started its workflow on that worker's queue.
    const taskQueue = await queueOf(orchestrator.services.store, run);
    if (taskQueue !== undefined && taskQueue !== context.info.taskQueue) return { type: "elsewhere", taskQueue };
    const owned = await take(orchestrator, run, context.cancellationSignal);
    if (!owned) return { type: "over" };
    log.adopted(run);
    const release = await owned.released;
    if (release.why === "failed") throw release.error;
    log.left(run, release.why === "ended" ? "over" : release.why === "resting" ? "rest" : "lost");
    if (release.why === "ended") return { type: "over" };
    if (release.why !== "resting") throw refusal("This worker no longer has the run.");
    const { dueAt } = owned.loop;
    return { type: "rest", dueInMs: dueAt === null ? null : Math.ceil(dueAt - Date.now()) };
  } catch (error) {
    if (error instanceof ApplicationFailure) throw error;
    const problems = problemsFrom(error);
    const trouble = problems[0]?.code as string;
    if (trouble.startsWith("STORE_")) {
      log.stalled(run, problems);
      throw refusal(trouble);
    }
    log.left(run, "over", problems);
    return { type: "over", trouble };
  } finally {
    clearInterval(timer);
  }
}

export interface RunningWorker {
  name: string;
  orchestrator: Orchestrator;
  /** Rejects if Temporal turns the worker away for good. */
  running: Promise<unknown>;
  /** Takes no more runs, and waits for its own until `signal` aborts. Returns how many it left to other workers. */
  stop(signal: AbortSignal): Promise<number>;
}

const workflowsPath = fileURLToPath(new URL("workflow.js", import.meta.url));

async function sweep(store: PostgresStore, temporal: Temporal, log: WorkerLog, signal: AbortSignal): Promise<void> {
  await temporal.endRetiredWorkflows().catch((error: unknown) => log.stalled(undefined, problemsFrom(error)));
  while (!signal.aborted) {
    try {
      const runs = await store.takeNeglected();
      for (const run of runs) await temporal.wake(run);
      if (runs.length === clusterLimits.sweepRuns) continue;
    } catch (error) {
      if (!signal.aborted) log.stalled(undefined, problemsFrom(error));
    }
    await sleep(clusterLimits.sweepMs, undefined, { signal }).catch(() => {});
  }
}

/** The `warn` of a process's first worker gets what Temporal's own SDK has to say. */
export async function startWorker(
  settings: EngineSettings,
  services: Services,
  log: WorkerLog & { warn(message: string): void },
): Promise<RunningWorker> {
  const temporal = await Temporal.connect(settings);
  const logger = new DefaultLogger("WARN", ({ message, meta }) => {
    log.warn(meta?.error instanceof Error ? `${message}: ${meta.error.message}` : message);
  });
  const logging = { filter: { core: "WARN", other: "ERROR" }, forward: {} } as const;
  // The SDK's own signal handling would not wait for the calls in flight.
  try {
    Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
  } catch (error) {
    // A process has one, and an earlier host or the program itself has made it.
    if (!(error instanceof IllegalStateError)) throw error;
  }
  const connection = await NativeConnection.connect(addressOf(settings)).catch((error: unknown) =>
    Promise.reject(temporalProblem(settings, error)),
  );
  const name = `${hostname()}-${process.pid}-${randomBytes(3).toString("hex")}`;
  const orchestrator = new Orchestrator(services);
  orchestrator.sharesProgress = true;
  // If this fails, a sweep finds the run.
  orchestrator.onUndo = (run) =>
    void temporal.wake(run).catch((error: unknown) => log.stalled(run, problemsFrom(error)));
  orchestrator.isWoken = true;
  orchestrator.onTrouble = (error) => log.stalled(undefined, problemsFrom(error));
  let draining = false;
  const worker = await Worker.create({
    connection,
    namespace: settings.namespace,
    identity: name,
    taskQueue: settings.taskQueue,
    workflowsPath,
    activities: {
      drive: (run: string) =>
        draining ? Promise.reject(refusal("This worker is shutting down.")) : drive(orchestrator, log, run),
    },
    maxCachedWorkflows: clusterLimits.runsActive,
    maxConcurrentActivityTaskExecutions: clusterLimits.runsActive,
    maxHeartbeatThrottleInterval: clusterLimits.heartbeatMs / 4,
    stickyQueueScheduleToStartTimeout: clusterLimits.stickyMs,
    // Each poll that a frozen worker has left open swallows one offer of a run.
    maxConcurrentActivityTaskPolls: 2,
    maxConcurrentWorkflowTaskPolls: 4,
  });
  const running = worker.run().catch((error: unknown) => Promise.reject(temporalProblem(settings, error)));
  const sweeping = new AbortController();
  void sweep(services.store as PostgresStore, temporal, log, sweeping.signal);
  return {
    name,
    orchestrator,
    running,
    async stop(signal) {
      sweeping.abort();
      draining = true;
      // It polls no more. Its activities go on, and send their heartbeats.
      if (worker.getState() === "RUNNING") worker.shutdown();
      const busy = (): number => orchestrator.loops.filter(({ resting, isOnDisk }) => !resting || !isOnDisk).length;
      while (busy() > 0 && !signal.aborted) await sleep(clusterLimits.pollMs);
      const cut = busy();
      // A store that is out of reach would keep the last commits waiting.
      await Promise.race([orchestrator.close(), sleep(clusterLimits.stopMs, undefined, { ref: false })]);
      // With Temporal out of reach, the SDK would wait for ever to report its last results.
      await Promise.race([running.catch(() => {}), sleep(clusterLimits.stopMs, undefined, { ref: false })]);
      await Promise.allSettled([temporal.close(), connection.close()]);
      return cut;
    },
  };
}
