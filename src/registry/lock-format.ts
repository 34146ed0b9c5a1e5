import { decodeText, parseDocument } from "../common/document.ts";
import { isObject, type Json } from "../common/json.ts";
import { type Place, ProblemError } from "../common/problem.ts";
import { isOversized, type Pin, type Pins, readable } from "./pin.ts";

const version = 1;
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

function entryText(pins: Pins): string {
  const text =
    entryTexts.get(pins) ??
    readable({ capabilities: Object.fromEntries(pins) })
      .trimEnd()
      .replaceAll("\n", "\n    ");
  entryTexts.set(pins, text);
  return text;
}

export function formatLock(lock: Lock): string {
  const sorted = [...lock].sort(([a], [b]) => (a < b ? -1 : 1));
  const entries = sorted.map(([name, pins]) => `\n    ${JSON.stringify(name)}: ${entryText(pins)}`);
  return `{\n  "entities": {${entries.join(",")}\n  },\n  "version": ${version}\n}\n`;
}

function parseJson(bytes: Uint8Array, file: string): Json {
  try {
    const text = decodeText(bytes, file);
    try {
      return JSON.parse(text) as Json;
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
  !isOversized(value);

function readPins(entity: string, entry: Json, file: string): Pins {
  if (!isObject(entry) || !isObject(entry.capabilities))
    throw damagedLock({ file }, `"${entity}" has no capabilities.`);
  const pins = new Map<string, Pin>();
  for (const [name, pin] of Object.entries(entry.capabilities)) {
    if (!isPin(pin)) throw damagedLock({ file }, `the pin of "${entity}/${name}" is malformed.`);
    pins.set(name, pin);
  }
  return pins;
}

export function parseLock(bytes: Uint8Array, file: string): Lock {
  const value = parseJson(bytes, file);
  if (isObject(value) && typeof value.version === "number" && value.version > version) {
    throw new ProblemError({
      code: "LOCK_TOO_NEW",
      file,
      cause: `The lock has version ${value.version}, and this hostproof reads version ${version}.`,
      remedy: "Upgrade hostproof.",
    });
  }
  if (!isObject(value) || value.version !== version || !isObject(value.entities)) {
    throw damagedLock({ file }, 'it needs a "version" and "entities".');
  }
  return new Map(Object.entries(value.entities).map(([name, entry]) => [name, readPins(name, entry, file)]));
}
