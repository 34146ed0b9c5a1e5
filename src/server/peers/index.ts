// The routes by which other agents and hosts reach this one.

import { AgentCard } from "@a2a-js/sdk";
import { agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import { type Request, type RequestHandler, type Response, Router } from "express";
import type { AgentTokens } from "../auth/agent-tokens.ts";
import { keepAgentsOut, userOf } from "../http/guard.ts";
import type { RunService } from "../service.ts";
import { HostAgent, type Sender } from "./a2a-agent.ts";
import { type Cards, signedCards } from "./card.ts";
import { unmaskReplies } from "./exact.ts";
import { mcpRoute } from "./mcp-http.ts";

async function senderOf({ res, headers }: Request): Promise<Sender> {
  const response = res as Response;
  const gone = new AbortController();
  if (response.closed) gone.abort();
  response.once("close", () => gone.abort());
  return { isAuthenticated: true, userName: userOf(response), headers, gone: gone.signal };
}

const streamingMethods = ["SendStreamingMessage", "SubscribeToTask", "message/stream", "tasks/resubscribe"];

/** The SDK does not wait for a stream's checks, so the task that they need is read here. */
async function jsonRpcSenderOf(agent: HostAgent, request: Request): Promise<Sender> {
  const sender = await senderOf(request);
  const { method, params } = request.body ?? {};
  const id: unknown = params?.message?.taskId ?? params?.id;
  if (!streamingMethods.includes(method) || typeof id !== "string") return sender;
  return { ...sender, named: { id, found: await agent.lookUp(sender.userName, id) } };
}

const legacyCompat = { enabled: true };

/** A token is optional here. A wrong one is refused, or a caller would take a shorter card for its own. */
function cardRoute(cards: Cards, guard: RequestHandler[]): RequestHandler[] {
  const authenticate = Router().use(guard);
  return [
    (request, response, next) => (request.headers.authorization ? authenticate(request, response, next) : next()),
    async (request, response, next) => {
      const card = request.headers.authorization ? await cards.of(userOf(response)) : await cards.anonymous();
      response.vary("Authorization");
      // For 1.0 the SDK's handler would serve its own in-memory form of the security scheme, which others cannot read.
      if (request.method === "GET" && !/^(0\.|$)/.test(request.get("A2A-Version") ?? ""))
        response.vary("A2A-Version").json(AgentCard.toJSON(card));
      else
        agentCardHandler({ agentCardProvider: async () => card, legacyCompat, cache: { maxAge: 0 } })(
          request,
          response,
          next,
        );
    },
  ];
}

/** `guard` finds the user and reads the body. `url` is where callers reach this server. */
export async function peerRoutes(
  service: RunService,
  guard: RequestHandler[],
  agentTokens: AgentTokens,
  url: string,
): Promise<Router> {
  const cards = await signedCards(service.host, url);
  const agent = new HostAgent(service, cards);
  const a2a = { requestHandler: agent, userBuilder: senderOf, legacyCompat };
  const jsonRpc = jsonRpcHandler({ ...a2a, userBuilder: (request) => jsonRpcSenderOf(agent, request) });
  return Router()
    .use(["/.well-known/agent-card.json", "/.well-known/agent.json"], cardRoute(cards, guard))
    .get("/.well-known/jwks.json", (_request, response) => void response.json({ keys: [cards.publicKey] }))
    .use("/a2a/rest", ...guard, keepAgentsOut(agentTokens), unmaskReplies, restHandler(a2a))
    .use("/a2a", ...guard, keepAgentsOut(agentTokens), unmaskReplies, jsonRpc)
    .all("/mcp", ...guard, unmaskReplies, mcpRoute(service, agentTokens));
}
