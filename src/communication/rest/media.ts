import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { entriesOf } from "./document.ts";

/** One entry of a document's `content`. */
export interface Media {
  type: string;
  /** As the document has it. */
  schema: Json | undefined;
  /** How each field of a form is written. */
  encoding: JsonObject;
}

/** The type and subtype alone, in lower case. */
export const essenceOf = (mediaType: string): string => mediaType.replace(/;.*/s, "").trim().toLowerCase();

export const charsetOf = (mediaType: string): string | undefined => /;\s*charset="?([\w:.-]+)/i.exec(mediaType)?.[1];

export const isJsonType = (mediaType: string): boolean => /^[^;]*[/+]json\s*(;|$)/i.test(mediaType);

export type MediaKind = "json" | "json-lines" | "json-seq" | "form" | "multipart" | "xml" | "text" | "binary" | "other";

/** The first that fits. */
const kinds: [MediaKind, RegExp][] = [
  ["json-lines", /\/(x-)?(ndjson|jsonl|json-?lines|ldjson)$/],
  ["json-seq", /[/+]json-seq$/],
  ["json", /[/+]json$|\/x-(amz-)?json(-[\d.]+)?$/],
  ["form", /\/x-www-form-urlencoded$/],
  ["multipart", /^multipart\//],
  ["binary", /^(image|audio|video|font|model)\/|\/(octet-stream|pdf|msword|wasm)$|zip|tar$|officedocument|\/vnd\.ms-/],
  ["xml", /[/+]xml$/],
  ["text", /^text\/|[/+](x-)?(yaml|toml|csv|sql|graphql|javascript|ecmascript|jwt|sh)$/],
];

export function kindOf(mediaType: string): MediaKind {
  const essence = essenceOf(mediaType);
  return kinds.find(([, pattern]) => pattern.test(essence))?.[0] ?? "other";
}

/** Whether a type lies within a range such as `image/*`. */
export function isWithin(mediaType: string, range: string): boolean {
  const [essence, wanted] = [essenceOf(mediaType), essenceOf(range)];
  return wanted === "*/*" || essence === wanted || (wanted.endsWith("/*") && essence.startsWith(wanted.slice(0, -1)));
}

/** The preferred one comes first: JSON if it is offered, then a form, then the document's first. */
export function mediaIn(content: Json | undefined): Media[] {
  const all = entriesOf(content).map(([type, media]): Media => {
    const { schema, encoding } = isObject(media) ? media : {};
    return { type, schema, encoding: isObject(encoding) ? encoding : {} };
  });
  const preferred = all.find(({ type }) => isJsonType(type)) ?? all.find(({ type }) => /form/.test(type));
  return preferred ? [preferred, ...all.filter((media) => media !== preferred)] : all;
}
