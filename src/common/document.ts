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

export function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  // With no BOM, the zero half of a first ASCII character gives UTF-16 away.
  if (first && second === 0) return "utf-16le";
  return first === 0 && second ? "utf-16be" : "utf-8";
}

function decodeStrictly(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** The text of a file in UTF-8 or UTF-16, less its BOM. Anything else is refused rather than read with losses. */
export function decodeText(bytes: Uint8Array, file?: string): string {
  const text = decodeStrictly(bytes);
  if (text !== undefined && !text.includes("\0")) return text;
  const lossy = new TextDecoder(encodingOf(bytes)).decode(bytes);
  const before = lossy.slice(0, Math.max(0, lossy.search(/[\0\uFFFD]/)));
  throw new ProblemError({
    code: "FILE_ENCODING",
    cause: "This file is not text in UTF-8 or UTF-16.",
    remedy: "Save it as UTF-8.",
    file,
    line: before.split("\n").length,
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
