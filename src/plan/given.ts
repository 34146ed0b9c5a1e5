// Arguments that an outside agent gave. They are data and never templates, and their origins are found by equality.
import { canonical, isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import { unionOf } from "./origins.ts";
import type { Traced, TracedArguments } from "./render.ts";
import type { Matches, Origin } from "./types.ts";

/** Each text, number, switch and null within a value, as canonical JSON. */
export function* wholeValuesIn(value: Json, path: string[] = []): Generator<[text: string, path: string[]]> {
  if (!isContainer(value)) yield [canonical(value), path];
  else for (const [key, item] of Object.entries(value)) yield* wholeValuesIn(item, [...path, key]);
}

/** The keys of the mappings within the arguments. In `{ ACCOUNT: AMOUNT }` they say as much as the values. */
export function* keysWithin(value: Json, depth = 0): Generator<string> {
  for (const [key, item] of isContainer(value) ? Object.entries(value) : []) {
    if (depth > 0 && isObject(value)) yield key;
    yield* keysWithin(item, depth + 1);
  }
}

/** The properties that a schema names, at any depth. */
function* namesIn(schema: Json): Generator<string> {
  if (isObject(schema) && isObject(schema.properties)) yield* Object.keys(schema.properties);
  if (isContainer(schema)) for (const part of Object.values(schema)) yield* namesIn(part);
}

/** What no result has held has the origin `model`. So has such a key, unless `schema` declares it. */
export function traceGiven(args: JsonObject, matches: Matches, schema?: JsonObject): TracedArguments {
  const found = new Map(matches.map(([place, origins]) => [JSON.stringify(place), origins]));
  const matched = (value: Json, place: Matches[number][0]): Traced => ({
    value,
    origins: found.get(JSON.stringify(place)) ?? ["model"],
    isMatched: true,
  });
  const partsOf = (value: object, path: string[]): Map<string, Traced> =>
    new Map(Object.entries(value).map(([key, item]) => [key, trace(item, [...path, key])]));
  const originsOf = (parts: Traced[]): Origin[] =>
    parts.length > 0 ? unionOf(parts.map(({ origins }) => origins)) : ["model"];
  let declared: Set<string> | undefined;
  function trace(value: Json, path: string[]): Traced {
    if (!isContainer(value)) return matched(value, path);
    const parts = partsOf(value, path);
    if (schema && isObject(value)) declared ??= new Set(namesIn(schema));
    const chosen = declared && isObject(value) ? Object.keys(value).filter((key) => !declared?.has(key)) : [];
    const keys = chosen.map((key) => matched(key, key));
    return { value, origins: originsOf([...parts.values(), ...keys]), parts, keys, isMatched: parts.size > 0 };
  }
  const parts = partsOf(args, []);
  return { value: { ...args }, origins: originsOf([...parts.values()]), parts };
}
