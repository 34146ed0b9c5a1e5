// The planner's reply, read as it was written.
import { z } from "zod";
import { isObject, type Json, type JsonObject, parseJson } from "../../common/json.ts";
import { plannerLimits } from "../../limits/core.ts";
import type { Evaluated } from "../../plan/evaluator-types.ts";
import { jsonIn } from "../model/text.ts";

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

/** Function calling has taught models to write arguments as JSON in a string. */
function argumentsOf(value: Json): Json {
  try {
    return typeof value === "string" ? parseJson(value) : value;
  } catch {
    return value;
  }
}

const isBlank = ([name, value]: [string, Json]): boolean =>
  value === null || value === "" || (name !== "each" && Array.isArray(value) && value.length === 0);

const withoutBlanks = (value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).filter((entry) => !isBlank(entry))) : value;

/** A call may also be spelt as in function calling, `{ name, arguments }`, and a playbook as in a written plan. */
function fieldsOf(written: unknown): unknown {
  if (!isObject(written)) return written;
  const more = argumentsOf(written.more ?? null);
  const joined = isObject(more) ? { ...more, ...written, more: null } : written;
  const step = withoutBlanks({ ...joined, call: joined.call === noCall ? null : (joined.call ?? null) }) as JsonObject;
  const { playbook, ...rest } = step;
  const fields: JsonObject =
    typeof playbook === "string" && step.call === undefined ? { ...rest, call: playbookPrefix + playbook } : step;
  if (isObject(step.call)) Object.assign(fields, { call: step.call.name, with: step.call.arguments ?? step.with });
  return fields.with === undefined ? fields : { ...fields, with: argumentsOf(fields.with) };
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
  const json = jsonIn(reply);
  if (!isObject(json)) return { ok: false, problem: nonsense("it is not JSON") };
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
