// Templates outside a plan, such as a trigger's `inputs`: plain variables, and no origins.
import { type Json, mapLeaves } from "../../common/json.ts";
import { evaluate } from "./interpret.ts";
import { isTemplate, parseTemplate, soleExpression } from "./template.ts";
import { type Mapping, Meter, spliced } from "./values.ts";

/** Throws `ExpressionError`. */
export function fillTemplates(value: Json, variables: Mapping): Json {
  const meter = new Meter();
  return mapLeaves(value, (leaf) => {
    if (!isTemplate(leaf)) return leaf;
    const template = parseTemplate(leaf);
    const sole = soleExpression(template);
    if (sole) return evaluate(sole, variables, meter);
    return template
      .map((part) => (typeof part === "string" ? part : spliced(evaluate(part, variables, meter))))
      .join("");
  });
}
