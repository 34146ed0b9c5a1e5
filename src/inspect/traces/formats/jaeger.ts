import type { JsonObject } from "../../../common/json.ts";
import {
  attributesOf,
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

const microsecond = 1000n;

/** One trace, as Jaeger's query API and its "Download JSON" give it. */
export function* jaegerSpans({ spans, processes }: JsonObject): Generator<Span> {
  for (const span of objectsOf(spans)) {
    const attributes = attributesOf(span.tags);
    // Jaeger keeps a span's links as FOLLOWS_FROM.
    const parent = objectsOf(span.references).find(({ refType }) => refType !== "FOLLOWS_FROM");
    const [start, duration] = [nanosOf(span.startTime, microsecond), nanosOf(span.duration, microsecond)];
    const process = objectOf(span.process ?? objectOf(processes)[stringOf(span.processID) ?? ""]);
    const error = attributes.get("error");
    yield {
      trace: idOf(span.traceID, 32) ?? "",
      id: idOf(span.spanID, 16) ?? "",
      parent: idOf(parent?.spanID ?? span.parentSpanID, 16),
      name: stringOf(span.operationName) ?? "",
      side: sideOf(attributes.get("span.kind"), 2),
      start,
      end: start === undefined || duration === undefined ? undefined : start + duration,
      failed: error === true || error === "true" || isErrorCode(attributes.get("otel.status_code")),
      message: firstOf(attributes, "otel.status_description"),
      service: stringOf(process.serviceName),
      attributes,
      events: objectsOf(span.logs).map(({ timestamp, fields }) => {
        const attributes = attributesOf(fields);
        return { name: firstOf(attributes, "event") ?? "", time: nanosOf(timestamp, microsecond), attributes };
      }),
    };
  }
}
