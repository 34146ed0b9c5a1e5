// The MCP conformance tool against the reference server: directly, and through the gateway.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { startHost } from "../../test/peers/hosts.ts";
import { preload, testServer, withToken } from "../mcp-conformance/server-tool.ts";

async function startReference() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const main = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
  const options = { env: { PORT: String(port) }, stdio: ["ignore", "ignore", "pipe"] };
  const child = spawn(process.execPath, [...preload("loopback"), main, "streamableHttp"], options);
  onTestFinished(() => void child.kill("SIGKILL"));
  await new Promise((resolve) => child.stderr.on("data", (text) => /listening/.test(text) && resolve(undefined)));
  return `http://127.0.0.1:${port}/mcp`;
}

/** The reference server speaks no later revision. */
async function passedAt(url) {
  const output = await testServer(url, "--suite", "all", "--spec-version", "2025-11-25");
  return [...output.matchAll(/^✓ (\S+): [1-9]/gm)].map(([, scenario]) => scenario);
}

test("what the reference server passes, it passes through the gateway", {
  timeout: 300_000,
}, async () => {
  const reference = await startReference();
  const host = await startHost({
    plans: {},
    mcpServers: { everything: { url: reference } },
    gateway: ["everything/*"],
  });
  const direct = await passedAt(reference);
  const through = await passedAt(await withToken(host.url, onTestFinished));
  expect(direct).toEqual(expect.arrayContaining(["server-initialize", "tools-list", "resources-subscribe"]));
  expect(direct.filter((scenario) => !through.includes(scenario))).toEqual([]);
});
