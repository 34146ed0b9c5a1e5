import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { shopProto, startShop } from "../apis/grpc-shop.ts";
import { Counts, closedPort, json, serve } from "../http/servers.ts";
import { project } from "../support/cli.ts";

const bank = {
  command: process.execPath,
  args: [new URL("../../examples/tutorial/bank.mjs", import.meta.url).pathname],
};
const paths = { "/pay": { post: { operationId: "pay", responses: { 200: { description: "ok" } } } } };
const openapi = { openapi: "3.0.3", info: { title: "erp", version: "1" }, paths };
const summaryOf = ({ findings }) => findings.map(({ name, status, problems }) => [name, status, problems[0]?.code]);

test("doctor tries the model and each entity, with no write, and pins nothing", async () => {
  const reply = { choices: [{ message: { content: '{"ok": true}' }, finish_reason: "stop" }] };
  const model = await serve(({ method }, response) =>
    json(response, method === "GET" ? { data: [{ id: "m", max_model_len: 65_536 }] } : reply),
  );
  const [erp, shop] = [await serve((_, response) => json(response, {}, 404)), await startShop(new Counts())];
  onTestFinished(shop.stop);
  const apis = {
    erp: { openapi: "erp.json", url: erp.url },
    shop: { proto: shopProto, url: `grpc://127.0.0.1:${shop.port}` },
  };
  const config = { model: `m@${model.url}`, mcpServers: { bank }, apis };
  const { cli, dir } = project({ "hostproof.yaml": config, "erp.json": openapi });
  const { code, stdout } = await cli(["doctor"]);
  expect(stdout).toMatch(
    /^ok +model +m +replied in .* context of 65,536 tokens\nok +entity +bank +mcp, 2 capabilities\n/,
  );
  expect(code).toBe(0);
  expect(erp.seen.map(({ method }) => method)).toEqual(["HEAD"]);
  expect(readdirSync(dir).filter((name) => /lock|ledger/.test(name))).toEqual([]);
});

test("doctor names all that is wrong at once, and shows no key", async () => {
  const key = "made-up-key-0123456789";
  const { url } = await serve((_, response) => json(response, { error: { message: `bad key ${key}` } }, 401));
  const down = `127.0.0.1:${await closedPort()}`;
  const config = {
    model: { url, name: "m", apiKey: key },
    mcpServers: { bank, gone: { command: "no-such-program" }, old: { command: "x", disabled: true } },
    apis: { erp: { openapi: "erp.json", url: `http://${down}` }, shop: { proto: shopProto, url: `grpc://${down}` } },
    policy: [{ call: "bank/pey", approve: true }],
  };
  const result = await project({ "hostproof.yaml": config, "erp.json": openapi }).cli(["doctor", "--json"]);
  expect(summaryOf(result.json)).toEqual([
    ["m", "failed", "MODEL_KEY_REFUSED"],
    ["bank", "ok", undefined],
    ["gone", "failed", expect.any(String)],
    ["old", "off", undefined],
    ["erp", "failed", "ENTITY_UNREACHABLE"],
    ["shop", "failed", "ENTITY_UNREACHABLE"],
    ["policy", "failed", "RULE_UNMATCHED"],
  ]);
  expect([result.code, result.stdout.includes(key)]).toEqual([1, false]);
});
