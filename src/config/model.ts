import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { providerNames as providers } from "../core/model/providers.ts";
import type { ModelOptions, ModelSetting } from "../plan/request.ts";
import { defined } from "./reading.ts";

function badModel(cause: string, hint = ""): ProblemError {
  const forms = providers.map((provider) => `${provider}:NAME`).join(", ");
  return new ProblemError({
    code: "CONFIG_MODEL",
    cause,
    remedy: `Write ${forms}, or NAME@URL for an OpenAI-compatible server.${hint}`,
  });
}

function readOptions(written: ModelOptions, source: string): ModelOptions {
  const { url, name, contextTokens, replyTokens, headers } = written;
  if (url !== undefined && !(/^https?:\/\//i.test(url) && URL.canParse(url)))
    throw badModel(`The URL in ${source} is not a whole http:// or https:// address.`);
  if (contextTokens && replyTokens && replyTokens >= contextTokens) {
    const cause = `The replyTokens in ${source} leave no room for a prompt.`;
    throw new ProblemError({ code: "CONFIG_MODEL", cause, remedy: "Make them fewer than contextTokens." });
  }
  try {
    if (headers) new Headers(headers);
  } catch {
    const cause = `A header in ${source} cannot be sent.`;
    throw new ProblemError({ code: "CONFIG_MODEL", cause, remedy: "Remove line breaks, and spaces from its name." });
  }
  const named = url === undefined ? readModel(name, source) : name;
  const options = defined({ ...written, apiKey: written.apiKey || undefined });
  return typeof named === "string" ? { ...options, name: named } : { ...named, ...options, name: named.name };
}

/** Checks a model, and turns `NAME@URL` into the object form. `source` says where the user gave it. */
export function readModel(written: ModelSetting, source: string): ModelSetting {
  if (typeof written !== "string") return readOptions(written, source);
  const text = written.trim();
  if (/^https?:\/\//i.test(text)) throw badModel(`There is a URL but no model's name in ${source}.`);
  const at = text.search(/@https?:\/\//i);
  if (at > 0) {
    return readModel(
      { name: text.slice(0, at), url: text.slice(at + 1), apiKey: process.env.HOSTPROOF_MODEL_KEY },
      source,
    );
  }
  const [provider = "", ...rest] = text.split(":");
  if (!providers.includes(provider)) {
    throw badModel(`"${text}" in ${source} does not start with a known provider.`, hintFor(text, provider));
  }
  if (!/^\S+$/.test(rest.join(":")))
    throw badModel(`"${text}" in ${source} needs a model's name, without spaces, after "${provider}:".`);
  return text;
}

function hintFor(text: string, provider: string): string {
  const slashed = text.replace("/", ":");
  if (providers.some((known) => slashed.startsWith(`${known}:`))) return ` Did you mean "${slashed}"?`;
  const maker = Object.entries({ anthropic: /^claude-/, openai: /^(gpt-|o\d)/, google: /^gemini-/ }).find(
    ([, family]) => family.test(text),
  );
  return maker ? ` Did you mean "${maker[0]}:${text}"?` : didYouMean(provider, providers);
}
