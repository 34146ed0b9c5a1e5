// What a question's schema, or an input's name, says must not be shown.
import { isContainer, isObject, type Json, type JsonObject, mapLeaves } from "../common/json.ts";
import { resolve } from "./schema/parts.ts";

const isMarked = ({ format, writeOnly }: JsonObject): boolean => format === "password" || writeOnly === true;

const valuesOf = (mapping: Json | undefined): Json[] => (isObject(mapping) ? Object.values(mapping) : []);

/** These schemas, and those that they lead to by `$ref`, by combining, and by `below`. */
function reached(root: JsonObject, start: Json[], below: (schema: JsonObject) => Json[] = () => []): JsonObject[] {
  const all = new Set(start.filter(isObject));
  // The loop also meets what it adds, and a set ends the loops that `$ref` can make.
  for (const schema of all) {
    const { allOf, anyOf, oneOf, dependentSchemas, $ref } = schema;
    const target = typeof $ref === "string" ? resolve(root, $ref) : undefined;
    const parts = [allOf, anyOf, oneOf, schema.then, schema.else, target, valuesOf(dependentSchemas), below(schema)];
    for (const part of parts.flat()) if (isObject(part)) all.add(part);
  }
  return [...all];
}

/** Those that may describe an item, or a field that `properties` does not name. */
const unnamedParts = (schema: JsonObject): Json[] =>
  [schema.items, schema.prefixItems, schema.additionalProperties, valuesOf(schema.patternProperties)].flatMap(
    (part) => part ?? [],
  );

/** The answer, or a part of it, must not be shown. */
export const asksForPassword = (schema: Json | undefined): boolean =>
  isObject(schema) &&
  reached(schema, [schema], (part) => [...valuesOf(part.properties), ...unnamedParts(part)]).some(isMarked);

/** The texts within an answer that its question's schema calls passwords. */
export function passwordsIn(root: Json | undefined, answer: Json | undefined): string[] {
  if (!isObject(root) || answer === undefined) return [];
  const found: string[] = [];
  const visit = (start: Json[], value: Json): void => {
    const schemas = reached(root, start);
    if (schemas.some(isMarked))
      mapLeaves(value, (leaf) => (leaf === null || typeof leaf === "boolean" ? leaf : found.push(String(leaf))));
    else if (schemas.length > 0 && isContainer(value)) {
      for (const [key, item] of Object.entries(value)) {
        const partsOf = (schema: JsonObject): Json[] =>
          isObject(schema.properties) && Object.hasOwn(schema.properties, key)
            ? [schema.properties[key] as Json]
            : unnamedParts(schema);
        visit(schemas.flatMap(partsOf), item);
      }
    }
  };
  visit([root], answer);
  return found;
}

/** Not `token` or `key` alone: those are often plain data, which an approver must be able to read. */
export const namesPassword = (name: string): boolean =>
  /(password|passphrase|secret|api_?key|(access|api|auth)_?token)$/i.test(name);

/** The texts among a run's inputs that their names call passwords. */
export const passwordsAmong = (inputs: JsonObject): string[] =>
  Object.entries(inputs).flatMap(([name, value]) =>
    namesPassword(name) ? passwordsIn({ writeOnly: true }, value) : [],
  );
