import { isObject, type Json } from "./json.ts";

/** Shorter values would blank out ordinary words and numbers. */
const lengthMin = 6;

/** The secrets that this process knows of, so that a peer which echoes one cannot get it into a journal or prompt. */
export class Secrets {
  #known: string[] = [];

  add(secret: string): void {
    if (secret.length < lengthMin) return;
    const forms = [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)];
    this.#known = [...new Set([...this.#known, ...forms])].sort((a, b) => b.length - a.length);
  }

  redactText(text: string): string {
    return this.#known.reduce((rest, secret) => rest.replaceAll(secret, "[secret]"), text);
  }

  /** Redacts every string and key of a JSON-like value. */
  redact<T>(value: T): T {
    return this.#known.length === 0 ? value : (this.#walk(value as Json) as T);
  }

  #walk(value: Json): Json {
    if (typeof value === "string") return this.redactText(value);
    if (Array.isArray(value)) return value.map((item) => this.#walk(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.redactText(key), this.#walk(item)]));
  }
}
