import { setOwn } from "../../common/document-parts.ts";
import { type Json, type JsonObject, textOf } from "../../common/json.ts";
import { ExactNumber, isJsonNumber, numberOf, plainDigits } from "../../common/number.ts";
import { expressionLimits } from "../../limits/plan.ts";
import type { Numeric } from "../decimal.ts";
import { Matcher } from "../pattern.ts";
import { LimitError } from "../time-limit.ts";
import { ExpressionError } from "./parse.ts";
import { isTime, timeText } from "./time.ts";

/** JSON, whose numbers are CEL's doubles, or exact; a bigint for an int; an `Optional`; or a timestamp or the like from the library. */
export type Value = unknown;
export type Mapping = Record<string, Value>;

/** What `.?` gives. */
export class Optional {
  readonly value: Value;

  constructor(value: Value) {
    this.value = value;
  }
}

/** Rough sizes in memory. */
export const sizes = { item: 16, entry: 48, container: 48 } as const;

/** What the expressions of one call may still spend. */
export class Meter {
  #work: number = expressionLimits.work;
  #bytes: number = expressionLimits.bytes;
  /** Counts loops over a mapping, which turn keys into values. A key has no origin of its own. */
  keyLoops = 0;
  readonly matcher = new Matcher();

  spend(work: number): void {
    this.#work -= work;
    if (this.#work >= 0) return;
    throw new LimitError(`it needs more than the limit of ${expressionLimits.work.toLocaleString("en-US")} operations`);
  }

  /** Reading text costs far less a character than an operation does. */
  scan(text: string): void {
    this.spend(text.length >> 5);
  }

  allocate(bytes: number): void {
    this.#bytes -= bytes;
    if (this.#bytes >= 0) return;
    throw new LimitError(`it builds more than the limit of ${expressionLimits.bytes / 1024 / 1024} MB`);
  }
}

/** By prototype, as data may have a key named `constructor`. */
export function isMapping(value: Value): value is Mapping {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export const isNumber = (value: Value): value is Numeric => typeof value === "bigint" || isJsonNumber(value);

/** A value as it stands inside text: a number in plain digits, and a list or mapping as JSON. */
export const spliced = (value: Json): string => (isJsonNumber(value) ? plainDigits(value) : textOf(value));

export function keysOf(mapping: Mapping, meter: Meter): string[] {
  const keys = Object.keys(mapping);
  meter.spend(keys.length);
  return keys;
}

export function kindOf(value: Value): string {
  if (value === null) return "null";
  if (isNumber(value)) return "a number";
  if (typeof value === "string") return "text";
  if (typeof value === "boolean") return "a boolean";
  if (Array.isArray(value)) return "a list";
  if (value instanceof Optional) return "an optional";
  if (isTime(value)) return value instanceof Date ? "a timestamp" : "a duration";
  if (value instanceof Uint8Array) return "bytes";
  return isMapping(value) ? "a mapping" : "a value of another type";
}

function scalarToJson(value: Value, meter: Meter): Json {
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "string") {
    meter.allocate(value.length);
    return value;
  }
  if (typeof value === "number") {
    // Adding zero turns -0, which JSON lacks, into 0.
    if (Number.isFinite(value)) return value + 0;
    throw new ExpressionError("the result is not a finite number");
  }
  if (value instanceof ExactNumber) {
    meter.allocate(value.text.length);
    return value;
  }
  if (isTime(value)) return timeText(value);
  if (value instanceof Uint8Array) return scalarToJson(Buffer.from(value).toString("base64"), meter);
  const whole = (value as { valueOf(): unknown }).valueOf();
  if (typeof whole !== "bigint") return String(value);
  return Number.isSafeInteger(Number(whole)) ? Number(whole) : numberOf(String(whole));
}

/** A plain copy. It is metered, since a value that shares its parts can be far larger written out. */
export function toJson(value: Value, meter: Meter, depth = 0): Json {
  if (depth > expressionLimits.resultDepth) {
    throw new LimitError(`its result nests deeper than the limit of ${expressionLimits.resultDepth} levels`);
  }
  if (value instanceof Optional) return toJson(value.value ?? null, meter, depth + 1);
  if (Array.isArray(value)) {
    meter.allocate(sizes.container + value.length * (sizes.item / 2));
    return value.map((item) => toJson(item, meter, depth + 1));
  }
  if (!isMapping(value)) return scalarToJson(value, meter);
  const object: JsonObject = {};
  meter.allocate(sizes.container);
  for (const key of Object.keys(value)) {
    meter.allocate(sizes.item + key.length);
    if (value[key] !== undefined) setOwn(object, key, toJson(value[key], meter, depth + 1));
  }
  return object;
}
