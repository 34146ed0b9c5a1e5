// What a final reply to a tool call shows of its effect.
import { isObject, type Json, type JsonObject, textOf } from "../../common/json.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { type Evidence, failure } from "../failure.ts";
import { withEffect } from "../host-effect.ts";
import { nestsWithin, tooLarge } from "../output.ts";
import type { Call, ConnectionContext, Outcome } from "../types.ts";
import { successOf, wordsOf } from "./content.ts";
import { checkFirst, failed, inDoubt, quote } from "./problems.ts";
import type { RpcReply } from "./wire.ts";

/** A call, with what is needed to read its reply. */
export interface SentCall {
  call: Call;
  context: ConnectionContext;
  outputSchema: Json | undefined;
  /** We asked it to stop. Many servers then give an error, however far the tool had got. */
  canceled: boolean;
}

/** An unknown method, headers that do not match the body, an unknown version. */
const untakenCodes = [-32601, -32020, -32022];
/** An invalid request or parameters, a missing resource, a capability that we lack. */
const refusingCodes = [-32600, -32602, -32002, -32021];

function evidenceOfCode(code: number): Evidence {
  if (untakenCodes.includes(code)) return "not-taken-up";
  if (refusingCodes.includes(code)) return "refused";
  // JSON-RPC keeps this range for the server's own errors. The Python SDK gives 0 for an exception, and many a status.
  const isReserved = code >= -32768 && code <= -32000;
  return isReserved || [0, 408, 499].includes(code) || (code >= 500 && code < 600) ? "internal-error" : "refused";
}

/** Whether the words are one of the SDKs' own sentences about this very tool. Anything looser is no proof. */
const isSentence = (words: string, name: string, sentences: (name: string) => string[]): boolean =>
  [name, `'${name}'`, `"${name}"`].flatMap(sentences).includes(words.trim());

const noSuchTool = (name: string): string[] => [`Tool ${name} not found`, `Unknown tool: ${name}`];

/** An exception whose message is hidden or empty, as that of Python's `ReadTimeout` is. */
const bareException = (name: string): string[] =>
  ["executing", "calling"].flatMap((verb) => [`Error ${verb} tool ${name}`, `Error ${verb} tool ${name}:`]);

/** Other checks that the SDKs make once the tool has run, whether it succeeded or not. They call it a bad request. */
const failedAfterRunning = [
  /^Invalid (tools\/call|task creation) result: /,
  /^Invalid structured content for tool /,
  /^Tool \S+ has an output schema but no structured content/,
  /^Error executing tool \S+ \d+ validation errors? for \w+Output\b/,
];

/** `details` are what the error holds beside its words. */
function toolFailed(sent: SentCall, given: Evidence, words: string, details: Json | undefined): Outcome {
  const { name } = sent.call;
  const { entity } = sent.context;
  const bare = words.replace(/^(MCP error -3260[12]: )+/, "");
  if (given !== "internal-error" && isSentence(bare, name, noSuchTool)) {
    const cause = `${entity} has no tool "${name}".`;
    return failed("not-taken-up", "UNKNOWN_TOOL", cause, 'See what it offers with "hostproof registry list".');
  }
  // The SDKs check a tool's output after it has run, and report a mismatch as if the tool had failed.
  if (bare.startsWith("Output validation error: ")) {
    const cause = `${entity}/${name} ran, but its result breaks its own schema: ${quote(words)}`;
    const remedy = "Report it to the server's authors.";
    return { kind: "rejected", problem: { code: "OUTPUT_INVALID", cause, remedy } };
  }
  // An SDK turns a JSON-RPC error that a tool throws, or meets further on, into these words.
  const inner = /\bMCP error (-?\d+): /.exec(words)?.[1];
  const broke =
    (inner && evidenceOfCode(Number(inner)) === "internal-error") ||
    isSentence(bare, name, bareException) ||
    failedAfterRunning.some((pattern) => pattern.test(bare));
  const evidence = sent.canceled ? "interrupted" : broke ? "internal-error" : given;
  const more =
    details !== undefined && details !== null && nestsWithin(details, mcpLimits.outputDepth) ? textOf(details) : "";
  const cause = `${entity}/${name} failed: ${quote(words || more) || "no reason given"}`;
  const problem = { code: "TOOL_FAILED", cause, remedy: "Check the call's arguments, and the server's log." };
  // The SDKs' check of arguments quotes them, and one may be called "timeout".
  const outcome = failure(evidence, problem, {
    words: bare.startsWith("Input validation error: ") ? "" : `${words}\n${more}`,
  });
  return outcome.kind === "unknown" ? { ...outcome, problem: { ...problem, remedy: checkFirst } } : outcome;
}

/** A JSON-RPC error has no `_meta`, so a peer states its effect in the error's `data`, or in a `_meta` there. */
const withStated = (outcome: Outcome, data: Json | undefined): Outcome =>
  withEffect(outcome, isObject(data) && isObject(data._meta) ? data._meta : data);

function fromResult(sent: SentCall, result: JsonObject): Outcome {
  if (!result.isError) return successOf(sent.call.name, result, sent.outputSchema, sent.context);
  return withEffect(toolFailed(sent, "refused", wordsOf(result), result.structuredContent), result._meta);
}

export function outcomeOf(sent: SentCall, reply: RpcReply): Outcome {
  const { call, context } = sent;
  if (reply.kind === "oversized") return tooLarge(call.name, context);
  if (reply.kind === "result") {
    const { result } = reply;
    if (isObject(result) && (result.resultType ?? "complete") === "complete") {
      const outcome = fromResult(sent, result);
      const isFit = call.relayed && (outcome.kind === "ok" || outcome.kind === "reported");
      return isFit && nestsWithin(result, mcpLimits.outputDepth) ? { ...outcome, reply: result } : outcome;
    }
    return inDoubt("PROTOCOL_ERROR", `${context.entity} answered ${call.name} with something that is no tool result.`);
  }
  if (reply.kind !== "error") {
    const { status, data, ...outcome } = reply;
    return withStated(status === 409 && call.keyed ? failure("key-in-use", outcome.problem) : outcome, data);
  }
  const { code, message, data } = reply;
  if (code === -32020 || code === -32022) {
    const cause = `${context.entity} refused the request's headers or version (error ${code}): ${quote(message)}`;
    return failed("not-taken-up", "PROTOCOL_MISMATCH", cause, "Try again; if it persists, update the server.");
  }
  return withStated(toolFailed(sent, code === undefined ? "refused" : evidenceOfCode(code), message, data), data);
}

/** Once a server has worked on a call, nothing shows that none of it ran. */
export const begun = (outcome: Outcome): Outcome =>
  outcome.kind === "nothing-ran"
    ? failure("refused", outcome.problem, { retryAfterMs: outcome.retryAfterMs })
    : outcome;
