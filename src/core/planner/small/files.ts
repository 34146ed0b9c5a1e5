// A small model does best when the examples call the very tools that it has.
import { plannerLimits } from "../../../limits/core.ts";
import type { Precedent } from "../../types.ts";
import type { Example } from "../examples.ts";
import type { Offer } from "../offer.ts";
import type { Primer } from "../prompt.ts";
import { draftOf, exampleOf } from "./example.ts";
import { basics, type FileExample, others } from "./file-examples.ts";
import { nearestExamples } from "./nearest.ts";
import { idIn, shorthandLines } from "./shorthands.ts";

const rules = `Turn each request into calls of these capabilities. Reply in JSON with "steps", or a "question" if a name or value is missing, or "decline" if no capability can do it. Do all that is asked and nothing more. Copy names exactly from the request.
A step may have "each": a list to run it on, once per item; and "if": a condition. Both are CEL.
${shorthandLines}
- host/generate {text, instructions}: Write a summary or translation.
- host/extract {text, schema, instructions}: Pick values out of a text, as steps.ID.output.`;

/** Nothing unless `entity` has the tools of the basic examples. */
export function filePrimer(
  entity: string,
  { capabilities, text }: Offer,
  request: string,
  precedents: readonly Precedent[],
): Primer | undefined {
  const isOffered = (name: string): boolean =>
    idIn(entity, name) === name || capabilities.some(({ id }) => id === idIn(entity, name));
  const usable = (examples: FileExample[]): Example[] =>
    examples.flatMap(([asked, reply]): Example[] => {
      if (!Array.isArray(reply)) return [[asked, reply]];
      if (!reply.every(([name]) => isOffered(name))) return [];
      return [[asked, draftOf(reply.map(([name, ...rest]) => [idIn(entity, name), ...rest]))]];
    });
  const examples = usable(basics);
  if (examples.length < basics.length || !isOffered("edit_file")) return undefined;
  const pool = [...precedents.map((one) => exampleOf(one, () => true)), ...examples, ...usable(others)];
  return {
    system: `${rules}\n${text}`,
    lessons: [["", examples]],
    opening: "",
    nearest: nearestExamples(pool, request, plannerLimits.precedents),
  };
}
