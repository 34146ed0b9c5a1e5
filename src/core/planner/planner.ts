import type { Capability, CapabilityLookup } from "../../common/capability.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { coreLimits, plannerLimits } from "../../limits/core.ts";
import { checkCalls } from "../../plan/check.ts";
import { buildDag } from "../../plan/dag.ts";
import { readPlan } from "../../plan/format.ts";
import { bindInputs } from "../../plan/inputs.ts";
import type { PlanningHistory, Turn } from "../../plan/request.ts";
import type { Plan, Rule } from "../../plan/types.ts";
import { ask, asText, decline, type Unmetered } from "../dialogue.ts";
import { wordsOf } from "../grounding.ts";
import { type Model, promptTokens } from "../model/model.ts";
import type { Prompt } from "../model/send.ts";
import { clip } from "../model/text.ts";
import type { Catalogue, PlanReply, Precedent, Situation } from "../types.ts";
import { clashingIds, toPlan } from "./convert.ts";
import { type Draft, readDraft } from "./draft.ts";
import { hintFor } from "./hints.ts";
import { type Invention, inventionsIn } from "./invented.ts";
import { describePolicy } from "./policy.ts";
import { type Briefing, describeUnavailable, planningPrompt } from "./prompt.ts";
import { isSmall, styleFor, withHost } from "./style.ts";

type Planned = Unmetered<PlanReply>;

interface Background {
  turns: readonly Turn[];
  precedents: readonly Precedent[];
  history: PlanningHistory;
  rules: readonly Rule[];
}

/** A refusal may name a capability that the request's own words would not find. */
function queryOf(
  { request = "", clarifications }: Situation,
  turns: readonly Turn[],
  { repairs }: PlanningHistory,
): string {
  const last = turns.at(-1);
  return [
    request,
    ...clarifications.map(({ answer }) => asText(answer)),
    ...repairs.flatMap(({ problems }) =>
      problems.flatMap(({ cause, remedy }) => `${cause} ${remedy}`.match(/[\w.-]+\/[\w.*-]+/g) ?? []),
    ),
    ...Object.values(last?.plan?.steps ?? {}).map(({ call }) => call),
  ]
    .map((text) => text.slice(0, coreLimits.queryChars))
    .join(" ");
}

const takesDate = ({ protocol, inputSchema }: Capability): boolean =>
  protocol === "a2a" ||
  /(?<![a-z])(?:date|day|time|since|until|due)|[a-z](?:Date|Time)/.test(JSON.stringify(inputSchema));

function describeToday(): string {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return `${new Date().toDateString()}, in the time zone ${timeZone}`;
}

/** To fit the model's context it gives up precedents, then older repairs, then older turns. */
function fitted(briefing: Briefing, model: Model): Prompt {
  const prompt = planningPrompt(briefing, model);
  const { primer, turns, history } = briefing;
  if (promptTokens(prompt) <= model.promptTokensMax) return prompt;
  if (briefing.precedents.length > 0)
    return fitted({ ...briefing, precedents: briefing.precedents.slice(0, -1) }, model);
  if (primer.nearest.length > 0)
    return fitted({ ...briefing, primer: { ...primer, nearest: primer.nearest.slice(0, -1) } }, model);
  if (history.repairs.length > 1)
    return fitted({ ...briefing, history: { ...history, repairs: history.repairs.slice(1) } }, model);
  if (turns.length > 0) return fitted({ ...briefing, turns: turns.slice(1) }, model);
  const [repair] = history.repairs;
  if (!repair?.draft) return prompt;
  return fitted({ ...briefing, history: { ...history, repairs: [{ ...repair, draft: "" }] } }, model);
}

export function problemsOf(draft: Draft, plan: Plan, offered: readonly Capability[]): Problem[] {
  const lookup: CapabilityLookup = (id) => offered.find((capability) => capability.id === id);
  const clashes = clashingIds(draft).map((id) => ({
    code: "PLAN_DUPLICATE_STEP",
    cause: `Two steps have the id "${id}".`,
    remedy: "Give each step its own id.",
  }));
  if (clashes.length > 0) return clashes;
  try {
    const { dag, problems } = buildDag(readPlan(plan));
    return problems.length > 0
      ? problems
      : checkCalls(dag, { lookup, known: () => offered.map(({ id }) => id), author: "model" });
  } catch (error) {
    if (error instanceof ProblemError) return error.problems;
    throw error;
  }
}

/** The made-up value is left out, so that the question does not suggest it. */
function askAbout({ call, argument, kind, mark }: Invention): Planned {
  if (kind === "currency") {
    const doubt = `The request gives an amount in ${mark}, and nothing says that "${argument}" of ${call} is in that currency.`;
    return ask(`${doubt} What amount should it be, as a number alone?`, { kind: "request" });
  }
  const prompt = `The request does not give "${argument}" for ${call}. ${kind === "amount" ? "What amount should it be?" : "What should it be?"}`;
  return ask(prompt, { kind: "request" });
}

function cannotBeDone(reason: string, unavailable: string): Planned {
  const remedy = unavailable
    ? `Note that ${unavailable}: "hostproof registry list" says what to do.`
    : 'See what can be done with "hostproof registry list", or add an entity that can do this.';
  return decline({ code: "NO_CAPABILITY", cause: clip(reason, plannerLimits.turnChars), remedy });
}

/** One call of the model: it plans, asks or declines. */
export async function planWithModel(
  model: Model,
  situation: Situation,
  catalogue: Catalogue,
  { turns, precedents: known, history, rules }: Background,
): Promise<Planned> {
  const { request = "" } = situation;
  const words = wordsOf(situation, turns);
  const given = [
    ...(Object.keys(situation.inputs).length > 0 ? ["inputs"] : []),
    ...(turns.length + history.failed.length > 0 ? ["earlier"] : []),
  ];
  const query = queryOf(situation, turns, history);
  const isRetry = history.repairs.length > 0;
  const job = { request, query, isRetry, words: words.join("\n"), given, known: model.redact(known), rules, catalogue };
  const style = await styleFor(model, job);
  const { capabilities, primer, precedents } = style;
  const offered = withHost(capabilities);
  const unavailable = describeUnavailable(catalogue);
  const policy = describePolicy(rules, offered);
  // A small model would put today's year in place of the request's.
  const needsToday = capabilities.some(takesDate) && !(isSmall(model) && /\b(?:19|20)\d\d\b/.test(request));
  const today = needsToday ? describeToday() : undefined;
  const hint = hintFor(request, capabilities);
  const { inputs: values, clarifications } = situation;
  const { asked, ...past } = model.redact({ asked: { request, inputs: values, clarifications }, turns, history });
  const shown = { ...situation, ...asked };
  const prompt = fitted({ situation: shown, primer, unavailable, policy, today, hint, precedents, ...past }, model);
  const reply = await model.complete({ ...prompt, schema: style.schema });
  if (!reply.ok) {
    if (reply.text === undefined) return { kind: "failed", problems: [reply.problem] };
    return { kind: "invalid", problems: [reply.problem], draft: clip(reply.text, plannerLimits.turnChars) };
  }
  const invalid = (problems: Problem[]): Planned => ({ kind: "invalid", problems, draft: reply.text });
  const read = readDraft(reply.text);
  if (!read.ok) return invalid([read.problem]);
  const lookup: CapabilityLookup = (id) => offered.find((capability) => capability.id === id);
  const draft = style.mend(read.value);
  // A doubt may be unfounded, so it is raised only of the first reply.
  const doubts = isRetry || history.failed.length > 0 ? [] : (style.doubts?.(draft) ?? []);
  if (draft.decline) return cannotBeDone(draft.decline, unavailable);
  if (draft.question)
    return doubts.length > 0
      ? invalid(doubts)
      : ask(clip(draft.question, plannerLimits.turnChars), { kind: "request" });

  const plan = toPlan(draft, offered, situation.inputs);
  const problems = problemsOf(draft, plan, offered);
  if (problems.length > 0) return invalid(problems);
  if (doubts.length > 0) return invalid(doubts);
  const copied = model.copiedSecretIn(plan.steps);
  if (copied) return invalid([copied]);
  const [invention] = inventionsIn(plan, lookup, words, isSmall(model));
  if (invention) return askAbout(invention);
  const { inputs } = bindInputs(plan, situation.inputs, "user");
  const proposal = {
    plan,
    inputs,
    plannedBy: "model",
    author: "model",
    modelInvolved: true,
    credit: model.label,
  } as const;
  return { kind: "plan", proposal, draft: reply.text };
}
