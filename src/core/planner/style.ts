// How a model is asked for a plan: in full, or in one of two short ways for a small one.
import type { Capability } from "../../common/capability.ts";
import type { JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { plannerLimits } from "../../limits/core.ts";
import { hostCapabilities, isHostCall } from "../../plan/host-steps.ts";
import type { Rule } from "../../plan/types.ts";
import type { Model } from "../model/model.ts";
import type { Catalogue, Precedent } from "../types.ts";
import { type Draft, portableSchema } from "./draft.ts";
import { grammarSchema } from "./grammar.ts";
import { mendDraft } from "./mend.ts";
import { offer } from "./offer.ts";
import { companionsOf } from "./policy.ts";
import { describePrecedent, nearestPrecedents } from "./precedents.ts";
import { fullPrimer, type Primer } from "./prompt.ts";
import { echoIn, filesLeftOut, textsMadeUp } from "./small/doubts.ts";
import { exampleOf } from "./small/example.ts";
import { mendFilePlan } from "./small/file-mends.ts";
import { filePrimer } from "./small/files.ts";
import { controlsFor, smallGrammar } from "./small/grammar.ts";
import { lessons, rules as smallRules } from "./small/lessons.ts";
import { shorthandCalls } from "./small/shorthands.ts";
import { shortlistFor } from "./small/shortlist.ts";
import { describeTools, toolOf } from "./small/tools.ts";
import { wireDraft } from "./small/wire.ts";

interface Job {
  request: string;
  /** What is searched for. */
  query: string;
  /** All that the user has said. */
  words: string;
  /** The variables that exist before any step has run: `inputs`, `earlier`. */
  given: string[];
  /** An earlier reply for this request was sent back. */
  isRetry: boolean;
  known: readonly Precedent[];
  rules: readonly Rule[];
  catalogue: Catalogue;
}

interface Style {
  capabilities: Capability[];
  primer: Primer;
  precedents: string[];
  schema: JsonObject;
  mend(draft: Draft): Draft;
  /** What may be wrong with a reply, though the check cannot tell. */
  doubts?(draft: Draft): Problem[];
}

export const isSmall = ({ takesGrammar, contextTokens }: Model): boolean =>
  takesGrammar && contextTokens < plannerLimits.roomyContextTokens;

/** Each followed by what the policy wants called along with it. */
function accompanied(found: readonly Capability[], { catalogue, rules }: Job): Capability[] {
  const all = found.flatMap((one) => [one, ...companionsOf(rules, one.id).flatMap((id) => catalogue.lookup(id) ?? [])]);
  return [...new Map(all.map((one) => [one.id, one])).values()].filter(({ protocol }) => protocol !== "host");
}

export const withHost = (capabilities: readonly Capability[]): Capability[] => [
  ...capabilities,
  ...hostCapabilities.values(),
];

const mended = (draft: Draft, offered: readonly Capability[], { words }: Job): Draft =>
  mendDraft(draft, (id) => offered.find((capability) => capability.id === id), words);

async function smallStyle(job: Job): Promise<Style> {
  const { request, query, words, given, known, catalogue } = job;
  const precedents = nearestPrecedents(known, request, (call) => isHostCall(call) || Boolean(catalogue.lookup(call)));
  const theirs = precedents.flatMap(({ plan }) =>
    Object.values(plan.steps).flatMap(({ call }) => catalogue.lookup(call) ?? []),
  );
  const capabilities = accompanied([...(await shortlistFor(catalogue, query)), ...theirs], job);
  const tools = capabilities.map((capability) => toolOf(capability, words));
  const isShown = (call: string, argument: string): boolean =>
    tools.find(({ capability }) => capability.id === call)?.fields.some(({ name }) => name === argument) ?? true;
  const offered = withHost(capabilities);
  return {
    capabilities,
    primer: {
      system: smallRules,
      lessons,
      opening: describeTools(tools, controlsFor(words).includes("if")),
      nearest: precedents.map((precedent) => exampleOf(precedent, isShown)),
    },
    precedents: [],
    schema: smallGrammar(tools, words, given, !job.isRetry),
    mend: (draft) => wireDraft(mended(draft, offered, job), offered, words),
    doubts: (draft) => echoIn(draft, request),
  };
}

export async function styleFor(model: Model, job: Job): Promise<Style> {
  const { request, query, given, known, catalogue } = job;
  const found = accompanied(await catalogue.search(query, plannerLimits.capabilities), job);
  const listed = offer(found, Math.min(plannerLimits.capabilityTokens, model.contextTokens / 5));
  const { capabilities } = listed;
  const offered = withHost(capabilities);
  const precedents = nearestPrecedents(known, request, (call) => offered.some(({ id }) => id === call));
  const mend = (draft: Draft): Draft => (model.takesGrammar ? mended(draft, offered, job) : draft);
  if (!isSmall(model)) {
    const schema = model.takesGrammar ? grammarSchema(offered, given) : portableSchema(offered);
    const primer = fullPrimer(listed.text, model);
    return { capabilities, primer, precedents: precedents.map(describePrecedent), schema, mend };
  }
  const reader = capabilities.find(({ id }) => id === `${found[0]?.entity}/read_text_file`);
  const primer = reader && filePrimer(reader.entity, listed, request, precedents);
  if (!primer) return smallStyle(job);
  const changes = (call: string): boolean => offered.find(({ id }) => id === call)?.effect !== "read";
  return {
    capabilities,
    primer,
    precedents: [],
    schema: grammarSchema([...offered, ...shorthandCalls], given, controlsFor(job.words)),
    mend: (draft) => mendFilePlan(draft, reader, job.words, mend, changes),
    doubts: (draft) => [...filesLeftOut(draft, request), ...textsMadeUp(draft, job.words, changes)],
  };
}
