// Every client scenario of the official conformance tool.
import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { expectedFailures, notExercised } from "./expected-failures.ts";

const tool = process.env.MCP_CONFORMANCE;
if (!tool) throw new Error("This suite needs the conformance tool. Run it with scripts/with-conformance.sh.");
vi.setConfig({ maxConcurrency: 2, testTimeout: 400_000 });

// The tool splits its command at spaces, so paths start at this folder.
const options = { cwd: import.meta.dirname, encoding: "utf8" } as const;
const toolArgs = ["--import", "./node20.mjs", "--import", "./loopback.mjs", tool];
const client = "node --import ./loopback.mjs client.mjs";
const results = mkdtempSync(join(tmpdir(), "hostproof-conformance-"));
afterAll(() => rmSync(results, { recursive: true }));

const listed = execFileSync(process.execPath, [...toolArgs, "list", "--client"], options);
const scenarios = [...listed.matchAll(/^ +- (\S+) \[(.+)\]$/gm)].map(([, name = "", tags = ""]) => ({ name, tags }));
// The sign-in is the same at every version, so the newest stands for all.
const runs = scenarios.flatMap(({ name, tags }) =>
  tags
    .split(",")
    .slice(name.startsWith("auth/") ? -1 : 0)
    .map((version) => [name, version] as const),
);

interface Check {
  id: string;
  status: "SUCCESS" | "FAILURE" | "WARNING" | "SKIPPED" | "INFO";
}

async function play(name: string, version: string): Promise<{ checks: Check[]; said: string }> {
  const folder = mkdtempSync(join(results, "run-"));
  const args = ["client", "--command", client, "--scenario", name, "--timeout", "300000", "--output-dir", folder];
  if (version !== "extension") args.push("--spec-version", version);
  const said = await new Promise<string>((resolve) => {
    execFile(process.execPath, [...toolArgs, ...args], options, (_error, stdout, stderr) => resolve(stdout + stderr));
  });
  const file = readdirSync(folder, { recursive: true, encoding: "utf8" }).find((path) => path.endsWith("checks.json"));
  if (!file) throw new Error(`The tool wrote no result.\n${said}`);
  return { checks: JSON.parse(readFileSync(join(folder, file), "utf8")), said };
}

test("the tool lists the scenarios that were reviewed", () => {
  const names = scenarios.map(({ name }) => name);
  expect(names).toHaveLength(48);
  expect(names).toEqual(expect.arrayContaining(Object.keys(expectedFailures)));
});

test.concurrent.for(runs)("%s at %s", async ([name, version], { expect }) => {
  const { checks, said } = await play(name, version);
  const missed = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING").map(({ id }) => id);
  const expected = expectedFailures[name] ?? [];
  expect(new Set(missed), said).toEqual(new Set(expected));
  expect(said).toContain(expected.length > 0 ? "OVERALL: FAILED" : "OVERALL: PASSED");
  expect(
    checks.some(({ status }) => status === "SUCCESS"),
    said,
  ).toBe(!notExercised.test(name));
});
