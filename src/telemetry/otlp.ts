// Hands spans to OpenTelemetry's exporter, which reads the endpoint, headers and certificates from its own variables.
import { createRequire } from "node:module";
import { type HrTime, type SpanContext, SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { detectResources, envDetector, type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import type { Span } from "./spans.ts";

export type OtlpProtocol = "http/protobuf" | "http/json";

export type Exporter = (spans: Span[]) => Promise<void>;

const { version } = createRequire(import.meta.url)("hostproof/package.json") as { version: string };

const instrumentationScope = { name: "hostproof", version };

const kinds = { internal: SpanKind.INTERNAL, server: SpanKind.SERVER, client: SpanKind.CLIENT };

const timeOf = (us: number): HrTime => [Math.floor(us / 1e6), (us % 1e6) * 1000];

function readable(span: Span, resource: Resource): ReadableSpan {
  const contextOf = (spanId: string): SpanContext => ({
    traceId: span.traceId,
    spanId,
    traceFlags: TraceFlags.SAMPLED,
  });
  return {
    name: span.name,
    kind: kinds[span.kind],
    spanContext: () => contextOf(span.spanId),
    parentSpanContext: span.parentId === undefined ? undefined : contextOf(span.parentId),
    startTime: timeOf(span.startUs),
    endTime: timeOf(span.endUs),
    duration: timeOf(span.endUs - span.startUs),
    status: { code: span.attributes["error.type"] === undefined ? SpanStatusCode.UNSET : SpanStatusCode.ERROR },
    attributes: Object.fromEntries(Object.entries(span.attributes).filter(([, value]) => value !== undefined)),
    events: span.events.map(({ name, timeUs, attributes }) => ({ name, time: timeOf(timeUs), attributes })),
    links: [],
    ended: true,
    resource,
    instrumentationScope,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

export async function openExporter(protocol: OtlpProtocol, host: string): Promise<Exporter> {
  const { OTLPTraceExporter } =
    protocol === "http/json"
      ? await import("@opentelemetry/exporter-trace-otlp-http")
      : await import("@opentelemetry/exporter-trace-otlp-proto");
  const exporter = new OTLPTraceExporter();
  const resource = resourceFromAttributes({ "service.name": host, "service.version": version }).merge(
    detectResources({ detectors: [envDetector] }),
  );
  return (spans) =>
    new Promise((resolve, reject) => {
      const batch = spans.map((span) => readable(span, resource));
      exporter.export(batch, ({ error }) => (error ? reject(error) : resolve()));
    });
}
