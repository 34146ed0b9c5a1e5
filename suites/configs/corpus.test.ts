import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test, vi } from "vitest";
import { findConfigs } from "../../src/config/init/find.ts";
import type { Settings } from "../../src/config/types.ts";
import type { Entity } from "../../src/registry/types.ts";
import { isolateEnvironment, load, setEnv } from "../../test/config/scratch.ts";
import { project } from "../../test/support/cli.ts";

isolateEnvironment();

if (!process.env.CORPUS) throw new Error("Set CORPUS to the corpus folder.");
const folder = resolve(process.env.CORPUS, "configs");
const read = (file: string): string => readFileSync(join(folder, file), "utf8");

/** Name, then the program and its count of arguments or the transport and the header names, then any faults. */
function summary({ name, endpoint, problems = [], disabled }: Entity): string {
  const how = endpoint.kind === "mcp-stdio" ? [endpoint.command.replace(folder, ""), endpoint.args.length] : [];
  if (endpoint.kind === "mcp-http") how.push(endpoint.transport ?? "remote", ...Object.keys(endpoint.headers));
  return [name, ...how, ...new Set(problems.map(({ code }) => code)), ...(disabled ? ["off"] : [])].join(" ");
}

/** The catalogue is plain JSON in one dialect, so what it should give can be worked out without the reader. */
function catalogue(): string[] {
  const servers: Record<string, { command?: string; args: string[]; headers?: object }> = JSON.parse(
    read("claude-code.catalogue.json"),
  ).mcpServers;
  return Object.entries(servers).map(([name, server]) => {
    const how = server.command ? [server.command, server.args.length] : ["http", ...Object.keys(server.headers ?? {})];
    return [name, ...how, ...(/YOUR_|\/path\/to/.test(JSON.stringify(server)) ? ["IMPORT_PLACEHOLDER"] : [])].join(" ");
  });
}

const expected: Record<string, string[]> = {
  "claude-code.catalogue.json": catalogue(),
  "claude-code.empty.mcp.json": [],
  "claude-code.env-default.mcp.json": ["context7 http"],
  "claude-code.extra-keys.mcp.json": ["bugbug http"],
  "claude-code.plugin-root.mcp.json": ["agt_governance /bin/agt-node 1"],
  "claude-desktop.windows.json": ["memograph python 4 IMPORT_PLACEHOLDER"],
  "cline_mcp_settings.json": ["fetch docker 4"],
  "codex.full.config.toml": [
    "github npx 2",
    "context7 npx 2",
    "exa remote",
    "memory npx 2",
    "playwright npx 3",
    "sequential-thinking npx 2",
  ],
  "cursor-plugin.bare-map.mcp.json": ["context7 remote"],
  "cursor.mcp.json": ["perplexica http Content-Type Accept"],
  "gemini-extension.httpUrl.json": ["github http Authorization CONFIG_VARIABLE_UNSET"],
  "gemini-extension.settings.json": ["context7 npx 4 CONFIG_VARIABLE_UNSET"],
  "opencode.json": ["deepwiki remote", "rulesync pnpm 2"],
  "vscode.comments-trailing-comma.mcp.json": ["vscode-playwright-mcp npm 4"],
  "vscode.input-in-host.mcp.json": ["remote-mcp-function http CONFIG_VARIABLE_UNSET", "local-mcp-function http"],
  "vscode.password-input.mcp.json": [
    "mcp-server-remote http Authorization IMPORT_PLACEHOLDER CONFIG_VARIABLE_UNSET",
    "mcp-server http Authorization CONFIG_VARIABLE_UNSET",
  ],
  "windsurf.mcp_config.json": ["perplexica remote Content-Type Accept"],
};

const importing = (...files: string[]): Promise<Settings> => load({ import: files.map((file) => join(folder, file)) });

test.each(readdirSync(folder))("%s gives its entities, to import and to init", async (file) => {
  for (const name of ["GITHUB_MCP_PAT", "JWT_TOKEN"]) vi.stubEnv(name, undefined);
  const { entities } = await importing(file);
  expect(entities.map(summary)).toEqual(expected[file]);
  for (const { endpoint } of entities)
    if (endpoint.kind === "mcp-http") expect(read(file)).toContain(`"${endpoint.url}"`);

  const { dir } = project({ [file.endsWith(".toml") ? ".codex/config.toml" : ".mcp.json"]: read(file) });
  expect(findConfigs(dir).configs.flatMap(({ servers }) => servers)).toEqual(entities.map(({ name }) => name));
});

test.each([
  ["claude-code.env-default.mcp.json", "CONTEXT7_API_KEY", '"Authorization":"[secret]"'],
  ["gemini-extension.httpUrl.json", "GITHUB_MCP_PAT", '"Authorization":"Bearer [secret]"'],
  ["gemini-extension.settings.json", "CONTEXT7_API_KEY", '"--api-key","[secret]"'],
  ["vscode.password-input.mcp.json", "HOSTPROOF_INPUT_JWT_TOKEN", '"Authorization":"Bearer [secret]"'],
  ["vscode.input-in-host.mcp.json", "HOSTPROOF_INPUT_FUNCTIONAPP_NAME", "https://planted-1."],
])("%s takes %s", async (file, variable, gives) => {
  setEnv({ [variable]: "planted-1" });
  const { entities, secrets } = await importing(file);
  expect(secrets.redactText(JSON.stringify(entities))).toContain(gives);
  expect(JSON.stringify(entities)).not.toContain("CONFIG_VARIABLE_UNSET");
});

test("all of them together give distinct names, and take nothing in them for a secret", async () => {
  const { entities, secrets } = await importing(...Object.keys(expected));
  expect(new Set(entities.map(({ name }) => name)).size).toBe(entities.length);
  expect(secrets.redact(entities)).toEqual(entities);
});
