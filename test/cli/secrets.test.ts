import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json as readJson } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { stubKey, stubModel } from "../core/stub-model.ts";
import { printedCommand, project } from "../support/cli.ts";
import { runPlan, shop } from "./shop.ts";

function filesIn(dir: string): [name: string, content: string][] {
  const names = readdirSync(dir, { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => statSync(join(dir, name)).isFile())
    .map((name) => [name, readFileSync(join(dir, name), "latin1")]);
}

test("secrets that a server echoes everywhere reach no journal, lock, log, prompt, output or error", async () => {
  const { url, calls } = await stubModel(["A summary."]);
  const steps = {
    echo: { call: "shop/leak" },
    error: { call: "shop/leak", with: { fail: true }, optional: true },
    words: {
      call: "host/generate",
      with: { text: "${{ steps.echo.text }} ${{ inputs.note }}", instructions: "Sum up." },
    },
  };
  const { cli, dir, read, write } = shop({ inputs: { note: { type: "string" } }, steps });
  const config = JSON.parse(read("hostproof.yaml"));
  config.mcpServers.shop.env = { TOKEN: "${SHOP_TOKEN}" };
  write("hostproof.yaml", { ...config, model: { url: `${url}/v1`, name: "stub", apiKey: "${MODEL_KEY}" } });
  const env = { SHOP_TOKEN: 'planted-one/"x"', MODEL_KEY: stubKey, HOSTPROOF_DEBUG: "1" };

  const stored = await cli(["credentials", "set", "shop", "--env", "STORED"], { env, stdin: "planted-two" });
  const ran = await cli([...runPlan, "--input", `note=my token is ${env.SHOP_TOKEN}`, "--json"], { env });
  expect([stored.code, ran.code, calls.length], ran.stderr).toEqual([0, 0, 1]);
  const places: [string, string][] = [
    ...filesIn(dir),
    ["prompt", calls[0].raw],
    ["stdout", ran.stdout],
    ["stderr", ran.stderr],
  ];
  expect(places.filter(([, text]) => text.includes("planted") || text.includes(stubKey)).map(([name]) => name)).toEqual(
    [],
  );
  // They did get as far as each of these.
  expect(places.filter(([, text]) => text.includes("[secret]")).map(([name]) => name)).toEqual(
    expect.arrayContaining([
      ".hostproof/journal.db",
      ".hostproof/logs/shop.log",
      "hostproof.lock",
      "prompt",
      "stdout",
      "stderr",
    ]),
  );
});

/** An MCP server that wants a token for the methods that fit `guarded`. */
async function bank(guarded: RegExp): Promise<{ url: string; paid: unknown[] }> {
  const paid: unknown[] = [];
  const results = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "bank", version: "1" },
    }),
    "tools/list": () => ({ tools: [{ name: "pay", inputSchema: { type: "object" } }] }),
    "tools/call": (params) => ({ content: [{ type: "text", text: `entry ${paid.push(params.arguments)}` }] }),
  };
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method, params } = (await readJson(request)) as Record<string, string>;
    if (guarded.test(method) && request.headers.authorization !== "Bearer planted-token")
      return void response.writeHead(401).end();
    if (id === undefined) return void response.writeHead(202).end();
    const reply = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: "No." } };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`, paid };
}

test.each([
  ["to list its tools", /./],
  ["only for the call", /call/],
])("a credential that a server wants %s becomes a wait, which goes on after sign-in", async (_, guarded) => {
  const { url, paid } = await bank(guarded);
  const plan = { steps: { buy: { call: "bank/pay", with: { amount: 5 } } } };
  const { cli, shell, dir } = project({ "hostproof.yaml": { mcpServers: { bank: { url } } }, "plan.yaml": plan });
  const { code, json, stderr } = await cli([...runPlan, "--json"]);
  expect([code, json.waiting[0]?.signIn, paid]).toEqual([3, "bank", []]);
  expect((await shell(printedCommand(stderr, "credentials", "bank"), { stdin: "planted-token" })).code).toBe(0);
  // People do type the secret where they should not.
  const answered = await cli(["answer", json.run, json.waiting[0].id, "planted-token"]);
  expect([answered.code, paid]).toEqual([0, [{ amount: 5 }]]);
  expect(filesIn(dir).filter(([, text]) => text.includes("planted"))).toEqual([]);
});

test("an input that is refused is quoted without the secret that it holds", async () => {
  const key = `sk_live_${"Zq81mXv02".repeat(8)}`;
  const { cli } = project({
    "hostproof.yaml": { mcpServers: { db: { command: "unused", env: { API_KEY: key } } } },
    "plan.yaml": { inputs: { n: { type: "integer" } }, steps: { v: { call: "host/value" } } },
  });
  const { code, stderr } = await cli(["run", "--plan", "plan.yaml", "--input", `n=${key}`]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('"[secret]... does not fit')]);
});
