import { documentLimits } from "../limits/plan.ts";
import { parseJsonDocument } from "./document-json.ts";
import {
  type Locate,
  numberOrDigits,
  type ParsedDocument,
  placeAt,
  type ReadScalar,
  tooLarge,
} from "./document-parts.ts";
import { parseYaml } from "./document-yaml.ts";
import { ProblemError } from "./problem.ts";

export type { Locate, ParsedDocument };

/** What the byte-order mark names, and with none UTF-8. */
export const encodingOf = ([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" =>
  first === 0xff && second === 0xfe ? "utf-16le" : first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";

/** The text of a file, less its byte-order mark. What is no text in that encoding is refused, not read with losses. */
export function decodeText(bytes: Uint8Array, file?: string): string {
  try {
    const text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return text;
  } catch {
    // Reported below, with the line.
  }
  const [readable = ""] = new TextDecoder(encodingOf(bytes)).decode(bytes).split(/[\0\uFFFD]/, 1);
  throw new ProblemError({
    code: "FILE_ENCODING",
    cause: "This file is not text in UTF-8, or in UTF-16 with a byte-order mark.",
    remedy: "Save it as UTF-8.",
    file,
    line: readable.split("\n").length,
  });
}

/** What a chat or a web page leaves around copied text. A parser would speak of keys and brackets instead. */
export function refuseFence(text: string, file: string): void {
  if (!text.trimStart().startsWith("```")) return;
  const cause = "This file starts with a Markdown code fence.";
  const place = placeAt(text, file, text.indexOf("`"));
  throw new ProblemError({ code: "FILE_SYNTAX", cause, remedy: "Remove the two lines that start with ```.", ...place });
}

/** Reads YAML, or JSON with comments and trailing commas. An empty file gives null. Throws `ProblemError`. */
export function parseDocument(
  source: Uint8Array | string,
  file: string,
  readScalar: ReadScalar = numberOrDigits,
): ParsedDocument {
  if (source.length > documentLimits.bytes) throw tooLarge(`${documentLimits.bytes / 1024 / 1024} MB`, { file });
  const decoded = typeof source === "string" ? source.replace(/^\uFEFF/, "") : decodeText(source, file);
  const text = decoded.replace(/\r\n?/g, "\n");
  refuseFence(text, file);
  if (/\.jsonc?$/i.test(file) || /^\s*\/[/*]/.test(text)) return parseJsonDocument(text, file, readScalar);
  if (!/^\s*[{[]/.test(text)) return parseYaml(text, file, readScalar);
  try {
    return parseJsonDocument(text, file, readScalar);
  } catch (error) {
    // YAML's flow style starts as JSON does.
    if (error instanceof ProblemError && error.problems[0]?.code === "FILE_SYNTAX")
      return parseYaml(text, file, readScalar);
    throw error;
  }
}
