import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Settings } from "../../src/config/types.ts";
import { endpointsOf, isolateEnvironment, load, problemsOf, setEnv } from "./scratch.ts";

isolateEnvironment();

const importing = (files: Record<string, unknown>, rest = {}): Promise<Settings> =>
  load({ import: Object.keys(files), ...rest }, files);
const one = (server: unknown, file = ".mcp.json"): Promise<Settings> =>
  importing({ [file]: { mcpServers: { s: server } } });
const url = "https://s.example/mcp";

test.each<[string, unknown]>([
  ["a.json", { theme: "dark", mcpServers: { "//": "a comment", s: { url } }, mcp: { allowed: ["s"] } }],
  ["a.json", `\uFEFF{ // servers\r\n "servers": { "s": { "url": "${url}", }, }, /* end */ }`],
  ["a.json", { mcp: { s: { type: "remote", url } } }],
  ["a.json", { mcp: { servers: { s: { url } } } }],
  ["a.json", { context_servers: { s: { url } } }],
  ["a.json", { s: { serverUrl: url, _meta: {} }, version: 1 }],
  ["a.toml", `model = "x"\n[mcp_servers.s]\nurl = "${url}"`],
])("finds the server in case %#", async (file, content) => {
  expect((await importing({ [file]: content })).entities).toEqual([
    { name: "s", endpoint: { kind: "mcp-http", url, headers: {} } },
  ]);
});

test.each(["", "{}", '{ "mcpServers": {} }', '{ "editor": { "size": 1 } }'])("%j has no servers", async (content) => {
  expect((await importing({ "a.json": content })).entities).toEqual([]);
});

test.each<[object, object]>([
  [{ httpUrl: url }, { url, transport: "http" }],
  [{ type: "streamable-http", url }, { transport: "http" }],
  [{ type: "streamableHttp", url }, { transport: "http" }],
  [{ transport: { type: "sse", url } }, { url, transport: "sse" }],
  [{ url, oauth: { clientId: "c", scopes: ["a", "b"] } }, { oauth: { clientId: "c", scope: "a b" } }],
  [
    { type: "local", command: ["uv", "a b"], environment: { N: 1, X: "" } },
    { command: "uv", args: ["a b"], env: { N: "1", X: "" } },
  ],
  [{ command: "npx -y \"a b\" --x='c d'" }, { command: "npx", args: ["-y", "a b", "--x=c d"] }],
  [{ command: { path: "node", args: ["s.js"] } }, { command: "node", args: ["s.js"] }],
  [
    { command: "C:\\Program Files\\s.exe", args: ["D:\\x"], cwd: "D:\\y" },
    { command: "C:\\Program Files\\s.exe", args: ["D:\\x"], cwd: "D:\\y" },
  ],
  [{ command: "sh", args: ["-c", "exec $RUNNER ${1%.*}"] }, { args: ["-c", "exec $RUNNER ${1%.*}"] }],
  [{ command: "x", args: ["Auth:${OWN}"], env: { OWN: "v" } }, { args: ["Auth:${OWN}"] }],
  [
    { command: "x", args: ["pa$$WORD", "$5", "$schema", "caf%C3%A9%E2%82%AC", "<a><b>"] },
    { args: ["pa$$WORD", "$5", "$schema", "caf%C3%A9%E2%82%AC", "<a><b>"] },
  ],
])("reads %j", async (server, endpoint) => {
  const [entity] = (await one(server)).entities;
  expect(entity?.problems).toBeUndefined();
  expect(entity?.endpoint).toMatchObject(endpoint);
});

test("every form of variable is expanded, and is a secret", async () => {
  setEnv({ S_TOKEN: "from-the-env", HOSTPROOF_INPUT_MY_PIN: "from-an-input" });
  const args = [
    "${S_TOKEN}",
    "${env:S_TOKEN}",
    "$S_TOKEN",
    "%S_TOKEN%",
    "{env:S_TOKEN}",
    "${NONE:-d}",
    "${input:my-pin}",
    "${input:zone}",
    "{file:t.txt}",
  ];
  const inputs = [
    { id: "my-pin", password: true },
    { id: "zone", default: "north-1" },
  ];
  const files = {
    "a.json": { servers: { s: { command: "x", args, envFile: ".env" } }, inputs },
    "t.txt": "from-a-file-1\n",
    ".env": "A_KEY=from-dotenv\n",
  };
  const settings = await load("import: [a.json]", files);
  expect(settings.secrets.redact(endpointsOf(settings).s)).toMatchObject({
    args: [...Array(5).fill("[secret]"), "d", "[secret]", "north-1", "[secret]"],
    env: { A_KEY: "[secret]" },
  });
});

test("Codex's keys are read, and a header with no value is left out", async () => {
  setEnv({ S_TOKEN: "t" });
  const toml = `[mcp_servers.s]\nurl = "${url}"\nbearer_token_env_var = "S_TOKEN"\nhttp_headers = { A = "a", E = "Bearer \${NONE:-}" }
env_http_headers = { B = "S_TOKEN", C = "NONE" }\nstartup_timeout_sec = 2.5\ntool_timeout_sec = 90\nenabled = false
[mcp_servers.t]\ncommand = "x"\nenv_vars = ["S_TOKEN", "NONE"]`;
  const { entities, overrides, root } = await importing({ ".codex/config.toml": toml });
  expect(entities).toEqual([
    {
      name: "s",
      disabled: true,
      connectTimeoutMs: 2500,
      endpoint: { kind: "mcp-http", url, headers: { A: "a", B: "t", Authorization: "Bearer t" } },
    },
    { name: "t", endpoint: { kind: "mcp-stdio", command: "x", args: [], env: { S_TOKEN: "t" }, cwd: root } },
  ]);
  expect(overrides).toEqual([["s/*", { timeoutMs: 90_000 }]]);
});

test.each<[object, number]>([
  [{ timeout: "60000" }, 60_000],
  [{ timeout: 60 }, 60_000],
  [{ timeout: 30_000 }, 30_000],
  [{ timeout: 1800, alwaysAllow: [] }, 1_800_000],
])("%j is a time-out of %i ms", async (fields, timeoutMs) => {
  expect((await one({ url, ...fields })).overrides).toEqual([["s/*", { timeoutMs }]]);
});

test("paths mean what they mean to the file's client", async () => {
  const server = { command: "./run", args: ["${workspaceFolder}/a", "${CLAUDE_PLUGIN_ROOT}", "~/b"], cwd: "bin" };
  const nested = await one(server, "app/.vscode/mcp.json");
  const app = join(nested.root, "app");
  expect(endpointsOf(nested).s).toMatchObject({
    command: join(app, "bin/run"),
    args: [`${app}/a`, app, `${homedir()}/b`],
    cwd: join(app, "bin"),
  });
  expect(nested.secrets.redactText(app)).toBe(app);

  mkdirSync(join(homedir(), ".cursor"));
  writeFileSync(join(homedir(), ".cursor/mcp.json"), JSON.stringify({ mcpServers: { s: server } }));
  const ofUser = await load("import: [~/.cursor/mcp.json]");
  expect(endpointsOf(ofUser).s).toMatchObject({ cwd: join(ofUser.root, "bin") });
});

test.each<[unknown, string, string]>([
  [{ url, headers: { A: "Bearer $NO_SUCH" } }, "CONFIG_VARIABLE_UNSET", "NO_SUCH"],
  [{ command: "%NO_SUCH%\\s.exe" }, "CONFIG_VARIABLE_UNSET", "NO_SUCH"],
  [{ url: "https://${input:app-name}.example" }, "CONFIG_VARIABLE_UNSET", "HOSTPROOF_INPUT_APP_NAME"],
  [{ command: "${command:python.path}" }, "IMPORT_VARIABLE", "command:python.path"],
  [{ command: "x", env: { KEY: "YOUR_KEY_HERE" } }, "IMPORT_PLACEHOLDER", "YOUR_KEY_HERE"],
  [{ url: "https://<team>.example" }, "IMPORT_PLACEHOLDER", "<team>"],
  [{ type: "ws", url }, "IMPORT_SERVER", '"ws"'],
  [{ command: "x", args: "a b" }, "IMPORT_SERVER", "list"],
  [{ url: "s.example" }, "CONFIG_URL", "https://"],
  [5, "IMPORT_SERVER", "neither"],
])("%j is a problem of that entity alone", async (bad, code, says) => {
  const { entities } = await importing({
    "a.json": `{ "mcpServers": {\n"good": { "command": "x" },\n"bad": ${JSON.stringify(bad)} } }`,
  });
  expect(entities.map(({ problems }) => problems)).toMatchObject([undefined, [{ code, line: 3 }]]);
  expect(entities[1]?.problems?.map(({ cause, remedy }) => cause + remedy).join()).toContain(says);
});

test.each<[string, string, string, number]>([
  ["a.json", '{ "mcpServers": {\n "s": { "command": "C:\\dir" } } }', "IMPORT_SYNTAX", 2],
  ["a.json", '{ "mcpServers": {\n\n "s": {', "IMPORT_SYNTAX", 3],
  ["a.json", "[".repeat(100_000), "IMPORT_SYNTAX", 1],
  ["a.json", "[]", "IMPORT_FILE", 1],
  ["a.toml", '[mcp_servers.s]\nkey = "planted-secret', "IMPORT_SYNTAX", 2],
])("a broken file stops everything, case %#", async (file, content, code, line) => {
  const problems = await problemsOf(importing({ [file]: content }));
  expect(problems).toMatchObject([{ code, line, file: expect.stringContaining(file) }]);
  expect(JSON.stringify(problems)).not.toContain("planted");
});

test("names are made usable, and no second server hides behind a name", async () => {
  const run = (command: string): object => ({ command });
  const first = `{ "my server": { "command": "a" }, "my-server": { "command": "b" }, "user": { "command": "c" }, "@o/p": { "command": "d" },
    "__proto__": { "command": "e" }, "same": { "command": "f" }, "bank": { "command": "g" }, "ours": { "command": "h" }, "off": { "command": "i" } }`;
  const files = { "a.json": first, "b.json": { same: run("f"), bank: run("j") } };
  const { entities } = await importing(files, { mcpServers: { ours: run("k"), off: { disabled: true } } });
  expect(
    entities.map(
      ({ name, endpoint, disabled }) => `${name} ${"command" in endpoint && endpoint.command}${disabled ? " off" : ""}`,
    ),
  ).toEqual([
    "ours k",
    "my-server-2 a",
    "my-server b",
    "user-mcp c",
    "o-p d",
    "__proto__ e",
    "same f",
    "bank g",
    "off i off",
    "bank-2 j off",
  ]);
  expect(entities.at(-1)?.problems).toMatchObject([{ code: "IMPORT_NAME_CLASH" }]);
});
