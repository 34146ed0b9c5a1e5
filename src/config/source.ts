import { resolve } from "node:path";
import { decodeText, parseDocument } from "../common/document.ts";
import { setOwn } from "../common/document-parts.ts";
import { isContainer, type Json, type JsonObject } from "../common/json.ts";
import { ExactNumber } from "../common/number.ts";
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

/** The places where a number stays one however long it is: the values of calls and schemas, and a total's limit. */
const takesAnyNumber = ([section, , key, inner]: string[]): boolean =>
  section === "capabilities" || (section === "policy" && key === "total" && inner === "atMost");

const isPassedAsText = ([section, , field]: string[]): boolean =>
  entitySections.some((name) => name === section) && ["args", "env", "headers"].includes(`${field}`);

/** In `args: [1.10]`, or a `clientId` of 20 digits, the user means that text, which YAML has read as a number. */
function restoreText(root: Json, text: string, file: string): void {
  let asText: Json | undefined;
  const visit = (parent: Json, path: string[]): void => {
    for (const [key, item] of isContainer(parent) ? Object.entries(parent) : []) {
      const at = [...path, key];
      const isText =
        item instanceof ExactNumber
          ? !takesAnyNumber(at)
          : (typeof item === "number" || typeof item === "boolean") && at.length === 4 && isPassedAsText(at);
      if (!isText) {
        visit(item, at);
        continue;
      }
      asText ??= parseDocument(text, file, (_, written) => written).value;
      setOwn(
        parent as JsonObject,
        key,
        at.reduce((value, name) => (value as JsonObject)[name] as Json, asText),
      );
    }
  };
  visit(root, []);
}

export function parseSource(bytes: Uint8Array, file: string): Source {
  const text = decodeText(bytes, file);
  const { value, locate } = parseDocument(text, file);
  restoreText(value, text, file);
  return { value: value ?? {}, locate };
}

export const readSource = (file: string): Source => parseSource(readBytes(file, "config"), shownPath(file));
