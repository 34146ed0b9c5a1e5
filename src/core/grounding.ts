import { readNumber } from "../plan/inputs.ts";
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

/** "two hundred and fifty" gives 250, and neither 2 nor 50. */
function spelledNumbers(text: string): number[] {
  const found: number[] = [];
  let [total, group, open] = [0, 0, false];
  let previous = "";
  for (const word of [...(text.toLowerCase().match(/[a-z]+|[^a-z\s-]+/g) ?? []), "."]) {
    const [value, scale] = [numberWords.get(word), word.length > 2 ? scales.get(word) : undefined];
    if (value !== undefined) [group, open] = [group + value, true];
    else if (scale && (open || previous === "a")) {
      [total, group, open] =
        scale < 1000 ? [total, (group || 1) * scale, true] : [total + (group || 1) * scale, 0, true];
    } else if (open && !(word === "and" && scales.has(previous))) {
      found.push(total + group);
      [total, group, open] = [0, 0, false];
    }
    previous = word;
  }
  return found;
}

/** Each number written in digits, read whole: "$1,000" gives 1000 and not 1. An ambiguous "1.000" has no value. */
export function writtenNumbers(text: string): { text: string; values: number[] }[] {
  const pattern =
    /(\d+(?:[.,'’]\d+)*|(?<![\p{L}\d.])\.\d+)(?: ?(%|percent|k|m|bn|hundred|thousand|million|billion)(?!\p{L}))?/giu;
  return [...text.matchAll(pattern)].map(([whole, digits = "", suffix = ""]) => {
    const value = readNumber(digits.replace(/^\./, "0."));
    if (value === "ambiguous") return { text: whole, values: [] };
    // Not one number, so a list or a version: "1,2,3".
    if (value === undefined) return { text: whole, values: digits.split(/\D/).map(Number) };
    const scale = scales.get(suffix.toLowerCase());
    if (!scale) return { text: whole, values: suffix ? [value, value / 100] : [value] };
    // "5 m" may as well be metres or minutes.
    return { text: whole, values: suffix.toLowerCase() === "m" ? [value, value * scale] : [value * scale] };
  });
}

const rounded = (value: number): number => Number(Math.abs(value).toPrecision(14));

/** What the user has said, against which a model's values are checked. */
export class Said {
  readonly #text: string;
  readonly #parts: Set<string>;
  readonly #numbers: Set<number>;

  constructor(texts: readonly string[]) {
    const text = texts.join("\n;\n");
    this.#parts = new Set(partsOf(text));
    this.#text = text;
    const implied = [...this.#parts].flatMap((part) => factors.get(part) ?? []);
    const written = writtenNumbers(text).flatMap(({ values }) => values);
    this.#numbers = new Set([...written, ...spelledNumbers(text), ...implied].map(rounded));
  }

  /** The sign is the model's to choose: "withdraw 5" may be -5. */
  hasNumber(value: number): boolean {
    return this.#numbers.has(rounded(value));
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

/** The request, the answers and inputs, and the dialogue's earlier requests with the arguments that they led to. */
export function wordsOf({ request = "", clarifications, inputs }: Situation, turns: readonly Turn[]): string[] {
  const earlier = turns.flatMap((turn) => [
    turn.request,
    ...Object.values(turn.plan?.steps ?? {}).map((step) => asText(step.with ?? "")),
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
