// A process's line to Temporal, for waking runs and asking after workers.
import { Client, Connection } from "@temporalio/client";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import type { EngineSettings } from "../runner.ts";
import { type WorkflowInput, wakeSignal, workflowIdOf, workflowType } from "./protocol.ts";

interface Address {
  address: string;
  apiKey?: string;
  tls: false | { serverRootCACertificate?: Buffer; clientCertPair?: { crt: Buffer; key: Buffer } };
}

export function addressOf({ temporal, apiKey, tls }: EngineSettings): Address {
  const { ca, cert, key } = tls ?? {};
  const secure = {
    serverRootCACertificate: ca === undefined ? undefined : Buffer.from(ca),
    clientCertPair: cert && key ? { crt: Buffer.from(cert), key: Buffer.from(key) } : undefined,
  };
  return { address: temporal, apiKey, tls: tls ? secure : false };
}

export function temporalProblem({ temporal, namespace }: EngineSettings, error: unknown): ProblemError {
  const { code, details } = ((error as Error).cause ?? error) as { code?: unknown; details?: string };
  const [deadlineExceeded, notFound, denied, unauthenticated] = [4, 5, 7, 16];
  // gRPC's own words for a deadline tell only of its last retry.
  const why = code === deadlineExceeded ? "no answer in time" : (details ?? messageOf(error));
  const about = (what: string, remedy: string, name = "ENGINE_REFUSED"): ProblemError =>
    new ProblemError({
      code: name,
      cause: `Temporal at ${temporal} ${what} (${why}).`,
      remedy,
    });
  if (code === notFound) return about(`has no namespace "${namespace}"`, "Create it, or correct engine.namespace.");
  if (code === denied || code === unauthenticated)
    return about("refused this client", "Check engine.apiKey, engine.tls and engine.namespace.");
  return about(
    "cannot be reached",
    "Check that it is running, and the config's engine.temporal.",
    "ENGINE_UNREACHABLE",
  );
}

/** Every method rejects with a `ProblemError`. */
export class Temporal {
  readonly #settings: EngineSettings;
  readonly #connection: Connection;
  readonly #client: Client;

  private constructor(settings: EngineSettings, connection: Connection) {
    this.#settings = settings;
    this.#connection = connection;
    this.#client = new Client({ connection, namespace: settings.namespace });
  }

  static async connect(settings: EngineSettings): Promise<Temporal> {
    // The default back-off between attempts to reconnect grows to two minutes.
    const channelArgs = { "grpc.max_reconnect_backoff_ms": clusterLimits.retryMs * 4 };
    const connection = Connection.lazy({ ...addressOf(settings), channelArgs });
    const temporal = new Temporal(settings, connection);
    const { namespace } = settings;
    try {
      await temporal.#ask(() => connection.workflowService.describeNamespace({ namespace }), clusterLimits.connectMs);
      return temporal;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async #ask<T>(request: () => Promise<T>, withinMs: number = clusterLimits.requestMs): Promise<T> {
    try {
      return await this.#connection.withDeadline(Date.now() + withinMs, request);
    } catch (error) {
      throw temporalProblem(this.#settings, error);
    }
  }

  /** Starts the run's workflow unless it is running. Always safe: the journal says what there is to do. */
  async wake(run: string): Promise<void> {
    const args: [WorkflowInput] = [{ run }];
    const options = { workflowId: workflowIdOf(run), taskQueue: this.#settings.taskQueue, args, signal: wakeSignal };
    await this.#ask(() => this.#client.workflow.signalWithStart(workflowType, options));
  }

  /** Workflows of the type that held a kernel cannot replay. Their runs need none: each goes on from its journal. */
  endRetiredWorkflows(): Promise<void> {
    const { workflow } = this.#client;
    const query = `WorkflowType = "hostproofRun" AND ExecutionStatus = "Running"
                   AND TaskQueue = ${JSON.stringify(this.#settings.taskQueue)}`;
    return this.#ask(async () => {
      for await (const { workflowId } of workflow.list({ query })) {
        const ending = workflow.getHandle(workflowId).terminate("Its run goes on under a newer workflow.");
        await ending.catch(() => {}); // Another worker was first.
      }
    });
  }

  /** Temporal goes on listing a worker for some minutes after it has gone. */
  async hasWorkers(): Promise<boolean> {
    const { namespace, taskQueue: name } = this.#settings;
    const { workflowService } = this.#connection;
    const { pollers } = await this.#ask(() => workflowService.describeTaskQueue({ namespace, taskQueue: { name } }));
    return pollers.length > 0;
  }

  close(): Promise<void> {
    return this.#connection.close();
  }
}
