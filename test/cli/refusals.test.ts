// What the command line says around a write that was refused, or that reported a failure.
import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { draft, step } from "../core/harness.ts";
import { stubModel } from "../core/stub-model.ts";
import { project } from "../support/cli.ts";

const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
const mcpServers = { files: { command: process.execPath, args: [server, "."] } };
const write = (path: string) => ({ call: "files/write_file", with: { path, content: "text" } });

test("no with --yes refuses that call, says what --yes approves, and suggests no retry that would send it unasked", async () => {
  const plan = { author: "model", steps: { a: write("a.txt"), b: write("b.txt") } };
  const { cli, read } = project({ "hostproof.yaml": { mcpServers }, "plan.yaml": plan });
  const { run } = (await cli(["run", "--plan", "plan.yaml", "--json"])).json;
  const { stdout, stderr } = await cli(["answer", run, "w1", "no", "--yes"]);
  expect(stderr).toContain("Answering no to w1. --yes approves only the other writes that a model planned.");
  expect(stdout).toContain(`retry ${run}\n`);
  expect(read("b.txt")).toBe("text");
  expect(() => read("a.txt")).toThrow();
}, 600_000);

test("a repeat after a reported failure claims no change, and the command that refuses it has no --yes", async () => {
  const move = (source: string) => draft(step("m", "files/move_file", { source, destination: "b.txt" }));
  const { model } = await stubModel([move("a.txt"), move("old/a.txt")], "ollama");
  const { cli } = project({ "hostproof.yaml": { mcpServers, model } });
  const { stdout } = await cli(["run", "move a.txt or old/a.txt to b.txt", "--yes"]);
  expect(stdout).toContain("files/move_file reported a failure");
  expect(stdout).toMatch(/ w2 yes --yes\n.* w2 no\n/);
}, 600_000);
