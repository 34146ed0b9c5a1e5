import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addEntity, removeEntity } from "../../src/config/edit.ts";
import { project } from "../support/cli.ts";
import { problemsOf } from "./scratch.ts";

function config(text: string | Buffer): string {
  const file = join(project().dir, "hostproof.yaml");
  writeFileSync(file, text);
  return file;
}

const add = (file: string): void => addEntity(file, "mcpServers", "b", { command: "node", args: ["b.js", "${UNSET}"] });
const entry = (indent: string): string =>
  `${indent}b:\n${indent}  command: node\n${indent}  args: [b.js, "\${UNSET}"]\n`;
const flow = '"b": {"command":"node","args":["b.js","${UNSET}"]}';

test.each<[before: string, after: string]>([
  ["", `mcpServers:\n${entry("  ")}`],
  ["name:   x   # mine", `name:   x   # mine\nmcpServers:\n${entry("  ")}`],
  ["mcpServers:\n  # none\n\nname: x\n", `mcpServers:\n${entry("  ")}  # none\n\nname: x\n`],
  ["mcpServers: {}  # none\n", `mcpServers:  # none\n${entry("  ")}`],
  [
    "mcpServers:\n    a:\n        command:  x   # why\n\n# Rules\npolicy: [ ]\n",
    `mcpServers:\n    a:\n        command:  x   # why\n${entry("    ")}\n# Rules\npolicy: [ ]\n`,
  ],
  [
    "mcpServers:\n  a:\n    description: |\n      text\nname: x\n",
    `mcpServers:\n  a:\n    description: |\n      text\n${entry("  ")}name: x\n`,
  ],
  ["mcpServers: { a: { command: x } }\n", `mcpServers: { a: { command: x }, ${flow} }\n`],
  [
    '{\n  "mcpServers": {\n    "a": {"command": "x"}\n  }\n}\n',
    `{\n  "mcpServers": {\n    "a": {"command": "x"},\n    ${flow}\n  }\n}\n`,
  ],
])("adds to %j", (before, after) => {
  const file = config(before);
  add(file);
  expect(readFileSync(file, "utf8")).toBe(after);
});

test.each<[before: string, after: string]>([
  [
    "agents:\n  # first\n  b:\n    url: x  # own\n  # next\n  c: { url: y }\n",
    "agents:\n  # first\n  # next\n  c: { url: y }\n",
  ],
  ["apis:\n  b: { proto: x }\nname:  x\n", "apis:\nname:  x\n"],
  ["agents: { a: { url: x }, b: { url: y } }\n", "agents: { a: { url: x } }\n"],
  ["agents: { b: { url: y }, c: { url: x } }\n", "agents: { c: { url: x } }\n"],
  [
    "agents:\n  b: { url: y }\ncapabilities:\n  b/*: { effect: read }\n  bb/x: {}\n",
    "agents:\ncapabilities:\n  bb/x: {}\n",
  ],
])("removes from %j", (before, after) => {
  const file = config(before);
  removeEntity(file, "b");
  expect(readFileSync(file, "utf8")).toBe(after);
});

test.each(["utf8", "utf16le"] as const)("keeps a BOM, CRLF and %s", (encoding) => {
  const before = Buffer.from("\uFEFF# café\r\nmcpServers:\r\n  a: { command: x }\r\n", encoding);
  const file = config(before);
  add(file);
  expect(readFileSync(file, encoding)).toContain("  b:\r\n");
  removeEntity(file, "b");
  expect(readFileSync(file)).toEqual(before);
});

test.each<[string, string, (file: string) => void]>([
  ["CONFIG_NAME_DUPLICATE", "agents:\n  b: { url: x }\n", add],
  ["CONFIG_NAME_RESERVED", "", (file) => addEntity(file, "agents", "user", { url: "http://a" })],
  ["CONFIG_URL", "", (file) => addEntity(file, "agents", "a", { url: "a" })],
  ["FILE_SYNTAX", "a: [", add],
  ["CONFIG_EDIT", "mcpServers: [a]\n", add],
  ["CONFIG_EDIT", "agents:\n  b: &same { url: x }\n  c: *same\n", (file) => removeEntity(file, "b")],
  ["CONFIG_ENTITY_UNKNOWN", "agents:\n  bank: { url: x }\n", (file) => removeEntity(file, "bnak")],
  [
    "CONFIG_ENTITY_IN_USE",
    "agents:\n  b: { url: x }\npolicy:\n  - { call: b/x, deny: true }\n",
    (file) => removeEntity(file, "b"),
  ],
])("%s leaves the file as it was", async (code, before, change) => {
  const file = config(before);
  expect(await problemsOf(() => change(file))).toMatchObject([{ code }]);
  expect(readFileSync(file, "utf8")).toBe(before);
  expect(readdirSync(join(file, ".."))).toEqual(["hostproof.yaml"]);
});

test("a lock that a dead process left is taken over", () => {
  const file = config("");
  writeFileSync(`${file}.editing`, "");
  utimesSync(`${file}.editing`, 0, 0);
  add(file);
  expect(readFileSync(file, "utf8")).toContain("b.js");
});
