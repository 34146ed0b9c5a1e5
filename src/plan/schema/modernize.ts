import { setOwn } from "../../common/document-parts.ts";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { isJsonNumber } from "../../common/number.ts";
import { schemaLimits } from "../../limits/plan.ts";
import { patternOf } from "../pattern.ts";
import { dataKeywords, nameKeywords } from "./parts.ts";

/** OpenAPI 3.0 means `nullable` to let null past these too, and Ajv reads it only beside `type`. */
function allowNull(schema: JsonObject): void {
  const others: JsonObject = {};
  for (const keyword of ["allOf", "anyOf", "oneOf", "not", "$ref", "enum", "const"]) {
    if (schema[keyword] !== undefined) others[keyword] = schema[keyword];
    delete schema[keyword];
  }
  if (Object.keys(others).length > 0) schema.anyOf = [others, { type: "null" }];
}

/** The peer still checks what no engine here can read. */
function dropUnreadablePatterns(schema: JsonObject): void {
  if (typeof schema.pattern === "string" && !patternOf(schema.pattern, "javascript")) delete schema.pattern;
  if (!isObject(schema.patternProperties)) return;
  if (Object.keys(schema.patternProperties).every((source) => patternOf(source, "javascript"))) return;
  delete schema.patternProperties;
  delete schema.additionalProperties;
}

/** Rewrites in place what older drafts and OpenAPI 3.0 allow and Ajv refuses. `referAs` renames each `$ref`. */
export function modernize(schema: Json | undefined, referAs?: string, depth = 0): void {
  if (depth > schemaLimits.depth) throw new Error(`it nests deeper than the limit of ${schemaLimits.depth} levels`);
  if (Array.isArray(schema)) for (const item of schema) modernize(item, referAs, depth + 1);
  if (!isObject(schema)) return;
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (schema[flag] === true && isJsonNumber(schema[bound])) schema[flag] = schema[bound];
    else if (typeof schema[flag] === "boolean") delete schema[flag];
  }
  if (typeof schema.required === "boolean") delete schema.required;
  if (schema.nullable === true) allowNull(schema);
  if (schema.type === undefined || schema.nullable === false) delete schema.nullable;
  for (const keyword of ["id", "$async", "$schema"]) if (!isObject(schema[keyword])) delete schema[keyword];
  dropUnreadablePatterns(schema);
  if (referAs !== undefined && typeof schema.$ref === "string") {
    setOwn(schema, referAs, schema.$ref);
    delete schema.$ref;
  }
  for (const [keyword, value] of Object.entries(schema)) {
    if (dataKeywords.has(keyword)) continue;
    modernize(nameKeywords.has(keyword) && isObject(value) ? Object.values(value) : value, referAs, depth + 1);
  }
}
