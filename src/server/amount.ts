// Which argument of a call is its amount, for sums and for the CSV. It is shown with its name, and decides nothing.
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import { isJsonNumber, type JsonNumber, numberOf } from "../common/number.ts";

export interface CallAmount {
  /** A dotted path. */
  argument: string;
  value: JsonNumber;
  currency?: string;
}

/** The likeliest first. */
const names = [/^amount$/i, /amount/i, /^(total|sum|price|cost|cents)$/i];

/** Many payment APIs take an amount as text, so that no digit is lost. */
const numberIn = (value: Json | undefined): JsonNumber | undefined =>
  isJsonNumber(value)
    ? value
    : typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value)
      ? numberOf(value)
      : undefined;

function currencyIn(mapping: JsonObject): string | undefined {
  const [, code] = Object.entries(mapping).find(([name]) => /currency/i.test(name)) ?? [];
  return typeof code === "string" ? code.slice(0, 12).toUpperCase() : undefined;
}

/** Looks at the arguments, and then one level down. */
export function amountOf(args: JsonObject = {}): CallAmount | undefined {
  const inner = Object.entries(args).flatMap(([name, part]) => (isObject(part) ? [[`${name}.`, part] as const] : []));
  for (const pattern of names)
    for (const [prefix, mapping] of [["", args] as const, ...inner])
      for (const [name, given] of Object.entries(mapping)) {
        const value = pattern.test(name === "value" ? prefix.slice(0, -1) : name) ? numberIn(given) : undefined;
        const currency = value === undefined ? undefined : (currencyIn(mapping) ?? currencyIn(args));
        if (value !== undefined) return { argument: prefix + name, value, ...(currency && { currency }) };
      }
  return undefined;
}
