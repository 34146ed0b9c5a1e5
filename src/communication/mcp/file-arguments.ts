// MCP has no way to send a file as such, so the tool's input schema must say what form it takes.
import { isUtf8 } from "node:buffer";
import { type Attachment, attachmentAt } from "../../common/file.ts";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Call } from "../types.ts";

/** The schemas that a value may have to meet: this one, and those behind its local `$ref`s and its branches. */
function alternatives(schemas: (Json | undefined)[], root: Json | undefined): JsonObject[] {
  const found = new Set(schemas.filter(isObject));
  for (const { $ref, allOf, anyOf, oneOf } of found) {
    const path = typeof $ref === "string" && /^#(\/|$)/.test($ref) ? $ref.split("/").slice(1) : undefined;
    const target = path?.reduce((at, key) => Object(at)[key.replaceAll("~1", "/").replaceAll("~0", "~")], root);
    for (const next of [target, allOf, anyOf, oneOf].flat()) if (isObject(next)) found.add(next);
  }
  return [...found];
}

const fieldsOf = ({ properties }: JsonObject): JsonObject => (isObject(properties) ? properties : {});

function schemaAt(schema: JsonObject, key: string | number): Json | undefined {
  const { prefixItems, items, additionalItems, additionalProperties } = schema;
  if (typeof key === "string")
    return Object.hasOwn(fieldsOf(schema), key) ? fieldsOf(schema)[key] : additionalProperties;
  if (Array.isArray(items)) return items[key] ?? additionalItems;
  return (Array.isArray(prefixItems) ? prefixItems[key] : undefined) ?? items;
}

const bufferOf = ({ bytes }: Attachment): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** The file in the encoding that a string's schema names. */
function encoded({ contentEncoding, format, contentMediaType }: JsonObject, file: Attachment): string | undefined {
  const named = String(contentEncoding ?? format).toLowerCase();
  if (named === "base64url") return bufferOf(file).toString("base64url");
  if (named === "base16") return bufferOf(file).toString("hex");
  if (["uri", "data-url", "data-uri"].includes(named))
    return `data:${file.file.type.replaceAll(" ", "")};base64,${bufferOf(file).toString("base64")}`;
  const isBinary = typeof contentMediaType === "string" && !/^text\/|[/+](json|xml|yaml)\b/.test(contentMediaType);
  // Not `format: binary`, which says raw bytes: Python's servers would take the base64 itself for the contents.
  const isBase64 = ["base64", "byte"].includes(named) || (isBinary && contentEncoding === undefined);
  return isBase64 ? bufferOf(file).toString("base64") : undefined;
}

/** Most tools say it only in words. Words that offer a choice, such as "text or base64", settle nothing. */
const saysBase64 = (key: string, schemas: JsonObject[]): boolean =>
  /base_?64|b64/i.test(key) ||
  schemas.some(
    ({ description: words }) =>
      typeof words === "string" && /base-?64/i.test(words) && !/\b(or|if|when|unless|not|ur[il])\b/i.test(words),
  );

/** The file as a content block or a resource's contents, with the fields that the schema has. */
function asBlock(schema: JsonObject, file: Attachment, root: Json | undefined): JsonObject | undefined {
  const fields = fieldsOf(schema);
  const { name, type } = file.file;
  const carrier = ["blob", "base64", ...("mimeType" in fields ? ["data"] : []), "resource"].find(
    (key) => key in fields,
  );
  if (!carrier) return undefined;
  const [kinds] = alternatives([fields.type], root).flatMap((it) =>
    it.const ? [[it.const]] : it.enum ? [it.enum] : [],
  );
  const family = carrier === "resource" ? "resource" : (type.split("/", 1)[0] ?? "");
  const listed = Array.isArray(kinds) ? kinds : undefined;
  const kind = listed?.find((it) => it === family || (it !== "image" && it !== "audio" && it !== "text"));
  if (listed && kind === undefined) return undefined;
  const base64 = bufferOf(file).toString("base64");
  const uri = `file:///${encodeURIComponent(Buffer.from(name).toString())}`;
  const known: JsonObject = {
    type: kind ?? ("mimeType" in fields || carrier === "resource" ? family : type),
    mimeType: type,
    name,
    filename: name,
    uri,
    [carrier]: carrier === "resource" ? { uri, mimeType: type, blob: base64 } : base64,
  };
  return Object.fromEntries(Object.entries(known).filter(([key]) => key in fields));
}

function formOf(file: Attachment, key: string, schemas: JsonObject[], root: Json | undefined): Json | undefined {
  for (const schema of schemas) {
    const form = encoded(schema, file) ?? asBlock(schema, file, root);
    if (form !== undefined) return form;
  }
  const types = schemas.flatMap(({ type }) => type ?? []);
  const isPlain = schemas.every(({ contentEncoding }) => contentEncoding === undefined);
  if (!isPlain || (types.length > 0 && !types.includes("string"))) return undefined;
  if (saysBase64(key, schemas)) return bufferOf(file).toString("base64");
  return isUtf8(file.bytes) ? bufferOf(file).toString() : undefined;
}

/** A call's arguments with each file in the form that `root`, the tool's input schema, takes. */
export function withFiles(call: Call, root: Json | undefined, entity: string): { args: JsonObject } | Problem {
  if (!call.files?.size) return { args: call.args };
  let problem: Problem | undefined;

  function convert(value: Json, given: (Json | undefined)[], path: (string | number)[]): Json {
    const schemas = alternatives(given, root);
    const file = path.length > 0 ? attachmentAt(value, call.files) : undefined;
    if (file) {
      const key = String(path.findLast((key) => typeof key === "string"));
      const form = call.base64Args?.includes(key)
        ? bufferOf(file).toString("base64")
        : formOf(file, key, schemas, root);
      if (form !== undefined) return form;
      problem ??= {
        code: "FILE_UNSUPPORTED",
        cause: `${entity}/${call.name} does not say how its argument ${path.join(".")} takes a file such as "${file.file.name}" (${file.file.type}), so nothing was sent.`,
        remedy: `If it takes base64, say so in the config: capabilities: { ${entity}/${call.name}: { base64Args: [${key}] } }.`,
      };
      return null;
    }
    const inner = (item: Json, key: string | number): Json =>
      convert(
        item,
        schemas.map((schema) => schemaAt(schema, key)),
        [...path, key],
      );
    if (Array.isArray(value)) return value.map(inner);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
  }

  const args = convert(call.args, [root], []) as JsonObject;
  return problem ?? { args };
}
