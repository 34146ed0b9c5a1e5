import { isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import { ExactNumber } from "../../common/number.ts";
import { plannerLimits } from "../../limits/core.ts";
import { oneLine } from "./text.ts";

/** A simplified copy of a JSON Schema, for a model. Values are always checked against the original. */
export interface Shape {
  /** Absent: anything. */
  type?: "string" | "number" | "integer" | "boolean" | "array" | "object";
  nullable?: boolean;
  description?: string;
  enum?: Json[];
  default?: Json;
  items?: Shape;
  /** Absent on an object: any fields. */
  fields?: Field[];
}

export interface Field {
  name: string;
  required: boolean;
  shape: Shape;
}

const types = ["string", "number", "integer", "boolean", "array", "object"] as const;
const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

function pointedAt(root: Json, reference: string): Json | undefined {
  if (!reference.startsWith("#")) return undefined;
  const keys = reference
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return keys.reduce<Json | undefined>(
    (at, key) => (isObject(at) && Object.hasOwn(at, key) ? at[key] : undefined),
    root,
  );
}

function merged(a: JsonObject, b: JsonObject): JsonObject {
  const both = { ...a, ...b, required: [...listOf(a.required), ...listOf(b.required)] };
  return isObject(a.properties) && isObject(b.properties)
    ? { ...both, properties: { ...a.properties, ...b.properties } }
    : both;
}

/** Inlines `$ref` and `allOf`, reduces a union to its one real member or to "anything", and stops at a fixed size. */
export function shapeOf(root: Json | undefined): Shape {
  let nodesLeft: number = plannerLimits.schemaNodes;

  function flatten(schema: Json | undefined): JsonObject {
    if (!isObject(schema) || nodesLeft-- <= 0) return {};
    const { $ref, allOf, anyOf, oneOf, ...own } = schema;
    const options = listOf(anyOf ?? oneOf);
    const real = options.filter((option) => !isObject(option) || option.type !== "null");
    const parts = [...listOf(allOf), ...(real.length === 1 ? real : [])];
    if (typeof $ref === "string") parts.push(pointedAt(root ?? null, $ref) ?? {});
    if (real.length < options.length) own.nullable = true;
    if (real.length > 1 && real.every((option) => isObject(option) && option.const !== undefined)) {
      own.enum = real.map((option) => (option as JsonObject).const as Json);
    }
    return [...parts.map(flatten), own].reduce(merged, {});
  }

  function visit(original: Json | undefined, depth: number): Shape {
    const schema = flatten(original);
    const named = types.filter((type) => [schema.type].flat().includes(type));
    const type =
      named.length === 1 ? named[0] : named.length === 0 && isObject(schema.properties) ? "object" : undefined;
    const choices = schema.const === undefined ? listOf(schema.enum) : [schema.const];
    const shape: Shape = {
      type,
      default: schema.default,
      nullable: schema.nullable === true || listOf(schema.type).includes("null"),
    };
    if (typeof schema.description === "string") shape.description = oneLine(schema.description);
    // A provider's grammar would get an exact number as text.
    if (
      choices.length > 0 &&
      choices.length <= plannerLimits.enumValues &&
      !choices.some((choice) => choice instanceof ExactNumber)
    )
      shape.enum = choices;
    if (depth >= plannerLimits.schemaDepth || nodesLeft <= 0) return shape;
    if (type === "array") shape.items = visit(schema.items, depth + 1);
    if (type === "object" && isObject(schema.properties)) {
      const required = new Set(listOf(schema.required));
      const fields = Object.entries(schema.properties).slice(0, plannerLimits.schemaNodes);
      shape.fields = fields.map(([name, field]) => ({
        name,
        required: required.has(name),
        shape: visit(field, depth + 1),
      }));
    }
    return shape;
  }

  return visit(root, 0);
}

/** TypeScript-like, which costs a third of the tokens of JSON Schema. `hasNotes`: with each field's default and description. */
export function signature(shape: Shape, hasNotes: boolean): string {
  if (shape.enum) return shape.enum.map((choice) => stringifyJson(choice)).join("|");
  if (shape.type === "array") return `[${signature(shape.items ?? {}, hasNotes)}]`;
  if (!shape.fields) return shape.type ?? "any";
  const fields = shape.fields.map(({ name, required, shape }) => {
    const note = hasNotes && shape.description ? ` /* ${shape.description} */` : "";
    const usual = hasNotes && (shape.default ?? null) !== null ? ` = ${stringifyJson(shape.default)}` : "";
    return `${name}${required ? "" : "?"}: ${signature(shape, hasNotes)}${usual}${note}`;
  });
  return `{${fields.join(", ")}}`;
}

export const closed = (properties: JsonObject, required = Object.keys(properties)): JsonObject => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

/** For a server that compiles a grammar. `widen` may let each value be something else too. */
export function grammarOf(shape: Shape, widen = (schema: JsonObject, _shape: Shape): JsonObject => schema): JsonObject {
  const plain = (): JsonObject => {
    if (shape.enum) return { enum: shape.enum };
    if (shape.type === "array") return { type: "array", items: grammarOf(shape.items ?? {}, widen) };
    if (!shape.fields?.length)
      return shape.type === "object"
        ? { type: "object", additionalProperties: true }
        : shape.type
          ? { type: shape.type }
          : anything;
    return fieldsGrammar(shape.fields, widen);
  };
  return widen(shape.nullable ? { anyOf: [plain(), { type: "null" }] } : plain(), shape);
}

/** llama.cpp reads an empty schema as "any object". */
const anything: JsonObject = { type: ["string", "number", "boolean", "object", "array", "null"] };

function fieldsGrammar(fields: Field[], widen?: (schema: JsonObject, shape: Shape) => JsonObject): JsonObject {
  const properties = Object.fromEntries(fields.map(({ name, shape }) => [name, grammarOf(shape, widen)]));
  return closed(
    properties,
    fields.flatMap(({ name, required }) => (required ? [name] : [])),
  );
}

/** In the subset that every hosted provider takes, or nothing if that would forbid a value that the shape allows. */
export function portableOf(shape: Shape): JsonObject | undefined {
  if (!shape.type || shape.nullable) return undefined;
  if (shape.type === "array") {
    const items = portableOf(shape.items ?? {});
    return items && { type: "array", items };
  }
  if (shape.type !== "object")
    return shape.type === "string" && shape.enum ? { type: "string", enum: shape.enum } : { type: shape.type };
  const fields = (shape.fields ?? []).map(({ name, required, shape }) => [
    name,
    required ? portableOf(shape) : undefined,
  ]);
  return fields.length > 0 && fields.every(([, schema]) => schema) ? closed(Object.fromEntries(fields)) : undefined;
}
