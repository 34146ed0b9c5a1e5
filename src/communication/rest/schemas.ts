import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { apiLimits } from "../../limits/remote.ts";
import { type OpenApi, resolved, Unusable } from "./document.ts";

/** A request leaves out `readOnly` properties, and a response `writeOnly` ones, even if they are required. */
export type Direction = "request" | "response";

const holdsOne = ["items", "not", "additionalProperties", "contains", "propertyNames", "if", "then", "else"];
const holdsList = ["allOf", "anyOf", "oneOf", "prefixItems"];
const holdsMap = ["properties", "patternProperties", "dependentSchemas"];
const subschemas = new Set([...holdsOne, ...holdsList, "unevaluatedProperties", "unevaluatedItems"]);
const dropped = /^(x-.*|nullable|example|xml|externalDocs|discriminator|id|\$(id|schema|anchor|defs)|definitions)$/;

interface Definition {
  name: string;
  source: Json;
  converted?: { schema: Json; uses: Set<Definition> };
}

/** Turns a document's schemas into JSON Schema 2020-12 that stands alone. References become `$defs`, so cycles are kept. */
export class Schemas {
  readonly #api: OpenApi;
  readonly #direction: Direction;
  readonly #definitions = new Map<Json, Definition>();
  readonly #names = new Set<string>();

  constructor(api: OpenApi, direction: Direction) {
    this.#api = api;
    this.#direction = direction;
  }

  /** `build` may convert any number of schemas; what they refer to is added to its result. */
  standalone(build: (convert: (schema: Json | undefined) => JsonObject) => JsonObject): JsonObject {
    const uses = new Set<Definition>();
    const whole = build((schema) => {
      // The top is written out, so that a reader sees the fields at once.
      const top = isObject(schema) && Object.keys(schema).length === 1 ? resolved(this.#api, schema) : schema;
      const converted = this.#convert(top ?? {}, uses, 0);
      return isObject(converted) ? converted : {};
    });
    const $defs: [string, Json][] = [];
    for (const definition of uses) {
      const own = new Set<Definition>();
      definition.converted ??= { schema: this.#convert(definition.source, own, 0), uses: own };
      for (const next of definition.converted.uses) uses.add(next);
      $defs.push([definition.name, definition.converted.schema]);
    }
    return $defs.length > 0 ? { ...whole, $defs: Object.fromEntries($defs) } : whole;
  }

  #convert(schema: Json, uses: Set<Definition>, depth: number): Json {
    if (depth > apiLimits.schemaDepthMax) throw new Unusable(`a schema nests over ${apiLimits.schemaDepthMax} deep`);
    if (Array.isArray(schema)) return schema.map((item) => this.#convert(item, uses, depth + 1));
    if (!isObject(schema)) return schema;
    const inner = (item: Json): Json => this.#convert(item, uses, depth + 1);
    const entries = Object.entries(schema).flatMap(([key, value]): [string, Json][] => {
      if (dropped.test(key)) return [];
      if (key === "$ref") return [[key, `#/$defs/${this.#refer(schema, uses)}`]];
      if (key === "required") return Array.isArray(value) ? [[key, this.#required(value, schema)]] : [];
      if (holdsMap.includes(key) && isObject(value)) {
        return [[key, Object.fromEntries(Object.entries(value).map(([name, item]) => [name, inner(item)]))]];
      }
      // A discriminator tells apart branches that may well overlap.
      const name = key === "oneOf" && schema.discriminator && !schema.anyOf ? "anyOf" : key;
      return [[name, subschemas.has(key) ? inner(value) : value]];
    });
    const converted = withNumericBounds(Object.fromEntries(entries));
    return schema.nullable === true ? orNull(converted) : converted;
  }

  #refer(reference: JsonObject, uses: Set<Definition>): string {
    resolved(this.#api, reference); // Refuses a circle of bare references, which no validator could get out of.
    const source = this.#api.target(reference);
    let definition = this.#definitions.get(source);
    if (!definition) {
      const stem = (String(reference.$ref).split(/[/#]/).at(-1) || "schema").replace(/[^\w.-]/g, "_");
      let name = stem;
      for (let count = 2; this.#names.has(name); count++) name = `${stem}_${count}`;
      this.#names.add(name);
      definition = { name, source };
      this.#definitions.set(source, definition);
    }
    uses.add(definition);
    return definition.name;
  }

  #required(names: Json[], { properties }: JsonObject): Json[] {
    const absent = this.#direction === "request" ? "readOnly" : "writeOnly";
    return [...new Set(names)].filter((name) => {
      const property = isObject(properties) ? properties[String(name)] : undefined;
      return !isObject(property) || (property[absent] ?? resolved(this.#api, property)[absent]) !== true;
    });
  }
}

/** In 3.0 `exclusiveMinimum` is a flag on `minimum`. */
function withNumericBounds(schema: JsonObject): JsonObject {
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    const [exclusive, limit] = [schema[flag], schema[bound]];
    if (typeof exclusive !== "boolean") continue;
    delete schema[flag];
    if (!exclusive || limit === undefined) continue;
    schema[flag] = limit;
    delete schema[bound];
  }
  return schema;
}

function orNull(schema: JsonObject): JsonObject {
  const { type, enum: values } = schema;
  if (["$ref", "const", ...holdsList].some((key) => key in schema)) return { anyOf: [schema, { type: "null" }] };
  if (typeof type === "string") schema.type = [type, "null"];
  if (Array.isArray(values) && !values.includes(null)) schema.enum = [...values, null];
  return schema;
}
