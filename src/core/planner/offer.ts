import type { Capability } from "../../common/capability.ts";
import { plannerLimits } from "../../limits/core.ts";
import { shapeOf, signature } from "../model/schemas.ts";
import { clip, estimateTokens, firstSentence, oneLine } from "../model/text.ts";

/** The capabilities that a prompt names, and its lines about them. */
export interface Offer {
  capabilities: Capability[];
  text: string;
}

export function describe({ id, effect, description, inputSchema, outputSchema }: Capability, brief: boolean): string {
  const output = shapeOf(outputSchema);
  // A result that only wraps one text is offered as that text.
  const wrapped = output.fields?.length === 1 && output.fields[0]?.shape.type === "string";
  const result = (output.fields || output.items) && !(brief && wrapped) ? ` -> ${signature(output, 0)}` : "";
  const args = shapeOf(inputSchema);
  const some = Number(inputSchema.minProperties) > 0 ? ` (give at least ${inputSchema.minProperties})` : "";
  const call = `${id} ${signature({ ...args, fields: args.fields ?? [] }, brief ? 0 : plannerLimits.briefDescriptionChars)}${some}${result}`;
  if (brief) return `${call}: ${clip(firstSentence(oneLine(description)), plannerLimits.briefDescriptionChars)}`;
  return `${call} [${effect === "read" ? "reads" : "changes things"}]: ${clip(oneLine(description), plannerLimits.descriptionChars)}`;
}

/** All in full if they fit; else in brief, as many of the best matches as fit. */
export function offer(all: readonly Capability[], tokensMax: number): Offer {
  const inFull = all.reduce((sum, capability) => sum + estimateTokens(describe(capability, false)), 0) <= tokensMax;
  // A brief line would lose the warning.
  const ranked = inFull ? all : all.filter(({ description }) => !/\bDEPRECATED\b/.test(description));
  const lines = new Map<Capability, string>();
  let left = tokensMax;
  for (const capability of ranked) {
    const line = describe(capability, !inFull);
    if (estimateTokens(line) > left) continue;
    left -= estimateTokens(line);
    lines.set(capability, line);
  }
  // By name and not by rank, so that the server can reuse the prompt of an earlier request.
  const capabilities = [...lines.keys()].sort((a, b) => (a.id < b.id ? -1 : 1));
  return { capabilities, text: capabilities.map((capability) => `- ${lines.get(capability)}`).join("\n") };
}
