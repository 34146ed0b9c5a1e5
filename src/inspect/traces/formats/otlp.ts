import type { JsonObject } from "../../../common/json.ts";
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

/** Protobuf's JSON may spell each field in camel case or as the schema does. */
export function otlpSpan(span: JsonObject, service: string | undefined): Span {
  const status = objectOf(span.status);
  return {
    trace: idOf(span.traceId ?? span.trace_id, 32) ?? "",
    id: idOf(span.spanId ?? span.span_id, 16) ?? "",
    parent: idOf(span.parentSpanId ?? span.parent_span_id, 16),
    name: stringOf(span.name) ?? "",
    side: sideOf(span.kind, 2),
    start: nanosOf(span.startTimeUnixNano ?? span.start_time_unix_nano),
    end: endOf(span.endTimeUnixNano ?? span.end_time_unix_nano),
    failed: isErrorCode(status.code),
    message: stringOf(status.message),
    service,
    attributes: attributesOf(span.attributes),
    events: objectsOf(span.events).map((event) => ({
      name: stringOf(event.name) ?? "",
      time: nanosOf(event.timeUnixNano ?? event.time_unix_nano),
      attributes: attributesOf(event.attributes),
    })),
  };
}

/** OTLP's `resourceSpans`, which Tempo calls `batches`. */
export function* otlpSpans(resources: JsonObject[]): Generator<Span> {
  for (const { resource, scopeSpans, scope_spans, instrumentationLibrarySpans } of resources) {
    const service = firstOf(attributesOf(objectOf(resource).attributes), "service.name");
    for (const scope of objectsOf(scopeSpans ?? scope_spans ?? instrumentationLibrarySpans)) {
      for (const span of objectsOf(scope.spans)) yield otlpSpan(span, service);
    }
  }
}
