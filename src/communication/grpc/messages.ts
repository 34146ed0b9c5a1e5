import protobuf, { type Enum, type Field, type Type } from "protobufjs";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { didYouMean } from "../../common/suggest.ts";
import { badArgument } from "../stateless.ts";
import { type Form, scalarForms, wellKnownForms } from "./forms.ts";

type Direction = "request" | "response";

function enumForm({ values }: Enum): Form {
  const names = Object.keys(values);
  return {
    schema: { type: "string", enum: names },
    expects: `one of ${names.join(", ")}`,
    write: (value) => (names.includes(value as string) ? value : undefined),
    read: (value) => String(value),
  };
}

/** A field's form, or its message type. Throws if the type is not declared. */
function kindOf(field: Field): Form | Type {
  field.resolve();
  const type = field.resolvedType;
  if (type instanceof protobuf.Enum) return enumForm(type);
  return type ? (wellKnownForms.get(type.fullName) ?? type) : (scalarForms[field.type] as Form);
}

const isType = (kind: Form | Type): kind is Type => kind instanceof protobuf.Type;

/** Arguments are always an object, so of the well-known messages only Struct takes its plain form as a request. */
function topForm(type: Type, direction: Direction): Form | undefined {
  const form = wellKnownForms.get(type.fullName);
  return direction === "response" || form?.schema.type === "object" ? form : undefined;
}

/** Messages within go in `$defs`, as they may hold themselves. Throws if a type is not declared. */
export function schemaOf(top: Type, direction: Direction): JsonObject {
  const inner = new Set<Type>();
  const valueSchema = (field: Field): JsonObject => {
    const kind = kindOf(field);
    if (isType(kind)) inner.add(kind);
    // A newer server may send an enum's value that this file does not name.
    if (direction === "response" && field.resolvedType instanceof protobuf.Enum) return { type: "string" };
    return isType(kind) ? { $ref: `#/$defs/${kind.fullName.slice(1)}` } : kind.schema;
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
  const schema = topForm(top, direction)?.schema ?? messageSchema(top);
  const $defs: JsonObject = {};
  for (const type of inner) $defs[type.fullName.slice(1)] = messageSchema(type);
  return inner.size > 0 ? { ...schema, $defs } : schema;
}

/** protobufjs would drop an unknown field and coerce a wrong value, so both are refused here. Throws a LinkError. */
export function encode(type: Type, args: JsonObject): Buffer {
  const fields = topForm(type, "request")?.write(args) ?? writeMessage(type, args, "");
  return Buffer.from(type.encode(type.fromObject(fields as object)).finish());
}

const misfit = (path: string, expects: string): Error =>
  badArgument(`"${path}" must be ${expects}.`, "Correct the argument.");

function writeMessage(type: Type, value: Json, path: string): object {
  if (!isObject(value)) throw misfit(path, "an object");
  const at = (name: string): string => (path ? `${path}.${name}` : name);
  const written = new Map<string, unknown>();
  for (const [name, item] of Object.entries(value)) {
    const field = Object.hasOwn(type.fields, name) ? type.fields[name] : undefined;
    if (!field) {
      const remedy = `Use the field names of the .proto file.${didYouMean(name, Object.keys(type.fields))}`;
      throw badArgument(`${type.name} has no field "${name}".`, remedy);
    }
    const rival = field.partOf?.oneof.find((other) => written.has(other));
    if (rival) throw badArgument(`"${at(rival)}" and "${at(name)}" exclude each other.`, "Give only one of them.");
    written.set(name, writeField(field, item, at(name)));
  }
  const absent = type.fieldsArray.find((field) => field.required && !written.has(field.name));
  if (absent) throw misfit(at(absent.name), "given");
  return Object.fromEntries(written);
}

function writeField(field: Field, value: Json, path: string): unknown {
  const kind = kindOf(field);
  const one = (item: Json, at: string): unknown => {
    if (isType(kind)) return writeMessage(kind, item, at);
    const written = kind.write(item);
    if (written === undefined) throw misfit(at, kind.expects);
    return written;
  };
  if (field instanceof protobuf.MapField) {
    if (!isObject(value)) throw misfit(path, "an object");
    const entries = Object.entries(value).map(([key, item]) => [
      writeKey(field.keyType, key, path),
      one(item, `${path}.${key}`),
    ]);
    return Object.fromEntries(entries);
  }
  if (!field.repeated) return one(value, path);
  if (!Array.isArray(value)) throw misfit(path, "a list");
  return value.map((item, index) => one(item, `${path}[${index}]`));
}

function writeKey(keyType: string, key: string, path: string): string {
  if (keyType === "string") return key;
  const form = scalarForms[keyType] as Form;
  const fits =
    keyType === "bool"
      ? /^(true|false)$/.test(key)
      : /^-?\d+$/.test(key) && form.write(keyType.endsWith("64") ? key : Number(key)) !== undefined;
  if (!fits) throw badArgument(`Each key of "${path}" must be ${form.expects}.`, "Correct the argument.");
  // protobufjs takes any 64-bit key of eight characters for its eight bytes, so each is given in that form.
  return keyType.endsWith("64") ? protobuf.util.longToHash(key as unknown as number) : key;
}

export function decode(type: Type, bytes: Uint8Array): Json {
  const fields = type.toObject(type.decode(bytes), { longs: String, enums: String, bytes: String, defaults: true });
  const form = topForm(type, "response");
  return form ? form.read(fields) : readMessage(type, fields);
}

function readMessage(type: Type, fields: Record<string, unknown>): JsonObject {
  const present = type.fieldsArray.filter(({ name }) => Object.hasOwn(fields, name) && fields[name] !== null);
  return Object.fromEntries(present.map((field) => [field.name, readField(field, fields[field.name])]));
}

function readField(field: Field, value: unknown): Json {
  const kind = kindOf(field);
  const one = (item: unknown): Json => (isType(kind) ? readMessage(kind, item as JsonObject) : kind.read(item));
  if (field instanceof protobuf.MapField) {
    const entries = Object.entries(value as object).map(([key, item]) => [key, one(item)]);
    return Object.fromEntries(entries);
  }
  return field.repeated ? (value as unknown[]).map(one) : one(value);
}
