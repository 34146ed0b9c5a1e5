// The built command: `init --gateway`, `mcp` on stdio, `sessions`, `audit` and `policy suggest`.
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseImport } from "../../src/config/import/syntax.ts";
import { frontedConfig, patternsOf, withGateway } from "../../src/config/init/gateway.ts";
import { mainFile, project, until } from "../support/cli.ts";
import { connectTo, office, verdict } from "./support.ts";

test("a client's config is fronted, its session is audited, and the rules drafted from it bind the next", async () => {
  const { dir, write, read, cli } = project();
  const { server, calls } = office(dir);
  const original = JSON.stringify({ theme: "dark", mcpServers: { office: server } });
  write(".mcp.json", original);
  const printed = await cli(["init", "--gateway"]);
  expect([printed.code, read(".mcp.json")]).toEqual([0, original]);
  await cli(["init", "--gateway", ".mcp.json", "--write"]);
  expect([JSON.parse(read(".mcp.json")), read(".mcp.before-hostproof.json")]).toEqual([
    { theme: "dark", ...printed.json },
    original,
  ]);
  expect((await cli(["init", "--gateway", ".mcp.json", "--write"])).stderr).toContain("already starts hostproof");

  const { command, args } = printed.json.mcpServers.hostproof;
  const open = (session, options) =>
    connectTo(new StdioClientTransport({ command, args: [...args, "--session", session], stderr: "ignore" }), options);
  const first = await open("monday");
  await first.call("vendor", { id: 1 });
  for (const amount of [0.1, 0.2]) await first.call("pay", { to: "DE-ACME", amount, invoice: `INV-${amount}` });
  await first.call("swap");
  await until(() => first.heard.changes);
  await first.client.close();
  const drafted = (await cli(["policy", "suggest", "monday"])).stdout;
  const call = "office/pay";
  expect(parse(drafted).policy).toEqual([
    { allow: ["office/pay", "office/swap", "office/vendor"] },
    { call, precededBy: ["office/vendor"] },
    { call, origin: { to: ["office/vendor"] } },
    { call, total: { of: "args.amount", atMost: 0.3 } },
    { call, once: { invoice: "args.invoice" } },
    { call, atMost: 2 },
    { call: "office/swap", atMost: 1 },
  ]);

  const formula = 'AG(invoked("office/pay") -> completed("office/vendor"))';
  write("hostproof.yaml", {
    ...parse(read("hostproof.yaml")),
    policy: [...parse(drafted).policy, { name: "first", formula }],
  });
  const second = await open("tuesday", { modern: false });
  const pay = async (amount) => verdict(await second.call("pay", { to: "DE-ACME", amount, invoice: `T-${amount}` }));
  await second.call("vendor", { id: 1 });
  expect([await pay(0.25), await pay(0.1), calls("pay").length]).toEqual(["ok", "POLICY_TOTAL", 3]);

  const audit = (await cli(["audit", "tuesday", "--json"])).json;
  expect([audit.holds, audit.runs.length]).toEqual([true, 3]);
  expect(audit.properties.slice(-3)).toMatchObject(
    ["order", "totals", "first"].map((id) => ({ id, verdict: "holds" })),
  );
  // Without the lookup, the payment that is left came out of order.
  await second.client.close();
  await cli(["erase", audit.runs[0], "--whole"]);
  const cut = await cli(["audit", "tuesday", "--json"]);
  expect([cut.code, ...cut.json.properties.slice(-3).map(({ verdict }) => verdict)]).toEqual([
    1,
    "violated",
    "holds",
    "violated",
  ]);
  expect((await cli(["sessions", "--config", join(dir, "hostproof.yaml")])).stdout).toMatch(/tuesday +local +open +2/);
});

const entry = { command: "node", args: ["hostproof"] };

test.each([
  [
    "mcp.json",
    '{ // mine\n "inputs": [], "servers": { "a": { "url": "u" }, }, }',
    ["servers", "a"],
    { inputs: [], servers: { hostproof: { type: "stdio", ...entry } } },
  ],
  [
    "opencode.json",
    '{ "mcp": { "a": { "command": ["a"] } } }',
    ["mcp", "a"],
    { mcp: { hostproof: { type: "local", command: ["node", "hostproof"] } } },
  ],
  ["bare.json", '\ufeff{\r\n "a": { "command": "a" } }', ["a"], { hostproof: entry }],
  [
    "config.toml",
    'model = "m"\n[mcp_servers.a]\ncommand = "a"',
    ["mcp_servers", "a"],
    { model: "m", mcp_servers: { hostproof: entry } },
  ],
  [
    "config.toml",
    '[mcp_servers.a]\nurl = "u"\nenv_vars = ["A"]\nbearer_token_env_var = "B"',
    ["mcp_servers", "a"],
    { mcp_servers: { hostproof: { ...entry, env_vars: ["A", "B"] } } },
  ],
  [
    "settings.json",
    '{ "mcp": { "allowed": ["a"] }, "mcpServers": { "a": { "command": "a" } } }',
    ["mcpServers", "a"],
    { mcp: { allowed: ["hostproof"] }, mcpServers: { hostproof: entry } },
  ],
])("%s keeps its form and its other settings", (file, text, path, expected) => {
  const { whole } = frontedConfig(file, Buffer.from(text), [path], ["node", "hostproof"]);
  expect(parseImport(Buffer.from(whole), file).value).toEqual(expected);
});

test.each([
  [{ disabled_tools: ["pay"] }, {}, ["a/*", "!a/pay"]],
  [{ disabledTools: ["pay"] }, {}, ["a/*", "!a/pay"]],
  [{ includeTools: ["get"], excludeTools: ["pay"] }, {}, ["a/get", "a/resources/read", "a/prompts/get", "!a/pay"]],
  [{}, { allowed: ["b"] }, []],
])("what the client had switched off stays off: %j %j", (a, mcp, patterns) => {
  expect(patternsOf({ mcp, mcpServers: { a } }, ["mcpServers", "a"], "a")).toEqual(patterns);
});

test("the servers that a client has for every project are left to the other projects", async () => {
  const { dir, write, read, cli } = project();
  const everywhere = { notes: { command: "notes" } };
  write("c.json", { mcpServers: everywhere, projects: { [dir]: { mcpServers: { bank: { command: "bank" } } } } });
  const { stderr } = await cli(["init", "--gateway", "c.json", "--write"]);
  const { mcpServers, projects } = JSON.parse(read("c.json"));
  expect([mcpServers, Object.keys(projects[dir].mcpServers)]).toEqual([everywhere, ["hostproof"]]);
  expect([parse(read("hostproof.yaml")).gateway, stderr]).toEqual([["bank/*"], expect.stringContaining("(notes)")]);
});

test("a config that imported the client's file imports its copy, so that hostproof never starts itself", () => {
  const where = { root: "/p", file: "/p/.mcp.json", copy: "copy.json", patterns: ["a/*"] };
  const text = withGateway("# Mine\nimport: [./.mcp.json, other.json]\n", where);
  expect([text, parse(text)]).toEqual([
    expect.stringContaining("# Mine"),
    { import: ["other.json", "copy.json"], gateway: ["a/*"] },
  ]);
});

test("on stdio too, identical writes that come at once are sent once, and __proto__ is refused", async () => {
  const { dir, write } = project();
  const { server, calls } = office(dir);
  write("hostproof.yaml", { mcpServers: { office: server }, gateway: ["office/*"] });
  const started = { command: process.execPath, args: [mainFile, "mcp"], cwd: dir, stderr: "ignore" };
  const { call } = await connectTo(new StdioClientTransport(started));
  const alike = [{ n: 1 }, { n: 1 }, { n: 1, tag: null }];
  expect((await Promise.all(alike.map((args) => call("post", args)))).map(verdict)).toEqual(["ok", "ok", "ok"]);
  expect(verdict(await call("post", JSON.parse('{ "__proto__": 1 }')))).toBe("ARGUMENTS_INVALID");
  expect(calls("post")).toEqual([{ n: 1 }]);
});
