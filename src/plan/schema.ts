import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import { messageOf } from "../common/problem.ts";
import { expressionLimits, schemaLimits } from "../limits/plan.ts";
import type { Evaluated } from "./evaluator-types.ts";
import { withTimeLimit } from "./time-limit.ts";
import { failed, listOf, ok, shorten } from "./wording.ts";

/** Returns what is wrong with a value, or nothing. */
export type Validate = (value: Json) => string | undefined;

/** Returns Ajv's errors. Throws `LimitError` when it runs out of time. */
type FindErrors = (value: Json) => ErrorObject[];

// `url` is in no standard, and its expression is slow and refuses local addresses.
const { url: _url, ...formats } = fullFormats;

/** Patterns written for other languages often hold escapes, such as `\-`, that the `u` flag forbids. */
function regExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

const options: Options = {
  strict: false,
  logger: false,
  validateSchema: false,
  ownProperties: true,
  inlineRefs: false,
  // Without it, 0.07 is no multiple of 0.01.
  multipleOfPrecision: 6,
  formats,
  code: { optimize: false, regExp: Object.assign(regExp, { code: "regExp" }) },
};

const dataKeywords = new Set(["const", "enum", "default", "examples", "example", "dependentRequired"]);
const nameKeywords = new Set([
  "properties",
  "patternProperties",
  "$defs",
  "definitions",
  "dependentSchemas",
  "dependencies",
]);
const canBeSlow = /"(pattern|patternProperties|format|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;

/** Rewrites in place what older drafts and OpenAPI 3.0 allow and Ajv refuses. */
function modernize(schema: Json | undefined, depth: number): void {
  if (depth > schemaLimits.depth) throw new Error(`it nests deeper than the limit of ${schemaLimits.depth} levels`);
  if (Array.isArray(schema)) for (const item of schema) modernize(item, depth + 1);
  if (!isObject(schema)) return;
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (schema[flag] === true && typeof schema[bound] === "number") schema[flag] = schema[bound];
    else if (typeof schema[flag] === "boolean") delete schema[flag];
  }
  if (typeof schema.required === "boolean") delete schema.required;
  if (schema.type === undefined || schema.nullable === false) delete schema.nullable;
  for (const keyword of ["id", "$async", "$schema"]) if (!isObject(schema[keyword])) delete schema[keyword];
  for (const [keyword, value] of Object.entries(schema)) {
    if (dataKeywords.has(keyword)) continue;
    modernize(nameKeywords.has(keyword) && isObject(value) ? Object.values(value) : value, depth + 1);
  }
}

function dialectsOf(declared: Json | undefined): (typeof Ajv | typeof Ajv2019 | typeof Ajv2020)[] {
  const name = typeof declared === "string" ? declared : "";
  if (name.includes("2020-12")) return [Ajv2020];
  if (name.includes("2019-09")) return [Ajv2019];
  // MCP's default is 2020-12, but many servers that name no dialect write draft-07.
  return /draft-0\d/.test(name) ? [Ajv] : [Ajv2020, Ajv];
}

function compileText(text: string, allErrors: boolean): ValidateFunction {
  const schema = JSON.parse(text) as JsonObject;
  const dialects = dialectsOf(schema.$schema);
  modernize(schema, 0);
  const meta = /"\$ref":"https?:\/\/json-schema\.org/.test(text);
  let failure: unknown;
  for (const Dialect of dialects) {
    try {
      // An instance of its own, so that no other schema's `$id` can clash with it or answer its `$ref`.
      return new Dialect({ ...options, meta, allErrors }).compile(schema);
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

function compileGuarded(text: string, allErrors: boolean): FindErrors {
  if (text.length > schemaLimits.chars)
    throw new Error(`it is longer than the limit of ${schemaLimits.chars} characters`);
  const validate = withTimeLimit(schemaLimits.compileMs, () => compileText(text, allErrors));
  const find: FindErrors = (value) => (validate(value) ? [] : (validate.errors ?? []));
  return canBeSlow.test(text) ? (value) => withTimeLimit(expressionLimits.timeMs, () => find(value)) : find;
}

/** Compiles each schema once, on first use: by identity, and failing that by its text. */
function cachedCompiler(allErrors: boolean): (schema: JsonObject) => Evaluated<FindErrors> {
  const byIdentity = new WeakMap<JsonObject, Evaluated<FindErrors>>();
  const byText = new Map<string, FindErrors>();
  function compile(schema: JsonObject): Evaluated<FindErrors> {
    try {
      const text = JSON.stringify(schema);
      const find = byText.get(text) ?? compileGuarded(text, allErrors);
      if (byText.size >= schemaLimits.cached) byText.clear();
      byText.set(text, find);
      return ok(find);
    } catch (error) {
      return failed({
        code: "SCHEMA_INVALID",
        cause: `The JSON Schema cannot be used: ${shorten(messageOf(error))}.`,
        remedy: "Correct the schema. Each $ref must point inside it.",
      });
    }
  }
  return (schema) => {
    const compiled = byIdentity.get(schema) ?? compile(schema);
    byIdentity.set(schema, compiled);
    return compiled;
  };
}

const compileFirstError = cachedCompiler(false);

/** For a plan's literals, whose size is bounded. A peer's data gets `compileSchema`, which stops at the first error. */
export const compileAllErrors = cachedCompiler(true);

export const pathOfError = ({ instancePath }: ErrorObject): string[] =>
  instancePath
    .split("/")
    .slice(1)
    .map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));

/** A clause such as `"amount" must be number`. It never quotes the value. */
export function describeError(error: ErrorObject): string {
  const path = pathOfError(error);
  const named = (...more: string[]): string => `"${shorten([...path, ...more].join("."))}"`;
  const { missingProperty, additionalProperty, unevaluatedProperty, allowedValues, allowedValue } = error.params;
  if (error.keyword === "required") return `${named(missingProperty)} is missing`;
  const extra: string | undefined = additionalProperty ?? unevaluatedProperty;
  if (extra !== undefined) return `${named(extra)} is not allowed`;
  const subject = path.length > 0 ? named() : "the value";
  if (error.keyword !== "enum" && error.keyword !== "const")
    return `${subject} ${shorten(error.message ?? "is not valid")}`;
  const allowed = ((allowedValues ?? [allowedValue]) as Json[]).map((value) => shorten(JSON.stringify(value)));
  return `${subject} must be ${allowed.length > 1 ? "one of " : ""}${listOf(allowed)}`;
}

function describeErrors(errors: ErrorObject[]): string {
  // After a failed anyOf or oneOf, the errors of its alternatives say more than its own.
  const telling = errors.filter(({ keyword }) => !["anyOf", "oneOf", "if"].includes(keyword));
  const clauses = (telling.length > 0 ? telling : errors).slice(0, 4).map(describeError);
  return [...new Set(clauses)].join(", or ");
}

/** Compiles a JSON Schema of any dialect from draft-04 on. Nothing is fetched, and the validator never throws. */
export function compileSchema(schema: JsonObject): Evaluated<Validate> {
  const compiled = compileFirstError(schema);
  if (!compiled.ok) return compiled;
  return ok((value) => {
    try {
      const errors = compiled.value(value);
      return errors.length > 0 ? describeErrors(errors) : undefined;
    } catch (error) {
      return `the value could not be checked against its schema: ${messageOf(error)}`;
    }
  });
}
