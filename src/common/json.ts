export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** JSON with sorted keys, so that equal values hash alike. */
export function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value);
  if (keys.length > 1) keys.sort();
  let fields = "";
  for (const key of keys) {
    const item = value[key];
    if (item !== undefined) fields += `${fields && ","}${JSON.stringify(key)}:${canonical(item)}`;
  }
  return `{${fields}}`;
}

/** A deep copy. `structuredClone` takes as long as a kernel step, however small the value. */
export function copyOf<T extends Json>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (!isObject(value)) return value;
  const copy: JsonObject = { ...value };
  for (const key of Object.keys(copy)) copy[key] = copyOf(copy[key] as Json);
  return copy as T;
}
