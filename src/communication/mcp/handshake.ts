import { createRequire } from "node:module";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { problemOf, quote } from "./problems.ts";
import type { Rpc } from "./rpc.ts";
import { within } from "./waits.ts";
import type { RpcReply } from "./wire.ts";

const delegationKey = "hostproof/delegation";
const modernVersion = "2026-07-28";
const legacyVersions = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"] as const;

const { version } = createRequire(import.meta.url)("hostproof/package.json") as { version: string };
const clientInfo = { name: "hostproof", version };
const capabilities = { elicitation: { form: {}, url: {} } };

/** What every request of the stateless era carries in `_meta`. */
export const envelope: JsonObject = {
  "io.modelcontextprotocol/protocolVersion": modernVersion,
  "io.modelcontextprotocol/clientInfo": clientInfo,
  "io.modelcontextprotocol/clientCapabilities": {
    ...capabilities,
    extensions: { "io.modelcontextprotocol/tasks": {} },
  },
};

export interface Agreement {
  modern: boolean;
  /** The server's result of `server/discover` or `initialize`. */
  server: JsonObject;
}

/**
 * A hostproof from before the announcement would widen its callers' scopes if it got no chain. Its `serverInfo` holds
 * a name of its user's choice, so it is known by its instructions.
 */
export function announcesDelegation({ capabilities, instructions }: JsonObject): boolean {
  const { experimental, extensions } = Object(capabilities) as JsonObject;
  if ([experimental, extensions].some((listed) => isObject(listed) && listed[delegationKey])) return true;
  return typeof instructions === "string" && instructions.startsWith("hostproof runs work that must not go wrong");
}

export interface Refusal {
  problem: Problem;
  status?: number;
  /** The server died when asked for `server/discover`, as some of the older era do. */
  diedOnProbe?: boolean;
}

const listsModern = (versions: Json | undefined): boolean =>
  Array.isArray(versions) && versions.includes(modernVersion);

const modernIn = (reply: RpcReply | undefined): Agreement | undefined =>
  reply?.kind === "result" && isObject(reply.result) && listsModern(reply.result.supportedVersions)
    ? { modern: true, server: reply.result }
    : undefined;

/** The answer to `server/discover`, if it comes in time. Silence means an older server, or one that is still starting. */
async function awaitProbe(rpc: Rpc, discovered: Promise<RpcReply>, signal: AbortSignal): Promise<RpcReply | undefined> {
  if (rpc.wire.kind !== "stdio") return within(discovered, mcpLimits.probeMs);
  const early = await within(discovered, mcpLimits.probePingMs);
  if (early) return early;
  // Any reply to a later ping shows that the server is up and has passed over the probe.
  const pinged = rpc.request("ping", { _meta: envelope }, { signal }).reply;
  await within(Promise.race([discovered, pinged]), mcpLimits.probeMs);
  return within(discovered, mcpLimits.probeGraceMs);
}

async function initialize(rpc: Rpc, entity: string): Promise<Agreement | Refusal> {
  const reply = await rpc.request("initialize", { protocolVersion: legacyVersions[0], capabilities, clientInfo }).reply;
  if (reply.kind !== "result" || !isObject(reply.result) || typeof reply.result.protocolVersion !== "string") {
    return { problem: problemOf(entity, "initialize", reply), status: "status" in reply ? reply.status : undefined };
  }
  const { protocolVersion } = reply.result;
  if (!legacyVersions.some((known) => known === protocolVersion)) {
    const cause = `${entity} speaks MCP ${quote(protocolVersion)}, which this release does not.`;
    return { problem: { code: "PROTOCOL_VERSION", cause, remedy: "Update hostproof or the server." } };
  }
  rpc.wire.agree?.(protocolVersion);
  await rpc.notify("notifications/initialized");
  return { modern: false, server: reply.result };
}

/**
 * Agrees on the newest era that the server has. The SDK's negotiation belongs to its Client, and on stdio it starts a
 * second copy of the server, which repeats whatever that server does when it starts.
 */
export async function handshake(rpc: Rpc, entity: string, legacyOnly: boolean): Promise<Agreement | Refusal> {
  if (legacyOnly) return initialize(rpc, entity);
  const done = new AbortController();
  try {
    return await negotiate(rpc, entity, done.signal);
  } finally {
    done.abort();
  }
}

async function negotiate(rpc: Rpc, entity: string, signal: AbortSignal, again = false): Promise<Agreement | Refusal> {
  const discovered = rpc.request("server/discover", { _meta: envelope }, { signal }).reply;
  const reply = await awaitProbe(rpc, discovered, signal);
  if (!again && reply?.kind === "error" && reply.code === -32022 && listsModern(Object(reply.data).supported)) {
    return negotiate(rpc, entity, signal, true);
  }
  if (reply && "problem" in reply) {
    const { problem } = reply;
    if (rpc.wire.kind === "stdio") return { problem, diedOnProbe: problem.code === "SERVER_EXITED" };
    if (problem.code === "AUTH_REQUIRED" || (reply.kind === "nothing-ran" && !reply.status)) return { problem };
  }
  const agreed = modernIn(reply) ?? (await initialize(rpc, entity));
  if (reply || !("problem" in agreed)) return agreed;
  // A server that was only slow has taken the probe as our choice of era, and so refuses the older handshake.
  return modernIn(await within(discovered, mcpLimits.probeMs)) ?? agreed;
}
