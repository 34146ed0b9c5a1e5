import type { FailureKind } from "../../common/capability.ts";
import { isObject, type Json } from "../../common/json.ts";
import type { TaskState } from "./formats/a2a-log.ts";
import { firstOf, type Span } from "./span.ts";

/**
 * How a call ended. `accepted`: an agent took the task and is not done. `failed`: an error that does not say whether
 * the call ran. `open`: it never ended.
 */
export type Observed = FailureKind | "ok" | "accepted" | "failed" | "open";

const neverSent =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|connect(ion)?[ _]?refused|\b(Pool|Connect)[ _]?(Error|Time[d ]*out)/i;
const silence =
  /time[d\s_-]*out|deadline|ECONNRESET|EPIPE|connection[ _]?(reset|closed|lost)|hang up|disconnect|abort|cancel/i;
/** MCP's codes for a time-out and a closed connection, and those of HTTP gateways. */
const silentCodes = /^(-3200[01]|408|50[24])$/;
const refusals = /^(tool_error|-32(700|60[012])|4\d\d)$/;
/** Agent frameworks catch a tool's exception and hand the model its text, in a span that looks like a success. */
const caught = /^(error\b|an error occurred|\w+(Error|Exception)\b)/i;

export function errorTextOf({ attributes, message, events }: Span): string | undefined {
  const exception = events.findLast(({ name }) => name === "exception")?.attributes;
  const parts = [
    firstOf(attributes, "error.type") ?? (exception && firstOf(exception, "exception.type")),
    message ?? (exception && firstOf(exception, "exception.message")),
  ];
  return [...new Set(parts)].filter(Boolean).join(": ") || undefined;
}

function failureOf(span: Span): Observed {
  const text = errorTextOf(span) ?? "";
  const codes = ["error.type", "rpc.response.status_code", "rpc.jsonrpc.error_code", "http.response.status_code"].map(
    (key) => firstOf(span.attributes, key) ?? "",
  );
  // A tool that reports a time-out of its own may still have had its effect.
  if (codes[0] === "tool_error") return silence.test(text) ? "failed" : "reported";
  if (neverSent.test(text)) return "nothing-ran";
  if (silence.test(text) || codes.some((code) => silentCodes.test(code))) return "unknown";
  return codes.some((code) => refusals.test(code)) ? "reported" : "failed";
}

export function outcomeOf(span: Span, result: Json | undefined, state: TaskState | undefined): Observed {
  if (span.failed || span.attributes.get("error.type")) {
    const failure = failureOf(span);
    return failure === "failed" && (state === "failed" || state === "rejected") ? "reported" : failure;
  }
  if (span.end === undefined) return "open";
  if (state === "failed" || state === "rejected" || state === "canceled") return "reported";
  if (state && state !== "completed") return "accepted";
  if (isObject(result) && (result.isError === true || result.is_error === true)) return "reported";
  return typeof result === "string" && caught.test(result) ? "failed" : "ok";
}
