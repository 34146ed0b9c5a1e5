// Exports the spans of ended runs, if the user has named a collector. Nothing of OpenTelemetry loads until then.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, ProblemError } from "../common/problem.ts";
import type { Entry, Start } from "../journal/entry.ts";
import { tracingLimits } from "../limits/peers.ts";
import type { Tracer } from "../orchestrator/services.ts";
import { traceMeta, traceOf } from "./context.ts";
import type { Exporter, OtlpProtocol } from "./otlp.ts";
import type { Span } from "./spans.ts";

type ReadEntries = (run: string) => Promise<Entry[]>;

/** Nothing unless OpenTelemetry's own variables name an endpoint. */
function protocolIn(env: NodeJS.ProcessEnv): OtlpProtocol | undefined {
  const read = (suffix: string): [name: string, value: string] | undefined =>
    [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`]
      .map((name): [string, string] => [name, env[name]?.trim() ?? ""])
      .find(([, value]) => value !== "");
  const endpoint = read("ENDPOINT");
  const off = env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true" || env.OTEL_TRACES_EXPORTER?.trim() === "none";
  if (!endpoint || off) return undefined;
  // Given an address that it cannot read, the exporter would send to its own default.
  if (!/^https?:\/\//i.test(endpoint[1]) || !URL.canParse(endpoint[1])) {
    const cause = `${endpoint[0]} is not an http or https address.`;
    throw new ProblemError({ code: "TRACING_INVALID", cause, remedy: "Write it as http://HOST:4318, or unset it." });
  }
  const [name, protocol] = read("PROTOCOL") ?? ["", "http/protobuf"];
  if (protocol === "http/protobuf" || protocol === "http/json") return protocol;
  throw new ProblemError({
    code: "TRACING_INVALID",
    cause: `${name} is "${protocol}", and hostproof exports spans over HTTP only.`,
    remedy:
      "Set it to http/protobuf or http/json, with the collector's HTTP port (usually 4318), or set OTEL_TRACES_EXPORTER=none.",
  });
}

class QueueTracer implements Tracer {
  readonly context = traceMeta;
  readonly #open: () => Promise<Exporter>;
  readonly #read: ReadEntries;
  readonly #queue: string[] = [];
  #exporter?: Promise<Exporter>;
  #working?: Promise<void>;
  #failing = false;
  #closed = false;

  constructor(open: () => Promise<Exporter>, read: ReadEntries) {
    this.#open = open;
    this.#read = read;
  }

  ended(run: string): void {
    if (this.#queue.length < tracingLimits.runsQueuedMax) this.#queue.push(run);
    else this.#warn("the collector cannot keep up");
    this.#working ??= this.#work();
  }

  async #work(): Promise<void> {
    const { spansOf } = await import("./spans.ts");
    while (this.#queue.length > 0 && !this.#closed) {
      try {
        this.#exporter ??= this.#open();
        const exporter = await this.#exporter;
        let spans: Span[] = [];
        while (this.#queue.length > 0 && spans.length < tracingLimits.batchSpans && !this.#closed) {
          const entries = await this.#read(this.#queue.shift() as string);
          if (traceOf(entries[0]?.facts?.start as Start).sampled) spans = spans.concat(spansOf(entries));
        }
        for (let from = 0; from < spans.length && !this.#closed; from += tracingLimits.batchSpans)
          await exporter(spans.slice(from, from + tracingLimits.batchSpans));
        this.#failing = false;
      } catch (error) {
        this.#warn(messageOf(error) || "the collector cannot be reached");
        await this.#exporter?.catch(() => this.#queue.splice(0));
      }
    }
    this.#working = undefined;
  }

  /** Once for each outage. A run never fails or waits for the sake of its spans. */
  #warn(why: string): void {
    if (!this.#failing) process.emitWarning(`hostproof could not export spans: ${why}. The journal is complete.`);
    this.#failing = true;
  }

  async close(): Promise<void> {
    const late = sleep(tracingLimits.flushMs, true, { ref: false });
    if (await Promise.race([this.#working, late])) this.#warn("the collector did not answer in time");
    this.#closed = true;
  }
}

export function openTracer(host: string, read: ReadEntries, env = process.env): Tracer | undefined {
  const protocol = protocolIn(env);
  if (!protocol) return undefined;
  return new QueueTracer(async () => (await import("./otlp.ts")).openExporter(protocol, host), read);
}
