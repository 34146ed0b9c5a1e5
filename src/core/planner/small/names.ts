// What in a request could stand for an id. It knows English habits only.
import type { Capability } from "../../../common/capability.ts";
import { termsOf } from "../../../common/terms.ts";

/** Quoted texts, and runs of capitalised words that do not merely start a sentence. */
export function namesIn(words: string): string[] {
  const quoted = [...words.matchAll(/(?<!\w)["'“]([^"'”\n]{1,80})["'”](?!\w)/g)].map(([, name = ""]) => name);
  const runs = words
    .replace(/\b(?:TV|I)\b|['’]s\b/g, ",")
    .match(/(?<=[^.?!\s] +)\p{Lu}[\p{L}\d:&-]*(?: (?:(?:of|the|and) )*\p{Lu}[\p{L}\d:&-]*)*/gu);
  return [...new Set([...quoted, ...(runs ?? [])])];
}

/** Codes such as "A-1043", and what follows "id", "#" or, for a number, the name of the thing: "order 7". */
export function idsIn(words: string, argument: string, { name }: Capability): string[] {
  const thing = termsOf(argument).at(-2) ?? termsOf(name)[1];
  const tokens = words.match(/#|[\w@](?:[\w@:/.-]*\w)?/g) ?? [];
  return tokens.filter((token, at) => {
    const before = tokens.slice(Math.max(0, at - 2), at).join(" ");
    if (/(?:^| )(?:#|id|id is)$/i.test(before)) return token !== "is";
    if (!/\d/.test(token) || /^\d+(?:st|nd|rd|th)$|^\d{4}-\d\d-\d\d$/.test(token)) return false;
    return token.length > 4 || termsOf(tokens[at - 1] ?? "")[0] === thing;
  });
}
