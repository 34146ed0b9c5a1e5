import { setOwn } from "../../common/document-parts.ts";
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

interface Converted {
  schema: Json;
  /** The definitions that it names itself. */
  uses: Set<Definition>;
}

interface Definition {
  name: string;
  source: Json;
}

/**
 * Turns a document's schemas into JSON Schema 2020-12 that stands alone. References become `$defs`, so cycles are kept.
 * Each definition is converted once, and every schema that reaches it holds that same object: change none of them.
 */
export class Schemas {
  readonly #api: OpenApi;
  readonly #direction: Direction;
  readonly #definitions = new Map<Json, Definition>();
  readonly #names = new Set<string>();
  readonly #converted = new Map<Json, Converted>();
  /** By the names that a schema uses itself. */
  readonly #reached = new Map<string, JsonObject>();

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
      const converted = this.#once(top ?? {});
      for (const definition of converted.uses) uses.add(definition);
      return isObject(converted.schema) ? converted.schema : {};
    });
    return uses.size > 0 ? { ...whole, $defs: this.#reachedFrom(uses) } : whole;
  }

  #reachedFrom(uses: Set<Definition>): JsonObject {
    const key = [...uses].map(({ name }) => name).join();
    const known = this.#reached.get(key);
    if (known) return known;
    const $defs: JsonObject = {};
    for (const { name, source } of uses) {
      const converted = this.#once(source);
      for (const next of converted.uses) uses.add(next);
      setOwn($defs, name, converted.schema);
    }
    this.#reached.set(key, $defs);
    return $defs;
  }

  #once(source: Json): Converted {
    const known = this.#converted.get(source);
    if (known) return known;
    const uses = new Set<Definition>();
    const converted = { schema: this.#convert(source, uses, 0), uses };
    this.#converted.set(source, converted);
    return converted;
  }

  #convert(schema: Json, uses: Set<Definition>, depth: number): Json {
    if (depth > apiLimits.schemaDepthMax) throw new Unusable(`a schema nests over ${apiLimits.schemaDepthMax} deep`);
    if (Array.isArray(schema)) return schema.map((item) => this.#convert(item, uses, depth + 1));
    if (!isObject(schema)) return schema;
    const converted: JsonObject = {};
    for (const key of Object.keys(schema)) {
      const value = schema[key] as Json;
      if (key === "$ref") converted.$ref = `#/$defs/${this.#refer(schema, uses)}`;
      else if (key === "required") {
        if (Array.isArray(value)) converted.required = this.#required(value, schema);
      } else if (holdsMap.includes(key) && isObject(value)) {
        const members: JsonObject = {};
        for (const name of Object.keys(value))
          setOwn(members, name, this.#convert(value[name] as Json, uses, depth + 1));
        converted[key] = members;
      } else if (subschemas.has(key)) {
        // A discriminator tells apart branches that may well overlap.
        const name = key === "oneOf" && schema.discriminator && !schema.anyOf ? "anyOf" : key;
        converted[name] = this.#convert(value, uses, depth + 1);
      } else if (!dropped.test(key)) setOwn(converted, key, this.#api.exact(value));
    }
    withNumericBounds(converted);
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
function withNumericBounds(schema: JsonObject): void {
  if (schema.exclusiveMinimum === undefined && schema.exclusiveMaximum === undefined) return;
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
}

function orNull(schema: JsonObject): JsonObject {
  const { type, enum: values } = schema;
  if (["$ref", "const", ...holdsList].some((key) => key in schema)) return { anyOf: [schema, { type: "null" }] };
  if (typeof type === "string") schema.type = [type, "null"];
  if (Array.isArray(values) && !values.includes(null)) schema.enum = [...values, null];
  return schema;
}
