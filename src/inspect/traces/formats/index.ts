import { isObject, type Json, type JsonObject } from "../../../common/json.ts";
import { traceLimits } from "../../../limits/traces.ts";
import { objectOf, objectsOf, type Span } from "../span.ts";
import { type TaskEvent, taskEventOf } from "./a2a-log.ts";
import { jaegerSpans } from "./jaeger.ts";
import { isObservation, langfuseSpan } from "./langfuse.ts";
import { otlpSpan, otlpSpans } from "./otlp.ts";
import { isSdkSpan, sdkSpan } from "./sdk.ts";

export const formatNames = {
  otlp: "OTLP JSON or JSON Lines",
  jaeger: "Jaeger JSON",
  tempo: "Tempo JSON",
  langfuse: "a Langfuse trace",
  sdk: "spans dumped by an OpenTelemetry SDK",
  a2a: "a log of A2A task events",
} as const;

export type Format = keyof typeof formatNames;

export interface Sink {
  format(format: Format): void;
  span(span: Span): void;
  event(event: TaskEvent): void;
}

function spansIn(record: JsonObject): [Format, Iterable<Span>] | undefined {
  const resources = record.resourceSpans ?? record.resource_spans;
  if (Array.isArray(resources)) return ["otlp", otlpSpans(objectsOf(resources))];
  const batches = objectsOf(record.batches);
  if (batches.some((batch) => batch.scopeSpans ?? batch.instrumentationLibrarySpans))
    return ["tempo", otlpSpans(batches)];
  if (Array.isArray(record.scopeSpans)) return ["otlp", otlpSpans([record])];
  if (objectsOf(record.spans)[0]?.spanID !== undefined) return ["jaeger", jaegerSpans(record)];
  if (record.spanID !== undefined) return ["jaeger", jaegerSpans({ spans: [record] })];
  const observations = objectsOf(record.observations);
  if (observations.some(({ type, startTime, start_time }) => type && (startTime ?? start_time))) {
    const trace = objectOf(record.trace ?? record);
    return ["langfuse", observations.map((observation) => langfuseSpan(observation, trace))];
  }
  if (isObservation(record)) return ["langfuse", [langfuseSpan(record, {})]];
  if (record.startTimeUnixNano ?? record.start_time_unix_nano) return ["otlp", [otlpSpan(record, undefined)]];
  return isSdkSpan(record) ? ["sdk", [sdkSpan(record)]] : undefined;
}

/** Where query APIs and dumps put their lists. */
const envelopes = ["data", "spans", "trace", "traces", "result", "events", "tasks"];

/** Passes on the spans and task events of one record. False if it is of no known kind. */
export function readRecord(record: Json | undefined, sink: Sink, depth = 0): boolean {
  if (depth > traceLimits.wrappers) return false;
  if (Array.isArray(record)) return record.filter((item) => readRecord(item, sink, depth + 1)).length > 0;
  if (!isObject(record)) return false;
  const [format, spans] = spansIn(record) ?? [];
  if (format && spans) {
    sink.format(format);
    for (const span of spans) sink.span(span);
    return true;
  }
  const event = taskEventOf(record);
  if (event) sink.event(event);
  // A bare JSON-RPC reply could be of any protocol.
  if (event && (event.task !== undefined || event.rpc?.method !== undefined)) {
    sink.format("a2a");
    return true;
  }
  return envelopes.some((key) => readRecord(record[key], sink, depth + 1));
}
