import type { Json } from "../common/json.ts";
import { isJsonNumber } from "../common/number.ts";
import { readAmount } from "./amounts.ts";
import { normalized } from "./decimal.ts";

/** Punctuation that may stand around a token. Inside one, as in `bob@example.com` or `1,000`, it divides nothing. */
const before = /(?<=(?:^|\s)["'`“‘«([{<]{0,4})/y;
const after = /(?:['’]s)?["'`”’»)\]}>.,;:!?]{0,4}(?:\s|$)/y;

const holdsAt = (pattern: RegExp, text: string, at: number): boolean => {
  pattern.lastIndex = at;
  return pattern.test(text);
};

/** The numbers of the last request seen, since one request's literals are judged in a row. */
let remembered = { words: "", numbers: new Set<string>() };

function numbersIn(words: string): Set<string> {
  if (remembered.words === words) return remembered.numbers;
  const bare = words.split(/\s+/).map((word) => word.replace(/^["'`“‘«([{<]{1,4}|["'`”’»)\]}>.,;:!?]{1,4}$/g, ""));
  const numbers = bare.map((word) => readAmount(word)?.value).filter(isJsonNumber);
  remembered = { words, numbers: new Set(numbers.map((number) => String(normalized(number)))) };
  return remembered.numbers;
}

/** Whether the user's words hold a value as one or more whole tokens: 1000 is in "pay $1,000.", and 100 is not. */
export function isWholeToken(value: Json, words: string): boolean {
  if (isJsonNumber(value)) return numbersIn(words).has(String(normalized(value)));
  if (typeof value === "object") return false;
  const text = String(value);
  if (text.trim() === "") return false;
  for (let at = words.indexOf(text); at >= 0; at = words.indexOf(text, at + 1)) {
    if (holdsAt(before, words, at) && holdsAt(after, words, at + text.length)) return true;
  }
  return numbersIn(words).has(text);
}
