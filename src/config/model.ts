import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import type { ModelSetting } from "../plan/request.ts";
import { defined } from "./reading.ts";

const providers = ["openai", "anthropic", "google", "ollama"];

function badModel(cause: string, hint = ""): ProblemError {
  const forms = providers.map((provider) => `${provider}:NAME`).join(", ");
  return new ProblemError({
    code: "CONFIG_MODEL",
    cause,
    remedy: `Write ${forms}, or NAME@URL for an OpenAI-compatible server.${hint}`,
  });
}

/** Checks a model, and turns `NAME@URL` into the object form. `source` says where the user gave it. */
export function readModel(written: ModelSetting, source: string): ModelSetting {
  if (typeof written !== "string") {
    if (!/^https?:\/\//i.test(written.url) || !URL.canParse(written.url)) {
      throw badModel(`The URL in ${source} is not a whole http:// or https:// address.`);
    }
    return defined({ ...written, apiKey: written.apiKey || undefined });
  }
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
