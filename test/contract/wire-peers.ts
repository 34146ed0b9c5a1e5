// One small peer for each protocol on loopback, whose replies a test writes. They share no code with the adapters.
import { createServer as createHttpServer, type ServerResponse } from "node:http";
import { createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { Server, ServerCredentials, type ServerUnaryCall, type sendUnaryData } from "@grpc/grpc-js";
import protobuf from "protobufjs";
import { onTestFinished } from "vitest";
import type { A2aEndpoint, GrpcEndpoint, McpHttpEndpoint, RestEndpoint } from "../../src/communication/types.ts";
import { writeFiles } from "../http/certificates.ts";
import { json, listen, type Seen, serve } from "../http/servers.ts";

export interface WirePeer<E> {
  endpoint: E;
  /** Cuts its connections, and goes on listening. */
  cut(): void;
  stop(): Promise<void>;
}

/** Returns the rest of a JSON-RPC response as text, such as `"result":{}`, or nothing if it has used `response`. */
export type RpcHandler = (body: string, response: ServerResponse) => string | undefined;

function respond(response: ServerResponse, id: unknown, rest: string | undefined): void {
  if (rest === undefined) return;
  response.writeHead(200, { "content-type": "application/json" });
  response.end(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${rest}}`);
}

export const member = (name: "result" | "error", value: unknown): string => `"${name}":${JSON.stringify(value)}`;

/** `onCall` gets every request but the handshake and the listing. */
export async function mcpPeer(tools: object[], onCall: RpcHandler): Promise<WirePeer<McpHttpEndpoint>> {
  const server = await serve(({ body }, response) => {
    const { id, method } = JSON.parse(body);
    const known: Record<string, object> = {
      "server/discover": { supportedVersions: ["2026-07-28"], capabilities: {} },
      "tools/list": { tools },
    };
    respond(response, id, known[method] ? member("result", known[method]) : onCall(body, response));
  });
  return { ...server, endpoint: { kind: "mcp-http", url: server.url, headers: {} } };
}

export async function a2aPeer(skills: string[], onCall: RpcHandler): Promise<WirePeer<A2aEndpoint>> {
  const server = await serve(({ method, body }, response) => {
    if (method !== "GET") return respond(response, JSON.parse(body).id, onCall(body, response));
    return json(response, {
      name: "Peer",
      capabilities: {},
      supportedInterfaces: [{ url: `${server.url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
      skills: skills.map((id) => ({ id, name: id, description: "A skill." })),
    });
  });
  return { ...server, endpoint: { kind: "a2a", url: server.url, headers: {} } };
}

export async function restPeer(
  paths: object,
  onCall: (request: Seen & { bytes: Buffer }, response: ServerResponse) => unknown,
): Promise<WirePeer<RestEndpoint>> {
  const server = await listen(
    createHttpServer(async (request, response) => {
      const { method = "", url = "", headers } = request;
      const bytes = await buffer(request);
      onCall({ method, url, headers, bytes, body: bytes.toString() }, response);
    }),
  );
  onTestFinished(server.stop);
  const openapi = writeFiles({ "api.json": JSON.stringify({ openapi: "3.1.0", paths }) });
  return { ...server, endpoint: { kind: "rest", openapi, url: `http://127.0.0.1:${server.port}`, headers: {} } };
}

const service = (imports: string, value: string): string => `syntax = "proto3"; ${imports}
  message Parcel { string key = 1; ${value} value = 2; bytes file = 3; }
  service Peer { rpc Give(Parcel) returns (Parcel); rpc Take(Parcel) returns (Parcel); }`;

/** `google.protobuf.Value` as it is on the wire. With a list for its map, no key is special to JavaScript. */
const wireTypes = `
  message Value { oneof kind { int32 nil = 1; double number = 2; string text = 3; bool flag = 4; Fields fields = 5; List list = 6; } }
  message Fields { repeated Field all = 1; }
  message Field { string key = 1; Value value = 2; }
  message List { repeated Value all = 1; }`;

export interface WireValue {
  nil?: number;
  number?: number;
  text?: string;
  flag?: boolean;
  fields?: { all?: { key?: string; value: WireValue }[] };
  list?: { all?: WireValue[] };
}

export interface Parcel {
  key?: string;
  value?: WireValue;
  file?: Uint8Array;
}

/** Serves `Peer.Give` and `Peer.Take`, or only those in `methods`. */
export async function grpcPeer(
  onCall: (method: string, request: Parcel, done: sendUnaryData<Parcel>) => void,
  methods = ["Give", "Take"],
): Promise<WirePeer<GrpcEndpoint>> {
  const type = protobuf.parse(service("", "Value") + wireTypes).root.lookupType("Parcel");
  const server = new Server();
  for (const method of methods) {
    server.register(
      `/Peer/${method}`,
      ({ request }: ServerUnaryCall<Parcel, Parcel>, done: sendUnaryData<Parcel>) => onCall(method, request, done),
      (parcel: Parcel) => Buffer.from(type.encode(parcel).finish()),
      (bytes) => type.toObject(type.decode(bytes)),
      "unary",
    );
  }
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  const listening = await listen(createServer((socket) => injector.injectConnection(socket)));
  onTestFinished(() => listening.stop().then(() => server.forceShutdown()));
  const proto = writeFiles({
    "peer.proto": service('import "google/protobuf/struct.proto";', "google.protobuf.Value"),
  });
  return { ...listening, endpoint: { kind: "grpc", proto, url: `grpc://127.0.0.1:${listening.port}`, headers: {} } };
}
