import { resolve } from "node:path";
import { decodeText, parseDocument } from "../common/document.ts";
import { isObject, type Json } from "../common/json.ts";
import type { Locate } from "../plan/types.ts";
import { expandHome, readBytes, shownPath, statOf } from "./files.ts";
import { entitySections } from "./schema.ts";

/** A config as written, before variables and checks. */
export interface Source {
  value: Json;
  locate: Locate;
}

const defaultNames = ["hostproof.yaml", "hostproof.yml"] as const;

/** The config that a command would use, whether or not it exists. */
export function configPath(named?: string): string {
  return resolve(expandHome(named ?? defaultNames.find((name) => statOf(name)) ?? defaultNames[0]));
}

/** In `args: [1.10]` or `PIN: 007` the user means that text, which YAML has turned into another number. */
function restoreNumbers(value: Json, text: string, file: string): void {
  let asText: Json | undefined;
  const child = (parent: Json | undefined, key: string): Json | undefined =>
    typeof parent === "object" && parent !== null && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined;
  for (const section of entitySections) {
    const entities = child(value, section);
    for (const name of Object.keys(isObject(entities) ? entities : {})) {
      for (const field of ["args", "env", "headers"]) {
        const items = child(child(entities, name), field);
        if (typeof items !== "object" || items === null) continue;
        for (const [key, item] of Object.entries(items)) {
          if (typeof item !== "number" && typeof item !== "boolean") continue;
          asText ??= parseDocument(text, file, (_, written) => written).value;
          const written = [section, name, field, key].reduce<Json | undefined>(child, asText);
          if (typeof written === "string") Object.defineProperty(items, key, { value: written });
        }
      }
    }
  }
}

export function parseSource(bytes: Uint8Array, file: string): Source {
  const text = decodeText(bytes, file);
  const { value, locate } = parseDocument(text, file);
  restoreNumbers(value, text, file);
  return { value: value ?? {}, locate };
}

export const readSource = (file: string): Source => parseSource(readBytes(file, "config"), shownPath(file));
