// The argument `body`, in one of the media types that its operation declares.
import { randomUUID } from "node:crypto";
import { type Attachment, attachmentAt, type FileBytes } from "../../common/file.ts";
import { isContainer, isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import { badArgument } from "../stateless.ts";
import { Declared, holdsFile, withFilesAsText } from "./declared.ts";
import { charsetOf, essenceOf, isJsonType, isWithin, kindOf, type Media } from "./media.ts";
import type { RestOperation } from "./operations.ts";
import { formOf, type Pair, pairsOf, plain, refuseClash, type Styled, wellFormed, withoutNull } from "./styles.ts";
import { xmlOf } from "./xml.ts";

export interface Body {
  type: string;
  bytes: Uint8Array;
}

const utf8 = (text: string): Buffer => Buffer.from(wellFormed(text));
const isRange = ({ type }: Media): boolean => essenceOf(type).includes("*");

/** Throws a LinkError if none of the declared types can carry the value. */
export function bodyOf({ api, bodies }: RestOperation, value: Json, files: FileBytes | undefined): Body {
  const declaredBy = (media: Media): Declared => new Declared(api, [media.schema]);
  const attachment = attachmentAt(value, files);
  const raw = attachment && rawBody(attachment, bodies, declaredBy);
  if (raw) return raw;
  const multipart = holdsFile(value, files) ? bodies.find(({ type }) => kindOf(type) === "multipart") : undefined;
  const media = multipart ?? (bodies[0] as Media);
  if (kindOf(media.type) === "multipart" && isObject(value) && !attachment) {
    return multipartOf(value, media, declaredBy(media), files);
  }
  return written(withFilesAsText(value, declaredBy(media), files, "body"), media, declaredBy(media));
}

/** A file as the whole body: under its own type if that is declared, and else under one that stands for any content. */
function rawBody(
  { file, bytes }: Attachment,
  bodies: Media[],
  declaredBy: (media: Media) => Declared,
): Body | undefined {
  const usable = bodies.filter((media) => !declaredBy(media).textEncoding);
  const isOpaque = (media: Media): boolean =>
    declaredBy(media).isBinary || !["json", "form", "multipart"].includes(kindOf(media.type));
  const media = usable.find(({ type }) => isWithin(file.type, type)) ?? usable.find(isOpaque);
  return media && { type: isRange(media) ? headerSafe(file.type) : media.type, bytes };
}

function written(value: Json, media: Media, declared: Declared): Body {
  const range = typeof value === "string" ? "text/plain; charset=utf-8" : "application/json";
  const type = isRange(media) && !isJsonType(media.type) ? range : media.type.replace(/.*\*.*/, "application/json");
  const text = textAs(type, value, media, declared);
  if (text === undefined) {
    throw badArgument(
      `The body is sent as ${type}, which cannot be made from this value.`,
      "Give it as text or a file.",
    );
  }
  const bytes = utf8(text);
  // Text with no charset is ASCII or Latin-1 to many a server, and these bytes are UTF-8 whatever the document says.
  const needsCharset = bytes.length !== text.length && (charsetOf(type) !== undefined || /^text\//i.test(type));
  return { type: needsCharset ? `${type.replace(/;\s*charset=[^;]*/i, "")}; charset=utf-8` : type, bytes };
}

function textAs(type: string, value: Json, media: Media, declared: Declared): string | undefined {
  const kind = kindOf(type);
  if (kind === "json") return stringifyJson(value);
  if (typeof value === "string") return value;
  if (kind === "json-lines" || kind === "json-seq") {
    const start = kind === "json-seq" ? "\x1e" : "";
    return (Array.isArray(value) ? value : [value]).map((item) => `${start}${stringifyJson(item)}\n`).join("");
  }
  if (kind === "form") return isObject(value) ? formOf(formPairs(value, media, declared)) : undefined;
  if (value === null) return undefined;
  if (kind === "xml") return xmlOf(value, declared);
  if (/yaml$/.test(essenceOf(type))) return stringifyJson(value); // JSON is YAML.
  return isContainer(value) ? undefined : plain(value);
}

/** What the document's `encoding` says of one field. */
function encodingOf(name: string, { encoding }: Media): { styled?: Styled; type?: string } {
  const given = Object.hasOwn(encoding, name) ? encoding[name] : undefined;
  const { style, explode, allowReserved, contentType } = isObject(given) ? given : {};
  if (style === undefined && explode === undefined) {
    return { type: typeof contentType === "string" ? contentType.split(",")[0]?.trim() : undefined };
  }
  const named = typeof style === "string" ? style : "form";
  const explodes = typeof explode === "boolean" ? explode : named === "form";
  return { styled: { name, style: named, explode: explodes, allowReserved: allowReserved === true } };
}

const othersOf = (name: string, fields: JsonObject, declared: Declared): string[] =>
  [...Object.keys(fields), ...declared.fieldNames].filter((other) => other !== name);

function formPairs(fields: JsonObject, media: Media, declared: Declared): Pair[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (value === null) return [];
    const { styled, type = "" } = encodingOf(name, media);
    const item = isJsonType(type) ? stringifyJson(value) : value;
    const isNested = isObject(item) || (Array.isArray(item) && item.some(isContainer));
    const pairs = pairsOf(styled ?? { name, style: isNested ? "deepObject" : "form", explode: true }, item);
    return isContainer(item) ? refuseClash(`body.${name}`, pairs, othersOf(name, fields, declared)) : pairs;
  });
}

interface Part {
  name: string;
  bytes: Uint8Array;
  type?: string;
  filename?: string;
}

function headerSafe(type: string): string {
  return /^[\w.+-]+\/[\x20-\x7e]+$/.test(type) ? type : "application/octet-stream";
}

/** As browsers write a name in a part's header. */
const quoted = (name: string): string => `"${name.replace(/["\r\n\\]/g, encodeURIComponent)}"`;

/** `FormData` would not do: it rewrites the line ends of text, and gives no part a type unless it is a file. */
function multipartOf(fields: JsonObject, media: Media, declared: Declared, files: FileBytes | undefined): Body {
  const parts = Object.entries(fields).flatMap(([name, value]): Part[] => {
    if (value === null) return [];
    const { styled, type } = encodingOf(name, media);
    const field = declared.field(name);
    if (styled && !holdsFile(value, files)) {
      const pairs = refuseClash(`body.${name}`, pairsOf(styled, value, wellFormed), othersOf(name, fields, declared));
      return pairs.map(([key, text]) => ({ name: key, bytes: utf8(text) }));
    }
    const concrete = type?.includes("*") ? undefined : type;
    const isSeveral = Array.isArray(value) && !isJsonType(type ?? "");
    if (!isSeveral) return [partOf(name, value, field, concrete, files)];
    return withoutNull(value).map((item, at) => partOf(name, item, field.item(at), concrete, files));
  });
  const boundary = `hostproof-${randomUUID()}`;
  const chunks = parts.flatMap(({ name, bytes, type, filename }) => {
    const disposition = `form-data; name=${quoted(name)}${filename === undefined ? "" : `; filename=${quoted(filename)}`}`;
    const typed = type ? `Content-Type: ${headerSafe(type)}\r\n` : "";
    return [utf8(`--${boundary}\r\nContent-Disposition: ${disposition}\r\n${typed}\r\n`), bytes, utf8("\r\n")];
  });
  const type = `${isRange(media) ? "multipart/form-data" : essenceOf(media.type)}; boundary=${boundary}`;
  return { type, bytes: Buffer.concat([...chunks, utf8(`--${boundary}--\r\n`)]) };
}

function partOf(
  name: string,
  value: Json,
  declared: Declared,
  type: string | undefined,
  files: FileBytes | undefined,
): Part {
  const attachment = declared.textEncoding ? undefined : attachmentAt(value, files);
  if (attachment) {
    const { file, bytes } = attachment;
    const isUntyped = file.type === "application/octet-stream";
    return { name, bytes, filename: file.name, type: isUntyped ? (type ?? file.type) : file.type };
  }
  const item = withFilesAsText(value, declared, files, `body.${name}`);
  if (declared.isBinary)
    return { name, bytes: utf8(plain(item)), filename: name, type: type ?? "application/octet-stream" };
  if (!isContainer(item))
    return { name, bytes: utf8(isJsonType(type ?? "") ? stringifyJson(item) : plain(item)), type };
  if (type && kindOf(type) === "xml") return { name, bytes: utf8(xmlOf(item, declared)), type };
  return { name, bytes: utf8(stringifyJson(item)), type: type && isJsonType(type) ? type : "application/json" };
}
