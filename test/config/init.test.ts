import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { loadSettings } from "../../src/config/load.ts";
import { project } from "../support/cli.ts";
import { isolateEnvironment, load, setEnv } from "./scratch.ts";

isolateEnvironment();

/** What Ollama answers. Undefined: nothing, ever. */
let tags: string | undefined;

beforeEach(async () => {
  tags = '{ "models": [] }';
  const ollama = createServer(
    (request, response) => tags !== undefined && response.end(request.url === "/api/tags" ? tags : ""),
  );
  await once(ollama.listen(0, "127.0.0.1"), "listening");
  setEnv({ OLLAMA_HOST: `127.0.0.1:${(ollama.address() as AddressInfo).port}` });
  return () => ollama.close().closeAllConnections();
});

const servers = (name: string): object => ({
  mcpServers: { [name]: { command: "x", env: { TOKEN: "planted-secret" } } },
});

test("imports the project's configs, offers the user's, and copies no secret", async () => {
  mkdirSync(join(homedir(), ".cursor"));
  writeFileSync(join(homedir(), ".cursor/mcp.json"), JSON.stringify(servers("mine")));
  setEnv({ OPENAI_API_KEY: "planted-key" });
  const { cli, read, dir } = project({
    ".mcp.json": servers("a"),
    ".vscode/mcp.json": servers("b"),
    "opencode.json": "{",
  });
  const { code, stdout, stderr } = await cli(["init"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/Next:\n {2}hostproof registry list/);
  expect(stderr).toMatch(/warning opencode\.json:1: .*left out/);
  const written = read("hostproof.yaml");
  expect(written + stdout + stderr).not.toContain("planted");
  expect(existsSync(new URL(/\$schema=(.*)/.exec(written)?.[1] ?? ""))).toBe(true);
  expect(written).toMatch(/^# model: openai:\S+ +# OPENAI_API_KEY is set$/m);
  const settings = await loadSettings({ config: join(dir, "hostproof.yaml") });
  expect([settings.model, ...settings.entities.map(({ name }) => name)]).toEqual([undefined, "a", "b"]);

  setEnv({ DOCS_TOKEN: "t" });
  const uncommented = await load(written.replace(/^ {2}# /gm, "  "), { ".mcp.json": "", ".vscode/mcp.json": "" });
  expect(uncommented.entities.map(({ name }) => name)).toEqual(["files", "docs", "market", "mine"]);
});

test("--yes takes Ollama's largest model that can write", async () => {
  tags = JSON.stringify({
    models: [
      { name: "small:1b", size: 1 },
      { name: "big-embed", size: 9 },
      { name: "large:8b", size: 8 },
      { name: "x\nguard: y", size: 10 },
    ],
  });
  const { cli, read } = project();
  const { json } = await cli(["init", "--yes", "--json"]);
  expect(json.models.map(({ model }: { model: string }) => model)).toEqual(["ollama:large:8b", "ollama:small:1b"]);
  expect((await load(read("hostproof.yaml"))).model).toBe("ollama:large:8b");
});

test.each([undefined, "<html>"])("carries on when Ollama answers %s", async (answer) => {
  tags = answer;
  expect((await project().cli(["init", "--yes", "--json"])).json).toMatchObject({ model: null, models: [] });
});

test("replaces a config only with --force, and keeps the old one", async () => {
  const { cli, read } = project({ "hostproof.yaml": "mine: [", "hostproof.yaml.bak": "older" });
  expect((await cli(["init", "--yes"])).code).toBe(2);
  expect((await cli(["init", "--force", "--model", "m@http://me:planted-secret@127.0.0.1:1"])).code).toBe(2);
  expect(read("hostproof.yaml")).toBe("mine: [");
  expect((await cli(["init", "--force", "--model", "m@http://127.0.0.1:1/v1"])).code).toBe(0);
  expect([read("hostproof.yaml.bak"), read("hostproof.yaml.bak2")]).toEqual(["older", "mine: ["]);
  expect((await load(read("hostproof.yaml"))).model).toEqual({ name: "m", url: "http://127.0.0.1:1/v1" });
});

test("init copies the file playbooks for the filesystem server, under the user's name for it", async () => {
  const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
  const { cli, read } = project({
    ".mcp.json": { mcpServers: { disk: { command: process.execPath, args: [server, "."] } } },
    "playbooks/files/show-file.yaml": "steps: { mine: { call: host/value } }",
    "a.txt": "hello",
  });
  expect((await cli(["init"])).stdout).toContain("Playbooks for disk");
  await cli(["run", "--playbook", "copy-file", "--input", "source=a.txt", "--input", "destination=b.txt"]);
  expect(read("b.txt")).toBe("hello");
  expect(read("playbooks/files/show-file.yaml")).toContain("mine");
}, 120_000);
