// One call through a model of the AI SDK. Its `generateText` is not used: retries and the reading of a reply are ours.
import type { wrapLanguageModel } from "ai";
import type { JsonObject } from "../../common/json.ts";
import type { ModelReply, ModelRequest } from "./types.ts";

export type SdkModel = Parameters<typeof wrapLanguageModel>[0]["model"];
type CallOptions = Parameters<SdkModel["doGenerate"]>[0];
type Ending = Pick<Awaited<ReturnType<SdkModel["doGenerate"]>>, "finishReason" | "usage">;
export type SdkOptions = CallOptions["providerOptions"];

export interface SdkSettings {
  options?: SdkOptions;
  /** What marks the end of a part to cache, for a provider that does not cache by itself. */
  cacheMark?: SdkOptions;
  temperature?: number;
}

/** What OpenAI-compatible servers say in place of `stop`. */
const naturalEnds = new Set(["eos", "eos_token", "end_turn", "stop_sequence"]);

function replyOf(text: string, { finishReason: { unified, raw }, usage }: Ending): ModelReply {
  const known = unified === "stop" || unified === "length" || unified === "content-filter" ? unified : "other";
  return {
    text,
    finish: raw !== undefined && naturalEnds.has(raw) ? "stop" : known,
    finishSaid: raw,
    inputTokens: usage.inputTokens.total,
    outputTokens: usage.outputTokens.total,
    cachedTokens: usage.inputTokens.cacheRead,
    cacheWriteTokens: usage.inputTokens.cacheWrite,
  };
}

function callOptionsOf(request: ModelRequest, { options, cacheMark, temperature }: SdkSettings): CallOptions {
  const { system, messages, schema, refused } = request;
  // A request may have four marks. The system prompt has one, and the last three cover the most.
  const marked = messages.filter(({ cache }) => cache).slice(-3);
  return {
    prompt: [
      { role: "system", content: system, providerOptions: cacheMark },
      ...messages.map((message) => ({
        role: message.role,
        content: [{ type: "text" as const, text: message.content }],
        providerOptions: marked.includes(message) ? cacheMark : undefined,
      })),
    ],
    responseFormat: schema && !refused.has("schema") ? { type: "json", schema: schema as JsonObject } : undefined,
    maxOutputTokens: request.replyTokens,
    temperature: refused.has("temperature") ? undefined : temperature,
    providerOptions: options,
    abortSignal: request.signal,
  };
}

export async function callSdk(model: SdkModel, request: ModelRequest, settings: SdkSettings): Promise<ModelReply> {
  const options = callOptionsOf(request, settings);
  if (!request.onText || request.refused.has("stream")) {
    const result = await model.doGenerate(options);
    return replyOf(result.content.map((part) => (part.type === "text" ? part.text : "")).join(""), result);
  }
  let text = "";
  let ending: Ending | undefined;
  for await (const part of (await model.doStream(options)).stream) {
    if (part.type === "error") throw part.error;
    if (part.type === "finish") ending = part;
    if (part.type !== "text-delta" || part.delta === "") continue;
    text += part.delta;
    request.onText(part.delta);
  }
  return ending ? replyOf(text, ending) : { text, finish: "other" };
}
