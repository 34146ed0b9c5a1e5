import { isContainer, isObject, type Json, type JsonObject } from "../../common/json.ts";
import { isJsonNumber, plainDigits } from "../../common/number.ts";

/** An argument that a tool's schema marks with `x-mcp-header`, to be repeated in a header for gateways to route by. */
export interface HeaderParam {
  path: string[];
  header: string;
}

const mark = "x-mcp-header";
const token = /^[!#$%&'*+\-.^_`|~0-9A-Za-z]+$/;
const dataKeywords = ["const", "default", "enum", "examples"];

/** The marked arguments, or what is wrong with a mark. The SDK does this inside its Client, and does not export it. */
export function headerParams(schema: Json | undefined): HeaderParam[] | string {
  const params: HeaderParam[] = [];
  let fault: string | undefined;

  /** `path` is undefined once we have left the chain of `properties`. */
  function visit(node: Json | undefined, path: string[] | undefined): void {
    if (Array.isArray(node)) for (const item of node) visit(item, undefined);
    if (!isObject(node)) return;
    const { [mark]: header, type } = node;
    if (header !== undefined) {
      if (typeof header !== "string" || !token.test(header)) fault = "is no header name";
      else if (!path?.length) fault = "is not on a plain property";
      else if (type !== "string" && type !== "integer" && type !== "boolean")
        fault = "is not on a string, integer or boolean";
      else if (params.some((known) => known.header.toLowerCase() === header.toLowerCase())) fault = "is used twice";
      else params.push({ path, header });
    }
    for (const [keyword, value] of Object.entries(node)) {
      if (keyword === "properties" && isObject(value)) {
        for (const [name, property] of Object.entries(value)) visit(property, path && [...path, name]);
      } else if (!dataKeywords.includes(keyword)) visit(value, undefined);
    }
  }

  visit(schema, []);
  return fault ? `an ${mark} in its schema ${fault}` : params;
}

function encode(text: string): string {
  const plain = /^[\t -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

export function paramHeaders(params: HeaderParam[], args: JsonObject): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { path, header } of params) {
    const value = path.reduce<Json>(
      (at, key) => (isObject(at) && Object.hasOwn(at, key) ? (at[key] ?? null) : null),
      args,
    );
    if (value === null || isContainer(value)) continue;
    headers[`Mcp-Param-${header}`] = encode(isJsonNumber(value) ? plainDigits(value) : String(value));
  }
  return headers;
}
