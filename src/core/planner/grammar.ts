// The planner's reply as a schema, for a server that turns any schema into a grammar.
import type { Capability } from "../../common/capability.ts";
import type { JsonObject } from "../../common/json.ts";
import { plannerLimits } from "../../limits/core.ts";
import { isHostCall } from "../../plan/host-steps.ts";
import { closed, grammarOf, type Shape, shapeOf } from "../model/schemas.ts";
import { playbookPrefix } from "./draft.ts";

const text = { type: "string" };
const count = { type: "integer" };
const id = { type: "string", pattern: "^[a-z][a-z0-9_]{0,30}$" };
const ids = { type: "array", items: id };
const mapping = { type: "object", additionalProperties: true };
const reference = { type: "string", pattern: String.raw`^[$][{][{][^"\\\n]+[}][}]$` };

const orReference = (schema: JsonObject, { type, enum: choices }: Shape): JsonObject =>
  choices || (type && type !== "string") ? { anyOf: [schema, reference] } : schema;

const basics = { each: text, if: text, needs: ids };
const forGroups = { after: ids, optional: { type: "boolean" }, label: text, concurrency: count };
const forEntities = { fallback: { type: "array", items: text } };
const forReads = { retries: count, pages: { anyOf: [{ type: "boolean" }, mapping] }, until: text, every: text };

function fieldsFor({ id: call, effect }: Capability): JsonObject {
  if (call.startsWith(playbookPrefix)) return { ...basics, ...forGroups };
  const own = isHostCall(call) ? {} : { ...forEntities, ...(effect === "read" ? forReads : { undo: mapping }) };
  return { ...basics, ...forGroups, expect: text, ...own, ...(effect === "read" && { timeout: text }) };
}

/** Binds a call to its own arguments, so that a model cannot misname or omit one. */
function callGrammar(capability: Capability, isWhole: boolean): JsonObject {
  const { fields } = shapeOf(capability.inputSchema);
  const args = fields?.length
    ? closed(
        Object.fromEntries(fields.map(({ name, shape }) => [name, grammarOf(shape, orReference)])),
        fields.flatMap(({ name, required }) => (required ? [name] : [])),
      )
    : mapping;
  const more = isWhole ? fieldsFor(capability) : basics;
  return closed({ id, call: { const: capability.id }, with: args, ...more }, ["id", "call", "with"]);
}

/**
 * `isWhole`: the prompt has room to explain all the fields of a step. `mayAnswer`: it shows something to answer from.
 * llama.cpp follows no `$ref` inside a definition, so a body holds calls and no further body.
 */
export function replySchema(offered: readonly Capability[], isWhole: boolean, mayAnswer: boolean): JsonObject {
  const call = { $ref: "#/$defs/call" };
  // The bound stops a model that runs on.
  const maxItems = isWhole ? plannerLimits.grammarSteps : plannerLimits.shortGrammarSteps;
  const listOf = (items: JsonObject) => ({ type: "array", items, minItems: 1, maxItems });
  const body = closed({ id, ...basics, steps: listOf(call), output: text, ...forGroups }, ["id", "each", "steps"]);
  const line = { type: "string", maxLength: plannerLimits.grammarLineChars };
  return {
    anyOf: [
      closed({ steps: listOf(isWhole ? { anyOf: [call, body] } : call), look: ids }, ["steps"]),
      closed({ question: line }),
      ...(mayAnswer ? [closed({ answer: text })] : []),
      closed({ decline: line }),
    ],
    $defs: { call: { anyOf: offered.map((capability) => callGrammar(capability, isWhole)) } },
  };
}
