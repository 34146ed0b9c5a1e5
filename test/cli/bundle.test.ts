import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import * as logic from "../../src/logic/index.ts";
import * as testing from "../../src/testing/index.ts";
import { mainFile, project } from "../support/cli.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

const printedBy = (source: string): unknown =>
  JSON.parse(execFileSync(process.execPath, ["--input-type=module", "--eval", source], { cwd: root }).toString());

test.each([
  ["hostproof", library],
  ["hostproof/logic", logic],
  ["hostproof/testing", testing],
])("%s exports what its source does", (name, source) => {
  const names = printedBy(`console.log(JSON.stringify(Object.keys(await import("${name}"))))`);
  expect(names).toEqual(Object.keys(source).sort());
});

test("a user's module that imports hostproof gets the command's own classes", async () => {
  const { cli, dir } = project({
    "model.mjs": `import { ProblemError } from "hostproof";
      export default { get initial() { throw new ProblemError({ code: "MINE", cause: "No.", remedy: "Stop." }); }, next: () => [] };`,
  });
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(root, join(dir, "node_modules", "hostproof"), "junction");
  expect((await cli(["check", "model.mjs", "--json"])).json.problems).toMatchObject([{ code: "MINE" }]);
});

test("this Node takes the bytecode that the build left", () => {
  const chunk = JSON.stringify(join(root, "dist/bundle/command.cjs"));
  const source = `import { compile } from "./dist/bundle/load.cjs"; import { readFileSync } from "node:fs";
    console.log(compile(${chunk}, readFileSync(${chunk} + ".v8")).cachedDataRejected)`;
  expect(printedBy(source)).toBe(false);
});

test("a Node that refuses the bytecode, as another version does, runs the command all the same", () => {
  expect(execFileSync(process.execPath, ["--no-opt", mainFile, "--help"]).toString()).toContain("Usage: hostproof");
});

test("the licences of the bundled packages come with them", () => {
  expect(readFileSync(join(root, "dist/bundle/licenses.md"), "utf8")).toMatch(/^## yaml .*\n\nCopyright/m);
});
