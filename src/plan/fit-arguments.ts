// Brings arguments to the form that their schema asks for, where that loses nothing.
import { digitsOf, setOwn } from "../common/document-parts.ts";
import { isFileValue } from "../common/file.ts";
import { isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import { ExactNumber } from "../common/number.ts";
import { admits, flatten } from "./schema/parts.ts";

export interface Fitted {
  /** The same object if nothing had to change. */
  args: JsonObject;
  /** The paths of the files that stand where a protocol can send one. */
  files: string[][];
}

/** The schemas that a field or item may have to fit. `true` stands for one that is not described. */
function schemasBelow(parents: (Json | undefined)[], key: string, isItem: boolean): Json[] {
  const objects = parents.filter(isObject);
  const named = objects.flatMap(({ properties, prefixItems, items }): Json[] => {
    if (!isItem) return isObject(properties) && Object.hasOwn(properties, key) ? [properties[key] as Json] : [];
    const tuple = [prefixItems, items].find(Array.isArray);
    return [tuple?.[Number(key)] ?? (isObject(items) ? items : [])].flat();
  });
  if (named.length > 0 || isItem) return named.length > 0 ? named : [true];
  const others = objects.flatMap(({ additionalProperties: other, patternProperties }) =>
    other === undefined || patternProperties ? [] : [other],
  );
  return others.length > 0 ? others : [true];
}

/** MCP's forms of a file: an image or audio block, or an embedded resource. */
const isContentBlock = (schema: Json | undefined): boolean =>
  isObject(schema) &&
  isObject(schema.properties) &&
  [["data", "mimeType"], ["blob"], ["base64"], ["resource"]].some((names) =>
    names.every((name) => Object.hasOwn(schema.properties as JsonObject, name)),
  );

/**
 * Leaves out each null that the schema neither requires nor allows, and gives a long whole number as its digits where
 * only text is taken. It changes nothing that the schema takes as it is.
 */
export function fitArguments(args: JsonObject, root: JsonObject, hasFile?: (hash: string) => boolean): Fitted {
  const files: string[][] = [];
  const takes = (schemas: Json[], sample: Json): boolean => schemas.some((schema) => admits(root, schema, sample));

  function fitValue(value: Json, schemas: Json[], path: string[]): Json {
    if (value instanceof ExactNumber)
      return (!takes(schemas, value) && takes(schemas, "") ? digitsOf(value) : undefined) ?? value;
    if (!isContainer(value)) return value;
    const parents = flatten(schemas, root);
    if (path.length > 0 && isFileValue(value) && hasFile?.(value.hash)) {
      // A REST call can send a file as its whole body, whatever the document says of that.
      if (path.join() === "body" || takes(schemas, "") || parents.some(isContentBlock)) files.push(path);
      return value;
    }
    const isList = Array.isArray(value);
    // Where only some alternatives require it, another may still fit without it.
    const isRequired = (key: string): boolean =>
      parents.every((parent) => isObject(parent) && Array.isArray(parent.required) && parent.required.includes(key));
    const fitted: JsonObject = {};
    let isChanged = false;
    for (const [key, item] of Object.entries(value)) {
      const below = typeof item === "object" ? schemasBelow(parents, key, isList) : [];
      const isLeftOut = item === null && !isList && !isRequired(key) && !takes(below, null);
      if (!isLeftOut) setOwn(fitted, key, typeof item === "object" ? fitValue(item, below, [...path, key]) : item);
      isChanged ||= isLeftOut || fitted[key] !== item;
    }
    return isChanged ? (isList ? Object.values(fitted) : fitted) : value;
  }

  return { args: fitValue(args, [root], []) as JsonObject, files };
}
