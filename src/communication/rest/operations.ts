import type { Effect } from "../../common/capability.ts";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Offer } from "../types.ts";
import { type OpenApi, resolved, Unusable } from "./document.ts";
import { Schemas } from "./schemas.ts";

export interface Parameter {
  /** Its name in a call: `name`, or `PLACE_name` where that is taken. */
  argument: string;
  name: string;
  place: "path" | "query" | "header" | "cookie";
  style: string;
  explode: boolean;
  /** The value travels as JSON text. */
  json: boolean;
}

export interface RestOperation {
  offer: Offer;
  method: string;
  path: string;
  /** Its own `servers`, or its path's. */
  servers: Json | undefined;
  parameters: Parameter[];
  body?: { mediaType: string; files: string[] };
  accept: string;
}

const effects = new Map<string, Effect>([
  ["get", "read"],
  ["head", "read"],
  ["options", "read"],
  ["put", "idempotent"],
  ["delete", "idempotent"],
  ["post", "write"],
  ["patch", "write"],
]);

/** Headers that say how a request is framed or who sends it. No argument may set them. */
const reservedHeader =
  /^(accept|authorization|connection|content-(type|length)|cookie|expect|host|keep-alive|te|transfer-encoding|upgrade)$/i;

export const isJsonType = (mediaType: string): boolean => /^[^;]*[/+]json\s*(;|$)/i.test(mediaType);

const entriesOf = (value: Json | undefined): [string, Json][] => (isObject(value) ? Object.entries(value) : []);
const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const proseOf = (...texts: (Json | undefined)[]): string =>
  [...new Set(texts.map((text) => (typeof text === "string" ? text.trim() : "")))].filter(Boolean).join("\n");

interface Source {
  api: OpenApi;
  requests: Schemas;
  responses: Schemas;
  /** Headers that the config gives, in lower case. They are no arguments. */
  configured: string[];
}

export function operationsOf(api: OpenApi, configured: string[]): { operations: RestOperation[]; warnings: Problem[] } {
  const source = { api, configured, requests: new Schemas(api, "request"), responses: new Schemas(api, "response") };
  const warnings: Problem[] = [];
  const attempt = <T>(what: string, at: string[], work: () => T[]): T[] => {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      const cause = `${what} is left out: ${error.message}.`;
      warnings.push({
        code: "OPENAPI_INVALID",
        cause,
        remedy: "Correct the document.",
        ...api.locate(["paths", ...at]),
      });
      return [];
    }
  };
  const paths = entriesOf(api.root.paths).filter(([path]) => !path.startsWith("x-"));
  const listed = paths.flatMap(([path, value]) =>
    attempt(path, [path], () => {
      const item = resolved(api, value);
      const methods = Object.keys(item).filter((method) => effects.has(method));
      return methods.map((method) => ({ path, method, item, id: proseOf(resolved(api, item[method]).operationId) }));
    }),
  );
  const ids = new Set(listed.map(({ id }) => id));
  const operations = listed.flatMap(({ path, method, item, id }) =>
    attempt(`${method.toUpperCase()} ${path}`, [path, method], () => {
      const name = id || freeName([method, ...(path.match(/[A-Za-z0-9]+/g) ?? [])].join("_"), ids);
      return [operationOf(source, name, method, path, item)];
    }),
  );
  return { operations, warnings };
}

function freeName(stem: string, taken: Set<string>): string {
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}_${count}`;
  taken.add(name);
  return name;
}

function operationOf(source: Source, name: string, method: string, path: string, item: JsonObject): RestOperation {
  const { api } = source;
  if (!path.startsWith("/")) throw new Unusable('its path does not start with "/"');
  const operation = resolved(api, item[method]);
  const requestBody = method === "get" || method === "head" ? {} : resolved(api, operation.requestBody);
  const [mediaType, media] = preferred(requestBody.content) ?? [];
  const declared = declaredParameters(source, path, [...listOf(item.parameters), ...listOf(operation.parameters)]);
  const taken = new Set(mediaType ? ["body"] : []);
  const parameters = declared.map((raw) => ({ raw, parameter: parameterOf(raw, taken) }));
  const inputSchema = source.requests.standalone((convert) => {
    const field = (schema: Json | undefined, { description }: JsonObject): JsonObject =>
      typeof description === "string" ? { ...convert(schema), description } : convert(schema);
    const fields = parameters.map(({ raw, parameter }) => ({
      name: parameter.argument,
      schema: field(raw.schema ?? preferred(raw.content)?.[1].schema, raw),
      required: raw.required === true || raw.in === "path",
    }));
    if (media)
      fields.push({ name: "body", schema: field(media.schema, requestBody), required: !!requestBody.required });
    const properties = Object.fromEntries(fields.map(({ name, schema }) => [name, schema]));
    const required = fields.filter((each) => each.required).map((each) => each.name);
    return { type: "object", properties, required, additionalProperties: false };
  });
  const replies = entriesOf(operation.responses)
    .filter(([status]) => status.startsWith("2"))
    .map(([, response]) => preferred(resolved(api, response).content));
  const outputSchema = method === "head" ? undefined : outputSchemaOf(source, replies);
  const description = proseOf(operation.summary, operation.description) || `${method.toUpperCase()} ${path}`;
  return {
    offer: {
      name,
      description,
      effect: effects.get(method) ?? "write",
      inputSchema,
      ...(outputSchema && { outputSchema }),
    },
    method: method.toUpperCase(),
    path,
    servers: listOf(operation.servers).length > 0 ? operation.servers : item.servers,
    parameters: parameters.map(({ parameter }) => parameter),
    body: mediaType ? { mediaType, files: fileFields(api, media?.schema) } : undefined,
    accept: `${replies.find(Boolean)?.[0].replace("*/*", "application/json") ?? "application/json"}, */*;q=0.1`,
  };
}

/** JSON if it is offered, then a form, then whatever comes first. */
function preferred(content: Json | undefined): [string, JsonObject] | undefined {
  const entries = entriesOf(content);
  const [type, media] =
    entries.find(([type]) => isJsonType(type)) ?? entries.find(([type]) => /form/.test(type)) ?? entries[0] ?? [];
  return type === undefined ? undefined : [type, isObject(media) ? media : {}];
}

/** Those of the path's template come first, so that they keep their plain names. */
function declaredParameters({ api, configured }: Source, path: string, listed: Json[]): JsonObject[] {
  const found = new Map<string, JsonObject>();
  for (const [, name = ""] of path.matchAll(/\{([^}]+)\}/g)) {
    found.set(`path ${name}`, { name, in: "path", schema: { type: ["string", "number"] } });
  }
  for (const parameter of listed.map((each) => resolved(api, each))) {
    const { name, in: place } = parameter;
    if (typeof name !== "string" || !["path", "query", "header", "cookie"].includes(String(place))) {
      throw new Unusable("a parameter has no name, or is not in the path, the query, a header or a cookie");
    }
    const key = `${place} ${place === "header" ? name.toLowerCase() : name}`;
    if (place === "header" && (reservedHeader.test(name) || configured.includes(name.toLowerCase()))) continue;
    if (place !== "path" || found.has(key)) found.set(key, parameter);
  }
  return [...found.values()];
}

function parameterOf(raw: JsonObject, taken: Set<string>): Parameter {
  const [name, place] = [String(raw.name), raw.in as Parameter["place"]];
  const style = proseOf(raw.style) || (place === "query" || place === "cookie" ? "form" : "simple");
  const explode = typeof raw.explode === "boolean" ? raw.explode : style === "form";
  const argument = freeName(taken.has(name) ? `${place}_${name}` : name, taken);
  return { argument, name, place, style, explode, json: isJsonType(preferred(raw.content)?.[0] ?? "") };
}

/** Only where every success is JSON with a schema, or a lawful reply would be rejected. */
function outputSchemaOf({ responses }: Source, replies: ReturnType<typeof preferred>[]): JsonObject | undefined {
  const schemas = replies.map((reply) => (reply && isJsonType(reply[0]) ? reply[1].schema : undefined));
  if (schemas.length === 0 || !schemas.every(isObject)) return undefined;
  return responses.standalone((convert) =>
    schemas.length === 1 ? convert(schemas[0]) : { anyOf: schemas.map(convert) },
  );
}

function fileFields(api: OpenApi, schema: Json | undefined): string[] {
  const isFile = (field: JsonObject): boolean => field.format === "binary" || "contentMediaType" in field;
  return entriesOf(resolved(api, schema).properties)
    .filter(([, field]) => isFile(resolved(api, field)) || isFile(resolved(api, resolved(api, field).items)))
    .map(([name]) => name);
}
