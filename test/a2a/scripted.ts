import type { ServerResponse } from "node:http";
import type { ServerOptions } from "node:https";
import { type Json, type JsonObject, stringifyJson } from "../../src/common/json.ts";
import { connect } from "../../src/communication/connect.ts";
import type { A2aEndpoint, Call, Connection } from "../../src/communication/types.ts";
import { testContext, testExchange } from "../contract/tools.ts";
import { closing, json, type Seen, serve } from "../http/servers.ts";

export interface Request extends Seen {
  rpc: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into requests of many shapes.
  params: any;
  /** Writes these results as events of a stream, and leaves it open. Resolves once they have left. */
  stream(...results: JsonObject[]): Promise<void>;
}

/** By JSON-RPC method. A step returns the rest of the response, or `undefined` to write the HTTP response itself. */
export type Script = Record<string, (request: Request, response: ServerResponse) => JsonObject | undefined>;

const ids = { taskId: "t1", contextId: "c1" };

export const message = (text: string, more: JsonObject = {}): JsonObject => ({
  messageId: `m-${text}`,
  role: "ROLE_AGENT",
  parts: [{ text }],
  ...more,
});
const status = (state: string, text?: string): JsonObject => ({
  state: `TASK_STATE_${state}`,
  ...(text && { message: message(text) }),
});
export const task = (state: string, text?: string): JsonObject => ({
  id: ids.taskId,
  contextId: ids.contextId,
  status: status(state, text),
});
export const update = (state: string, text?: string): JsonObject => ({
  statusUpdate: { ...ids, status: status(state, text) },
});
export const artifact = (parts: Json[], append = false, more: JsonObject = {}): JsonObject => ({
  artifactUpdate: { ...ids, artifact: { artifactId: "a", parts }, append, ...more },
});
export const paid: JsonObject = { ...task("COMPLETED"), artifacts: [{ artifactId: "a", parts: [{ text: "paid" }] }] };
export const error = (code: number, message = "No"): JsonObject => ({ error: { code, message } });

export const pay: Call = { name: "pay", args: { text: "Pay 5" }, effect: "write", actionId: "a-1" };

export const cardAt = (url: string, streaming = false): JsonObject => ({
  name: "Payer",
  capabilities: { streaming },
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  skills: [{ id: "pay", name: "Pay", description: "Pays." }],
});

export const open = (url: string, more: Partial<A2aEndpoint> = {}, context = testContext()): Connection =>
  closing(connect({ kind: "a2a", url, headers: {}, ...more }, context));

/** An agent on JSON-RPC whose answers a test decides. It streams if the script does. `pages` is what a GET finds. */
export async function scripted(
  script: Script = { SendMessage: () => ({ result: { task: paid } }) },
  tls?: ServerOptions,
) {
  const requests: Request[] = [];
  const pages = new Map<string, Json>();
  const server = await serve((seen, response) => {
    const page = pages.get(seen.url.replace(/\?.*/, ""));
    if (seen.method === "GET") return page ? json(response, page) : response.writeHead(404).end();
    const { id, method, params } = JSON.parse(seen.body);
    const stream: Request["stream"] = (...results) => {
      if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
      const events = results.map((result) => `data: ${stringifyJson({ jsonrpc: "2.0", id, result })}\n\n`);
      return new Promise((resolve) => response.write(events.join(""), () => resolve()));
    };
    const request = { ...seen, rpc: method, params, stream };
    requests.push(request);
    const rest = (script[method] ?? (() => error(-32601, "Method not found")))(request, response);
    return rest && json(response, { jsonrpc: "2.0", id, ...rest });
  }, tls);
  const setCard = (card: Json): void => void pages.set("/.well-known/agent-card.json", card);
  setCard(cardAt(`${server.url}/rpc`, "SendStreamingMessage" in script));
  const context = testContext();
  const connection = open(server.url, {}, context);
  return {
    ...server,
    script,
    pages,
    setCard,
    context,
    connection,
    requests,
    heard: (method: string): Request[] => requests.filter(({ rpc }) => rpc === method),
    /** How many messages arrived, in any form. */
    messages: (): number => requests.filter(({ params }) => params?.message).length,
    pay: (exchange = testExchange()) => connection.invoke(pay, exchange),
  };
}
