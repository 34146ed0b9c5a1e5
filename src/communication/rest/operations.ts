import { type Effect, matchesPattern } from "../../common/capability.ts";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { asCredential } from "../credential-arguments.ts";
import type { Offer } from "../types.ts";
import { entriesOf, listOf, type OpenApi, resolved, Unusable } from "./document.ts";
import { isJsonType, type Media, mediaIn } from "./media.ts";
import { Schemas } from "./schemas.ts";
import { isCredential, type Requirement, requirementsOf } from "./security.ts";
import type { Styled } from "./styles.ts";

export interface Parameter extends Styled {
  /** Its name in a call: `name`, or `PLACE_name` where that is taken. */
  argument: string;
  place: "path" | "query" | "header" | "cookie";
  /** The value travels as JSON text. */
  json: boolean;
  required: boolean;
  /** A credential fills it, and no plan can. */
  credential: boolean;
  /** As the document has it. */
  schema: Json | undefined;
}

export interface RestOperation {
  offer: Offer;
  api: OpenApi;
  method: string;
  path: string;
  /** Its own `servers`, or its path's. */
  servers: Json | undefined;
  parameters: Parameter[];
  /** The forms that its body may take. The first gives the schema of the argument `body`. */
  bodies: Media[];
  /** The fields of the body that a credential fills. */
  credentialFields: string[];
  /** Any one of these admits a caller. */
  security: Requirement[];
  /** The forms of each success, by its status. */
  replies: Map<string, Media[]>;
}

/** What the config and the user's credentials say about an API. */
export interface Choices {
  /** Headers that the config gives, in lower case. They are no arguments. */
  configured: string[];
  /** Headers that the config or the user's credentials give, in lower case. */
  supplied: string[];
  /** Patterns: only these operations are offered. */
  only: string[] | undefined;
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

const proseOf = (...texts: (Json | undefined)[]): string =>
  [...new Set(texts.map((text) => (typeof text === "string" ? text.trim() : "")))].filter(Boolean).join("\n");

interface Source extends Choices {
  api: OpenApi;
  requests: Schemas;
  responses: Schemas;
}

export function operationsOf(api: OpenApi, choices: Choices): { operations: RestOperation[]; warnings: Problem[] } {
  const source = { ...choices, api, requests: new Schemas(api, "request"), responses: new Schemas(api, "response") };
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
  for (const each of listed)
    each.id ||= freeName([each.method, ...(each.path.match(/[A-Za-z0-9]+/g) ?? [])].join("_"), ids);
  const { only } = choices;
  for (const pattern of only ?? []) {
    if (listed.some(({ id }) => matchesPattern(pattern, id))) continue;
    const cause = `No operation of the document fits "${pattern}".`;
    const remedy = `Correct it under operations.${didYouMean(pattern, ids)}`;
    warnings.push({ code: "OPERATION_UNMATCHED", cause, remedy });
  }
  const operations = listed
    .filter(({ id }) => !only || only.some((pattern) => matchesPattern(pattern, id)))
    .flatMap(({ path, method, item, id }) =>
      attempt(`${method.toUpperCase()} ${path}`, [path, method], () => [operationOf(source, id, method, path, item)]),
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
  const bodies = mediaIn(requestBody.content);
  const [body] = bodies;
  const security = requirementsOf(api, operation);
  const clues = { security, supplied: source.supplied };
  const declared = declaredParameters(source, path, [...listOf(item.parameters), ...listOf(operation.parameters)]);
  const taken = new Set(body ? ["body"] : []);
  const parameters = declared.map((raw) => parameterOf(raw, taken, isCredential(raw, clues)));
  const credentialFields = entriesOf(resolved(api, body?.schema).properties)
    .filter(([name, field]) => isObject(field) && isCredential({ ...field, name, in: "body" }, clues))
    .map(([name]) => name);
  const inputSchema = source.requests.standalone((convert) => {
    const field = (schema: Json | undefined, { description }: JsonObject = {}): JsonObject =>
      typeof description === "string" ? { ...convert(schema), description } : convert(schema);
    const fields = parameters.map(({ argument, schema, required, credential }, at) => {
      const own = field(schema, declared[at]);
      return { name: argument, schema: credential ? asCredential(own) : own, required };
    });
    if (body) {
      const schema = withCredentials(field(body.schema, requestBody), credentialFields);
      fields.push({ name: "body", schema, required: !!requestBody.required });
    }
    const properties = Object.fromEntries(fields.map(({ name, schema }) => [name, schema]));
    const required = fields.filter((each) => each.required).map((each) => each.name);
    return { type: "object", properties, required, additionalProperties: false };
  });
  const successes = entriesOf(operation.responses).filter(([status]) => status.startsWith("2"));
  const replies = new Map(successes.map(([status, reply]) => [status, mediaIn(resolved(api, reply).content)]));
  const outputSchema = method === "head" ? undefined : outputSchemaOf(source, [...replies.values()]);
  const description = proseOf(operation.summary, operation.description) || `${method.toUpperCase()} ${path}`;
  return {
    offer: {
      name,
      description,
      effect: effects.get(method) ?? "write",
      inputSchema,
      ...(outputSchema && { outputSchema }),
    },
    api,
    method: method.toUpperCase(),
    path,
    servers: listOf(operation.servers).length > 0 ? operation.servers : item.servers,
    parameters,
    bodies,
    credentialFields,
    security,
    replies,
  };
}

function withCredentials(body: JsonObject, names: string[]): JsonObject {
  if (names.length === 0 || !isObject(body.properties)) return body;
  const fields = entriesOf(body.properties).map(([name, field]) => [
    name,
    names.includes(name) && isObject(field) ? asCredential(field) : field,
  ]);
  return { ...body, properties: Object.fromEntries(fields) };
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

function parameterOf(raw: JsonObject, taken: Set<string>, credential: boolean): Parameter {
  const [name, place] = [String(raw.name), raw.in as Parameter["place"]];
  const style = proseOf(raw.style) || (place === "query" || place === "cookie" ? "form" : "simple");
  const explode = typeof raw.explode === "boolean" ? raw.explode : style === "form";
  const argument = freeName(taken.has(name) ? `${place}_${name}` : name, taken);
  const [media] = mediaIn(raw.content);
  const [json, schema] = [isJsonType(media?.type ?? ""), raw.schema ?? media?.schema];
  const [required, allowReserved] = [
    raw.required === true || place === "path",
    raw.allowReserved === true && place === "query",
  ];
  return { argument, name, place, style, explode, allowReserved, json, required, credential, schema };
}

/** Only where every success is JSON with a schema, or a lawful reply would be rejected. */
function outputSchemaOf({ responses }: Source, replies: Media[][]): JsonObject | undefined {
  const schemas = replies.map(([reply]) => (reply && isJsonType(reply.type) ? reply.schema : undefined));
  if (schemas.length === 0 || !schemas.every(isObject)) return undefined;
  return responses.standalone((convert) =>
    schemas.length === 1 ? convert(schemas[0]) : { anyOf: schemas.map(convert) },
  );
}
