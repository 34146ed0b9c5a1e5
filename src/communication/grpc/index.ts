import type { ServiceError } from "@grpc/grpc-js";
import type { Method, Service, Type } from "protobufjs";
import type { Effect } from "../../common/capability.ts";
import { type JsonObject, stringifyJson } from "../../common/json.ts";
import { messageOf, type Problem } from "../../common/problem.ts";
import { grpcLimits } from "../../limits/grpc.ts";
import { LinkError } from "../link.ts";
import { bounded, tooLarge } from "../output.ts";
import { quoter } from "../peer-text.ts";
import { type Api, connectStateless, type Operation, type Send } from "../stateless.ts";
import type { Call, Connection, ConnectionContext, GrpcEndpoint, Offer, Outcome } from "../types.ts";
import { addressOf, openChannel } from "./channel.ts";
import { type Decoded, decode, encode } from "./messages.ts";
import { readProto } from "./proto.ts";
import { schemaOf } from "./schema.ts";
import { failureOf } from "./status.ts";

const effects: Record<string, Effect> = { NO_SIDE_EFFECTS: "read", IDEMPOTENT: "idempotent" };

export function connectGrpc(endpoint: GrpcEndpoint, context: ConnectionContext): Connection {
  const { entity } = context;
  const channel = openChannel(endpoint, context);

  function prepare(service: Service, method: Method, call: Call): Send {
    const request = encode(method.resolvedRequestType as Type, call.args, call.files);
    const headers = call.idempotencyHeader ? { [call.idempotencyHeader]: call.actionId } : {};
    const path = `/${service.fullName.slice(1)}/${method.name}`;
    const raw = { path, requestSerialize: () => request, responseDeserialize: (bytes: Buffer) => bytes };
    return async (signal, exchange) => {
      const replies: Buffer[] = [];
      let bytes = 0;
      try {
        for await (const reply of channel.call(raw, request, signal, headers) as AsyncIterable<Buffer>) {
          bytes += reply.length + 1;
          if (bytes <= context.outputBytesMax) replies.push(reply);
          // Only its end tells whether a write happened, so a write's stream is read on.
          else if (call.effect === "read") break;
          exchange.onProgress({});
        }
      } catch (error) {
        if (error instanceof LinkError) throw error;
        return failureOf(error as ServiceError, entity, call, bytes > 0, quoter(endpoint, context));
      }
      return bytes > context.outputBytesMax ? tooLarge(call.name, context) : resultOf(method, call, replies, context);
    };
  }

  /** Asks gRPC's standard health service. A server that lacks it says so, which shows as well that it is there. */
  async function tryAddress(signal: AbortSignal): Promise<void> {
    const empty = (): Buffer => Buffer.alloc(0);
    const check = { path: "/grpc.health.v1.Health/Check", requestSerialize: empty, responseDeserialize: empty };
    try {
      for await (const _ of channel.call(check, undefined, signal));
    } catch (error) {
      if (error instanceof LinkError) throw error;
    }
  }

  async function load(signal: AbortSignal): Promise<Api> {
    addressOf(endpoint, entity);
    if (context.triesAddress) await tryAddress(signal);
    const { services, missing } = readProto(endpoint.proto);
    const operations: Operation[] = [];
    const warnings: Problem[] = [];
    const leaveOut = (name: string, reason: string, remedy: string): void =>
      void warnings.push({
        code: "PROTO_INVALID",
        cause: `${name} is left out: ${reason}.`,
        remedy,
        file: endpoint.proto,
      });
    for (const service of services) {
      const twin = services.some((other) => other !== service && other.name === service.name);
      for (const method of service.methodsArray) {
        const name = `${twin ? service.fullName.slice(1) : service.name}.${method.name}`;
        if (method.requestStream) {
          leaveOut(name, "it takes a stream, and a step sends one request", "Call a method that takes one message.");
          continue;
        }
        try {
          operations.push({ offer: offerOf(name, method), prepare: (call) => prepare(service, method, call) });
        } catch (error) {
          const remedy =
            missing.length > 0 ? `Put ${missing.join(", ")} beside the file.` : "Declare or import the type.";
          leaveOut(name, messageOf(error), remedy);
        }
      }
    }
    return { description: services[0]?.comment ?? undefined, operations, warnings };
  }

  return connectStateless(context, load, channel.close);
}

/** Throws if a type is not declared. */
function offerOf(name: string, method: Method): Offer {
  method.resolve();
  const reply = schemaOf(method.resolvedResponseType as Type, "response");
  const { $defs, ...items } = reply;
  const stream: JsonObject = { type: "array", items, ...($defs && { $defs }) };
  return {
    name,
    description: method.comment ?? name,
    effect: effects[method.options?.idempotency_level] ?? "write",
    inputSchema: schemaOf(method.resolvedRequestType as Type, "request"),
    outputSchema: method.responseStream ? stream : reply,
  };
}

function resultOf(method: Method, { name }: Call, replies: Buffer[], context: ConnectionContext): Outcome {
  const remedy = "Use the .proto file of the server's version.";
  let decoded: Decoded;
  try {
    decoded = decode(method.resolvedResponseType as Type, replies, method.responseStream === true);
  } catch {
    // The status was OK, so the call did happen.
    const cause = `${context.entity}/${name} ran, but its reply is not the ${method.responseType} that the .proto file describes.`;
    return { kind: "rejected", problem: { code: "BAD_REPLY", cause, remedy } };
  }
  const { output, files, undeclared } = decoded;
  if (undeclared.size > 0) {
    const some = [...undeclared].slice(0, grpcLimits.undeclaredShownMax).join(", ");
    context.log(
      `The reply of ${name} has fields that the .proto file lacks, and they are left out: ${some}. ${remedy}`,
    );
  }
  return bounded(name, output, stringifyJson(output), context, files);
}
