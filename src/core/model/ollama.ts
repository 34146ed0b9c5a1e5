// Ollama, by its own API: its OpenAI-compatible one has no way to set the size of the context.
import { modelLimits } from "../../limits/core.ts";
import type { ModelOptions } from "../../plan/request.ts";
import { sendCompatible } from "./compatible.ts";
import { badSetting, variable } from "./setting.ts";
import type { Provider } from "./types.ts";

/** OLLAMA_HOST as Ollama reads it: a host, `host:port`, `:port` or a URL. */
export function ollamaUrl(setting = "127.0.0.1"): string {
  const bare = !setting.includes("://");
  const address = bare ? `http://${setting.replace(/^:(?=\d)/, "127.0.0.1:")}` : setting;
  if (!URL.canParse(address)) throw badSetting("OLLAMA_HOST is not an address.", "Set it like 127.0.0.1:11434.");
  const url = new URL(address);
  if (bare && !/:\d+(\/|$)/.test(setting)) url.port = "11434";
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") url.hostname = "127.0.0.1";
  return url.href.replace(/(\/v1)?\/?$/, "");
}

/** The reply to `/api/show`. */
interface Shown {
  model_info?: Record<string, unknown>;
  /** The Modelfile's, one on each line. */
  parameters?: string;
  capabilities?: string[];
}

const positive = (value: unknown): number | undefined => (Number(value) > 0 ? Number(value) : undefined);

/** Thinking is off unless it is asked for, as it would use up a small context before the answer began. */
function thinkingOf(name: string, { effort = "none" }: ModelOptions, { capabilities }: Shown): boolean | string {
  if (!Array.isArray(capabilities) || !capabilities.includes("thinking")) return false;
  // This family takes only a level, and the others only yes or no.
  if (name.includes("gpt-oss")) return effort === "none" ? "low" : effort;
  return effort !== "none";
}

/** `name` is without its prefix. Until it is described, it is reached as any compatible server is. */
export function ollama(name: string, setting: ModelOptions): Provider {
  const address = ollamaUrl(variable("OLLAMA_HOST"));
  const stated = setting.contextTokens ?? positive(variable("OLLAMA_CONTEXT_LENGTH"));
  const headers = { ...(setting.apiKey && { authorization: `Bearer ${setting.apiKey}` }), ...setting.headers };
  const undescribed: Provider = {
    label: setting.name,
    address,
    kind: "ollama",
    contextTokens: stated ?? modelLimits.ollamaAssumedTokens,
    isContextAssumed: stated === undefined,
    send: sendCompatible(`${address}/v1`, { ...setting, name, effort: setting.effort ?? "none" }),
  };

  async function describe(signal: AbortSignal): Promise<Provider | undefined> {
    const { askServer } = await import("./fetch.ts");
    const init = { method: "POST", headers, body: JSON.stringify({ model: name }) };
    const shown = (await askServer<Shown>(`${address}/api/show`, init, signal)) ?? {};
    const trained = positive(
      Object.entries(shown.model_info ?? {}).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1],
    );
    if (!trained) return undefined;
    const chosen = stated ?? positive(/^num_ctx\s+(\d+)/m.exec(String(shown.parameters))?.[1]);
    const contextTokens = Math.min(trained, chosen ?? modelLimits.ollamaContextTokens);
    // A context takes memory whether or not it is filled, and each change of size loads the model again.
    const usual = chosen ? contextTokens : Math.min(contextTokens, modelLimits.ollamaUsualTokens);
    const think = thinkingOf(name, setting, shown);
    return {
      ...undescribed,
      contextTokens,
      isContextAssumed: false,
      async send(request) {
        const { chat } = await import("./ollama-chat.ts");
        const context = request.promptTokens + request.replyTokens <= usual ? usual : contextTokens;
        return chat({ url: `${address}/api/chat`, headers, name, think, context }, request);
      },
    };
  }

  return { ...undescribed, describe };
}
