// The planner's prompt: the fixed part, the capabilities, the request, and then each round and repair as a turn.
import { isObject, stringifyJson, textOf } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { plannerLimits } from "../../limits/core.ts";
import type { Clarification, PlanningHistory, Round, Turn } from "../../plan/request.ts";
import { type Model, promptTokens } from "../model/model.ts";
import { clip, oneLine } from "../model/text.ts";
import type { Message, Prompt } from "../model/types.ts";
import { describeStep, endingOf, quoted } from "../results.ts";
import type { Situation } from "../types.ts";
import { toDraftSteps } from "./convert.ts";
import type { Draft } from "./draft.ts";
import { basics, exampleCapabilities, examples, finerPoints } from "./instructions.ts";
import { portable, portableRule } from "./portable.ts";

export interface Briefing {
  situation: Situation;
  capabilities: string;
  unavailable: string;
  policy: string;
  precedents: string[];
  turns: readonly Turn[];
  history: PlanningHistory;
  /** How much of each result is shown. */
  resultChars: number;
}

export const isRoomy = ({ contextTokens }: Model): boolean => contextTokens >= plannerLimits.roomyContextTokens;

const replyText = (draft: Draft, model: Model): string => stringifyJson(model.takesGrammar ? draft : portable(draft));

const describeAnswer = ({ prompt, answer }: Clarification): string =>
  `Asked: ${prompt}\nThe user answered: ${textOf(answer)}`;

/** The request with what the user has added to it. */
export const describeRequest = ({ request = "", clarifications }: Situation): string =>
  [`Request: ${request}`, ...clarifications.map(describeAnswer)].join("\n");

/** Those about a question that was asked when so many rounds had run. */
const answersAfter = (rounds: number, { clarifications }: Situation): Clarification[] =>
  clarifications.filter(({ about }) => ((isObject(about) && about.rounds) || 0) === rounds);

function describeTurn({ name, request, status, steps, response }: Turn, resultChars: number): string {
  const calls = steps
    .slice(-plannerLimits.steps)
    .map(
      (step) =>
        `earlier.${name}.${step.id} (${step.call} ${clip(textOf(step.with ?? {}), plannerLimits.turnChars)}): ${endingOf(step)}`,
    );
  const said = response ? [quoted("response", clip(response, resultChars))] : [];
  return [`${name} (${status}): ${clip(oneLine(request), plannerLimits.turnChars)}`, ...calls, ...said].join("\n");
}

function describeTask(
  { situation, unavailable, policy, precedents, turns, resultChars }: Briefing,
  model: Model,
): string {
  const { request, inputs, clarifications } = model.redact({
    request: situation.request,
    inputs: situation.inputs,
    clarifications: answersAfter(0, situation),
  });
  const given = Object.entries(inputs).map(
    ([name, value]) => `\${{ inputs.${name} }} is ${clip(stringifyJson(value), plannerLimits.turnChars)}`,
  );
  const earlier = model.redact(turns).map((turn) => describeTurn(turn, resultChars));
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return [
    policy && `The host refuses a plan that breaks one of these rules:\n${policy}`,
    unavailable && `Not usable now: ${unavailable}. If the request needs one of these, decline and say so.`,
    `By the host's clock, today is ${new Date().toDateString()}, in the time zone ${timeZone}.`,
    precedents.length > 0 &&
      `Plans that did similar requests. Their values are not this request's:\n${precedents.join("\n")}`,
    earlier.length > 0 &&
      `Earlier requests of this dialogue. \${{ earlier.NAME.ID.text }} and .output give a step's result. To see one, pass it to host/value and look.\n${earlier.join("\n\n")}`,
    given.length > 0 && `Given with the request: ${given.join("; ")}.`,
    describeRequest({ ...situation, request, clarifications }),
  ]
    .filter(Boolean)
    .join("\n\n");
}

const sayMore = (rest: string): string =>
  `A reference passes on the whole. To see more, look at a host/value step with {"text": "\${{ ${rest} }}"}, or with an expression that filters it.`;

function whatNext({ name, look }: Round, { looksLeft }: PlanningHistory): string {
  return [
    look ? "" : "That plan failed. Do what is left in another way, or decline.",
    `Refer to these results as earlier.${name}.ID, not steps.ID. Repeat no change that is done.`,
    "Reply with the next steps, or answer if nothing is left to do, or decline if the rest cannot be done.",
    looksLeft > 0 ? `You may look ${looksLeft} more time${looksLeft > 1 ? "s" : ""}.` : "You cannot look again.",
  ]
    .filter(Boolean)
    .join(" ");
}

function roundMessages({ situation, history, resultChars }: Briefing, model: Model): Message[] {
  return history.rounds.flatMap((round, at): Message[] => {
    const { name, plan, look, steps } = round;
    const view = { model, charsMax: resultChars, sayMore };
    const parts = [
      ...steps.map((step) => describeStep(`earlier.${name}.${step.id}`, step, view)),
      ...answersAfter(at + 1, situation).map(describeAnswer),
      ...(round === history.rounds.at(-1) ? [whatNext(round, history)] : []),
    ];
    return [
      { role: "assistant", content: replyText({ steps: toDraftSteps(plan.steps), look }, model) },
      { role: "user", content: parts.join("\n\n") },
    ];
  });
}

/** The checks quote only the plan, the policy and what is pinned. Any other problem may quote what an entity said. */
const isHostsOwn = ({ code }: Problem): boolean => /^(?:PLAN|POLICY|MODEL|FILE|SCHEMA)_/.test(code);

function complaint(problems: readonly Problem[]): string {
  const lines = problems.slice(0, plannerLimits.problems).map((problem) => {
    const { code, cause, remedy, step } = problem;
    if (isHostsOwn(problem)) return `- ${clip(`${cause} ${remedy}`, plannerLimits.errorChars)}`;
    return `- ${step ? `Step "${step}"` : "It"} cannot run now (${code}).`;
  });
  return `That reply was refused, and none of it ran:\n${lines.join("\n")}\nReply again in full, with this put right. Decline if the request cannot be done within the rules.`;
}

const exampleMessages = (model: Model): Message[] =>
  examples.flatMap(([said, reply], at): Message[] => [
    { role: "user", content: at === 0 ? `${exampleCapabilities}\n\n${said}` : said },
    { role: "assistant", content: replyText(reply, model) },
  ]);

/** What changes least comes first, since servers do not read a repeated start again. */
function promptOf(briefing: Briefing, model: Model): Prompt {
  const offer = `The examples are over. From now on these are the capabilities:\n${briefing.capabilities || "(none)"}`;
  const task = describeTask(briefing, model);
  // A hosted model caches only up to a marked message. A local one's template may demand that the roles alternate.
  const opening: Message[] = model.takesGrammar
    ? [{ role: "user", content: `${offer}\n\n${task}` }]
    : [
        { role: "user", content: offer, cache: true },
        { role: "user", content: task },
      ];
  const repairs = briefing.history.repairs.flatMap(({ draft, problems }): Message[] => [
    { role: "assistant", content: draft || "{}" },
    { role: "user", content: complaint(problems) },
  ]);
  return {
    system: [basics, isRoomy(model) && finerPoints, !model.takesGrammar && portableRule].filter(Boolean).join("\n\n"),
    messages: [...exampleMessages(model), ...opening, ...roundMessages(briefing, model), ...repairs],
  };
}

/** The same with less in it: first what the planner can best do without. */
function shortened(briefing: Briefing): Briefing | undefined {
  const { precedents, history, resultChars, turns } = briefing;
  const [repair, ...later] = history.repairs;
  if (precedents.length > 0) return { ...briefing, precedents: precedents.slice(0, -1) };
  if (later.length > 0) return { ...briefing, history: { ...history, repairs: later } };
  if (resultChars > plannerLimits.resultCharsMin) return { ...briefing, resultChars: Math.floor(resultChars / 2) };
  if (turns.length > 0) return { ...briefing, turns: turns.slice(1) };
  if (repair?.draft) return { ...briefing, history: { ...history, repairs: [{ ...repair, draft: "" }] } };
  return undefined;
}

/** The prompt that fits the model's context, if any does, and what is left of the briefing in it. */
export function planningPrompt(briefing: Briefing, model: Model): { prompt: Prompt; shown: Briefing } {
  const prompt = promptOf(briefing, model);
  const shorter = promptTokens(prompt) > model.promptTokensMax && shortened(briefing);
  return shorter ? planningPrompt(shorter, model) : { prompt, shown: briefing };
}
