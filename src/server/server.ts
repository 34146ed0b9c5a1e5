// Listens, and stops without cutting a call short if it can.

import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import { messageOf, ProblemError } from "../common/problem.ts";
import type { ConfigWatcher } from "../config/watch.ts";
import { checkGateway } from "../host/gateway.ts";
import type { Engine } from "../host/host.ts";
import { consoleUrlKey } from "../host/notices/notice.ts";
import { keepPruning } from "../host/retention.ts";
import { serverLimits } from "../limits/server.ts";
import { Authenticator } from "./auth/authenticator.ts";
import { createApp } from "./http/app.ts";
import { Streams } from "./http/stream.ts";
import { createLog, noticeLogOf, retentionLogOf } from "./log.ts";
import { Monitoring } from "./monitoring.ts";
import { RunService } from "./service.ts";
import { Scheduler } from "./triggers/scheduler.ts";

export interface ServerOptions {
  port?: number;
  host?: string;
  publicUrl?: string;
  allowHost?: string[];
  /** The local user's. */
  token?: string;
  rateLimit?: number;
  trustProxy?: number | string;
  logLevel?: string;
  /** Begins to take up changes to the config. */
  watchConfig?(log: Logger): ConfigWatcher;
}

export interface Server {
  /** Where it listens. */
  url: string;
  /** Takes no new work, and waits for calls in flight until `signal` aborts. The host stays open. */
  close(signal: AbortSignal): Promise<void>;
}

async function listen(http: HttpServer, port: number, host: string): Promise<string> {
  try {
    await once(http.listen({ port, host, backlog: 4096 }), "listening");
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    throw new ProblemError({
      code: taken ? "PORT_IN_USE" : "LISTEN_FAILED",
      cause: taken ? `Port ${port} of ${host} is in use.` : `hostproof cannot listen there (${messageOf(error)}).`,
      remedy: taken ? "Give another with --port, or 0 for any that is free." : "Check --host and --port.",
    });
  }
  const { address, family, port: bound } = http.address() as AddressInfo;
  const any = address === "0.0.0.0" || address === "::";
  return `http://${any ? "127.0.0.1" : family === "IPv6" ? `[${address}]` : address}:${bound}`;
}

export async function startServer(host: Engine, options: ServerOptions = {}): Promise<Server> {
  const { port = serverLimits.port, host: name = "127.0.0.1", allowHost = [], token, rateLimit, trustProxy } = options;
  checkGateway(host.settings);
  const { secrets } = host.settings;
  if (token) secrets.add(token);
  const log = createLog(options.logLevel ?? "info", secrets);
  // Longer than a proxy keeps an idle connection, so that it never sends a request down one that is closing.
  const http = createServer({ keepAliveTimeout: 75_000, requestTimeout: 120_000 });
  const local = await listen(http, port, name);

  const monitoring = new Monitoring(log);
  const service = new RunService(host, monitoring);
  const streams = new Streams(service);
  monitoring.gauge("runs_active", "Runs at work in this process.", () => service.active);
  monitoring.gauge("waits_open", "Waits that a person has yet to answer.", async () =>
    (await service.inbox.runs()).reduce((sum, { waiting }) => sum + waiting.length, 0),
  );
  monitoring.gauge("notices_failing", "Notices whose last try failed.", async () =>
    (await host.store.outbox.undelivered()).reduce((sum, { problem }) => sum + (problem ? 1 : 0), 0),
  );
  monitoring.gauge("event_streams", "Open event streams.", () => streams.size);
  const url = (options.publicUrl ?? local).replace(/\/+$/, "");
  const scheduler = new Scheduler(service, monitoring);
  const authenticator = new Authenticator(host, token);
  const ready = createApp({
    service,
    scheduler,
    streams,
    monitoring,
    log,
    url,
    names: [name, ...allowHost],
    authenticator,
    rateLimit,
    trustProxy,
  });
  // The app needs the port, so a request may come before it is made.
  http.on("request", (request, response) => void ready.then((app) => app(request, response)));
  await ready;
  await host.store.keyValues.set(consoleUrlKey, url).catch((error: unknown) => monitoring.failed(error));
  host.deliverNotices(noticeLogOf(log));
  scheduler.start();
  const stopPruning = keepPruning(host, retentionLogOf(log));
  const watcher = options.watchConfig?.(log);
  monitoring.gauge("config_refused", "1 while the config on disk is wrong.", () => (watcher?.problems ? 1 : 0));

  return {
    url: local,
    async close(signal) {
      log.info({ active: service.active }, "draining");
      scheduler.stop();
      const [left] = await Promise.all([service.drain(signal), stopPruning(), watcher?.stop()]);
      service.close();
      // Lets streams send the last entries of the runs that have just ended.
      await new Promise((resolve) => setTimeout(resolve, 50));
      streams.close();
      const closed = once(http.close(), "close");
      const cut = setTimeout(() => http.closeAllConnections(), 250);
      await closed;
      clearTimeout(cut);
      await authenticator.close();
      log.info({ left }, "stopped");
    },
  };
}
