// Who chose a value. Outside text is the result of any capability that is not trusted. What a model gives after reading
// some carries a mark that names the source, so the mark goes wherever origins go.
import type { Origin } from "./types.ts";

const steeredPrefix = "steered:";
const wordedPrefix = "worded:";

/** A model that had read `source` chose the value. */
export const steeredBy = (source: Origin): Origin => steeredPrefix + source;

/** Such a model wrote it as free text, which steers a call unless it is sent as harmless prose. */
export const wordedFrom = (source: Origin): Origin => wordedPrefix + source;

export const isWorded = (origin: Origin): boolean => origin.startsWith(wordedPrefix);

export const isMark = (origin: Origin): boolean => origin.startsWith(steeredPrefix) || isWorded(origin);

export const isUsers = (origin: Origin): boolean => origin === "user" || origin === "request";

export const isAuthor = (origin: Origin): boolean => isUsers(origin) || origin === "model";

/** The source that a mark names. Any other origin is its own. */
export const sourceOf = (origin: Origin): Origin => (isMark(origin) ? origin.slice(origin.indexOf(":") + 1) : origin);

export function unionOf(lists: readonly Origin[][]): Origin[] {
  if (lists.length === 1) return lists[0] ?? [];
  const all = new Set<Origin>();
  for (const list of lists) for (const origin of list) all.add(origin);
  return [...all];
}

/** The sources that the marks among these origins name. */
export const steerersOf = (origins: readonly Origin[]): Origin[] => [...new Set(origins.filter(isMark).map(sourceOf))];

/** The origins of a value in which free text chose more than words, such as keys. It can no longer pass as prose. */
export const asSteered = (origins: readonly Origin[]): Origin[] => [
  ...new Set(origins.map((origin) => (isWorded(origin) ? steeredBy(sourceOf(origin)) : origin))),
];

/** The outside text that a model has read, once it has read values with these origins. */
export function outsideText(origins: readonly Origin[], isTrusted: (source: Origin) => boolean): Origin[] {
  const outside = origins.filter((origin) => isMark(origin) || !(isAuthor(origin) || isTrusted(origin)));
  return [...new Set(outside.map(sourceOf))];
}

/** What the literals of a planner carry, once it has seen values with these origins. */
export const carriedAfterLook = (seen: readonly Origin[], isTrusted: (source: Origin) => boolean): Origin[] => [
  ...seen.filter((origin) => !isAuthor(origin) && !isMark(origin)),
  ...outsideText(seen, isTrusted).map(steeredBy),
];

const authorWords = new Map([
  ["user", "you"],
  ["request", "your request"],
  ["model", "the model"],
]);

/** For people: "your request, erp/getVendor", or "a model that read mail/read". */
export function describeOrigins(origins: readonly Origin[]): string {
  const read = steerersOf(origins);
  const isTold = (origin: Origin): boolean => isMark(origin) || read.includes(origin) || origin === "model";
  const others = read.length > 0 ? origins.filter((origin) => !isTold(origin)) : origins;
  const words = others.map((origin) => authorWords.get(origin) ?? origin);
  return [...words, ...(read.length > 0 ? [`a model that read ${read.join(" and ")}`] : [])].join(", ");
}
