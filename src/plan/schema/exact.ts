// Ajv takes an exact number for a mapping. So it is given a double that stands in for each, and the keywords that
// judge a number's value are replaced by these, which look at the original.
import type { ErrorObject, FuncKeywordDefinition } from "ajv";
import type { DataValidateFunction, DataValidationCxt } from "ajv/dist/types/index.js";
import { setOwn } from "../../common/document-parts.ts";
import { canonical, isContainer, type Json, type JsonObject } from "../../common/json.ts";
import { compareNumbers, ExactNumber, isJsonNumber, isWholeNumber, type JsonNumber } from "../../common/number.ts";
import { calculate, normalized } from "../decimal.ts";

const originals = new WeakMap<object, Json>();

/** `value` itself if it holds no exact number. A stand-in is whole just if its original is. */
export function withStandIns(value: Json): Json {
  if (value instanceof ExactNumber) {
    const double = Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, Number(value.text)));
    return isWholeNumber(value) ? double : 0.5;
  }
  if (!isContainer(value)) return value;
  let copy: JsonObject | undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const item = (value as JsonObject)[key] as Json;
    const standIn = typeof item === "object" ? withStandIns(item) : item;
    if (Object.is(standIn, item)) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as JsonObject;
    setOwn(copy, String(key), standIn);
  }
  if (copy) originals.set(copy, value);
  return copy ?? value;
}

function originalOf(data: Json, context: DataValidationCxt | undefined): Json {
  if (isContainer(data)) return originals.get(data) ?? data;
  const parent = typeof data === "number" && context?.parentData && originals.get(context.parentData);
  return parent && context ? ((parent as JsonObject)[context.parentDataProperty] as Json) : data;
}

const identityOf = (value: Json): string => canonical(normalized(value));

type Complaint = Pick<ErrorObject, "message"> & Partial<Pick<ErrorObject, "params">>;

function keyword(
  name: string,
  type: "number" | "array" | undefined,
  prepare: (written: Json) => [fits: (value: Json) => boolean, complaint: Complaint],
): FuncKeywordDefinition {
  return {
    keyword: name,
    ...(type && { type }),
    compile(written) {
      const [fits, complaint] = prepare(written);
      const validate: DataValidateFunction = (data, context) => {
        if (fits(originalOf(data, context))) return true;
        validate.errors = [{ keyword: name, params: {}, ...complaint }];
        return false;
      };
      return validate;
    },
  };
}

function numeric(name: string, words: string, fits: (value: JsonNumber, limit: JsonNumber) => boolean) {
  return keyword(name, "number", (limit) => {
    if (!isJsonNumber(limit)) throw new Error(`${name} must be a number`);
    return [(value) => fits(value as JsonNumber, limit), { message: `must be ${words} ${limit}` }];
  });
}

const order = (a: JsonNumber, b: JsonNumber): number =>
  typeof a === "number" && typeof b === "number" ? a - b : compareNumbers(a, b);

function isMultiple(value: JsonNumber, step: JsonNumber): boolean {
  if (typeof value !== "number" || typeof step !== "number") return calculate("%", value, step) === 0;
  // A computed double may be a little off, and 0.07 / 0.01 is not quite 7.
  return Math.abs(Math.round(value / step) - value / step) <= 1e-6;
}

function choice(name: string, choicesOf: (written: Json) => Json): FuncKeywordDefinition {
  return keyword(name, undefined, (written) => {
    const allowedValues = choicesOf(written);
    if (!Array.isArray(allowedValues)) throw new Error(`${name} must be a list`);
    const allowed = new Set(allowedValues.map(identityOf));
    const takesContainer = allowedValues.some(isContainer);
    const fits = (value: Json): boolean => (takesContainer || !isContainer(value)) && allowed.has(identityOf(value));
    return [fits, { message: "must be one of the allowed values", params: { allowedValues } }];
  });
}

export const exactKeywords: FuncKeywordDefinition[] = [
  numeric("minimum", ">=", (value, limit) => order(value, limit) >= 0),
  numeric("maximum", "<=", (value, limit) => order(value, limit) <= 0),
  numeric("exclusiveMinimum", ">", (value, limit) => order(value, limit) > 0),
  numeric("exclusiveMaximum", "<", (value, limit) => order(value, limit) < 0),
  numeric("multipleOf", "multiple of", isMultiple),
  choice("enum", (written) => written),
  choice("const", (written) => [written]),
  keyword("uniqueItems", "array", (isDemanded) => [
    (items) => !isDemanded || new Set((items as Json[]).map(identityOf)).size === (items as Json[]).length,
    { message: "must NOT have duplicate items" },
  ]),
];
