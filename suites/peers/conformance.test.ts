// The MCP conformance tool's server scenarios, as far as they are about what the host offers.
// Where one calls a tool by name, a playbook of that name stands behind it.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bearer, startHost } from "../../test/peers/hosts.ts";

const reading = { steps: { read: { call: "bank/balance" } }, output: "This is a simple text response for testing." };
const plans = {
  test_simple_text: reading,
  test_error_handling: { steps: { read: { call: "bank/fail" } } },
};

const cleanUps = [];
let url: string;

beforeAll(async () => {
  const host = await startHost({ plans }, (cleanUp) => cleanUps.unshift(cleanUp));
  // The tool cannot send a token. This adds one, and passes on all else as it is, Host and Origin too.
  const proxy = createServer((asked, answer) => {
    const options = { method: asked.method, headers: { ...asked.headers, ...bearer() } };
    const passed = request(host.url + asked.url, options, (reply) => {
      answer.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(answer);
    });
    asked.pipe(passed.on("error", () => answer.destroy()));
    answer.on("close", () => passed.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  cleanUps.unshift(() => proxy.close().closeAllConnections());
  url = `http://127.0.0.1:${proxy.address().port}/mcp`;
});

afterAll(async () => {
  for (const cleanUp of cleanUps) await cleanUp();
});

function conformance(scenario, version) {
  if (!process.env.MCP_CONFORMANCE) throw new Error("This suite needs scripts/with-conformance.sh.");
  const preloads = ["node20", "loopback"].flatMap((name) => [
    "--import",
    fileURLToPath(new URL(`../mcp-conformance/${name}.mjs`, import.meta.url)),
  ]);
  const flags = ["--url", url, "--scenario", scenario, "--spec-version", version, "--timeout", "100000"];
  return new Promise((resolve) =>
    execFile(
      process.execPath,
      [...preloads, process.env.MCP_CONFORMANCE, "server", ...flags],
      (_error, stdout, stderr) => resolve(stripVTControlCharacters(stdout + stderr)),
    ),
  );
}

/** Checks of what the host does not have: prompts, resources, and diagnostic tools that demand a capability, stream or log. */
const notOurs = {
  caching: ["prompts-list", "resources-list", "resources-templates-list"].map(
    (list) => `sep-2549-${list}-caching-hints`,
  ),
  "server-stateless": [
    "server-rejects-undeclared-capability",
    "missing-capability-http-400",
    "http-server-no-independent-requests-on-stream",
    "server-no-log-without-loglevel",
  ].map((check) => `sep-2575-${check}`),
};

const both = ["tools-list", "tools-call-simple-text", "tools-call-error", "dns-rebinding-protection"];

test.each([
  ...["server-initialize", "ping", ...both].map((scenario) => [scenario, "2025-11-25"]),
  ...[...both, "server-stateless", "caching", "http-header-validation", "server-sse-multiple-streams"].map(
    (scenario) => [scenario, "2026-07-28"],
  ),
])("%s in %s", async (scenario, version) => {
  const output = await conformance(scenario, version);
  const failed = new Set([...output.matchAll(/\[([\w-]+) *\] FAILURE/g)].map(([, check]) => check));
  // The host's tools never change, so it offers no subscription. Those checks also allow it under a second to answer.
  const counted = [...failed].filter((check) => !/subscription|notification-filter/.test(check));
  expect(counted, output).toEqual(notOurs[scenario] ?? []);
  expect(output).toMatch(new RegExp(`Passed: [1-9]\\d*/\\d+, ${failed.size} failed`));
});
