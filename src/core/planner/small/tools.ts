// Capabilities as a small model sees them. It fills in whatever argument it is shown, so it is shown few.
import type { Capability } from "../../../common/capability.ts";
import { fieldFor } from "../../../common/handles.ts";
import { termsOf } from "../../../common/terms.ts";
import { smallModelLimits } from "../../../limits/core.ts";
import { type Field, shapeOf } from "../../model/schemas.ts";
import { clip, firstSentence, oneLine } from "../../model/text.ts";

export interface Tool {
  capability: Capability;
  fields: Field[];
}

/** A call that changes something keeps every argument. A read keeps the optional ones that the request hints at. */
export function toolOf(capability: Capability, words: string): Tool {
  const { fields = [] } = shapeOf(capability.inputSchema);
  const optional = fields.filter(({ required }) => !required);
  if (capability.effect !== "read" || optional.length <= 2) return { capability, fields };
  const said = new Set(termsOf(words));
  const hinted = optional.filter(({ name, shape }) =>
    termsOf([name, ...(shape.enum ?? [])].join(" ")).some((term) => said.has(term)),
  );
  const leading = optional.length === fields.length ? optional.slice(0, 2) : [];
  const kept = [...new Set([...leading, ...hinted])].slice(0, smallModelLimits.optionalArguments);
  return { capability, fields: fields.filter((field) => field.required || kept.includes(field)) };
}

/** Of a result, only the fields that another tool needs, unless the request may test one. */
export function describeTools(tools: readonly Tool[], testsResults: boolean): string {
  const lines = tools.map(({ capability, fields }) => {
    const needed = tools
      .flatMap((other) => (other.capability === capability ? [] : other.fields))
      .filter(({ name, required }) => required && !fields.some((own) => own.name === name))
      .flatMap(({ name }) => fieldFor(name, capability) ?? []);
    const tested = testsResults ? (shapeOf(capability.outputSchema).fields ?? []).map(({ name }) => name) : [];
    const results = [...new Set([...(capability.effect === "read" ? needed : []), ...tested])];
    const gives = results.length > 0 ? ` -> {${results.slice(0, smallModelLimits.resultFields).join(", ")}}` : "";
    const takes = fields.map(({ name, required }) => (required ? name : `${name}?`)).join(", ");
    const about = clip(firstSentence(oneLine(capability.description)), smallModelLimits.descriptionChars);
    return `- ${capability.id} {${takes}}${gives}: ${about}`;
  });
  return `Capabilities:\n${lines.join("\n") || "(none)"}`;
}
