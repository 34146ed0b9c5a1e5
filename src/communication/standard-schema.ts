// A function's schemas, which are JSON Schemas or those of a library such as zod (https://standardschema.dev).
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { type JsonObject, jsonOf } from "../common/json.ts";
import { messageOf } from "../common/problem.ts";

export type Schema = JsonObject | StandardSchemaV1;

/** What a function gets, if `S` is its input schema. */
// biome-ignore lint/suspicious/noExplicitAny: a JSON Schema gives no type, and its author knows the shape.
export type ArgumentsOf<S> = [S] extends [StandardSchemaV1] ? StandardSchemaV1.InferOutput<S> : any;

export const isStandard = (schema: Schema | undefined): schema is StandardSchemaV1 =>
  typeof (schema as StandardSchemaV1 | undefined)?.["~standard"]?.validate === "function";

/** For plans to be checked against, and a model to read. Nothing if the library cannot write one. May throw. */
export function jsonSchemaOf(schema: Schema | undefined, side: "input" | "output"): JsonObject | undefined {
  if (!isStandard(schema)) return schema;
  const { jsonSchema } = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>;
  // What JSON Schema cannot say, such as a transform, is left open here. `parseWith` still applies it.
  const written = jsonSchema?.[side]({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } });
  return written && (jsonOf(written) as JsonObject);
}

/** The value with the schema's defaults and transforms, or what is wrong with it. */
export async function parseWith(
  schema: StandardSchemaV1,
  value: unknown,
): Promise<{ value: unknown } | { wrong: string }> {
  let result: StandardSchemaV1.Result<unknown>;
  try {
    result = await schema["~standard"].validate(value);
  } catch (error) {
    return { wrong: messageOf(error) }; // A transform of the user's own threw.
  }
  if (!result.issues) return { value: result.value };
  const [{ message, path = [] } = { message: "it is not valid" }] = result.issues;
  const place = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
  return { wrong: place ? `"${place}": ${message}` : message };
}
