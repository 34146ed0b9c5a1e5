// Where an API wants the caller's credential, if that is not in a header of the credential's own name.
import { isObject, type JsonObject } from "../../common/json.ts";
import { entriesOf, listOf, type OpenApi, resolvedIfSound } from "./document.ts";

/** A place in a request for a credential. */
export interface Slot {
  name: string;
  /** `query`, `header` or `cookie`. */
  place: string;
}

/** Slots that must all be filled. */
export type Requirement = Slot[];

/** The user's credentials for an API, which the link adds to each request. */
export interface Credentials {
  entity: string;
  headers: Headers;
}

export function requirementsOf(api: OpenApi, operation: JsonObject): Requirement[] {
  const { securitySchemes: schemes } = isObject(api.root.components) ? api.root.components : {};
  if (!isObject(schemes)) return [];
  const stated = operation.security ?? api.root.security;
  const choices = stated ? listOf(stated).map((choice) => entriesOf(choice)) : entriesOf(schemes).map((one) => [one]);
  const slotsOf = ([id]: [string, unknown]): Slot[] => {
    const { type, name, in: place } = resolvedIfSound(api, schemes[id]) ?? {};
    if (type === "apiKey") return typeof name === "string" && typeof place === "string" ? [{ name, place }] : [];
    return type === "mutualTLS" ? [] : [{ name: "authorization", place: "header" }];
  };
  return choices.map((choice) => choice.flatMap(slotsOf)).filter((slots) => slots.length > 0);
}

export const isSameSlot = (a: Slot, b: Slot): boolean =>
  a.place === b.place && (a.place === "header" ? a.name.toLowerCase() === b.name.toLowerCase() : a.name === b.name);

const namesCredential = /^(x-)?(token|key|api[-_]?(key|token)|(access|auth)[-_]?token)$/i;
const describesCredential =
  /^\W*((the|an?|your) )?(auth(entication|ori[sz]ation)? (token|key)|api (key|token) for auth)/i;

/**
 * Whether a parameter, or a field with `in: "body"`, is the caller's own credential. Many a `token` is data, such as
 * a card's or a page's, so outside a header that name needs a second sign.
 */
export function isCredential(
  { name: given, in: where, description }: JsonObject,
  { security, supplied }: { security: Requirement[]; supplied: string[] },
): boolean {
  const [name, place] = [String(given), String(where)];
  if (security.some((slots) => slots.some((slot) => isSameSlot(slot, { name, place })))) return true;
  if (place === "path" || !namesCredential.test(name)) return false;
  if (supplied.includes(name.toLowerCase()) || describesCredential.test(String(description))) return true;
  return place !== "body" && !/^(x-)?key$/i.test(name) && (place === "header" || !/^token$/i.test(name));
}

const named = ({ headers }: Credentials, name: string): string | undefined =>
  [...headers].find(([header]) => header === name.toLowerCase())?.[1];

/** The credential that is stored under this name, or else the bearer token, which is what is stored by default. */
export const secretFor = (name: string, credentials: Credentials): string | undefined =>
  named(credentials, name) ?? /^Bearer +(\S+)$/i.exec(named(credentials, "authorization") ?? "")?.[1];

/** The slots to fill so that one requirement is met. None if one is met already, lest a secret go where it need not. */
export function slotsToFill(
  security: Requirement[],
  credentials: Credentials,
  isFilled: (slot: Slot) => boolean,
): Slot[] {
  const lacking = security.map((slots) => ({ slots, empty: slots.filter((slot) => !isFilled(slot)) }));
  if (lacking.some(({ empty }) => empty.length === 0)) return [];
  const byName = lacking.find(({ empty }) => empty.every(({ name }) => named(credentials, name) !== undefined));
  // One token cannot stand for two keys.
  return (byName ?? lacking.find(({ slots }) => slots.length === 1))?.empty ?? [];
}
