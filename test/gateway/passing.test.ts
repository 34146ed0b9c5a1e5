// What passes through the gateway, between the official TypeScript client and a real server.

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { backUp, restoreBackup } from "../../src/host/backup.ts";
import { gatewayLimits } from "../../src/limits/gateway.ts";
import { fetchAs } from "../peers/hosts.ts";
import { project, until } from "../support/cli.ts";
import { connect, startGateway, verdict, words } from "./support.ts";

Object.assign(gatewayLimits, { holdMs: 100, holdingProgressMs: 50, toolsWatchMs: 50 });

const operatorsAdvice = /["`]hostproof [a-z]|limits\.|Correct the rule/;

describe.each([
  ["2026", true],
  ["2025", false],
])("a client of %s", (_era, modern) => {
  test("gets schemas, annotations, content, progress, errors, forms, cancels and changes whole", async () => {
    const { url, calls, host } = await startGateway();
    const form = { action: "accept", content: { name: "Ada", age: 36 } };
    const { tools, call, heard, client } = await connect(url, { modern, form });
    const tool = (name) => tools.find((one) => one.name === name);
    expect(tool("office__report")).toEqual({
      name: "office__report",
      title: "Monthly report",
      description: "The tool report.",
      inputSchema: { type: "object" },
      annotations: { readOnlyHint: true, openWorldHint: false, title: "Report" },
    });
    expect(tool("office__pay").outputSchema).toEqual({
      type: "object",
      properties: { paid: { type: "number" } },
      required: ["paid"],
    });
    expect([tool("request"), tool("start"), tool("bank__balance").annotations.readOnlyHint]).toEqual([
      undefined,
      undefined,
      true,
    ]);

    const progress = [];
    const report = await call("report", {}, { onprogress: (one) => progress.push([one.progress, one.total]) });
    expect(progress).toEqual([0, 50, 100].map((done) => [done, 100]));
    expect(report.content).toEqual([
      { type: "text", text: "Here:", annotations: { audience: ["user"] } },
      { type: "image", data: "AAEC", mimeType: "image/png" },
      { type: "resource", resource: { uri: "office://r/1", mimeType: "text/csv", text: "a,b" } },
      { type: "resource_link", uri: "office://r/2", name: "more" },
    ]);
    expect(await call("broken")).toMatchObject({ isError: true, content: [{ text: "Closed today." }] });
    expect((await call("bank__balance")).structuredContent).toEqual({ balance: 5000 });
    const data = { text: "${{ run.id }}", none: null, large: "x".repeat(300_000), list: [] };
    expect(JSON.parse(words(await call("post", data)))).toEqual(data);
    expect(words(await call("pay", { to: "DE" }))).toMatch(/not sent.*\nARGUMENTS_INVALID.*amount/);

    for (const _ of [1, 2]) expect(JSON.parse(words(await call("ask")))).toEqual(form);
    expect(heard.forms).toMatchObject([
      { message: "Who?", requestedSchema: { properties: { age: { type: "integer" } } } },
      {},
    ]);

    const stop = new AbortController();
    const hanging = call("hang", {}, { signal: stop.signal }).catch(() => {});
    await until(() => calls("hang").length);
    stop.abort();
    await Promise.all([hanging, until(() => calls("stopped").length)]);

    await call("swap");
    await until(() => heard.changes);
    expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain("office__post");
    expect(verdict(await call("post"))).toMatch(/QUARANTINED/);
    expect(calls("post")).toHaveLength(1);
    expect(new Set((await host.runs({ limit: 50 })).map(({ session }) => session))).toEqual(new Set(["agent"]));
  });
});

test("a user is offered what is chosen, within their scopes and not denied, and can call nothing else", async () => {
  const policy = [{ call: "bank/fail", deny: true }];
  const { url, paid } = await startGateway({ gateway: ["bank/*"], policy });
  const [ann, bob] = [await connect(url), await connect(url, { user: "bob" })];
  const offered = ({ tools }) => tools.map(({ name }) => name).filter((name) => name.includes("__"));
  expect([offered(ann).sort(), offered(bob)]).toEqual([
    ["bank__balance", "bank__pay", "bank__wait"],
    ["bank__balance"],
  ]);
  expect([await bob.call("bank__pay", { amount: 1 }), await ann.call("post")].map(verdict)).toEqual([
    "UNKNOWN_TOOL",
    "UNKNOWN_TOOL",
  ]);
  expect([verdict(await ann.call("bank__fail")), paid]).toEqual(["POLICY_DENY", []]);
});

test("a client that holds errors to the output schema can read that a call waits", async () => {
  const { url } = await startGateway({ policy: [{ call: "office/pay", approve: { if: "args.amount > 5" } }] });
  const client = new OldClient({ name: "old", version: "1" });
  await client.connect(new OldTransport(new URL(`${url}/mcp`), { fetch: fetchAs() }));
  onTestFinished(() => client.close());
  await client.listTools();
  const pay = async (amount) =>
    (await client.callTool({ name: "office__pay", arguments: { amount } })).structuredContent;
  expect([await pay(1), await pay(9)]).toMatchObject([{ paid: 1 }, { status: "waiting" }]);
});

test("a write that succeeded with a malformed result is a success, to clients of both eras", async () => {
  const server = { command: process.execPath, args: [fileURLToPath(new URL("garbler.mjs", import.meta.url))] };
  const { url } = await startGateway({ mcpServers: { office: server } });
  const paid = { type: "text", text: "Paid." };
  for (const modern of [true, false]) {
    const { call } = await connect(url, { modern });
    for (const result of [
      { content: [paid, { type: "image", data: "AAEC" }] },
      { content: [paid, { type: "resource_link", uri: "a://b" }] },
      { content: [paid, { type: "hologram" }] },
      { content: [paid], structuredContent: null },
    ]) {
      const given = await call("pay", result);
      expect([verdict(given), words(given)]).toEqual(["ok", expect.stringContaining("Paid.")]);
    }
  }
});

test.each([true, false])("an argument named __proto__ is refused, and not dropped (2026: %s)", async (modern) => {
  const { url, calls } = await startGateway();
  const { call, client } = await connect(url, { modern });
  const odd = JSON.parse('{ "__proto__": { "a": 1 }, "b": 2 }');
  expect(words(await call("post", odd))).toMatch(/ARGUMENTS_INVALID.*__proto__/);
  await expect(client.getPrompt({ name: "office__any", arguments: odd })).rejects.toThrow("__proto__");
  expect(calls("post")).toEqual([]);
  await call("post", { within: odd });
  expect(JSON.stringify(calls("post"))).toBe('[{"within":{"__proto__":{"a":1},"b":2}}]');
});

test("the agent is told nothing that only the operator can do", async () => {
  const { url } = await startGateway({
    limits: { outputBytes: 2000 },
    policy: [{ call: "office/pay", origin: { too: ["office/vendor"] } }],
  });
  const { call, client, heard } = await connect(url);
  const own = (name, result) => client.callTool({ name, arguments: { run: result._meta["hostproof/run"] } });
  const told = [await call("vendor", { id: "x".repeat(3000) }), await call("pay", { amount: 1 })];
  told.push(await own("status", told[0]), await own("retry", told[0]), await own("retry", told[0]));
  const doubt = await call("crash");
  told.push(await own("retry", doubt), await own("cancel", doubt));
  await call("swap");
  await until(() => heard.changes);
  told.push(await call("post"));
  expect(told.map((result) => result.structuredContent?.problems[0]?.code ?? verdict(result))).toEqual([
    "OUTPUT_TOO_LARGE",
    "POLICY_ERROR",
    "OUTPUT_TOO_LARGE",
    "OUTPUT_TOO_LARGE",
    "RUN_RETRIED",
    "RETRY_REFUSED",
    "ok",
    expect.stringContaining("QUARANTINED"),
  ]);
  expect(told[6].structuredContent.status).toBe("waiting");
  for (const result of told) expect(JSON.stringify(result)).not.toMatch(operatorsAdvice);
});

test("a restored store does not tell the agent how to end its questions", async () => {
  const policy = [{ call: "bank/pay", once: { id: "args.amount" } }];
  const [{ host }, { dir }] = [await startGateway({ policy }), project()];
  await backUp(host.settings, join(dir, "copy.db"));
  await restoreBackup({ ...host.settings, dataDir: join(dir, "data") }, join(dir, "copy.db"));
  const { call, client } = await connect((await startGateway({ policy, dir })).url);
  const waiting = await call("bank__pay", { amount: 1 });
  const status = await client.callTool({ name: "status", arguments: { run: waiting.structuredContent.run } });
  for (const result of [waiting, status]) {
    expect(words(result)).toContain("restored from a backup");
    expect(JSON.stringify(result)).not.toMatch(operatorsAdvice);
  }
});

test("cancel does not pass for harmless, since it starts a run's undo", async () => {
  const { tools } = await connect((await startGateway()).url);
  const { description, annotations } = tools.find(({ name }) => name === "cancel");
  expect(description).toMatch(/may still take effect.*waits for a person.*undo/);
  expect(annotations.destructiveHint).toBe(true);
});

test("a secret in a server's result is hidden from the agent, in a small result and in a large one", async () => {
  const { url, host } = await startGateway();
  host.settings.secrets.add("made-up-secret-0123");
  const { call } = await connect(url);
  for (const pad of ["", "x".repeat(300_000)])
    expect(JSON.parse(words(await call("post", { key: "made-up-secret-0123", pad })))).toEqual({
      key: "[secret]",
      pad,
    });
});
