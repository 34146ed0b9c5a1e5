import {
  AgentCard,
  CancelTaskRequest,
  GetTaskRequest,
  type Message,
  SendMessageRequest,
  StreamResponse,
  type Task,
  TaskState,
} from "@a2a-js/sdk";
import { JsonRpcTransportFactory, RestTransportFactory, type Transport } from "@a2a-js/sdk/client";
import { HttpRefusal } from "./faults.ts";
import type { Route } from "./route.ts";

export type AgentEvent = NonNullable<StreamResponse["payload"]>;

/** The three things that we ask of an agent, on any route. */
export interface Wire {
  route: Route;
  /** Without a stream there is one event, which comes at once unless the message continues a task. */
  send(message: Message, signal: AbortSignal): AsyncGenerator<AgentEvent>;
  get(id: string, signal: AbortSignal): Promise<Task>;
  cancel(id: string, signal: AbortSignal): Promise<Task>;
}

/** Makes the SDK's transport for one request. */
export type Transports = (signal: AbortSignal) => Promise<Transport>;

export function wireOf(route: Route, transports: Transports): Wire {
  const { tenant } = route;
  const serviceParameters = { "A2A-Version": route.version };
  return {
    route,
    async *send(message, signal) {
      const transport = await transports(signal);
      // A first reply to an answer may still show the question, so there we let the agent say when it is done.
      const configuration = { returnImmediately: message.taskId === "" && !route.streaming };
      const request = { ...SendMessageRequest.fromJSON({ tenant, configuration }), message };
      if (!route.streaming) {
        const value = await transport.sendMessage(request, { signal, serviceParameters });
        yield "messageId" in value ? { $case: "message", value } : { $case: "task", value };
        return;
      }
      const events = payloadsOf(transport.sendMessageStream(request, { signal, serviceParameters }));
      yield* route.version === "0.3" && route.binding !== "jsonrpc" ? withoutAppendFlags(events) : events;
    },
    get: async (id, signal) =>
      (await transports(signal)).getTask(GetTaskRequest.fromJSON({ tenant, id }), { signal, serviceParameters }),
    cancel: async (id, signal) =>
      (await transports(signal)).cancelTask(CancelTaskRequest.fromJSON({ tenant, id }), { signal, serviceParameters }),
  };
}

async function* payloadsOf(responses: AsyncIterable<StreamResponse>): AsyncGenerator<AgentEvent> {
  for await (const { payload } of responses) if (payload) yield payload;
}

/**
 * The SDK drops `append` when it reads 0.3's protobuf forms, which would leave only an artifact's last chunk. So chunks
 * are taken to append, and the stream ends just short of completion: the poll that follows brings the stored artifacts.
 */
async function* withoutAppendFlags(events: AsyncIterable<AgentEvent>): AsyncGenerator<AgentEvent> {
  let guessed = false;
  for await (const event of events) {
    if (event.$case === "artifactUpdate") event.value.append = guessed = true;
    if (guessed && event.$case === "statusUpdate" && event.value.status?.state === TaskState.TASK_STATE_COMPLETED)
      return;
    yield event;
  }
}

/** The SDK picks its 1.0 or 0.3 transport by a card, so it gets one that holds our choice alone. */
export const cardFor = (url: string, protocolBinding: string, { version }: Route): AgentCard =>
  AgentCard.fromJSON({ supportedInterfaces: [{ url, protocolBinding, protocolVersion: version }] });

export function httpTransports(route: Route, fetch: typeof globalThis.fetch): Transports {
  // The SDK appends paths to the address, so the query is put back on each request.
  const address = route.url.origin + route.url.pathname;
  const fetchImpl: typeof fetch = async (input, init) => {
    const url = new URL(String(input));
    for (const [name, value] of route.url.searchParams) url.searchParams.append(name, value);
    const response = await fetch(url, init);
    if (!response.ok) throw new HttpRefusal(response.status, await response.text());
    return new Headers(init?.headers).get("accept") === "text/event-stream" ? asEventStream(response) : response;
  };
  const options = { fetchImpl, legacyCompat: { enabled: true } };
  const factory =
    route.binding === "jsonrpc" ? new JsonRpcTransportFactory(options) : new RestTransportFactory(options);
  const made = factory.create(address, cardFor(address, factory.protocolName, route)).then((transport) => {
    if (route.binding === "jsonrpc" || route.version === "0.3") return transport;
    // The SDK's own version prints an event that it cannot parse, secrets and all.
    return Object.assign(transport, {
      _processSseEventData: (data: string) => StreamResponse.fromJSON(JSON.parse(data)),
    });
  });
  return () => made;
}

/** Some agents answer a request for a stream with one plain reply, which the SDK would throw away. */
async function asEventStream(response: Response): Promise<Response> {
  if (!/json/.test(response.headers.get("content-type") ?? "")) return response;
  const event = `data: ${(await response.text()).replace(/[\r\n]/g, " ")}\n\n`;
  return new Response(event, { headers: { "content-type": "text/event-stream" } });
}
