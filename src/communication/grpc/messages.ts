// protobufjs converts between messages and ProtoJSON. This adds what a step's values have beyond that: exact numbers,
// files, and every field of a reply.
import protobuf, { type Field, type Message, type Root, type Type } from "protobufjs";
import protojson from "protobufjs/ext/protojson.js";
import { type Attachment, attachmentAt, attachmentOf, type FileBytes } from "../../common/file.ts";
import { isContainer, isObject, type Json, type JsonObject } from "../../common/json.ts";
import { ExactNumber, isJsonNumber, isWholeNumber, plainDigits } from "../../common/number.ts";
import { messageOf } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { grpcLimits } from "../../limits/grpc.ts";
import { badArgument } from "../stateless.ts";
import { isPlainRequest, nameOf, plainSchema, wrappedBy } from "./schema.ts";

/** Sets the library up for the types of one file. Call it once, when all that can be resolved is. */
export function prepareRoot(root: Root): void {
  // The library resolves the whole file on each use, so one missing type would spoil every method.
  root.resolveAll = () => root;
  // It finds the types with a JSON form of their own by full name. These keep their fields: the form of Any needs the
  // type within declared, and that of FieldMask respells its paths.
  for (const name of ["Any", "FieldMask", "NullValue"]) {
    const type = root.lookup(`.google.protobuf.${name}`);
    if (type) Object.defineProperty(type, "fullName", { value: nameOf(type) });
  }
  const keepNames = (object: protobuf.ReflectionObject): void => {
    if (object instanceof protobuf.Type)
      for (const field of object.fieldsArray) Object.assign(field, { jsonName: field.name });
    if (object instanceof protobuf.Namespace) object.nestedArray.forEach(keepNames);
  };
  keepNames(root);
}

/** ProtoJSON puts the name of an extension in brackets. */
const keyOf = ({ name }: Field): string => (name.startsWith(".") ? `[${name.slice(1)}]` : name);

const below = (path: string, name: string): string => (path ? `${path}.${name}` : name);

/** Changes each value of a field. A list or mapping that is none is left for the library to refuse. */
function mapField(field: Field, value: Json, path: string, change: (item: Json, path: string) => Json): Json {
  if (field.repeated) return Array.isArray(value) ? value.map((item, at) => change(item, `${path}[${at}]`)) : value;
  if (!field.map) return change(value, path);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, change(item, below(path, key))]));
}

/** A field's message type if JSON shows its fields, and else the name of its scalar type, if it has one. */
function kindOf(field: Field): Type | string {
  const type = field.resolve().resolvedType;
  if (!(type instanceof protobuf.Type)) return type ? "enum" : field.type;
  return plainSchema(type) ? (wrappedBy(type) ?? "") : type;
}

/** The shortest decimal that stands for the same 32-bit float: 0.1, and not 0.10000000149011612. */
function shortFloat(value: number): number {
  for (let digits = 1; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === Math.fround(value)) return short;
  }
}

const misfit = (path: string, what: string, remedy = "Correct the argument."): Error =>
  badArgument(`"${path}" ${what}.`, remedy);

/** Throws a LinkError rather than drop or change a value. */
export function encode(type: Type, args: JsonObject, files: FileBytes | undefined): Buffer {
  function writeMessage(type: Type, value: Json, path: string): Json {
    if (!isObject(value)) throw misfit(path, "must be an object");
    const absent = type.fieldsArray.find(({ name, required }) => required && (value[name] ?? null) === null);
    if (absent) throw misfit(below(path, absent.name), "must be given");
    const entries = Object.entries(value).map(([name, item]) => {
      const field = Object.hasOwn(type.fields, name) ? type.fields[name] : undefined;
      if (!field) {
        const remedy = `Use the field names of the .proto file.${didYouMean(name, Object.keys(type.fields))}`;
        throw badArgument(`${type.name} has no field "${name}".`, remedy);
      }
      const kind = kindOf(field);
      return [
        keyOf(field),
        item === null ? null : mapField(field, item, below(path, name), (...at) => write(kind, ...at)),
      ];
    });
    return Object.fromEntries(entries);
  }

  function write(kind: Type | string, value: Json, path: string): Json {
    const file = attachmentAt(value, files);
    if (file && kind === "bytes") return Buffer.from(file.bytes).toString("base64");
    if (file) throw misfit(path, "is a file, and only a bytes field takes one", "Give it to a bytes field.");
    if (typeof kind !== "string") return writeMessage(kind, value, path);
    if (kind === "bytes" && !(typeof value === "string" && /^[\w+/-]*={0,2}$/.test(value))) {
      throw misfit(path, "must be a file or base64 text");
    }
    if (/(32|64)$/.test(kind)) {
      // A double past 2^53 has been rounded already, and would name another account. The library would take it.
      const isExact =
        isJsonNumber(value) && isWholeNumber(value) && (value instanceof ExactNumber || Number.isSafeInteger(value));
      const digits = isExact ? plainDigits(value) : value;
      if (typeof digits !== "string" || !/^-?\d+(\.0+)?$/.test(digits))
        throw misfit(path, "must be a whole number, with all its digits");
      return digits.replace(/\..*/, "");
    }
    if ((kind === "float" || kind === "double") && !isJsonNumber(value)) throw misfit(path, "must be a number");
    const isCut =
      kind === "float" &&
      typeof value === "number" &&
      Math.fround(value) !== value &&
      shortFloat(Math.fround(value)) !== value;
    if (isCut || (value instanceof ExactNumber && ["float", "double", ""].includes(kind))) {
      throw misfit(
        path,
        `has more digits than a ${kind || "double"} holds`,
        "Round it, or send it as text in a field that takes text.",
      );
    }
    if (value instanceof ExactNumber) throw misfit(path, "must not be a number");
    // Within a Struct.
    if (isContainer(value)) for (const [key, item] of Object.entries(value)) write(kind, item, below(path, key));
    return value;
  }

  const isPlain = isPlainRequest(type);
  const json = isPlain ? write("", args, "") : writeMessage(type, args, "");
  try {
    const byFields: Type = Object.create(type, { fullName: { value: nameOf(type) } });
    return Buffer.from(type.encode(protojson.fromJson(isPlain || !plainSchema(type) ? type : byFields, json)).finish());
  } catch (error) {
    // After its second colon, the library quotes the value.
    const reason = messageOf(error).replace(/^\./, "").split(": ").slice(0, 2).join(": ");
    throw badArgument(`The arguments do not fit the .proto file (${reason}).`, "Correct the argument.");
  }
}

export interface Decoded {
  output: Json;
  /** One for each bytes field that is not empty, named by its place. None if they are too many. */
  files: Attachment[];
  /** Fields that the .proto file does not declare, as `Type.NUMBER`. */
  undeclared: Set<string>;
}

/** `isList`: the output is the list of the replies, and else the only one. Throws if one is not of this type. */
export function decode(type: Type, replies: Uint8Array[], isList: boolean): Decoded {
  const [files, undeclared]: [Attachment[], Set<string>] = [[], new Set()];

  function read(kind: Type | string, value: Json, path: string): Json {
    if (typeof kind !== "string") return readMessage(kind, value as JsonObject, path);
    if (kind === "bytes" && value !== "" && files.length <= grpcLimits.resultFilesMax)
      files.push(attachmentOf(Buffer.from(String(value), "base64"), { name: path }));
    if (kind === "enum") return String(value);
    if (kind === "float" && typeof value === "number") return shortFloat(value);
    return kind.endsWith("64") && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  }

  /** ProtoJSON leaves out a field that has its default value, and a plan could not read it then. */
  function readMessage(type: Type, json: JsonObject, path: string): JsonObject {
    const defaults = type.toObject(type.create(), {
      longs: String,
      enums: String,
      bytes: String,
      json: true,
      defaults: true,
    });
    const entries = type.fieldsArray.flatMap((field) => {
      const value = Object.hasOwn(json, keyOf(field))
        ? json[keyOf(field)]
        : Object.hasOwn(defaults, field.name)
          ? (defaults[field.name] ?? undefined)
          : undefined;
      const kind = kindOf(field);
      return value === undefined
        ? []
        : [[field.name, mapField(field, value, below(path, field.name), (...at) => read(kind, ...at))]];
    });
    return Object.fromEntries(entries);
  }

  const outputs = replies.map((reply, index) => {
    const message = type.decode(Object.assign(protobuf.Reader.create(reply), { discardUnknown: false }));
    findUndeclared(message, undeclared);
    const kind = plainSchema(type) ? (wrappedBy(type) ?? "") : type;
    return read(kind, protojson.toJson(type, message), isList ? `[${index}]` : "");
  });
  if (!isList && outputs.length !== 1) throw new Error("A call that is no stream has one reply.");
  return {
    output: isList ? outputs : (outputs[0] as Json),
    files: files.length > grpcLimits.resultFilesMax ? [] : files,
    undeclared,
  };
}

/** Throws if a declared field came as another type, since it would read as its default. */
function findUndeclared(value: unknown, found: Set<string>): void {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return;
  if (value instanceof protobuf.Message) {
    const { $type, $unknowns = [] } = value as Message;
    for (const bytes of $unknowns) {
      const id = protobuf.Reader.create(bytes).uint32() >>> 3;
      const field = $type.fieldsById[id];
      if (field && !(field.resolvedType instanceof protobuf.Enum)) throw new Error(`${field.name} has another type.`);
      found.add(`${$type.name}.${id}`);
    }
  }
  for (const item of Object.values(value)) findUndeclared(item, found);
}
