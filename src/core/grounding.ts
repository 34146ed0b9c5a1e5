import { jsonSpelling } from "../common/document-parts.ts";
import { type JsonNumber, numberOf } from "../common/number.ts";
import { isCurrencyMark, readAmount } from "../plan/amounts.ts";
import { normalized } from "../plan/decimal.ts";
import type { Turn } from "../plan/request.ts";
import { asText } from "./dialogue.ts";
import type { Situation } from "./types.ts";

const small =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
const tens = "twenty thirty forty fifty sixty seventy eighty ninety";
const numberWords = new Map([
  ...small.split(" ").map((word, value): [string, number] => [word, value]),
  ...tens.split(" ").map((word, index): [string, number] => [word, 20 + 10 * index]),
]);
const scales = new Map(
  Object.entries({ dozen: 12, hundred: 100, k: 1e3, thousand: 1e3, m: 1e6, million: 1e6, bn: 1e9, billion: 1e9 }),
);
const factors = new Map(
  Object.entries({
    half: [2, 0.5],
    halve: [2, 0.5],
    third: [3],
    quarter: [4, 0.25],
    double: [2],
    twice: [2],
    triple: [3],
  }),
);

/** Runs of letters or of digits, in lower case and without accents. */
export const partsOf = (text: string): string[] =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/\p{L}+|\p{N}+/gu) ?? [];

/** What a number in the user's words may stand for, and the sign, code or word of its currency. */
interface WrittenNumber {
  values: JsonNumber[];
  mark?: string;
}

/** "two hundred and fifty" gives 250, and neither 2 nor 50. */
function spelledNumbers(text: string): WrittenNumber[] {
  const found: WrittenNumber[] = [];
  let [total, group, open] = [0, 0, false];
  let previous = "";
  for (const word of [...(text.toLowerCase().match(/[a-z]+|[^a-z\s-]+/g) ?? []), "."]) {
    const [value, scale] = [numberWords.get(word), word.length > 2 ? scales.get(word) : undefined];
    if (value !== undefined) [group, open] = [group + value, true];
    else if (scale && (open || previous === "a")) {
      [total, group, open] =
        scale < 1000 ? [total, (group || 1) * scale, true] : [total + (group || 1) * scale, 0, true];
    } else if (open && !(word === "and" && scales.has(previous))) {
      found.push({ values: [total + group], mark: isCurrencyMark(word) ? word : undefined });
      [total, group, open] = [0, 0, false];
    }
    previous = word;
  }
  return found;
}

const signBefore = /(?<=(?:(?<!\p{L})(\p{L}{0,3}\p{Sc})|(?<!\p{L})(\p{L}{3}))\s?[-+]?)/uy;
const markAfter = /\s?(\p{Sc}(?!\s?\d)|\p{L}+)/uy;

/** The sign, code or word of a currency that stands beside the number from `start` to `end`. */
function markBeside(text: string, start: number, end: number): string | undefined {
  [signBefore.lastIndex, markAfter.lastIndex] = [start, end];
  const beside = [markAfter.exec(text)?.[1], ...(signBefore.exec(text)?.slice(1) ?? [])];
  return beside.find((mark) => mark !== undefined && isCurrencyMark(mark));
}

/** Each number written in digits, read whole: "$1,000" gives 1000 and not 1. An ambiguous "1.000" has no value. */
export function writtenNumbers(text: string): WrittenNumber[] {
  const pattern =
    /(\d+(?:[.,'’]\d+)*|(?<![\p{L}\d.])\.\d+)(?: ?(%|percent|k|m|bn|hundred|thousand|million|billion)(?!\p{L}))?/giu;
  return [...text.matchAll(pattern)].map(({ 0: whole, 1: digits = "", 2: suffix = "", index }) => ({
    values: valuesOf(digits, suffix.toLowerCase()),
    mark: markBeside(text, index, index + whole.length),
  }));
}

function valuesOf(digits: string, suffix: string): JsonNumber[] {
  const value = readAmount(digits)?.value;
  if (value === "ambiguous") return [];
  // Not one number, so a list or a version: "1,2,3".
  if (value === undefined) return digits.split(/\D/).map((part) => numberOf(jsonSpelling(part)));
  const scale = scales.get(suffix);
  if (!scale) return suffix ? [value, Number(value) / 100] : [value];
  // "5 m" may as well be metres or minutes.
  return suffix === "m" ? [value, Number(value) * scale] : [Number(value) * scale];
}

/** Without its sign. A fraction loses the noise of arithmetic; an id keeps every digit. */
const keyOf = (value: JsonNumber): string =>
  String(
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(14)) : normalized(value),
  ).replace("-", "");

/** What the user has said, against which a model's values are checked. */
export class Said {
  readonly #text: string;
  readonly #parts: Set<string>;
  /** Each number, with the currency mark of each time that it was said. */
  readonly #numbers = new Map<string, (string | undefined)[]>();

  constructor(texts: readonly string[]) {
    const text = texts.join("\n;\n");
    this.#parts = new Set(partsOf(text));
    this.#text = text;
    const implied = { values: [...this.#parts].flatMap((part) => factors.get(part) ?? []), mark: undefined };
    for (const { values, mark } of [...writtenNumbers(text), ...spelledNumbers(text), implied]) {
      for (const key of values.map(keyOf)) this.#numbers.set(key, [...new Set(this.#numbers.get(key)).add(mark)]);
    }
  }

  /** The sign is the model's to choose: "withdraw 5" may be -5. */
  hasNumber(value: JsonNumber): boolean {
    return this.#numbers.has(keyOf(value));
  }

  /** The mark with which a number was said, if it was never said bare or with one that `fits`. */
  foreignMarkOf(value: JsonNumber, fits: (mark: string) => boolean): string | undefined {
    const marks = this.#numbers.get(keyOf(value)) ?? [];
    return marks.every((mark) => mark !== undefined && !fits(mark)) ? marks[0] : undefined;
  }

  /** Whether `text` is made of the user's words alone, in any order. */
  hasWords(text: string): boolean {
    return partsOf(text).every((part) => this.#parts.has(part) || this.#hasUnspaced(part));
  }

  /** Some scripts put no space between words. */
  #hasUnspaced(part: string): boolean {
    return (
      /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}]/u.test(part) &&
      partsOf(this.#text).some((run) => run.includes(part))
    );
  }
}

/** The request, the answers and inputs, and the dialogue's earlier requests with their arguments and responses. */
export function wordsOf({ request = "", clarifications, inputs }: Situation, turns: readonly Turn[]): string[] {
  const earlier = turns.flatMap((turn) => [
    turn.request,
    turn.response ?? "",
    ...turn.steps.map((step) => asText(step.with ?? "")),
  ]);
  // A question can be answered with "yes", which makes its values the user's own.
  const agreed = clarifications.flatMap(({ prompt, answer }) =>
    /^(y|yes|ok|okay|true)\W*$/i.test(asText(answer)) ? [prompt] : [],
  );
  return [
    request,
    ...clarifications.map(({ answer }) => asText(answer)),
    ...agreed,
    ...Object.values(inputs).map(asText),
    ...earlier,
  ];
}
