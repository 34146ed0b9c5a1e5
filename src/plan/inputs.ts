import { setOwn } from "../common/document-parts.ts";
import { canonical, type Json, type JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { documentLimits } from "../limits/plan.ts";
import type { Evaluated } from "./evaluator-types.ts";
import { compileSchema } from "./schema.ts";
import type { Locate, Origin, Plan, PlanInput, Sourced } from "./types.ts";
import { failed, listOf, ok, shorten } from "./wording.ts";

export function inputSchema(input: PlanInput): JsonObject {
  const { type, description, enum: allowed, minimum, maximum } = input;
  const entries = Object.entries({ type, description, enum: allowed, minimum, maximum, default: input.default });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as JsonObject;
}

/**
 * Reads a number as people write it: `1000`, `$1,000`, `80.50`, `-3`.
 * It is "ambiguous" where the writer's country decides the value: `1.000`, `80,50`, `1.000,50`.
 */
export function readNumber(text: string): number | "ambiguous" | undefined {
  const match = /^([-+]?)(?:[$€£¥₹] ?)?([-+]?)([\d.,]+)(?: ?[$€£¥₹])?$/.exec(text.trim());
  if (!match || (match[1] && match[2])) return undefined;
  const digits = match[3] ?? "";
  if (/^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/.test(digits)) return "ambiguous";
  if (!/^(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d+)?$/.test(digits)) return /^\d+,\d+$/.test(digits) ? "ambiguous" : undefined;
  const value = Number(digits.replaceAll(",", ""));
  // Beyond this a double would silently change the last digits.
  if (value > Number.MAX_SAFE_INTEGER) return undefined;
  return (match[1] || match[2]) === "-" && value !== 0 ? -value : value;
}

function parseOrNothing(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/** What typed text could stand for, the likeliest first. */
function readingsOf(text: string, schema: JsonObject): Json[] {
  const word = text.trim().toLowerCase();
  const options = Array.isArray(schema.enum) ? schema.enum : [];
  const named = options.filter((option) => typeof option === "string" && option.toLowerCase() === word);
  const number = readNumber(text);
  const numeric = schema.type === undefined && (schema.minimum !== undefined || schema.maximum !== undefined);
  const readings: Json[] = numeric ? [] : [text, ...(named.length === 1 ? named : [])];
  if (typeof number === "number") readings.push(number);
  if (numeric) return readings;
  if (["yes", "y", "true"].includes(word)) readings.push(true);
  if (["no", "n", "false"].includes(word)) readings.push(false);
  const parsed = parseOrNothing(text);
  const isInexact = typeof parsed === "number" && (number !== undefined || Math.abs(parsed) > Number.MAX_SAFE_INTEGER);
  return parsed === undefined || isInexact ? readings : [...readings, parsed];
}

/** Reads a person's answer as `schema` asks: text becomes a number, a yes or no, or JSON where it must. */
export function readAnswer(schema: JsonObject | undefined, value: Json): Evaluated<Json> {
  if (!schema) return ok(value);
  const compiled = compileSchema(schema);
  if (!compiled.ok) return compiled;
  const readings = typeof value === "string" ? readingsOf(value, schema) : [value];
  const fitting = readings.find((reading) => compiled.value(reading) === undefined);
  if (fitting !== undefined) return ok(fitting);
  const shown = shorten(canonical(value), 60);
  if (typeof value === "string" && schema.type !== "string" && readNumber(value) === "ambiguous") {
    return failed({
      code: "ANSWER_AMBIGUOUS",
      cause: `${shown} is a different number in different countries.`,
      remedy: "Write it with no separator for thousands and a point before the decimals, such as 1000 or 80.5.",
    });
  }
  const wrong = compiled.value((schema.type === "string" ? value : readings.at(-1)) ?? value);
  const options = Array.isArray(schema.enum) ? schema.enum.filter((option) => typeof option === "string") : [];
  return failed({
    code: "ANSWER_INVALID",
    cause: `${shown} does not fit: ${wrong ?? "the value must be a number"}.`,
    remedy: `Give a value that does.${typeof value === "string" ? didYouMean(value, options) : ""}`,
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

/** Reads the given values as the plan declares them. A default is a literal of a written plan, so its origin is `user`. */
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
      else setOwn(inputs, name, { value: input.default, origins: ["user"] });
      continue;
    }
    const read = readAnswer(inputSchema(input), value);
    if (read.ok) setOwn(inputs, name, { value: read.value, origins: [origin] });
    else {
      const { code, cause, remedy } = read.problem;
      problems.push({ code: code.replace("ANSWER", "INPUT"), cause: `Input "${name}": ${cause}`, remedy });
    }
  }
  return { inputs, missing, problems };
}

function checkInput(name: string, input: PlanInput): Pick<Problem, "cause" | "remedy"> | undefined {
  if ((input.minimum ?? -Infinity) > (input.maximum ?? Infinity)) {
    return { cause: `The minimum of input "${name}" is above its maximum.`, remedy: "Swap or correct them." };
  }
  // A null default makes an input optional, whatever its type.
  if (input.default === undefined || input.default === null) return undefined;
  const compiled = compileSchema(inputSchema(input));
  const wrong = compiled.ok ? compiled.value(input.default) : undefined;
  if (wrong === undefined) return undefined;
  return {
    cause: `The default of input "${name}" does not fit: ${wrong}.`,
    remedy: "Correct the default or the type.",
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
