// The planner's reply, read as it was written.
import { z } from "zod";
import { canonical, isObject, type Json, type JsonObject } from "../../common/json.ts";
import { plannerLimits } from "../../limits/core.ts";
import type { Evaluated } from "../../plan/evaluator-types.ts";
import { givenTwice, jsonIn, readJson } from "../model/text.ts";

/** A step of a plan with its id inside it, since a reply schema can constrain a list but not a mapping. */
export interface DraftStep {
  id: string;
  call?: string;
  with?: Json;
  /** The body of an `each`. */
  steps?: DraftStep[];
  /** The plan's own check judges these. */
  [field: string]: unknown;
}

export interface Draft {
  steps?: DraftStep[];
  /** The steps whose results it wants to see before it plans the next round. */
  look?: string[];
  question?: string;
  answer?: string;
  decline?: string;
}

/** How a playbook is named among the capabilities. With no slash, it is no capability's id. */
export const playbookPrefix = "playbook:";

/** Stands for the call of a step that has a body, where a schema demands one. */
export const noCall = "none";

/** Function calling has taught models to write arguments as JSON in a string. Other text may be an expression. */
function argumentsOf(value: Json, refuse: (fault: string) => void): Json {
  if (typeof value !== "string") return value;
  const { json = value, fault } = readJson(value);
  if (fault && value.trimStart().startsWith("{")) refuse(fault);
  return json;
}

/** A schema or a habit makes a model fill the fields that it does not use. */
const isBlank = (value: Json): boolean =>
  value === null || value === "" || (Array.isArray(value) && value.length === 0);

const withoutBlanks = (value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).filter(([, item]) => !isBlank(item))) : value;

/** Without one of these a step does what it was meant not to, so an empty one is kept for the plan's check to refuse. */
const guards = ["if", "each", "expect", "until"];

function isUnused(name: string, value: Json, step: JsonObject): boolean {
  if (name === "call" && value === noCall) return true;
  // No reply schema demands a guard, but for the `each` of a body.
  if (name === "each" && value === "" && !isBlank(step.steps ?? null)) return true;
  return guards.includes(name) ? value === null : isBlank(value);
}

/** A call may also be spelt as in function calling, `{ name, arguments }`, and a playbook as in a written plan. */
function fieldsOf(written: unknown, context: z.RefinementCtx): unknown {
  if (!isObject(written)) return written;
  const refuse = (message: string): void => context.addIssue({ code: "custom", message });
  const fields = new Map<string, Json>();
  const give = (name: string, value: Json): void => {
    const earlier = fields.get(name);
    if (earlier !== undefined && canonical(earlier) !== canonical(value)) refuse(givenTwice(name));
    fields.set(name, value);
  };
  const more = argumentsOf(written.more ?? null, refuse);
  for (const part of isObject(more) ? [{ ...written, more: null }, more] : [written]) {
    for (const [name, value] of Object.entries(part)) {
      if (isUnused(name, value, part)) continue;
      if (name === "playbook" && typeof value === "string") give("call", playbookPrefix + value);
      else if (name === "call" && isObject(value)) {
        give("call", value.name ?? null);
        if (!isBlank(value.arguments ?? null)) give("with", argumentsOf(value.arguments ?? null, refuse));
      } else give(name, name === "with" ? argumentsOf(value, refuse) : value);
    }
  }
  return Object.fromEntries(fields);
}

const steps: z.ZodType<DraftStep[]> = z.lazy(() =>
  z
    .array(
      z.preprocess(fieldsOf, z.looseObject({ id: z.string(), call: z.string().optional(), steps: steps.optional() })),
    )
    .max(plannerLimits.steps),
);
const words = z.string().trim().optional();
const draftShape = z.preprocess(
  withoutBlanks,
  z.object({
    steps: steps.optional(),
    look: z.array(z.string()).optional(),
    question: words,
    answer: words,
    decline: words,
  }),
);

export const nonsense = (what: string) => ({
  code: "MODEL_NONSENSE",
  cause: `The model's reply is not a plan: ${what}.`,
  remedy: 'It must be one JSON object with "steps", "question", "answer" or "decline".',
});

/** An empty list of steps gives an empty draft, which says that nothing is left to do. */
export function readDraft(reply: string): Evaluated<Draft> {
  const { json, fault = "it is not JSON" } = jsonIn(reply);
  if (!isObject(json)) return { ok: false, problem: nonsense(fault) };
  const { data, error } = draftShape.safeParse(json);
  if (error) {
    const issues = error.issues.slice(0, 3).map(({ path, message }) => `${path.join(".")}: ${message}`);
    return { ok: false, problem: nonsense(issues.join("; ")) };
  }
  const saysSomething = Array.isArray(json.steps) || data.question || data.answer || data.decline;
  return saysSomething ? { ok: true, value: data } : { ok: false, problem: nonsense("it has no steps") };
}

/** The steps, and those of their bodies. */
export const allSteps = (list: readonly DraftStep[] = []): DraftStep[] =>
  list.flatMap((step) => [step, ...allSteps(step.steps)]);

/** Takes a reply piece by piece, and passes on the text of its answer, if it is one. */
export function answerReader(onWords: (piece: string) => void): (piece: string) => void {
  let [unread, hasBegun] = ["", false];
  return (piece) => {
    unread += piece;
    if (!hasBegun) {
      const opening = /^[^{]*\{(?:\s*"\w+"\s*:\s*(?:\[\s*\]|"")\s*,)*\s*"answer"\s*:\s*"(?=[^"])/.exec(unread)?.[0];
      if (!opening) return;
      [unread, hasBegun] = [unread.slice(opening.length), true];
    }
    // Up to the closing quote, or to an escape that is not whole yet.
    const [whole = ""] = /^(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*/u.exec(unread) ?? [];
    unread = unread.slice(whole.length);
    if (whole) onWords(JSON.parse(`"${whole}"`));
  };
}
