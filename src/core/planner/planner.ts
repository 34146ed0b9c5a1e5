// One call of the planner. The host never changes what the model wrote: it takes it, sends it back, or asks the user.
import type { CapabilityLookup } from "../../common/capability.ts";
import { textOf } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { coreLimits, plannerLimits } from "../../limits/core.ts";
import { hostCapabilities } from "../../plan/host-steps.ts";
import { bindInputs } from "../../plan/inputs.ts";
import type { PlanningHistory, Proposal, Seen, Turn } from "../../plan/request.ts";
import { seenIn } from "../../plan/seen.ts";
import type { Playbook, Rule } from "../../plan/types.ts";
import { ask, decline, type Unmetered } from "../dialogue.ts";
import { wordsOf } from "../grounding.ts";
import type { Model } from "../model/model.ts";
import { clip, oneLine } from "../model/text.ts";
import type { Catalogue, PlanReply, Precedent, Situation } from "../types.ts";
import { type Callable, checkDraft } from "./check.ts";
import { toDraftSteps, toPlan } from "./convert.ts";
import { allSteps, answerReader, type Draft, nonsense, readDraft } from "./draft.ts";
import { replySchema } from "./grammar.ts";
import { basics } from "./instructions.ts";
import { type Invention, inventionsIn } from "./invented.ts";
import { shortlist } from "./offer.ts";
import { describePolicy } from "./policy.ts";
import { portableSchema } from "./portable.ts";
import { describePrecedent, nearestPrecedents } from "./precedents.ts";
import { type Briefing, isRoomy, planningPrompt } from "./prompt.ts";
import { retypedIn } from "./retyped.ts";

type Planned = Unmetered<PlanReply>;

interface Background {
  turns: readonly Turn[];
  precedents: readonly Precedent[];
  playbooks: readonly Playbook[];
  history: PlanningHistory;
  rules: readonly Rule[];
}

/** What was read may call for a capability that the request's own words would not find. */
function queryOf({ request = "", clarifications }: Situation, { turns, history }: Background): string {
  const read = history.rounds.flatMap(({ steps }) => steps.map(({ result }) => result?.text ?? "")).reverse();
  return [request, ...clarifications.map(({ answer }) => textOf(answer)), turns.at(-1)?.request ?? "", ...read]
    .map((text) => text.slice(0, coreLimits.queryChars))
    .join(" ");
}

/** The capabilities that a refusal names, and those that were last used. */
const namedIn = ({ turns, history }: Background): string[] => [
  ...history.repairs.flatMap(({ problems }) =>
    problems.flatMap(({ cause, remedy }) => `${cause} ${remedy}`.match(/[\w.-]+\/[\w.-]*\w/g) ?? []),
  ),
  ...history.rounds.flatMap(({ plan }) => allSteps(toDraftSteps(plan.steps)).flatMap(({ call }) => call ?? [])),
  ...(turns.at(-1)?.steps.map(({ call }) => call) ?? []),
];

const unusable = {
  down: "is down",
  quarantined: "is quarantined until the user trusts it",
  "sign-in": "needs the user to sign in",
};

const describeUnavailable = (catalogue: Catalogue): string =>
  catalogue
    .unavailable()
    .slice(0, plannerLimits.unavailable)
    .map(({ entity, why }) => `${entity} ${unusable[why]}`)
    .join("; ");

function doubtOf({ call, argument, kind, mark }: Invention): string {
  return kind === "currency"
    ? `The request gives an amount in ${mark}, and nothing says that "${argument}" of ${call} is in that currency.`
    : `The host did not find the model's value for "${argument}" of ${call} in the user's words.`;
}

/** The model gets one chance to put it right. The question leaves its value out, so as not to suggest it. */
function onInventions(inventions: Invention[], { repairs, repairsLeft }: PlanningHistory): Problem[] | string {
  const code = "PLAN_UNGROUNDED";
  if (repairsLeft > 0 && !repairs.some(({ problems }) => problems.some((problem) => problem.code === code))) {
    const remedy =
      "Take it exactly from the request, or from a result. If only the user knows it, ask. If it is a title or a note of your own, write it as a phrase.";
    return [...new Set(inventions.map(doubtOf))].map((cause) => ({ code, cause, remedy }));
  }
  const [first] = inventions as [Invention];
  const wanted = {
    currency: "What amount should it be, as a number alone?",
    amount: "What amount should it be?",
    name: "What should it be?",
  };
  return `${doubtOf(first).replace("the user's", "your")} ${wanted[first.kind]}`;
}

function declined(reason: string, { history, unavailable }: Briefing): Planned {
  const said = `"${clip(oneLine(reason), plannerLimits.turnChars).replaceAll('"', "'")}"`;
  if (history.rounds.length > 0) {
    const cause = `The model left the request unfinished, and says: ${said}`;
    return {
      kind: "failed",
      problems: [{ code: "REQUEST_UNFINISHED", cause, remedy: "Ask for what is left in another way." }],
    };
  }
  const remedy = unavailable
    ? `Note that ${unavailable}: "hostproof registry list" says what to do.`
    : 'See what can be done with "hostproof registry list", or add an entity that can do this.';
  return decline({ code: "NO_CAPABILITY", cause: `The model says: ${said}`, remedy });
}

interface Reading extends Callable {
  model: Model;
  shown: Briefing;
  seen: Seen[];
}

function judge(draft: Draft, text: string, reading: Reading): Planned {
  const { model, shown, seen, lookup } = reading;
  const { situation, history, turns } = shown;
  const { rounds } = history;
  const invalid = (problems: Problem[]): Planned => ({ kind: "invalid", problems, draft: text });
  // A plan that replaces a failed one comes too late to reinterpret the request.
  const mayAsk = rounds.length === 0 || rounds.at(-1)?.look !== undefined;
  const askUser = (prompt: string): Planned =>
    mayAsk ? ask(prompt, { kind: "request", rounds: rounds.length }) : declined(prompt, shown);
  if (draft.decline) return declined(draft.decline, shown);
  if (draft.question) {
    // Outside text may have put the question in its mouth.
    return askUser(
      `${seen.length > 0 && mayAsk ? "The model asks: " : ""}${clip(draft.question, plannerLimits.questionChars)}`,
    );
  }
  const { steps = [], look } = draft;
  if (steps.length === 0 && !look) {
    const hasGrounds = rounds.length > 0 || (turns.length > 0 && draft.answer);
    return hasGrounds
      ? { kind: "done", answer: draft.answer }
      : invalid([nonsense("it has no steps, and nothing has run")]);
  }

  const { plan, problems: mistakes } = checkDraft(draft, toPlan(steps, lookup, situation.inputs), reading);
  if (mistakes.length > 0) return invalid(mistakes);
  const copied = model.copiedSecretIn(steps);
  const altered = copied ? [copied] : retypedIn(steps, rounds, shown.resultChars);
  if (altered.length > 0) return invalid(altered);
  // Once it has read results, its values may be worked out from those. They then carry the origins of what it read.
  const hasRead = rounds.some(({ steps }) => steps.some(({ result }) => result));
  const inventions = hasRead ? [] : inventionsIn(steps, lookup, wordsOf(situation, turns));
  if (inventions.length > 0) {
    const next = onInventions(inventions, history);
    return typeof next === "string" ? askUser(next) : invalid(next);
  }
  const proposal: Proposal = {
    plan,
    inputs: bindInputs(plan, situation.inputs, "user").inputs,
    plannedBy: "model",
    author: "model",
    modelInvolved: true,
    credit: model.label,
    ...(look && { look }),
    ...(seen.length > 0 && { seen }),
  };
  return { kind: "plan", proposal, draft: text };
}

export async function planWithModel(
  model: Model,
  situation: Situation,
  catalogue: Catalogue,
  background: Background,
): Promise<Planned> {
  const { turns, history, rules, playbooks } = background;
  const { onWords } = situation;
  const wanted = { query: queryOf(situation, background), named: namedIn(background), playbooks, rules };
  const offer = await shortlist(catalogue, wanted, model.contextTokens);
  const builtIn = [...hostCapabilities.values()].filter(({ id }) => isRoomy(model) || basics.includes(id));
  const offered = [...offer.capabilities, ...builtIn];
  const byId = new Map(offered.map((capability) => [capability.id, capability]));
  const precedents = nearestPrecedents(model.redact(background.precedents), situation.request ?? "", (id) =>
    byId.has(id),
  );
  const briefing: Briefing = {
    situation,
    capabilities: offer.text,
    unavailable: describeUnavailable(catalogue),
    policy: describePolicy(rules, offered),
    precedents: precedents.map(describePrecedent),
    turns,
    history,
    resultChars: plannerLimits.resultChars,
  };
  const { prompt, shown } = planningPrompt(briefing, model);
  const seen = seenIn([history, ...shown.turns, ...history.rounds]);
  const mayAnswer = shown.turns.length + history.rounds.length > 0;
  const schema = model.takesGrammar ? replySchema(offered, isRoomy(model), mayAnswer) : portableSchema(offered);
  const reply = await model.complete(
    { ...prompt, schema },
    { onText: mayAnswer && onWords ? answerReader(onWords) : undefined },
  );
  if (!reply.ok) {
    if (reply.text === undefined) return { kind: "failed", problems: [reply.problem] };
    return { kind: "invalid", problems: [reply.problem], draft: clip(reply.text, plannerLimits.turnChars), seen };
  }
  const read = readDraft(reply.text);
  if (!read.ok) return { kind: "invalid", problems: [read.problem], draft: reply.text, seen };
  const lookup: CapabilityLookup = (id) => byId.get(id) ?? catalogue.lookup(id);
  return {
    ...judge(read.value, reply.text, { model, shown, seen, lookup, offered: [...byId.keys()], playbooks }),
    seen,
  };
}
