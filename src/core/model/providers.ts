import type { wrapLanguageModel } from "ai";
import { ProblemError } from "../../common/problem.ts";
import type { Secrets } from "../../common/secrets.ts";
import { didYouMean } from "../../common/suggest.ts";
import { modelLimits } from "../../limits/core.ts";
import type { ModelSetting } from "../../plan/request.ts";

type LanguageModel = Parameters<typeof wrapLanguageModel>[0]["model"];
type Fetch = typeof globalThis.fetch;

/** What we know of a model before its library is loaded. */
export interface Provider {
  label: string;
  kind: "hosted" | "ollama" | "compatible";
  contextTokens: number;
  options: Record<string, Record<string, string | boolean>>;
  load(fetch: Fetch): Promise<LanguageModel>;
}

interface Access {
  apiKey: string;
  baseURL: string | undefined;
  fetch: Fetch;
}

interface Hosted {
  keyVariables: string[];
  urlVariable: string;
  load(access: Access, name: string): Promise<LanguageModel>;
}

const hosted: Record<string, Hosted> = {
  openai: {
    keyVariables: ["OPENAI_API_KEY"],
    urlVariable: "OPENAI_BASE_URL",
    load: async (access, name) => (await import("@ai-sdk/openai")).createOpenAI(access)(name),
  },
  anthropic: {
    keyVariables: ["ANTHROPIC_API_KEY"],
    urlVariable: "ANTHROPIC_BASE_URL",
    load: async ({ baseURL, ...access }, name) =>
      (await import("@ai-sdk/anthropic")).createAnthropic({ ...access, baseURL: versioned(baseURL, "v1") })(name),
  },
  google: {
    keyVariables: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"],
    urlVariable: "GOOGLE_GEMINI_BASE_URL",
    load: async ({ baseURL, ...access }, name) =>
      (await import("@ai-sdk/google")).createGoogleGenerativeAI({ ...access, baseURL: versioned(baseURL, "v1beta") })(
        name,
      ),
  },
};

/** The vendors' own clients take these variables without the API's version; the AI SDK wants it. */
function versioned(url: string | undefined, version: string): string | undefined {
  const base = url?.replace(/\/$/, "");
  return base === undefined || /\/v\d\w*$/.test(base) ? base : `${base}/${version}`;
}

const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

const badSetting = (cause: string, remedy: string): ProblemError =>
  new ProblemError({ code: "MODEL_SETTING", cause, remedy });

/** OLLAMA_HOST as Ollama reads it: a host, `host:port`, `:port` or a URL. */
export function ollamaUrl(setting = "127.0.0.1"): string {
  const bare = !setting.includes("://");
  const address = bare ? `http://${setting.replace(/^:(?=\d)/, "127.0.0.1:")}` : setting;
  if (!URL.canParse(address)) throw badSetting("OLLAMA_HOST is not an address.", "Set it like 127.0.0.1:11434.");
  const url = new URL(address);
  if (bare && !/:\d+(\/|$)/.test(setting)) url.port = "11434";
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") url.hostname = "127.0.0.1";
  return versioned(url.href, "v1") as string;
}

const compatible =
  (baseURL: string, name: string, apiKey?: string): Provider["load"] =>
  async (fetch) => {
    const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
    return createOpenAICompatible({ name: "compatible", baseURL, apiKey, fetch, supportsStructuredOutputs: true })(
      name,
    );
  };

function ollama(name: string): Provider {
  const stated = Number(variable("OLLAMA_CONTEXT_LENGTH"));
  return {
    label: `ollama:${name}`,
    kind: "ollama",
    contextTokens: stated > 0 ? stated : modelLimits.ollamaContextTokens,
    // Thinking would use up the reply's share of a small context before the answer began.
    options: { compatible: { reasoningEffort: "none" } },
    load: compatible(ollamaUrl(variable("OLLAMA_HOST")), name),
  };
}

/** Throws a `ProblemError` for a setting that cannot work. */
export function providerOf(setting: ModelSetting, secrets: Secrets): Provider {
  if (typeof setting !== "string") {
    const { url, name, apiKey, contextTokens = modelLimits.compatibleContextTokens } = setting;
    if (apiKey) secrets.add(apiKey);
    return { label: name, kind: "compatible", contextTokens, options: {}, load: compatible(url, name, apiKey) };
  }
  const [prefix = "", ...rest] = setting.split(":");
  const name = rest.join(":");
  if (prefix === "ollama" && name) return ollama(name);
  const vendor = Object.hasOwn(hosted, prefix) ? hosted[prefix] : undefined;
  if (!vendor || !name) {
    const hint = didYouMean(prefix, [...Object.keys(hosted), "ollama"]);
    throw badSetting(
      `"${setting}" names no model.`,
      `Write openai:NAME, anthropic:NAME, google:NAME or ollama:NAME.${hint}`,
    );
  }
  const apiKey = vendor.keyVariables.map(variable).find(Boolean);
  if (!apiKey) {
    const cause = `The model ${setting} needs a key, and ${vendor.keyVariables[0]} is not set.`;
    throw new ProblemError({
      code: "MODEL_KEY_MISSING",
      cause,
      remedy: `Set ${vendor.keyVariables[0]} and try again.`,
    });
  }
  secrets.add(apiKey);
  return {
    label: setting,
    kind: "hosted",
    contextTokens: modelLimits.hostedContextTokens,
    options: { openai: { store: false } },
    load: (fetch) => vendor.load({ apiKey, baseURL: variable(vendor.urlVariable), fetch }, name),
  };
}
