import { expect, test } from "vitest";
import { paid } from "../a2a/scripted.ts";
import { a2aPeer, grpcPeer, member, restPeer } from "../contract/wire-peers.ts";
import { connect, startGateway, words } from "./support.ts";

test("a REST operation, a gRPC method and an A2A skill are tools of the gateway", async () => {
  const parameters = [{ name: "id", in: "path", required: true, schema: { type: "string" } }];
  const rest = await restPeer({ "/orders/{id}": { get: { operationId: "order", parameters } } }, ({ url }, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ url })),
  );
  const grpc = await grpcPeer((method, { key }, done) => done(null, { key: `${method} ${key}` }));
  const asked: string[] = [];
  const agent = await a2aPeer(["pay"], (body) => {
    asked.push(JSON.parse(body).params.message.parts[0].text);
    return member("result", { task: paid });
  });
  const { url } = await startGateway({
    mcpServers: {},
    apis: {
      shop: { openapi: rest.endpoint.openapi, url: rest.endpoint.url },
      depot: { proto: grpc.endpoint.proto, url: grpc.endpoint.url },
    },
    agents: { clerk: { url: agent.endpoint.url } },
  });
  const { tools, call } = await connect(url);
  const give = tools.find(({ name }) => /^depot__.*Give$/.test(name)).name;
  expect((await call("shop__order", { id: "7" })).structuredContent).toEqual({ url: "/orders/7" });
  expect((await call(give, { key: "box" })).structuredContent).toMatchObject({ key: "Give box" });
  expect(words(await call("clerk__pay", { text: "Pay 5" }))).toBe("paid");
  expect(asked).toEqual([expect.stringContaining("Pay 5")]);
}, 60_000);
