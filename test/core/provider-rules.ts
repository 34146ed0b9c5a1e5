import { isObject, type Json, type JsonObject } from "../../src/common/json.ts";

// What each provider's API refuses in a reply schema, after its documentation. Each returns the complaints.

function nodesOf(schema: Json | undefined, depth = 1): { node: JsonObject; depth: number }[] {
  if (!isObject(schema)) return [];
  const nested = [...Object.values(isObject(schema.properties) ? schema.properties : {}), schema.items].flat();
  const options = [schema.anyOf, schema.oneOf, schema.allOf].flat();
  return [
    { node: schema, depth },
    ...nested.flatMap((child) => nodesOf(child, depth + 1)),
    ...options.flatMap((child) => nodesOf(child, depth)),
  ];
}

const banned = (node: JsonObject, keywords: string[]): string[] =>
  keywords.filter((keyword) => keyword in node).map((keyword) => `${keyword} is not permitted`);
const optionalIn = ({ properties, required }: JsonObject): string[] =>
  Object.keys(properties ?? {}).filter((name) => !(Array.isArray(required) && required.includes(name)));
const isOpen = (node: JsonObject): boolean =>
  [node.type].flat().includes("object") && node.additionalProperties !== false;
const isUntyped = (node: JsonObject): boolean => !node.type && !node.anyOf;
const when = (condition: boolean, complaint: string): string[] => (condition ? [complaint] : []);

export const openaiRules = (schema: JsonObject): string[] => [
  ...when(schema.type !== "object", "the root must be an object"),
  ...nodesOf(schema).flatMap(({ node, depth }) => [
    ...banned(node, ["oneOf", "allOf", "not", "if"]),
    ...when(isUntyped(node), "a type is required"),
    ...when(isOpen(node), "additionalProperties must be false"),
    ...optionalIn(node).map((name) => `${name} must be required`),
    ...when(depth > 10, "more than 10 levels"),
    ...when(Array.isArray(node.enum) && node.enum.length > 1000, "more than 1,000 enum values"),
  ]),
];

export function anthropicRules(schema: JsonObject): string[] {
  const nodes = nodesOf(schema).map(({ node }) => node);
  return [
    ...nodes.flatMap((node) => [
      ...banned(node, ["oneOf", "$ref", "minimum", "maximum", "minLength", "maxLength", "maxItems"]),
      ...when(isUntyped(node), "a type is required"),
      ...when(isOpen(node), "additionalProperties must be false"),
      ...when(Number(node.minItems) > 1, "minItems must be 0 or 1"),
    ]),
    ...when(nodes.flatMap(optionalIn).length > 24, "more than 24 optional parameters"),
    ...when(nodes.filter((node) => node.anyOf || Array.isArray(node.type)).length > 16, "more than 16 unions"),
  ];
}

export const googleRules = (schema: JsonObject): string[] =>
  nodesOf(schema).flatMap(({ node }) => [
    ...banned(node, ["oneOf", "anyOf", "allOf", "$ref", "additionalProperties", "const"]),
    ...when(typeof node.type !== "string", "type must be one name"),
    ...when(node.type === "object" && Object.keys(node.properties ?? {}).length === 0, "properties must not be empty"),
    ...when(node.type === "array" && !node.items, "items is required"),
    ...when(
      Array.isArray(node.enum) && node.enum.some((value) => typeof value !== "string" || !value),
      "enum takes text",
    ),
  ]);

/** What llama.cpp's grammar would silently skip. It follows a `$ref`, unless that stands inside a definition. */
export const grammarRules = (schema: JsonObject): string[] =>
  [schema, ...Object.values(isObject(schema.$defs) ? schema.$defs : {})].flatMap((root) =>
    nodesOf(root).flatMap(({ node }) => [
      ...banned(node, [...(root === schema ? [] : ["$ref"]), "prefixItems", "uniqueItems", "if"]),
      ...when(Boolean(node.properties && (node.anyOf || node.oneOf)), "properties beside a union"),
      ...when(typeof node.pattern === "string" && !/^\^.*\$$/.test(node.pattern), "a pattern must be anchored"),
    ]),
  );
