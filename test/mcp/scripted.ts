import type { ServerResponse } from "node:http";
import { type Json, type JsonObject, parseJson, stringifyJson } from "../../src/common/json.ts";
import { connect } from "../../src/communication/connect.ts";
import type { McpHttpEndpoint, Outcome } from "../../src/communication/types.ts";
import { testContext, testExchange } from "../contract/tools.ts";
import { closing, type Handler, type Seen, serve } from "../http/servers.ts";
import { http, write } from "./peers.ts";

export interface Request extends Seen {
  id: number;
  rpc: string;
  params: JsonObject;
}

/** Returns the rest of a JSON-RPC response, or `undefined` to write the HTTP response itself. */
export type Script = Record<string, (request: Request, response: ServerResponse) => JsonObject | undefined>;

export const said = (text: string): JsonObject => ({ result: { content: [{ type: "text", text }] } });
export const eventStream = (response: ServerResponse): ServerResponse =>
  response.writeHead(200, { "content-type": "text/event-stream" });

/** An MCP server on HTTP whose answers a test decides. Script keys are JSON-RPC methods, or GET and DELETE. */
export function scriptHandler(era: "modern" | "legacy", script: Script, requests: Request[] = []): Handler {
  let sessions = 0;
  const opening: Script =
    era === "modern"
      ? { "server/discover": () => ({ result: { supportedVersions: ["2026-07-28"], capabilities: {} } }) }
      : {
          initialize(_request, response) {
            response.setHeader("mcp-session-id", `s${++sessions}`);
            return { result: { protocolVersion: "2025-11-25", capabilities: {} } };
          },
        };
  const usual: Script = {
    ...opening,
    "tools/list": () => ({ result: { tools: [{ name: "pay" }] } }),
    "tools/call": () => said("paid"),
  };
  return (seen, response) => {
    const { id, method = seen.method, params = {} } = Object(parseJson(seen.body || "{}"));
    const request = { ...seen, id, rpc: method, params };
    requests.push(request);
    const step = script[method] ?? usual[method];
    if (!step && id === undefined) return response.writeHead(seen.method === "POST" ? 202 : 405).end();
    const rest = step ? step(request, response) : { error: { code: -32601, message: "Method not found" } };
    return (
      rest &&
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(stringifyJson({ jsonrpc: "2.0", id, ...rest }))
    );
  };
}

export async function scripted(era: "modern" | "legacy", script: Script = {}, settings: Partial<McpHttpEndpoint> = {}) {
  const requests: Request[] = [];
  const server = await serve(scriptHandler(era, script, requests));
  const context = testContext();
  const open = () => closing(connect(http(`${server.url}/mcp`, settings), context));
  const connection = open();
  return {
    ...server,
    script,
    context,
    connection,
    open,
    heard: (method: string): Request[] => requests.filter(({ rpc }) => rpc === method),
    pay: (args: JsonObject = {}): Promise<Outcome> => connection.invoke(write("pay", args), testExchange()),
    answer: (resume: Json, value: Json): Promise<Outcome> => open().answer(write("pay"), resume, value, testExchange()),
  };
}
