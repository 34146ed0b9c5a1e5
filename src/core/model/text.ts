import { type Json, parseJson, repeatedKeyIn } from "../../common/json.ts";

const pieces = (text: string): number => text.match(/[A-Za-z]+|\d{1,3}|[^\sA-Za-z\d]{1,3}/g)?.length ?? 0;

/** An estimate that errs high for prose, code and JSON, since we have no model's tokenizer. */
export const estimateTokens = (text: string): number =>
  Math.ceil(Math.max(Buffer.byteLength(text) / 3.4, pieces(text)));

/** Fewer tokens than any tokenizer makes of this text. */
export const fewestTokens = (text: string): number => Math.floor(0.7 * (text.match(/[A-Za-z]+|\d+/g)?.length ?? 0));

export const clip = (text: string, charsMax: number): string =>
  text.length <= charsMax ? text : `${text.slice(0, charsMax).replace(/[\ud800-\udbff]$/, "")}…`;

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

export const firstSentence = (text: string): string => text.split(/(?<=[.!?]) (?=[A-Z])/, 1)[0] ?? text;

/** One of the two. A `fault` is a clause for the model, which must then reply again. */
interface ReadJson {
  json?: Json;
  fault?: string;
}

export const givenTwice = (key: string): string => `it gives ${JSON.stringify(clip(key, 40))} twice`;

/** JSON that a model wrote. Of a key that is given twice, the host does not pick a value. */
export function readJson(text: string): ReadJson {
  try {
    const json = parseJson(text);
    const key = repeatedKeyIn(text);
    return key === undefined ? { json } : { fault: givenTwice(key) };
  } catch {
    return { fault: "it is not JSON" };
  }
}

/** The JSON object in a reply, which a model under no schema may have fenced or introduced. */
export const jsonIn = (reply: string): ReadJson =>
  readJson(reply.slice(reply.indexOf("{"), reply.lastIndexOf("}") + 1));
