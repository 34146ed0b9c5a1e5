// Files that come in a request's JSON, as base64.
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import { refusal } from "./refusal.ts";

function fileOf(input: string, given: Json): File {
  const {
    base64,
    name = input,
    mimeType = "",
    type = mimeType,
    ...rest
  } = isObject(given) ? given : ({ base64: given } as JsonObject);
  const isWellFormed = typeof name === "string" && typeof type === "string" && Object.keys(rest).length === 0;
  if (isWellFormed && typeof base64 === "string") {
    const text = base64.replace(/\r?\n/g, "");
    const bytes = Buffer.from(text, "base64");
    // Node skips what is not base64, so a path or a URL would become a few wrong bytes.
    if (bytes.toString("base64") === text) return new File([bytes], name, { type });
  }
  const remedy = 'Give its bytes in padded base64, alone or as { "name", "type", "base64" }.';
  throw refusal("INPUT_INVALID", `Input "${input}" takes a file, and this is none.`, remedy);
}

/** `inputs`, with a `File` under each of `names`. Null, which leaves an optional input out, stays. */
export const withUploads = (inputs: JsonObject, names: readonly string[]): Record<string, Json | File> =>
  Object.fromEntries(
    Object.entries(inputs).map(([name, given]) => [
      name,
      names.includes(name) && given !== null ? fileOf(name, given) : given,
    ]),
  );
