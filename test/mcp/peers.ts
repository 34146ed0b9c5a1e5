import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, type JSONRPCMessage, type McpServer, type Transport } from "@modelcontextprotocol/server";
import { InMemoryTaskStore } from "@modelcontextprotocol/server/ext/tasks";
import type { JsonObject } from "../../src/common/json.ts";
import { connect } from "../../src/communication/connect.ts";
import type { Call, McpHttpEndpoint, McpStdioEndpoint } from "../../src/communication/types.ts";
import type { Peer } from "../contract/suite.ts";
import { until } from "../contract/tools.ts";
import { Counts, closedPort, listen } from "../http/servers.ts";
import { createServer } from "./sdk-server.mjs";

export const here = import.meta.dirname;

export const stdio = (command: string, ...args: string[]): McpStdioEndpoint => ({
  kind: "mcp-stdio",
  command,
  args,
  env: {},
  cwd: here,
});
export const node = (...args: string[]): McpStdioEndpoint => stdio(process.execPath, ...args);
export const http = (url: string, more: Partial<McpHttpEndpoint> = {}): McpHttpEndpoint => ({
  kind: "mcp-http",
  url,
  headers: {},
  ...more,
});
export const write = (name: string, args: JsonObject = {}): Call => ({ name, args, effect: "write", actionId: "a" });

export const linesOf = (file: string): string[] =>
  existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];

/** A peer that is a program, and writes its counts to the file that it is given. */
export function stdioPeer(
  endpointFor: (countsFile: string) => McpStdioEndpoint,
): Peer & { count(what: string, key: string): number } {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-mcp-"));
  const file = join(folder, "counts");
  return {
    connect: (context, variant) => connect(variant ? stdio(join(folder, "missing")) : endpointFor(file), context),
    answer: (colour) => ({ colour }),
    count: (what: string, key: string) => linesOf(file).filter((line) => line === `${what} ${key}`).length,
    stop: async () => rmSync(folder, { recursive: true }),
  };
}

type Route = (request: IncomingMessage, response: ServerResponse) => Promise<unknown>;

/** Streamable HTTP as servers of the older era run it: a session for each client. */
function withSessions(build: () => McpServer, sessions: Map<string, Transport>): Route {
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    let transport = sessions.get(String(id)) as NodeStreamableHTTPServerTransport | undefined;
    if (id && !transport) return response.writeHead(404).end();
    if (!transport) {
      const created: NodeStreamableHTTPServerTransport = new NodeStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (session) => void sessions.set(session, created),
        onsessionclosed: (session) => void sessions.delete(session),
      });
      await build().connect(created);
      transport = created;
    }
    return transport.handleRequest(request, response);
  };
}

/** The old SSE transport, which the 2.x server SDK no longer ships. */
function withEventStream(build: () => McpServer, sessions: Map<string, Transport>): Route {
  return async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://127.0.0.1");
    if (request.method === "POST") {
      const transport = sessions.get(searchParams.get("session") ?? "");
      if (transport) transport.onmessage?.((await json(request)) as JSONRPCMessage);
      return response.writeHead(transport ? 202 : 405).end();
    }
    const id = randomUUID();
    const transport: Transport = {
      start: async () => {},
      send: async (message) => void response.write(`data: ${JSON.stringify(message)}\n\n`),
      close: async () => void response.end(),
    };
    sessions.set(id, transport);
    response.on("close", () => sessions.delete(id) && transport.onclose?.());
    await build().connect(transport);
    return response
      .writeHead(200, { "content-type": "text/event-stream" })
      .write(`event: endpoint\ndata: ${pathname}?session=${id}\n\n`);
  };
}

export interface HttpPeer extends Peer {
  url: string;
  sessions: Map<string, Transport>;
  toolsChanged(): void;
  cut(): void;
}

export async function httpPeer(kind: "modern" | "legacy" | "sse"): Promise<HttpPeer> {
  const counts = new Counts();
  const sessions = new Map<string, Transport>();
  const store = new InMemoryTaskStore();
  const releases = new Map<string, () => void>();
  const released = (key: string): Promise<void> => new Promise((resolve) => releases.set(key, resolve));
  const build = (): McpServer => createServer({ store, released, count: counts.add, crash: () => listening.cut() });
  const modern = createMcpHandler(build);
  const routes = {
    modern: toNodeHandler(modern) as Route,
    legacy: withSessions(build, sessions),
    sse: withEventStream(build, sessions),
  };
  const listening = await listen(
    createHttpServer((request, response) => {
      const refused = request.url?.startsWith("/guarded") && request.headers.authorization !== "Bearer sesame";
      if (refused) response.writeHead(401).end();
      else routes[kind](request, response).catch(() => response.destroy());
    }),
  );
  const origin = `http://127.0.0.1:${listening.port}`;
  const urls = {
    up: `${origin}/mcp`,
    guarded: `${origin}/guarded`,
    down: `http://127.0.0.1:${await closedPort()}/mcp`,
  };
  return {
    url: urls.up,
    sessions,
    cut: listening.cut,
    connect: (context, variant) => connect(http(urls[variant ?? "up"]), context),
    answer: (colour) => ({ colour }),
    count: counts.get,
    async release(key) {
      await until(() => releases.has(key));
      releases.get(key)?.();
    },
    toolsChanged() {
      modern.notify.toolsChanged();
      for (const session of sessions.values())
        void session.send({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
    },
    async stop() {
      store.close();
      await listening.stop();
      await modern.close();
    },
  };
}
