// Arguments that an outside agent gave. They are data and never templates, and their origins are found by equality.
import { canonical, isContainer, type Json, type JsonObject } from "../common/json.ts";
import { unionOf } from "./origins.ts";
import type { Traced, TracedArguments } from "./render.ts";
import type { Matches, Origin } from "./types.ts";

/** Each text, number, switch and null within a value, as canonical JSON. */
export function* wholeValuesIn(value: Json, path: string[] = []): Generator<[text: string, path: string[]]> {
  if (!isContainer(value)) yield [canonical(value), path];
  else for (const [key, item] of Object.entries(value)) yield* wholeValuesIn(item, [...path, key]);
}

/** What no result has held has the origin `model`. */
export function traceGiven(args: JsonObject, matches: Matches): TracedArguments {
  const found = new Map(matches.map(([path, origins]) => [JSON.stringify(path), origins]));
  const partsOf = (value: object, path: string[]): Map<string, Traced> =>
    new Map(Object.entries(value).map(([key, item]) => [key, trace(item, [...path, key])]));
  const originsOf = (parts: Map<string, Traced>): Origin[] =>
    parts.size > 0 ? unionOf([...parts.values()].map(({ origins }) => origins)) : ["model"];
  function trace(value: Json, path: string[]): Traced {
    if (!isContainer(value)) return { value, origins: found.get(JSON.stringify(path)) ?? ["model"], isMatched: true };
    const parts = partsOf(value, path);
    return { value, origins: originsOf(parts), parts, isMatched: parts.size > 0 };
  }
  const parts = partsOf(args, []);
  return { value: { ...args }, origins: originsOf(parts), parts };
}
