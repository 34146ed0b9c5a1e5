import { decodeText, parseDocument } from "../common/document.ts";
import { isObject, type Json, maskText, unmask } from "../common/json.ts";
import { type Place, ProblemError } from "../common/problem.ts";
import { registryLimits } from "../limits/registry.ts";
import { packedText, unpacker } from "./packed-pins.ts";
import { closedIn, isOversized, type Pin, type Pins, readable, sizeOf, withoutClosed } from "./pin.ts";

/** Version 2 adds packed entries. A lock with none is written as version 1, which older hosts on a cluster can read. */
const version = 2;
const effects: readonly unknown[] = ["read", "idempotent", "write"];

/** Pins by entity name. */
export type Lock = ReadonlyMap<string, Pins>;

export const damagedLock = (place: Place, why: string): ProblemError =>
  new ProblemError({
    code: "LOCK_DAMAGED",
    ...place,
    cause: `The lock cannot be read: ${why}`,
    remedy: "Repair it or restore it from version control. Deleting it trusts whatever each entity offers next.",
  });

/** Each entity that is first reached rewrites the file, so the text of the others is kept. */
const entryTexts = new WeakMap<Pins, string>();

const isLarge = (pins: Pins): boolean =>
  [...pins.values()].reduce((chars, pin) => chars + sizeOf(pin), 0) > registryLimits.packedChars;

function plainText(pins: Pins): string {
  const capabilities = Object.fromEntries([...pins].map(([name, pin]) => [name, withoutClosed(pin)]));
  const closed = closedIn(pins);
  return readable({ capabilities, ...(closed.length > 0 && { closed }) });
}

function entryText(pins: Pins): string {
  const text =
    entryTexts.get(pins) ?? (isLarge(pins) ? packedText(pins) : plainText(pins)).trimEnd().replaceAll("\n", "\n    ");
  entryTexts.set(pins, text);
  return text;
}

export function formatLock(lock: Lock): string {
  const sorted = [...lock].sort(([a], [b]) => (a < b ? -1 : 1));
  const entries = sorted.map(([name, pins]) => `\n    ${JSON.stringify(name)}: ${entryText(pins)}`);
  const needed = [...lock.values()].some(isLarge) ? version : 1;
  return `{\n  "entities": {${entries.join(",")}\n  },\n  "version": ${needed}\n}\n`;
}

function valueOfLock(bytes: Uint8Array, file: string): Json {
  try {
    const text = decodeText(bytes, file);
    try {
      const masked = maskText(text);
      return masked === text ? JSON.parse(text) : unmask(JSON.parse(masked));
    } catch {
      // Slower, but it takes comments, and knows the line of a fault.
      return parseDocument(text, `${file}.json`).value;
    }
  } catch (error) {
    const problem = error instanceof ProblemError ? error.problems[0] : undefined;
    if (!problem) throw error;
    throw damagedLock({ file, line: problem.line, column: problem.column }, problem.cause);
  }
}

const isPin = (value: Json): value is Pin =>
  isObject(value) &&
  typeof value.description === "string" &&
  effects.includes(value.effect) &&
  isObject(value.inputSchema) &&
  (value.outputSchema === undefined || isObject(value.outputSchema)) &&
  Object.keys(value).length === (value.outputSchema ? 4 : 3) &&
  !isOversized(value as Pin);

function readPins(entity: string, entry: Json, file: string): Pins {
  if (!isObject(entry) || !isObject(entry.capabilities))
    throw damagedLock({ file }, `"${entity}" has no capabilities.`);
  const pins = new Map<string, Pin>();
  const closed = new Set(Array.isArray(entry.closed) ? entry.closed : []);
  const unpack = entry.definitions === undefined ? undefined : unpacker(entry);
  for (const [name, written] of Object.entries(entry.capabilities)) {
    const pin = unpack ? unpack(written) : written;
    if (!isPin(pin)) throw damagedLock({ file }, `the pin of "${entity}/${name}" is malformed.`);
    pins.set(name, closed.has(name) ? { ...pin, closed: true } : pin);
  }
  return pins;
}

export function parseLock(bytes: Uint8Array, file: string): Lock {
  const value = valueOfLock(bytes, file);
  if (isObject(value) && typeof value.version === "number" && value.version > version) {
    throw new ProblemError({
      code: "LOCK_TOO_NEW",
      file,
      cause: `The lock has version ${value.version}, and this hostproof reads version ${version}.`,
      remedy: "Upgrade hostproof.",
    });
  }
  if (!isObject(value) || (value.version !== 1 && value.version !== version) || !isObject(value.entities)) {
    throw damagedLock({ file }, 'it needs a "version" and "entities".');
  }
  return new Map(Object.entries(value.entities).map(([name, entry]) => [name, readPins(name, entry, file)]));
}
