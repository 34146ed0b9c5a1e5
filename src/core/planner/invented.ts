import type { Capability, CapabilityLookup } from "../../common/capability.ts";
import { jsonSpelling } from "../../common/document-parts.ts";
import { isObject, type Json, stringifyJson } from "../../common/json.ts";
import { isJsonNumber, numberOf } from "../../common/number.ts";
import { fitsCurrency, namesCurrency } from "../../plan/amounts.ts";
import { partsOf, Said, writtenNumbers } from "../grounding.ts";
import { type Shape, shapeOf } from "../model/schemas.ts";
import { allSteps, type DraftStep } from "./draft.ts";
import { expressionsIn, literalPart, reach, stepsNamedIn } from "./references.ts";

/** An argument whose value the host does not find in the user's words. */
export interface Invention {
  call: string;
  argument: string;
  kind: "amount" | "name" | "currency";
  /** With `currency`: the sign, code or word with which the user gave the amount. */
  mark?: string;
}

interface Leaf {
  path: string[];
  value: Json;
  shape: Shape;
  required: boolean;
}

function leavesOf(value: Json, shape: Shape, path: string[] = [], required = true): Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, shape.items ?? {}, path, required));
  if (!isObject(value)) return [{ path, value, shape, required }];
  return Object.entries(value).flatMap(([name, item]) => {
    const field = shape.fields?.find((candidate) => candidate.name === name);
    return leavesOf(item, field?.shape ?? {}, [...path, name], required && field?.required === true);
  });
}

const amountName = /amount|price|cost|total|quantity|qty|budget|cents|shares|(^|_)(sum|fee)$/i;
const dates = /\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?)?|\b\d\d?:\d\d\b/g;
const money =
  /\p{Sc} ?\d[\d.,]*\w*|(?<![\d.,])\d[\d.,]* ?(?:\p{Sc}|(?:dollars?|euros?|pounds?|usd|eur|gbp)\b)|\b(?:usd|eur|gbp) ?\d[\d.,]*/giu;
const quoted = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;

/** Arithmetic may use 0, 1 and 100 on a value from elsewhere, and a small count on one of the user's ("split in 3"). */
function expressionInvents(source: string, said: Said): boolean {
  const code = source
    .replace(quoted, '""')
    .replace(/\[\d+\]/g, "")
    .replace(/(round\(.*), *\d\)/, "$1)");
  const numbers = (code.match(/(?<![\w.])\d+(?:\.\d+)?(?:e[+-]?\d+)?/gi) ?? []).map((text) =>
    numberOf(jsonSpelling(text)),
  );
  const usesSaid = numbers.some((number) => said.hasNumber(number));
  const usesValue = usesSaid || /\b(steps|earlier|inputs|item|index)\b/.test(code);
  const isUnit = (number: unknown): boolean =>
    typeof number === "number" &&
    ((usesValue && [0, 1, 100].includes(number)) || (usesSaid && Number.isInteger(number) && number <= 12));
  const inQuotes = (source.match(quoted) ?? [])
    .map((text) => text.slice(1, -1))
    .filter((text) => /^[\d.,]+$/.test(text));
  return (
    numbers.some((number) => !said.hasNumber(number) && !isUnit(number)) ||
    inQuotes.some((text) => textInvents(text, said))
  );
}

/** An ambiguous number has no value, so passing it on in words is asked about too. */
const textInvents = (text: string, said: Said): boolean =>
  writtenNumbers(text).some(({ values }) => !values.some((value) => said.hasNumber(value)));

function inventsAmount({ path, value, shape }: Leaf, capability: Capability, said: Said): boolean {
  if (isJsonNumber(value)) return !said.hasNumber(value);
  if (typeof value !== "string") return false;
  const isAmount = amountName.test(path.at(-1) ?? "");
  // An agent takes its orders in words, so any number in them may be an amount.
  const isNumeric = isAmount || capability.protocol === "a2a" || shape.type === "number" || shape.type === "integer";
  if ((isNumeric || !shape.type) && expressionsIn(value).some((source) => expressionInvents(source, said))) return true;
  const text = literalPart(value).replace(dates, " ");
  return textInvents(isNumeric || /^[\s\d.,-]+$/.test(text) ? text : (text.match(money) ?? []).join(" "), said);
}

/** The currency in which the user gave this amount, if neither the call nor its tool says that it is in that one. */
function droppedCurrency(
  { path, value, shape }: Leaf,
  args: Json,
  capability: Capability,
  said: Said,
): string | undefined {
  const texts = typeof value === "string" ? [literalPart(value), ...expressionsIn(value)] : [];
  const numbers = isJsonNumber(value) ? [value] : texts.flatMap(writtenNumbers).flatMap(({ values }) => values);
  const context = [stringifyJson(args), capability.name, capability.description, shape.description, ...path].join(" ");
  const fits = (mark: string): boolean => fitsCurrency(mark, "USD") || namesCurrency(context, mark);
  return numbers.map((number) => said.foreignMarkOf(number, fits)).find((mark) => mark !== undefined);
}

/** A single word that a call must have is a name, an address or a path. Prose is the model's to write. */
function inventsName({ value, required }: Leaf, said: Said): boolean {
  if (typeof value !== "string" || !required) return false;
  const pieces = literalPart(value).replace(dates, " ").trim();
  const isOneWord = !/\s/.test(value.replace(/\$\{\{.*?\}\}/gs, "").trim());
  return isOneWord && partsOf(pieces).length > 0 && !said.hasWords(pieces);
}

/**
 * Amounts that can reach a call which changes something, amounts by name in any call, and the names that a changing
 * call is aimed at, must come from `words`. A prompt alone does not stop a model from making them up.
 */
export function inventionsIn(
  draft: readonly DraftStep[],
  lookup: CapabilityLookup,
  words: readonly string[],
): Invention[] {
  const steps = allSteps(draft);
  const changes = (call: string): boolean => !call.startsWith("host/") && lookup(call)?.effect !== "read";
  const changing = steps.flatMap((step) =>
    allSteps([step]).some(({ call = [], fallback = [] }) => ([call, fallback].flat() as string[]).some(changes))
      ? [step.id]
      : [],
  );
  const sourcesOf = (id: string): string[] =>
    stepsNamedIn(steps.filter((step) => step.id === id).map((step) => [step.with, step.each]));
  const feeding = new Set(changing.flatMap((id) => [...reach(id, sourcesOf)]));
  const said = new Said(words);
  return steps.flatMap(({ id, call = "", with: args = {}, each }): Invention[] => {
    const source = Array.isArray(each) ? stringifyJson(each) : each;
    if (
      typeof source === "string" &&
      changing.includes(id) &&
      /^(\$\{\{)? *\[/.test(source) &&
      expressionInvents(source, said)
    )
      return [{ call: call || id, argument: "each", kind: "amount" }];
    const capability = lookup(call);
    if (!capability || (call.startsWith("host/") && call !== "host/value")) return [];
    const leaves = leavesOf(args, shapeOf(capability.inputSchema));
    return leaves.flatMap((leaf): Invention[] => {
      const argument = leaf.path.join(".");
      if (leaf.shape.enum || leaf.value === leaf.shape.default) return [];
      const matters =
        changing.includes(id) ||
        amountName.test(leaf.path.at(-1) ?? "") ||
        (feeding.has(id) && (leaf.required || call === "host/value"));
      if (matters && inventsAmount(leaf, capability, said)) return [{ call, argument, kind: "amount" }];
      const mark =
        changing.includes(id) || (call === "host/value" && feeding.has(id))
          ? droppedCurrency(leaf, args, capability, said)
          : undefined;
      if (mark) return [{ call, argument, kind: "currency", mark }];
      const ownWords =
        leaf.shape.description && typeof leaf.value === "string" && leaf.shape.description.includes(leaf.value);
      return changing.includes(id) && !ownWords && capability.protocol !== "a2a" && inventsName(leaf, said)
        ? [{ call, argument, kind: "name" }]
        : [];
    });
  });
}
