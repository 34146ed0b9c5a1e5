import { z } from "zod";
import type { JsonObject } from "../../common/json.ts";
import { serverLimits } from "../../limits/server.ts";
import { version } from "../package.ts";
import {
  answerBody,
  answersBody,
  answersQuery,
  cancelBody,
  eventBody,
  listQuery,
  runQuery,
  settleBody,
  startBody,
  timelineQuery,
  trustBody,
  verifyBody,
  waitsQuery,
} from "./requests.ts";
import { list, record, ref, schemas, text } from "./schemas.ts";

function schemaOf(shape: z.ZodType): JsonObject {
  const { $schema: _, ...schema } = z.toJSONSchema(shape, { io: "input", unrepresentable: "any" });
  return schema as JsonObject;
}

const reply = (description: string, schema: JsonObject, type = "application/json"): JsonObject => ({
  description,
  content: { [type]: { schema } },
});

const body = (shape: z.ZodType, required = true): JsonObject => ({
  requestBody: { required, content: { "application/json": { schema: schemaOf(shape) } } },
});

const query = (shape: z.ZodType): JsonObject[] =>
  Object.entries(schemaOf(shape).properties as JsonObject).map(([name, schema]) => ({ name, in: "query", schema }));

const header = (name: string, description: string): JsonObject => ({ name, in: "header", description, schema: text() });

const inPath = (name: string): JsonObject => ({ name, in: "path", required: true, schema: text() });

const runId = inPath("id");

function operation(operationId: string, summary: string, responses: JsonObject, rest: JsonObject = {}): JsonObject {
  const refusal = { $ref: "#/components/responses/Refusal" };
  return { operationId, summary, ...rest, responses: { ...responses, default: refusal } };
}

const run = (description: string): JsonObject => reply(description, ref("Run"));

const paths = (): JsonObject => ({
  "/api/runs": {
    post: operation(
      "startRun",
      "Start a run from a request, a playbook or a plan",
      { 202: run("The request is on disk."), 200: run("The run that this Idempotency-Key started earlier.") },
      {
        ...body(startBody),
        parameters: [
          header("Idempotency-Key", `Starts one run for good. At most ${serverLimits.keyChars} characters.`),
        ],
      },
    ),
    get: operation(
      "listRuns",
      "List your runs, newest first",
      {
        200: reply(
          "A page.",
          record({
            runs: list({ anyOf: [ref("Run"), ref("RunSummary")] }),
            "next?": text("The `before` of the next page."),
          }),
        ),
      },
      { parameters: query(listQuery) },
    ),
  },
  "/api/runs/{id}": {
    get: operation("getRun", "Read a run", { 200: run("The run.") }, { parameters: [runId, ...query(runQuery)] }),
  },
  "/api/runs/{id}/events": {
    get: operation(
      "followRun",
      "Follow a run's journal as server-sent events",
      {
        200: reply("Each message is a RunEvent, and its id is its `seq`.", text(), "text/event-stream"),
        204: { description: "The run has ended, and nothing follows Last-Event-ID." },
      },
      { parameters: [runId, header("Last-Event-ID", "Send only the events after this one.")] },
    ),
  },
  "/api/runs/{id}/steps/{step}": {
    get: operation(
      "getStep",
      "Read one step, or an item such as files[2], with its arguments and output whole",
      { 200: reply("The step.", ref("Step")) },
      { parameters: [runId, inPath("step")] },
    ),
  },
  "/api/runs/{id}/files/{hash}": {
    get: operation(
      "getFile",
      "Download one of a run's files, by the `hash` of its value",
      { 200: reply("Its bytes, whatever its type.", { type: "string", format: "binary" }, "application/octet-stream") },
      { parameters: [runId, inPath("hash")] },
    ),
  },
  "/api/runs/{id}/outline": {
    get: operation(
      "outlineRun",
      "Read the graph of a run's plan, whether or not it ran",
      { 200: reply("Its steps and edges.", record({ steps: ref("Outline") })) },
      { parameters: [runId] },
    ),
  },
  "/api/runs/{id}/answers": {
    post: operation(
      "answerRun",
      "Answer an approval, a question or a write in doubt",
      { 200: run("The answer is on disk.") },
      { ...body(answerBody), parameters: [runId] },
    ),
  },
  "/api/runs/{id}/settle": {
    post: operation(
      "settleStep",
      "Say what became of an unknown effect, after its run has ended",
      { 200: run("The step's effect is now known.") },
      { ...body(settleBody), parameters: [runId] },
    ),
  },
  "/api/runs/{id}/retry": {
    post: operation(
      "retryRun",
      "Start a linked run that adopts what this one completed, and does the rest",
      { 202: run("The linked run, which is on disk.") },
      { parameters: [runId] },
    ),
  },
  "/api/runs/{id}/execute": {
    post: operation(
      "executeRun",
      "Start a linked run of just the plan that this dry run made",
      { 202: run("The linked run, which is on disk.") },
      { parameters: [runId] },
    ),
  },
  "/api/runs/{id}/cancel": {
    post: operation(
      "cancelRun",
      "Cancel a run, or one of its steps",
      { 200: run("The cancel is on disk. Calls in flight may take longer to settle.") },
      { ...body(cancelBody, false), parameters: [runId] },
    ),
  },
  "/api/runs/{id}/dialogue": {
    get: operation(
      "getDialogue",
      "Read the last requests of the dialogue that a run is part of",
      { 200: reply("Oldest first.", ref("Dialogue")) },
      { parameters: [runId] },
    ),
  },
  "/api/runs/{id}/timeline": {
    get: operation(
      "getTimeline",
      "Read the last calls of the gateway's session that a run is part of",
      { 200: reply("Oldest first.", ref("Timeline")) },
      { parameters: [runId, ...query(timelineQuery)] },
    ),
  },
  "/api/events": {
    post: operation(
      "sendEvent",
      "Deliver an event to the runs that wait for it. A second delivery under one Idempotency-Key changes nothing",
      {
        202: reply(
          "The event is on disk. `kept`: no run waits for it yet.",
          record({ status: { type: "string", enum: ["delivered", "kept", "repeated"] } }),
        ),
      },
      body(eventBody),
    ),
  },
  "/api/answers": {
    post: operation(
      "answerMany",
      "Answer many waits, of any runs. Each is taken or refused by itself",
      { 200: reply("A result for each, in order.", record({ results: list(ref("AnswerResult")) })) },
      body(answersBody),
    ),
    get: operation(
      "listAnswers",
      "List the answers that you gave or got, with what became of each call, as JSON or CSV",
      { 200: reply("Newest first.", record({ answers: list(ref("AnswerReport")), "next?": text() })) },
      { parameters: query(answersQuery) },
    ),
  },
  "/api/waits": {
    get: operation(
      "getWaits",
      "Read waits, open or ended, that are yours to answer or of your runs",
      { 200: reply("Any other is left out.", record({ waits: list(ref("WaitReport")) })) },
      { parameters: query(waitsQuery) },
    ),
  },
  "/api/inbox": {
    get: operation("listWaits", "List the waits of your runs, and the approvals addressed to you", {
      200: reply("Those of the newest run first.", record({ waiting: list(ref("InboxItem")) })),
    }),
  },
  "/api/playbooks": {
    get: operation("listPlaybooks", "List the playbooks within your scopes", {
      200: reply("The playbooks.", record({ playbooks: list(ref("Playbook")) })),
    }),
  },
  "/api/triggers": {
    get: operation("listTriggers", "List the triggers that act as you, or that your scopes name as trigger/NAME", {
      200: reply("In the order of the config.", record({ triggers: list(ref("Trigger")) })),
    }),
  },
  "/api/triggers/{name}/run": {
    post: operation(
      "runTrigger",
      "Fire a schedule now, as the trigger's user",
      { 202: reply("Its run is on disk.", ref("Firing")) },
      { parameters: [inPath("name")] },
    ),
  },
  "/api/notices": {
    get: operation("listNotices", "List the notices of your runs that have not been delivered", {
      200: reply("Newest first.", record({ notices: list(ref("UndeliveredNotice")) })),
    }),
  },
  "/hooks/{name}": {
    post: operation(
      "deliverWebhook",
      "Deliver a webhook, signed as its trigger says",
      {
        202: reply("Its run or event is on disk.", ref("Receipt")),
        200: reply("Its key had come before, or the trigger is not for it.", ref("Receipt")),
      },
      { parameters: [inPath("name")], security: [], requestBody: { content: { "application/json": { schema: {} } } } },
    ),
  },
  "/api/verify": {
    post: operation(
      "verifyPlan",
      "Check a plan against the properties and the policy, and send nothing",
      { 200: reply("The verdicts.", ref("Report")) },
      body(verifyBody),
    ),
  },
  "/api/registry": {
    get: operation("listRegistry", "List the entities and capabilities within your scopes", {
      200: reply("As they are now.", ref("Registry")),
    }),
  },
  "/api/registry/trust": {
    post: operation(
      "trust",
      "Pin what an entity or capability offers now (the local user only)",
      { 200: reply("What changed.", record({ trusted: list(record({ id: text(), diff: text() })) })) },
      body(trustBody),
    ),
  },
  "/api/me": {
    get: operation("getIdentity", "Say whose token this is", { 200: reply("The caller.", ref("Identity")) }),
  },
  "/metrics": {
    get: operation("getMetrics", "Read Prometheus metrics", { 200: reply("The text format.", text(), "text/plain") }),
  },
  "/healthz": {
    get: operation(
      "getHealth",
      "Say whether the server takes work",
      { 200: reply("It does.", record({ status: text() })), 503: reply("It drains, or its store fails.", {}) },
      { security: [] },
    ),
  },
});

export const openApiDocument = (url: string): JsonObject => ({
  openapi: "3.1.0",
  info: {
    title: "hostproof",
    version,
    description: "Start, follow, answer and cancel runs. Later releases may add fields to any reply.",
  },
  servers: [{ url }],
  security: [{ bearer: [] }],
  paths: paths(),
  components: {
    schemas,
    securitySchemes: { bearer: { type: "http", scheme: "bearer" } },
    responses: { Refusal: reply("Why it was refused.", record({ problems: list(ref("Problem")) })) },
  },
});
