import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readBody } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import type { ModelSetting } from "../../src/plan/request.ts";
import { anthropicRules, googleRules, grammarRules, openaiRules } from "./provider-rules.ts";

export const providers = ["openai", "anthropic", "google", "ollama", "compatible"] as const;
export type ProviderName = (typeof providers)[number];
export const stubKey = "key-of-the-stub-0123456789";

interface Said {
  text: string;
  cut?: boolean;
  inputTokens?: number;
}

/** What the stub does with one call. Text is said; an object is said as JSON; a function takes over the response. */
export type Scripted = string | object | ((response: ServerResponse, say: (said: Said) => void) => void);

// biome-ignore lint/suspicious/noExplicitAny: each provider's own wire format.
type Body = any;

interface Wire {
  path: RegExp;
  key(headers: IncomingHttpHeaders): unknown;
  schema(body: Body): JsonObject | undefined;
  limit(body: Body): number | undefined;
  rules(schema: JsonObject): string[];
  reply(said: Required<Said>): object;
}

const bearer = ({ authorization }: IncomingHttpHeaders): string | undefined => authorization?.replace("Bearer ", "");
const outputTokens = 7;

const chat: Wire = {
  path: /^\/v1\/chat\/completions$/,
  key: bearer,
  schema: (body) => body.response_format?.json_schema?.schema,
  limit: (body) => body.max_tokens,
  rules: grammarRules,
  reply: ({ text, cut, inputTokens }) => ({
    choices: [{ message: { role: "assistant", content: text }, finish_reason: cut ? "length" : "stop" }],
    usage: { prompt_tokens: inputTokens, completion_tokens: outputTokens },
  }),
};

const wires: Record<ProviderName, Wire> = {
  compatible: chat,
  ollama: { ...chat, key: () => stubKey, rules: grammarRules },
  openai: {
    path: /^\/v1\/responses$/,
    key: bearer,
    schema: (body) => body.text?.format?.schema,
    limit: (body) => body.max_output_tokens,
    rules: openaiRules,
    reply: ({ text, cut, inputTokens }) => ({
      id: "r",
      created_at: 1,
      model: "m",
      output: [
        { type: "message", id: "m", role: "assistant", content: [{ type: "output_text", text, annotations: [] }] },
      ],
      incomplete_details: cut ? { reason: "max_output_tokens" } : null,
      usage: { input_tokens: inputTokens, output_tokens: outputTokens },
    }),
  },
  anthropic: {
    path: /^\/v1\/messages$/,
    key: (headers) => headers["x-api-key"],
    schema: (body) => body.output_config?.format?.schema,
    limit: (body) => body.max_tokens,
    rules: anthropicRules,
    reply: ({ text, cut, inputTokens }) => ({
      type: "message",
      content: [{ type: "text", text }],
      stop_reason: cut ? "max_tokens" : "end_turn",
      usage: { input_tokens: inputTokens, output_tokens: outputTokens },
    }),
  },
  google: {
    path: /^\/v1beta\/models\/[\w.-]+:generateContent$/,
    key: (headers) => headers["x-goog-api-key"],
    schema: (body) => body.generationConfig?.responseSchema,
    limit: (body) => body.generationConfig?.maxOutputTokens,
    rules: googleRules,
    reply: ({ text, cut, inputTokens }) => ({
      candidates: [{ content: { role: "model", parts: [{ text }] }, finishReason: cut ? "MAX_TOKENS" : "STOP" }],
      usageMetadata: { promptTokenCount: inputTokens, candidatesTokenCount: outputTokens },
    }),
  },
};

export interface StubCall {
  raw: string;
  body: Body;
  schema?: JsonObject;
  limit?: number;
  /** Why the provider would have refused it. */
  complaints: string[];
}

export const httpError =
  (status: number, message: string) =>
  (response: ServerResponse): void => {
    response.writeHead(status, { "content-type": "application/json", "retry-after-ms": "1" });
    response.end(JSON.stringify({ type: "error", error: { type: "error", code: status, status: "ERROR", message } }));
  };

/** Points every provider at `url`, so that no test can reach a real one. */
function pointAt(url: string): void {
  const addresses = {
    OPENAI_BASE_URL: `${url}/v1`,
    ANTHROPIC_BASE_URL: url,
    GOOGLE_GEMINI_BASE_URL: url,
    OLLAMA_HOST: url,
  };
  for (const [name, value] of Object.entries(addresses)) vi.stubEnv(name, value);
  for (const name of ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"]) vi.stubEnv(name, stubKey);
  for (const name of ["GEMINI_API_KEY", "GOOGLE_API_KEY", "OLLAMA_CONTEXT_LENGTH"]) vi.stubEnv(name, undefined);
}

/** A provider on loopback, until the test ends. It follows the script, and repeats the last entry. */
export async function stubModel(script: Scripted[], provider: ProviderName = "compatible") {
  const wire = wires[provider];
  const calls: StubCall[] = [];
  const server = createServer(async (request, response) => {
    // It describes no model, so the host keeps to the context that it assumes.
    if (request.method === "GET" || request.url === "/api/show") return httpError(404, "no such path")(response);
    const raw = await readBody(request);
    const body = JSON.parse(raw);
    const schema = wire.schema(body);
    const complaints = schema ? wire.rules(schema) : [];
    calls.push({ raw, body, schema, limit: wire.limit(body), complaints });
    if (!wire.path.test(request.url ?? "")) return httpError(404, "no such path")(response);
    if (wire.key(request.headers) !== stubKey) return httpError(401, "wrong key")(response);
    if (complaints.length > 0) return httpError(400, complaints.join("; "))(response);
    const say = (said: Said): void => {
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify(wire.reply({ cut: false, inputTokens: 100, ...said })));
    };
    const next = script[Math.min(calls.length, script.length) - 1];
    if (typeof next === "function") next(response, say);
    else say({ text: typeof next === "string" ? next : JSON.stringify(next) });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  pointAt(url);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  const names = {
    openai: "openai:gpt-5",
    anthropic: "anthropic:claude-sonnet-4-5",
    google: "google:gemini-2.5-flash",
    ollama: "ollama:qwen3:8b",
  };
  const model: ModelSetting =
    provider === "compatible" ? { url: `${url}/v1`, name: "stub", apiKey: stubKey } : names[provider];
  return { model, calls, url };
}
