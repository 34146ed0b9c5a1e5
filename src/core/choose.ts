import { isObject, type Json, type JsonObject, stringifyJson } from "../common/json.ts";
import { isJsonNumber } from "../common/number.ts";
import { ProblemError } from "../common/problem.ts";
import { plannerLimits } from "../limits/core.ts";
import { fitsCurrency } from "../plan/amounts.ts";
import { callsOfPlan } from "../plan/blocks.ts";
import { bindInputs, notInCurrency } from "../plan/inputs.ts";
import type { Turn } from "../plan/request.ts";
import { isWholeToken } from "../plan/tokens.ts";
import type { PlanInput, Playbook, Sourced } from "../plan/types.ts";
import { answersAbout, asText, type Resolution } from "./dialogue.ts";
import { Said, wordsOf } from "./grounding.ts";
import { resolved, writtenIntent } from "./intent.ts";
import type { Model } from "./model/model.ts";
import { closed } from "./model/schemas.ts";
import type { Prompt } from "./model/send.ts";
import { clip, estimateTokens, jsonIn, oneLine } from "./model/text.ts";
import { describeRequest } from "./planner/prompt.ts";
import { nearestPlaybooks } from "./playbooks.ts";
import type { Situation } from "./types.ts";

/** The model's choice. It travels with each question about an input, so that an answer does not reopen it. */
type Choice = { playbook: string; read: [name: string, value: Json][] };

/** No playbook has this name, since a name is a file's stem or one word. */
const none = "(none)";

/** Nonsense gives an empty reply: the planner, which can be sent back, then has the request. */
async function objectFrom(model: Model, prompt: Prompt): Promise<JsonObject> {
  const reply = await model.complete(prompt);
  if (!reply.ok && reply.text === undefined) throw new ProblemError(reply.problem);
  const { json } = jsonIn(reply.text ?? "");
  return isObject(json) ? json : {};
}

function describePlaybook({ name, plan }: Playbook): string {
  const calls = callsOfPlan(plan).join(", ");
  const phrases = (plan.phrases ?? []).map((phrase) => `"${phrase}"`).join(", ");
  return clip(
    oneLine(`- ${name}: ${plan.description ?? `Calls ${calls}`}${phrases && `. For example: ${phrases}`}`),
    plannerLimits.turnChars,
  );
}

async function pick(
  model: Model,
  playbooks: readonly Playbook[],
  request: string,
  content: string,
): Promise<Playbook | undefined> {
  let tokensLeft = model.promptTokensMax / 2;
  const near = new Set(
    nearestPlaybooks(playbooks, request)
      .slice(0, plannerLimits.playbooks)
      .filter((playbook) => {
        tokensLeft -= estimateTokens(describePlaybook(playbook));
        return tokensLeft >= 0;
      }),
  );
  const listed = playbooks.filter((playbook) => near.has(playbook));
  const { playbook } = await objectFrom(model, {
    system: `Choose the playbook that does what the user asks, all of it and nothing else. A missing detail does not matter: it is asked for later. If no playbook fits, or the request depends on a result that you cannot see, choose "${none}".\nReply with JSON: {"playbook": NAME}\n\nPlaybooks:\n${listed.map(describePlaybook).join("\n")}`,
    messages: [{ role: "user", content }],
    schema: closed({ playbook: { type: "string", enum: [...listed.map(({ name }) => name), none] } }),
  });
  return (
    listed.find(({ name }) => name === playbook) ??
    listed.find(({ name }) => name.toLowerCase() === asText(playbook ?? "").toLowerCase())
  );
}

function isSaid(value: Json, said: Said): boolean {
  if (isJsonNumber(value)) return said.hasNumber(value);
  if (typeof value === "string") return value.trim() !== "" && said.hasWords(value);
  if (typeof value === "boolean" || value === null) return value !== null;
  return Object.values(value).length > 0 && Object.values(value).every((item) => isSaid(item, said));
}

/** Lists and mappings come as JSON in a string, which every provider can constrain. */
const fieldType = ({ type = "string" }: PlanInput): string => (type === "object" || type === "array" ? "string" : type);

/** A value that is null, does not fit, or is not in the user's words is left out, and so asked for. */
async function fill(
  model: Model,
  { name, plan }: Playbook,
  situation: Situation,
  said: Said,
  content: string,
): Promise<Choice["read"]> {
  const open = Object.entries(plan.inputs ?? {}).filter(
    ([input, { type }]) => type !== "file" && !Object.hasOwn(situation.inputs, input),
  );
  if (open.length === 0) return [];
  const lines = open.map(([input, { type = "string", enum: choices, description, ask }]) => {
    const kind =
      choices?.map((choice) => stringifyJson(choice)).join("|") ??
      (fieldType({ type }) === type ? type : `${type}, as JSON in a string`);
    return `- ${input} (${kind}): ${description ?? ask ?? ""}`;
  });
  const reply = await objectFrom(model, {
    system: `Take the inputs of the playbook "${name}" from the user's words, exactly as given. Use null for any that the user does not give. Never guess.\nReply with one JSON object that has these fields:\n${lines.join("\n")}`,
    messages: [{ role: "user", content }],
    schema: closed(
      Object.fromEntries(open.map(([input, declared]) => [input, { type: [fieldType(declared), "null"] }])),
    ),
  });
  return open.flatMap(([input]): Choice["read"] => {
    if (!Object.hasOwn(reply, input) || reply[input] === null) return [];
    const { inputs, problems } = bindInputs(plan, { [input]: reply[input] as Json }, "model");
    const value = problems.length === 0 ? inputs[input]?.value : undefined;
    return value !== undefined && isSaid(value, said) && !model.copiedSecretIn(value) ? [[input, value]] : [];
  });
}

function intentOf(choice: Choice, { name, plan }: Playbook, model: Model, situation: Situation): Resolution {
  const sourced = (value: Json): Sourced => ({
    value,
    origins: [isWholeToken(value, situation.request ?? "") ? "request" : "model"],
  });
  const said = new Said([situation.request ?? ""]);
  const read = new Map<string, Sourced>();
  const unsure = new Map<string, string>();
  for (const [input, value] of choice.read) {
    const currency = plan.inputs?.[input]?.currency;
    const mark = isJsonNumber(value) && said.foreignMarkOf(value, (one) => fitsCurrency(one, currency));
    if (mark) unsure.set(input, notInCurrency(`"${value} ${mark}"`, currency));
    else read.set(input, sourced(value));
  }
  const credit = `playbook ${name}, chosen by ${model.label}`;
  const reply = writtenIntent(situation, { plan, plannedBy: "model", modelInvolved: true, credit }, read, unsure);
  if (reply.kind !== "question") return reply;
  // The user did not name it, and an answer must not set going something that they never meant.
  const chosen = `The model chose the playbook "${name}"${plan.description ? `: ${oneLine(plan.description)}` : "."}`;
  const question = { ...reply.question, prompt: `${chosen}\n${reply.question.prompt}` };
  return { ...reply, question, about: { ...(reply.about as JsonObject), choice } };
}

/** The model picks a playbook and reads its inputs, or leaves the request to the planner. */
export async function chooseWithModel(
  model: Model,
  situation: Situation,
  playbooks: readonly Playbook[],
  turns: readonly Turn[],
): Promise<Resolution> {
  const earlier = (answersAbout(situation, "inputs").at(-1)?.about as { choice?: Choice } | undefined)?.choice;
  const kept = playbooks.find(({ name }) => name === earlier?.playbook);
  if (earlier && kept) return intentOf(earlier, kept, model, situation);
  if (playbooks.length === 0) return resolved({ kind: "words" });
  const before = model
    .redact(turns)
    .map(({ request }) => `Earlier, and dealt with: ${clip(oneLine(request), plannerLimits.turnChars)}`);
  const content = [...before, describeRequest(situation)].join("\n");
  const playbook = await pick(model, playbooks, situation.request ?? "", content);
  if (!playbook) return resolved({ kind: "words" });
  const read = await fill(model, playbook, situation, new Said(wordsOf(situation, turns)), content);
  return intentOf({ playbook: playbook.name, read }, playbook, model, situation);
}
