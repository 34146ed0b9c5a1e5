// MCP over HTTP. Any server can answer any request, as all that matters is in the store.
// But a client from before 2026 can be asked a question, cancel a call or hear of a change only over a connection that
// has state. So the gateway keeps one for it, and answers without where the request reaches another server.
import { randomUUID } from "node:crypto";
import { finished } from "node:stream/promises";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, isInitializeRequest } from "@modelcontextprotocol/server";
import type { RequestHandler } from "express";
import { gatewayLimits } from "../../limits/gateway.ts";
import type { AgentTokens } from "../auth/agent-tokens.ts";
import { tokenOf, userOf } from "../http/guard.ts";
import type { RunService } from "../service.ts";
import { byScopes } from "./by-scopes.ts";
import { GatewayTools } from "./gateway-tools.ts";
import { createMcpServer, type McpOptions } from "./mcp-server.ts";
import { catalogueOf } from "./mcp-tools.ts";

interface Connection {
  options: McpOptions;
  transport: NodeStreamableHTTPServerTransport;
}

/** Such a client gives its name only once, and then its connection's id with each request. So the id holds the name. */
const connectionIdOf = (client: string): string =>
  `${randomUUID()}.${Buffer.from(client.slice(0, gatewayLimits.sessionChars)).toString("base64url")}`;

const clientIn = (id = ""): string => Buffer.from(id.split(".")[1] ?? "", "base64url").toString();

export function mcpRoute(service: RunService, agentTokens: AgentTokens): RequestHandler {
  const catalogueFor = byScopes(catalogueOf);
  const gateway = new GatewayTools(service.host);
  const optionsOf = (user: string, abortCancels: boolean): McpOptions => ({
    name: service.host.settings.name,
    service,
    catalogue: () => catalogueFor(service.host.settings, user),
    gateway,
    user,
    abortCancels,
    delivery: ({ http }) => http?.authInfo?.extra?.delivered as Promise<boolean>,
  });
  const handler = createMcpHandler(({ era, authInfo }) => {
    const user = authInfo?.clientId as string;
    const client = clientIn(authInfo?.extra?.connection as string | undefined);
    const watch = (): void => void gateway.watch(user, announce);
    return createMcpServer({ ...optionsOf(user, era === "modern"), client, watch });
  });
  const announce = (): void => handler.notify.toolsChanged();
  const handle = toNodeHandler(handler);

  /** The least recently used first. */
  const connections = new Map<string, Connection>();
  /** A client that leaves does not cancel its runs. */
  const forget = (id: string): Connection | undefined => {
    const connection = connections.get(id);
    connections.delete(id);
    if (connection) connection.options.abortCancels = false;
    return connection;
  };
  async function connect(user: string, client: string): Promise<string> {
    const [id, options] = [connectionIdOf(client), { ...optionsOf(user, true), subscribes: true }];
    const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    await createMcpServer(options).connect(transport);
    connections.set(id, { options, transport });
    const [oldest = id] = connections.keys();
    if (connections.size > gatewayLimits.connections) await forget(oldest)?.transport.close();
    return id;
  }

  return async (request, response) => {
    const [user, { body }] = [userOf(response), request];
    const delivered = finished(response).then(
      () => true,
      () => false,
    );
    if (gateway.isOn) await agentTokens.add(user, tokenOf(request) as string);
    const opens = gateway.isOn && body?.method === "initialize" && isInitializeRequest(body);
    const id = opens ? await connect(user, body.params.clientInfo.name) : (request.get("Mcp-Session-Id") ?? "");
    const auth = { clientId: user, token: "", scopes: [], extra: { delivered, connection: id } };
    const connection = connections.get(id);
    if (connection?.options.user !== user) return handle(Object.assign(request, { auth }), response, body);
    if (request.method === "DELETE") forget(id);
    else if (connections.delete(id)) connections.set(id, connection);
    await connection.transport.handleRequest(Object.assign(request, { auth }), response, body);
  };
}
