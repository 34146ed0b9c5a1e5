import MiniSearch from "minisearch";
import type { Problem } from "../common/problem.ts";
import { coreLimits } from "../limits/core.ts";
import type { Playbook } from "../plan/types.ts";

/** All the playbooks, those that share words with the request first. It only orders them: it never picks one to run. */
export function nearestPlaybooks(playbooks: readonly Playbook[], request: string): Playbook[] {
  const index = new MiniSearch({ fields: ["text"] });
  index.addAll(
    playbooks.map(({ name, plan }, id) => ({ id, text: [name, plan.description, ...(plan.phrases ?? [])].join(" ") })),
  );
  const hits = index.search(request.slice(0, coreLimits.queryChars), { fuzzy: 0.3 });
  return [...new Set([...hits.flatMap(({ id }) => playbooks[id] ?? []), ...playbooks])];
}

const addModel =
  'To plan any request, add one line to hostproof.yaml, such as "model: ollama:NAME" (or openai:, anthropic:, google:).';

function howToRun({ name, plan }: Playbook): string {
  const phrases = (plan.phrases ?? []).slice(0, coreLimits.phrasesSuggested).map((phrase) => `"${phrase}"`);
  return `${name} (${phrases.length > 0 ? phrases.join(" or ") : `--playbook ${name}`})`;
}

export function noPlanner(playbooks: readonly Playbook[], request: string): Problem {
  const nearest = nearestPlaybooks(playbooks, request).slice(0, coreLimits.playbooksSuggested);
  if (nearest.length === 0) {
    return { code: "NO_MODEL", cause: "No model is configured, and there is no playbook to use.", remedy: addModel };
  }
  return {
    code: "NO_MODEL",
    cause: "No playbook's phrase matches the request, and no model is configured.",
    remedy: `The nearest playbooks: ${nearest.map(howToRun).join("; ")}. ${addModel}`,
  };
}

export const needsModel = (call: string): Problem => ({
  code: "NO_MODEL",
  cause: `${call} needs a model, and none is configured.`,
  remedy: 'Add one line to hostproof.yaml, such as "model: ollama:NAME" (or openai:, anthropic:, google:).',
});
