// A handle is an id that a call needs. Users seldom know one, so another call has to supply it.
import type { Capability } from "./capability.ts";
import { isObject, type JsonObject } from "./json.ts";
import { termsOf } from "./terms.ts";

export const isHandle = (argument: string): boolean => /(?:^|_)(?:id|ID)$|[a-z](?:Id|ID)$/.test(argument);

const namesIn = (schema: JsonObject | undefined): string[] =>
  isObject(schema?.properties) ? Object.keys(schema.properties) : [];
const requiredBy = ({ inputSchema: { required } }: Capability): string[] =>
  Array.isArray(required) ? required.map(String) : [];
const bare = (name: string): string => name.replace(/[_-]/g, "").toLowerCase();

export const handlesOf = (capability: Capability): string[] => requiredBy(capability).filter(isHandle);

/** The field of the source's output that an argument is named after: `skyId` for `originSkyId`, an artist's `id` for `artistId`. */
export function fieldFor(argument: string, source: Capability): string | undefined {
  const fields = namesIn(source.outputSchema).filter((field) => /^[A-Za-z_]\w*$/.test(field));
  const same = fields.find((field) => bare(field) === bare(argument));
  if (same || !isHandle(argument)) return same;
  const isAbout = termsOf(source.name).includes(termsOf(argument).at(-2) ?? "");
  return fields.find(
    (field) => isHandle(field) && bare(argument).endsWith(bare(field)) && (field.length > 2 || isAbout),
  );
}

/** A read that starts from words. */
export const isFinder = (capability: Capability): boolean =>
  capability.effect === "read" &&
  handlesOf(capability).length === 0 &&
  /search|find|look_?up|list/i.test(capability.name);

/** For each value that a call is unlikely to get from the user, the sibling that most likely gives it. */
export function suppliersOf(capability: Capability, siblings: readonly Capability[]): Capability[] {
  const wanted =
    capability.effect === "read" ? namesIn(capability.inputSchema).filter(isHandle) : requiredBy(capability);
  const own = termsOf(capability.name).filter((term) => !/^(?:get|list|search|find)$/.test(term));
  // The earlier a word stands in a name, the more it says: GetPersonMovies wants a person.
  const likeness = ({ name }: Capability): number =>
    termsOf(name).reduce((sum, term) => sum + (own.includes(term) ? 1 + 1 / (2 + own.indexOf(term)) : 0), 0);
  const found = wanted.flatMap((argument) => {
    const others = siblings.filter(
      (other) => other.effect === "read" && other !== capability && !namesIn(other.inputSchema).includes(argument),
    );
    const typed = others.filter((other) => fieldFor(argument, other));
    const named = isHandle(argument) ? others.filter((other) => isFinder(other) && likeness(other) > 0) : [];
    const merit = (other: Capability): number => likeness(other) - handlesOf(other).length;
    return (typed.length > 0 ? typed : named).sort((a, b) => merit(b) - merit(a)).slice(0, 1);
  });
  return [...new Set(found)];
}
