import { z } from "zod";
import { digitsOf, setOwn, tooDeep, tooManyValues } from "../common/document-parts.ts";
import { durationPattern, formatDuration, parseDurationMs } from "../common/duration.ts";
import { approximate, isObject, type Json, type JsonObject, stringifyJson } from "../common/json.ts";
import { ExactNumber, numberOf } from "../common/number.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { hidden } from "../common/secrets.ts";
import { checkShape } from "../common/shape.ts";
import { inOneGo, type Pausable } from "../common/slices.ts";
import { documentLimits, planLimits } from "../limits/plan.ts";
import { blockOf, blockWithin, groupCall, nameIn, pathOf } from "./blocks.ts";
import { checkKeys } from "./check-keys.ts";
import { checkInputs } from "./inputs.ts";
import type { Block, Locate, Plan, PlanInput, PlanStep } from "./types.ts";

const name = z.string().regex(/^[A-Za-z_]\w*$/, "a name has letters, digits and _ only, and starts with no digit");
const capabilityId = z.string().regex(/^[^/\s]+\/.+$/, "a capability is written entity/name");
const stepIds = z.array(z.string());
const durationUpTo = (limitMs: number): z.ZodString =>
  z
    .string()
    .regex(durationPattern, { error: "a duration is a number and a unit (ms, s, m, h or d), such as 30s", abort: true })
    .refine(
      (text) => {
        const ms = parseDurationMs(text) ?? 0;
        return ms > 0 && ms <= limitMs;
      },
      `it must be more than 0 and at most ${formatDuration(limitMs)}`,
    );
const duration = durationUpTo(planLimits.timeoutMs);
const longDuration = durationUpTo(planLimits.waitMs);
const args = z.union([z.record(z.string(), z.unknown()), z.string()]);
const retries = z.int().min(0).max(planLimits.retries).optional().describe("Extra attempts, where a resend is safe.");

const input = z.strictObject({
  type: z
    .enum(["string", "number", "integer", "boolean", "object", "array", "file"])
    .optional()
    .describe("The type that a given value is read as."),
  currency: z
    .string()
    .regex(/^[A-Z]{3}$/, "a currency is its ISO code in capitals, such as EUR")
    .optional()
    .describe("The currency of an amount, such as EUR. Its sign is taken, and any other is asked about."),
  description: z.string().optional().describe("What the input means."),
  ask: z.string().optional().describe("The question to ask when the input is missing."),
  default: z.unknown().optional().describe("The value when none is given."),
  enum: z.array(z.unknown()).min(1).optional().describe("The only values allowed."),
  minimum: z.number().optional().describe("The least number allowed."),
  maximum: z.number().optional().describe("The greatest number allowed."),
});

const paging = z.strictObject({
  items: z
    .string()
    .optional()
    .describe("CEL that gives one page's items, such as output.items. The default is output."),
  next: z
    .record(z.string(), z.string())
    .refine((next) => Object.keys(next).length > 0, "it must name an argument")
    .optional()
    .describe("The next page's arguments, each as CEL, as in { cursor: output.next }. Without it, Link is followed."),
  max: z.int().min(1).max(planLimits.reads).optional().describe("The step fails if there are more pages than this."),
});

const undo = z.strictObject({
  call: capabilityId.describe("The capability that takes the write back, such as hr/delete."),
  with: args.optional().describe("Its arguments. Their ${{ }} also see the step's own output and args."),
  timeout: duration.optional().describe("The longest that one attempt may take, such as 30s."),
  retries,
});

const step = z.strictObject({
  call: capabilityId.optional().describe("The capability to call, such as bank/transfer."),
  description: z.string().optional().describe("What the step is for."),
  with: args
    .optional()
    .describe("The arguments: a mapping whose text may hold ${{ }}, or one ${{ }} that gives a mapping."),
  needs: stepIds.optional().describe("Steps that must complete first, as in [a, b]. A reference implies this."),
  after: stepIds.optional().describe("Steps that must end first, in any state, as in [a, b]."),
  if: z
    .union([z.string(), z.boolean()])
    .optional()
    .describe("A CEL condition. When it is false, the step and whatever needs it are canceled."),
  each: z
    .union([z.string(), z.array(z.unknown())])
    .optional()
    .describe("A list, or CEL that gives one. The step runs once for each item and index."),
  get steps(): z.ZodType {
    return body;
  },
  output: z.unknown().optional().describe("What the steps within this one give. Its text may hold ${{ }}."),
  playbook: z.string().min(1).optional().describe("A playbook to run in place of a call. Its inputs go under with."),
  get plan(): z.ZodType {
    return subPlan;
  },
  label: z.string().optional().describe("CEL that gives what reports call an item, such as item.id."),
  concurrency: z.int().min(1).max(planLimits.items).optional().describe("How many items may be at work at once."),
  pages: z
    .union([z.literal(true), paging])
    .optional()
    .describe("Reads page after page, and gives all their items. true follows the Link header."),
  until: z.string().optional().describe("A CEL condition over the result. The read is repeated until it holds."),
  every: longDuration.optional().describe("The pause between two reads of until, such as 5m."),
  undo: undo.optional().describe("The call that takes this write back if its plan or item does not complete."),
  expect: z.string().optional().describe("A CEL condition over output and text that the result must meet."),
  optional: z.boolean().optional().describe("Lets the step fail without failing the run."),
  timeout: longDuration
    .optional()
    .describe("The longest that one attempt may take, such as 30s. With until or host/event, the longest to wait."),
  idleTimeout: duration.optional().describe("The longest silence in one attempt, such as 30s. Progress resets it."),
  retries,
  retryOnError: z.boolean().optional().describe("Lets a write retry or fall back after the peer reported failure."),
  fallback: z
    .array(capabilityId)
    .max(planLimits.fallbacks)
    .optional()
    .describe("Capabilities to try in turn with the same arguments, as in [bank2/transfer]."),
});

export const planSchema = z
  .strictObject({
    $schema: z.string().optional().describe("The JSON Schema that an editor checks this file against."),
    version: z.literal(1).optional().describe("The version of the plan format."),
    name: z.string().min(1).optional().describe("The playbook's name. The default is the file's stem."),
    description: z.string().optional().describe("What the plan does. A model chooses a playbook by it."),
    phrases: z
      .array(z.string().min(1))
      .optional()
      .describe("Requests that run this plan with no model. {name} is a slot for an input."),
    author: z
      .literal("model")
      .optional()
      .describe(
        "Written by save. Its writes need approval and its literals count as a model's, until you remove this.",
      ),
    public: z.boolean().optional().describe("Lists the playbook on the Agent Card that needs no token."),
    inputs: z.record(name, input).optional().describe("Values that the caller gives, by name."),
    steps: z.record(name, step).describe("The steps, by id. Each starts as soon as those it waits for have ended."),
    output: z.unknown().optional().describe("The run's output. Its text may hold ${{ }}."),
  })
  .describe("A hostproof plan.");

const body = z
  .record(name, step)
  .optional()
  .describe("Steps to run in place of a call. With each, once for each item.");
const subPlan = planSchema.optional().describe("Written by hostproof: the playbook as it was when the run began.");

/** Copies as plain JSON. A plan from a program may be cyclic or hold anything, and may change after it is checked. */
class Copier {
  readonly #locate: Locate;
  readonly #path: (string | number)[] = [];
  #count = 0;
  hasExact = false;

  constructor(locate: Locate) {
    this.#locate = locate;
  }

  copy(value: unknown): Json {
    const path = this.#path;
    if (++this.#count > documentLimits.values) throw tooManyValues(this.#locate(path));
    if (path.length > documentLimits.depth) throw tooDeep(this.#locate(path));
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (typeof value === "number" && Number.isFinite(value)) return value;
    if (value instanceof ExactNumber || typeof value === "bigint") {
      this.hasExact = true;
      return typeof value === "bigint" ? numberOf(String(value)) : value;
    }
    if (Array.isArray(value)) return this.#list(value);
    if (Object.prototype.toString.call(value) !== "[object Object]") {
      const cause = `${path.length > 0 ? `"${path.join(".")}"` : "The plan"} is not a JSON value.`;
      const remedy = "Use only text, finite numbers, true, false, null, lists and mappings.";
      throw new ProblemError({ code: "PLAN_INVALID", cause, remedy, ...this.#locate(path) });
    }
    const object: JsonObject = {};
    for (const key of Object.keys(value as object)) {
      const item = (value as Record<string, unknown>)[key];
      if (item !== undefined) setOwn(object, key, this.#child(item, key));
    }
    return object;
  }

  /** `Array.from` is several times slower, and `map` passes over holes. */
  #list(items: unknown[]): Json[] {
    const list: Json[] = new Array(Math.min(items.length, documentLimits.values));
    for (let index = 0; index < items.length; index++) list[index] = this.#child(items[index], index);
    return list;
  }

  #child(value: unknown, key: string | number): Json {
    this.#path.push(key);
    const copied = this.copy(value);
    this.#path.pop();
    return copied;
  }
}

function checkSizeAndVersion({ version, steps }: JsonObject, locate: Locate): void {
  if (typeof version === "number" && version > 1) {
    const cause = `This plan is of version ${version}, and this hostproof reads version 1.`;
    throw new ProblemError({ code: "PLAN_VERSION", cause, remedy: "Upgrade hostproof.", ...locate(["version"]) });
  }
  if (!isObject(steps)) return;
  const count = Object.keys(steps).length;
  if (count === 0) {
    const remedy = "Add one, such as hello: { call: host/value, with: { text: Hello } }.";
    throw new ProblemError({ code: "PLAN_EMPTY", cause: "The plan has no steps.", remedy, ...locate(["steps"]) });
  }
  if (count > planLimits.steps) {
    const cause = `The plan has ${count} steps, and the limit is ${planLimits.steps}.`;
    const remedy = "Split it, or write steps that are alike as one with each.";
    throw new ProblemError({ code: "PLAN_TOO_LARGE", cause, remedy, ...locate(["steps"]) });
  }
}

/** zod passes over a key named `__proto__`, which is a valid name. */
function checkProtoEntry(schema: z.ZodType, entries: object | undefined, locate: Locate): void {
  const entry = Object.getOwnPropertyDescriptor(entries ?? {}, "__proto__");
  if (entry) checkShape(schema, entry.value, (path) => locate(["__proto__", ...path]), "plan");
}

/** What the schema cannot say of a block and those within it. */
function checkBlock(block: Block, locate: Locate, problems: Problem[] = []): Problem[] {
  const { plan, steps, owner } = block;
  const within: Locate = (path) => locate([...block.path, ...path]);
  checkProtoEntry(step, steps, (path) => within(["steps", ...path]));
  if (!owner) {
    checkProtoEntry(input, plan.inputs, (path) => within(["inputs", ...path]));
    Object.values(plan.inputs ?? {}).forEach(keepDigitsAsText);
    problems.push(...checkInputs(plan, within));
  }
  for (const id of Object.keys(steps)) {
    if (problems.length >= documentLimits.problems) break;
    const placed = { id, step: steps[id] as PlanStep, block };
    placed.step.call ??= groupCall;
    const fault = checkKeys(placed.step);
    if (fault) {
      const { code, key, clause, remedy } = fault;
      problems.push({ code, cause: `Step "${nameIn(placed)}" ${clause}.`, remedy, ...locate(pathOf(placed, key)) });
    }
    const inner = blockWithin(placed);
    if (inner) checkBlock(inner, locate, problems);
  }
  return problems;
}

/** Checks a plan's shape and inputs, and returns a copy. It also takes the Run that `--dry-run --json` prints. */
export const readPlan = (value: unknown, locate?: Locate): Plan => inOneGo(readingPlan(value, locate));

/** Pauses between the stages of a large plan only. */
export function* readingPlan(value: unknown, locate: Locate = () => ({})): Pausable<Plan> {
  if (isObject(value) && typeof value.run === "string" && isObject(value.plan)) {
    const plan = yield* readOwnPlan(value.plan, (path) => locate(["plan", ...path]));
    if (!stringifyJson([plan.inputs, plan.steps, plan.output]).includes(hidden)) return plan;
    throw new ProblemError({
      code: "PLAN_SECRET",
      cause: `This run's plan is shown with "${hidden}" where it held a secret, and would send that instead.`,
      remedy: "Put the value back, or make it an input.",
      ...locate(["plan"]),
    });
  }
  return yield* readOwnPlan(value, locate);
}

/** An account number needs no quotes in an input that is text. */
function keepDigitsAsText(input: PlanInput): void {
  if (input.type !== "string") return;
  if (input.default !== undefined) input.default = digitsOf(input.default) ?? input.default;
  if (input.enum) input.enum = input.enum.map((choice) => digitsOf(choice) ?? choice);
}

let compiledSchema: typeof planSchema | undefined;
let stepsRead = 0;

/** Compiling the schema costs as much as checking this many steps without, which one command seldom does. */
const compileAfterSteps = 1000;

function schemaFor(steps: number): typeof planSchema {
  stepsRead += steps;
  if (stepsRead > compileAfterSteps) compiledSchema ??= z.compile(planSchema);
  return compiledSchema ?? planSchema;
}

function* readOwnPlan(value: unknown, locate: Locate): Pausable<Plan> {
  const steps = isObject(value) && isObject(value.steps) ? Object.keys(value.steps).length : 0;
  const isLarge = steps > planLimits.stepsAtOnce;
  if (isLarge) yield;
  const copier = new Copier(locate);
  const json = copier.copy(value);
  if (isLarge) yield;
  if (isObject(json)) {
    for (const key of Object.keys(json)) if (key.startsWith("$schema")) delete json[key];
    checkSizeAndVersion(json, locate);
  }
  // zod takes an exact bound for a mapping.
  const shape = copier.hasExact ? approximate(json) : json;
  if (!z.validate(schemaFor(steps), shape)) checkShape(planSchema, shape, locate, "plan");
  if (isLarge) yield;
  const plan = json as unknown as Plan;
  const problems = checkBlock(blockOf(plan), locate);
  if (problems.length > 0) throw new ProblemError(problems);
  return plan;
}
