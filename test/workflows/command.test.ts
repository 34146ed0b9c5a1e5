import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { alarms, n8n } from "./support.ts";

const refund = readFileSync(new URL("../../examples/workflows/refund.n8n.json", import.meta.url), "utf8");
const retried = n8n(
  { Start: "manualTrigger", Pay: ["httpRequest", { method: "POST" }, { retryOnFail: true }] },
  "Start > Pay",
);

function withLibraries(files) {
  const made = project(files);
  symlinkSync(
    fileURLToPath(new URL("../../node_modules", import.meta.url)),
    join(made.dir, "node_modules"),
    "junction",
  );
  return made;
}

test("a person gets the verdicts, the line, the path and the fix", async () => {
  const { code, stdout } = await project({ "refund.json": refund }).cli(["check", "refund.json"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^n8n workflow "Refund"\n/);
  expect(stdout).toMatch(/HP10 Refund +violated +A sub-task is invoked only after/);
  expect(stdout).toMatch(/refund\.json:26:7\n.*\n.*Counterexample.*\n +1 +Request fires\n/);
  expect(stdout).toMatch(/Refund starts again\n +Fix: Put a Merge node before "Refund"/);
});

test("what is only possible exits 0, and 1 with --strict", async () => {
  const { cli } = project({ "w.json": retried });
  const [plain, strict] = [await cli(["check", "w.json", "--json"]), await cli(["check", "w.json", "--strict"])];
  expect([plain.code, plain.json.holds, alarms(plain.json), strict.code]).toEqual([0, true, ["X1 possible Pay"], 1]);
});

test("a file as Windows saves it reads like a clean one", async () => {
  const { dir, cli } = project();
  writeFileSync(join(dir, "w.txt"), Buffer.from(`\uFEFF// mine\n${refund}`.replaceAll("\n", "\r\n"), "utf16le"));
  expect(alarms((await cli(["check", "w.txt", "--json"])).json)).toContain("HP10 violated Refund");
});

test("SARIF has a result for each finding, with its line and path, and the page holds its text as text", async () => {
  const name = "</script><b>{0} [a](b)";
  const { cli, read } = project({ "my flows/w.json": refund.replaceAll('"Refund"', JSON.stringify(name)) });
  const { code, json } = await cli([
    "check",
    "my flows/w.json",
    "--json",
    "--sarif",
    "out/w.sarif",
    "--html",
    "w.html",
  ]);
  expect([code, json.holds]).toEqual([1, false]);
  const [{ tool, results }] = JSON.parse(read("out/w.sarif")).runs;
  expect(results.map(({ ruleIndex, level }) => [tool.driver.rules[ruleIndex].id, level])).toEqual([
    ["HP10", "error"],
    ["X1", "warning"],
  ]);
  expect(results[0].message.text).toContain("{{0}} \\[a\\](b)");
  expect(results[0].locations[0].physicalLocation).toMatchObject({
    artifactLocation: { uri: "my%20flows/w.json" },
    region: { startLine: 26 },
  });
  const [first] = results[0].codeFlows[0].threadFlows[0].locations;
  expect(first.location).toMatchObject({
    message: { text: "Request fires" },
    physicalLocation: { region: { startLine: 5 } },
  });
  expect(read("w.html")).not.toContain(name);
  expect(read("w.html").match(/<\/script/gi)).toHaveLength(2);
});

test("a report never overwrites the file that it is about", async () => {
  const { cli, read } = project({ "w.json": refund });
  const { code, stderr } = await cli(["check", "w.json", "--sarif", "./w.json"]);
  expect([code, read("w.json")]).toEqual([2, refund]);
  expect(stderr).toMatch(/named twice/);
});

test("a module's compiled graph is found beside its builder, and --export picks among several", async () => {
  const module = `import { Annotation, StateGraph } from "@langchain/langgraph";
    import { createMachine } from "xstate";
    const never = () => process.exit(9);
    export const builder = new StateGraph(Annotation.Root({ n: Annotation() }))
      .addNode("a", never).addEdge("__start__", "a").addEdge("a", "a");
    export const graph = builder.compile();
    export const door = createMachine({ initial: "shut", states: { shut: {}, open: {} } });`;
  const { cli } = withLibraries({ "m.mjs": module });
  const both = await cli(["check", "m.mjs"]);
  expect([both.code, both.stderr]).toEqual([2, expect.stringContaining("--export: door, graph.")]);
  expect(alarms((await cli(["check", "m.mjs", "--export", "graph", "--json"])).json)).toEqual(["W1 violated a"]);
  expect(alarms((await cli(["check", "m.mjs", "--export", "door", "--json"])).json)).toEqual(["W2 violated open"]);
});

test.each([
  ["a repeated key, of which the last counts", '"nodes": 1, "name": "Old",'],
  ["a number past a double's range", '"meta": [1e999, 18446744073709551615],'],
  ["deep pinned data", `"pinData": ${"[".repeat(300)}${"]".repeat(300)},`],
  ["bytes that are no UTF-8", '"notes": "caf\xe9",'],
])("n8n takes %s, and so does check, with the right lines", async (_, members) => {
  const { cli, dir } = project();
  writeFileSync(join(dir, "w.json"), refund.replace("{", `{${members}`), "latin1");
  expect((await cli(["check", "w.json"])).stdout).toMatch(
    /^n8n workflow "Refund"\n.*HP10 Refund +violated.*w\.json:26:7/s,
  );
});

test("one workflow of a list is picked by its name", async () => {
  const { cli } = project({ "all.json": [JSON.parse(refund), retried] });
  expect(alarms((await cli(["check", "all.json", "--export", "Sample", "--json"])).json)).toEqual(["X1 possible Pay"]);
});

test.each([
  ["other.json", { resourceSpans: [] }],
  ["notes.txt", "a: b: c\n\u0001"],
  ["other.mjs", "export default 42;"],
])("%s exits 2, and the kinds that are read are listed", async (name, content) => {
  const { code, json } = await project({ [name]: content }).cli(["check", name, "--json"]);
  expect([code, json.problems[0].code]).toEqual([2, "FILE_KIND"]);
  expect(json.problems[0].remedy).toMatch(/n8n.*LangGraph.*XState.*model/);
});

test.each([
  ["is cut short", refund.slice(0, 300), /w\.json:\d+:\d+: This is not valid JSON/],
  [
    "names a node that is not there",
    refund.replace('"node": "Reply"', '"node": "Replay"'),
    /w\.json:49:.*"Replay".*Did you mean "Reply"/s,
  ],
  ["has too many nodes", { nodes: Array(2001).fill(0), connections: {} }, /more than 2,000 nodes/],
])("a workflow that %s exits 2 with the cause", async (_, content, message) => {
  const { code, stderr } = await project({ "w.json": content }).cli(["check", "w.json"]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});
