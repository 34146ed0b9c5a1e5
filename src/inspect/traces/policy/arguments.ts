// Rules read a call's arguments, which a trace may lack, mask or cut short.
import { canonical, isObject, type Json, type JsonObject } from "../../../common/json.ts";
import { numberOf } from "../../../common/number.ts";
import { evaluate } from "../../../plan/expression/interpret.ts";
import { ExpressionError } from "../../../plan/expression/parse.ts";
import { parseBare } from "../../../plan/expression/template.ts";
import { Meter } from "../../../plan/expression/values.ts";
import type { Rule } from "../../../plan/types.ts";
import { inherited, type TracedCall } from "../calls.ts";
import type { Known } from "../catalog.ts";
import { isMasked, printOf } from "../conventions.ts";
import type { KeepArguments } from "../evidence.ts";
import { isKeyName } from "../judge/repeats.ts";
import { digitsOf } from "../scan.ts";

const sourcesOf = ({ require, approve, total, by }: Rule): string[] =>
  [require, typeof approve === "object" ? approve.if : undefined, total?.of, total?.by, by].filter(
    (source) => source !== undefined,
  );

/** The arguments that an expression reads. Undefined if it may read any. */
function namesIn(sources: readonly string[]): string[] | undefined {
  const references = sources.flatMap((source) => parseBare(source).references);
  const names = references.filter(({ root }) => root === "args").map(({ path }) => path[0]);
  return names.every((name) => typeof name === "string") ? names : undefined;
}

/** Keeps only what will be read, so that memory does not grow with the size of the arguments. */
export function keeperOf(rules: readonly Rule[], { overrides }: Known): KeepArguments {
  const read = namesIn(rules.flatMap(sourcesOf));
  const keys = new Set(overrides.flatMap(([, { idempotencyArg }]) => idempotencyArg ?? []));
  const isKey = (name: string): boolean => keys.has(name) || isKeyName(name);
  const none: JsonObject = {};
  return (meaning) => {
    const entries = Object.entries(meaning.args ?? none);
    if (entries.some(([name]) => isKey(name)))
      meaning.keylessPrint = printOf(canonical(Object.fromEntries(entries.filter(([name]) => !isKey(name)))));
    if (!read || !meaning.args) return;
    const kept = entries.filter(([name]) => read.includes(name) || isKey(name));
    meaning.args = kept.length === 0 ? none : Object.fromEntries(kept);
  };
}

function exact(value: Json): unknown {
  if (Array.isArray(value)) return value.map(exact);
  if (!isObject(value)) return value;
  const digits = digitsOf(value);
  return digits ? numberOf(digits) : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, exact(item)]));
}

/** `hidden` and `error` are clauses. */
export type Reading = { value: Json } | { hidden: string } | { error: string };

export function readExpression(source: string, { args, target, spans, isBlurred }: TracedCall): Reading {
  const expression = parseBare(source);
  const variables = {
    args: args && exact(args),
    call: target.entity !== undefined && target.name !== undefined ? target.label : undefined,
    user: inherited(spans[0], ({ meaning }) => meaning.user),
    run: { id: spans[0].trace },
  };
  const lacking = expression.references.find(
    ({ root }) => root in variables && Reflect.get(variables, root) === undefined,
  );
  const words = { args: "arguments", call: "entity", user: "user" }[lacking?.root ?? ""];
  if (words) return { hidden: `the trace does not give the ${words} of the call to ${target.label}` };
  if (
    args &&
    isBlurred &&
    (namesIn([source]) ?? Object.keys(args)).some((name) => isMasked(JSON.stringify(args[name] ?? "")))
  )
    return { hidden: `the arguments of ${target.label} are masked in the trace` };
  try {
    return { value: evaluate(expression, variables, new Meter()) };
  } catch (error) {
    if (error instanceof ExpressionError)
      return { error: `\`${expression.source}\` cannot be evaluated: ${error.message}` };
    throw error;
  }
}

export const sentence = (clause: string): string => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
