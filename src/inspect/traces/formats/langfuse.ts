import { isObject, type JsonObject } from "../../../common/json.ts";
import { embedded } from "../scan.ts";
import { attributesOf, firstOf, nanosOf, objectOf, type Span, stringOf } from "../span.ts";

/** Langfuse's types, as OpenInference names them. */
const kinds = new Map([
  ["GENERATION", "LLM"],
  ...["AGENT", "TOOL", "CHAIN", "RETRIEVER"].map((kind) => [kind, kind] as const),
]);

export const isObservation = (value: JsonObject): boolean =>
  typeof value.type === "string" &&
  value.id !== undefined &&
  (value.startTime ?? value.start_time) !== undefined &&
  ["traceId", "trace_id", "parentObservationId"].some((key) => key in value);

export function langfuseSpan(observation: JsonObject, trace: JsonObject): Span {
  const metadata = objectOf(embedded(observation.metadata));
  const attributes = attributesOf(embedded(metadata.attributes));
  const type = stringOf(observation.type)?.toUpperCase() ?? "";
  const parent = stringOf(observation.parentObservationId ?? observation.parent_observation_id);
  const output = embedded(observation.output);
  // Before Langfuse had a type for tools, LangChain's were plain spans that gave a tool message.
  const message = isObject(output) && output.type === "tool" && output.name === observation.name ? output : undefined;
  const isTool = message !== undefined || (type === "SPAN" && isObject(metadata.inputs) && "color" in metadata);
  const implied = {
    "openinference.span.kind": isTool ? "TOOL" : (kinds.get(type) ?? (type === "SPAN" && !parent ? "CHAIN" : null)),
    "input.value": isTool && isObject(metadata.inputs) ? metadata.inputs : observation.input,
    "output.value": output,
    "tool.id": message?.tool_call_id,
    "session.id": trace.sessionId,
    "user.id": trace.userId,
  };
  for (const [key, value] of Object.entries(implied)) {
    if (value !== undefined && value !== null && !attributes.has(key)) attributes.set(key, value);
  }
  const start = nanosOf(observation.startTime ?? observation.start_time);
  const failed = observation.level === "ERROR";
  // An event has no end, and a client may report a result without ever setting one.
  const isOver = type === "EVENT" || failed || (output ?? null) !== null;
  return {
    trace: stringOf(observation.traceId ?? observation.trace_id ?? trace.id) ?? "",
    id: stringOf(observation.id) ?? "",
    parent,
    name: stringOf(observation.name) ?? "",
    side: "internal",
    start,
    end: nanosOf(observation.endTime ?? observation.end_time) ?? (isOver ? start : undefined),
    failed,
    message: stringOf(observation.statusMessage ?? observation.status_message),
    service: firstOf(attributesOf(embedded(metadata.resourceAttributes)), "service.name"),
    attributes,
    events: [],
  };
}
