import { isContainer } from "./json.ts";
import { isJsonNumber } from "./number.ts";

/** What stands where a secret was. */
export const hidden = "[secret]";

/** The YAML tag of a printed value in which a secret was hidden. */
export const secretTag = "!secret";

/** Shorter values would blank out ordinary words and numbers. */
const lengthMin = 6;

/** A number that is a short password is hidden from this length on, which a card's code has. */
const digitsMin = 3;

/** So much of a long secret is more than the prefix that all keys of a service share. */
const partMin = 16;

/** How many typed passwords a log's filter remembers. */
const typedMax = 256;

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

const codeOf = (char: string): string => char.charCodeAt(0).toString(16).padStart(4, "0");

/** A secret as it is, and as JSON, URLs and forms write it. */
function formsOf(secret: string): string[] {
  const json = inJson(secret);
  const ascii = json.replace(/[\u0080-\uffff]/g, (char) => `\\u${codeOf(char)}`);
  const go = json.replace(/[<>&]/g, (char) => `\\u${codeOf(char)}`);
  const dotNet = json.replace(/\\"|[<>&'+`\u0080-\uffff]/g, (end) => `\\u${codeOf(end.slice(-1)).toUpperCase()}`);
  const escaped = [json, ascii, ascii.replaceAll("/", "\\/"), go, dotNet];
  // A result may hold JSON as text, and is itself written as JSON, which a step may put into JSON once more.
  const nested = escaped.flatMap((form) => [inJson(form), inJson(inJson(form))]);
  const url = encodeURIComponent(Buffer.from(secret).toString());
  const form = new URLSearchParams({ s: secret }).toString().slice(2);
  // A log takes a key of several lines a line at a time.
  const lines = secret.split("\n").map((line) => line.trim());
  const ownLines = lines.filter((line) => line.length >= partMin && !line.startsWith("-----"));
  return [secret, ...escaped, ...nested, url, url.replaceAll("%20", "+"), form, ...ownLines];
}

const longestFirst = (a: string, b: string): number => b.length - a.length;

/** Hides the start of a secret where a message has cut it short with an ellipsis. */
function hideCut(text: string, secret: string): string {
  const start = secret.slice(0, Math.max(lengthMin, Math.min(partMin, secret.length >> 1)));
  let [shown, from] = ["", 0];
  for (let at = text.indexOf(start); at >= 0; ) {
    let end = at + start.length;
    while (end < text.length && text[end] === secret[end - at]) end++;
    // The secret's own next character may be a full stop.
    if (/\.\.\.|…/.test(text.slice(end - 1, end + 3))) [shown, from] = [shown + text.slice(from, at) + hidden, end];
    at = text.indexOf(start, end);
  }
  return shown + text.slice(from);
}

/** What must be hidden on the way to a journal, log, prompt or screen. The data that steps use is never redacted. */
export class Secrets {
  readonly #outer: Secrets | undefined;
  #known: string[] = [];
  readonly #short = new Set<string>();
  /** The latest passwords that were typed into any run, the oldest first. */
  readonly #typed = new Map<string, Secrets>();

  /** Also hides whatever `outer` knows, now or later. */
  constructor(outer?: Secrets) {
    this.#outer = outer;
  }

  get isEmpty(): boolean {
    return this.#known.length === 0 && this.#short.size === 0 && (this.#outer?.isEmpty ?? true);
  }

  add(secret: string): void {
    if (secret.length < lengthMin) return;
    this.#known = [...new Set([...this.#known, ...formsOf(secret)])].sort(longestFirst);
  }

  /** One that a person typed as a password. If it is short, it is hidden wherever it stands as a word of its own. */
  addPassword(password: string): void {
    if (password.length >= lengthMin) this.add(password);
    else if (password !== "")
      for (const form of formsOf(password).toSorted(longestFirst))
        this.#short.add(form.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
    if (this.#outer) this.#outer.#noteTyped(password);
  }

  #noteTyped(password: string): void {
    const one = new Secrets();
    one.addPassword(password);
    this.#typed.delete(password);
    this.#typed.set(password, one);
    const [oldest = ""] = this.#typed.keys();
    if (this.#typed.size > typedMax) this.#typed.delete(oldest);
  }

  /**
   * For the log of a peer, which all runs share: it also hides the passwords that were typed into them. Nothing else
   * may, or one user could blank words out of what another approves.
   */
  redactLog(line: string): string {
    return [...this.#typed.values()].reduce((rest, typed) => typed.redactText(rest), this.redactText(line));
  }

  redactText(text: string): string {
    let rest = this.#outer?.redactText(text) ?? text;
    if (this.#known.length > 0 && rest.length >= lengthMin) {
      for (const secret of this.#known) if (rest.includes(secret)) rest = rest.replaceAll(secret, hidden);
      if (rest.includes("...") || rest.includes("…")) rest = this.#known.reduce(hideCut, rest);
    }
    if (this.#short.size === 0) return rest;
    for (const word of this.#short)
      rest = rest.replace(new RegExp(`(?<![\\p{L}\\p{N}])${word}(?![\\p{L}\\p{N}])`, "gu"), hidden);
    return rest;
  }

  /** Redacts every string, number and key of a JSON-like value. One that holds no secret is returned itself, not a copy. */
  redact<T>(value: T): T {
    return this.isEmpty ? value : (this.#walk(value) as T);
  }

  #walk(value: unknown): unknown {
    if (typeof value === "string") return this.redactText(value);
    if (isJsonNumber(value)) return this.#isSecret(String(value)) ? hidden : value;
    if (!isContainer(value)) return value;
    if (Array.isArray(value)) {
      const items = value.map((item) => this.#walk(item));
      return items.every((item, at) => item === value[at]) ? value : items;
    }
    const keys = Object.keys(value);
    const items = keys.map((key) => this.#walk(value[key]));
    if (keys.every((key, at) => items[at] === value[key] && this.redactText(key) === key)) return value;
    return Object.fromEntries(keys.map((key, at) => [this.redactText(key), items[at]]));
  }

  /** A PIN may be a number. Only a whole value counts, as any long number holds some short one. */
  #isSecret(digits: string): boolean {
    if (digits.length < digitsMin) return false;
    return (
      this.#known.includes(digits) || this.#short.has(digits) || (this.#outer ? this.#outer.#isSecret(digits) : false)
    );
  }

  /** Whether these bytes hold a secret's text. */
  occurIn(bytes: Uint8Array): boolean {
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return this.#known.some((secret) => buffer.includes(secret)) || this.#outer?.occurIn(bytes) === true;
  }
}
