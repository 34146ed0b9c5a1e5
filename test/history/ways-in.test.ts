// Idempotency keys, retries and searches, through the library, HTTP and MCP.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { canonical } from "../../src/common/json.ts";
import { sha256 } from "../../src/journal/chain.ts";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { hosts, latch, never, noted } from "../orchestrator/bench.ts";
import { fetchAs, playbooks, startHost } from "../peers/hosts.ts";
import { until } from "../support/cli.ts";

const plan = { inputs: { password: { type: "string", default: "" } }, steps: { pay: { call: "s/pay" } } };

test("one key starts one run, whose end every caller is given, and it takes no other request", async () => {
  const paying = latch();
  const { calls, functions } = noted({ "s/pay": ["write", () => paying.opened] });
  const { open } = hosts();
  const [one, other] = [await open({ functions }), await open({ functions })];
  const runs = [one, other, one].map((host) => host.run({ plan, idempotencyKey: "k" }));
  await until(() => calls.length);
  paying.open();
  const ends = (await Promise.all(runs)).map(({ run, status }) => `${run} ${status}`);
  expect([new Set(ends).size, ends[0], calls]).toEqual([1, expect.stringContaining("completed"), ["pay"]]);
  await expect(one.run({ plan, session: "s", idempotencyKey: "k" })).rejects.toThrow(/asked for something else/);
  await expect(one.run({ plan, idempotencyKey: " " })).rejects.toThrow(/1 to 255 characters/);
});

test("a key carries on a run that was cut short", async () => {
  const reads = [never, () => 1];
  const { calls, functions } = noted({ "s/pay": ["write"], "s/look": ["read", () => reads.shift()()] });
  const { open } = hosts();
  const asked = { plan: { steps: { ...plan.steps, look: { call: "s/look", needs: ["pay"] } } }, idempotencyKey: "k" };
  const first = await open({ functions });
  await first.run({ ...asked, detached: true });
  await until(() => calls.includes("look"));
  await first.close();
  expect([(await (await open({ functions })).run(asked)).status, calls]).toEqual([
    "completed",
    ["pay", "look", "look"],
  ]);
});

test("the stored hash of a request tests no guess at its password", async () => {
  vi.stubEnv("HOSTPROOF_KEY", "k".repeat(32));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { open, root } = hosts();
  const host = await open({ functions: noted({ "s/pay": ["write"] }).functions });
  const hashOf = (inputs) =>
    sha256(canonical({ request: undefined, playbook: undefined, plan, inputs, session: undefined, dryRun: false }));
  const asked = { plan, inputs: { password: "hunter2" }, idempotencyKey: "secret" };
  expect((await host.run(asked)).run).toBe((await host.run(asked)).run);
  await expect(host.run({ ...asked, inputs: { password: "hunter3" } })).rejects.toThrow(/something else/);
  await host.run({ plan, idempotencyKey: "plain" });
  await host.close();
  const stored = readFileSync(join(root, ".hostproof/journal.db"));
  expect([stored.includes(hashOf({})), stored.includes(hashOf(asked.inputs))]).toEqual([true, false]);
});

async function api(url: string, user: string, path: string, body?: object) {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetchAs(user)(`${url}/api${path}`, post);
  return { code: response.status, ...(await response.json()) };
}

test("over HTTP, a run is retried by its own user, once", async () => {
  const { url, host, paid } = await startHost();
  const { run } = await host.run({ playbook: "half", user: "ann" });
  expect((await api(url, "bob", `/runs/${run}/retry`, {})).code).toBe(404);
  const retry = await api(url, "ann", `/runs/${run}/retry`, {});
  expect(retry).toMatchObject({ code: 202, retryOf: run, user: "ann" });
  expect((await api(url, "ann", `/runs/${run}/retry`, {})).code).toBe(409);
  await until(async () => (await host.show(retry.run)).status === "failed");
  expect([(await api(url, "ann", `/runs/${run}`)).retriedBy, paid]).toEqual([retry.run, [1]]);
});

test("a search finds a user's own runs, also those stored with no listing", async () => {
  const policy = [{ call: "bank/pay", once: { amount: "args.amount" } }];
  const { url, host, dir } = await startHost({ policy });
  const phrased = await host.run({ request: "pay 4711", user: "ann" });
  const failed = await host.run({ playbook: "half", user: "ann" });
  await host.run({ request: "pay 4712" });
  const found = async (query: string, user = "ann") =>
    (await api(url, user, `/runs?view=summary&${query}`)).runs.map(({ run }) => run);
  for (const _ of ["as listed", "as an earlier release left them"]) {
    expect((await api(url, "ann", "/runs?view=summary")).runs).toMatchObject([
      { title: "half" },
      { title: "pay 4711", playbook: "pay" },
    ]);
    for (const query of ["playbook=pay", "find=PAY 47", "status=completed&since=1h", "key=amount%3D4711"])
      expect(await found(query), query).toEqual([phrased.run]);
    expect(await found("status=canceled,failed&unknown=false")).toEqual([failed.run]);
    expect([await found("since=2999-01-01"), await found("key=amount%3D4711", "bob")]).toEqual([[], []]);
    const database = openDatabase(join(dir, "data/journal.db"));
    database.exec("UPDATE listings SET title = NULL, playbook = NULL, words = NULL, has_unknown = NULL");
    database.close();
  }
  expect(await found("find=4712", "local")).toHaveLength(1);
  for (const query of ["stauts=failed", "status=faild", "since=yesterday", "since=2026-02-30", "key=amount"])
    expect((await api(url, "ann", `/runs?${query}`)).code, query).toBe(400);
});

describe.each([
  ["2026", true],
  ["2025", false],
])("MCP over HTTP in %s", (_era, modern) => {
  const pay = { call: "bank/pay", with: { amount: 1 } };
  const plans = { ...playbooks, rent: { steps: { pay, wait: { call: "bank/wait", needs: ["pay"] } } } };

  async function connect(url: string, user = "ann") {
    const link = new AbortController();
    const send = (input, init) => fetchAs(user)(input, { ...init, signal: link.signal });
    const client = new Client({ name: "test", version: "1" }, modern ? { versionNegotiation: { mode: "auto" } } : {});
    await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { fetch: send }));
    onTestFinished(() => client.close());
    return { cut: () => link.abort(), call: (name, args = {}) => client.callTool({ name, arguments: args }) };
  }

  test("a call whose link broke is joined, and once it is answered the same call is a new one", async () => {
    const { url, paid, waits, release } = await startHost({ plans });
    const first = await connect(url);
    first.call("rent").catch(() => {});
    await until(() => waits.begun);
    first.cut();
    const { call } = await connect(url);
    const again = call("rent");
    await until(() => waits.begun > 1 || !modern);
    release();
    expect([(await again).structuredContent.status, paid]).toEqual(["completed", [1]]);
    expect((await again).content.at(-1).text).toContain("no second one was started");
    for (const _ of [1, 2, 3]) await call("rent");
    expect(paid).toHaveLength(4);
  });

  test("it is joined after a restart, and only by its own user", async () => {
    const before = await startHost({ plans });
    (await connect(before.url)).call("rent").catch(() => {});
    await until(() => before.waits.begun);
    await before.close();
    const { url, paid, release } = await startHost({ plans, dir: before.dir });
    release();
    expect([(await (await connect(url)).call("rent")).structuredContent.status, paid]).toEqual(["completed", []]);
    await (await connect(url, "local")).call("rent");
    expect(paid).toEqual([1]);
  });

  test("two calls that are both awaited are both meant, and retry is a tool", async () => {
    const { url, paid, waits, release } = await startHost({ plans });
    const { call } = await connect(url);
    const both = [call("rent"), call("rent")];
    await until(() => waits.begun === 2);
    release();
    await Promise.all(both);
    const { run } = (await call("half")).structuredContent;
    const { steps } = (await call("retry", { run })).structuredContent;
    expect([steps.pay.reason, paid]).toEqual([`Adopted from run ${run}.`, [1, 1, 1]]);
  });
});
