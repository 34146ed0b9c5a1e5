// A call of a model, tried again for as long as that can help: after a pause, or without what the server refused.
import { setTimeout as sleep } from "node:timers/promises";
import { APICallError } from "ai";
import { retryAfterOf } from "../../communication/failure.ts";
import { modelLimits } from "../../limits/core.ts";
import type { ModelReply, ModelRequest, Parameter, Provider } from "./types.ts";

export type { Message, Prompt } from "./types.ts";

/** What a server has refused, kept so that it is not asked the same again. */
export interface Refusals {
  parameters: Set<Parameter>;
  replyTokensMax?: number;
}

export const wordsOf = ({ message, responseBody = "" }: APICallError): string => `${message} ${responseBody}`;

export const isOutOfCredit = (error: APICallError): boolean =>
  /insufficient_quota|credit balance/i.test(wordsOf(error));

export const isTooLong = (error: APICallError): boolean =>
  /context.(length|window|size)|(prompt|input) is too long|input token count|too many (input )?tokens/i.test(
    wordsOf(error),
  );

/** The pause that the provider asks for. Gemini puts it in the body. */
export function toldPauseMs({ responseHeaders = {}, responseBody = "" }: APICallError): number | undefined {
  const exact = Number.parseFloat(responseHeaders["retry-after-ms"] ?? "");
  const [, seconds] = /"retryDelay":\s*"(\d+(?:\.\d+)?)s"/.exec(responseBody) ?? [];
  if (exact >= 0) return exact;
  return (
    retryAfterOf({ get: (name) => responseHeaders[name] ?? null }) ?? (seconds ? Number(seconds) * 1000 : undefined)
  );
}

/** Nothing if another try cannot help. */
function pauseMs(error: APICallError, retries: number): number | undefined {
  const isAnswered = error.statusCode !== undefined;
  const retriesMax = isAnswered ? modelLimits.retries : modelLimits.reconnects;
  if (!error.isRetryable || isOutOfCredit(error) || retries >= retriesMax) return undefined;
  return toldPauseMs(error) ?? modelLimits.backoffMs * 2 ** retries * (1 + Math.random() / 4);
}

/** Takes out of `request` what the error says that the server does not take. False if there is no such thing. */
function adapt(request: ModelRequest, error: APICallError, known: Refusals): boolean {
  if (![400, 422, 500, 501].includes(error.statusCode ?? 0)) return false;
  const words = wordsOf(error);
  const isUnsupported = /support|unknown|unrecognized|unavailable|not (allowed|permitted)/i.test(words);
  const drop = (parameter: Parameter, forGood = true): boolean => {
    if (request.refused.has(parameter)) return false;
    request.refused = new Set(request.refused).add(parameter);
    if (forGood) known.parameters.add(parameter);
    return true;
  };
  if (/max_tokens/.test(words) && /unsupported|not supported/i.test(words) && drop("max_tokens")) return true;
  if (/temperature/i.test(words) && drop("temperature")) return true;
  if (request.onText && /\bstream/i.test(words) && drop("stream")) return true;
  // Every prompt also describes its reply. One schema that is refused says nothing of the next.
  if (request.schema && /schema|format|grammar/i.test(words))
    return drop("schema", isUnsupported && /response_format/.test(words) && !/invalid schema/i.test(words));
  const isReplyTooLong = /max(imum|_|_?completion_?|_?output_?| )?_?tokens/i.test(words) && !isTooLong(error);
  if (!isReplyTooLong || request.replyTokens <= modelLimits.replyTokensLeast) return false;
  request.replyTokens = Math.max(modelLimits.replyTokensLeast, Math.floor(request.replyTokens / 2));
  known.replyTokensMax = request.replyTokens;
  return true;
}

/** Throws the last error. No pause reaches past `deadline`, a time of `performance.now()`. */
export async function send(
  provider: Provider,
  asked: Omit<ModelRequest, "refused">,
  known: Refusals,
  deadline: number,
): Promise<ModelReply> {
  let hasSpoken = false;
  const onText = (delta: string): void => {
    hasSpoken = true;
    asked.onText?.(delta);
  };
  const request: ModelRequest = { ...asked, refused: new Set(known.parameters), onText: asked.onText && onText };
  for (let retries = 0; ; ) {
    const isStream = request.onText !== undefined && !request.refused.has("stream");
    try {
      const reply = await provider.send(request);
      // A server that cannot stream sends its whole reply, in which a reader of streams finds nothing.
      if (!isStream || hasSpoken || reply.finish !== "other") return reply;
    } catch (error) {
      if (hasSpoken || request.signal.aborted) throw error;
      if (APICallError.isInstance(error)) {
        if (adapt(request, error, known)) continue;
        const pause = pauseMs(error, retries++);
        if (pause === undefined || performance.now() + pause >= deadline) throw error;
        await sleep(pause, undefined, { signal: request.signal });
        continue;
      }
      // An error inside a stream has no status. The same call without a stream gets one.
      if (!isStream) throw error;
    }
    request.refused = new Set(request.refused).add("stream");
  }
}
