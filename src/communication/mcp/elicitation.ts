import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import type { Question } from "../../plan/request.ts";
import { nestsWithin } from "../output.ts";
import { quote } from "./problems.ts";

function fieldsOf({ mode, requestedSchema }: JsonObject): [string, JsonObject][] {
  if (mode === "url" || !isObject(requestedSchema) || !isObject(requestedSchema.properties)) return [];
  if (!nestsWithin(requestedSchema, mcpLimits.outputDepth)) return [];
  return Object.entries(requestedSchema.properties).map(([name, field]) => [name, isObject(field) ? field : {}]);
}

/** The question in an `elicitation/create`. A page to visit, or a form with no fields, takes yes or no. */
export function questionOf(params: JsonObject): Question {
  const message = typeof params.message === "string" ? quote(params.message) : "The server asks for input.";
  if (params.mode === "url") {
    const url = typeof params.url === "string" && URL.canParse(params.url) ? new URL(params.url) : undefined;
    // The parsed form shows a look-alike host as punycode.
    const page = url && /^https?:$/.test(url.protocol) ? url.href : "(the server gave no web address)";
    return {
      prompt: `${message}\nOpen ${page} and answer yes when you are done there, or no.`,
      schema: { type: "boolean" },
    };
  }
  const fields = fieldsOf(params);
  if (fields.length === 0) return { prompt: message, schema: { type: "boolean" } };
  const listed: unknown = Object(params.requestedSchema).required;
  const required = fields
    .filter(([name, field]) => Array.isArray(listed) && listed.includes(name) && field.default === undefined)
    .map(([name]) => name);
  return { prompt: message, schema: { type: "object", properties: Object.fromEntries(fields), required } };
}

/**
 * The result of an `elicitation/create`, with the form's defaults filled in. A bare value fills a form of one field.
 * Null declines, and so does the bare word `decline`, unless it is one of that field's choices.
 */
export function responseOf(params: JsonObject, value: Json): JsonObject {
  const fields = fieldsOf(params);
  const [first] = fields;
  if (!first) {
    const yes = value === true || value === "yes" || isObject(value);
    return yes ? { action: "accept", ...(params.mode !== "url" && { content: {} }) } : { action: "decline" };
  }
  const choices = first[1].enum;
  if (value === "decline" && !(Array.isArray(choices) && choices.includes(value))) return { action: "decline" };
  const given = isObject(value) ? value : fields.length === 1 && value !== null ? { [first[0]]: value } : undefined;
  if (!given) return { action: "decline" };
  const defaults = fields.flatMap(([name, field]) => (field.default === undefined ? [] : [[name, field.default]]));
  return { action: "accept", content: { ...Object.fromEntries(defaults), ...given } };
}
