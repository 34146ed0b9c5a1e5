import { isObject, type Json } from "../common/json.ts";
import { didYouMean } from "../common/suggest.ts";
import type { Path, Reading } from "./reading.ts";
import { entitySections } from "./schema.ts";
import { noteValue } from "./secrecy.ts";

/** `process.env` inherits `constructor` and the like, which are no variables. */
export const variable = (name: string): string | undefined =>
  Object.hasOwn(process.env, name) ? process.env[name] : undefined;

export const unsetRemedy = (name: string): string =>
  `Set ${name}, or give it a default as in \${${name}:-VALUE}.${didYouMean(name, Object.keys(process.env))}`;

/** A CEL span, which is skipped whole; `$${`, which is a literal `${`; or a variable. */
const forms = /\$\{\{.*?(?:\}\}|$)|\$\$\{|\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?\}/gs;

export interface Expansion {
  value: Json;
  /** Whether the text at this path still holds a variable, which was unset and excused. */
  isUnset(path: Path): boolean;
}

/** Expands the variables in every string of a config. What a variable holds is never expanded again. */
export function expandVariables(config: Json, reading: Reading, isExcused: (path: Path) => boolean): Expansion {
  const unset = new Set<string>();

  const expand = (text: string, path: Path): string =>
    text.replace(forms, (written, name: string | undefined, fallback: string | undefined) => {
      if (name === undefined) return written === "$${" ? "${" : written;
      const value = variable(name) ?? (name === "workspaceFolder" ? reading.root : undefined);
      if (value) {
        const isForEntity = entitySections.some((section) => section === path[0]);
        const key =
          path.length > 3 && typeof path.at(-1) === "string" && path[2] !== "tls" ? [String(path.at(-1))] : [];
        const isSent = ["env", "headers", "args", "url"].includes(String(path[2]));
        if (!isForEntity || isSent) noteValue(reading.secrets, value, [name, ...key], isForEntity);
        return value;
      }
      if (fallback !== undefined || value !== undefined) return fallback ?? "";
      if (isExcused(path)) unset.add(JSON.stringify(path));
      else
        reading.report(
          path,
          "CONFIG_VARIABLE_UNSET",
          `The environment variable ${name} is not set.`,
          unsetRemedy(name),
        );
      return written;
    });

  const walk = (value: Json, path: Path): Json => {
    if (typeof value === "string") return expand(value, path);
    if (Array.isArray(value)) return value.map((item, index) => walk(item, [...path, index]));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, [...path, key])]));
  };

  return { value: walk(config, []), isUnset: (path) => unset.has(JSON.stringify(path)) };
}
