// What a result's text stands for, and the limits on a result. The same for every protocol.
import type { Attachment } from "../common/file.ts";
import { isContainer, type Json, parseJson, stringifyJson } from "../common/json.ts";
import { isJsonNumber, plainDigits } from "../common/number.ts";
import { mcpLimits } from "../limits/mcp.ts";
import type { ConnectionContext, Outcome } from "./types.ts";

/** Nothing if the text is not JSON. */
export function jsonIn(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/**
 * The value of text that no media type or schema calls JSON. A JSON list or mapping is parsed. A scalar is parsed only
 * if writing it back gives the very same text, so `42` and `true` are, and `1.10`, `12e3` and ` 5` stay text.
 */
export function parsedOrText(text: string): Json {
  const value = jsonIn(text);
  if (value === undefined) return text;
  if (isContainer(value)) return value;
  const isSame = isJsonNumber(value) ? !/e/i.test(text) && plainDigits(value) === text : stringifyJson(value) === text;
  return isSame ? value : text;
}

export const tooLarge = (name: string, { entity, outputBytesMax }: ConnectionContext): Outcome => ({
  kind: "rejected",
  problem: {
    code: "OUTPUT_TOO_LARGE",
    cause: `${entity}/${name} ran, but its result is larger than ${outputBytesMax} bytes.`,
    remedy: "Ask it for less, or raise limits.outputBytes.",
  },
});

export function nestsWithin(value: Json, levels: number): boolean {
  if (!isContainer(value)) return true;
  return levels > 0 && Object.values(value).every((item) => nestsWithin(item, levels - 1));
}

/** No UTF-16 unit takes more than three bytes, so short text need not be counted. */
const fitsIn = (text: string, bytesMax: number): boolean =>
  text.length * 3 <= bytesMax || Buffer.byteLength(text) <= bytesMax;

/** A success, unless its result is past a limit. The output, the text and the sum of the files must each fit. */
export function bounded(
  name: string,
  output: Json,
  text: string,
  context: ConnectionContext,
  files: Attachment[] = [],
): Outcome {
  if (!nestsWithin(output, mcpLimits.outputDepth)) {
    const cause = `${context.entity}/${name} ran, but its result nests deeper than ${mcpLimits.outputDepth} levels.`;
    return { kind: "rejected", problem: { code: "OUTPUT_TOO_DEEP", cause, remedy: "Ask it for a flatter result." } };
  }
  const bytesMax = context.outputBytesMax;
  const fits = fitsIn(text, bytesMax) && (output === text || fitsIn(stringifyJson(output), bytesMax));
  if (!fits || files.reduce((sum, { file }) => sum + file.size, 0) > bytesMax) return tooLarge(name, context);
  return files.length > 0 ? { kind: "ok", output, text, files } : { kind: "ok", output, text };
}
