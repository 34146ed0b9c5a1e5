// A value as XML, by the `xml` notes of its schema. No XML library knows those.
import { isContainer, isObject, type Json, type JsonObject } from "../../common/json.ts";
import { badArgument } from "../stateless.ts";
import type { Declared } from "./declared.ts";
import { plain, withoutNull } from "./styles.ts";

const notesOf = ({ schemas }: Declared): JsonObject =>
  Object.assign({}, ...schemas.map(({ xml }) => (isObject(xml) ? xml : {})).reverse());

function nameOf({ name, prefix }: JsonObject, fallback: string): string {
  const full = (typeof prefix === "string" ? `${prefix}:` : "") + (typeof name === "string" ? name : fallback);
  if (/^[\p{L}_][\p{L}\p{N}_.:-]*$/u.test(full)) return full;
  throw badArgument(`${JSON.stringify(full)} cannot name an element of XML.`, "Rename it, or give the body as text.");
}

/** White space is written by number too, as a parser would change it. */
function escaped(value: Json): string {
  const text = plain(value);
  if (/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u.test(text)) {
    throw badArgument("The body holds a control character, which XML cannot carry.", "Remove it.");
  }
  const entities: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
  return text.replace(/[&<>"\t\n\r]/g, (char) => entities[char] ?? `&#${char.charCodeAt(0)};`);
}

const namespaceOf = ({ namespace, prefix }: JsonObject): string =>
  typeof namespace === "string"
    ? ` xmlns${typeof prefix === "string" ? `:${prefix}` : ""}="${escaped(namespace)}"`
    : "";

function elementOf(key: string, value: Json, declared: Declared, isRoot = false): string {
  if (value === null) return "";
  const notes = notesOf(declared);
  const name = nameOf(notes, key);
  const attributes = new Set([namespaceOf(notes)]);
  let content = isContainer(value) ? "" : escaped(value);
  if (Array.isArray(value)) {
    const isWrapped = notes.wrapped === true || isRoot;
    content = withoutNull(value)
      .map((item, at) => elementOf(isWrapped ? name : key, item, declared.item(at)))
      .join("");
    if (!isWrapped) return content;
  }
  for (const [field, item] of isObject(value) ? Object.entries(value) : []) {
    const inner = declared.field(field);
    const own = notesOf(inner);
    if (own.attribute !== true) content += elementOf(field, item, inner);
    else if (item !== null) attributes.add(namespaceOf(own)).add(` ${nameOf(own, field)}="${escaped(item)}"`);
  }
  return `<${name}${[...attributes].join("")}>${content}</${name}>`;
}

/** The root is named by the schema's notes, or else after the component that the schema refers to. */
export function xmlOf(value: Json, declared: Declared): string {
  const component = declared.schemas.find(({ $ref }) => typeof $ref === "string")?.$ref;
  const root = notesOf(declared).name ?? (typeof component === "string" ? component.split("/").at(-1) : undefined);
  if (typeof root === "string")
    return `<?xml version="1.0" encoding="UTF-8"?>${elementOf(root, value, declared, true)}`;
  throw badArgument("The body is sent as XML, and the document does not name its root element.", "Give it as text.");
}
