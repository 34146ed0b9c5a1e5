// What the API accepts. These schemas check requests, and the OpenAPI document is made from them.
import { z } from "zod";
import { isObject, type Json, type JsonObject, unmask } from "../../common/json.ts";
import { checkShape } from "../../common/shape.ts";
import { serverLimits } from "../../limits/server.ts";

// Checked further on, by the code that checks a plan file and its inputs.
const object = z.custom<JsonObject>(isObject, "it must be a mapping.");

const written = {
  playbook: z.string().optional().describe("The name of a playbook of the config."),
  plan: object.optional().meta({ type: "object", description: "A plan, in the format of a plan file." }),
  inputs: object.optional().meta({
    type: "object",
    description: "The plan's inputs, by name. A file is base64, or `{ name, type, base64 }`.",
  }),
};

export const startBody = z.strictObject({
  request: z.string().optional().describe("A request in words."),
  ...written,
  session: z.string().max(serverLimits.keyChars).optional().describe("Requests with the same id form one dialogue."),
  dryRun: z.boolean().optional().describe("Plan and verify, and send nothing."),
  noPlaybooks: z.boolean().optional().describe("Plan from the capabilities alone."),
  yes: z
    .boolean()
    .optional()
    .describe("Approve the writes that a model planned, but never a steered call, a repeat or a rule's."),
});

export const verifyBody = z.strictObject({
  ...written,
  source: z.string().optional().describe("A plan as the text of a YAML or JSON file."),
});

export const answerBody = z.strictObject({
  wait: z.string().describe("The id of an open wait."),
  value: z
    .unknown()
    .refine((value) => value !== undefined, "it is missing.")
    .describe(
      "An approval takes yes or no; an outcome done, not-done or unknown; a question its answer, or null to decline a form.",
    ),
  reason: z.string().optional().describe("Why. It is kept with the answer, and the requester sees it."),
});

export const answersBody = z.strictObject({
  answers: z.array(answerBody.extend({ run: z.string() })).max(serverLimits.answersAtOnce),
});

export const answersQuery = z.strictObject({
  role: z.enum(["answerer", "requester"]).default("answerer").describe("`requester`: the answers that your runs got."),
  since: z
    .union([z.iso.date(), z.iso.datetime({ offset: true })])
    .optional()
    .describe("An ISO date or time."),
  limit: z.coerce.number().int().min(1).max(serverLimits.answersAtOnce).default(serverLimits.runsListed),
  before: z
    .string()
    .regex(/^\d{1,15}\.[\w-]+\.\w+$/)
    .optional()
    .describe("The `next` of the page before."),
  format: z.enum(["json", "csv"]).default("json").describe("`csv` gives every page."),
});

export const waitsQuery = z.strictObject({
  ids: z
    .string()
    .refine(
      (ids) => ids.split(",").length <= serverLimits.waitsAtOnce,
      `it names more than ${serverLimits.waitsAtOnce}.`,
    )
    .describe("Each as RUN.WAIT, with commas between."),
});

export const settleBody = z.strictObject({
  step: z.string().describe("A step whose effect is unknown, such as pay or pay[3]."),
  outcome: z.enum(["done", "not-done"]),
});

export const eventBody = z.strictObject({
  name: z.string().describe("The kind of event. It needs the scope `event/NAME`."),
  key: z
    .unknown()
    .refine((value) => value !== undefined, "it is missing.")
    .meta({ type: ["string", "number"], description: "Which one, such as an order's id. It is compared as text." }),
  data: z.unknown().optional().describe("The output of the step that waits for it."),
});

export const emptyBody = z.strictObject({});

export const cancelBody = z.strictObject({
  step: z.string().optional().describe("Cancel only this step."),
  undo: z.boolean().optional().describe("false leaves things as they are."),
});

export const trustBody = z.strictObject({
  target: z.string().describe("An entity or a capability."),
  diff: z.string().optional().describe("The capability's diff as you read it. If it has changed, nothing is pinned."),
});

export const listQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(serverLimits.runsListedMax).default(serverLimits.runsListed),
  before: z.string().optional().describe("The `next` of the page before."),
  unfinished: z.enum(["true", "false"]).optional().describe("Only runs that have not ended."),
  status: z.string().optional().describe("Only runs with one of these statuses, with commas between."),
  playbook: z.string().optional().describe("Only runs of this playbook."),
  key: z.string().optional().describe("`NAME=VALUE`: only runs that claimed or adopted this key of a `once` rule."),
  find: z.string().optional().describe("Text, in any case, within the request, plan name, inputs or arguments."),
  since: z.string().optional().describe("Only runs that started since: `7d` ago, or an ISO date or time."),
  unknown: z.enum(["true", "false"]).optional().describe("Whether an effect of the run is unknown."),
  view: z.enum(["full", "summary"]).default("full").describe("`summary` reads no steps, so it is quicker."),
});

export const timelineQuery = z.strictObject({
  before: z.string().optional().describe("The run of the first call of the page before."),
});

export const runQuery = z.object({
  at: z.coerce.number().int().min(0).optional().describe("The run as it stood after the event with this id."),
});

export const readBody = <Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> =>
  checkShape(schema, unmask((body ?? {}) as Json), undefined, "the body");

export const readQuery = <Schema extends z.ZodType>(schema: Schema, query: object): z.output<Schema> =>
  checkShape(schema, { ...query }, undefined, "the query");
