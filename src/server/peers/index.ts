// The routes by which other agents and hosts reach this one.
import { AgentCard } from "@a2a-js/sdk";
import { agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { type Request, type RequestHandler, type Response, Router } from "express";
import { userOf } from "../http/guard.ts";
import type { RunService } from "../service.ts";
import { HostAgent, type Visitor } from "./a2a-agent.ts";
import { signedCard } from "./card.ts";
import { createMcpServer } from "./mcp-server.ts";
import { catalogueOf } from "./mcp-tools.ts";

async function visitorOf({ res, headers }: Request): Promise<Visitor> {
  const response = res as Response;
  const gone = new AbortController();
  if (response.closed) gone.abort();
  response.once("close", () => gone.abort());
  return { isAuthenticated: true, userName: userOf(response), headers, gone: gone.signal };
}

const streamingMethods = ["SendStreamingMessage", "SubscribeToTask", "message/stream", "tasks/resubscribe"];

/** The SDK does not wait for a stream's checks, so the task that they need is read here. */
async function jsonRpcVisitorOf(agent: HostAgent, request: Request): Promise<Visitor> {
  const visitor = await visitorOf(request);
  const { method, params } = request.body ?? {};
  const id: unknown = params?.message?.taskId ?? params?.id;
  if (!streamingMethods.includes(method) || typeof id !== "string") return visitor;
  return { ...visitor, named: { id, found: await agent.lookUp(visitor.userName, id) } };
}

function mcpRoute(service: RunService): RequestHandler {
  const { name, playbooks } = service.host.settings;
  const catalogue = catalogueOf(playbooks);
  const handle = toNodeHandler(
    createMcpHandler(({ era, authInfo }) =>
      createMcpServer({ name, service, catalogue, user: authInfo?.clientId as string, abortCancels: era === "modern" }),
    ),
  );
  return async (request, response) => {
    const auth = { clientId: userOf(response), token: "", scopes: [] };
    await handle(Object.assign(request, { auth }), response, request.body);
  };
}

/** `guard` finds the user and reads the body. `url` is where callers reach this server. */
export async function peerRoutes(service: RunService, guard: RequestHandler[], url: string): Promise<Router> {
  const { card, publicKey } = await signedCard(service.host.settings, url);
  const legacyCompat = { enabled: true };
  const agent = new HostAgent(service, card);
  const a2a = { requestHandler: agent, userBuilder: visitorOf, legacyCompat };
  const cardPaths = ["/.well-known/agent-card.json", "/.well-known/agent.json"];
  return Router()
    .get(cardPaths, (request, response, next) => {
      // For 1.0 the SDK's handler would serve its own in-memory form of the security scheme, which others cannot read.
      if (/^(0\.|$)/.test(request.get("A2A-Version") ?? "")) next();
      else response.vary("A2A-Version").json(AgentCard.toJSON(card));
    })
    .use(cardPaths, agentCardHandler({ agentCardProvider: async () => card, legacyCompat, cache: { maxAge: 0 } }))
    .get("/.well-known/jwks.json", (_request, response) => void response.json({ keys: [publicKey] }))
    .use("/a2a/rest", ...guard, restHandler(a2a))
    .use("/a2a", ...guard, jsonRpcHandler({ ...a2a, userBuilder: (request) => jsonRpcVisitorOf(agent, request) }))
    .all("/mcp", ...guard, mcpRoute(service));
}
