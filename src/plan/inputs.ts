import { digitsOf, setOwn } from "../common/document-parts.ts";
import { isFileValue } from "../common/file.ts";
import {
  canonical,
  isContainer,
  isObject,
  type Json,
  type JsonObject,
  parseJson,
  repeatedKeyIn,
} from "../common/json.ts";
import { compareNumbers, isJsonNumber } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { documentLimits } from "../limits/plan.ts";
import { readNumber } from "./amounts.ts";
import type { Evaluated } from "./evaluator-types.ts";
import { asksForPassword, namesPassword } from "./passwords.ts";
import { compileSchema } from "./schema.ts";
import type { Locate, Origin, Plan, PlanInput, Sourced } from "./types.ts";
import { failed, listOf, ok, shorten } from "./wording.ts";

export const fileSchema: JsonObject = {
  type: "object",
  properties: {
    name: { type: "string" },
    type: { type: "string" },
    size: { type: "integer" },
    hash: { type: "string" },
  },
  required: ["name", "type", "size", "hash"],
  additionalProperties: false,
};

export function inputSchema(name: string, input: PlanInput): JsonObject {
  const { type, description, enum: allowed, minimum, maximum, currency } = input;
  const keywords = {
    type,
    description,
    enum: allowed,
    minimum,
    maximum,
    default: input.default,
    "x-currency": currency,
    writeOnly: namesPassword(name) || undefined,
  };
  const entries = Object.entries(type === "file" ? { ...fileSchema, description } : keywords);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as JsonObject;
}

const currencyOf = ({ "x-currency": code }: JsonObject): string | undefined =>
  typeof code === "string" ? code : undefined;

/** Why an amount was not taken, as a sentence. */
export const notInCurrency = (shown: string, currency: string | undefined): string =>
  currency === undefined
    ? `${shown} names a currency, and the plan does not say that it works in that one.`
    : `${shown} is not in ${currency}.`;

function parseOrNothing(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** What typed text could stand for, the likeliest first. */
function readingsOf(text: string, schema: JsonObject): Json[] {
  const word = text.trim().toLowerCase();
  const options = Array.isArray(schema.enum) ? schema.enum : [];
  const named = options.filter((option) => typeof option === "string" && option.toLowerCase() === word);
  const number = readNumber(text, currencyOf(schema));
  const numeric = schema.type === undefined && (schema.minimum ?? schema.maximum ?? currencyOf(schema)) !== undefined;
  const readings: Json[] = numeric ? [] : [text, ...(named.length === 1 ? named : [])];
  if (isJsonNumber(number)) readings.push(number);
  if (numeric) return readings;
  if (["yes", "y", "true"].includes(word)) readings.push(true);
  if (["no", "n", "false"].includes(word)) readings.push(false);
  const parsed = parseOrNothing(text);
  // JSON would take "1.000" for 1, and nobody means an amount beyond every double.
  const isMisread = isJsonNumber(parsed) && (number !== undefined || !Number.isFinite(Number(parsed)));
  return parsed === undefined || isMisread ? readings : [...readings, parsed];
}

/** A form's fields are typed too, so each is read as a whole answer is. */
function readFields(form: JsonObject, given: JsonObject): Evaluated<Json> {
  const { properties } = form;
  const read = { ...given };
  for (const [name, schema] of Object.entries(isObject(properties) ? properties : {})) {
    const value = Object.hasOwn(given, name) ? given[name] : undefined;
    // A field that refers to the form's definitions is judged with the whole form.
    if (typeof value !== "string" || !isObject(schema) || !compileSchema(schema).ok) continue;
    const field = readAnswer(schema, value);
    if (field.ok) setOwn(read, name, field.value);
    else if (!asksForPassword(form))
      return failed({ ...field.problem, cause: `"${shorten(name)}": ${field.problem.cause}` });
  }
  return ok(read);
}

/** Reads a person's answer as `schema` asks: text becomes a number, a yes or no, or JSON where it must. */
export function readAnswer(schema: JsonObject | undefined, value: Json): Evaluated<Json> {
  if (!schema) return ok(value);
  const compiled = compileSchema(schema);
  if (!compiled.ok) return compiled;
  const readings = typeof value === "string" ? readingsOf(value, schema) : [value, digitsOf(value) ?? value];
  const fitting = readings.find((reading) => compiled.value(reading) === undefined);
  const isJsonText = typeof value === "string" && fitting !== value && readings.some(isContainer);
  const repeated = isJsonText ? repeatedKeyIn(value) : undefined;
  if (repeated !== undefined) {
    const cause = `The key ${JSON.stringify(shorten(repeated))} is given twice.`;
    return failed({ code: "ANSWER_AMBIGUOUS", cause, remedy: "Keep the one that you mean." });
  }
  if (fitting !== undefined) return ok(fitting);
  const form = readings.find(isObject);
  if (form && isObject(schema.properties)) {
    const read = readFields(schema, form);
    if (!read.ok || compiled.value(read.value) === undefined) return read;
    readings.push(read.value);
  }
  const shown = asksForPassword(schema) ? "The answer" : shorten(canonical(value), 60);
  const number = typeof value === "string" && schema.type !== "string" && readNumber(value, currencyOf(schema));
  if (number === "foreign") {
    const currency = currencyOf(schema);
    const remedy = currency
      ? `Convert it, and give the amount in ${currency}.`
      : "Give the number alone, in the plan's own currency. A plan names that with an input's currency, such as EUR.";
    return failed({ code: "ANSWER_CURRENCY", cause: notInCurrency(shown, currency), remedy });
  }
  if (number === "ambiguous") {
    return failed({
      code: "ANSWER_AMBIGUOUS",
      cause: `${shown} is a different number in different countries.`,
      remedy: "Write it with no separator for thousands and a point before the decimals, such as 1000 or 80.5.",
    });
  }
  const isAsGiven = schema.type === "string" || (typeof value !== "string" && !form);
  const wrong = compiled.value((isAsGiven ? value : readings.at(-1)) ?? value);
  const options = Array.isArray(schema.enum) ? schema.enum.filter((option) => typeof option === "string") : [];
  const hint = schema.type === "string" && isJsonNumber(value) ? ' Text needs quotes, as in "1.10".' : "";
  return failed({
    code: "ANSWER_INVALID",
    cause: `${shown} does not fit: ${wrong ?? "the value must be a number"}.`,
    remedy: `Give a value that does.${typeof value === "string" ? didYouMean(value, options) : hint}`,
  });
}

function unknownInput(name: string, declared: string[]): Problem {
  const known = declared.length > 0 ? `Its inputs are: ${listOf(declared)}.` : "It takes no inputs.";
  return {
    code: "INPUT_UNKNOWN",
    cause: `The plan has no input ${JSON.stringify(shorten(name))}.`,
    remedy: `${known}${didYouMean(name, declared)}`,
  };
}

function readInput(name: string, input: PlanInput, value: Json): Evaluated<Json> {
  if (input.type !== "file") return readAnswer(inputSchema(name, input), value);
  if (isFileValue(value)) return ok(value);
  return failed({ code: "INPUT_INVALID", cause: "It takes a file, and this is none.", remedy: "Give a file." });
}

/** Reads the given values as the plan declares them. A default is a literal of the plan, and has its author as origin. */
export function bindInputs(
  plan: Plan,
  given: JsonObject,
  origin: Origin,
): { inputs: Record<string, Sourced>; missing: string[]; problems: Problem[] } {
  const declared = plan.inputs ?? {};
  const inputs: Record<string, Sourced> = {};
  const missing: string[] = [];
  const unknown = Object.keys(given).filter((name) => !Object.hasOwn(declared, name));
  const problems = unknown.slice(0, documentLimits.problems).map((name) => unknownInput(name, Object.keys(declared)));
  for (const [name, input] of Object.entries(declared)) {
    const value = Object.hasOwn(given, name) ? given[name] : undefined;
    if (value === undefined) {
      if (input.default === undefined) missing.push(name);
      else setOwn(inputs, name, { value: input.default, origins: [plan.author ?? "user"] });
      continue;
    }
    // Null is what an optional input has when it is left out, so it may be given too.
    const read = value === null && input.default === null ? ok(null) : readInput(name, input, value);
    if (read.ok) setOwn(inputs, name, { value: read.value, origins: [origin] });
    else {
      const { code, cause, remedy } = read.problem;
      problems.push({ code: code.replace("ANSWER", "INPUT"), cause: `Input "${name}": ${cause}`, remedy });
    }
  }
  return { inputs, missing, problems };
}

function checkInput(name: string, input: PlanInput): Pick<Problem, "cause" | "remedy"> | undefined {
  if (input.type === "file" && (input.default ?? input.enum ?? input.minimum ?? input.maximum) !== undefined) {
    const cause = `Input "${name}" is a file, so it takes no default, enum or bounds.`;
    return { cause, remedy: "Remove them. To make it optional, write default: null." };
  }
  if (input.currency !== undefined && ![undefined, "number", "integer"].includes(input.type)) {
    return { cause: `Input "${name}" has a currency, but is no number.`, remedy: "Give it type: number." };
  }
  if (input.minimum !== undefined && input.maximum !== undefined && compareNumbers(input.minimum, input.maximum) > 0) {
    return { cause: `The minimum of input "${name}" is above its maximum.`, remedy: "Swap or correct them." };
  }
  // A null default makes an input optional, whatever its type.
  if (input.default === undefined || input.default === null) return undefined;
  const compiled = compileSchema(inputSchema(name, input));
  const wrong = compiled.ok ? compiled.value(input.default) : undefined;
  if (wrong === undefined) return undefined;
  return {
    cause: `The default of input "${name}" does not fit: ${wrong}.`,
    remedy: `Correct the default or the type.${input.type === "string" ? ' Text needs quotes, as in "1.10".' : ""}`,
  };
}

/** Finds declarations that contradict themselves, and phrases whose slots are no input. */
export function checkInputs(plan: Plan, locate: Locate): Problem[] {
  const problems: Problem[] = [];
  const declared = plan.inputs ?? {};
  for (const [name, input] of Object.entries(declared)) {
    const wrong = checkInput(name, input);
    if (wrong) problems.push({ code: "PLAN_INPUT", ...wrong, ...locate(["inputs", name]) });
    if (problems.length >= documentLimits.problems) return problems;
  }
  for (const [index, phrase] of (plan.phrases ?? []).entries()) {
    for (const [, slot = ""] of phrase.matchAll(/\{\s*(\w+)\s*\}/g)) {
      if (declared[slot]?.type === "file") {
        const cause = `This phrase has a slot {${slot}}, but a request's words cannot hold a file.`;
        problems.push({ code: "PLAN_INPUT", cause, remedy: "Remove the slot.", ...locate(["phrases", index]) });
      }
      if (Object.hasOwn(declared, slot)) continue;
      problems.push({
        code: "PLAN_UNKNOWN_INPUT",
        cause: `This phrase has a slot {${slot}}, but the plan has no such input.`,
        remedy: `Declare it under inputs.${didYouMean(slot, Object.keys(declared))}`,
        ...locate(["phrases", index]),
      });
      if (problems.length >= documentLimits.problems) return problems;
    }
  }
  return problems;
}
