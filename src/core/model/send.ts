import { APICallError, generateText, RetryError, wrapLanguageModel } from "ai";
import { Agent, fetch as undiciFetch } from "undici";
import type { JsonObject } from "../../common/json.ts";
import { messageOf, type Problem } from "../../common/problem.ts";
import { modelLimits } from "../../limits/core.ts";
import type { Provider } from "./providers.ts";
import { oneLine } from "./text.ts";

export interface Message {
  role: "user" | "assistant";
  content: string;
}

export interface Prompt {
  system: string;
  messages: Message[];
  /** Asked of the provider, and never relied on. */
  schema?: JsonObject;
}

export interface Sent {
  text: string;
  finish: string;
  inputTokens?: number;
  outputTokens?: number;
}

// The caller's signal is the only deadline: a local model may be silent for longer than fetch's own five minutes.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0, maxResponseSize: modelLimits.replyBytes });

/** No redirect is followed, so the key goes nowhere but to the configured address. */
const patientFetch = ((url: string, init: object) =>
  undiciFetch(url, { ...init, dispatcher, redirect: "manual" })) as unknown as typeof fetch;

async function generate(
  provider: Provider,
  prompt: Prompt,
  replyTokens: number,
  signal: AbortSignal,
  schema?: JsonObject,
): Promise<Sent> {
  const model = wrapLanguageModel({
    model: await provider.load(patientFetch),
    middleware: {
      specificationVersion: "v3",
      // Set here, not through `output`, as we parse the reply ourselves and want even a bad one for the repair.
      transformParams: async ({ params }) =>
        schema ? { ...params, responseFormat: { type: "json", schema } } : params,
      // The SDK would print these on stdout.
      wrapGenerate: async ({ doGenerate }) => ({ ...(await doGenerate()), warnings: [] }),
    },
  });
  const { text, finishReason, usage } = await generateText({
    model,
    system: prompt.system,
    messages: prompt.messages,
    maxOutputTokens: replyTokens,
    // Hosted reasoning models refuse a temperature, or do worse with one.
    temperature: provider.kind === "hosted" ? undefined : 0,
    maxRetries: modelLimits.retries,
    providerOptions: provider.options,
    abortSignal: signal,
  });
  return { text, finish: finishReason, inputTokens: usage.inputTokens, outputTokens: usage.outputTokens };
}

const lastOf = (error: unknown): unknown => (RetryError.isInstance(error) ? error.lastError : error);

/** Many compatible servers take no schema. Every prompt also describes its reply, so it is sent again without. */
export async function send(
  provider: Provider,
  prompt: Prompt,
  replyTokens: number,
  signal: AbortSignal,
): Promise<Sent> {
  try {
    return await generate(provider, prompt, replyTokens, signal, prompt.schema);
  } catch (error) {
    const last = lastOf(error);
    const refused = APICallError.isInstance(last) && /schema|format|grammar/i.test(last.responseBody ?? "");
    if (!prompt.schema || !refused || [401, 403, 404, 429].includes(last.statusCode ?? 0)) throw error;
    return generate(provider, prompt, replyTokens, signal);
  }
}

/** `quote` makes the provider's own words safe to show. */
export function explain(thrown: unknown, { label, kind }: Provider, quote: (text: string) => string): Problem {
  const error = lastOf(thrown);
  const said = quote(oneLine(messageOf(error)));
  const problem = (code: string, what: string, remedy: string): Problem => ({
    code,
    cause: `The model ${label} ${what} (${said}).`,
    remedy,
  });
  const status = APICallError.isInstance(error) ? error.statusCode : undefined;
  if (status === undefined) {
    const remedy =
      kind === "ollama" ? 'Start it with "ollama serve", or set OLLAMA_HOST.' : "Check its address and the network.";
    return problem("MODEL_DOWN", "could not be reached", remedy);
  }
  if (status < 400)
    return problem(
      "MODEL_NONSENSE",
      `sent no usable reply, with HTTP ${status}`,
      "Check that its address is that of the API.",
    );
  if (status === 401 || status === 403)
    return problem("MODEL_KEY_REFUSED", "refused the key", "Check the key and what it may use.");
  if (status === 404) {
    const remedy =
      kind === "ollama"
        ? 'Check the name with "ollama list", or fetch it with "ollama pull".'
        : "Check its name and address.";
    return problem("MODEL_UNKNOWN", "was not found", remedy);
  }
  if (status === 429)
    return problem("MODEL_BUSY", "is over its rate limit or quota", "Wait and try again, or check the account.");
  if (status >= 500)
    return problem("MODEL_DOWN", `failed with HTTP ${status}`, "Try again later, or use another model.");
  return problem(
    "MODEL_REFUSED",
    `refused the call with HTTP ${status}`,
    "Check the model's name and context size, or use another model.",
  );
}
