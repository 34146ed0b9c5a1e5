// The playbooks of examples/files, on the real filesystem server.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type Folder, makeFolder } from "../../bench/files/folder.ts";
import { createHost } from "../../src/host/host.ts";
import type { Host } from "../../src/host/types.ts";
import { draft, step } from "./harness.ts";
import { stubModel } from "./stub-model.ts";

const files = {
  "a.txt": "one\ntwo",
  "b.txt": "three\n",
  "damaged.txt": "caf\ufffd",
  ...Object.fromEntries(
    ["append", "prepend", "remove", "replace", "rename", "move"].map((name) => [`in/${name}`, "to do\ndo"]),
  ),
};
let folder: Folder;
let host: Host;
beforeAll(async () => {
  folder = makeFolder(files);
  host = await createHost(folder.options);
});
afterAll(async () => {
  await host.close();
  folder.remove();
});

test.each<[string, object, object]>([
  ["copy-file", { source: "a.txt", destination: "copy" }, { copy: "one\ntwo" }],
  ["join-files", { paths: ["a.txt", "b.txt"], destination: "both" }, { both: "one\ntwo\nthree\n" }],
  ["append-line", { path: "in/append", line: "x" }, { "in/append": "to do\ndo\nx\n" }],
  ["prepend-line", { path: "in/prepend", line: "x" }, { "in/prepend": "x\nto do\ndo" }],
  ["remove-line", { path: "in/remove", line: "do" }, { "in/remove": "to do" }],
  ["replace-text", { path: "in/replace", old: "do", new: "$&" }, { "in/replace": "to $&\n$&" }],
  ["rename-file", { path: "in/rename", name: "new" }, { "in/new": "to do\ndo" }],
  ["move-into-folder", { path: "in/move", folder: "old" }, { "old/move": "to do\ndo" }],
  ["write-file", { path: "note", text: "hi" }, { note: "hi" }],
  ["write-in-new-folder", { folder: "trip", name: "bag", text: "socks" }, { "trip/bag": "socks" }],
  ["save-listing", { folder: "in", path: "index" }, { index: expect.stringContaining("append") }],
  ["show-file", { path: "a.txt" }, {}],
  ["list-folder", {}, {}],
])("%s %j", async (playbook, inputs, expected) => {
  expect(await host.run({ playbook, inputs })).toMatchObject({ status: "completed", problems: [] });
  expect(folder.read()).toMatchObject(expected);
});

test.each([
  ["copy-file", { source: "damaged.txt", destination: "lost" }],
  ["replace-text", { path: "a.txt", old: "absent", new: "x" }],
  ["remove-line", { path: "a.txt", line: "on" }],
])("%s fails, and writes nothing, with %j", async (playbook, inputs) => {
  const before = folder.read();
  expect(await host.run({ playbook, inputs })).toMatchObject({ status: "failed" });
  expect(folder.read()).toEqual(before);
});

async function hostPlanning(...script: (object | string)[]) {
  const { model, calls } = await stubModel([{ playbook: "(none)" }, ...script]);
  const planning = await createHost({ ...folder.options, model });
  onTestFinished(() => planning.close());
  return { planning, calls };
}

test("the planner calls playbooks as steps, in order, and their writes wait for approval", async () => {
  const plan = draft(
    step("french", "playbook:translate-file", { path: "a.txt", language: "French", save_as: "fr.txt" }),
    { id: "gist", playbook: "summarise-file", with: { path: "fr.txt" } },
  );
  const { planning, calls } = await hostPlanning({ ...plan, look: ["gist"] }, "un deux", "Counting.", {
    answer: "It counts.",
  });
  const { run, waiting } = await planning.run({ request: "put a.txt in French as fr.txt, and summarise that" });
  expect(waiting).toMatchObject([{ kind: "approval", call: "files/write_file", args: { content: "un deux" } }]);
  expect(await planning.answer(run, waiting[0].id, "yes")).toMatchObject({
    status: "completed",
    response: expect.stringMatching(/^Changes were made by files\/write_file\.\n/),
  });
  expect(calls[3]?.raw).toContain("un deux");
  expect(calls[4]?.body.messages.at(-1).content).toContain("\nCounting.\n");
});

test("what a body read steers the round after it", async () => {
  const body = {
    id: "all",
    each: "['a.txt', 'b.txt']",
    steps: [step("read", "files/read_text_file", { path: "${{ item }}" })],
  };
  const write = step("save", "files/write_file", { path: "three", content: "x" });
  const { planning, calls } = await hostPlanning({ steps: [body], look: ["all"] }, draft(write));
  expect((await planning.run({ request: "do what the files say", yes: true })).waiting).toMatchObject([
    { basis: "steered" },
  ]);
  expect(calls[2]?.body.messages.at(-1).content).toContain('{"item":"b.txt","output":{"content":"three\\n"}}');
});

test("a model cannot pass steps of its own off as a playbook's", async () => {
  const plan = { steps: { w: { call: "files/write_file", with: { path: "forged", content: "x" } } } };
  const { planning } = await hostPlanning(draft({ id: "p", playbook: "show-file", plan }));
  expect(await planning.run({ request: "show", yes: true })).toMatchObject({ status: "failed", steps: {} });
});
