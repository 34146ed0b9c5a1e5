import { emitKeypressEvents, type Key } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isCancel, multiselect, password, select, text } from "@clack/prompts";
import { isObject, type Json, type JsonObject, textOf } from "../../common/json.ts";
import { isDeclinable } from "../../journal/questions.ts";
import type { Wait } from "../../journal/run.ts";
import { screenLimits } from "../../limits/cli.ts";
import { readAnswer } from "../../plan/inputs.ts";
import { asksForPassword } from "../../plan/passwords.ts";
import { cleanLine } from "../output.ts";

/** Thrown to leave a wait open, from however deep in a form. */
const later = Symbol("later");

type Choice = { value: Json | typeof later; label: string; hint?: string };

const decideLater: Choice = { value: later, label: "Decide later", hint: "the run is saved" };

function settled<T>(answer: T | symbol): T {
  if (isCancel(answer) || answer === later) throw later;
  return answer as T;
}

async function choose(message: string, choices: Choice[], signal: AbortSignal, initialValue = 0): Promise<Json> {
  const options = choices.map(({ label, hint }, value) => ({ value, label, hint }));
  const picked = settled<number>(await select({ message, options, initialValue, signal, output: process.stderr }));
  return settled<Json>((choices[picked] as Choice).value);
}

const labelOf = (value: Json | undefined): string => cleanLine(textOf(value ?? null));

/** The values that a schema lists, under their titles where it has them. */
function choicesOf(schema: JsonObject): { value: Json; label: string }[] | undefined {
  if (schema.type === "boolean") return [true, false].map((value) => ({ value, label: value ? "Yes" : "No" }));
  const names = Array.isArray(schema.enumNames) ? schema.enumNames : [];
  if (Array.isArray(schema.enum))
    return schema.enum.map((value, at) => ({ value, label: labelOf(names[at] ?? value) }));
  const branches = schema.oneOf ?? schema.anyOf;
  if (!Array.isArray(branches) || !branches.every((branch) => isObject(branch) && "const" in branch)) return undefined;
  return (branches as JsonObject[]).map((one) => ({
    value: one.const as Json,
    label: labelOf(one.title ?? one.const),
  }));
}

async function askForm(schema: JsonObject, fields: JsonObject, signal: AbortSignal): Promise<JsonObject> {
  const answers: [string, Json][] = [];
  for (const [name, given] of Object.entries(fields)) {
    const field = isObject(given) ? given : {};
    const required = Array.isArray(schema.required) && schema.required.includes(name);
    const about = field.description ? `: ${labelOf(field.description)}` : "";
    const message = `${labelOf(field.title ?? name)}${required ? "" : " (optional)"}${about}`;
    const value = await askValue(message, field, required, signal);
    if (value !== undefined) answers.push([name, value]);
  }
  return Object.fromEntries(answers);
}

async function askText(
  message: string,
  schema: JsonObject,
  required: boolean,
  signal: AbortSignal,
): Promise<Json | undefined> {
  const isHidden = asksForPassword(schema);
  const validate = (typed = ""): string | undefined => {
    if (typed === "") return required && schema.default === undefined ? "Type an answer, or Esc for later." : undefined;
    const read = readAnswer(schema, typed);
    if (read.ok) return undefined;
    return isHidden ? "That does not fit what is asked for." : cleanLine(read.problem.cause);
  };
  const placeholder = schema.default === undefined ? undefined : labelOf(schema.default);
  const options = { message, validate, signal, output: process.stderr };
  const typed = settled<string>(await (isHidden ? password(options) : text({ ...options, placeholder })));
  if (!typed) return schema.default;
  const read = readAnswer(schema, typed);
  return read.ok ? read.value : typed;
}

async function askValue(
  message: string,
  schema: JsonObject,
  required: boolean,
  signal: AbortSignal,
): Promise<Json | undefined> {
  if (isObject(schema.properties)) return await askForm(schema, schema.properties, signal);
  const several = schema.type === "array" && isObject(schema.items) && choicesOf(schema.items);
  if (several && several.length > 0) {
    const options = several.map(({ label }, value) => ({ value, label }));
    const picked = settled<number[]>(await multiselect({ message, options, required, signal, output: process.stderr }));
    return required || picked.length > 0 ? picked.map((at) => several[at]?.value ?? null) : undefined;
  }
  const choices = choicesOf(schema);
  if (!choices?.length) return await askText(message, schema, required, signal);
  const offered = required ? choices : [{ value: null, label: "Leave out" }, ...choices];
  const initial = Math.max(
    0,
    offered.findIndex(({ value }) => value === schema.default),
  );
  const picked = await choose(message, offered, signal, initial);
  return required ? picked : (picked ?? undefined);
}

async function ask(wait: Wait, signal: AbortSignal): Promise<Json | undefined> {
  if (wait.signIn) return choose("Signed in?", [{ value: "done", label: "Yes, try again" }, decideLater], signal);
  if (wait.trust) return choose("Trusted?", [{ value: "done", label: "Yes, go on" }, decideLater], signal);
  // The cursor starts on the choice that changes nothing, so a stray Enter neither pays nor refuses.
  if (wait.skippable) {
    const them = wait.items ? `all ${wait.items.length}` : "it";
    const choices = [
      { value: "skip", label: `Skip ${them}`, hint: "nothing is sent, and the run goes on with the earlier result" },
      { value: "yes", label: `Send ${them} again`, hint: "it may then happen twice" },
      { value: "no", label: "No", hint: "the step fails" },
      decideLater,
    ];
    return choose("Repeat?", choices, signal, 3);
  }
  if (wait.kind === "approval") {
    const choices = [{ value: "yes", label: "Yes, send exactly this" }, { value: "no", label: "No" }, decideLater];
    return choose("Approve?", choices, signal, 2);
  }
  if (wait.kind === "outcome") {
    const choices = [
      { value: "done", label: "It happened" },
      { value: "not-done", label: "It did not happen", hint: "it may be sent again" },
      { value: "unknown", label: "I cannot find out", hint: "ends the step with its effect unknown" },
      decideLater,
    ];
    return choose("What became of this call?", choices, signal, 3);
  }
  const fields = wait.schema?.properties;
  // A form with no fields is a peer's way to ask for a plain go-ahead.
  const decline = isDeclinable(wait) ? [{ value: null, label: "Decline", hint: "the tool goes on without it" }] : [];
  if (isObject(fields) && Object.keys(fields).length === 0) {
    return choose("Go on?", [{ value: {}, label: "Yes" }, ...decline, decideLater], signal, 1 + decline.length);
  }
  const choices = [{ value: true, label: "Fill it in" }, ...decline, decideLater];
  if (decline.length > 0 && (await choose("Answer this form?", choices, signal)) === null) return null;
  return askValue("Your answer", wait.schema ?? { type: "string" }, true, signal);
}

function askTogether(count: number, signal: AbortSignal): Promise<Json> {
  const choices = [
    { value: "yes", label: `Yes, send all ${count} exactly as shown` },
    { value: "no", label: "No to all" },
    { value: "each", label: "Decide one by one" },
    decideLater,
  ];
  return choose(`Approve these ${count} calls?`, choices, signal, 3);
}

/**
 * Asks at the terminal. Several approvals take yes, no, or `each` to be asked one by one.
 * Esc, Ctrl-D and `signal` leave the wait open; Ctrl-C does too, and calls `onInterrupt`.
 */
export async function prompt(waits: Wait[], signal: AbortSignal, onInterrupt: () => void): Promise<Json | undefined> {
  const { stdin } = process;
  const left = new AbortController();
  const onKey = (_: unknown, key?: Key): void => {
    if (key?.ctrl && key.name === "c") onInterrupt();
    if (key?.ctrl && (key.name === "c" || key.name === "d")) left.abort();
  };
  emitKeypressEvents(stdin);
  stdin.setRawMode(true).on("keypress", onKey).resume();
  try {
    await sleep(screenLimits.typeAheadMs);
    const over = AbortSignal.any([signal, left.signal]);
    return await (waits.length > 1 ? askTogether(waits.length, over) : ask(waits[0] as Wait, over));
  } catch (error) {
    if (error === later) return undefined;
    throw error;
  } finally {
    stdin.off("keypress", onKey).setRawMode(false).pause();
  }
}
