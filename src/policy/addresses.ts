// What in a call's arguments says where it goes. Each test errs toward asking a person.
import type { Json } from "../common/json.ts";
import { isWholeToken } from "../plan/tokens.ts";

const linkNames = /^(url|uri|link|href|host|hostname|domain|endpoint|site|website|webpage|webhook|callback)s?$/;

const targetNames =
  /^(to|cc|bcc|recipient|receiver|payee|beneficiary|participant|attendee|assignee|member|user|username|owner|email|phone|address|account|iban|wallet|channel|destination|dest|target|path|file|filename|folder|directory|bucket|repo|repository|branch)(e?s)?$/;

const proseNames = /^(body|text|content|message|subject|title|description|summary|note|comment|memo|caption)s?$/;

/** The kind or format of a message, or what an API wraps one in. None says whom it reaches or what it does. */
const wrapperNames =
  /^(e?mail|post|reply|draft|issue|ticket|commit|html|markdown|plain|rich|block|part|field|data|payload|input|param|request)s?$/;

/** `replyToURL` and `reply_to_url` are both reply, to, url. */
const wordsOfName = (name: string): string[] =>
  name
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .split(/[^\p{L}]+/u)
    .filter(Boolean);

const isNamed = (name: string, ...kinds: RegExp[]): boolean =>
  wordsOfName(name).some((word) => kinds.some((names) => names.test(word)));

export const namesLink = (name: string): boolean => isNamed(name, linkNames);

/** The argument says whom or what the call reaches. */
export const namesTarget = (name: string): boolean => isNamed(name, targetNames, linkNames);

/** Full-width and invisible characters are how a link is hidden from a pattern, and not from a browser. */
const plain = (text: string): string =>
  text
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/(?<=[\w-])。(?=\w)/g, ".");

/** Words, without the punctuation around them. A Markdown link's text and its address are two. */
function tokensOf(text: string): string[] {
  return plain(text)
    .split(/[\s"<>`“”«»*|]+|\]\(/)
    .map((token) => token.replace(/^['‘([{]{1,4}/, "").replace(/['’)\]}.,;:!?]{1,4}$/, ""))
    .filter(Boolean);
}

const schemeOrWww = /[a-z]:[/\\]{2}[^/\\]|\b(?:https?|ftp|wss?):.|^\/\/[^/]|\bwww\./i;
const hostAlone = /^(?:[^/?#]{1,253}\.(?:com|net|org|io|dev|app|co|info|biz|xyz|ai|example)|\d{1,3}(?:\.\d{1,3}){3})$/i;
const hostAndMore = /^[\p{L}\d-][\p{L}\d.-]{0,252}\.(?:\p{L}{2,24}|\d{1,3})(?::\d|[/?])/u;

const isLink = (token: string): boolean =>
  schemeOrWww.test(token) || hostAndMore.test(token) || (hostAlone.test(token) && !token.includes("@"));

/** A text that is one URL is not split: what follows a `*` or a quote may name the real host. */
export const linksIn = (text: string): string[] =>
  /^[a-z]+:\/\/\S+$/i.test(text) ? [text] : tokensOf(text).filter(isLink);

const isDate = (token: string): boolean =>
  /^\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?$|^\d\d?[./-]\d\d?[./-]\d{2,4}$/.test(token);
const isAmount = (token: string): boolean =>
  /^[\p{Sc}+-]{0,2}(?:\d{1,3}(?:[.,']\d{3})+|\d{1,6})(?:[.,]\d+)?[\p{Sc}%]?$/u.test(token);
const isPeriod = (token: string): boolean =>
  /^(?:Q\d|FY|H\d)?-?(?:19|20)\d\d(?:s|[-–/]\d{2,4})?$|^[\d:–-]+:\d\d$/.test(token);

/** A link, a domain or file name, a mail address or handle, a path, or a number like an account's. */
function isAddress(token: string): boolean {
  if (isLink(token) || /[\p{L}\d-]\.\p{L}{2}|@[\p{L}\d]|^[~.]{0,2}\/\w|^[a-z]:\\|^(?:tel|sms|data):./iu.test(token))
    return true;
  return token.replace(/\D/g, "").length >= 4 && !isDate(token) && !isAmount(token) && !isPeriod(token);
}

/** Accounts and phone numbers are also written in groups. */
const groupedDigits = /(?<![\d.,:-])\d{2,6}(?:\)? \d{2,6}){2,8}(?![\d:-])/g;

/** A model may add the scheme to a link that the user wrote without one. */
export function userWrote(value: Json, words: string): boolean {
  if (isWholeToken(value, words)) return true;
  if (typeof value !== "string") return false;
  const forms = [value, value.replace(/^https?:\/\//, "")];
  return forms.some((form) => isWholeToken(form, words) || isWholeToken(form.replace(/(?<=.)\/$/, ""), words));
}

/** Scripts that put no spaces between words. */
const unspaced = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]{6}/u;

/** Any name that is not known may be a payee's: `email.body` takes prose, and `vendor` and `vendor.title` do not. */
function takesProse(path: readonly string[]): boolean {
  const names = path.filter((key) => !/^\d+$/.test(key));
  const isKnown = (word: string): boolean => proseNames.test(word) || wrapperNames.test(word);
  return isNamed(names.at(-1) ?? "", proseNames) && names.flatMap(wordsOfName).every(isKnown);
}

/** A peer may read such text as a mapping or a list, with keys and items of the writer's choosing. */
const startsAsJson = /^\s*[[{][\s[{]*"/;

/**
 * Sentences for people to read, with no link or address that the user did not give, in an argument that takes such.
 * The plan itself must have written every key of `path`.
 */
export function isHarmlessProse(path: readonly string[], value: Json, words: string): boolean {
  if (typeof value !== "string" || !takesProse(path) || startsAsJson.test(value)) return false;
  const tokens = tokensOf(value);
  const plainWords = tokens.filter((token) => /^[\p{L}\p{M}][\p{L}\p{M}'’-]*$/u.test(token)).length;
  if (!unspaced.test(value) && (plainWords < 2 || plainWords < tokens.length / 3)) return false;
  const addresses = [...tokens.filter(isAddress), ...(plain(value).match(groupedDigits) ?? [])];
  return addresses.every((address) => userWrote(address, words));
}

/** The value says whom or what the call reaches, by its argument's name or by its look. */
export function isTarget(name: string, value: Json): value is string {
  if (typeof value !== "string" || value.length > 2048 || value.trim() === "") return false;
  return (!/\s/.test(value) && isAddress(value)) || namesTarget(name);
}
