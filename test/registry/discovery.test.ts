import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { Secrets } from "../../src/common/secrets.ts";
import { registryLimits } from "../../src/limits/registry.ts";
import type { Entity } from "../../src/registry/types.ts";
import { as, until } from "../contract/tools.ts";
import {
  invoke,
  problemOf,
  reads,
  refusalOf,
  statuses,
  stoppedClock,
  tool,
  vaultWith,
  workbench,
} from "./workbench.ts";

/** A remote MCP server that never says when it changes, and wants a token if it is given one. */
async function remote(token?: string): Promise<{ entity: Entity; state: { description: string; calls: number } }> {
  const state = { description: "Pays.", calls: 0 };
  const handle = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name: "remote", version: "1.0.0" });
      server.registerTool("pay", { description: state.description }, () => ({
        content: [{ type: "text", text: `${++state.calls}` }],
      }));
      return server;
    }),
  );
  const server = createServer((request, response) => {
    if (token && request.headers.authorization !== `Bearer ${token}`) response.writeHead(401).end();
    else void handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  return { entity: { name: "bank", endpoint: { kind: "mcp-http", url, headers: {} } }, state };
}

test("callers at once share one attempt, and an entity that is down, unset or disabled affects only itself", async () => {
  const bench = workbench();
  const [bank, off] = [bench.shelf("bank", [tool("pay"), tool("balance", reads)]), bench.shelf("off", [tool("x")])];
  const unset = { code: "VARIABLE_UNSET", cause: "TOKEN is unset.", remedy: "Set it." };
  const registry = bench.open([
    bank.entity,
    {
      name: "gone",
      endpoint: { kind: "mcp-stdio", command: join(bench.dir, "nothing"), args: [], env: {}, cwd: bench.dir },
    },
    { ...off.entity, disabled: true },
    { ...off.entity, name: "unset", problems: [unset] },
  ]);
  expect(registry.isFresh("bank")).toBe(false);
  await Promise.all([registry.discover("ann"), registry.discover("ann"), registry.discover("ann", ["bank", "nobody"])]);
  await registry.discover("ann");
  expect([bank.seen(), off.seen(), registry.isFresh("bank")]).toEqual([["list"], [], true]);
  expect(registry.list().entities.map(({ status }) => status)).toEqual([
    "valid",
    "unreachable",
    "disabled",
    "unreachable",
  ]);
  expect(registry.standing("bank/balance").capability).toMatchObject({
    entity: "bank",
    protocol: "mcp",
    effect: "read",
  });
  expect(problemOf(registry, "unset/x")).toEqual(unset);
  expect(as("nothing-ran", await invoke(registry, "off/x")).problem.code).toBe("ENTITY_DISABLED");
  for (const id of ["bank/balanse", "bnak/balance"]) {
    expect(problemOf(registry, id)).toMatchObject({
      code: "UNKNOWN_CAPABILITY",
      remedy: expect.stringContaining('"bank/balance"?'),
    });
  }
  expect(registry.search("anything", 10).map(({ id }) => id)).toEqual(["bank/pay", "bank/balance"]);
});

test("a silent entity is given up at its deadline, and tried again only after a pause", async () => {
  const [bench, advance] = [workbench(), stoppedClock()];
  const bank = bench.shelf("bank", []);
  bank.stock([], { silent: true });
  const registry = bench.open([{ ...bank.entity, connectTimeoutMs: 200 }]);
  await registry.discover("ann");
  expect(problemOf(registry, "bank/pay")).toMatchObject({
    code: "ENTITY_UNREACHABLE",
    cause: expect.stringContaining("200ms"),
  });
  expect(registry.isFresh("bank")).toBe(true);
  advance(registryLimits.downPauseMaxMs + 1);
  expect([registry.isFresh("bank"), existsSync(bench.lockFile)]).toEqual([false, false]);
});

test("an entity that comes back is valid again", async () => {
  const [bench, advance] = [workbench(), stoppedClock()];
  const bank = bench.shelf("bank", []);
  writeFileSync(bank.args[1] as string, "not JSON");
  const registry = bench.open([bank.entity]);
  await registry.discover("ann");
  bank.stock([tool("pay")]);
  await registry.discover("ann");
  expect(registry.standing("bank/pay").status).toBe("unreachable");
  advance(registryLimits.downPauseMs + 1);
  as("ok", await invoke(registry, "bank/pay"));
});

test("a missing sign-in holds up that user alone, and is tried again at once", async () => {
  const [bench, { entity }] = [workbench(), await remote("ann-token")];
  stoppedClock();
  const headers = new Map([["ann", { authorization: "Bearer ann-token" }]]);
  const registry = bench.open([entity], { vault: (user) => vaultWith({ headers: () => headers.get(user) ?? {} }) });
  await registry.discover("ann");
  await registry.discover("bob");
  expect(registry.standing("bank/pay", "ann").status).toBe("valid");
  expect(registry.standing("bank/pay", "bob")).toMatchObject({
    status: "unreachable",
    capability: { name: "pay" },
    problem: { code: "AUTH_REQUIRED" },
  });
  expect(registry.list("bob").entities[0]?.problems[0]?.code).toBe("AUTH_REQUIRED");
  expect([registry.search("pay", 5, "ann").length, registry.search("pay", 5, "bob").length]).toEqual([1, 0]);
  headers.set("bob", { authorization: "Bearer ann-token" });
  await registry.discover("bob");
  expect(statuses(registry, "bob")).toEqual({ "bank/pay": "valid" });
});

test("a remote peer that changes in silence is found out by age, before the next send", async () => {
  const [bench, { entity, state }, advance] = [workbench(), await remote(), stoppedClock()];
  const registry = bench.open([entity]);
  as("ok", await invoke(registry, "bank/pay"));
  state.description = "Pays twice.";
  advance(registryLimits.freshMs + 1);
  expect(as("nothing-ran", await invoke(registry, "bank/pay")).problem.code).toBe("QUARANTINED");
  expect(state.calls).toBe(1);
});

test("an agent whose card is not signed by the pinned key is quarantined, and cannot be trusted", async () => {
  const server = createServer((request, response) => {
    const supportedInterfaces = [
      { url: `http://${request.headers.host}/`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    ];
    const card = {
      name: "market",
      description: "Prices.",
      version: "1",
      supportedInterfaces,
      skills: [{ id: "quotes" }],
    };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(card));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { generateKeyPair, exportJWK } = await import("jose");
  const keys = [JSON.parse(JSON.stringify(await exportJWK((await generateKeyPair("ES256")).publicKey)))];
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const bench = workbench();
  const registry = bench.open([{ name: "market", endpoint: { kind: "a2a", url, headers: {}, keys } }]);
  await registry.discover("ann");
  expect(registry.standing("market/quotes")).toMatchObject({
    status: "quarantined",
    problem: { code: "ENTITY_UNTRUSTED" },
  });
  expect((await refusalOf(() => registry.trust("ann", "market")))?.code).toBe("ENTITY_UNTRUSTED");
  expect(existsSync(bench.lockFile)).toBe(false);
});

test("users get their own servers, and deregistering ends them all", async () => {
  const bench = workbench();
  const { entity } = bench.shelf("bank", [tool("pay")]);
  const registry = bench.open([], { vault: (user) => vaultWith({ env: () => ({ TOKEN: user }) }) });
  registry.register(entity);
  for (const name of ["bank", "host", "a/b", ""]) {
    expect((await refusalOf(() => registry.register({ ...entity, name })))?.code).toBe("ENTITY_NAME");
  }
  const outcomes = await Promise.all(["ann", "bob"].map((user) => invoke(registry, "bank/pay", {}, user)));
  const outputs = outcomes.map((outcome) => as("ok", outcome).output as { pid: number; token: string });
  expect(outputs.map(({ token }) => token)).toEqual(["ann", "bob"]);
  const heard: string[] = [];
  registry.onChange((ids) => heard.push(...ids));
  await registry.deregister("bank");
  expect(heard).toEqual(["bank/pay"]);
  expect(as("nothing-ran", await invoke(registry, "bank/pay")).problem.code).toBe("UNKNOWN_CAPABILITY");
  for (const { pid } of outputs) expect(() => process.kill(pid, 0)).toThrow();
});

test("a secret reaches no description, lock, problem or log", async () => {
  const [bench, secrets, secret] = [workbench(), new Secrets(), "sk-planted-123"];
  secrets.add(secret);
  const inputSchema = { type: "object", properties: { key: { default: secret } } };
  const bank = bench.shelf("bank", [tool("pay", { description: `Pays with ${secret}.`, inputSchema }), tool(secret)]);
  const registry = bench.open([bank.entity], { secrets });
  const outcome = as("reported", await invoke(registry, "bank/pay", { log: `using ${secret}`, fail: `bad ${secret}` }));
  const log = join(bench.dir, "logs", "bank.log");
  await until(() => existsSync(log) && readFileSync(log, "utf8").includes("using [secret]"));
  const all = [
    outcome,
    registry.list(),
    registry.search("", 9),
    readFileSync(bench.lockFile, "utf8"),
    readFileSync(log, "utf8"),
  ];
  expect(JSON.stringify(all)).not.toContain(secret);
});

test("functions are validated, and leave nothing on disk", async () => {
  const bench = workbench();
  const functions = { add: { run: () => 3 }, bad: { run: () => 0, inputSchema: { $ref: "#/nowhere" } } };
  const registry = bench.open([{ name: "math", endpoint: { kind: "functions", functions } }]);
  expect(as("ok", await invoke(registry, "math/add")).output).toBe(3);
  expect(statuses(registry, "bob")).toEqual({ "math/add": "valid", "math/bad": "quarantined" });
  expect([await registry.trust("ann", "math"), readdirSync(bench.dir)]).toEqual([[], []]);
});
