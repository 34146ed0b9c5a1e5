import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTestHost, type TestHostOptions } from "../../src/testing/index.ts";
import { shopProto } from "../apis/grpc-shop.ts";
import { serve } from "../http/servers.ts";
import { project } from "../support/cli.ts";

const now = "2026-03-02T09:00:00.000Z";

async function open(options: TestHostOptions) {
  const host = await createTestHost({
    root: project().dir,
    now,
    mcpServers: { hr: { command: "no-such-program" } },
    ...options,
  });
  onTestFinished(host.close);
  return host;
}

const ok = { 200: { description: "ok" } };
const openapi = {
  openapi: "3.0.3",
  info: { title: "erp", version: "1" },
  paths: {
    "/items": {
      get: {
        operationId: "list",
        parameters: [{ name: "page", in: "query", schema: { type: "integer" } }],
        responses: ok,
      },
    },
    "/pay": { post: { operationId: "pay", responses: ok } },
  },
};

test("no entity, model, engine, collector or webhook of the config is contacted, and no file is written", async () => {
  const { url, seen } = await serve((_, response) => response.end());
  vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", url);
  onTestFinished(() => void vi.unstubAllEnvs());
  const config = {
    model: { url, name: "m" },
    engine: { temporal: url.slice("http://".length), postgres: "${UNSET_DATABASE}" },
    mcpServers: { hr: { url, headers: { authorization: "Bearer ${UNSET_TOKEN}" } } },
    agents: { legal: { url } },
    apis: {
      erp: { openapi: "erp.json", url: "${UNSET_URL}" },
      far: { openapi: url },
      shop: { proto: shopProto, url: url.replace("http", "grpc") },
    },
    notify: [{ on: ["completed"], url, secret: "made-up-secret-0123456789abcdefghij" }],
  };
  const { dir } = project({ "hostproof.yaml": config, "erp.json": openapi });
  const ids = ["hr/create", "legal/review", "erp/pay", "far/get", "shop/Shop.Count", "host/generate"];
  const host = await createTestHost({
    config: join(dir, "hostproof.yaml"),
    fakes: Object.fromEntries(ids.map((id) => [id, () => ({})])),
  });
  const argsOf = (call) => (call === "host/generate" ? { text: "a", instructions: "b" } : {});
  const steps = Object.fromEntries(ids.map((call, at) => [`s${at}`, { call, with: argsOf(call), expect: "true" }]));
  const run = await host.run({ plan: { steps }, yes: true });
  const worded = await host.run({ request: "hire Ada" });
  await host.close();
  expect(host.calls.map(({ call }) => call).sort()).toEqual(ids.sort());
  expect([run.status, worded.status]).toEqual(["completed", "declined"]);
  expect(seen).toEqual([]);
  expect(readdirSync(dir).sort()).toEqual(["erp.json", "hostproof.yaml"]);
});

test("days pass only when asked, and each step runs at its own time", async () => {
  const host = await open({ fakes: { "hr/remind": () => "sent" } });
  const wait = (needs: string[]) => ({ call: "host/sleep", with: { for: "2d" }, needs });
  const steps = {
    a: wait([]),
    b: { call: "hr/remind", needs: ["a"] },
    c: wait(["b"]),
    d: { call: "hr/remind", needs: ["c"] },
  };
  const { run, status } = await host.run({ plan: { steps } });
  await host.advance("47h");
  expect([status, host.calls]).toEqual(["waiting", []]);
  await host.advance("5d");
  expect(host.calls.map(({ at }) => at.toISOString())).toEqual([
    "2026-03-04T09:00:00.000Z",
    "2026-03-06T09:00:00.000Z",
  ]);
  expect(await host.show(run)).toMatchObject({ status: "completed", started: now });
  expect(host.now.toISOString()).toBe("2026-03-09T08:00:00.000Z");
});

test("an approval is announced through a fake, and expires", async () => {
  const host = await open({
    fakes: { "hr/create": () => 1, "hr/post": () => "posted" },
    policy: [{ call: "hr/create", approve: true }],
    notify: [{ on: ["approval"], call: "hr/post", with: { text: "${{ notice.text }}" } }],
    limits: { wait: "3d" },
  });
  const { run } = await host.run({ plan: { steps: { a: { call: "hr/create" } } } });
  expect(host.calls).toMatchObject([{ call: "hr/post", args: { text: expect.stringContaining("hr/create") } }]);
  await host.advance("3d");
  expect(await host.show(run)).toMatchObject({ status: "failed", steps: { a: { effect: "none" } } });
});

test("back-offs are skipped, real work takes no virtual time, and a slow fake meets its time-out", async () => {
  const host = await open({
    limits: { backoff: "10s" },
    fakes: {
      "hr/flaky": { effect: "read", run: () => (host.calls.length < 3 ? Promise.reject(new Error("down")) : "up") },
      "hr/real": () => new Promise((resolve) => setTimeout(resolve, 50)),
      "hr/slow": (_, { sleep }) => sleep("7h"),
    },
  });
  const run = await host.run({
    plan: {
      steps: {
        flaky: { call: "hr/flaky", retries: 2 },
        real: { call: "hr/real", needs: ["flaky"], timeout: "1ms" },
        slow: { call: "hr/slow", needs: ["real"], timeout: "6h" },
      },
    },
  });
  expect(run).toMatchObject({
    steps: { flaky: { attempts: 3 }, real: { effect: "done" } },
    waiting: [{ kind: "outcome", step: "slow" }],
  });
  expect(host.now.getTime() - Number(host.calls.at(-1)?.at)).toBe(6 * 3_600_000);
});

test("a fake keeps the schema and effect that a document or the lock gives, and can answer as HTTP does", async () => {
  const { dir } = project({ "erp.json": openapi });
  const link = { link: '</items?page=2>; rel="next"' };
  const pay = () => new Response("no", { status: 503 });
  const host = await open({
    root: dir,
    apis: { erp: { openapi: "erp.json", url: "https://erp.invalid" } },
    fakes: { "erp/list": ({ page = 1 }) => Response.json([page], { headers: page === 1 ? link : {} }), "erp/pay": pay },
  });
  const one = async (step: object) => (await host.run({ plan: { steps: { s: step } } })).steps.s;
  await expect(one({ call: "erp/list", with: { page: "x" } })).rejects.toMatchObject({
    problems: [{ code: "PLAN_ARGUMENTS" }],
  });
  expect(await one({ call: "erp/list", expect: "http.status == 200" })).toMatchObject({
    state: "COMPLETED",
    output: [1],
  });
  expect(await one({ call: "erp/list", pages: true })).toMatchObject({ output: [1, 2] });
  expect(await one({ call: "erp/pay" })).toMatchObject({ effect: "unknown" });
});

test.each([
  [{ "hrr/create": () => 1 }, 'Did you mean "hr"?'],
  [{ "hr/create": 1 }, "is no function"],
  [{ "erp/lsit": () => 1 }, 'Did you mean "list"?'],
])("a mistaken fake is named: %j", async (fakes, words) => {
  const options = { root: project({ "erp.json": openapi }).dir, apis: { erp: { openapi: "erp.json" } }, fakes };
  await expect(open(options as TestHostOptions)).rejects.toThrow(words);
});
