// The planner's reply for hosted models. Their schemas take no union, mapping or optional field, so a step's arguments
// and its further fields are each JSON in a string.
import type { Capability } from "../../common/capability.ts";
import { type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import { closed } from "../model/schemas.ts";
import { type Draft, noCall } from "./draft.ts";

export const portableRule = `Give every field of the reply, with "" or [] where it is not used. In a step, "with" is the JSON object of arguments written as a string, and "more" is likewise an object of any further fields, such as "each" or "needs", or "". A step with its own "steps" has them in "more", and the call "${noCall}".`;

const text = { type: "string" };

export function portableSchema(offered: readonly Capability[]): JsonObject {
  const call = { type: "string", enum: [...offered.map(({ id }) => id), noCall] };
  const steps = { type: "array", items: closed({ id: text, call, with: text, more: text }) };
  return closed({ steps, look: { type: "array", items: text }, question: text, answer: text, decline: text });
}

const inText = (fields: unknown): string => stringifyJson(fields ?? {}).replace(/^\{\}$/, "");

export function portable({ steps = [], look = [], question = "", answer = "", decline = "" }: Draft): Json {
  const flat = steps.map(({ id, call = noCall, with: args, ...more }) => ({
    id,
    call,
    with: inText(args),
    more: inText(more),
  }));
  return { steps: flat, look, question, answer, decline };
}
