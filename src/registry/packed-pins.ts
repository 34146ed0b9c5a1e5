// The lock's entry for a large entity. A definition, or a schema that several capabilities have, is written once.
import { hash } from "node:crypto";
import { setOwn } from "../common/document-parts.ts";
import { canonical, isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import { registryLimits } from "../limits/registry.ts";
import { closedIn, type Pins, partsOf, remembering, reveal, sameValue, schemasOf } from "./pin.ts";

const prefix = "#/$defs/";

function addReferences(value: Json | undefined, names: Set<string>, depth = 0): Set<string> {
  if (!isContainer(value) || depth > registryLimits.offerDepth) return names;
  for (const key in value) {
    const item = (value as JsonObject)[key];
    if (key === "$ref" && typeof item === "string" && item.startsWith(prefix)) names.add(item.slice(prefix.length));
    else addReferences(item, names, depth + 1);
  }
  return names;
}

const namedBy = remembering((schema: Json) => [...addReferences(schema, new Set())]);

/** The definitions that these names lead to. Nothing if the table lacks one. */
function reachedFrom(first: string[], table: JsonObject): JsonObject | undefined {
  const names = new Set(first);
  const reached: JsonObject = {};
  for (const name of names) {
    const definition = Object.hasOwn(table, name) ? table[name] : undefined;
    if (definition === undefined) return undefined;
    setOwn(reached, name, definition);
    for (const next of namedBy(definition)) names.add(next);
  }
  return reached;
}

/** A mapping with one line for each member, so that a change to the lock shows what it touches. */
function linesOf(members: [string, string][], indent: string): string {
  const sorted = members.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return `{${sorted.map(([name, text]) => `\n${indent}  ${JSON.stringify(name)}: ${text}`).join(",")}\n${indent}}`;
}

/**
 * Each schema becomes `{ schema, definitions }`: its `$defs` are those that it reaches in that table of `definitions`.
 * There is more than one table only where a name has two meanings. A schema that repeats is a key of `schemas`.
 */
export function packedText(pins: Pins): string {
  const tables: JsonObject[] = [];
  const tableOf = remembering((definitions: JsonObject): number => {
    const members = Object.entries(definitions);
    const fits = (table: JsonObject): boolean =>
      members.every(([name, one]) => !Object.hasOwn(table, name) || sameValue(table[name], one));
    const table = tables.find(fits) ?? {};
    for (const [name, one] of members) setOwn(table, name, one);
    return tables.includes(table) ? tables.indexOf(table) : tables.push(table) - 1;
  });
  const textOf = remembering((whole: JsonObject): string => {
    const [schema, definitions] = partsOf(whole);
    const reached = definitions && reachedFrom(namedBy(schema), definitions);
    const isShared = reached && Object.keys(reached).length === Object.keys(definitions).length;
    return canonical(isShared ? { definitions: tableOf(definitions), schema } : { schema: whole });
  });
  const sorted = [...pins].sort(([a], [b]) => (a < b ? -1 : 1));
  const uses = new Map<string, number>();
  for (const text of sorted.flatMap(([, pin]) => schemasOf(pin).map(textOf))) uses.set(text, (uses.get(text) ?? 0) + 1);
  const repeated = [...uses].filter(([, count]) => count > 1);
  const keys = new Map(repeated.map(([text]) => [text, hash("sha256", text).slice(0, 16)]));
  const member = (name: string, schema: JsonObject | undefined): string => {
    const key = schema && keys.get(textOf(schema));
    return schema ? `,"${name}":${key ? `"${key}"` : textOf(schema)}` : "";
  };
  const capabilities = sorted.map(([name, { description, effect, inputSchema, outputSchema }]): [string, string] => [
    name,
    `${canonical({ description, effect }).slice(0, -1)}${member("inputSchema", inputSchema)}${member("outputSchema", outputSchema)}}`,
  ]);
  const tableText = (table: JsonObject): string =>
    linesOf(
      Object.entries(table).map(([name, one]) => [name, canonical(one)]),
      "  ",
    );
  const entry: [string, string][] = [
    ["capabilities", linesOf(capabilities, "  ")],
    ["definitions", `[${tables.map(tableText).join(", ")}]`],
    [
      "schemas",
      linesOf(
        [...keys].map(([text, key]) => [key, text]),
        "  ",
      ),
    ],
  ];
  const closed = closedIn(pins);
  if (closed.length > 0) entry.push(["closed", canonical(closed)]);
  return reveal(linesOf(entry, ""));
}

/** Gives the way to write out a pin of this entry. A schema that cannot be written out becomes null. */
export function unpacker({ definitions: tables, schemas }: JsonObject): (pin: Json) => Json {
  const known = new Map<string, JsonObject | undefined>();
  const unpack = remembering((packed: Json): Json => {
    if (!isObject(packed) || !isObject(packed.schema)) return null;
    const { schema, definitions: at } = packed;
    if (at === undefined) return schema;
    const table = Array.isArray(tables) && typeof at === "number" ? tables[at] : undefined;
    const key = JSON.stringify([at, namedBy(schema)]);
    if (!known.has(key)) known.set(key, isObject(table) ? reachedFrom(namedBy(schema), table) : undefined);
    const $defs = known.get(key);
    return $defs ? { ...schema, $defs } : null;
  });
  const schemaOf = (given: Json = null): Json =>
    unpack(
      typeof given === "string" && isObject(schemas) && Object.hasOwn(schemas, given)
        ? (schemas[given] as Json)
        : given,
    );
  return (pin) => {
    if (!isObject(pin)) return pin;
    const output = pin.outputSchema !== undefined && { outputSchema: schemaOf(pin.outputSchema) };
    return { ...pin, inputSchema: schemaOf(pin.inputSchema), ...output };
  };
}
