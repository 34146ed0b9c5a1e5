// The JSON Schemas of what the API returns. A test holds real replies against them.

import type { JsonObject } from "../../common/json.ts";
import { noticeKinds } from "../../journal/notices.ts";
import { lifecycle } from "../../kernel/lifecycle.ts";

export const ref = (name: string): JsonObject => ({ $ref: `#/components/schemas/${name}` });
export const list = (items: JsonObject): JsonObject => ({ type: "array", items });
export const text = (description?: string): JsonObject => ({ type: "string", ...(description && { description }) });

/** A name that ends in `?` is optional. */
export const record = (fields: Record<string, JsonObject>): JsonObject => ({
  type: "object",
  required: Object.keys(fields).filter((name) => !name.endsWith("?")),
  properties: Object.fromEntries(Object.entries(fields).map(([name, schema]) => [name.replace("?", ""), schema])),
});

const mapOf = (additionalProperties: JsonObject): JsonObject => ({ type: "object", additionalProperties });
const oneOf = (...words: string[]): JsonObject => ({ type: "string", enum: words });
const object = { type: "object" };
const flag = { type: "boolean" };
const integer = { type: "integer" };
const time = { type: "string", format: "date-time" };
const names = list(text());
const problems = list(ref("Problem"));
const standing = oneOf("valid", "quarantined", "unreachable", "disabled", "unchecked");
const effect = oneOf("read", "idempotent", "write");

const runHead = { run: text(), user: text(), status: ref("Status"), started: time, "dryRun?": flag };

const earlier = record({
  run: text(),
  step: text(),
  effect: oneOf("none", "done", "unknown"),
  at: time,
  "result?": text(),
});

const wait = {
  id: text(),
  kind: oneOf("approval", "question", "outcome", "key", "timer", "event"),
  "label?": text("What the plan calls the item that its step lies within."),
  "event?": record({ name: text(), key: text() }),
  prompt: text(),
  "purpose?": text("What the call is for."),
  "sent?": time,
  "ifNotDone?": oneOf("resend", "fallback", "fail"),
  expires: time,
  "step?": text(),
  "call?": text(),
  "args?": object,
  "origins?": mapOf(names),
  "schema?": { ...object, description: "What the answer to a question must fit." },
  "basis?": oneOf("model", "steered", "rule", "repeat"),
  "evidence?": list(
    record({
      "argument?": text("A dotted path. Absent: the text decided whether the call is made."),
      from: text("The capability that gave the text, or request."),
      excerpt: text(),
      found: { ...flag, description: "The value stands in the excerpt." },
      "usedBefore?": { ...flag, description: "For a target: this user has sent to it before." },
    }),
  ),
  "diff?": text("What an edit would change, as the hunks of a unified diff."),
  "earlier?": { ...earlier, description: "The other call that it would repeat, waits for, or asks about." },
  "skippable?": { ...flag, description: "The answer skip takes the earlier result." },
  "items?": list(record({ id: text(), step: text(), "label?": text(), "args?": object, "earlier?": earlier })),
  "by?": { ...names, description: "Who may give the approval." },
  "notRequester?": flag,
  "live?": flag,
  "signIn?": text("The entity to sign in to before answering."),
  "trust?": text("The changed capability to trust before answering."),
};

const inboxItem = {
  ...wait,
  run: text(),
  user: text("Who started the run."),
  "title?": text(),
  answerable: flag,
  opened: time,
};

const answer = { wait: text(), "step?": text(), by: text(), at: time, value: {}, "reason?": text(), "blanket?": flag };

const result = {
  ...oneOf("waiting", "running", "done", "not-sent", "not-done", "unknown"),
  description: "What became of the call.",
};

export const schemas: Record<string, JsonObject> = {
  Status: oneOf("running", "waiting", "completed", "failed", "canceled", "declined"),
  State: oneOf(...Object.keys(lifecycle)),
  Problem: record({
    code: text("Stable."),
    cause: text(),
    remedy: text(),
    "step?": text(),
    "file?": text(),
    "line?": integer,
    "column?": integer,
    "trace?": list(ref("Scene")),
  }),
  Scene: record({ text: text(), "plain?": text(), "step?": text(), "state?": text() }),
  Wait: record(wait),
  InboxItem: record(inboxItem),
  Answer: record(answer),
  WaitReport: record({
    ...inboxItem,
    status: oneOf("open", "answered", "expired", "withdrawn"),
    "answer?": ref("Answer"),
    "result?": result,
  }),
  AnswerReport: record({
    ...answer,
    run: text(),
    user: text("Who started the run."),
    kind: wait.kind,
    prompt: text(),
    "call?": text(),
    "purpose?": text(),
    "args?": object,
    "result?": result,
  }),
  AnswerResult: record({ run: text(), wait: text(), ok: flag, "problems?": problems }),
  Dialogue: record({
    turns: list(
      record({
        run: text(),
        status: ref("Status"),
        started: time,
        "request?": text(),
        "dryRun?": flag,
        "response?": text(),
        "summary?": text(),
      }),
    ),
    earlier: integer,
  }),
  Timeline: record({
    session: text(),
    user: text(),
    total: integer,
    earlier: integer,
    calls: list(
      record({
        run: text(),
        status: ref("Status"),
        started: time,
        call: text(),
        "args?": object,
        "origins?": object,
        effect: oneOf("none", "done", "unknown"),
        "reason?": text(),
      }),
    ),
  }),
  File: record({ name: text(), type: text("A media type."), size: integer, hash: text("SHA-256, in hex.") }),
  Step: record({
    call: text(),
    state: ref("State"),
    history: list(ref("State")),
    "adopted?": text("The run whose result it took."),
    attempts: integer,
    effect: oneOf("none", "done", "unknown"),
    needs: names,
    after: names,
    output: {},
    "args?": object,
    "origins?": mapOf(names),
    "files?": list(ref("File")),
    "http?": record({ status: integer, headers: mapOf(text()) }),
    "omitted?": { ...list(oneOf("args", "output")), description: "Too large for this document. Read the step alone." },
    "reason?": text(),
    "code?": text(),
    "items?": { ...list(ref("Step")), description: "One for each item of an each step, or each read of a series." },
    "counts?": record({ total: integer, completed: integer, failed: integer, skipped: integer, waiting: integer }),
    "label?": text("What the plan calls this item."),
    "series?": oneOf("pages", "until"),
    "steps?": { ...mapOf(ref("Step")), description: "The steps of its body or sub-plan." },
    "playbook?": text(),
  }),
  Run: record({
    ...runHead,
    "request?": text(),
    "session?": text(),
    "gateway?": { type: "boolean", description: "It is one call of an outside agent." },
    "trigger?": text(),
    "retryOf?": text("The run that this one retries."),
    "undoneBy?": text("The run that takes back its writes."),
    "undoOf?": text("The run that this one undoes."),
    "erased?": { type: "boolean", description: "Its request, inputs, arguments and results were erased." },
    "retriedBy?": text("The run that retries this one."),
    "response?": text(),
    "summary?": text("What was done, what was not, and what is unknown. Never worded by a model."),
    "output?": {},
    "omitted?": { ...list(oneOf("output")), description: "The output was too large for this document." },
    "plan?": object,
    "plannedBy?": oneOf("model", "playbook", "caller"),
    "planner?": text(),
    "inputs?": object,
    steps: mapOf(ref("Step")),
    waiting: list(ref("Wait")),
    answers: list(ref("Answer")),
    "canceling?": flag,
    properties: list(
      record({ id: text(), verdict: oneOf("holds", "violated", "pending", "not-exercised"), "step?": text() }),
    ),
    problems,
    tokens: integer,
    head: text("The hash of the journal's last entry."),
  }),
  RunSummary: record({ ...runHead, title: text(), "playbook?": text(), "unknown?": { type: "boolean" } }),
  RunEvent: record({
    seq: integer,
    at: time,
    type: text(),
    text: text("For people. Its wording may change."),
    "step?": text(),
    moves: list(record({ step: text(), state: ref("State") })),
    parts: list(record({ step: text(), plan: integer, text: text() })),
    "waits?": list(ref("Wait")),
    "status?": ref("Status"),
  }),
  Outline: list(record({ id: text(), call: text(), needs: names, after: names })),
  Playbook: record({ name: text(), "description?": text(), phrases: names, inputs: object, steps: ref("Outline") }),
  Report: record({
    holds: flag,
    states: integer,
    properties: list(
      record({
        id: text(),
        formula: text(),
        verdict: oneOf("holds", "violated", "possible", "not-exercised", "inconclusive"),
        "step?": text(),
        "plan?": text(),
        "amended?": flag,
        "vacuous?": flag,
        "explanation?": text(),
        "counterexample?": record({ events: list(ref("Scene")), "states?": list({}), "loopStart?": integer }),
      }),
    ),
    problems,
    explored: { ...list(object), description: "What was explored whole." },
    composed: { ...names, description: "What follows from that by an argument." },
    assumed: names,
    plan: object,
    steps: ref("Outline"),
  }),
  Registry: record({
    entities: list(record({ name: text(), protocol: text(), status: standing, problems })),
    capabilities: list(
      record({ id: text(), effect, status: standing, description: text(), "problems?": problems, "diff?": text() }),
    ),
  }),
  Firing: record({
    at: time,
    status: oneOf("started", "delivered", "skipped", "failed"),
    "run?": text(),
    "by?": text("Who asked for it out of turn."),
    "count?": { ...integer, description: "How many were skipped together." },
    "problem?": ref("Problem"),
  }),
  Trigger: record({
    name: text(),
    kind: oneOf("schedule", "webhook"),
    user: text(),
    firings: list(ref("Firing")),
    runnable: flag,
    "description?": text(),
    "cron?": text(),
    "timezone?": text(),
    "path?": text(),
    "playbook?": text(),
    "event?": text(),
    "next?": time,
    "last?": ref("Firing"),
  }),
  Receipt: record({ status: oneOf("started", "delivered", "repeated", "ignored"), "run?": text() }),
  UndeliveredNotice: record({
    to: text(),
    kind: oneOf(...noticeKinds),
    at: time,
    text: text(),
    tries: integer,
    "id?": text(),
    "run?": text(),
    "trigger?": text(),
    "next?": time,
    "problem?": ref("Problem"),
  }),
  Identity: record({
    "groups?": names,
    "signedIn?": flag,
    user: text(),
    "scopes?": names,
    host: text(),
    version: text(),
    model: flag,
  }),
};
