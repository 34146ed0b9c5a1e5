import { expect, onTestFinished, test } from "vitest";
import { ended, hostWith } from "../contract/host.ts";
import { writeFiles } from "../http/certificates.ts";
import { Counts, json, serve } from "../http/servers.ts";
import { shopProto, startShop } from "./grpc-shop.ts";

const openapi = `
openapi: 3.1.0
paths:
  /customers/{customerId}/orders:
    post:
      operationId: createOrder
      parameters: [{ name: Idempotency-Key, in: header, schema: { type: string } }]
      requestBody: { content: { application/json: { schema: { type: object } } } }
      responses:
        "201": { content: { application/json: { schema: { properties: { id: { type: integer } } } } } }
`;

test("a plan passes data from REST to gRPC, and a write that met a 500 is repeated under its key", async () => {
  const rest = await serve((_, response) => json(response, { id: 42 }, rest.seen.length === 1 ? 500 : 201));
  const grpc = await startShop(new Counts());
  onTestFinished(grpc.stop);
  const host = await hostWith({
    apis: {
      shop: { openapi: writeFiles({ "shop.yaml": openapi }), url: `${rest.url}/v1` },
      ledger: { proto: shopProto, url: `grpc://127.0.0.1:${grpc.port}` },
    },
    capabilities: { "shop/createOrder": { idempotencyArg: "Idempotency-Key" } },
  });
  const steps = {
    order: { call: "shop/createOrder", with: { customerId: 7, body: { item: "tea" } }, retries: 1 },
    book: { call: "ledger/Shop.Mirror", with: { account_id: "${{ steps.order.output.id }}" } },
  };
  expect(ended("completed", await host.run({ plan: { steps } })).steps.book?.output).toMatchObject({ account_id: 42 });
  const sent = rest.seen.map(({ url, body, headers }) => [url, body, headers["idempotency-key"]]);
  expect(sent).toEqual([["/v1/customers/7/orders", '{"item":"tea"}', expect.any(String)], sent[0]]);
});
