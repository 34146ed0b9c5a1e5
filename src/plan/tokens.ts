import type { Json } from "../common/json.ts";
import { readNumber } from "./inputs.ts";

/** Punctuation that may stand around a token. Inside one, as in `bob@example.com` or `1,000`, it divides nothing. */
const before = /(?<=(?:^|\s)["'`“‘«([{<]{0,4})/y;
const after = /(?:['’]s)?["'`”’»)\]}>.,;:!?]{0,4}(?:\s|$)/y;

const holdsAt = (pattern: RegExp, text: string, at: number): boolean => {
  pattern.lastIndex = at;
  return pattern.test(text);
};

/** The numbers of the last request seen, since one request's literals are judged in a row. */
let remembered = { words: "", numbers: new Set<number>() };

function numbersIn(words: string): Set<number> {
  if (remembered.words === words) return remembered.numbers;
  const bare = words.split(/\s+/).map((word) => word.replace(/^["'`“‘«([{<]{1,4}|["'`”’»)\]}>.,;:!?]{1,4}$/g, ""));
  remembered = { words, numbers: new Set(bare.map(readNumber).filter((value) => typeof value === "number")) };
  return remembered.numbers;
}

/** Whether the user's words hold a value as one or more whole tokens: 1000 is in "pay $1,000.", and 100 is not. */
export function isWholeToken(value: Json, words: string): boolean {
  if (typeof value === "number") return numbersIn(words).has(value);
  if (typeof value === "object") return false;
  const text = String(value);
  if (text.trim() === "") return false;
  for (let at = words.indexOf(text); at >= 0; at = words.indexOf(text, at + 1)) {
    if (holdsAt(before, words, at) && holdsAt(after, words, at + text.length)) return true;
  }
  return String(Number(text)) === text && numbersIn(words).has(Number(text));
}
