// How a model is shown what came of steps: between tags that the text cannot close, with no secret, and in part if long.
import { createHash } from "node:crypto";
import { plannerLimits } from "../limits/core.ts";
import type { StepReport } from "../plan/request.ts";
import type { Model } from "./model/model.ts";

/** The start of a text, with secrets hidden. `chars` of the true text are in it. */
interface Excerpt {
  text: string;
  chars: number;
  isWhole: boolean;
}

function excerptOf(whole: string, charsMax: number, model: Model): Excerpt {
  if (whole.length <= charsMax) return { text: model.redact(whole), chars: whole.length, isWhole: true };
  const hidden = model.redact(whole);
  const startOf = (chars: number): string => whole.slice(0, chars).replace(/[\ud800-\udbff]$/, "");
  let chars = charsMax;
  // Half a secret is not recognised, in this part or in the next, so the cut moves out of one.
  while (chars > 0 && !hidden.startsWith(model.redact(startOf(chars)))) chars--;
  return { text: model.redact(startOf(chars)), chars: [...startOf(chars)].length, isWhole: false };
}

/**
 * The text is never changed, since a model may copy it into a call. If it holds closing tags, the tag takes their
 * hash into its name, which none of them can hold. A hash of the whole text would give away a short secret in it.
 */
export function quoted(tag: string, text: string, attributes = ""): string {
  const between = (name: string): string => `<${name}${attributes}>\n${text}\n</${name}>`;
  const closings = text.match(new RegExp(`</\\s*${tag}[\\w-]*`, "gi"));
  if (!closings) return between(tag);
  const name = `${tag}-${createHash("sha256").update(closings.join()).digest("hex").slice(0, 16)}`;
  return `The next ${tag} has the tag ${name}, and no other tag ends it.\n${between(name)}`;
}

export const endingOf = ({ state, effect, code }: Pick<StepReport, "state" | "effect" | "code">): string =>
  [state, code, effect !== "none" && `effect ${effect}`].filter(Boolean).join(", ");

/** `name` is how an expression names the step. `sayMore` gives the line after a result that is shown in part. */
export function describeStep(
  name: string,
  step: StepReport,
  { model, charsMax, sayMore }: { model: Model; charsMax: number; sayMore(rest: string): string },
): string {
  const lines = [`${name} (${step.call}): ${endingOf(step)}`];
  const short = (text: string): string => {
    const { text: start, isWhole } = excerptOf(text, Math.min(charsMax, plannerLimits.errorChars), model);
    return isWhole ? start : `${start}…`;
  };
  if (step.sent) lines.push(quoted("sent", short(step.sent)));
  if (step.error) lines.push(quoted("error", short(step.error)));
  if (step.result) {
    const { field, isText, chars: all } = step.result;
    const { text, chars, isWhole } = excerptOf(step.result.text, charsMax, model);
    lines.push(quoted("result", text, ` of="${name}.${field}"`));
    const asText = isText ? `${name}.${field}` : `json(${name}.${field})`;
    if (!isWhole)
      lines.push(`That is only the first ${chars} of ${all} characters. ${sayMore(`${asText}.substring(${chars})`)}`);
  }
  return lines.join("\n");
}
