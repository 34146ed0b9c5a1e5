// Turns a model's plan into a playbook: what the user said becomes inputs, and the request a phrase.
import { isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import { compareNumbers, isJsonNumber, type JsonNumber } from "../common/number.ts";
import { readNumber } from "../plan/amounts.ts";
import type { Plan, PlanInput, PlanStep, Undo } from "../plan/types.ts";
import { asText } from "./dialogue.ts";
import { foldRequest, matchPhrases } from "./phrases.ts";

type Value = string | JsonNumber;

interface Slot {
  name: string;
  value: Value;
  /** As the request has it. Absent: an answer gave the value, so the playbook asks for it. */
  written?: string;
}

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** `text` standing by itself: `a.txt` is in `old/a.txt`, and not in `a.txt.bak`; `100` is not in `1,100`. */
const apart = (text: string): RegExp =>
  new RegExp(`(?<![\\p{L}\\p{N}_][.,@-]?)${escaped(text)}(?![.,@-]?[\\p{L}\\p{N}_])`, "gu");

const isSameNumber = (a: unknown, b: unknown): boolean =>
  isJsonNumber(a) && isJsonNumber(b) && compareNumbers(a, b) === 0;

/** How `words` write this value, if they hold it. */
function writtenIn(words: string, value: Value): string | undefined {
  if (typeof value === "string") return /[\p{L}\p{N}]/u.test(value) && apart(value).test(words) ? value : undefined;
  // Any other currency's sign stays in the phrase, which then fits only a request in that currency.
  return words
    .match(/\$?\d(?:[\d.,]*\d)?/g)
    ?.find((text) => isSameNumber(readNumber(text), value) && apart(text).test(words));
}

/** Even positions are literal text, odd ones `${{ }}`. */
const piecesOf = (text: string): string[] => text.split(/(\$\{\{.*?\}\})/s);

const mapValues = <T>(record: Record<string, T>, change: (value: T, key: string) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

/** What a step tells a model to do belongs to the plan, even where it repeats the request. */
const fixedArguments = ({ call }: Undo): string[] =>
  call.startsWith("host/") ? ["schema", "instructions", "prompt"] : [];

/** A step with each of its arguments changed, also those of its undo and of the steps in its body. */
function mapArguments(step: PlanStep, change: (value: Json, name: string) => Json): PlanStep {
  const inCall = <Call extends Undo>(call: Call): Call => {
    if (!isObject(call.with)) return call;
    const fixed = fixedArguments(call);
    return {
      ...call,
      with: mapValues(call.with, (value, name) => (fixed.includes(name) ? value : change(value, name))),
    };
  };
  return {
    ...inCall(step),
    ...(step.undo && { undo: inCall(step.undo) }),
    ...(step.steps && { steps: mapValues(step.steps, (inner) => mapArguments(inner, change)) }),
  };
}

/** Each literal with the name of its argument. A path that was not said whole may have been said in parts. */
function* literalsOf(value: Json, name: string): Generator<[name: string, value: Value]> {
  if (isJsonNumber(value)) yield [name, value];
  else if (Array.isArray(value)) for (const item of value) yield* literalsOf(item, name);
  else if (isObject(value)) for (const [key, item] of Object.entries(value)) yield* literalsOf(item, key);
  else if (typeof value === "string") {
    const texts = piecesOf(value).filter((_, at) => at % 2 === 0);
    for (const text of texts) for (const part of new Set([text.trim(), ...text.split("/")])) yield [name, part];
  }
}

function slotsOf(plan: Plan, request: string, answers: string): Slot[] {
  const slots: Slot[] = [];
  let unclaimed = request;
  const literals: [string, Value][] = [];
  for (const step of Object.values(plan.steps))
    mapArguments(step, (value, name) => literals.push(...literalsOf(value, name)));
  for (const [argument, value] of literals) {
    if (slots.some((slot) => `${slot.value}` === `${value}`)) continue;
    const written = writtenIn(unclaimed, value);
    if (!written && (writtenIn(request, value) || !writtenIn(answers, value))) continue;
    // Said twice, it may mean two things that happened to be equal.
    if (written && (request.match(apart(written)) ?? []).length > 1) continue;
    if (written) unclaimed = unclaimed.replace(apart(written), "\n");
    const stem = argument.replace(/\W/g, "_").replace(/^(?=\d|$)/, "_");
    const isTaken = (name: string): boolean =>
      slots.some((slot) => slot.name === name) || Object.hasOwn(plan.inputs ?? {}, name);
    let name = stem;
    for (let count = 2; isTaken(name); count++) name = `${stem}${count}`;
    slots.push({ name, value, written });
  }
  return slots;
}

function withInput(value: Json, slot: Slot): Json {
  const reference = `\${{ inputs.${slot.name} }}`;
  if (value === slot.value || isSameNumber(value, slot.value)) return reference;
  if (Array.isArray(value)) return value.map((item) => withInput(item, slot));
  if (isObject(value)) return mapValues(value, (item) => withInput(item, slot));
  if (typeof value !== "string" || typeof slot.value !== "string") return value;
  const pattern = apart(slot.value);
  return piecesOf(value)
    .map((piece, at) => (at % 2 === 0 ? piece.replace(pattern, () => reference) : piece))
    .join("");
}

/** All in a step that bears on what it sends. A sub-plan is not looked into: it gets its values through `with`. */
function partsOf(step: PlanStep): (Json | undefined)[] {
  const calls = step.undo ? [step, step.undo] : [step];
  const args = calls.flatMap((call) =>
    isObject(call.with)
      ? Object.entries(call.with).flatMap(([name, value]) => (fixedArguments(call).includes(name) ? [] : [value]))
      : [call.with],
  );
  const next = typeof step.pages === "object" ? [step.pages.items, step.pages.next] : [];
  const inner = Object.values(step.steps ?? {}).flatMap(partsOf);
  return [...args, step.if, step.each, step.expect, step.until, step.output, ...next, ...inner];
}

/** A value that also stands in a condition, a sum or a sentence would change in one place and not in the other. */
function remains(steps: Plan["steps"], { value }: Slot): boolean {
  const rest = Object.values(steps).flatMap((step) => partsOf(step).flatMap((part) => textsOf(part ?? "")));
  const text = rest.join("\n").replace(/\b(?:steps|inputs)(?:\.\w+)+/g, "");
  return writtenIn(text, value) !== undefined;
}

const textsOf = (value: Json): string[] =>
  isContainer(value) ? Object.values(value).flatMap(textsOf) : [asText(value)];

/** The playbook, and the values of its new inputs under which it is the plan again. */
export function playbookFrom(original: Plan, request: string, answers: Json[]): { plan: Plan; inputs: JsonObject } {
  let { steps } = original;
  const slots = slotsOf(original, request, answers.map(asText).join("\n")).filter((slot) => {
    const changed = mapValues(steps, (step) => mapArguments(step, (value) => withInput(value, slot)));
    if (remains(changed, slot)) return false;
    steps = changed;
    return true;
  });
  const declared = slots.map(({ name, value }): [string, PlanInput] => [
    name,
    { type: isJsonNumber(value) ? "number" : "string" },
  ]);
  const inputs = { ...original.inputs, ...Object.fromEntries(declared) };
  // Marks first, so that one slot's text cannot match another's name.
  const marked = slots.reduce(
    (text, { written }, at) => (written ? text.replace(apart(written), String.fromCodePoint(0xe000 + at)) : text),
    request.trim(),
  );
  const phrase = marked
    .replace(/[\ue000-\uf8ff]/g, (mark) => `{${slots[(mark.codePointAt(0) ?? 0) - 0xe000]?.name}}`)
    .replace(/\s+/g, " ");
  const plan: Plan = {
    // The model's description names this run's values, and would mislead a model that chooses among playbooks.
    description: slots.length > 0 ? phrase : original.description,
    phrases: [phrase],
    ...(Object.keys(inputs).length > 0 && { inputs }),
    steps,
    output: original.output,
  };
  // Braces in the request would read as slots. An answer that is no input is a choice that the phrase does not state.
  const isExplained = (answer: Json): boolean => slots.some(({ value }) => writtenIn(asText(answer), value));
  if (/[{}\ue000-\uf8ff]/.test(request) || !answers.every(isExplained) || !matchPhrases(plan, foldRequest(request)))
    plan.phrases = undefined;
  return { plan, inputs: Object.fromEntries(slots.map(({ name, value }) => [name, value])) };
}
