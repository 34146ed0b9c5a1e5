import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { didYouMean } from "../../common/suggest.ts";
import { badArgument } from "../stateless.ts";
import { isJsonType, type Parameter, type RestOperation } from "./operations.ts";

export interface RestRequest {
  url: URL;
  method: string;
  headers: Headers;
  body?: string | FormData;
}

type Pair = [string, string];

const plain = (value: Json): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Encodes everything that has a meaning in a URL. Half a surrogate pair, which has no UTF-8, is replaced first. */
const encode = (text: string): string => encodeURIComponent(Buffer.from(text).toString());

/** `credentials` are the headers that the link will add; an argument never replaces one. Throws a LinkError. */
export function requestOf(operation: RestOperation, args: JsonObject, base: URL, credentials: Headers): RestRequest {
  const known = [...operation.parameters.map(({ argument }) => argument), ...(operation.body ? ["body"] : [])];
  const stray = Object.keys(args).find((name) => !known.includes(name));
  if (stray !== undefined) {
    throw badArgument(
      `${operation.offer.name} has no argument "${stray}".`,
      `Leave it out.${didYouMean(stray, known)}`,
    );
  }
  const given = (place: Parameter["place"]): [Parameter, Json][] =>
    operation.parameters.flatMap((parameter): [Parameter, Json][] => {
      const value = Object.hasOwn(args, parameter.argument) ? args[parameter.argument] : undefined;
      if (parameter.place !== place || value === undefined || value === null) return [];
      return [[parameter, parameter.json ? JSON.stringify(value) : value]];
    });
  const url = new URL(base);
  url.pathname = base.pathname.replace(/\/+$/, "") + pathOf(operation.path, given("path"));
  url.search = [base.search.slice(1), ...queryOf(operation, given("query"), base)].filter(Boolean).join("&");
  const headers = new Headers({ accept: operation.accept });
  for (const [parameter, value] of given("header")) {
    if (!credentials.has(parameter.name)) headers.set(parameter.name, headerOf(parameter, value));
  }
  const cookies = given("cookie").map(([{ name }, value]) => `${name}=${joined(value, false, ",", encode)}`);
  if (cookies.length > 0) headers.set("cookie", [credentials.get("cookie"), ...cookies].filter(Boolean).join("; "));
  const body = operation.body && args.body !== undefined ? bodyOf(operation.body, args.body, headers) : undefined;
  return { url, method: operation.method, headers, body };
}

function joined(value: Json, explode: boolean, separator: string, escaped: (text: string) => string): string {
  if (!isObject(value))
    return [value]
      .flat()
      .map((item) => escaped(plain(item)))
      .join(separator);
  const pairs = Object.entries(value).map(([key, item]) => [escaped(key), escaped(plain(item))]);
  return pairs.map((pair) => pair.join(explode ? "=" : separator)).join(separator);
}

function pathOf(template: string, values: [Parameter, Json][]): string {
  const fill = (_: string, name: string): string => {
    const [parameter, value] = values.find(([parameter]) => parameter.name === name) ?? [];
    if (parameter && value !== undefined && value !== "") return segmentOf(parameter, value);
    throw badArgument(`The path parameter "${name}" is missing or empty.`, "Give it a value.");
  };
  const segments = template.replace(/[?#].*/, "").split("/");
  return segments
    .map((segment) => {
      const filled = segment.replace(/\{([^}]+)\}/g, fill);
      // No encoding protects these: URL parsers take "%2E%2E" for ".." too.
      if (filled === segment || !/^\.{0,2}$/.test(filled)) return filled;
      throw badArgument(`"${filled}" for ${segment} would lead to another path.`, "Give it another value.");
    })
    .join("/");
}

function segmentOf({ name, style, explode }: Parameter, value: Json): string {
  if (style === "label") return `.${joined(value, explode, explode ? "." : ",", encode)}`;
  if (style !== "matrix") return joined(value, explode, ",", encode);
  if (explode && isObject(value)) return `;${joined(value, true, ";", encode)}`;
  return `;${name}=${joined(value, false, explode ? `;${name}=` : ",", encode)}`;
}

function queryOf({ path, parameters }: RestOperation, values: [Parameter, Json][], base: URL): string[] {
  const fixed = /\?([^#]*)/.exec(path)?.[1] ?? "";
  const configured = [...base.searchParams.keys(), ...new URLSearchParams(fixed).keys()];
  const written = values.flatMap(([parameter, value]) => {
    const others = parameters.filter((other) => other.place === "query" && other !== parameter).map(({ name }) => name);
    const pairs = pairsOf(parameter, value);
    // An object's keys become names in the query, where they could stand in for an argument that a rule has checked.
    const clash = pairs.find(([name]) => configured.includes(name) || others.includes(name))?.[0];
    if (clash === undefined) return pairs;
    throw badArgument(
      `"${parameter.argument}" would set "${clash}" in the query, which is set elsewhere.`,
      "Leave it out.",
    );
  });
  return [fixed, formOf(written)];
}

const formOf = (pairs: Pair[]): string => pairs.map(([name, value]) => `${encode(name)}=${value}`).join("&");

/** Names as they are, values encoded. */
function pairsOf({ name, style, explode }: Pick<Parameter, "name" | "style" | "explode">, value: Json): Pair[] {
  if (style === "deepObject" && typeof value === "object" && value !== null) {
    return Object.entries(value).flatMap(([key, item]) => pairsOf({ name: `${name}[${key}]`, style, explode }, item));
  }
  if (explode && isObject(value)) return Object.entries(value).map(([key, item]) => [key, encode(plain(item))]);
  if (explode && Array.isArray(value)) return value.map((item) => [name, encode(plain(item))]);
  const separator = style === "spaceDelimited" ? "%20" : style === "pipeDelimited" ? "%7C" : ",";
  return [[name, joined(value, false, separator, encode)]];
}

function headerOf({ argument, explode }: Parameter, value: Json): string {
  const text = joined(value, explode, ",", (part) => part);
  if (/^[\t\x20-\x7e\xa0-\xff]*$/.test(text)) return text;
  const cause = `"${argument}" travels in a header, which cannot hold line breaks, control or non-Latin characters.`;
  throw badArgument(cause, "Remove or encode them.");
}

function bodyOf(
  { mediaType, files }: NonNullable<RestOperation["body"]>,
  value: Json,
  headers: Headers,
): string | FormData {
  if (isJsonType(mediaType) || (mediaType.includes("*") && typeof value !== "string")) {
    headers.set("content-type", mediaType.includes("*") ? "application/json" : mediaType);
    return JSON.stringify(value);
  }
  if (/^multipart\/form-data/i.test(mediaType) && isObject(value)) return multipartOf(value, files);
  headers.set("content-type", mediaType.includes("*") ? "text/plain; charset=utf-8" : mediaType);
  if (typeof value === "string") return value;
  if (!/x-www-form-urlencoded/i.test(mediaType) || !isObject(value)) {
    throw badArgument(`The body is sent as ${mediaType}, which cannot be made from this value.`, "Give it as text.");
  }
  const fields = Object.entries(value).filter(([, item]) => item !== null);
  return formOf(
    fields.flatMap(([name, item]) => {
      const nested = [item].flat().some(isObject);
      return pairsOf({ name, style: nested ? "deepObject" : "form", explode: true }, item);
    }),
  );
}

function multipartOf(fields: JsonObject, files: string[]): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    for (const item of [value ?? []].flat()) {
      if (files.includes(name)) form.append(name, new Blob([plain(item)]), name);
      else form.append(name, plain(item));
    }
  }
  return form;
}
