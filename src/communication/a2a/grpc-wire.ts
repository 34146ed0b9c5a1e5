import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import type { Client, Metadata, ServiceClientConstructor, ServiceError } from "@grpc/grpc-js";
import type { GrpcChannel, Method } from "../grpc/channel.ts";
import { retryHintOf } from "../grpc/retry-hint.ts";
import { ErrorReply } from "./faults.ts";
import type { Route } from "./route.ts";
import { type AgentEvent, cardFor, keepAppend, type Transports } from "./wire.ts";

export { openChannel } from "../grpc/channel.ts";

/**
 * The SDK's gRPC transports build a client that takes no channel options, cannot be closed, and cannot tell a refused
 * connection from a cut one. We keep their encoding and put our own channel in that client's place.
 */
export function grpcTransports(route: Route, channel: GrpcChannel): Transports {
  const factory = new GrpcTransportFactory({ legacyCompat: { enabled: true } });
  const made = factory
    .create(route.url.host, cardFor(route.url.host, factory.protocolName, route))
    .then((transport) => {
      const { grpcClient } = transport as unknown as { grpcClient: Client };
      grpcClient.close(); // It has not connected: that happens on the first call.
      return { transport, service: (grpcClient.constructor as ServiceClientConstructor).service };
    });
  return async (signal) => {
    const { transport, service } = await made;
    const stubs = Object.entries(service).map(([name, method]) => [name, stubOf(channel, method, signal)]);
    return Object.create(transport, { grpcClient: { value: Object.fromEntries(stubs) } });
  };
}

type Done = (error: unknown, reply?: unknown) => void;

const stubOf =
  (channel: GrpcChannel, method: Method, signal: AbortSignal) =>
  (request: unknown, metadata: Metadata, _options: unknown, done?: Done): { cancel(): void } => {
    const replies = preserved(channel.call(method, request, signal, metadata.getMap() as Record<string, string>));
    // The SDK's callback throws on an empty reply, which then reaches it as an error.
    if (done)
      void lastOf(replies)
        .then((reply) => done(null, reply))
        .catch(done);
    return Object.assign(replies, { cancel() {} }); // The channel acts on the signal itself.
  };

/** Keeps what the SDK would drop: an update's `append`, and an error's hint of when to try again. */
async function* preserved(replies: AsyncIterable<unknown>): AsyncGenerator<unknown> {
  try {
    for await (const reply of replies) {
      const { payload } = reply as { payload?: AgentEvent };
      if (payload?.$case === "artifactUpdate") keepAppend(payload.value);
      yield reply;
    }
  } catch (error) {
    const { code, details } = error as ServiceError;
    const retryAfterMs = retryHintOf(error as ServiceError);
    throw retryAfterMs === undefined ? error : new ErrorReply({ message: details, grpc: code, retryAfterMs });
  }
}

async function lastOf(replies: AsyncIterable<unknown>): Promise<unknown> {
  let last: unknown;
  for await (const reply of replies) last = reply;
  return last;
}
