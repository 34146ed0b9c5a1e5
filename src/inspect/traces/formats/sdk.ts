import { isObject, type Json, type JsonObject } from "../../../common/json.ts";
import {
  attributesOf,
  endOf,
  firstOf,
  idOf,
  isErrorCode,
  nanosOf,
  objectOf,
  objectsOf,
  type Span,
  sideOf,
  stringOf,
} from "../span.ts";

/** Go's exporter capitalises each field. */
const lowered = (fields: JsonObject): JsonObject =>
  Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [
      key.charAt(0).toLowerCase() + key.slice(1).replace(/ID$/, "Id"),
      value,
    ]),
  );

const contextOf = (span: JsonObject): JsonObject =>
  isObject(span.SpanContext)
    ? lowered(span.SpanContext)
    : objectOf(span.context ?? span.spanContext ?? span._spanContext ?? span);

const spanIdIn = (context: JsonObject): Json | undefined => context.span_id ?? context.spanId ?? context.SpanID;

export function isSdkSpan(span: JsonObject): boolean {
  const context = contextOf(span);
  const isNamed = typeof (span.name ?? span.Name) === "string";
  return isNamed && (context.trace_id ?? context.traceId) !== undefined && (spanIdIn(context) ?? span.id) !== undefined;
}

function timesOf(span: JsonObject): Pick<Span, "start" | "end"> {
  const given = span.start_time ?? span.startTime;
  if (given !== undefined) return { start: nanosOf(given), end: endOf(span.end_time ?? span.endTime) };
  // JavaScript's console exporter, and Zipkin, count microseconds.
  const [start, duration] = [nanosOf(span.timestamp, 1000n), nanosOf(span.duration, 1000n)];
  return { start, end: start === undefined || duration === undefined ? undefined : start + duration };
}

/** A span as the Python, JavaScript or Go SDK serialises it. */
export function sdkSpan(written: JsonObject): Span {
  const context = contextOf(written);
  const isGo = "SpanContext" in written;
  const span = isGo ? lowered(written) : written;
  const status = lowered(objectOf(span.status));
  const resource = objectOf(span.resource);
  const attributes = attributesOf(span.attributes ?? span.tags);
  const parent = span.parent_id ?? span.parentId ?? span.parentSpanId ?? span.parent_span_id;
  return {
    trace: idOf(context.trace_id ?? context.traceId, 32) ?? "",
    id: idOf(spanIdIn(context) ?? span.id, 16) ?? "",
    parent: idOf(parent ?? spanIdIn(objectOf(span.parent ?? span.parentSpanContext)), 16),
    name: stringOf(span.name) ?? "",
    side: isGo ? sideOf(span.spanKind, 2) : sideOf(span.kind, 1),
    ...timesOf(span),
    failed: isErrorCode(status.status_code ?? status.code ?? span.status_code ?? attributes.get("otel.status_code")),
    message: stringOf(status.description ?? status.message ?? span.status_message),
    service:
      firstOf(attributesOf(resource.attributes ?? resource._attributes ?? span.resource), "service.name") ??
      stringOf(objectOf(span.localEndpoint).serviceName),
    attributes,
    events: objectsOf(span.events)
      .map(lowered)
      .map(({ name, time, timestamp, attributes }) => ({
        name: stringOf(name) ?? "",
        time: nanosOf(time ?? timestamp),
        attributes: attributesOf(attributes),
      })),
  };
}
