import { connectGrpc } from "../../src/communication/grpc/index.ts";
import { connectRest } from "../../src/communication/rest/index.ts";
import { contractSuite } from "../contract/suite.ts";
import { Counts, closedPort, json, startServer } from "../http/servers.ts";
import { shopProto, startShop } from "./grpc-shop.ts";

const post = { requestBody: { content: { "application/json": { schema: { type: "object" } } } } };
const names = ["echo", "pay", "fail", "big", "stall", "crash"];
const paths = Object.fromEntries(names.map((name) => [`/${name}`, { post: { ...post, operationId: name } }]));

contractSuite({
  name: "REST",
  features: ["link", "auth"],
  async start() {
    const counts = new Counts();
    const server = await startServer(({ url, headers, body }, response) => {
      if (url === "/openapi.json") return json(response, { openapi: "3.1.0", paths });
      if (url.startsWith("/guarded") && headers.authorization !== "Bearer sesame") return json(response, {}, 401);
      const [behaviour, { key, text, size }] = [url.split("/").at(-1), JSON.parse(body)];
      counts.add("started", key);
      if (behaviour === "fail") return json(response, { error: "out of stock" }, 409);
      if (behaviour === "stall") return response.on("close", () => counts.add("stopped", key));
      if (behaviour !== "echo") counts.add("paid", key);
      if (behaviour === "crash") return response.destroy();
      return json(response, { text: behaviour === "big" ? "x".repeat(size) : text });
    });
    const urls = { up: undefined, guarded: `${server.url}/guarded`, down: `http://127.0.0.1:${await closedPort()}` };
    const openapi = `${server.url}/openapi.json`;
    return {
      connect: (context, variant) =>
        connectRest({ kind: "rest", openapi, url: urls[variant ?? "up"], headers: {} }, context),
      call: (name, body) => ({ name, args: { body } }),
      count: counts.get,
      stop: server.stop,
    };
  },
});

contractSuite({
  name: "gRPC",
  features: ["link", "auth"],
  async start() {
    const counts = new Counts();
    const [up, guarded] = [await startShop(counts), await startShop(counts, { guarded: true })];
    const ports = { up: up.port, guarded: guarded.port, down: await closedPort() };
    return {
      connect: (context, variant) =>
        connectGrpc(
          { kind: "grpc", proto: shopProto, url: `grpc://127.0.0.1:${ports[variant ?? "up"]}`, headers: {} },
          context,
        ),
      call: (behaviour, args) => ({ name: "Shop.Act", args: { ...args, behaviour } }),
      count: counts.get,
      stop: async () => void (await Promise.all([up.stop(), guarded.stop()])),
    };
  },
});
