// Any server that speaks OpenAI's chat completions.
import { isObject, type Json } from "../../common/json.ts";
import type { ModelOptions } from "../../plan/request.ts";
import { callSdk } from "./sdk.ts";
import type { Provider } from "./types.ts";

/** OpenAI's strict mode takes only closed objects with every field required. Local servers enforce any schema. */
function isStrict(schema: Json | undefined): boolean {
  if (Array.isArray(schema)) return schema.every(isStrict);
  if (!isObject(schema)) return true;
  const { type, properties, required, additionalProperties } = schema;
  const fields = isObject(properties) ? properties : {};
  const isClosed =
    additionalProperties === false && Array.isArray(required) && required.length === Object.keys(fields).length;
  if ([type].flat().includes("object") && !isClosed) return false;
  return [...Object.values(fields), schema.items, schema.anyOf].every(isStrict);
}

export function sendCompatible(url: string, { name, apiKey, headers, effort }: ModelOptions): Provider["send"] {
  return async (request) => {
    const [{ createOpenAICompatible }, { modelFetch }] = await Promise.all([
      import("@ai-sdk/openai-compatible"),
      import("./fetch.ts"),
    ]);
    const server = createOpenAICompatible({
      name: "compatible",
      baseURL: url,
      apiKey,
      headers,
      fetch: modelFetch,
      supportsStructuredOutputs: true,
      includeUsage: true,
      // OpenAI's reasoning models know the limit only by its newer name, and many servers only by the older.
      transformRequestBody: ({ max_tokens, ...body }) => ({
        ...body,
        [request.refused.has("max_tokens") ? "max_completion_tokens" : "max_tokens"]: max_tokens,
      }),
    });
    const compatible = { reasoningEffort: effort, strictJsonSchema: isStrict(request.schema) };
    return callSdk(server(name), request, { options: { compatible }, temperature: 0 });
  };
}

/** vLLM, OpenRouter and Groq each have their own word for it. */
interface Listed {
  id?: string;
  max_model_len?: number;
  context_length?: number;
  context_window?: number;
}

/** The size of the model's context, if the server's list of models has it. */
export async function listedContext(
  url: string,
  { name, apiKey, headers }: ModelOptions,
  signal: AbortSignal,
): Promise<number | undefined> {
  const { askServer } = await import("./fetch.ts");
  const init = { headers: { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers } };
  const list = await askServer<{ data?: (Listed | null)[] }>(`${url.replace(/\/$/, "")}/models`, init, signal);
  const model = Array.isArray(list?.data) ? list.data.find((one) => one?.id === name) : undefined;
  const tokens = model?.max_model_len ?? model?.context_length ?? model?.context_window;
  return Number.isInteger(tokens) ? tokens : undefined;
}
