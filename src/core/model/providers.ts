// From a model's setting to the provider that serves it.
import type { Secrets } from "../../common/secrets.ts";
import { didYouMean } from "../../common/suggest.ts";
import { modelLimits } from "../../limits/core.ts";
import type { ModelOptions, ModelSetting } from "../../plan/request.ts";
import { listedContext, sendCompatible } from "./compatible.ts";
import { keyVariables, vendors } from "./hosted.ts";
import { ollama } from "./ollama.ts";
import { callSdk } from "./sdk.ts";
import { badSetting, variable } from "./setting.ts";
import type { Provider } from "./types.ts";

export const providerNames = [...Object.keys(vendors), "ollama"];

/** The context of each family, as its maker publishes it. The first that fits a name counts. */
const families: [name: RegExp, contextTokens: number][] = [
  [/gpt-5[\w.]*-chat|gpt-4o/, 128_000],
  // Of 400,000, the rest is kept for the reply.
  [/gpt-5/, 272_000],
  [/gpt-4\.1|gemini-/, 1_000_000],
  [/claude|(^|\/)o[134](-|$)/, 200_000],
];

const contextOf = (setting: ModelOptions, otherwise: number): Pick<Provider, "contextTokens" | "isContextAssumed"> => ({
  contextTokens: setting.contextTokens ?? families.find(([name]) => name.test(setting.name))?.[1] ?? otherwise,
  isContextAssumed: setting.contextTokens === undefined,
});

function compatible(url: string, setting: ModelOptions): Provider {
  const provider: Provider = {
    label: setting.name,
    address: url,
    kind: "compatible",
    ...contextOf(setting, modelLimits.compatibleContextTokens),
    send: sendCompatible(url, setting),
  };
  const describe = async (signal: AbortSignal): Promise<Provider | undefined> => {
    const contextTokens = await listedContext(url, setting, signal);
    return contextTokens ? { ...provider, contextTokens, isContextAssumed: false } : undefined;
  };
  return provider.isContextAssumed ? { ...provider, describe } : provider;
}

function prefixed(setting: ModelOptions): Provider {
  const [prefix = "", ...rest] = setting.name.split(":");
  const name = rest.join(":");
  if (prefix === "ollama" && name) return ollama(name, setting);
  const vendor = Object.hasOwn(vendors, prefix) ? vendors[prefix] : undefined;
  if (!vendor || !name) {
    const forms = providerNames.map((provider) => `${provider}:NAME`).join(", ");
    throw badSetting(`"${setting.name}" names no model.`, `Write one of ${forms}.${didYouMean(prefix, providerNames)}`);
  }
  const { load, ...settings } = vendor(name, setting);
  return {
    label: setting.name,
    address: prefix,
    kind: "hosted",
    ...contextOf({ ...setting, name }, modelLimits.hostedContextTokens),
    // No temperature is set: hosted reasoning models refuse one, or do worse with it.
    async send(request) {
      const { modelFetch } = await import("./fetch.ts");
      return callSdk(await load({ fetch: modelFetch, headers: setting.headers }), request, settings);
    },
  };
}

/** Throws a `ProblemError` for a setting that cannot work. */
export function providerOf(given: ModelSetting, secrets: Secrets): Provider {
  const setting = typeof given === "string" ? { name: given } : given;
  const provider = setting.url === undefined ? prefixed(setting) : compatible(setting.url, setting);
  const keys = provider.kind === "hosted" ? keyVariables.map((name) => variable(name)) : [];
  for (const key of [setting.apiKey, ...keys]) if (key) secrets.add(key);
  return provider;
}
