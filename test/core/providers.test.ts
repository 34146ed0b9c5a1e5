// Each provider's own ways, played by a server on loopback. Every address and credential here is made up.
import type { ServerResponse } from "node:http";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Secrets } from "../../src/common/secrets.ts";
import { keyVariables } from "../../src/core/model/hosted.ts";
import { Model } from "../../src/core/model/model.ts";
import type { Prompt } from "../../src/core/model/types.ts";
import { createHost } from "../../src/index.ts";
import type { ModelOptions } from "../../src/plan/request.ts";
import { writeFiles } from "../http/certificates.ts";
import { json, type Seen, serve } from "../http/servers.ts";
import { project } from "../support/cli.ts";

afterEach(() => void vi.unstubAllEnvs());

const key = "made-up-key-0123456789";
const hello: Prompt = { system: "Translate to French.", messages: [{ role: "user", content: "hello" }] };

const replies = {
  chat: (content = "Bonjour", finish_reason: string | null = "stop") => ({
    choices: [{ message: { role: "assistant", content }, finish_reason }],
    usage: { prompt_tokens: 30, completion_tokens: 5 },
  }),
  responses: {
    id: "r",
    created_at: 1,
    model: "m",
    output: [
      {
        type: "message",
        id: "m",
        role: "assistant",
        content: [{ type: "output_text", text: "Bonjour", annotations: [] }],
      },
    ],
    usage: { input_tokens: 30, output_tokens: 5 },
  },
  claude: {
    type: "message",
    content: [{ type: "text", text: "Bonjour" }],
    stop_reason: "end_turn",
    usage: { input_tokens: 100, cache_read_input_tokens: 2000, cache_creation_input_tokens: 400, output_tokens: 50 },
  },
  gemini: (finishReason = "STOP") => ({
    candidates: [{ content: { role: "model", parts: [{ text: "Bonjour" }] }, finishReason }],
  }),
  converse: {
    output: { message: { role: "assistant", content: [{ text: "Bonjour" }] } },
    stopReason: "end_turn",
    usage: { inputTokens: 30, outputTokens: 5, totalTokens: 35 },
  },
};

// biome-ignore lint/suspicious/noExplicitAny: each provider's own wire format.
type Body = any;
type Answer = object | ((body: Body, response: ServerResponse, seen: Seen) => unknown);

/** Points every provider at one server. A `name` with no prefix is a compatible server's. */
async function provider(setting: ModelOptions, answer: Answer, timeoutMs?: number) {
  const bodyOf = ({ body }: Seen): Body => (body.startsWith("{") ? JSON.parse(body) : undefined);
  const { url, seen } = await serve((one, response) =>
    typeof answer === "function" ? answer(bodyOf(one), response, one) : json(response, answer),
  );
  const addresses = `OPENAI_BASE_URL ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL OLLAMA_HOST
    AZURE_OPENAI_ENDPOINT AWS_ENDPOINT_URL_BEDROCK_RUNTIME`;
  for (const name of addresses.split(/\s+/)) vi.stubEnv(name, url);
  for (const name of [...keyVariables, "AWS_ACCESS_KEY_ID"]) vi.stubEnv(name, key);
  vi.stubEnv("AWS_REGION", "eu-west-1");
  vi.stubEnv("OLLAMA_CONTEXT_LENGTH", undefined);
  const whole = setting.name.includes(":") ? setting : { ...setting, url };
  const open = () =>
    Model.open(whole, new Secrets(), { tokensLeft: 1e7, timeoutMs, signal: new AbortController().signal });
  const ask = async (prompt = hello) => (await open()).complete(prompt);
  return { url, seen, open, ask, bodies: () => seen.map(bodyOf) };
}

const bonjour = { ok: true, text: "Bonjour" };
const failed = (code: string, cause = "") => ({ ok: false, problem: { code, cause: expect.stringContaining(cause) } });
const refuse = (response: ServerResponse, message: string, status = 400, more = {}): void =>
  json(response, { error: { message, code: status, status: "ERROR", ...more } }, status);

test.each([
  ["openai:gpt-5", replies.responses, "/responses", { reasoning: { effort: "low" }, max_output_tokens: 9000 }],
  ["azure:mine", replies.responses, "/openai/v1/responses", { model: "mine", reasoning: { effort: "low" } }],
  ["anthropic:claude-opus-4-6", replies.claude, "/v1/messages", { output_config: { effort: "low" }, max_tokens: 9000 }],
  [
    "google:gemini-3-pro",
    replies.gemini(),
    "/v1beta/models/gemini-3-pro:generateContent",
    { generationConfig: { thinkingConfig: { thinkingLevel: "low" } } },
  ],
  [
    "vertex:gemini-2.5-pro",
    replies.gemini(),
    "/v1/publishers/google/models/gemini-2.5-pro:generateContent",
    { generationConfig: { thinkingConfig: { thinkingBudget: 1024 } } },
  ],
  [
    "bedrock:anthropic.claude-opus-4-6-v1:0",
    replies.converse,
    "/model/anthropic.claude-opus-4-6-v1%3A0/converse",
    { inferenceConfig: { maxTokens: 9000 }, system: [{}, { cachePoint: {} }] },
  ],
  ["qwen3", replies.chat(), "/chat/completions", { reasoning_effort: "low", max_tokens: 9000 }],
])("%s takes effort, replyTokens, headers and a key", async (name, reply, path, body) => {
  const apiKey = "made-up-key-of-the-setting";
  const { ask, seen, bodies } = await provider(
    { name, apiKey, effort: "low", replyTokens: 9000, headers: { "x-team": "ops" } },
    reply,
  );
  expect(await ask()).toEqual(bonjour);
  expect(seen).toMatchObject([{ url: path, headers: { "x-team": "ops" } }]);
  expect(JSON.stringify(seen[0]?.headers)).toContain(apiKey);
  expect(bodies()).toMatchObject([body]);
});

describe("credentials", () => {
  test("Bedrock signs with an access key, and marks no cache for a model that has none", async () => {
    const { ask, seen } = await provider({ name: "bedrock:meta.llama3" }, replies.converse);
    vi.stubEnv("AWS_BEARER_TOKEN_BEDROCK", undefined);
    expect(await ask()).toEqual(bonjour);
    expect(seen[0]?.headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=made-up.*\/eu-west-1\/bedrock\//);
    expect(seen[0]?.body).not.toContain("cachePoint");
  });

  test("Vertex signs in once with a credentials file, and serves Claude too", async () => {
    const { ask, url, seen } = await provider({ name: "vertex:claude-sonnet-4-5" }, (_, response, one) =>
      json(response, one.url === "/token" ? { access_token: "made-up-token", expires_in: 3600 } : replies.claude),
    );
    const credentials = {
      type: "external_account",
      audience: "made-up",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: `${url}/token`,
      credential_source: { file: writeFiles({ subject: "made-up-subject" }) },
    };
    vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", writeFiles({ "credentials.json": JSON.stringify(credentials) }));
    vi.stubEnv("GOOGLE_CLOUD_PROJECT", "acme");
    vi.stubEnv("GOOGLE_CLOUD_LOCATION", "europe-west1");
    expect([await ask(), await ask()]).toEqual([bonjour, bonjour]);
    const call = {
      url: "/v1/projects/acme/locations/europe-west1/publishers/anthropic/models/claude-sonnet-4-5:rawPredict",
      headers: { authorization: "Bearer made-up-token" },
    };
    expect(seen).toMatchObject([{ url: "/token" }, call, call]);
  });

  test.each([
    ["azure:mine", "AZURE_OPENAI_API_KEY"],
    ["bedrock:amazon.nova-pro", "AWS_ACCESS_KEY_ID"],
    ["vertex:gemini-3-pro", "GOOGLE_APPLICATION_CREDENTIALS"],
  ])("%s without any names %s, and asks nobody", async (name, variable) => {
    const { open, seen } = await provider({ name }, {});
    for (const unset of keyVariables) vi.stubEnv(unset, undefined);
    vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", `${writeFiles({ other: "" })}.gone`);
    const problems = [{ code: "MODEL_KEY_MISSING", remedy: expect.stringContaining(variable) }];
    await expect(open()).rejects.toMatchObject({ problems });
    expect(seen).toEqual([]);
  });

  test("a header's secret is sent, and is not in the journal", async () => {
    const { url, seen } = await provider({ name: "qwen3" }, replies.chat());
    const { dir, read } = project();
    const headers = { "x-gateway": "made-up-gateway-secret-42" };
    const host = await createHost({ root: dir, model: { url, name: "qwen3", headers } });
    const run = await host.run({
      plan: { steps: { g: { call: "host/generate", with: { text: "a", instructions: "b" } } } },
    });
    await host.close();
    expect(run.output).toBe("Bonjour");
    expect(seen).toMatchObject([{ headers }]);
    expect(read(".hostproof/journal.db")).toContain("Bonjour");
    expect(read(".hostproof/journal.db")).not.toContain("gateway-secret");
  });
});

test("Claude has room to think, caches the fixed parts, and is priced by kind of token", async () => {
  const price = { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 };
  const { open, bodies } = await provider({ name: "anthropic:claude-sonnet-4-5", price }, replies.claude);
  const model = await open();
  const tools = { role: "user", content: "the tools", cache: true } as const;
  await model.complete({ ...hello, messages: [tools, ...hello.messages] });
  const [{ system, messages, max_tokens }] = bodies();
  const marks = [...system, ...messages[0].content].map((part) => part.cache_control?.type);
  expect([marks, max_tokens, model.contextTokens]).toEqual([["ephemeral", "ephemeral", undefined], 32_000, 200_000]);
  const cost = expect.closeTo((300 + 600 + 1500 + 750) / 1e6, 9);
  expect(model.usage).toEqual({ model: "anthropic:claude-sonnet-4-5", input: 2500, output: 50, cached: 2000, cost });
});

describe("a reply", () => {
  test.each([
    ["Let me see.\n</think>\n\nBonjour", "hello", "Bonjour"],
    ["<think>Hm.</think>Bonjour", "hello", "Bonjour"],
    ["[THINK]Hm.[/THINK]Bonjour", "hello", "Bonjour"],
    ["<think>\nHm.\n</think>\nEnd with </think>", "hello", "End with </think>"],
    ["Hm.\n</think>\n\nBegin with <think>", "hello", "Begin with <think>"],
    ["End with </think> and answer", "hello", "End with </think> and answer"],
    ['{"text": "a\\n</think>\\nb"}', "hello", '{"text": "a\\n</think>\\nb"}'],
    ["End with:\n```\n</think>\n```", "hello", "End with:\n```\n</think>\n```"],
    ["<think>Hm.</think>Yes", "Copy <think>Hm.</think>Yes", "<think>Hm.</think>Yes"],
    ["Fermez avec </think> ici", "Close with </think> here", "Fermez avec </think> ici"],
  ])("%j to %j is %j", async (reply, content, text) => {
    const { ask } = await provider({ name: "qwen3" }, replies.chat(reply));
    expect(await ask({ ...hello, messages: [{ role: "user", content }] })).toEqual({ ok: true, text });
  });

  test.each([
    ["google:gemini", replies.gemini("OTHER"), failed("MODEL_NONSENSE", "OTHER")],
    ["google:gemini", replies.gemini("RECITATION"), failed("MODEL_REFUSED")],
    ["qwen3", replies.chat("Bon", "abort"), failed("MODEL_NONSENSE", "abort")],
    ["qwen3", replies.chat("Bon", null), failed("MODEL_NONSENSE", "did not say why")],
    ["qwen3", replies.chat("<think>Hm", "length"), failed("MODEL_REPLY_CUT", "still reasoning")],
    ["qwen3", replies.chat("Bonjour", "eos"), bonjour],
  ])("of %s is used only if it came to its end (%#)", async (name, reply, expected) => {
    expect(await (await provider({ name }, reply)).ask()).toMatchObject(expected);
  });

  const events = (response: ServerResponse, pieces: string[], finish_reason?: string): void => {
    const chunks = [...pieces.map((content) => ({ delta: { content } })), { delta: {}, finish_reason }];
    response.end(chunks.map((choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`).join(""));
  };

  test.each<[string, Answer, string[], object]>([
    [
      "without its reasoning",
      (_, to) => events(to, ["<thi", "nk>Hm</think>\n", "Bon", "jour"], "stop"),
      ["Bon", "jour"],
      bonjour,
    ],
    ["and is not used if the stream breaks off", (_, to) => events(to, ["Bon"]), ["Bon"], { ok: false }],
    ["or comes whole from a server that cannot", replies.chat(), [], bonjour],
  ])("is streamed %s", async (_, answer, pieces, expected) => {
    const heard: string[] = [];
    const model = await (await provider({ name: "qwen3" }, answer)).open();
    expect(await model.complete(hello, { onText: (piece) => heard.push(piece) })).toMatchObject(expected);
    expect(heard).toEqual(pieces);
  });
});

describe("a refusal", () => {
  test("of a parameter is heeded, and remembered", async () => {
    const { ask, bodies } = await provider({ name: "mine" }, (body, response) => {
      const param = ["max_tokens", "temperature"].find((name) => name in body);
      if (param) refuse(response, `Unsupported parameter: '${param}'`);
      else if (body.max_completion_tokens > 4096) refuse(response, "max_completion_tokens is too large");
      else json(response, replies.chat());
    });
    expect([await ask(), await ask()]).toEqual([bonjour, bonjour]);
    expect(bodies().map((body) => body.max_completion_tokens)).toEqual([undefined, 8192, 8192, 4096, 4096]);
  });

  test("of reply schemas as such shows in takesGrammar", async () => {
    const { open, ask } = await provider({ name: "mine" }, (body, response) =>
      body.response_format
        ? refuse(response, "This response_format type is unavailable")
        : json(response, replies.chat()),
    );
    expect((await open()).takesGrammar).toBe(true);
    expect(await ask({ ...hello, schema: { type: "object" } })).toEqual(bonjour);
    expect((await open()).takesGrammar).toBe(false);
  });

  const retryInfo = (retryDelay: string) => ({
    details: [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay }],
  });

  test.each([
    ["qwen3", { "retry-after": "90" }, {}, "pause of 90s"],
    ["google:gemini", {}, retryInfo("61.5s"), "pause of 62s"],
    ["openai:gpt-5", {}, { code: "insufficient_quota" }, "no credit"],
  ])("by %s that no wait within the time-out can help fails at once", async (name, headers, more, cause) => {
    const busy: Answer = (_, response) => refuse(response.setHeaders(new Headers(headers)), "slow down", 429, more);
    const { ask, seen } = await provider({ name }, busy, 60_000);
    expect(await ask()).toMatchObject(failed("MODEL_BUSY", cause));
    expect(seen).toHaveLength(1);
  });

  test("with a pause is waited out", async () => {
    const times: number[] = [];
    const { ask } = await provider({ name: "google:gemini" }, (_, response) =>
      times.push(performance.now()) === 1
        ? refuse(response, "busy", 429, retryInfo("0.9s"))
        : json(response, replies.gemini()),
    );
    expect(await ask()).toEqual(bonjour);
    expect(Number(times[1]) - Number(times[0])).toBeGreaterThan(890);
  });
});

describe("the context", () => {
  const long = (words: number): Prompt => ({ ...hello, messages: [{ role: "user", content: "word ".repeat(words) }] });
  const ollama =
    (shown: object): Answer =>
    (_, response, { url }) =>
      json(
        response,
        url === "/api/show" ? shown : { message: { content: "Bonjour" }, done: true, done_reason: "stop" },
      );
  const trained = (tokens: number) => ({ model_info: { "qwen3.context_length": tokens }, capabilities: ["thinking"] });

  test.each([
    [{}, trained(40_960), 3000, 16_384],
    [{}, trained(40_960), 12_000, 32_768],
    [{}, trained(8192), 3000, 8192],
    [{}, { ...trained(40_960), parameters: "stop x\nnum_ctx   6000" }, 10, 6000],
    [{ contextTokens: 40_000 }, trained(40_960), 10, 40_000],
  ])("is asked of Ollama, and set (%#)", async (setting, shown, words, num_ctx) => {
    const { ask, bodies } = await provider({ name: "ollama:qwen3", ...setting }, ollama(shown));
    expect(await ask(long(words))).toEqual(bonjour);
    expect(bodies()).toMatchObject([{ model: "qwen3" }, { options: { num_ctx }, think: false, truncate: false }]);
  });

  test.each([
    [131_072, bonjour],
    [8192, failed("MODEL_CONTEXT", "about 6144 tokens")],
  ])("of a compatible server is looked up for a long prompt: %i", async (max_model_len, expected) => {
    const { ask } = await provider({ name: "qwen3" }, (body, response) =>
      json(response, body ? replies.chat() : { data: [{ id: "qwen3", max_model_len }] }),
    );
    expect(await ask(long(30_000))).toMatchObject(expected);
  });

  test("of a hosted model is for its provider to judge", async () => {
    const { ask } = await provider({ name: "anthropic:claude" }, (_, response) =>
      json(
        response,
        {
          type: "error",
          error: { type: "invalid_request_error", message: "prompt is too long: 250000 tokens > 200000 maximum" },
        },
        400,
      ),
    );
    expect(await ask(long(200_000))).toMatchObject(failed("MODEL_CONTEXT", "250000 tokens"));
  });
});
