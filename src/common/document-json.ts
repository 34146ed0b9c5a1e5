import { printParseErrorCode, visit } from "jsonc-parser";
import { documentLimits } from "../limits/plan.ts";
import {
  duplicateKey,
  locator,
  type Offsets,
  type ParsedDocument,
  placeAt,
  type ReadScalar,
  setOwn,
  tooDeep,
  tooManyValues,
} from "./document-parts.ts";
import type { Json, JsonObject } from "./json.ts";
import { type Place, ProblemError } from "./problem.ts";

function syntaxError(name: string, place: Place): ProblemError {
  const words = name.replace(/\B[A-Z]/g, " $&").toLowerCase();
  const remedy = name.includes("Escape")
    ? "Write each backslash twice, as in C:\\\\Users."
    : "Look for a missing comma, quote or bracket at or just before this place.";
  return new ProblemError({ code: "FILE_SYNTAX", cause: `This is not valid JSON: ${words}.`, remedy, ...place });
}

export function parseJsonDocument(text: string, file: string, readScalar: ReadScalar): ParsedDocument {
  const at = (offset: number): Place => placeAt(text, file, offset);
  const offsets: Offsets = new Map();
  const open: (Json[] | JsonObject)[] = [];
  let root: Json = null;
  let key = "";
  let count = 0;

  function mark(parent: Json, name: string, offset: number): void {
    const known = offsets.get(parent) as Map<string, number>;
    const first = known.get(name);
    if (first !== undefined) throw duplicateKey(name, at(first), at(offset));
    known.set(name, offset);
  }

  function add(value: Json, offset: number): void {
    if (++count > documentLimits.values) throw tooManyValues(at(offset));
    const parent = open.at(-1);
    if (parent === undefined) root = value;
    else if (Array.isArray(parent)) (offsets.get(parent) as number[])[parent.push(value) - 1] = offset;
    else setOwn(parent, key, value);
  }

  function begin(value: Json[] | JsonObject, offset: number): void {
    add(value, offset);
    offsets.set(value, Array.isArray(value) ? [] : new Map());
    if (open.push(value) > documentLimits.depth) throw tooDeep(at(offset));
  }

  visit(
    text,
    {
      onObjectBegin: (offset) => begin({}, offset),
      onArrayBegin: (offset) => begin([], offset),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onObjectProperty(name, offset) {
        key = name;
        mark(open.at(-1) ?? null, name, offset);
      },
      onLiteralValue(literal: Json, offset, length) {
        const value =
          typeof literal === "number" || typeof literal === "boolean"
            ? readScalar(literal, text.slice(offset, offset + length))
            : literal;
        add(value, offset);
      },
      onError(code, offset) {
        throw syntaxError(printParseErrorCode(code), at(offset));
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return { value: root, locate: locator(text, file, root, offsets) };
}
