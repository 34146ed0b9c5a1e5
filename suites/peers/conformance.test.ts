// The MCP conformance tool's server scenarios, as far as they are about what the host offers.
// Where one calls a tool by name, a playbook of that name stands behind it.
import { afterAll, beforeAll, expect, test } from "vitest";
import { startHost } from "../../test/peers/hosts.ts";
import { testServer, withToken } from "../mcp-conformance/server-tool.ts";

const reading = { steps: { read: { call: "bank/balance" } }, output: "This is a simple text response for testing." };
const plans = {
  test_simple_text: reading,
  test_error_handling: { steps: { read: { call: "bank/fail" } } },
};

const cleanUps = [];
let url: string;

beforeAll(async () => {
  const host = await startHost({ plans }, (cleanUp) => cleanUps.unshift(cleanUp));
  url = await withToken(host.url, (cleanUp) => cleanUps.unshift(cleanUp));
});

afterAll(async () => {
  for (const cleanUp of cleanUps) await cleanUp();
});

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
  const output = await testServer(url, "--scenario", scenario, "--spec-version", version);
  const failed = new Set([...output.matchAll(/\[([\w-]+) *\] FAILURE/g)].map(([, check]) => check));
  // The host's tools never change, so it offers no subscription. Those checks also allow it under a second to answer.
  const counted = [...failed].filter((check) => !/subscription|notification-filter/.test(check));
  expect(counted, output).toEqual(notOurs[scenario] ?? []);
  expect(output).toMatch(new RegExp(`Passed: [1-9]\\d*/\\d+, ${failed.size} failed`));
});
