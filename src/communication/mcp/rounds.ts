import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { nestsWithin } from "../output.ts";
import type { Outcome } from "../types.ts";
import { questionOf, responseOf } from "./elicitation.ts";

/** Of handles and resumes, which journals keep. */
export const storedVersion = 1;

/**
 * Questions that a server asked without holding the call open. The SDK would answer them from a callback, in memory.
 * As plain data they go in the journal, and any process can carry on from them.
 */
export type Round = {
  version: typeof storedVersion;
  /** `call` is repeated with the responses, `task` is updated with them, and `pages` (older era) is only repeated. */
  kind: "call" | "task" | "pages";
  /** The server's `requestState`, or the task's id. */
  state: string | null;
  /** The `elicitation/create` parameters still to be asked, each with the server's key. */
  open: [string, JsonObject][];
  responses: JsonObject;
};

/** Undefined if the server wants something other than a person's answer, such as sampling. */
export function roundOf(kind: Round["kind"], state: Json | undefined, requests: Json | undefined): Round | undefined {
  const open: Round["open"] = [];
  const responses: [string, Json][] = [];
  if (!nestsWithin(requests ?? null, mcpLimits.outputDepth)) return undefined;
  for (const [key, request] of Object.entries(isObject(requests) ? requests : {})) {
    const { method, params } = Object(request) as JsonObject;
    if (method === "elicitation/create" && isObject(params)) open.push([key, params]);
    else if (method === "roots/list") responses.push([key, { roots: [] }]);
    else return undefined;
  }
  const text = typeof state === "string" ? state : null;
  return { version: storedVersion, kind, state: text, open, responses: Object.fromEntries(responses) };
}

export function readRound(resume: Json): Round | undefined {
  if (!isObject(resume) || resume.version !== storedVersion) return undefined;
  const { kind, state, open, responses } = resume;
  const known = kind === "call" || kind === "pages" || (kind === "task" && typeof state === "string");
  const paired = Array.isArray(open) && open.every((pair) => Array.isArray(pair) && isObject(pair[1]));
  return known && paired && isObject(responses) ? (resume as Round) : undefined;
}

/** The round's next question, if one is left. */
export function nextQuestion(round: Round): Outcome | undefined {
  const [next] = round.open;
  return next && { kind: "question", question: questionOf(next[1]), resume: round };
}

export function withAnswer(round: Round, value: Json): Round {
  const [asked, ...open] = round.open;
  return asked ? { ...round, open, responses: { ...round.responses, [asked[0]]: responseOf(asked[1], value) } } : round;
}
