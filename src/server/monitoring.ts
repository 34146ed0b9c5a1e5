// Logs and Prometheus metrics. Neither holds a request's words, arguments or outputs.

import type { RequestHandler } from "express";
import type { Logger } from "pino";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { ProblemError } from "../common/problem.ts";
import type { Run, RunUpdate } from "../journal/run.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import type { Observer } from "../orchestrator/runner.ts";
import { mayCall } from "../policy/scopes.ts";
import type { Firing } from "../store/firings.ts";

const stepCounter = (registers: Registry[]): Counter =>
  new Counter({
    name: "hostproof_steps_total",
    help: "Steps that ended.",
    labelNames: ["capability", "state"],
    registers,
  });

export class Monitoring implements Observer {
  readonly registry = new Registry();
  readonly #log: Logger;
  readonly #runs = this.#counter("runs_total", "Runs that ended in this process.", ["status"]);
  readonly #steps = stepCounter([]);
  readonly #unknown = this.#counter("effects_unknown_total", "Steps of ended runs whose effect is unknown.");
  readonly #violations = this.#counter("violations_total", "Properties that an ended run violated.", ["property"]);
  readonly #tokens = this.#counter("model_tokens_total", "Model tokens that ended runs used.");
  readonly #resumed = this.#counter("runs_resumed_total", "Runs taken up after a stop, or for a due deadline.");
  readonly #firings = this.#counter("firings_total", "Firings of schedules that this process decided.", ["status"]);
  readonly #requests = this.#counter("http_requests_total", "HTTP requests.", ["method", "route", "status"]);
  readonly #requestSeconds = new Histogram({
    name: "hostproof_http_request_duration_seconds",
    help: "Time to answer a request, streams aside.",
    labelNames: ["route"],
    registers: [this.registry],
  });
  readonly #runSeconds = new Histogram({
    name: "hostproof_run_duration_seconds",
    help: "Time from a request to its response, waits included.",
    buckets: [0.1, 0.5, 1, 5, 15, 60, 300, 1800, 14_400, 86_400],
    registers: [this.registry],
  });

  constructor(log: Logger) {
    this.#log = log;
    collectDefaultMetrics({ register: this.registry });
    for (const status of ["completed", "failed", "canceled", "declined"]) this.#runs.inc({ status }, 0);
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `hostproof_${name}`, help, labelNames, registers: [this.registry] });
  }

  gauge(name: string, help: string, read: () => number | Promise<number>): void {
    const gauge: Gauge = new Gauge({
      name: `hostproof_${name}`,
      help,
      registers: [],
      collect: async () => gauge.set(await read()),
    });
    this.registry.registerMetric(gauge);
  }

  /** In Prometheus's text format. The steps of a capability are counted only for a reader who may call it. */
  async metricsWithin(scopes: readonly string[] | undefined): Promise<string> {
    const visible = new Registry();
    const steps = stepCounter([visible]);
    for (const { labels, value } of (await this.#steps.get()).values)
      if (mayCall(scopes, String(labels.capability))) steps.inc(labels, value);
    return Registry.merge([this.registry, visible]).metrics();
  }

  update(update: RunUpdate): void {
    if (update.type === "step" && isTerminal(update.state))
      this.#steps.inc({ capability: update.call, state: update.state });
  }

  released({ run, user, status, started, steps, waiting, properties, problems, tokens }: Run): void {
    const codes = problems.length > 0 ? problems.map(({ code }) => code) : undefined;
    if (status === "running") this.#log.warn({ run, user, codes }, "run left to be resumed");
    if (status === "waiting") {
      const waits = waiting.slice(0, 20).map(({ id, kind, call }) => ({ id, kind, call }));
      this.#log.info({ run, user, waits }, "run waits");
    }
    if (status === "running" || status === "waiting") return;
    // By the wall clock, as another process may have started the run.
    const ms = Math.max(0, Date.now() - Date.parse(started));
    const unknown = Object.keys(steps).filter((id) => steps[id]?.effect === "unknown");
    const violated = properties.filter(({ verdict }) => verdict === "violated").map(({ id }) => id);
    this.#runs.inc({ status });
    this.#runSeconds.observe(ms / 1000);
    this.#tokens.inc(tokens);
    this.#unknown.inc(unknown.length);
    for (const property of violated) this.#violations.inc({ property });
    const line = { run, user, status, ms, codes };
    if (unknown.length + violated.length > 0) this.#log.warn({ ...line, unknown, violated }, "run ended");
    else this.#log.info(line, "run ended");
  }

  resumed(run: string): void {
    this.#resumed.inc();
    this.#log.info({ run }, "run resumed");
  }

  fired(trigger: string, { at, status, run, count, problem }: Firing): void {
    this.#firings.inc({ status }, count);
    this.#log[problem ? "warn" : "info"]({ trigger, at, run, count, code: problem?.code }, `firing ${status}`);
  }

  failed(error: unknown, run?: string): void {
    const details = error instanceof ProblemError ? { problems: error.problems } : { err: error };
    this.#log.error({ run, ...details }, run ? "run cannot be carried on" : "store cannot be read");
  }

  readonly watchRequests: RequestHandler = (request, response, next) => {
    const { method, path } = request;
    const startedMs = performance.now();
    response.once("close", () => {
      const ms = performance.now() - startedMs;
      const { statusCode: status } = response;
      const { user, run, code } = response.locals;
      // The route's pattern and not the path, so that callers cannot make up labels.
      const pattern: unknown = request.route?.path;
      const route = typeof pattern === "string" ? `${path.startsWith("/api/") ? "/api" : ""}${pattern}` : "other";
      this.#requests.inc({ method, route, status });
      if (!route.endsWith("/events")) this.#requestSeconds.observe({ route }, ms / 1000);
      const line = { method, path: path.slice(0, 200), status, ms: Math.round(ms), user, run, code };
      this.#log[method === "GET" && status < 400 ? "debug" : "info"](line, "request");
    });
    next();
  };
}
