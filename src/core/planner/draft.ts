import { z } from "zod";
import type { Capability } from "../../common/capability.ts";
import { isObject, type Json, type JsonObject, parseJson, stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { plannerLimits } from "../../limits/core.ts";
import type { Evaluated } from "../../plan/evaluator-types.ts";
import type { PlanStep } from "../../plan/types.ts";
import { closed } from "../model/schemas.ts";
import { jsonIn } from "../model/text.ts";

export type DraftStep = { id: string; with: JsonObject } & Pick<
  PlanStep,
  "call" | "needs" | "after" | "fallback" | "optional"
> &
  Partial<Record<"each" | "if" | "expect", string>>;

/** The model's reply. It is flatter than a plan, since providers can constrain lists but not mappings. */
export interface Draft {
  asked?: string;
  question?: string;
  decline?: string;
  steps?: DraftStep[];
  /** The steps whose results the user wants to see. */
  show?: string[];
}

const text = { type: "string" };
const texts = { type: "array", items: text };
export const controls = {
  each: text,
  if: text,
  needs: texts,
  after: texts,
  fallback: texts,
  optional: { type: "boolean" },
  expect: text,
};
const unset = { each: "", if: "", needs: [], after: [], fallback: [], optional: false, expect: "" };

/** What OpenAI, Anthropic and Google all take: no unions, records or optional fields, so `with` is JSON in a string. */
export function portableSchema(offered: readonly Capability[]): JsonObject {
  const step = closed({
    id: text,
    call: { type: "string", enum: offered.map(({ id }) => id) },
    with: text,
    ...controls,
  });
  return closed({ asked: text, question: text, decline: text, steps: { type: "array", items: step }, show: texts });
}

/** A draft as `portableSchema` has it. */
export function portable({ asked = "", question = "", decline = "", steps = [], show = [] }: Draft): Json {
  const flat = steps.map(({ id, call, with: args, ...rest }) => ({
    id,
    call,
    with: stringifyJson(args),
    ...unset,
    ...rest,
  }));
  return { asked, question, decline, steps: flat, show };
}

/** A draft as `grammarSchema` has it. */
export function nested({ steps, ...rest }: Draft): object {
  return {
    ...rest,
    steps: steps?.map(({ id, call, with: args, ...more }) => ({ id, call: { name: call, arguments: args }, ...more })),
  };
}

const unnested = (step: unknown): unknown =>
  isObject(step) && isObject(step.call) ? { ...step, call: step.call.name, with: step.call.arguments } : step;

function parsed(value: unknown): unknown {
  if (typeof value !== "string") return value ?? {};
  try {
    return parseJson(value.trim() || "{}");
  } catch {
    return value;
  }
}

const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));
const maybe = <T extends z.ZodType>(type: T) =>
  type.nullish().transform((value) => (isSet(value) ? (value ?? undefined) : undefined));
const words = maybe(z.string().trim());
const names = maybe(z.array(z.string()));

const draftShape = z.object({
  asked: z.string().catch(""),
  question: words,
  decline: words,
  show: names,
  steps: maybe(
    z
      .array(
        z.preprocess(
          unnested,
          z.strictObject({
            id: z.string(),
            call: z.string(),
            with: z.preprocess(parsed, z.custom<JsonObject>(isObject, "must be a JSON object of arguments")),
            each: words,
            if: words,
            expect: words,
            needs: names,
            after: names,
            fallback: names,
            optional: maybe(z.boolean()),
          }),
        ),
      )
      .max(plannerLimits.steps),
  ),
});

const nonsense = (what: string): { ok: false; problem: Problem } => ({
  ok: false,
  problem: {
    code: "MODEL_NONSENSE",
    cause: `The model's reply is not a plan: ${what}.`,
    remedy: 'It must be one JSON object with "steps", "question" or "decline".',
  },
});

/** Reads a reply in either schema, or in none. */
export function readDraft(reply: string): Evaluated<Draft> {
  const json = jsonIn(reply);
  if (json === undefined) return nonsense("it is not JSON");
  const { data, error } = draftShape.safeParse(json);
  if (error)
    return nonsense(
      error.issues
        .slice(0, 3)
        .map(({ path, message }) => `${path.join(".")}: ${message}`)
        .join("; "),
    );
  return data.steps || data.question || data.decline ? { ok: true, value: data } : nonsense("it has no steps");
}
