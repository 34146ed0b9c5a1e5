// Some APIs list the caller's own credential among an operation's arguments. The adapter marks those in the schema.
// The pin keeps them as the document has them, and plans are offered the schema without them.
import { isObject, type JsonObject } from "../common/json.ts";

/** No document can set it, as the adapter drops every `x-` key of a schema. */
export const credentialMark = "x-hostproof-credential";

export const asCredential = (schema: JsonObject): JsonObject => ({ ...schema, [credentialMark]: true });

function withoutMarked(schema: JsonObject): JsonObject {
  const fields = Object.entries(isObject(schema.properties) ? schema.properties : {});
  const marked = fields.filter(([, field]) => isObject(field) && field[credentialMark] === true).map(([name]) => name);
  if (marked.length === 0) return schema;
  const properties = Object.fromEntries(fields.filter(([name]) => !marked.includes(name)));
  return notRequiring({ ...schema, properties }, marked);
}

const notRequiring = (schema: JsonObject, names: string[]): JsonObject =>
  Array.isArray(schema.required)
    ? { ...schema, required: schema.required.filter((name) => !names.includes(String(name))) }
    : schema;

/** The input schema of a REST operation, less the parameters and fields of `body` that a credential fills. */
export function withoutCredentialArguments(inputSchema: JsonObject): JsonObject {
  const outer = withoutMarked(inputSchema);
  const { properties } = outer;
  if (!isObject(properties) || !isObject(properties.body)) return outer;
  const body = withoutMarked(properties.body);
  if (body === properties.body) return outer;
  const needsMore = Array.isArray(body.required) && body.required.length > 0;
  return notRequiring({ ...outer, properties: { ...properties, body } }, needsMore ? [] : ["body"]);
}
