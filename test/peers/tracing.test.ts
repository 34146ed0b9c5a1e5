// Spans as a collector on loopback receives them.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { createHost } from "../../src/index.ts";
import { readTraceContext } from "../../src/telemetry/context.ts";
import { runPlan, shop } from "../cli/shop.ts";
import { stubModel } from "../core/stub-model.ts";
import { project } from "../support/cli.ts";
import { bearer, startHost } from "./hosts.ts";

afterEach(() => vi.unstubAllEnvs());

const unwrap = ({ arrayValue, ...value }) => (arrayValue ? arrayValue.values.map(unwrap) : Object.values(value)[0]);
const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, unwrap(value)]));

async function collector(status = 200) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const spans = () =>
    requests
      .flatMap(({ body }) => JSON.parse(body).resourceSpans)
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans[0].spans.map((span) => ({ ...span, ...plain(resource.attributes), ...plain(span.attributes) })),
      );
  const use = () => {
    vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", url);
    vi.stubEnv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");
  };
  return { url, requests, spans, use };
}

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

test("a model's work is a span with its tokens and cost, within the attempt that needed it", async () => {
  const { use, spans, requests } = await collector();
  const { model } = await stubModel(["Bonjour"], "anthropic");
  use();
  const host = await createHost({
    root: project().dir,
    model: { name: String(model), price: { input: 3, output: 15 } },
  });
  await host.run({
    plan: { steps: { a: { call: "host/generate", with: { text: "hello", instructions: "French" } } } },
  });
  await host.close();
  const [attempt, chat] = ["execute_tool generate", "chat claude-sonnet-4-5"].map((name) =>
    spans().find((span) => span.name === name),
  );
  expect(chat).toMatchObject({
    parentSpanId: attempt.spanId,
    "gen_ai.provider.name": "anthropic",
    "gen_ai.usage.input_tokens": 100,
    "gen_ai.usage.output_tokens": 7,
    "hostproof.cost": 0.000405,
  });
  expect(BigInt(chat.endTimeUnixNano)).toBeLessThanOrEqual(BigInt(attempt.endTimeUnixNano));
  expect(String(requests[0].body)).not.toContain("Bonjour");
});

test("spans carry the lifecycle, attempts, effects and needs of a run, in its order, and none of its data", async () => {
  const { use, spans, requests } = await collector();
  use();
  const { host, close } = await startHost();
  const steps = {
    read: { call: "bank/fail", retries: 1, fallback: ["bank/balance"] },
    pay: { call: "bank/pay", needs: ["read"], each: [1, 2], with: { amount: "${{ item }}", memo: "a private memo" } },
    broken: { call: "bank/fail" },
    skipped: { call: "bank/pay", needs: ["broken"], with: { amount: 3 } },
  };
  const run = await host.run({ plan: { steps }, request: "a private request" });
  await close();

  const all = spans();
  const named = (name) => all.find((span) => span.name === name);
  expect(all[0]).toMatchObject({
    name: "invoke_agent treasury",
    "service.name": "treasury",
    "hostproof.run.id": run.run,
    status: { code: 2 },
  });
  for (const [id, step] of Object.entries(run.steps)) {
    const span = named(`step ${id}`);
    expect(span).toMatchObject({
      parentSpanId: all[0].spanId,
      "hostproof.step.history": step.history,
      "hostproof.step.effect": step.effect,
      "hostproof.step.attempts": step.attempts,
      "hostproof.step.needs": step.needs,
    });
    expect(span.events.map(({ name }) => name)).toEqual(step.history);
  }
  const calls = all.filter((span) => span["hostproof.capability"] && span["hostproof.step"] !== "broken");
  expect(calls.map((span) => [span["hostproof.step"], span.name, span["hostproof.failure"]])).toEqual([
    ["read", "execute_tool fail", "reported"],
    ["read", "execute_tool fail", "reported"],
    ["read", "execute_tool balance", undefined],
    ["pay[0]", "execute_tool pay", undefined],
    ["pay[1]", "execute_tool pay", undefined],
  ]);
  expect(new Set(calls.map((span) => span["gen_ai.tool.call.id"])).size).toBe(4);
  expect(BigInt(calls[2].endTimeUnixNano)).toBeLessThan(BigInt(calls[3].startTimeUnixNano));
  expect(new Set(all.map(({ spanId }) => spanId)).size).toBe(all.length);
  expect(requests.map(({ body }) => body).join()).not.toMatch(/private|closed/);
});

test.each(["a2a", "mcp"])("one trace spans two hosts over %s, under the caller's span", async (protocol) => {
  const { use, spans } = await collector();
  use();
  const b = await startHost({ name: "b" });
  const entity = { b: { url: protocol === "a2a" ? b.url : `${b.url}/mcp`, headers: bearer() } };
  const ask = { call: "b/request", with: protocol === "a2a" ? { text: "pay 3" } : { request: "pay 3" } };
  const a = await startHost({
    name: "a",
    plans: { ask: { steps: { ask } } },
    [protocol === "a2a" ? "agents" : "mcpServers"]: entity,
  });
  const message = { messageId: "m", role: "ROLE_USER", parts: [{ data: {} }], metadata: { skill: "ask" } };
  const headers = {
    ...bearer(),
    "content-type": "application/json",
    "a2a-version": "1.0",
    traceparent,
    tracestate: "vendor=1",
  };
  await (
    await fetch(`${a.url}/a2a/rest/message:send`, { method: "POST", headers, body: JSON.stringify({ message }) })
  ).text();
  await a.close();
  await b.close();

  const all = spans();
  const rootOf = (name) => all.find((span) => span["service.name"] === name && span["hostproof.run.id"]);
  expect([...new Set(all.map(({ traceId }) => traceId))]).toEqual([traceparent.split("-")[1]]);
  expect(rootOf("a").parentSpanId).toBe(traceparent.split("-")[2]);
  const attempt = all.find((span) => span["hostproof.capability"] === "b/request");
  expect(rootOf("b")).toMatchObject({ parentSpanId: attempt.spanId, "hostproof.delegation.chain": ["a"] });
});

test("a host with no collector passes a context on as it came, and a caller's choice not to sample is kept", async () => {
  const { use, spans } = await collector();
  const relayed = async () => {
    const a = await startHost({ name: "a", agents: { b: { url: b.url, headers: bearer() } } });
    return (trace) => a.host.run({ plan: { steps: { ask: { call: "b/pay", with: { data: { amount: 1 } } } } }, trace });
  };
  use();
  const b = await startHost({ name: "b" });
  vi.stubEnv("OTEL_TRACES_EXPORTER", "none");
  const send = await relayed();
  await send({ traceparent });
  await send({ traceparent: traceparent.replace(/01$/, "00") });
  await b.close();
  expect(b.paid).toEqual([1, 1]);
  expect(spans().filter((span) => span["hostproof.run.id"])).toMatchObject([
    { name: "invoke_agent b", parentSpanId: "b7ad6b7169203331" },
  ]);
});

test("a run that waits is exported once, whole, by the process that ends it", async () => {
  const { use, spans } = await collector();
  use();
  const first = await startHost();
  const { run } = await first.host.run({ request: "pay 2000" });
  await first.close();
  expect(spans()).toEqual([]);
  const second = await startHost({ dir: first.dir });
  await second.host.answer(run, "w1", "yes");
  await second.close();
  expect(spans().map(({ name }) => name)).toEqual([
    "invoke_agent treasury",
    "plan treasury",
    "step balance",
    "step pay",
    "execute_tool balance",
    "execute_tool pay",
  ]);
});

test("the command line exports protobuf before it exits, and a collector that refuses costs only a warning", async () => {
  const { cli } = shop({ steps: { buy: { call: "shop/pay", with: { amount: 1 } } } });
  const { url, requests } = await collector(400);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_HEADERS: "x-key=sesame" };
  const { code, stderr } = await cli(runPlan, { env });
  expect([code, stderr]).toEqual([0, expect.stringContaining("could not export spans")]);
  expect(requests).toMatchObject([
    { url: "/v1/traces", headers: { "content-type": "application/x-protobuf", "x-key": "sesame" } },
  ]);
  expect(requests[0].body.includes("execute_tool pay")).toBe(true);
});

test("with no endpoint, no module of the exporter is loaded", async () => {
  const made = shop({ steps: { buy: { call: "shop/pay", with: { amount: 1 } } } });
  made.write("loaded.cjs", 'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")));');
  const { code, stderr } = await made.cli(runPlan, { env: { NODE_OPTIONS: "--require ./loaded.cjs" } });
  expect([code, stderr]).toEqual([0, expect.stringContaining("node_modules")]);
  expect(stderr).not.toContain("@opentelemetry");
});

test("settings that cannot work are refused before anything runs", async () => {
  vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4318");
  await expect(startHost()).rejects.toThrow(/OTEL_EXPORTER_OTLP_ENDPOINT is not an http/);
  (await collector()).use();
  vi.stubEnv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc");
  await expect(startHost()).rejects.toThrow(/TRACES_PROTOCOL is "grpc".*4318/);
});

test("a trace context that is not well formed is ignored", () => {
  const zeroed = traceparent.replace("b7ad6b7169203331", "0".repeat(16));
  for (const bad of [
    7,
    "",
    `${traceparent}-more`,
    `${traceparent}\n`,
    traceparent.toUpperCase(),
    zeroed,
    `ff${traceparent.slice(2)}`,
  ])
    expect(readTraceContext(bad, undefined)).toBeUndefined();
  expect(readTraceContext(`01${traceparent.slice(2)}-more`, "a=1\r\nb")).toEqual({ traceparent });
});
