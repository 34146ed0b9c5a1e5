import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Secrets } from "../../src/common/secrets.ts";
import { ollamaUrl } from "../../src/core/model/ollama.ts";
import { capability, catalogueOf, coreWith, draft, drive, proposalOf, situationOf, step } from "./harness.ts";
import { httpError, providers, type Scripted, stubKey, stubModel } from "./stub-model.ts";

const balance = draft(step("b", "bank/balance"));
const failure = (code: string) => ({ kind: "failed", problems: [{ code }] });

const awkward = capability(
  "odd/a.b",
  "read",
  {},
  {
    inputSchema: {
      type: "object",
      properties: {
        tree: { $ref: "#/$defs/Tree" },
        pick: { oneOf: [{ type: "string" }, { type: "array", uniqueItems: true }] },
        map: { type: "object" },
      },
      $defs: {
        Tree: {
          type: "object",
          properties: { kids: { type: "array", items: { anyOf: [{ $ref: "#/$defs/Tree" }, { type: "null" }] } } },
        },
      },
    },
  },
);

describe.each(providers)("%s", (provider) => {
  async function ask(script: Scripted[], signal = new AbortController().signal) {
    const { model, calls } = await stubModel(script, provider);
    return { calls, reply: await drive(coreWith({ model }), { request: "my balance?", signal }) };
  }

  test("takes the planner's schema whatever the tools' schemas are, with a token limit and no noise on stdout", async () => {
    const info = vi.spyOn(console, "info");
    onTestFinished(() => info.mockRestore());
    const { model, calls } = await stubModel([draft(step("a", "odd/a.b"))], provider);
    const reply = await drive(coreWith({ model }), "do it", { catalogue: catalogueOf([awkward]) });
    expect(calls).toMatchObject([{ complaints: [], schema: expect.any(Object), limit: expect.any(Number) }]);
    expect(reply).toMatchObject({ kind: "plan", tokens: 107 });
    expect(info).not.toHaveBeenCalled();
  });

  test.each([
    [{ type: "array", items: { type: "string" }, uniqueItems: true }, ["a"]],
    [{ type: "object", properties: { n: { type: "integer", minimum: 1 } }, required: ["n"] }, { n: 2 }],
    [
      { type: "object", properties: { n: { oneOf: [{ type: "number" }, { type: "string" }] }, m: { type: "object" } } },
      { n: 2 },
    ],
  ])("extracts to %j", async (schema, value) => {
    const { model, calls } = await stubModel([{ value, found: true }], provider);
    const { outcome } = await coreWith({ model }).perform(
      situationOf(""),
      "host/extract",
      JSON.parse(JSON.stringify({ text: "a 2", schema })),
    );
    expect(outcome).toMatchObject({ kind: "ok", output: value });
    expect(calls).toMatchObject([{ complaints: [] }]);
  });

  test.each([
    [401, "MODEL_KEY_REFUSED", 1],
    [404, "MODEL_UNKNOWN", 1],
    [400, "MODEL_REFUSED", 1],
    [429, "MODEL_BUSY", 6],
    [500, "MODEL_DOWN", 6],
  ])("HTTP %i is %s", async (status, code, tries) => {
    const { reply, calls } = await ask([httpError(status, "it says no")]);
    expect(reply).toMatchObject({ kind: "failed", problems: [{ code, cause: expect.stringContaining("it says no") }] });
    expect(calls).toHaveLength(tries);
  });

  test("a reply that is not the API's is nonsense", async () => {
    expect((await ask([(response: ServerResponse) => response.end("<html>")])).reply).toMatchObject(
      failure("MODEL_NONSENSE"),
    );
  });

  test("a reply cut at the token limit is sent back, even if it parses", async () => {
    const { reply } = await ask([(_, say) => say({ text: JSON.stringify(balance), cut: true })]);
    expect(reply).toMatchObject({ kind: "invalid", problems: [{ code: "MODEL_REPLY_CUT" }] });
  });

  test("silence ends with the caller's signal", async () => {
    const stop = new AbortController();
    expect((await ask([() => stop.abort()], stop.signal)).reply).toMatchObject(failure("MODEL_SILENT"));
  });
});

test.each([
  ["openai", "OPENAI_API_KEY"],
  ["anthropic", "ANTHROPIC_API_KEY"],
  ["google", "GOOGLE_GENERATIVE_AI_API_KEY"],
] as const)("%s without a key names %s", async (provider, variable) => {
  const { model, calls } = await stubModel([balance], provider);
  vi.stubEnv(variable, "");
  expect(await drive(coreWith({ model }), "hi")).toMatchObject({
    problems: [{ code: "MODEL_KEY_MISSING", cause: expect.stringContaining(variable) }],
  });
  expect(calls).toEqual([]);
});

test.each(["gpt-5", "opneai:gpt-5", "ollama:", "constructor:x"])("%j is no model", async (model) => {
  await stubModel([]);
  expect(await drive(coreWith({ model }), "hi")).toMatchObject(failure("MODEL_SETTING"));
});

test.each([
  [undefined, "http://127.0.0.1:11434"],
  ["0.0.0.0", "http://127.0.0.1:11434"],
  [":9", "http://127.0.0.1:9"],
  ["[::1]:80", "http://[::1]"],
  ["https://models.example/ollama/", "https://models.example/ollama"],
])("OLLAMA_HOST %j is %s", (setting, url) => expect(ollamaUrl(setting)).toBe(url));

test("a server that drops every connection is down", async () => {
  const server = createServer((socket) => socket.once("data", () => socket.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  expect(await drive(coreWith({ model: { url, name: "gone" } }), "hi")).toMatchObject(failure("MODEL_DOWN"));
});

test("a passing 500 is tried again", async () => {
  const { model } = await stubModel([httpError(500, "oops"), balance]);
  expect((await drive(coreWith({ model }), "hi")).kind).toBe("plan");
});

test("a redirect is not followed", async () => {
  const { model, calls } = await stubModel([
    (response: ServerResponse) => response.writeHead(307, { location: "/v1/chat/completions" }).end(),
  ]);
  expect((await drive(coreWith({ model }), "hi")).kind).toBe("failed");
  expect(calls).toHaveLength(1);
});

test("a server that takes no schema is asked without, and may think aloud and fence its reply", async () => {
  const chatty = `<think>{ hm }</think>Here:\n\`\`\`json\n${JSON.stringify(balance)}\n\`\`\``;
  const { model, calls } = await stubModel([httpError(400, "response_format is unsupported"), chatty]);
  expect(proposalOf(await drive(coreWith({ model }), "hi")).plan.steps).toEqual({ b: { call: "bank/balance" } });
  expect(calls.map(({ schema }) => Boolean(schema))).toEqual([true, false]);
});

test.each([4096, 300])("a prompt that the server cut to %i tokens is reported", async (inputTokens) => {
  const { model } = await stubModel([(_, say) => say({ text: JSON.stringify(balance), inputTokens })], "ollama");
  expect(await drive(coreWith({ model }), "hi")).toMatchObject({
    problems: [{ code: "MODEL_PROMPT_CUT", remedy: expect.stringContaining("OLLAMA_CONTEXT_LENGTH") }],
  });
});

test("the tokens left cap the reply, and too few stop the call", async () => {
  const { model, calls } = await stubModel([balance]);
  expect(await drive(coreWith({ model }), { request: "hi", tokensLeft: 500 })).toMatchObject(failure("LIMIT_TOKENS"));
  await drive(coreWith({ model }), { request: "hi", tokensLeft: 4000 });
  expect(calls).toHaveLength(1);
  expect(calls[0]?.limit).toBeLessThan(3000);
});

test("secrets reach neither a prompt nor a problem", async () => {
  const secret = 'pa"ss-of-the-bank';
  const secrets = new Secrets();
  secrets.add(secret);
  const { model, calls } = await stubModel([httpError(400, `bad key ${stubKey}`)]);
  const core = coreWith({ model, secrets });
  const leaky = catalogueOf([capability("a/b", "read", { x: { enum: [secret] } }, { description: secret })]);
  const replies = [
    await drive(core, `use ${secret}`, { catalogue: leaky }),
    await core.perform(situationOf(""), "host/generate", { text: { secret }, instructions: "go" }),
    await core.word(situationOf(secret), { summary: secret, rounds: [] }),
  ];
  expect(calls.map(({ raw }) => raw.includes("[secret]") && !raw.includes("of-the-bank"))).toEqual([true, true, true]);
  expect(JSON.stringify(replies)).not.toContain(stubKey);
});
