import type { Problem } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { type Evidence, type Failure, failure } from "../failure.ts";
import type { RpcReply } from "./wire.ts";

export const checkFirst = "The call may have run. Check with the server before repeating it.";

/** A word that the cut would split goes whole, as half a secret would escape redaction. */
export function quote(text: string): string {
  if (text.length <= mcpLimits.quoteChars) return text.trim();
  const kept = text.slice(0, mcpLimits.quoteChars);
  const end = Math.max(0, ...[...' \n\t",'].map((gap) => kept.lastIndexOf(gap)));
  return `${kept.slice(0, end).trim()}…`;
}

export const failed = (evidence: Evidence, code: string, cause: string, remedy: string): Failure =>
  failure(evidence, { code, cause, remedy });

export const inDoubt = (code: string, cause: string): Failure => failed("interrupted", code, cause, checkFirst);

export const dropped = (entity: string): Failure =>
  inDoubt("OUTCOME_UNKNOWN", `${entity} had not answered when we stopped listening.`);

export const closedLink = (entity: string): Problem => ({
  code: "CONNECTION_CLOSED",
  cause: `The link to ${entity} was closed.`,
  remedy: "Open the host again.",
});

export const badReply = (entity: string, what: string): Problem => ({
  code: "PROTOCOL_ERROR",
  cause: `${entity} broke the MCP protocol: ${what}.`,
  remedy: "Check that it is an MCP server, and see its log.",
});

/** Why a request that is no tool call gave no usable result. */
export function problemOf(entity: string, method: string, reply: RpcReply): Problem {
  if (reply.kind === "result") return badReply(entity, `its answer to ${method} has the wrong shape`);
  if (reply.kind === "oversized") {
    const cause = `The answer of ${entity} to ${method} is too large.`;
    return { code: "OUTPUT_TOO_LARGE", cause, remedy: "Raise limits.outputBytes." };
  }
  if (reply.kind !== "error") return reply.problem;
  const cause = `${entity} refused ${method} (error ${reply.code ?? "with no code"}): ${quote(reply.message)}`;
  return { code: "ENTITY_REFUSED", cause, remedy: "See the server's log." };
}
