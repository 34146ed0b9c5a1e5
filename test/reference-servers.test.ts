// Written plans against the MCP project's own filesystem, memory and everything servers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { RunUpdate } from "../src/index.ts";
import { ended, hostWith } from "./contract/host.ts";
import { until } from "./contract/tools.ts";
import { closedPort } from "./http/servers.ts";
import { project } from "./support/cli.ts";

vi.setConfig({ testTimeout: 300_000 });

const programOf = (name: string): string =>
  createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);
const server = (name: string, ...args: string[]) => ({
  command: process.execPath,
  args: [programOf(name), ...args],
  connectTimeout: "100s",
});

const catalogue = `
inputs:
  title: { type: string }
steps:
  found: { call: files/search_files, with: { path: ., pattern: "**/*.txt" } }
  notes:
    call: files/read_text_file
    each: steps.found.output.content.split("\\n")
    with: { path: "\${{ item }}" }
  stored:
    call: memory/create_entities
    with:
      entities:
        - { name: "\${{ inputs.title }}", entityType: list, observations: "\${{ steps.notes.output.map(n, n.content) }}" }
  recalled: { call: memory/search_nodes, needs: [stored], with: { query: milk } }
  sum: { call: everything/get-sum, with: { a: "\${{ size(steps.recalled.output.entities[0].observations) }}", b: 40 } }
  report: { call: files/write_file, with: { path: report.md, content: "\${{ inputs.title }}: \${{ steps.sum.text }}" } }
output: "\${{ steps.recalled.output.entities[0].observations }}"
`;

test("a plan passes data through all three, from the command line, while a fourth server is down", async () => {
  const { cli, dir, write, read } = project({ "notes/a.txt": "milk", "notes/b.txt": "thé 🍵", "plan.yaml": catalogue });
  write("hostproof.yaml", {
    mcpServers: {
      files: server("filesystem", "notes"),
      memory: { ...server("memory"), env: { MEMORY_FILE_PATH: join(dir, "memory.jsonl") } },
      everything: server("everything"),
      gone: { url: `http://127.0.0.1:${await closedPort()}/mcp` },
    },
  });
  const { code, json } = await cli(["run", "--plan", "plan.yaml", "--input", "title=Shopping", "--json"]);
  expect([...(ended("completed", json).output as string[])].sort()).toEqual(["milk", "thé 🍵"]);
  expect([code, read("notes/report.md")]).toEqual([0, "Shopping: The sum of 2 and 40 is 42."]);
  expect(read("memory.jsonl")).toContain("thé 🍵");

  const { entities, capabilities } = (await cli(["registry", "list", "--json"])).json;
  const statuses = (rows: Record<string, string>[]) => rows.map(({ name, id, status }) => `${name ?? id} ${status}`);
  expect(statuses(entities).sort()).toEqual(["everything valid", "files valid", "gone unreachable", "memory valid"]);
  expect(statuses(capabilities).filter((row) => !row.endsWith(" valid"))).toEqual([]);
  expect(capabilities).toContainEqual(expect.objectContaining({ id: "files/read_text_file", effect: "read" }));
});

test("a tool's error fails its step and what needs it, and a step after it still runs", async () => {
  const { dir, read } = project({ "a.txt": "kept" });
  const steps = {
    missing: { call: "files/read_text_file", with: { path: "none.txt" } },
    copy: { call: "files/write_file", with: { path: "copy.txt", content: "${{ steps.missing.text }}" } },
    note: {
      call: "files/write_file",
      after: ["missing"],
      with: { path: "note.txt", content: "${{ steps.missing.state }}" },
    },
  };
  const host = await hostWith({ mcpServers: { files: server("filesystem", dir) } });
  expect(ended("failed", await host.run({ plan: { steps } })).steps).toMatchObject({
    missing: { state: "ERROR", reason: expect.stringContaining("ENOENT") },
    copy: { state: "CANCELED", attempts: 0 },
  });
  expect([existsSync(join(dir, "copy.txt")), read("note.txt")]).toEqual([false, "ERROR"]);
});

/** That server has no setting for its address, so a preload binds it to loopback. */
async function listening(mode: string, path: string): Promise<object> {
  const port = await closedPort();
  const preload = new URL("../suites/mcp-conformance/loopback.mjs", import.meta.url).href;
  const child = spawn(process.execPath, ["--import", preload, programOf("everything"), mode], {
    env: { PORT: String(port) },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const closed = once(child, "close");
  onTestFinished(async () => void (child.kill("SIGKILL") && (await closed)));
  let said = "";
  child.stderr.on("data", (chunk) => (said += chunk));
  await until(() => said.includes(`on port ${port}`));
  return { url: `http://127.0.0.1:${port}${path}`, connectTimeout: "100s" };
}

describe.each([
  ["stdio", async () => server("everything")],
  ["Streamable HTTP", () => listening("streamableHttp", "/mcp")],
  ["the old SSE transport", () => listening("sse", "/sse")],
])("the everything server on %s", (_title, start) => {
  test("gives structured results, images, progress, a question, and a task with a question", async () => {
    const steps = {
      weather: { call: "all/get-structured-content", with: { location: "Chicago" } },
      echo: { call: "all/echo", with: { message: "${{ steps.weather.output.temperature }} degrees" } },
      image: { call: "all/get-tiny-image" },
      slow: { call: "all/trigger-long-running-operation", with: { duration: 0.1, steps: 2 } },
      form: { call: "all/trigger-elicitation-request", needs: ["echo", "image", "slow"] },
      study: { call: "all/simulate-research-query", needs: ["form"], with: { topic: "python", ambiguous: true } },
    };
    const updates: RunUpdate[] = [];
    const host = await hostWith({ mcpServers: { all: await start() } });
    const run = await host.run({
      plan: { steps },
      onUpdate: (update) => updates.push(update),
      onWait: async ({ step }) => (step === "form" ? { name: "Ada" } : { interpretation: "snake" }),
    });
    expect(ended("completed", run).steps).toMatchObject({
      echo: { output: expect.stringMatching(/^Echo: \d+ degrees$/) },
      image: { output: expect.stringContaining("image"), files: [{ name: "image.png", type: "image/png" }] },
      form: { output: expect.stringContaining("Name: Ada") },
      study: { output: expect.stringContaining("python (snake)") },
    });
    expect(updates).toContainEqual(expect.objectContaining({ type: "progress", step: "slow", fraction: 0.5 }));
  });
});
