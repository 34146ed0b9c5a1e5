import { setMaxListeners } from "node:events";
import {
  type JSONRPCMessage,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { type Json, type JsonObject, mask, unmask } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { failure } from "../failure.ts";
import { classifyFetchError, createFetch } from "../http.ts";
import { badUrl, LinkError, lostLink, parseUrl } from "../link.ts";
import { nestsWithin } from "../output.ts";
import type { ConnectionContext, McpHttpEndpoint } from "../types.ts";
import { withExactNumbers } from "./exact-fetch.ts";
import { HttpRefusal, replyOfRefusal } from "./http-status.ts";
import { type Fetch, withTokens } from "./oauth.ts";
import { badReply } from "./problems.ts";
import { onAbort, within } from "./waits.ts";
import type { RpcReply, SendOptions, Wire, WireEvents } from "./wire.ts";

const reconnectionOptions = {
  initialReconnectionDelay: mcpLimits.resumeMs,
  maxReconnectionDelay: mcpLimits.pollMaxMs,
  reconnectionDelayGrowFactor: 2,
  maxRetries: mcpLimits.resumes,
};

/** What both transports share: the entity's fetch, and the reading of its errors. */
function openClient(endpoint: McpHttpEndpoint, context: ConnectionContext) {
  const { entity } = context;
  const url = parseUrl(endpoint.url);
  if (!url) throw new ProblemError(badUrl(entity, "http or https").failure.problem);
  const client = createFetch(endpoint, context);
  const authorized = withTokens(client.fetch, endpoint, context);
  const notes = new Set<Promise<unknown>>();
  return {
    url,
    fetch: withExactNumbers(async (target, init) => {
      const response = await authorized(target, init);
      if (response.ok || (response.status === 405 && init?.method === "GET")) return response;
      throw new HttpRefusal(response, await response.text().catch(() => ""));
    }),
    replyOf(error: unknown, id: Json | undefined, inSession: boolean): RpcReply {
      if (error instanceof HttpRefusal) return replyOfRefusal(entity, error, id, inSession);
      if (error instanceof LinkError) return classifyFetchError(error);
      return failure("internal-error", badReply(entity, "its reply is not a JSON-RPC message"));
    },
    /** A message that gets no response, such as a cancel, must be given time to leave before we close. */
    note<T>(sending: Promise<T>): Promise<T> {
      notes.add(sending);
      return sending.finally(() => notes.delete(sending));
    },
    async close(farewell: () => Promise<unknown>): Promise<void> {
      await within(
        Promise.allSettled(notes)
          .then(farewell)
          .catch(() => {}),
        mcpLimits.farewellMs,
      );
      await client.close();
    },
  };
}

const isRequest = (message: JsonObject): boolean => "method" in message && "id" in message;
const isOversized = (error: unknown): boolean => classifyFetchError(error).problem.code === "OUTPUT_TOO_LARGE";

/** Whether a failure casts doubt on the session itself, and not only on one request. */
const spoilsSession = (reply: RpcReply, error: unknown, inSession: boolean): boolean =>
  error instanceof HttpRefusal ? error.doubtsSession && (inSession || error.status === 503) : "problem" in reply;

function deliver(events: WireEvents, received: JSONRPCMessage, within?: Json): void {
  const message = received as JsonObject;
  if (nestsWithin(message, mcpLimits.messageDepth)) events.message(unmask(message) as JsonObject, { within });
  else if (!("method" in message)) events.message({ id: message.id ?? null }, { within, oversized: true });
}

/** Streamable HTTP. Each message gets an SDK transport of its own, so that what comes back is known to belong to it. */
export function openStreamable(endpoint: McpHttpEndpoint, context: ConnectionContext, events: WireEvents): Wire {
  const client = openClient(endpoint, context);
  const open = new Set<StreamableHTTPClientTransport>();
  let sessionId: string | undefined;
  let protocolVersion: string | undefined;

  async function start(fetch: Fetch): Promise<StreamableHTTPClientTransport> {
    const options = { fetch, sessionId, protocolVersion, reconnectionOptions, redirectPolicy: "follow" as const };
    const transport = new StreamableHTTPClientTransport(client.url, options);
    open.add(transport);
    transport.onclose = () => open.delete(transport);
    await transport.start();
    return transport;
  }

  async function request(message: JsonObject, { signal, headers }: SendOptions): Promise<RpcReply | undefined> {
    const { id } = message;
    let [streams, answered] = [false, false];
    let thrown: unknown;
    let finish = (_reply?: RpcReply): void => {};
    const finished = new Promise<RpcReply | undefined>((resolve) => {
      finish = resolve;
    });
    const transport = await start(async (target, init) => {
      const response = await client.fetch(target, init);
      if (message.method === "initialize") sessionId ??= response.headers.get("mcp-session-id") ?? undefined;
      streams = response.status !== 202 && /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
      return response;
    });
    const ended = (): void => finish(failure("interrupted", lostLink(context.entity, "no response came")));
    transport.onerror = (error) => isOversized(error) && finish({ kind: "oversized" });
    transport.onmessage = (received) => {
      if (!("method" in received) && received.id === id) {
        answered = true;
        // The stream is left to end by itself, so that its socket can be used again.
        setTimeout(finish, mcpLimits.farewellMs).unref();
      }
      deliver(events, received, id);
    };
    const unlink = onAbort(signal, () => answered || finish());
    if (!signal?.aborted) {
      transport.send(mask(message) as JSONRPCMessage, { headers, onRequestStreamEnd: ended }).then(
        () => streams || ended(),
        (error: unknown) => {
          thrown = error;
          finish(client.replyOf(error, id, sessionId !== undefined));
        },
      );
    }
    const reply = await finished;
    unlink();
    await transport.close();
    if (answered) return undefined;
    const inHandshake = ["server/discover", "initialize", "subscriptions/listen"].includes(String(message.method));
    if (reply && !inHandshake && spoilsSession(reply, thrown, sessionId !== undefined)) events.spent();
    return reply;
  }

  async function tell(message: JsonObject): Promise<undefined> {
    // After this one the SDK opens the stream on which a server of the older era speaks unasked.
    const listens = message.method === "notifications/initialized";
    let streamed = false;
    const transport = await start(async (target, init) => {
      // The stream is being opened again: the server may have restarted, or spoken meanwhile.
      if (streamed) events.message({ method: "notifications/tools/list_changed" }, {});
      const response = await client.fetch(target, init);
      streamed ||= init?.method === "GET" && response.ok;
      return response;
    });
    transport.onmessage = (received) => deliver(events, received);
    await transport.send(mask(message) as JSONRPCMessage).catch(() => {});
    if (!listens) await transport.close();
    return undefined;
  }

  return {
    kind: "http",
    send: (message, options = {}) => (isRequest(message) ? request(message, options) : client.note(tell(message))),
    agree(version): void {
      protocolVersion = version;
    },
    async close(): Promise<void> {
      await client.close(async () => sessionId && (await start(client.fetch)).terminateSession());
      await Promise.all([...open].map((transport) => transport.close()));
    },
  };
}

/** The old transport: every response comes on one event stream, and the session ends with it. */
export function openSse(endpoint: McpHttpEndpoint, context: ConnectionContext, events: WireEvents): Wire {
  const client = openClient(endpoint, context);
  let refused: unknown;
  const fetch: Fetch = (target, init) => {
    // The SDK gives all its requests one signal.
    if (init?.signal) setMaxListeners(0, init.signal);
    return client.fetch(target, init).catch((error: unknown) => {
      refused ??= error;
      throw error;
    });
  };
  const transport = new SSEClientTransport(client.url, { fetch, redirectPolicy: "follow" });
  transport.onmessage = (received) => deliver(events, received);
  const started = transport.start().then(
    (): undefined => {
      transport.onerror = (error) => {
        if (error instanceof SseError)
          events.closed(lostLink(context.entity, error.event.message ?? "its stream ended"));
      };
    },
    (): RpcReply => {
      const reply = refused === undefined ? undefined : client.replyOf(refused, undefined, false);
      const problem =
        reply && "problem" in reply ? reply.problem : badReply(context.entity, "it gave no event stream to use");
      return failure("unsent", problem);
    },
  );

  async function send(message: JsonObject): Promise<RpcReply | undefined> {
    const failed = await started;
    if (failed) return failed;
    try {
      await transport.send(mask(message) as JSONRPCMessage);
      return undefined;
    } catch (error) {
      const reply = client.replyOf(error, message.id, true);
      if (spoilsSession(reply, error, true)) events.spent();
      return reply;
    }
  }

  return {
    kind: "sse",
    send: (message) => (isRequest(message) ? send(message) : client.note(send(message))),
    agree: (version) => transport.setProtocolVersion(version),
    async close(): Promise<void> {
      await client.close(() => transport.close());
      await transport.close();
    },
  };
}
