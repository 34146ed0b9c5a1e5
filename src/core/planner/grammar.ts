// The planner's reply as a schema for a server that compiles it into a grammar.
import type { Capability } from "../../common/capability.ts";
import type { JsonObject } from "../../common/json.ts";
import { plannerLimits } from "../../limits/core.ts";
import { closed, grammarOf, type Shape, shapeOf } from "../model/schemas.ts";
import { controls } from "./draft.ts";
import { isPathArgument } from "./paths.ts";

export type Callable = Pick<Capability, "id" | "inputSchema">;

const reference = { type: "string", pattern: '^\\$\\{\\{ [^"\\\\{}\\n]+ \\}\\}$' };

/** Text, as JSON spells it, whose every `${{ }}` starts with one of `roots`: a small model makes up variables. */
export function template(roots: string[]): JsonObject {
  const literal = String.raw`[^"\\$\n]|[\\][nrt"\\]|[$][^{"\\\n]`;
  const expression = String.raw`|[$][{][{] (${roots.join("|")})[^"\\{}\n]* [}][}]`;
  return { type: "string", pattern: `^(${literal}${roots.length > 0 ? expression : ""})*[$]?$` };
}

const widenedBy =
  (text: JsonObject) =>
  (schema: JsonObject, { type, enum: choices, nullable }: Shape): JsonObject => {
    if (type === "string" && !choices) return nullable ? { anyOf: [text, { type: "null" }] } : text;
    return choices || type ? { anyOf: [schema, reference] } : schema;
  };

/** Binds each call to its own arguments, so that a small model cannot misname or omit one. */
function stepGrammar(offered: readonly Callable[], pathRoots: string[], own: JsonObject): JsonObject {
  const anyText = widenedBy(template(["steps[.]", "earlier[.]", "inputs[.]", "item", "index", "run[.]id"]));
  const pathText = widenedBy(template(pathRoots));
  const calls = offered.map(({ id, inputSchema }) => {
    const { fields = [] } = shapeOf(inputSchema);
    const properties = fields.map(({ name, shape }) => [
      name,
      grammarOf(shape, isPathArgument(name) ? pathText : anyText),
    ]);
    const required = fields.flatMap(({ name, required }) => (required ? [name] : []));
    const isOpen = fields.length === 0;
    const args = isOpen
      ? { type: "object", additionalProperties: true }
      : closed(Object.fromEntries(properties), required);
    return closed({ name: { const: id }, arguments: args });
  });
  const id = { type: "string", pattern: "^[a-z][a-z0-9_]{0,30}$" };
  return closed({ id, call: { anyOf: calls }, ...own }, ["id", "call"]);
}

/**
 * `given` holds the variables that exist before any step has run: `inputs`, `earlier`.
 * A short reply has no "asked", and of the controls only `few`.
 */
export function grammarSchema(offered: readonly Callable[], given: string[], few?: string[]): JsonObject {
  const roots = given.map((name) => `${name}[.]`);
  const allowed = (names: string[]): JsonObject =>
    Object.fromEntries(
      Object.entries(controls).filter(([name]) => names.includes(name) && (few?.includes(name) ?? true)),
    );
  // The first step has nothing to wait for, and no step to take a path from.
  const first = stepGrammar(offered, roots, allowed(["fallback", "optional", "expect"]));
  const later = stepGrammar(offered, [...roots, "steps[.]", "item"], allowed(Object.keys(controls)));
  // llama.cpp has no "first item, then any number", so each length is a tuple. Both bounds stop a model that runs on.
  const lists = Array.from({ length: plannerLimits.grammarSteps }, (_, more) => ({
    type: "array",
    items: [{ $ref: "#/$defs/first" }, ...Array(more).fill({ $ref: "#/$defs/later" })],
  }));
  const line = { type: "string", maxLength: plannerLimits.grammarLineChars };
  const endings: JsonObject[] = [{ steps: { anyOf: lists } }, { question: line }, { decline: line }];
  return {
    anyOf: endings.map((ending) => closed({ ...(!few && { asked: line }), ...ending })),
    $defs: { first, later },
  };
}
