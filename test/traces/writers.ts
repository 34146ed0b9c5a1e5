// The same spans, as each exporter writes them.
import type { Flat } from "./support.ts";

const hex = (id: bigint | undefined) => id?.toString(16);
const base64 = (id: bigint | undefined) => id && Buffer.from(id.toString(16), "hex").toString("base64");
const iso = (ns: bigint | undefined) =>
  ns === undefined ? null : new Date(Number(ns / 1_000_000n)).toISOString().replace("Z", `${String(ns).slice(-6)}Z`);
const hrTime = (ns = 0n) => [Number(ns / 1_000_000_000n), Number(ns % 1_000_000_000n)];

/** Writes a bigint as a bare JSON integer. */
const json = (value: unknown, indent?: number) =>
  JSON.stringify(value, (_, item) => (typeof item === "bigint" ? `<${item}>` : item), indent).replace(
    /"<(\d+)>"/g,
    "$1",
  );

const keyValues = (attributes = {}) =>
  Object.entries(attributes).map(([key, value]) => ({
    key,
    value:
      typeof value === "string"
        ? { stringValue: value }
        : typeof value === "number"
          ? { intValue: `${value}` }
          : { boolValue: value },
  }));

const kindCode = ({ kind }: Flat) => (kind === "client" ? 3 : kind === "server" ? 2 : 1);

const otlpSpan = (span: Flat) => ({
  traceId: hex(span.trace),
  spanId: hex(span.id)?.toUpperCase(),
  parentSpanId: hex(span.parent) ?? "",
  name: span.name,
  kind: kindCode(span),
  startTimeUnixNano: `${span.start}`,
  endTimeUnixNano: `${span.end ?? 0}`,
  attributes: keyValues(span.attributes),
  status: span.error ? { code: 2, message: span.error } : {},
});

const resource = (span: Flat, fields = {}, scopes = "scopeSpans") => ({
  resource: { attributes: keyValues({ "service.name": span.service }) },
  [scopes]: [{ spans: [{ ...otlpSpan(span), ...fields }] }],
});

const pythonSpan = (span: Flat) => ({
  name: span.name,
  context: { trace_id: `0x${hex(span.trace)}`, span_id: `0x${hex(span.id)}` },
  kind: `SpanKind.${(span.kind ?? "internal").toUpperCase()}`,
  parent_id: span.parent ? `0x${hex(span.parent)}` : null,
  start_time: iso(span.start),
  end_time: iso(span.end),
  status: { status_code: span.error ? "ERROR" : "UNSET", description: span.error },
  attributes: span.attributes,
  resource: { attributes: { "service.name": span.service } },
});

export const otlpLines = (spans: Flat[]) =>
  spans.map((span) => `${json({ resourceSpans: [resource(span)] })}\n`).join("");

export const otlp = (spans: Flat[]) => json({ resourceSpans: spans.map((span) => resource(span)) }, 2);

export const writers: Record<string, (spans: Flat[]) => string> = {
  otlp,
  otlpLines,
  otlpBase64: (spans) =>
    json(
      spans.map((span) => ({
        resourceSpans: [
          resource(span, {
            traceId: base64(span.trace),
            spanId: base64(span.id),
            parentSpanId: base64(span.parent),
            kind: `SPAN_KIND_${(span.kind ?? "internal").toUpperCase()}`,
            status: { code: span.error ? "STATUS_CODE_ERROR" : "STATUS_CODE_OK", message: span.error },
          }),
        ],
      })),
      1,
    ),
  tempo: (spans) =>
    json({
      batches: spans.map((span) =>
        resource(span, { startTimeUnixNano: span.start, endTimeUnixNano: span.end }, "instrumentationLibrarySpans"),
      ),
    }),
  jaeger: (spans) =>
    json({
      data: [
        {
          spans: spans.map((span) => ({
            traceID: hex(span.trace),
            spanID: hex(span.id),
            operationName: span.name,
            references: span.parent ? [{ refType: "CHILD_OF", spanID: hex(span.parent) }] : [],
            startTime: span.start / 1000n,
            duration: span.end && (span.end - span.start) / 1000n,
            tags: Object.entries({
              ...span.attributes,
              "span.kind": span.kind,
              error: !!span.error,
              "otel.status_description": span.error,
            }).map(([key, value]) => ({ key, value })),
            processID: span.service,
          })),
          processes: Object.fromEntries(spans.map(({ service }) => [service, { serviceName: service }])),
        },
      ],
    }),
  python: (spans) => spans.map((span) => json(pythonSpan(span), 4)).join("\n"),
  integers: (spans) =>
    json({
      spans: spans.map((span) => ({
        ...pythonSpan(span),
        context: { trace_id: span.trace, span_id: span.id },
        parent_id: undefined,
        parent: { span_id: span.parent ?? null },
        start_time: span.start,
        end_time: span.end ?? null,
      })),
    }),
  javascript: (spans) =>
    json(
      spans.map((span) => ({
        name: span.name,
        kind: kindCode(span) - 1,
        spanContext: { traceId: hex(span.trace), spanId: hex(span.id) },
        parentSpanContext: span.parent && { spanId: hex(span.parent) },
        startTime: hrTime(span.start),
        endTime: hrTime(span.end),
        status: { code: span.error ? 2 : 0, message: span.error },
        attributes: span.attributes,
        resource: { attributes: { "service.name": span.service } },
      })),
    ),
  go: (spans) =>
    spans
      .map((span) => {
        const pairs = (attributes = {}) =>
          Object.entries(attributes).map(([Key, Value]) => ({ Key, Value: { Type: "STRING", Value } }));
        return json({
          Name: span.name,
          SpanContext: { TraceID: hex(span.trace), SpanID: hex(span.id) },
          Parent: { SpanID: hex(span.parent) ?? "0000000000000000" },
          SpanKind: kindCode(span),
          StartTime: iso(span.start),
          EndTime: iso(span.end) ?? "0001-01-01T00:00:00Z",
          Attributes: pairs(span.attributes),
          Status: { Code: span.error ? "Error" : "Unset", Description: span.error ?? "" },
          Resource: pairs({ "service.name": span.service }),
        });
      })
      .join("\n"),
  langfuse: (spans) =>
    json({
      trace: { id: hex(spans[0]?.trace) },
      observations: spans.map((span) => ({
        id: hex(span.id),
        traceId: hex(span.trace),
        parentObservationId: hex(span.parent) ?? null,
        type: "SPAN",
        name: span.name,
        startTime: iso(span.start),
        endTime: iso(span.end),
        level: span.error ? "ERROR" : "DEFAULT",
        statusMessage: span.error ?? null,
        metadata: json({ attributes: span.attributes, resourceAttributes: { "service.name": span.service } }),
      })),
    }),
};
