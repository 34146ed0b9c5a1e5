// What can be read off a JSON Schema without compiling it.
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { isJsonNumber, isWholeNumber } from "../../common/number.ts";
import { schemaLimits } from "../../limits/plan.ts";

/** Keywords whose values are data, and keywords whose keys are names. */
export const dataKeywords = new Set(["const", "enum", "default", "examples", "example", "dependentRequired"]);
export const nameKeywords = new Set([
  "properties",
  "patternProperties",
  "$defs",
  "definitions",
  "dependentSchemas",
  "dependencies",
]);

export const typeNames: ReadonlySet<Json> = new Set([
  "string",
  "number",
  "integer",
  "boolean",
  "object",
  "array",
  "null",
]);

/** The key that one part of a JSON pointer stands for. */
export const keyOfPointer = (part: string): string => part.replaceAll("~1", "/").replaceAll("~0", "~");

export function resolve(root: JsonObject, reference: string): Json | undefined {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference.split("/").slice(1).map(keyOfPointer);
  return keys.reduce<Json | undefined>((value, key) => (value as JsonObject | undefined)?.[key], root);
}

/** The plain schemas that a schema is made of. An entry that is no object stands for one that cannot be followed. */
export function flatten(schemas: (Json | undefined)[], root: JsonObject): (Json | undefined)[] {
  const all = new Set(schemas);
  const plain: (Json | undefined)[] = [];
  // The loop also meets what it adds, and a set ends the loops that `$ref` can make.
  for (const schema of all) {
    if (!isObject(schema)) {
      plain.push(schema);
      continue;
    }
    const parts = [schema.allOf, schema.anyOf, schema.oneOf, schema.then, schema.else].flat().filter(Boolean);
    if (typeof schema.$ref === "string") parts.push(resolve(root, schema.$ref));
    for (const part of parts) all.add(part);
    if (parts.length === 0 || schema.properties || schema.items) plain.push(schema);
  }
  return plain;
}

export function hasType(value: Json, type: string): boolean {
  if (value === null || Array.isArray(value)) return type === (value ? "array" : "null");
  if (!isJsonNumber(value)) return type === typeof value;
  return (
    type === "number" ||
    (type === "integer" && (typeof value === "number" ? Number.isInteger(value) : isWholeNumber(value)))
  );
}

/** Whether a schema may take a value of the type of `sample`. What cannot be followed may take anything. */
export function admits(root: JsonObject, start: Json | undefined, sample: Json): boolean {
  const known = new Map<Json, boolean>();
  const sameType = (other: Json): boolean =>
    isJsonNumber(sample) ? isJsonNumber(other) : hasType(other, sample === null ? "null" : typeof sample);
  function judge(schema: JsonObject, depth: number): boolean {
    if (sample === null && schema.nullable === true) return true;
    const inner = (part: Json | undefined): boolean => visit(part, depth + 1);
    const { type, allOf, anyOf, oneOf, $ref } = schema;
    const choices = schema.const === undefined ? schema.enum : [schema.const];
    return (
      (type === undefined || [type].flat().some((name) => hasType(sample, String(name)))) &&
      (!Array.isArray(choices) || choices.some(sameType)) &&
      (!Array.isArray(allOf) || allOf.every(inner)) &&
      [anyOf, oneOf].every((options) => !Array.isArray(options) || options.some(inner)) &&
      (typeof $ref !== "string" || inner(resolve(root, $ref)))
    );
  }
  function visit(schema: Json | undefined, depth: number): boolean {
    if (!isObject(schema) || depth > schemaLimits.depth) return schema !== false;
    // A schema that leads back to itself adds nothing on the way round.
    if (!known.has(schema)) known.set(schema, true).set(schema, judge(schema, depth));
    return known.get(schema) === true;
  }
  return visit(start, 0);
}
