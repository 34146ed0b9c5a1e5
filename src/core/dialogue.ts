import { isObject, type Json, type JsonObject, textOf } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { defaultRunLimits } from "../limits/run.ts";
import { bindInputs, inputSchema } from "../plan/inputs.ts";
import type { Clarification } from "../plan/request.ts";
import type { Plan, Sourced } from "../plan/types.ts";
import type { IntentReply, Situation } from "./types.ts";

/** What a question of the Dialogue Manager was about. It is journalled, and comes back with the answer. */
export type About =
  | { kind: "guard" | "playbook" }
  /** `rounds` had run when the planner asked. */
  | { kind: "request"; rounds: number }
  /** With several names the answer is an object. */
  | { kind: "inputs"; names: string[] };

/** A reply before the Core adds the tokens spent. */
export type Unmetered<Reply> = Reply extends unknown ? Omit<Reply, "tokens"> : never;
export type Resolution = Unmetered<IntentReply>;
export type Stop = Exclude<Resolution, { kind: "intent" }>;

export const ask = (prompt: string, about: About, schema?: JsonObject): Stop => ({
  kind: "question",
  question: schema ? { prompt, schema } : { prompt },
  about,
});

export const decline = (...problems: Problem[]): Stop => ({ kind: "declined", problems });

export const answersAbout = ({ clarifications }: Situation, kind: About["kind"]): Clarification[] =>
  clarifications.filter(({ about }) => isObject(about) && about.kind === kind);

export const asText = (value: Json): string => textOf(value);

/** The inputs that the user gave in answers. A later answer replaces an earlier one. */
function answeredInputs(situation: Situation): JsonObject {
  const entries = answersAbout(situation, "inputs").flatMap(({ about, answer }): [string, Json][] => {
    const [name = "", ...more] = (about as { names: string[] }).names;
    if (more.length === 0) return [[name, answer]];
    return isObject(answer) ? Object.entries(answer) : [];
  });
  return Object.fromEntries(entries);
}

function askForInputs(plan: Plan, names: string[], unsure: ReadonlyMap<string, string>, situation: Situation): Stop {
  const wanted = names.map((name) => {
    const input = plan.inputs?.[name] ?? {};
    const question = input.ask ?? `What is the value of "${name}"?${input.description ? ` ${input.description}` : ""}`;
    return { name, schema: inputSchema(name, input), prompt: [unsure.get(name), question].filter(Boolean).join(" ") };
  });
  const [first] = wanted;
  // Questions are bounded, so more inputs than there are questions left are asked for in one form.
  if (first && names.length <= Math.max(1, defaultRunLimits.questions - situation.clarifications.length)) {
    return ask(first.prompt, { kind: "inputs", names: [first.name] }, first.schema);
  }
  const properties = Object.fromEntries(
    wanted.map(({ name, schema, prompt }) => [name, { ...schema, description: prompt }]),
  );
  const prompt = `These inputs are missing: ${names.join(", ")}.`;
  return ask(prompt, { kind: "inputs", names }, { type: "object", properties, required: names });
}

/** Joins what was read from the request with what the caller gave or answered, which wins, and asks for the rest. */
export function gatherInputs(
  plan: Plan,
  situation: Situation,
  read: ReadonlyMap<string, Sourced> = new Map(),
  unsure: ReadonlyMap<string, string> = new Map(),
): Stop | { kind: "inputs"; inputs: Record<string, Sourced> } {
  const answered = answeredInputs(situation);
  const given = { ...situation.inputs, ...answered };
  const taken = [...read].filter(([name]) => !Object.hasOwn(given, name));
  const values = { ...Object.fromEntries(taken.map(([name, { value }]) => [name, value])), ...given };
  const { inputs, missing, problems } = bindInputs(plan, values, "user");
  if (problems.length > 0) return decline(...problems);
  const open = new Set([...[...unsure.keys()].filter((name) => !Object.hasOwn(given, name)), ...missing]);
  const file = [...open].find((name) => plan.inputs?.[name]?.type === "file");
  if (file !== undefined) {
    const cause = `Input "${file}" is a file, and none was given.`;
    return decline({ code: "INPUT_MISSING", cause, remedy: "Give it with the request: an answer cannot hold one." });
  }
  if (open.size > 0) return askForInputs(plan, [...open], unsure, situation);
  const origins = new Map(taken.map(([name, sourced]) => [name, sourced.origins]));
  for (const name of Object.keys(situation.inputs))
    if (!Object.hasOwn(answered, name)) origins.set(name, [situation.origin ?? "user"]);
  const entries = Object.entries(inputs).map(([name, bound]) => [
    name,
    { ...bound, origins: origins.get(name) ?? bound.origins },
  ]);
  return { kind: "inputs", inputs: Object.fromEntries(entries) };
}
