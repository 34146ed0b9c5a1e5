// A narrower grammar than ../grammar.ts: fixed step ids, few controls, and no id that the user did not give.
import { isHandle, suppliersOf } from "../../../common/handles.ts";
import type { JsonObject } from "../../../common/json.ts";
import { plannerLimits, smallModelLimits } from "../../../limits/core.ts";
import { closed, type Field, grammarOf } from "../../model/schemas.ts";
import { template } from "../grammar.ts";
import { idAt } from "./example.ts";
import { idsIn, namesIn } from "./names.ts";
import type { Tool } from "./tools.ts";

/** A small model misuses a control that it has no need of. Only English shows that there is none. */
export function controlsFor(words: string): string[] {
  const isEnglish = /\b(?:the|of|to|and|for|is|my|what|me)\b/i.test(words);
  const signs = { each: /\b(?:each|every)\b/i, if: /\b(?:if|unless|otherwise|only when)\b/i };
  return Object.entries(signs).flatMap(([name, sign]) => (!isEnglish || sign.test(words) ? [name] : []));
}

/** `given` holds the variables that exist before any step has run. A made-up value becomes a question even without `mayAsk`. */
export function smallGrammar(tools: readonly Tool[], words: string, given: string[], mayAsk: boolean): JsonObject {
  const capabilities = tools.map(({ capability }) => capability);
  const controls = controlsFor(words);
  const roots = ["steps[.]", ...given.map((name) => `${name}[.]`), ...(controls.includes("each") ? ["item"] : [])];
  const reference = { type: "string", pattern: String.raw`^[$][{][{] (${roots.join("|")})[^"\\{}\n]* [}][}]$` };

  /** Nothing, for a call that needs an id which it cannot have yet. */
  function callGrammar({ capability, fields }: Tool, isFirst: boolean): JsonObject[] {
    const refers = !isFirst || given.length > 0;
    const siblings = capabilities.filter(({ entity }) => entity === capability.entity);
    const choicesFor = ({ name, shape }: Field): JsonObject[] => {
      const references = refers ? [reference] : [];
      if (isHandle(name) && !shape.enum && suppliersOf(capability, siblings).length > 0) {
        // A name is searched for when the reply is mended. Allowed at once, it leads to a needless last step.
        const known = [...idsIn(words, name, capability), ...(isFirst ? [] : namesIn(words))];
        return [...references, ...(known.length > 0 ? [{ enum: known }] : [])];
      }
      const text = template(refers ? roots : []);
      if (shape.type === "string" && !shape.enum) return [text];
      return [
        grammarOf(shape, (own, { type, enum: choices }) => (type === "string" && !choices ? text : own)),
        ...references,
      ];
    };
    const all = fields.map((field) => ({ ...field, anyOf: choicesFor(field) }));
    const possible = all.filter(({ anyOf }) => anyOf.length > 0);
    const required = all.flatMap(({ name, required }) => (required ? [name] : []));
    if (possible.filter((field) => field.required).length < required.length) return [];
    const properties = Object.fromEntries(possible.map(({ name, anyOf }) => [name, { anyOf }]));
    const isOpen = capability.inputSchema.properties === undefined;
    const args = isOpen ? { type: "object", additionalProperties: true } : closed(properties, required);
    return [closed({ name: { const: capability.id }, arguments: args })];
  }

  const writing = closed({
    name: { const: "host/generate" },
    arguments: closed({ text: template(roots), instructions: template([]) }, ["instructions"]),
  });
  const calls = (isFirst: boolean): JsonObject => ({
    anyOf: [...tools.flatMap((tool) => callGrammar(tool, isFirst)), writing],
  });
  const line = { type: "string", maxLength: plannerLimits.grammarLineChars };
  const steps = Array.from({ length: smallModelLimits.steps }, (_, index) => {
    const own = Object.fromEntries(index > 0 ? controls.map((name) => [name, line]) : []);
    const call = { $ref: index > 0 ? "#/$defs/later" : "#/$defs/first" };
    return closed({ id: { const: idAt(index) }, call, ...own }, ["id", "call"]);
  });
  const lists = steps.map((_, last) => ({ type: "array", items: steps.slice(0, last + 1) }));
  const endings: JsonObject[] = [
    { steps: { anyOf: lists } },
    ...(mayAsk ? [{ question: line }] : []),
    { decline: line },
  ];
  return { anyOf: endings.map((ending) => closed(ending)), $defs: { first: calls(true), later: calls(false) } };
}
