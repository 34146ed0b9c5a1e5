// The manual's examples are read by the code that reads a user's files.
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { buildDag } from "../../src/plan/dag.ts";
import { planOf } from "../plan/support.ts";
import { mainFile, project } from "../support/cli.ts";
import { isolateEnvironment, load, setEnv } from "./scratch.ts";

isolateEnvironment();

const root = new URL("../../", import.meta.url);
const read = (path: string) => readFileSync(new URL(path, root), "utf8");
const blocksOf = (page: string, language: string) =>
  [...read(`docs/${page}.md`).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(([, text]) => text);

test.each(["config", "policy", "credentials"])("the configs in %s.md load", async (page) => {
  const files = {
    "playbooks/invest.yaml": blocksOf("plans", "yaml")[0],
    ".mcp.json": { mcpServers: { scratch: { command: "scratch" } } },
  };
  setEnv({ BANK_TOKEN: "for-the-bank", ANN_TOKEN: "for-ann", BILLING_SECRET: "for-billing" });
  expect(blocksOf(page, "yaml")).not.toEqual([]);
  for (const block of blocksOf(page, "yaml")) await load(block, files);
});

test.each(blocksOf("plans", "yaml"))("plan %# of plans.md is sound", (block) => {
  expect(buildDag(planOf(block).plan).problems).toEqual([]);
});

/** The keys that a JSON Schema names, at any depth. */
function keysIn(schema: unknown): string[] {
  if (typeof schema !== "object" || schema === null) return [];
  return [...Object.keys(Reflect.get(schema, "properties") ?? {}), ...Object.values(schema).flatMap(keysIn)];
}

test.each([
  ["config", ["config", "policy"]],
  ["plan", ["plans"]],
])("every key of a %s is in the manual", (format, pages) => {
  const text = pages.map((page) => read(`docs/${page}.md`)).join("");
  const keys = keysIn(JSON.parse(read(`schemas/${format}.schema.json`)));
  expect(keys).toContain("version");
  expect(keys.filter((key) => !text.includes(`\`${key}\``) && !text.includes(` ${key}: `))).toEqual([]);
});

test("the examples in checker.md print what it says", async () => {
  const [model, program] = blocksOf("checker", "js");
  const [command, ...output] = blocksOf("checker", "console")[0].split("\n");
  const { shell, dir } = project({ "refund.mjs": model, "use.mjs": program });
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(fileURLToPath(root), join(dir, "node_modules/hostproof"));
  const env = { NODE: process.execPath, MAIN: mainFile };
  expect((await shell(command.replace("$ hostproof", '"$NODE" "$MAIN"'), { env })).stdout).toBe(output.join("\n"));
  expect((await shell('"$NODE" use.mjs', { env })).stdout).toMatch(/^flowchart.*\nviolated\n$/s);
});
