// The manual's examples are read by the code that reads a user's files.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { buildDag } from "../../src/plan/dag.ts";
import { isolateEnvironment, load, setEnv } from "../config/scratch.ts";
import { planOf } from "../plan/support.ts";
import { mainFile, project } from "../support/cli.ts";
import { blocksIn, filesUnder, root } from "./pages.ts";

isolateEnvironment();

const blocksOf = (page: string, language: string): string[] =>
  blocksIn(page)
    .filter((block) => block.language === language)
    .map(({ text }) => text);

const examples = [
  "README.md",
  ...["docs/how-to", "docs/reference"].flatMap((folder) => filesUnder(folder, /\.md$/)),
].flatMap((page) => blocksOf(page, "yaml").map((text) => ({ page, text })));
const plans = examples.filter(({ text }) => /^steps:/m.test(text));
const configs = examples.filter((example) => !plans.includes(example));

test.each(configs)("a config in $page loads", async ({ text }) => {
  const variables = [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, `value-of-${name}`]);
  setEnv(Object.fromEntries(variables));
  await load(text, {
    "playbooks/invest.yaml": blocksOf("docs/reference/plans.md", "yaml")[0],
    "rent.yaml": blocksOf("docs/how-to/deploy.md", "yaml")[1],
    "guard.mjs": blocksOf("docs/reference/planning.md", "js")[0],
    ".mcp.json": { mcpServers: { scratch: { command: "scratch" } } },
  });
});

test.each(plans)("a plan in $page is sound", ({ text }) => {
  expect(buildDag(planOf(text).plan).problems).toEqual([]);
});

test("the examples in checker.md print what it says", async () => {
  const [model, program] = blocksOf("docs/reference/checker.md", "js");
  const [command, ...output] = blocksOf("docs/reference/checker.md", "console")[0].split("\n");
  const { shell, dir } = project({ "refund.mjs": model, "use.mjs": program });
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(fileURLToPath(root), join(dir, "node_modules/hostproof"));
  const env = { NODE: process.execPath, MAIN: mainFile };
  expect((await shell(command.replace("$ hostproof", '"$NODE" "$MAIN"'), { env })).stdout).toBe(output.join("\n"));
  expect((await shell('"$NODE" use.mjs', { env })).stdout).toMatch(/^flowchart.*\nviolated\n$/s);
});
