import type { ErrorObject } from "ajv";
import { isObject, type Json, type JsonObject, stringifyJson } from "../common/json.ts";
import { messageOf, type Problem } from "../common/problem.ts";
import { schemaLimits } from "../limits/plan.ts";
import type { Evaluated } from "./evaluator-types.ts";
import { compilerFor, type FindErrors, type Manner } from "./schema/compile.ts";
import { keyOfPointer, nameKeywords, resolve, typeNames } from "./schema/parts.ts";
import { failed, listOf, ok, shorten } from "./wording.ts";

/** Returns what is wrong with a value, or nothing. */
export type Validate = (value: Json) => string | undefined;

const unusable = (why: string): Problem => ({
  code: "SCHEMA_INVALID",
  cause: `The JSON Schema cannot be used: ${shorten(why)}.`,
  remedy: "Correct the schema. Each $ref must point inside it.",
});

function cachedCompiler(manner: Manner): (schema: JsonObject) => Evaluated<FindErrors> {
  const compile = compilerFor(manner);
  const known = new WeakMap<JsonObject, Evaluated<FindErrors>>();
  return (schema) => {
    if (!known.has(schema)) {
      try {
        known.set(schema, ok(compile(schema)));
      } catch (error) {
        known.set(schema, failed(unusable(messageOf(error))));
      }
    }
    return known.get(schema) as Evaluated<FindErrors>;
  };
}

export const compileFirstError = cachedCompiler({ allErrors: false, formats: true });

/** For arguments of which some parts are not to be judged. */
export const compileAllErrors = cachedCompiler({ allErrors: true, formats: true });

/** For a peer's result, in which a `format` is a note and no check. */
export const compileForResults = cachedCompiler({ allErrors: true, formats: false });

const subschemas = /^(allOf|anyOf|oneOf|not|if|then|else|items|prefixItems|contains|additionalProperties)$/;
/** Definitions that were found sound. An API's operations share them. */
const sound = new WeakSet<JsonObject>();

function faultIn(schema: Json | undefined, root: JsonObject, depth: number): string | undefined {
  if (depth > schemaLimits.depth) return `it nests deeper than the limit of ${schemaLimits.depth} levels`;
  if (Array.isArray(schema))
    return schema.reduce<string | undefined>((fault, item) => fault ?? faultIn(item, root, depth + 1), undefined);
  if (!isObject(schema) || sound.has(schema)) return undefined;
  const { type, required, $ref } = schema;
  if (type !== undefined && ![type].flat().every((name) => typeNames.has(name)))
    return `${stringifyJson(type)} is no type`;
  if (required !== undefined && typeof required !== "boolean" && !Array.isArray(required))
    return "required must be a list";
  if (typeof $ref === "string" && resolve(root, $ref) === undefined && !/^#[^/]|%|json-schema\.org/.test($ref)) {
    // Only the compiler can follow a reference to an `$id`.
    if (!stringifyJson(root).includes('"$id":')) return `can't resolve reference ${$ref}`;
  }
  for (const [keyword, value] of Object.entries(schema)) {
    const isNamed = nameKeywords.has(keyword) && isObject(value);
    if (!isNamed && !subschemas.test(keyword)) continue;
    const fault = faultIn(isNamed ? Object.values(value) : value, root, depth + 1);
    if (fault) return fault;
  }
  if (depth === 2) sound.add(schema);
  return undefined;
}

/** The usual faults of a schema, found without compiling it. Any other shows at its first use. */
export function schemaProblem(schema: JsonObject): Problem | undefined {
  const fault = faultIn(schema, schema, 0);
  return fault === undefined ? undefined : unusable(fault);
}

export const pathOfError = ({ instancePath }: ErrorObject): string[] =>
  instancePath.split("/").slice(1).map(keyOfPointer);

/** A clause such as `"amount" must be number`. It never quotes the value. */
export function describeError(error: ErrorObject): string {
  const path = pathOfError(error);
  const named = (...more: string[]): string => `"${shorten([...path, ...more].join("."))}"`;
  const { missingProperty, additionalProperty, unevaluatedProperty, allowedValues } = error.params;
  if (error.keyword === "required") return `${named(missingProperty)} is missing`;
  const extra: string | undefined = additionalProperty ?? unevaluatedProperty;
  if (extra !== undefined) return `${named(extra)} is not allowed`;
  const subject = path.length > 0 ? named() : "the value";
  if (error.keyword !== "enum" && error.keyword !== "const")
    return `${subject} ${shorten(error.message ?? "is not valid")}`;
  const allowed = (allowedValues as Json[]).map((value) => shorten(stringifyJson(value)));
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
  return compiled.ok ? ok((value) => misfitOf(compiled, value)) : compiled;
}

/** What is wrong with a value or with its schema, as a clause. `keep` picks the errors that count. */
export function misfitOf(
  compiled: Evaluated<FindErrors>,
  value: Json,
  keep = (errors: ErrorObject[]): ErrorObject[] => errors,
): string | undefined {
  if (!compiled.ok) return compiled.problem.cause.replace(/^The/, "the").replace(/\.$/, "");
  try {
    const errors = keep(compiled.value(value));
    return errors.length > 0 ? describeErrors(errors) : undefined;
  } catch (error) {
    return `the value could not be checked against its schema: ${messageOf(error)}`;
  }
}
