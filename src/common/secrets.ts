import { isContainer } from "./json.ts";

/** What stands where a secret was. */
export const hidden = "[secret]";

/** Shorter values would blank out ordinary words and numbers. */
const lengthMin = 6;

/** What must be hidden on the way to a journal, log, prompt or screen. The data that steps use is never redacted. */
export class Secrets {
  readonly #outer: Secrets | undefined;
  #known: string[] = [];
  readonly #short = new Set<string>();

  /** Also hides whatever `outer` knows, now or later. */
  constructor(outer?: Secrets) {
    this.#outer = outer;
  }

  get isEmpty(): boolean {
    return this.#known.length === 0 && this.#short.size === 0 && (this.#outer?.isEmpty ?? true);
  }

  add(secret: string): void {
    if (secret.length < lengthMin) return;
    const forms = [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(Buffer.from(secret).toString())];
    this.#known = [...new Set([...this.#known, ...forms])].sort((a, b) => b.length - a.length);
  }

  /** One that a person typed as a password. If it is short, it is hidden wherever it stands as a word of its own. */
  addPassword(password: string): void {
    if (password.length >= lengthMin) this.add(password);
    else if (password !== "") this.#short.add(password.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  }

  redactText(text: string): string {
    let rest = this.#outer?.redactText(text) ?? text;
    for (const secret of this.#known) rest = rest.replaceAll(secret, hidden);
    for (const word of this.#short)
      rest = rest.replace(new RegExp(`(?<![\\p{L}\\p{N}])${word}(?![\\p{L}\\p{N}])`, "gu"), hidden);
    return rest;
  }

  /** Redacts every string and key of a JSON-like value. One that holds no secret is returned itself, not a copy. */
  redact<T>(value: T): T {
    return this.isEmpty ? value : (this.#walk(value) as T);
  }

  #walk(value: unknown): unknown {
    if (typeof value === "string") return this.redactText(value);
    if (!isContainer(value)) return value;
    if (Array.isArray(value)) {
      const items = value.map((item) => this.#walk(item));
      return items.every((item, at) => item === value[at]) ? value : items;
    }
    const entries = Object.entries(value).map(([key, item]) => [this.redactText(key), this.#walk(item)] as const);
    const same = entries.every(([key, item]) => Object.hasOwn(value, key) && item === value[key]);
    return same ? value : Object.fromEntries(entries);
  }

  /** Whether these bytes hold a secret's text. */
  occurIn(bytes: Uint8Array): boolean {
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return this.#known.some((secret) => buffer.includes(secret)) || this.#outer?.occurIn(bytes) === true;
  }
}
