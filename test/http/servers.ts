import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer, type ServerOptions } from "node:https";
import { type AddressInfo, connect, createServer as createTcpServer, type Server, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export interface Listening {
  port: number;
  /** Cuts every open connection, and goes on listening. */
  cut(): void;
  stop(): Promise<void>;
}

export async function listen(server: Server, port = 0): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)).on("error", () => {}));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const cut = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  const stop = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      cut();
    });
  return { port: (server.address() as AddressInfo).port, cut, stop };
}

/**
 * A loopback port that refuses connections. It is our own end of an idle connection, so for as long as this process
 * lives the system gives it to no other test that asks for a free port.
 */
export async function closedPort(): Promise<number> {
  const server = createTcpServer((socket) => socket.on("error", () => {}).unref());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const held = connect({ port, host: "127.0.0.1", localAddress: "127.0.0.1" }).on("error", () => {});
  await Promise.all([once(held, "connect"), once(server, "connection")]);
  server.close();
  return held.unref().localPort as number;
}

export interface Seen {
  method: string;
  url: string;
  headers: IncomingMessage["headers"];
  body: string;
  bytes: Buffer;
}

export type Handler = (seen: Seen, response: ServerResponse) => unknown;

/** A server that records its requests. Its owner stops it. */
export async function startServer(
  handler: Handler,
  tls?: ServerOptions,
): Promise<Listening & { url: string; seen: Seen[] }> {
  const seen: Seen[] = [];
  const respond = (request: IncomingMessage, response: ServerResponse): void => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      const { method = "", url = "", headers } = request;
      const bytes = Buffer.concat(chunks);
      const entry = { method, url, headers, body: bytes.toString(), bytes };
      seen.push(entry);
      handler(entry, response);
    });
  };
  const listening = await listen(tls ? createSecureServer(tls, respond) : createServer(respond));
  return { ...listening, seen, url: `http${tls ? "s" : ""}://127.0.0.1:${listening.port}` };
}

/** A server for the current test alone. */
export const serve: typeof startServer = async (handler, tls) => {
  const server = await startServer(handler, tls);
  onTestFinished(server.stop);
  return server;
};

export function json(response: ServerResponse, value: unknown, status = 200): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

/** Closes a connection when the current test ends. */
export function closing<T extends { close(): unknown }>(connection: T): T {
  onTestFinished(async () => void (await connection.close()));
  return connection;
}

/** What a peer really did, by key. */
export class Counts {
  readonly #counts = new Map<string, number>();
  add = (what: string, key: string): void => void this.#counts.set(`${what} ${key}`, this.get(what, key) + 1);
  get = (what: string, key: string): number => this.#counts.get(`${what} ${key}`) ?? 0;
}
