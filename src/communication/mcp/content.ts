// The value, the text and the files of a tool's result.
import { type Attachment, attachmentOf, fileValuesIn } from "../../common/file.ts";
import { isContainer, isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import { isJsonNumber } from "../../common/number.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { bounded, jsonIn, nestsWithin, parsedOrText } from "../output.ts";
import type { ConnectionContext, Outcome } from "../types.ts";

const stringIn = (value: Json | undefined): string | undefined => (typeof value === "string" ? value : undefined);

const blocksOf = ({ content }: JsonObject): JsonObject[] =>
  (Array.isArray(content) ? content : content ? [content] : []).map((block) =>
    isObject(block) ? block : { type: "text", text: stringIn(block) ?? stringifyJson(block) },
  );

const bodyOf = (block: JsonObject): JsonObject => (isObject(block.resource) ? block.resource : block);

const textsIn = (blocks: JsonObject[]): string[] => blocks.flatMap((block) => stringIn(bodyOf(block).text) ?? []);

/** What a result says, with the address of each link. Nothing stands in for its files. */
export const wordsOf = (result: JsonObject): string =>
  blocksOf(result)
    .flatMap((block) => stringIn(bodyOf(block).text ?? (block.type === "resource_link" ? block.uri : null)) ?? [])
    .join("\n");

function nameOf(block: JsonObject, type: string | undefined): string | undefined {
  const { uri, name } = bodyOf(block);
  if (typeof name === "string") return name;
  if (typeof uri !== "string") return [stringIn(block.type), type?.match(/^\w+\/(\w+)/)?.[1]].filter(Boolean).join(".");
  const last = uri.split(/[?#]/, 1)[0]?.split(/[/:]/).at(-1) ?? "";
  try {
    return decodeURIComponent(last);
  } catch {
    return last;
  }
}

/** `broken`: its bytes are not base64, of which `Buffer` would make something all the same. */
function fileIn(block: JsonObject): Attachment | "broken" | undefined {
  const { text, data, blob, mimeType } = bodyOf(block);
  const type = stringIn(mimeType);
  if (typeof text === "string") {
    const about = { name: nameOf(block, type), type: type ?? "text/plain" };
    return isObject(block.resource) ? attachmentOf(Buffer.from(text), about) : undefined;
  }
  const digits = stringIn(data ?? blob)?.replace(/^data:[^,]*;base64,|\s/g, "");
  if (digits === undefined) return undefined;
  if (/[^\w+/-]/.test(digits.replace(/==?$/, ""))) return "broken";
  return attachmentOf(Buffer.from(digits, "base64"), { name: nameOf(block, type), type });
}

const typeOf = (schema: Json | undefined): Json | undefined => (isObject(schema) ? schema.type : undefined);

/** One text as a value of this schema, which settles what `1.10` is. */
function valueOfText(text: string, schema: Json | undefined): Json {
  const type = typeOf(schema);
  if (type === "string") return text;
  const number = type === "number" || type === "integer" ? jsonIn(text) : undefined;
  return isJsonNumber(number) ? number : parsedOrText(text);
}

/** FastMCP sends a list as one block for each item, so only a schema tells a list of one from its item. */
function valueOfTexts(texts: string[], schema: Json | undefined): Json {
  const whole = valueOfText(texts.join("\n"), schema);
  if (isObject(schema) && schema.type === "array") {
    const items = texts.map((text) => valueOfText(text, schema.items));
    const isWhole = Array.isArray(whole) && (typeOf(schema.items) !== "array" || whole.every(Array.isArray));
    return isWhole ? whole : items;
  }
  const isList = texts.length > 1 && typeOf(schema) !== "string" && texts.every((text) => jsonIn(text) !== undefined);
  return isList ? texts.map(parsedOrText) : whole;
}

/** FastMCP describes a result that is no mapping as `{ result }`, and its blocks hold only what is inside. */
function valueBySchema(texts: string[], schema: Json | undefined): Json {
  const fields = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  const value = valueOfTexts(texts, schema);
  const isWrapped = Object.keys(fields).join() === "result" && !(isObject(value) && "result" in value);
  return isWrapped ? { result: valueOfTexts(texts, fields.result) } : value;
}

/** The outcome of a result that is no error. `schema` is the tool's output schema. */
export function successOf(
  name: string,
  result: JsonObject,
  schema: Json | undefined,
  context: ConnectionContext,
): Outcome {
  const blocks = blocksOf(result);
  const found = blocks.map(fileIn);
  if (found.includes("broken")) {
    const cause = `${context.entity}/${name} ran, but a file in its result is not base64.`;
    return {
      kind: "rejected",
      problem: { code: "OUTPUT_INVALID", cause, remedy: "Report it to the server's authors." },
    };
  }
  const attached = found as (Attachment | undefined)[];
  const files = attached.filter((file) => file !== undefined);
  const text = wordsOf(result);
  // `toolResult` is the form of the protocol's first revision.
  const structured = result.structuredContent ?? result.toolResult;
  if (structured !== undefined) {
    if (!nestsWithin(structured, mcpLimits.outputDepth)) return bounded(name, structured, text, context);
    // An empty block is a text too: that of an empty file.
    const words = blocks.length === 0 ? stringifyJson(structured) : text;
    return bounded(name, structured, words, context, namedAsIn(structured, files));
  }
  const texts = textsIn(blocks);
  // Files as their values. A link, or a kind of block that we do not know, is data as it stands.
  const others = blocks.flatMap((block, at) => (textsIn([block]).length > 0 ? [] : [attached[at]?.file ?? block]));
  if (others.length > 0 && texts.every((piece) => piece === "")) {
    const isOne = others.length === 1 && typeOf(schema) !== "array";
    return bounded(name, isOne ? (others[0] as Json) : others, text, context, files);
  }
  const value = valueBySchema(texts, schema);
  const hasLinks = blocks.some((block) => block.type === "resource_link");
  return bounded(name, hasLinks && !isContainer(value) ? text : value, text, context, files);
}

/** An image has no name of its own, but another hostproof gives each file's value in its structured result. */
function namedAsIn(structured: Json, files: Attachment[]): Attachment[] {
  const values = new Map(files.length > 0 ? fileValuesIn(structured).map((file) => [file.hash, file]) : []);
  return files.map(({ file, bytes }) => {
    const { name, type } = values.get(file.hash) ?? file;
    return { file: { ...file, name, type }, bytes };
  });
}
