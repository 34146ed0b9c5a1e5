import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import {
  Metadata,
  Server,
  ServerCredentials,
  type ServerUnaryCall,
  type ServerWritableStream,
  type ServiceDefinition,
  type sendUnaryData,
  status,
} from "@grpc/grpc-js";
import protobuf from "protobufjs";
import { readProto } from "../../src/communication/grpc/proto.ts";
import { type Counts, type Listening, listen } from "../http/servers.ts";
import { requireSesame } from "./grpc-guard.ts";

export const shopProto = fileURLToPath(new URL("shop.proto", import.meta.url));

type Action = { behaviour: string; key: string; text: string; size: number };
type Refusal = { code: number; details: string; replies_first: number; pushback: string; retry_seconds: number };

/** The two ways in which a server says when to try again. */
function hintsOf({ pushback, retry_seconds }: Refusal): Metadata {
  const trailers = new Metadata();
  if (pushback) trailers.set("grpc-retry-pushback-ms", pushback);
  if (retry_seconds) {
    // A google.rpc.Status whose one detail is a RetryInfo.
    const any = protobuf.Writer.create()
      .uint32(26)
      .fork()
      .uint32(10)
      .string("type.googleapis.com/google.rpc.RetryInfo");
    const bytes = any
      .uint32(18)
      .bytes(Buffer.from([10, 2, 8, retry_seconds]))
      .ldelim()
      .finish();
    trailers.set("grpc-status-details-bin", Buffer.from(bytes));
  }
  return trailers;
}

/** A request that is sent back goes byte for byte: protobufjs cannot write the 64-bit map keys that it has read. */
const received = new WeakMap<object, Buffer>();

function definition(): ServiceDefinition {
  const methods = readProto(shopProto).services.flatMap((service) => service.methodsArray);
  const served = methods.filter(({ name }) => name !== "Unserved" && name !== "Upload");
  const entries = served.map((method) => {
    method.resolve();
    const [request, response] = [method.resolvedRequestType, method.resolvedResponseType];
    if (!(request instanceof protobuf.Type && response instanceof protobuf.Type)) throw new Error(method.name);
    const codec = {
      path: `/shop.v1.Shop/${method.name}`,
      responseStream: method.responseStream === true,
      requestDeserialize(bytes: Buffer) {
        const message = request.decode(bytes);
        received.set(message, bytes);
        return message;
      },
      responseSerialize: (reply: object) => received.get(reply) ?? Buffer.from(response.encode(reply).finish()),
    };
    return [method.name, codec];
  });
  return Object.fromEntries(entries);
}

/** A real gRPC server for shop.proto. `orders` holds what `Mirror` was sent, and `keys` the idempotency keys of `Refuse`. */
export async function startShop(
  counts: Counts,
  { guarded = false, credentials = ServerCredentials.createInsecure(), port = 0 } = {},
): Promise<Listening & { orders: unknown[]; keys: unknown[] }> {
  const [orders, keys]: [unknown[], unknown[]] = [[], []];
  const server = new Server({ interceptors: guarded ? [requireSesame] : [] });
  server.addService(definition(), {
    Act(call: ServerUnaryCall<Action, object>, done: sendUnaryData<object>) {
      const { behaviour, key, text, size } = call.request;
      counts.add("started", key);
      if (behaviour === "fail") return done({ code: status.FAILED_PRECONDITION, details: "out of stock" });
      if (behaviour === "stall") return void call.on("cancelled", () => counts.add("stopped", key));
      if (behaviour !== "echo") counts.add("paid", key);
      if (behaviour === "crash") return tcp.cut();
      done(null, { text: behaviour === "big" ? "x".repeat(size) : text });
    },
    Mirror({ request }: ServerUnaryCall<protobuf.Message, object>, done: sendUnaryData<object>) {
      orders.push(request.toJSON());
      done(null, request);
    },
    Refuse({ request, metadata }: ServerUnaryCall<Refusal, object>, done: sendUnaryData<object>) {
      const { code, details } = request;
      keys.push(...metadata.get("idempotency-key"));
      done(code ? { code, details, metadata: hintsOf(request) } : null, {});
    },
    Count(call: ServerWritableStream<Refusal, object>) {
      const { code, details, replies_first } = call.request;
      for (let count = 0; count < replies_first; count++) call.write({ text: details + count });
      if (code) call.emit("error", { code, details });
      else call.end();
    },
  });
  const injector = server.createConnectionInjector(credentials);
  const tcp = await listen(
    createServer({ noDelay: true }, (socket) => injector.injectConnection(socket)),
    port,
  );
  const stop = (): Promise<void> => {
    server.forceShutdown();
    return tcp.stop();
  };
  return { ...tcp, orders, keys, stop };
}
