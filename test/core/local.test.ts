// What is done for a model under Ollama, whose replies here are the slips that a small one makes.
import { expect, test } from "vitest";
import { capability, catalogueOf, coreWith, draft, drive, proposalOf, step } from "./harness.ts";
import { type ProviderName, stubModel } from "./stub-model.ts";

const text = { type: "string" };
const path = { path: text };
const tools = [
  capability("fs/read_text_file", "read", path),
  capability("fs/list_directory", "read", path),
  capability("fs/search_files", "read", { path: text, pattern: text }),
  capability("fs/write_file", "idempotent", { path: text, content: text }),
  capability("fs/edit_file", "write", { path: text, edits: { type: "array" } }),
  capability("fs/create_directory", "idempotent", path),
  capability("fs/move_file", "write", { source: text, destination: text }),
];

async function planned(request: string, steps: object[], offered = tools, provider: ProviderName = "ollama") {
  const { model, calls } = await stubModel([draft(...steps)], provider);
  const reply = await drive(coreWith({ model }), request, { catalogue: catalogueOf(offered) });
  return { reply, call: calls[0], task: calls[0]?.body.messages.at(-1).content };
}

const read = (path: string) => step("r", "fs/read_text_file", { path });
const write = (path: string, content = "${{ steps.r.text }}") => step("w", "fs/write_file", { path, content });
const move = (source: string, destination: string) => step("m", "fs/move_file", { source, destination });
const make = (path: string) => step("d", "fs/create_directory", { path });

test.each<[string, object[], object]>([
  ["show todo.txt", [read("Todo.txt")], { path: "todo.txt" }],
  ["show todo.txt", [read("/path/to/todo.txt")], { path: "todo.txt" }],
  ["show /etc/hosts", [read("/etc/hosts")], { path: "/etc/hosts" }],
  ["move a.md to the old folder", [move("a.md", "old")], { destination: "old/a.md" }],
  ["rename a.md to README", [move("a.md", "README")], { destination: "README" }],
  ["rename the folder src to lib", [move("src", "lib")], { destination: "lib" }],
  ["make art and put a.md there", [make("art"), move("a.md", "${{ steps.d.text }}")], { destination: "art/a.md" }],
  ["copy a.md into the folder old", [read("a.md"), write("old")], { path: "old/a.md" }],
  ["copy a.md to b.md", [read("a.md"), write("b.md", "${{ steps.w.text }}")], { content: "${{ steps.r.text }}" }],
  ["write 'something' to file.txt", [write("file.txt", "something")], { path: "file.txt" }],
  ["make a folder called new", [make("new")], { path: "new" }],
])("%j: %j ends with %j", async (request, steps, args) => {
  const { plan } = proposalOf((await planned(request, steps)).reply);
  expect(Object.values(plan.steps).at(-1)?.with).toMatchObject(args);
});

test.each<[string, object[]]>([
  ["make a new folder", [make("new_folder")]],
  ["make a new folder", [make("new folder")]],
  ["open the file", [read("file.txt")]],
  ["open it", [read("docs/faq.md")]],
  ["write something in a.md", [write("a.md", "something")]],
])("%j: %j becomes a question", async (request, steps) => {
  expect((await planned(request, steps)).reply.kind).toBe("question");
});

test("a hosted model's paths are left as written, and it may guess at one to read", async () => {
  const { reply } = await planned("what does the readme say?", [read("README.md")], tools, "anthropic");
  expect(proposalOf(reply).plan.steps.r?.with).toEqual({ path: "README.md" });
});

test("the examples call the file tools only where all of them are offered", async () => {
  const examplesOf = async (offered) =>
    JSON.stringify((await planned("hi", [], offered)).call?.body.messages.slice(1, -1));
  expect(await examplesOf(tools)).toContain("fs/move_file");
  expect(await examplesOf(tools.slice(1))).not.toContain("fs/");
});

test("the grammar lets text hold references to what exists, and no made-up variable", async () => {
  const { $defs } = (await planned("hi", [])).call.schema;
  const fits = (position: string, name: string, value: string): boolean => {
    const call = $defs[position].properties.call.anyOf.find((one) => one.properties.name.const === "fs/write_file");
    return new RegExp(call.properties.arguments.properties[name].pattern).test(JSON.stringify(value).slice(1, -1));
  };
  expect(fits("later", "content", '${{ steps.a.text }}\n"café" costs $5 or 5$')).toBe(true);
  expect(fits("later", "path", "docs/${{ item }}")).toBe(true);
  expect(fits("later", "path", "${{ home }}/a.md")).toBe(false);
  expect(fits("first", "path", "${{ steps.a.text }}")).toBe(false);
});

test.each([
  ["Upload a.md and then delete it", tools, "can upload or delete"],
  ["Delete a.md", [...tools, capability("fs/removeFile", "write", path)], undefined],
  ["Delete a.md", [...tools, capability("sh/run_command", "write", path)], undefined],
  ['Write "milk, and send it" to email.txt', tools, undefined],
])("%j is followed by a hint only if no capability mentions its action", async (request, offered, hint) => {
  const { task } = await planned(request, [], offered);
  expect(/can \w+( or \w+)*/.exec(task)?.[0]).toBe(hint);
});
