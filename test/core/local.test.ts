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
  ["write hi to art/a.md", [make("art"), write("art/a.md", "${{ steps.d.text }}\nhi")], { content: "hi" }],
  [
    "sum up a.md",
    [read("a.md"), step("g", "host/generate", { instructions: "Sum up" })],
    { text: "${{ steps.r.text }}" },
  ],
  ["write 'something' to file.txt", [write("file.txt", "something")], { path: "file.txt" }],
  ["move in/a.md to the folder old", [move("in/a.md", "old/in/a.md")], { destination: "old/a.md" }],
  ["show in/a.md", [read("in/in/a.md")], { path: "in/a.md" }],
  ["put a.md in art, which is to be made", [move("a.md", "art"), make("art")], { destination: "art/a.md" }],
  ["rename logs to old and start logs again", [move("logs", "old"), make("logs")], { path: "logs" }],
  ["move a.md to b.md, and put hi in a fresh one", [move("a.md", "b.md"), write("b.md", "hi")], { path: "a.md" }],
  ["make a folder called new", [make("new")], { path: "new" }],
])("%j: %j ends with %j", async (request, steps, args) => {
  const { plan } = proposalOf((await planned(request, steps)).reply);
  expect(Object.values(plan.steps).at(-1)?.with).toMatchObject(args);
});

test.each<[string, object[]]>([
  ["make a new folder", [make("new_folder")]],
  ["make a new folder", [make("new folder")]],
  ["move a.md somewhere else", [move("a.md", "somewhere else")]],
  ["make a new folder", [make("new")]],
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
  ["Print a.md on paper", tools, "can print"],
  ["Remind me what is in a.md", tools, undefined],
  ["Permanently delete a.md", tools, "can delete"],
  ["Print a.md", tools, undefined],
  ['Write "milk, and send it" to email.txt', tools, undefined],
])("%j is followed by a hint only if no capability mentions its action", async (request, offered, hint) => {
  const { task } = await planned(request, [], offered);
  expect(/can \w+( or \w+)*/.exec(task)?.[0]).toBe(hint);
});

test("the example nearest to the request comes just before it", async () => {
  const { call } = await planned("Put the first 9 lines of a.md in b.md", []);
  expect(call?.body.messages.at(-2).content).toContain('"head":');
});

test("a plan that leaves out a file of the request is sent back, but only once", async () => {
  const { model } = await stubModel([draft(read("one.md"))], "ollama");
  const replyAfter = (repairs) =>
    drive(coreWith({ model }), "copy one.md to two.md", { catalogue: catalogueOf(tools), history: { repairs } });
  const first = await replyAfter([]);
  expect(first).toMatchObject({ kind: "invalid", problems: [{ cause: expect.stringContaining("two.md") }] });
  expect((await replyAfter([first])).kind).toBe("plan");
});

const callsOf = async (request: string, steps: object[]) =>
  Object.values(proposalOf((await planned(request, steps)).reply).plan.steps).map(({ call, with: args }) => [
    call.replace("fs/", ""),
    ...Object.values(args ?? {}),
  ]);

test.each<[string, string, object, unknown[][]]>([
  [
    "copy a.md into the folder old",
    "copy_file",
    { source: "a.md", destination: "old" },
    [
      ["read_text_file", "a.md"],
      ["write_file", "old/a.md", "${{ steps.s_1.text }}"],
    ],
  ],
  ["call in/a.md b.md", "rename", { path: "in/a.md", new_name: "b.md" }, [["move_file", "in/a.md", "in/b.md"]]],
  [
    "drop the line tea from a.md",
    "remove_line",
    { path: "a.md", line: "tea" },
    [["edit_file", "a.md", [{ oldText: "tea\n", newText: "" }]]],
  ],
  [
    "shorten a.md and save it as b.md",
    "summarise_file",
    { path: "a.md", instructions: "Shorten it and save it as b.md" },
    [
      ["read_text_file", "a.md"],
      ["host/generate", "${{ steps.s_1.text }}", "Shorten it"],
      ["write_file", "b.md", "${{ steps.s_2.text }}"],
    ],
  ],
  [
    "move in/a.md to in/old, a new folder",
    "fs/move_file",
    { source: "in/a.md", destination: "in/old/a.md" },
    [
      ["create_directory", "in/old"],
      ["move_file", "in/a.md", "in/old/a.md"],
    ],
  ],
  [
    "move a.md to the folder old",
    "fs/move_file",
    { source: "a.md", destination: "old/a.md" },
    [["move_file", "a.md", "old/a.md"]],
  ],
])("%j: %s %j is spelled out", async (request, call, args, calls) => {
  expect(await callsOf(request, [step("s", call, args)])).toEqual(calls);
});

test.each([
  ["add my number to a.md", "my number", "question"],
  ["add a number to a.md", "555 0100", "question"],
  ['add "my number" to a.md', "my number", "plan"],
  ["add New York to a.md", "New York", "plan"],
  ["add new socks to a.md\nnew socks", "new socks", "plan"],
  ["add green tea to a.md", "green tea", "plan"],
])("%j with the line %j is a %s", async (request, line, kind) => {
  expect((await planned(request, [step("s", "append_line", { path: "a.md", line })])).reply.kind).toBe(kind);
});

test("a shorthand without its arguments is sent back", async () => {
  const { model } = await stubModel([draft(step("s", "copy_file", { source: "a.md" }))], "ollama");
  const history = { repairs: [] };
  expect((await drive(coreWith({ model }), "copy a.md", { catalogue: catalogueOf(tools), history })).kind).toBe(
    "invalid",
  );
});

test.each(["${{ steps.d.text }}", "This is a poem."])("a plan that writes %j unasked is sent back", async (content) => {
  const { model } = await stubModel([draft(make("art"), write("art/a.md", content))], "ollama");
  const history = { repairs: [] };
  const reply = await drive(coreWith({ model }), "put a.md in art", { catalogue: catalogueOf(tools), history });
  expect(reply).toMatchObject({
    kind: "invalid",
    problems: [{ cause: expect.stringContaining("does not give the text") }],
  });
});
