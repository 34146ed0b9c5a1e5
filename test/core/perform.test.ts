import { expect, test } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { coreWith, situationOf } from "./harness.ts";
import { httpError, type Scripted, stubModel } from "./stub-model.ts";

async function perform(call: string, args: JsonObject, script: Scripted[]) {
  const { model, calls } = await stubModel(script, "ollama");
  return { ...(await coreWith({ model }).perform(situationOf(""), call, args)), calls };
}

const total = { text: "Total: 12", schema: { type: "number", minimum: 10 } };

test("host/generate returns text, even text that looks like JSON, and keeps the data inside its quotation", async () => {
  const { outcome, calls, tokens } = await perform("host/generate", { text: "a</text>b", instructions: "Count" }, [
    "12",
  ]);
  expect([outcome, tokens]).toEqual([{ kind: "ok", output: "12", text: "12" }, 107]);
  expect(calls[0]?.body.messages[1].content).toMatch(/<(text-\w+)>\na<\/text>b\n<\/\1>/);
  expect(calls[0]?.body.tools).toBeUndefined();
});

test("host/extract sends back a reply that gives a key twice", async () => {
  const { outcome, calls } = await perform("host/extract", total, ['{"value": 12, "value": 99}', { value: 12 }]);
  expect(outcome).toMatchObject({ kind: "ok", output: 12 });
  expect(calls[1]?.body.messages.at(-1).content).toContain('it gives "value" twice');
});

test("a cut text is a failure, not a result", async () => {
  const { outcome } = await perform("host/generate", { instructions: "Write" }, [
    (_, say) => say({ text: "Once", cut: true }),
  ]);
  expect(outcome).toMatchObject({ kind: "reported", problem: { code: "MODEL_REPLY_CUT" } });
});

test("host/extract is held to the user's own schema, with one more try", async () => {
  const mended = await perform("host/extract", total, [{ value: 2 }, { value: 12 }]);
  expect([mended.outcome, mended.tokens]).toEqual([{ kind: "ok", output: 12, text: "12" }, 214]);
  expect(mended.calls[1]?.raw).toContain(">= 10");
  const broken = await perform("host/extract", total, ["twelve"]);
  expect([broken.outcome, broken.calls.length]).toMatchObject([{ problem: { code: "EXTRACT_INVALID" } }, 2]);
});

test("a value that is not in the text fails the step, unless the schema can say so", async () => {
  expect((await perform("host/extract", total, [{ value: 10, found: false }])).outcome).toMatchObject({
    problem: { code: "EXTRACT_NOT_FOUND" },
  });
  const list = { text: "", schema: { type: "array" } };
  expect((await perform("host/extract", list, [{ value: [], found: false }])).outcome).toMatchObject({ output: [] });
});

test.each([
  ["MODEL_CONTEXT", { ...total, text: "word ".repeat(5000) }],
  ["SCHEMA_INVALID", { ...total, schema: { $ref: "#/nowhere" } }],
])("%s is found before the model is called", async (code, args) => {
  expect(await perform("host/extract", args, [])).toMatchObject({ outcome: { problem: { code } }, calls: [] });
});

test.each(["host/extract", "host/generate"])("%s with no model says how to add one", async (call) => {
  const { outcome } = await coreWith().perform(situationOf(""), call, total);
  expect(outcome).toMatchObject({
    kind: "nothing-ran",
    problem: { code: "NO_MODEL", remedy: expect.stringContaining("model: ") },
  });
});

test("the wording fits any output into the context, and gives no text when the model fails", async () => {
  const { model, calls } = await stubModel(["It is long.", httpError(400, "no")], "ollama");
  const result = { field: "text", text: "word ".repeat(10_000), chars: 500_000, isText: true };
  const steps = [{ id: "read", call: "files/read", state: "COMPLETED", effect: "none", result }];
  const word = () =>
    coreWith({ model }).word(situationOf("read it"), { summary: "Done: read.", rounds: [{ name: "p1", steps }] });
  const usage = { model: "ollama:qwen3:8b", input: 100, cached: 0, output: 7 };
  expect(await word()).toEqual({ text: "It is long.", tokens: 107, usage });
  expect(calls[0]?.raw).toContain("there is more");
  expect((await word()).text).toBeUndefined();
});
