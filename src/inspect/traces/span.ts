import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { digitsOf } from "./scan.ts";

export type Side = "client" | "server" | "internal";
export type Attributes = Map<string, Json>;

/** A span, whatever its container. Times are in nanoseconds. */
export interface Span {
  trace: string;
  id: string;
  parent: string | undefined;
  name: string;
  side: Side;
  start: bigint | undefined;
  /** Absent if the span never ended. */
  end: bigint | undefined;
  failed: boolean;
  message: string | undefined;
  service: string | undefined;
  attributes: Attributes;
  events: { name: string; time: bigint | undefined; attributes: Attributes }[];
}

type Field = Json | undefined;

const nothing: JsonObject = {};

export const objectOf = (value: Field): JsonObject => (isObject(value) ? value : nothing);

export const objectsOf = (value: Field): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

/** Text, or a number's digits. Empty text is as good as none. */
export const stringOf = (value: Field): string | undefined =>
  typeof value === "string" ? value || undefined : digitsOf(value);

/** An id in lower-case hex, from hex, base64 or an integer. Ids of other kinds stay as they are. Zero is no id. */
export function idOf(value: Field, hexDigits: 16 | 32): string | undefined {
  const digits = digitsOf(value);
  let id = digits === undefined ? stringOf(value) : BigInt.asUintN(hexDigits * 4, BigInt(digits)).toString(16);
  if (id === undefined) return undefined;
  if (digits !== undefined) id = id.padStart(hexDigits, "0");
  else if (/^(0x)?[0-9a-f]+$/i.test(id)) id = id.toLowerCase().replace(/^0x/, "");
  else if (/^([\w+/-]{11}=|[\w+/-]{22}==)$/.test(id)) id = Buffer.from(id, "base64").toString("hex");
  return /^0+$/.test(id) ? undefined : id;
}

const isoTime = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))? ?(Z|[+-]\d\d:?\d\d)?$/i;

/** A time or a duration, from a count of `unitNs`, ISO text, or `[seconds, nanoseconds]`. */
export function nanosOf(value: Field, unitNs = 1n): bigint | undefined {
  if (Array.isArray(value)) {
    const [seconds, nanos] = [nanosOf(value[0], 1_000_000_000n), nanosOf(value[1])];
    return seconds === undefined ? undefined : seconds + (nanos ?? 0n);
  }
  if (typeof value === "number" && !Number.isInteger(value)) {
    const nanos = Math.round(value * Number(unitNs));
    return Number.isFinite(nanos) ? BigInt(nanos) : undefined;
  }
  const text = stringOf(value) ?? "";
  if (/^\d{1,30}$/.test(text)) return BigInt(text) * unitNs;
  const [, day, time, fraction = "", zone = "Z"] = isoTime.exec(text) ?? [];
  const ms = Date.parse(`${day}T${time}${zone}`);
  return ms >= 0 ? BigInt(ms) * 1_000_000n + BigInt(fraction.padEnd(9, "0").slice(0, 9)) : undefined;
}

/** Exporters write zero for the end of a span that has none. */
export const endOf = (value: Field): bigint | undefined => nanosOf(value) || undefined;

/** `serverCode` is the number that the container gives a server span. The client's is one more. */
export function sideOf(kind: Field, serverCode: number): Side {
  const name = stringOf(kind) ?? "";
  if (name === String(serverCode) || /server/i.test(name)) return "server";
  return name === String(serverCode + 1) || /client/i.test(name) ? "client" : "internal";
}

export const isErrorCode = (code: Field): boolean => /^2$|error/i.test(stringOf(code) ?? "");

/** OTLP's AnyValue, or the `{ Type, Value }` of Go. */
function plain(value: Field): Json {
  if (!isObject(value)) return value ?? null;
  const [key = "", inner = null] = Object.entries(value).at(-1) ?? [];
  if (/^array_?value$/i.test(key)) return objectsOf(objectOf(inner).values).map(plain);
  if (/^kvlist_?value$/i.test(key)) return Object.fromEntries(attributesOf(objectOf(inner).values));
  if (/^int_?value$/i.test(key) && typeof inner === "string" && Number.isSafeInteger(Number(inner)))
    return Number(inner);
  return /value$/i.test(key) ? inner : value;
}

function spread(attributes: Attributes, prefix: string, fields: JsonObject, depth: number): void {
  for (const [name, value] of Object.entries(fields)) {
    attributes.set(prefix + name, value);
    // Some stores nest `tool.name` as `{ tool: { name } }`.
    if (depth > 0 && isObject(value) && !name.includes(".")) spread(attributes, `${prefix}${name}.`, value, depth - 1);
  }
}

/** From a list of keys and values, or from an object. */
export function attributesOf(value: Field): Attributes {
  const attributes: Attributes = new Map();
  if (isObject(value)) spread(attributes, "", value, 3);
  for (const entry of objectsOf(value)) {
    const key = entry.key ?? entry.Key;
    const given = entry.value ?? entry.Value;
    if (typeof key === "string")
      attributes.set(key, isObject(given) ? (given.stringValue ?? plain(given)) : plain(given));
  }
  return attributes;
}

/** The first of these attributes that has text. */
export function firstOf(attributes: Attributes, ...keys: string[]): string | undefined {
  for (const key of keys) {
    const text = stringOf(attributes.get(key));
    if (text !== undefined) return text;
  }
  return undefined;
}
