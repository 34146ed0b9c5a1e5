import { expect, onTestFinished, test } from "vitest";
import { files } from "../../bench/files/development.ts";
import { makeFolder } from "../../bench/files/folder.ts";
import { settingsFrom } from "../../src/config/load.ts";
import { openHost } from "../../src/host/host.ts";
import { loadEntries } from "../../src/orchestrator/reading.ts";

const model = process.env.TEST_MODEL;
if (!model || !process.env.OLLAMA_HOST) throw new Error("This suite needs a model: run it with .ci/run model.");

// Even at temperature 0 another CPU may round its way to another token, and this model is weak. So one easy job, like
// one of the prompt's examples, is put in three wordings, by a user who has just the two tools that it takes. One of
// them must work. This shows that the path to a real model works: bench/files measures the model.
const user = "clerk";
const users = { [user]: { scopes: ["files/read_text_file", "files/write_file"] } };
// Left to itself it misspells the reference to the read's result, so the wordings give that too.
const wordings = [
  "Read app.conf, then write ${{ steps.read.text }} to app.bak",
  "Read the file app.conf and write the file app.bak with the content ${{ steps.read.text }}",
  "Read app.conf, then write its text, which is steps.read.text, to app.bak",
];

async function attempt(request: string) {
  const folder = makeFolder(files);
  const host = await openHost(
    await settingsFrom({
      ...folder.options,
      model,
      users,
      limits: { modelTimeout: "20m", repairs: 1, replans: 0, rounds: 2 },
    }),
  );
  onTestFinished(async () => {
    await host.close();
    folder.remove();
  });
  const before = folder.read();
  const waiting = await host.run({ request, user, noPlaybooks: true });
  expect(folder.read(), "Nothing is written before an approval.").toEqual(before);
  const [wait, ...more] = waiting.waiting;
  const isRight = wait?.args?.path === "app.bak" && wait.args.content === files["app.conf"] && more.length === 0;
  const drafts = (await loadEntries(host.runner.journals, waiting.run)).flatMap(({ facts }) => facts?.draft ?? []);
  console.log(request, drafts, waiting.problems);
  if (!isRight) return undefined;
  const run = await host.answer(waiting.run, wait.id, "yes", { user });
  return run.status === "completed" ? { run, wait, before, after: folder.read() } : undefined;
}

test("a real model plans a request with no playbook, and data passes from a read to an approved write", async () => {
  let done: Awaited<ReturnType<typeof attempt>>;
  for (const request of wordings) done ??= await attempt(request);
  if (!done) throw new Error("The model planned none of the wordings rightly. Its plans are printed above.");

  const { run, wait, before, after } = done;
  expect(after).toEqual({ ...before, "app.bak": files["app.conf"] });
  expect(wait).toMatchObject({ kind: "approval", call: "files/write_file" });
  expect(wait.origins?.content).toContainEqual(expect.stringMatching(/^files\/read_/));
  expect(run).toMatchObject({ plannedBy: "model", planner: model });
  expect(run.response).toContain(run.summary);
  expect(run.tokens).toBeGreaterThan(1000);
  expect(run.properties.filter(({ verdict }) => verdict === "violated")).toEqual([]);
}, 3_600_000);
