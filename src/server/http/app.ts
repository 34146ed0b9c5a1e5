import { existsSync } from "node:fs";
import { join } from "node:path";
import express, { type Express, type RequestHandler, Router } from "express";
import type { Logger } from "pino";
import { AgentTokens } from "../auth/agent-tokens.ts";
import type { Authenticator } from "../auth/authenticator.ts";
import type { Monitoring } from "../monitoring.ts";
import { consoleFolder } from "../package.ts";
import { peerRoutes } from "../peers/index.ts";
import { refusal } from "../refusal.ts";
import type { RunService } from "../service.ts";
import type { Scheduler } from "../triggers/scheduler.ts";
import { answerRoutes } from "./answers.ts";
import { catalogueRoutes } from "./catalogue.ts";
import { answerErrors } from "./errors.ts";
import { createGuard, keepAgentsOut, userOf } from "./guard.ts";
import { healthRoute } from "./health.ts";
import { openApiDocument } from "./openapi.ts";
import { checkHostAndOrigin, setSafeHeaders } from "./origin.ts";
import { runRoutes } from "./runs.ts";
import { signInRoutes } from "./sign-in.ts";
import type { Streams } from "./stream.ts";
import { triggerRoutes, webhookRoute } from "./triggers.ts";
import { verifyRoute } from "./verify.ts";

export interface AppOptions {
  service: RunService;
  scheduler: Scheduler;
  streams: Streams;
  monitoring: Monitoring;
  log: Logger;
  /** Where clients reach this server, with no final slash. */
  url: string;
  /** Host names that it answers to, besides that of `url`. */
  names: string[];
  authenticator: Authenticator;
  rateLimit?: number;
  /** How many proxies stand in front, or their addresses. Only their X-Forwarded-For is believed. */
  trustProxy?: number | string;
}

const serveConsole = (): RequestHandler =>
  express.static(consoleFolder, {
    setHeaders(response, file) {
      // An asset's name holds the hash of its content.
      response.setHeader("Cache-Control", file.endsWith(".html") ? "no-cache" : "public, max-age=31536000, immutable");
    },
  });

const notFound: RequestHandler = ({ method, path }) => {
  if (path === "/" && !existsSync(join(consoleFolder, "index.html")))
    throw refusal("CONSOLE_MISSING", "The console has not been built.", "Run npm run build.");
  throw refusal("NOT_FOUND", `There is no ${method} ${path.slice(0, 200)}.`, "/openapi.json lists the routes.");
};

export async function createApp(options: AppOptions): Promise<Express> {
  const { service, streams, monitoring, log, url } = options;
  const app = express()
    .disable("x-powered-by")
    .disable("etag")
    .set("trust proxy", options.trustProxy ?? false);
  const guard = createGuard(options.authenticator, options.rateLimit);
  const agentTokens = new AgentTokens(service.host);

  app.use(monitoring.watchRequests, setSafeHeaders, checkHostAndOrigin(options.names, url));
  app.get("/healthz", healthRoute(service));
  app.get("/openapi.json", ...guard, (_request, response) => {
    response.json(openApiDocument(url));
  });
  app.get("/metrics", ...guard, async (_request, response) => {
    const { scopes } = service.answerer(userOf(response));
    response.set("Content-Type", monitoring.registry.contentType).end(await monitoring.metricsWithin(scopes));
  });
  app.use(webhookRoute(service), signInRoutes(service.host, options.authenticator, url));
  app.use(await peerRoutes(service, guard, agentTokens, url));
  const verify = Router().post("/verify", verifyRoute(service.host));
  app.use(
    "/api",
    ...guard,
    keepAgentsOut(agentTokens, /^\/(verify|runs\/[^/]+\/cancel)$/),
    runRoutes(service, streams),
    answerRoutes(service),
    catalogueRoutes(service.host),
    triggerRoutes(service, options.scheduler),
    verify,
  );
  app.use(serveConsole(), notFound, answerErrors(log));
  return app;
}
