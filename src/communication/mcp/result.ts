import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { withEffect } from "../host-effect.ts";
import { bounded, tooLarge } from "../output.ts";
import type { Call, ConnectionContext, Outcome } from "../types.ts";
import { failure, inDoubt, quote } from "./problems.ts";
import { parseJson, type Reply, type RpcError } from "./wire.ts";

const textOf = (value: Json | undefined): string | undefined => (typeof value === "string" ? value : undefined);

/** Text as it is; anything else as a note of what was there. */
function describeBlock(block: Json): string {
  if (!isObject(block)) return textOf(block) ?? "[unreadable content]";
  const body: JsonObject = isObject(block.resource) ? block.resource : block;
  if (typeof body.text === "string") return body.text;
  const data = textOf(body.data) ?? textOf(body.blob);
  const size = data === undefined ? undefined : `${Buffer.byteLength(data, "base64")} bytes`;
  const facts = [textOf(body.name), textOf(body.uri), textOf(body.mimeType), size].filter(Boolean).join(", ");
  return `[${textOf(block.type) ?? "content"}${facts && `: ${facts}`}]`;
}

/** The SDKs' own words for a call that they never dispatched, naming this very tool. Anything looser is no proof. */
function isUnknownTool(words: string, name: string): boolean {
  const bare = words.replace(/^(MCP error -3260[12]: )+/, "");
  return [name, `'${name}'`, `"${name}"`].some((form) =>
    [`Tool ${form} not found`, `Unknown tool: ${form}`].includes(bare),
  );
}

function toolFailed(call: Call, words: string, { entity }: ConnectionContext): Outcome {
  if (isUnknownTool(words, call.name)) {
    const cause = `${entity} has no tool "${call.name}".`;
    return failure("nothing-ran", "UNKNOWN_TOOL", cause, 'See what it offers with "hostproof registry list".');
  }
  // The SDKs check a tool's output after it has run, and report a mismatch as if the tool had failed.
  if (/^(MCP error -32602: )*Output validation error: /.test(words)) {
    const cause = `${entity}/${call.name} ran, but its result breaks its own schema: ${quote(words)}`;
    return {
      kind: "rejected",
      problem: { code: "OUTPUT_INVALID", cause, remedy: "Report it to the server's authors." },
    };
  }
  // A gateway that lost the server behind it knows no more than we do.
  if (/^(MCP error -3200[01]: )+(Request timed out|Connection closed)/.test(words)) return upstreamLost(entity, words);
  const cause = `${entity}/${call.name} failed: ${quote(words) || "no reason given"}`;
  return failure("reported", "TOOL_FAILED", cause, "Check the call's arguments, and the server's log.");
}

const upstreamLost = (entity: string, words: string): Outcome =>
  inDoubt("OUTCOME_UNKNOWN", `${entity} lost track of the call: ${quote(words)}`);

function fromError(call: Call, { code, message }: RpcError, context: ConnectionContext): Outcome {
  if (code === -32020 || code === -32022) {
    const cause = `${context.entity} refused the request's headers or version (error ${code}): ${quote(message)}`;
    return failure("nothing-ran", "PROTOCOL_MISMATCH", cause, "Try again; if it persists, update the server.");
  }
  if ((code === -32000 || code === -32001) && /timed? ?out|connection closed/i.test(message)) {
    return upstreamLost(context.entity, message);
  }
  return toolFailed(call, message, context);
}

/** What a final reply to a tool call means. */
export function outcomeOf(call: Call, reply: Reply, context: ConnectionContext): Outcome {
  if (reply.kind === "oversized") return tooLarge(call.name, context);
  if (reply.kind === "error") return fromError(call, reply, context);
  if (reply.kind !== "result") return { kind: reply.kind, problem: reply.problem };
  const { result } = reply;
  if (!isObject(result) || (result.resultType ?? "complete") !== "complete") {
    return inDoubt("PROTOCOL_ERROR", `${context.entity} answered ${call.name} with something that is no tool result.`);
  }
  const { content, structuredContent, toolResult, isError } = result;
  const blocks = Array.isArray(content) ? content : content ? [content] : [];
  const text = blocks.map(describeBlock).join("\n");
  if (isError) return withEffect(toolFailed(call, text, context), result._meta);
  // `toolResult` is the form of the protocol's first revision.
  const output = structuredContent ?? toolResult ?? parseJson(text);
  const outcome = bounded(call.name, output === undefined ? text : output, text, context);
  // An empty block is a text too: that of an empty file.
  return outcome.kind === "ok" && blocks.length === 0 && output !== undefined
    ? { ...outcome, text: JSON.stringify(output) }
    : outcome;
}

/** Once a server has worked on a call, nothing shows that none of it ran. */
export const begun = (outcome: Outcome): Outcome =>
  outcome.kind === "nothing-ran" ? { kind: "reported", problem: outcome.problem } : outcome;
