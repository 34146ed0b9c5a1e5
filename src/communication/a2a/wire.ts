import {
  AgentCard,
  CancelTaskRequest,
  GetTaskRequest,
  type Message,
  SendMessageRequest,
  type StreamResponse,
  type Task,
} from "@a2a-js/sdk";
import type { Transport } from "@a2a-js/sdk/client";
import type { Route } from "./route.ts";

export type AgentEvent = NonNullable<StreamResponse["payload"]>;

/** The three things that we ask of an agent, on any route. Exact numbers are masked, in both directions. */
export interface Wire {
  route: Route;
  /** Without a stream there is one event, which comes at once unless the message continues a task. */
  send(message: Message, headers: Record<string, string>, signal: AbortSignal): AsyncGenerator<AgentEvent>;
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
    async *send(message, headers, signal) {
      const transport = await transports(signal);
      // A first reply to an answer may still show the question, so there we let the agent say when it is done.
      const configuration = { returnImmediately: message.taskId === "" && !route.streaming };
      const request = { ...SendMessageRequest.fromJSON({ tenant, configuration }), message };
      const options = { signal, serviceParameters: { ...headers, ...serviceParameters } };
      if (!route.streaming) {
        const value = await transport.sendMessage(request, options);
        yield "messageId" in value ? { $case: "message", value } : { $case: "task", value };
        return;
      }
      yield* payloadsOf(transport.sendMessageStream(request, options));
    },
    get: async (id, signal) =>
      (await transports(signal)).getTask(GetTaskRequest.fromJSON({ tenant, id }), { signal, serviceParameters }),
    cancel: async (id, signal) =>
      (await transports(signal)).cancelTask(CancelTaskRequest.fromJSON({ tenant, id }), { signal, serviceParameters }),
  };
}

async function* payloadsOf(responses: AsyncIterable<StreamResponse>): AsyncGenerator<AgentEvent> {
  for await (const { payload } of responses) {
    if (payload?.$case === "artifactUpdate") payload.value.append ||= payload.value.metadata?.[appendKey] === true;
    if (payload) yield payload;
  }
}

const appendKey = "hostproof/append";

/**
 * The SDK drops `append` when it reads 0.3's protobuf forms, which would leave only an artifact's last chunk. It keeps
 * an update's metadata, so a transport calls this on each update before the SDK sees it.
 */
export function keepAppend(update: { append?: unknown; metadata?: unknown }): void {
  update.metadata = { [appendKey]: update.append };
}

/** The SDK picks its 1.0 or 0.3 transport by a card, so it gets one that holds our choice alone. */
export const cardFor = (url: string, protocolBinding: string, { version }: Route): AgentCard =>
  AgentCard.fromJSON({ supportedInterfaces: [{ url, protocolBinding, protocolVersion: version }] });
