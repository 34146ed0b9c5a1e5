// The JSON Schema of a message. Locks pin these, so any change to one quarantines its method for every user.
import protobuf, { type Field, type Type } from "protobufjs";
import type { JsonObject } from "../../common/json.ts";

type Direction = "request" | "response";

export const nameOf = ({ fullName }: { fullName: string }): string => fullName.replace(/^\./, "");

/** The scalar type that a well-known wrapper holds, such as `int64` for Int64Value. */
export const wrappedBy = ({ fullName, fields }: Type): string | undefined =>
  /^\.google\.protobuf\.(Double|Float|U?Int(32|64)|Bool|String|Bytes)Value$/.test(fullName)
    ? fields.value?.type
    : undefined;

function scalarSchema(type: string): JsonObject {
  const unsigned = /^(uint|fixed)/.test(type);
  if (type.endsWith("64")) return { type: ["integer", "string"], pattern: `^${unsigned ? "" : "-?"}[0-9]{1,20}$` };
  if (type.endsWith("32")) {
    return { type: "integer", minimum: unsigned ? 0 : -(2 ** 31), maximum: 2 ** (unsigned ? 32 : 31) - 1 };
  }
  if (type === "bytes") return { type: "string", contentEncoding: "base64" };
  return { type: type === "string" ? "string" : type === "bool" ? "boolean" : "number" };
}

const wellKnown: Record<string, JsonObject> = {
  ".google.protobuf.Timestamp": { type: "string", format: "date-time" },
  ".google.protobuf.Duration": { type: "string", pattern: "^(-?)([0-9]{1,12})(?:\\.([0-9]{1,9}))?s$" },
  ".google.protobuf.Struct": { type: "object" },
  ".google.protobuf.ListValue": { type: "array" },
  ".google.protobuf.Value": {},
};

/** For a message that JSON writes as something plainer. */
export function plainSchema(type: Type): JsonObject | undefined {
  const scalar = wrappedBy(type);
  return scalar ? scalarSchema(scalar) : wellKnown[type.fullName];
}

/** Arguments are always an object, so of the well-known messages only Struct takes its plain form as a request. */
export const isPlainRequest = (type: Type): boolean => plainSchema(type)?.type === "object";

/** Messages within go in `$defs`, as they may hold themselves. Throws if a type is not declared. */
export function schemaOf(top: Type, direction: Direction): JsonObject {
  const inner = new Set<Type>();
  const valueSchema = (field: Field): JsonObject => {
    const type = field.resolve().resolvedType;
    if (!type) return scalarSchema(field.type);
    if (type instanceof protobuf.Enum) {
      // A newer server may send an enum's value that this file does not name.
      return direction === "response" ? { type: "string" } : { type: "string", enum: Object.keys(type.values) };
    }
    const plain = plainSchema(type);
    if (!plain) inner.add(type);
    return plain ?? { $ref: `#/$defs/${nameOf(type)}` };
  };
  const fieldSchema = (field: Field): JsonObject => {
    const one = valueSchema(field);
    const many = field.map ? { type: "object", additionalProperties: one } : { type: "array", items: one };
    return {
      ...((field.map || field.repeated ? many : one) as JsonObject),
      ...(field.comment && { description: field.comment }),
    };
  };
  const messageSchema = ({ fieldsArray }: Type): JsonObject => {
    const required = fieldsArray.filter((field) => field.required).map(({ name }) => name);
    const properties = Object.fromEntries(fieldsArray.map((field) => [field.name, fieldSchema(field)]));
    return { type: "object", properties, ...(required.length > 0 && { required }), additionalProperties: false };
  };
  const schema = ((direction === "response" || isPlainRequest(top)) && plainSchema(top)) || messageSchema(top);
  const $defs: JsonObject = {};
  for (const type of inner) $defs[nameOf(type)] = messageSchema(type);
  return inner.size > 0 ? { ...schema, $defs } : schema;
}
