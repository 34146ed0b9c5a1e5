import { documentLimits } from "../limits/plan.ts";
import type { Json } from "./json.ts";
import { ExactNumber, numberOf } from "./number.ts";
import { type Place, ProblemError } from "./problem.ts";

/** Finds the line of a path such as `["steps", "buy", "call"]`, or of its nearest ancestor. */
export type Locate = (path: readonly (string | number)[]) => Place;

export interface ParsedDocument {
  value: Json;
  locate: Locate;
}

/** Where each key or item of a list or mapping starts in the text. */
export type Offsets = Map<Json, Map<string | number, number> | number[]>;

export function placeAt(text: string, file: string, offset: number): Place {
  let line = 1;
  let start = 0;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) {
    line++;
    start = at + 1;
  }
  return { file, line, column: offset - start + 1 };
}

export function locator(text: string, file: string, root: Json, offsets: Offsets): Locate {
  return (path) => {
    let value = root;
    let offset = 0;
    for (const key of path) {
      const known = offsets.get(value);
      const found = Array.isArray(known) ? known[Number(key)] : known?.get(key);
      if (found === undefined) break;
      offset = found;
      value = (value as Record<string | number, Json>)[key] as Json;
    }
    return placeAt(text, file, offset);
  };
}

/** Assignment would take `__proto__` for the prototype. */
export function setOwn<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Decides what a number or boolean stands for, given how it was written. */
export type ReadScalar = (value: number | boolean, written: string) => Json;

/** A long number that JSON spells otherwise, such as `0x…` or `+…`. Its decimal digits are not the text that was meant. */
class RespelledNumber extends ExactNumber {}

/** The digits of a long whole number, for a place that takes only text: an account number needs no quotes. */
export const digitsOf = (value: Json | undefined): string | undefined =>
  value instanceof ExactNumber && !(value instanceof RespelledNumber) && /^-?\d+$/.test(value.text)
    ? value.text
    : undefined;

/** A decimal as YAML, CEL or a person writes it (`+1`, `.5`, `5.`, `007.5`), as JSON does. */
export const jsonSpelling = (written: string): string =>
  written.replace(/^\+?(-?)0*(\d*)(?:\.(?!\d))?/, (_, sign, whole) => sign + (whole || "0"));

/** A number keeps its digits. A whole number with a leading zero, such as a postcode, is text. */
export function numberOrDigits(value: number | boolean, written: string): Json {
  if (typeof value === "boolean") return value;
  if (/^[-+]?0\d+$/.test(written)) return written;
  if ((written.length < 15 && !/[eE]/.test(written)) || /inf|nan/i.test(written)) return value;
  const isRadix = /^0[xo]/.test(written);
  // Changing the base takes more than linear time.
  if (isRadix && !Number.isFinite(value)) return value;
  const spelled = isRadix ? String(BigInt(written)) : jsonSpelling(written);
  const number = numberOf(spelled);
  return typeof number === "number" || spelled === written ? number : new RespelledNumber(spelled);
}

export const tooLarge = (limit: string, place: Place): ProblemError =>
  new ProblemError({
    code: "FILE_TOO_LARGE",
    cause: `This is larger than the limit of ${limit}.`,
    remedy: "Split it, or let a step fetch the bulk of the data.",
    ...place,
  });

export const tooManyValues = (place: Place): ProblemError =>
  tooLarge(`${documentLimits.values.toLocaleString("en-US")} values, with every alias written out`, place);

export const tooDeep = (place: Place): ProblemError =>
  new ProblemError({
    code: "FILE_TOO_DEEP",
    cause: `Lists and mappings nest deeper here than the limit of ${documentLimits.depth} levels.`,
    remedy: "Flatten the data.",
    ...place,
  });

export const duplicateKey = (key: string, first: Place, place: Place): ProblemError =>
  new ProblemError({
    code: "FILE_DUPLICATE_KEY",
    cause: `The key ${JSON.stringify(key)} is already set on line ${first.line}, and one of the two would be lost.`,
    remedy: "Rename or remove one of them.",
    ...place,
  });

export const notFinite = (place: Place): ProblemError =>
  new ProblemError({
    code: "FILE_NUMBER",
    cause: "This number is infinite or not a number, which JSON cannot hold.",
    remedy: "Write a finite number, or put it in quotes if it is text.",
    ...place,
  });
