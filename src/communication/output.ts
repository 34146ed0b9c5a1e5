import type { Json } from "../common/json.ts";
import { mcpLimits } from "../limits/mcp.ts";
import type { ConnectionContext, Outcome } from "./types.ts";

export const tooLarge = (name: string, { entity, outputBytesMax }: ConnectionContext): Outcome => ({
  kind: "rejected",
  problem: {
    code: "OUTPUT_TOO_LARGE",
    cause: `${entity}/${name} ran, but its result is larger than ${outputBytesMax} bytes.`,
    remedy: "Ask it for less, or raise limits.outputBytes.",
  },
});

export function nestsWithin(value: Json, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((item) => nestsWithin(item, levels - 1));
}

/** No UTF-16 unit takes more than three bytes, so short text need not be counted. */
const fitsIn = (text: string, bytesMax: number): boolean =>
  text.length * 3 <= bytesMax || Buffer.byteLength(text) <= bytesMax;

/** A success, unless its result is past a limit. */
export function bounded(name: string, output: Json, text: string, context: ConnectionContext): Outcome {
  if (!nestsWithin(output, mcpLimits.outputDepth)) {
    const cause = `${context.entity}/${name} ran, but its result nests deeper than ${mcpLimits.outputDepth} levels.`;
    return { kind: "rejected", problem: { code: "OUTPUT_TOO_DEEP", cause, remedy: "Ask it for a flatter result." } };
  }
  const bytesMax = context.outputBytesMax;
  const fits = fitsIn(text, bytesMax) && (output === text || fitsIn(JSON.stringify(output), bytesMax));
  return fits ? { kind: "ok", output, text } : tooLarge(name, context);
}
