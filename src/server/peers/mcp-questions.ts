// A wait as an elicitation, for clients that can put a form to their user.

import { type InputRequiredResult, inputRequired } from "@modelcontextprotocol/server";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Wait } from "../../journal/run.ts";
import { wordsOfProblems, wordsOfWait } from "./calls.ts";
import { masked } from "./exact.ts";

/** A form's fields are flat, so any other value is asked for as text, which the host then reads as JSON. */
function fieldOf({ kind, schema = {} }: Wait): JsonObject {
  const { type, enum: options } = schema;
  if (kind === "approval") return { type: "boolean", title: "Approve" };
  if (Array.isArray(options) && options.every((option) => typeof option === "string"))
    return { type: "string", enum: options };
  if (type === "number" || type === "integer" || type === "boolean") return { type };
  if (type === "object" || type === "array")
    return { type: "string", description: `JSON that fits ${stringifyJson(schema)}` };
  return { type: "string" };
}

/** The state names a run and a wait. It needs no seal: with any other, a caller gets what the tool `answer` gives. */
export function elicit(run: string, wait: Wait, unfit: readonly Problem[]): InputRequiredResult {
  const message = [wordsOfProblems(unfit), wordsOfWait(run, wait)].filter(Boolean).join("\n");
  const requestedSchema = { type: "object", properties: { answer: fieldOf(wait) }, required: ["answer"] };
  const params = { message, requestedSchema } as unknown as Parameters<typeof inputRequired.elicit>[0];
  return inputRequired({ inputRequests: { answer: inputRequired.elicit(params) }, requestState: `${run} ${wait.id}` });
}

/** For the gateway: a server's form, with its own words and fields. */
export function relayForm(run: string, wait: Wait, unfit: readonly Problem[]): InputRequiredResult {
  if (wait.schema?.type !== "object") return elicit(run, wait, unfit);
  const message = [wordsOfProblems(unfit), wait.prompt].filter(Boolean).join("\n");
  const params = { message, requestedSchema: masked(wait.schema) } as unknown as Parameters<
    typeof inputRequired.elicit
  >[0];
  return inputRequired({
    inputRequests: { answer: inputRequired.elicit(params) },
    requestState: `${run} ${wait.id} whole`,
  });
}

export interface FormResponse {
  run: string;
  wait: string;
  /** `absent`: the client came back without a word on the form. */
  action: "accept" | "decline" | "cancel" | "absent";
  value: Json;
}

export function formResponseIn(state: unknown, responses: unknown): FormResponse | undefined {
  if (typeof state !== "string") return undefined;
  const [run = "", wait = "", isWhole] = state.split(" ");
  const { action, content } = isObject(responses) && isObject(responses.answer) ? responses.answer : ({} as JsonObject);
  const known = action === "accept" || action === "decline" || action === "cancel";
  const value = isWhole ? (content ?? {}) : ((isObject(content) ? content.answer : null) ?? null);
  return { run, wait, action: known ? action : "absent", value };
}
