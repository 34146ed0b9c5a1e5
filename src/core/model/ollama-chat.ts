// One call of Ollama's `/api/chat`, whose reply is a line of JSON for each piece of text.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { APICallError } from "ai";
import { messageOf } from "../../common/problem.ts";
import { modelFetch } from "./fetch.ts";
import type { ModelReply, ModelRequest } from "./types.ts";

interface Target {
  url: string;
  headers: Record<string, string>;
  name: string;
  think: boolean | string;
  context: number;
}

interface Line {
  error?: string;
  message?: { content?: string };
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

function lineOf(text: string): Line | undefined {
  try {
    return JSON.parse(text) ?? undefined;
  } catch {
    return undefined;
  }
}

export async function chat({ url, headers, name, think, context }: Target, request: ModelRequest): Promise<ModelReply> {
  const { system, messages, schema, refused, signal } = request;
  const onText = refused.has("stream") ? undefined : request.onText;
  const body = {
    model: name,
    messages: [{ role: "system", content: system }, ...messages.map(({ role, content }) => ({ role, content }))],
    format: refused.has("schema") ? undefined : schema,
    think,
    stream: onText !== undefined,
    // It would otherwise drop what does not fit, and say nothing.
    truncate: false,
    options: { num_ctx: context, num_predict: request.replyTokens, temperature: 0 },
  };
  const about = { url, requestBodyValues: undefined };
  const init = { method: "POST", headers: { "content-type": "application/json", ...headers }, signal };
  const response = await modelFetch(url, { ...init, body: JSON.stringify(body) }).catch((error: Error) => {
    throw new APICallError({ ...about, message: messageOf(error.cause ?? error), isRetryable: true });
  });
  const failure = (said: string, statusCode = response.status): APICallError =>
    new APICallError({
      ...about,
      message: lineOf(said)?.error ?? said,
      statusCode,
      responseBody: said,
      responseHeaders: Object.fromEntries(response.headers),
    });
  if (!response.ok || !response.body) throw failure(await response.text());

  let text = "";
  let last: Line = {};
  for await (const said of createInterface({ input: Readable.fromWeb(response.body) })) {
    if (said === "") continue;
    const line = lineOf(said);
    if (!line || line.error) throw failure(said, line && 500);
    const delta = line.message?.content ?? "";
    text += delta;
    if (delta) onText?.(delta);
    last = line;
  }
  const { done_reason: reason, prompt_eval_count: inputTokens, eval_count: outputTokens } = last;
  const finish = reason === "stop" || reason === "length" ? reason : "other";
  return { text, finish, finishSaid: reason, inputTokens, outputTokens };
}
