// OpenAPI's styles: how a value is written into a path, a query, a form, a header or a cookie.
import { isContainer, isObject, type Json, textOf } from "../../common/json.ts";
import { isJsonNumber, plainDigits } from "../../common/number.ts";
import { badArgument } from "../stateless.ts";

export interface Styled {
  name: string;
  style: string;
  explode: boolean;
  allowReserved?: boolean;
}

/** A name as it is, and a value that has been through an `Escape`. */
export type Pair = [name: string, value: string];
export type Escape = (text: string) => string;

export const plain = (value: Json): string => (isJsonNumber(value) ? plainDigits(value) : textOf(value));

/** Half a surrogate pair has no UTF-8, and would arrive as another character. */
export function wellFormed(text: string): string {
  if (!/\p{Cs}/u.test(text)) return text;
  throw badArgument("An argument holds half of a surrogate pair, which only JSON can carry.", "Remove it.");
}

/** Encodes everything that has a meaning in a URL. */
export const encode: Escape = (text) => encodeURIComponent(wellFormed(text));

/** Those that would end the value, or change it, stay encoded. */
const encodeUnreserved: Escape = (text) => encode(text).replace(/%(2F|3A|3F|40|24|2C|5B|5D)/g, decodeURIComponent);

/** Outside JSON a null would arrive as the word, or not at all. */
export function withoutNull(items: Json[]): Json[] {
  if (!items.includes(null)) return items;
  throw badArgument("A list holds a null, which only JSON can carry.", "Leave that item out.");
}

export function joined(value: Json, explode: boolean, separator: string, escaped: Escape): string {
  if (!isContainer(value)) return escaped(plain(value));
  const written = (item: Json): string => {
    const text = escaped(plain(item));
    if (separator === "" || !text.includes(separator)) return text;
    const cause = `An item holds "${decodeURIComponent(separator)}", which this API puts between items, so it would arrive as several.`;
    throw badArgument(cause, "Remove it. If several are meant, give each as an item.");
  };
  if (Array.isArray(value)) return withoutNull(value).map(written).join(separator);
  const pairs = Object.entries(value).flatMap((pair) => (pair[1] === null ? [] : [pair.map(written)]));
  return pairs.map((pair) => pair.join(explode ? "=" : separator)).join(separator);
}

export function segmentOf({ name, style, explode }: Styled, value: Json): string {
  if (style === "label") return `.${joined(value, explode, explode ? "." : ",", encode)}`;
  if (style !== "matrix") return joined(value, explode, ",", encode);
  if (explode && isObject(value)) return `;${joined(value, true, ";", encode)}`;
  return `;${name}=${joined(value, false, explode ? `;${name}=` : ",", encode)}`;
}

/** A form has no null, so a field that is null is left out. */
function bracketed(name: string, value: Json, escaped: Escape): Pair[] {
  if (!isContainer(value)) return [[name, escaped(plain(value))]];
  return Object.entries(value).flatMap(([key, item]) => {
    if (key === "" || /[[\]]/.test(key)) {
      throw badArgument(
        `A key in "${name}" is empty or holds a bracket, so it would name another field.`,
        "Rename it.",
      );
    }
    if (item !== null) return bracketed(`${name}[${key}]`, item, escaped);
    if (isObject(value)) return [];
    throw badArgument(`The list "${name}" holds a null, which a form or query cannot carry.`, "Leave that item out.");
  });
}

const delimiters: Record<string, string> = { spaceDelimited: " ", pipeDelimited: "|" };

export function pairsOf(
  styled: Styled,
  value: Json,
  escaped = styled.allowReserved ? encodeUnreserved : encode,
): Pair[] {
  const { name, style, explode } = styled;
  if (style === "deepObject") return bracketed(name, value, escaped);
  if (explode && Array.isArray(value)) return withoutNull(value).map((item) => [name, escaped(plain(item))]);
  if (explode && isObject(value)) {
    return Object.entries(value).flatMap(([key, item]): Pair[] => (item === null ? [] : [[key, escaped(plain(item))]]));
  }
  const delimiter = Object.hasOwn(delimiters, style) ? escaped(delimiters[style] as string) : ",";
  return [[name, joined(value, false, delimiter, escaped)]];
}

/** An object's keys become names, where they could stand in for a value that a rule has checked. */
export function refuseClash(argument: string, pairs: Pair[], taken: string[]): Pair[] {
  const clash = pairs.find(([name]) => taken.includes(name))?.[0];
  if (clash === undefined) return pairs;
  throw badArgument(`"${argument}" would set "${clash}", which is set elsewhere.`, "Leave it out.");
}

export const formOf = (pairs: Pair[]): string => pairs.map(([name, value]) => `${encode(name)}=${value}`).join("&");
