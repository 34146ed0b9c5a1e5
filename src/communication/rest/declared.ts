// What a document's schema says about one part of a value, through its references and alternatives.
import { attachmentAt, type FileBytes } from "../../common/file.ts";
import { isContainer, isObject, type Json, type JsonObject } from "../../common/json.ts";
import { badArgument } from "../stateless.ts";
import { listOf, type OpenApi, resolvedIfSound } from "./document.ts";

/** Every schema that may describe one value. */
export class Declared {
  readonly #api: OpenApi;
  readonly schemas: JsonObject[];

  constructor(api: OpenApi, given: (Json | undefined)[]) {
    const found = new Set(given.filter(isObject));
    for (const schema of found) {
      const alternatives = [schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf);
      for (const next of [resolvedIfSound(api, schema), ...alternatives]) if (isObject(next)) found.add(next);
    }
    this.#api = api;
    this.schemas = [...found];
  }

  field(name: string): Declared {
    const fields = this.schemas.map(({ properties, additionalProperties }) =>
      isObject(properties) && Object.hasOwn(properties, name) ? properties[name] : additionalProperties,
    );
    return new Declared(this.#api, fields);
  }

  item(index: number): Declared {
    return new Declared(
      this.#api,
      this.schemas.map(({ prefixItems, items }) => listOf(prefixItems)[index] ?? items),
    );
  }

  get fieldNames(): string[] {
    return this.schemas.flatMap(({ properties }) => (isObject(properties) ? Object.keys(properties) : []));
  }

  /** Set if it is text that stands for bytes. */
  get textEncoding(): "base64" | "base64url" | undefined {
    const named = this.schemas.flatMap(({ format, contentEncoding }) => [format, contentEncoding]);
    if (named.includes("byte") || named.includes("base64")) return "base64";
    return named.includes("base64url") ? "base64url" : undefined;
  }

  get isBinary(): boolean {
    return (
      !this.textEncoding && this.schemas.some((schema) => schema.format === "binary" || "contentMediaType" in schema)
    );
  }
}

export const holdsFile = (value: Json, files: FileBytes | undefined): boolean =>
  files !== undefined &&
  (attachmentAt(value, files) !== undefined ||
    (isContainer(value) && Object.values(value).some((item) => holdsFile(item, files))));

/** The value with each file in it as base64. Throws a LinkError if one stands where the document declares no base64. */
export function withFilesAsText(value: Json, declared: Declared, files: FileBytes | undefined, place: string): Json {
  if (!isContainer(value) || !holdsFile(value, files)) return value;
  const attachment = attachmentAt(value, files);
  if (attachment) {
    if (declared.textEncoding) return Buffer.from(attachment.bytes).toString(declared.textEncoding);
    throw badArgument(
      `"${place}" is a file, and the API's document takes no file there.`,
      "Give it as the whole body, as a field of a multipart form, or where the schema says `format: byte`.",
    );
  }
  if (Array.isArray(value))
    return value.map((item, at) => withFilesAsText(item, declared.item(at), files, `${place}.${at}`));
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [
      name,
      withFilesAsText(item, declared.field(name), files, `${place}.${name}`),
    ]),
  );
}
