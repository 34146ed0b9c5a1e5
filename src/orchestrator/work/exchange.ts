// One round trip to an entity or a `host/*` step, and its outcome in the kernel's words.
import { entityOf } from "../../common/capability.ts";
import { isObject, type JsonObject } from "../../common/json.ts";
import type { Call, Exchange, Outcome } from "../../communication/types.ts";
import type { Facts, News } from "../../journal/entry.ts";
import type { TaskRecord } from "../../journal/record.ts";
import type { Command, Reply, Target } from "../../kernel/vocabulary.ts";
import { passOn } from "../../policy/delegation.ts";
import { signInPrompt } from "./admission.ts";
import { problemsFrom } from "./failure.ts";
import type { Workshop } from "./workshop.ts";

export type Send = Extract<Command, { type: "send" }>;

export const returned = ({ task, attempt, exchange }: Send, reply: Reply, facts?: Facts): News => ({
  event: { type: "returned", task, attempt, exchange, reply },
  facts,
});

/** Gives its news to `hear`, since a promise of it would cost each call one more turn in the queue. */
export async function exchange(shop: Workshop, send: Send, line: Exchange, hear: (news: News) => void): Promise<void> {
  const task = shop.record.tasks[send.task] as TaskRecord;
  const target = task.spec.targets[send.target] as Target;
  const args = task.gate?.args ?? {};
  let news: News;
  try {
    if (send.exchange === "reconcile") news = await reconcile(shop, send, args, line);
    else if (target.protocol !== "host") news = newsOf(shop, send, args, await callEntity(shop, send, args, line), 0);
    else {
      const { outcome, tokens } = await performLocally(shop, send, args, line);
      news = newsOf(shop, send, args, outcome, tokens);
    }
  } catch (error) {
    news = returned(send, "unknown", { problems: problemsFrom(error) });
    await undefined; // News never comes before this function has returned.
  }
  hear(news);
}

function newsOf(shop: Workshop, send: Send, args: JsonObject, outcome: Outcome, tokens: number): News {
  const task = shop.record.tasks[send.task] as TaskRecord;
  const target = task.spec.targets[send.target] as Target;
  const used = tokens > 0 ? tokens : undefined;
  if (outcome.kind === "ok") {
    // Redacted first, so that `expect` judges what later steps will see.
    const result = shop.services.secrets.redact({ output: outcome.output, text: outcome.text });
    const problem = shop.services.evaluator.accept(shop.gateRequest(task, send.target), args, result);
    const { output, text } = result;
    const facts: Facts = { tokens: used, result: { output, text, origins: originsOf(task, target) } };
    return problem ? returned(send, "rejected", { ...facts, problems: [problem] }) : returned(send, "ok", facts);
  }
  const entity = entityOf(target.capability);
  if (outcome.kind === "question") {
    return returned(send, "question", { question: { ...outcome.question, entity }, resume: outcome.resume });
  }
  if (outcome.kind === "nothing-ran" && outcome.problem.code === "AUTH_REQUIRED") {
    const question = { prompt: signInPrompt(entity, shop.record.start.user), signIn: true, entity };
    return returned(send, "sign-in", { question, problems: [outcome.problem] });
  }
  return returned(send, outcome.kind, { tokens: used, problems: [outcome.problem] });
}

function originsOf({ gate }: TaskRecord, { capability, protocol }: Target): string[] {
  if (protocol !== "host") return [capability];
  if (capability === "host/ask") return ["user"];
  const read = Object.values(gate?.origins ?? {}).flat();
  return [...new Set(capability === "host/value" ? read : [...read, "model"])];
}

function callOf(shop: Workshop, send: Send, target: Target, args: JsonObject): Call {
  const { name, protocol } = shop.capability(target);
  const { effect } = target;
  // A function has nowhere to take an id or metadata. Its idempotency key, if any, is among the arguments.
  // The entity may have become an agent since the plan was checked, so the Registry is asked too.
  if (target.protocol === "function" && protocol === "function")
    return { name, args, effect, actionId: "", meta: undefined };
  const { start, startedAt, tasks } = shop.record;
  // A host that exports no spans passes its caller's context on as it came.
  const trace = shop.services.tracer?.context(start, send.task, send.attempt) ?? { ...start.trace };
  const actionId = shop.actionId(tasks[send.task] as TaskRecord, send.target);
  return {
    name,
    args,
    effect,
    actionId,
    meta: Object.assign(passOn(start, startedAt), trace),
    delegation: passOn(start, startedAt),
  };
}

function callEntity(shop: Workshop, send: Send, args: JsonObject, line: Exchange): Promise<Outcome> {
  const task = shop.record.tasks[send.task] as TaskRecord;
  const target = task.spec.targets[send.target] as Target;
  const connection = shop.services.registry.connection(shop.record.start.user, entityOf(target.capability));
  const call = callOf(shop, send, target, args);
  if (send.exchange === "answer") return connection.answer(call, task.resume ?? null, task.answer ?? null, line);
  if (send.exchange === "abandon") return connection.abandon(call, task.resume ?? null, line);
  if (send.exchange === "reattach") return connection.reattach(call, task.handle ?? null, line);
  return connection.invoke(call, line);
}

async function reconcile(shop: Workshop, send: Send, args: JsonObject, line: Exchange): Promise<News> {
  const { evaluator, registry } = shop.services;
  const write = (shop.record.tasks[send.task] as TaskRecord).spec.targets[send.target] as Target;
  const read: Target = { capability: write.reconcile as string, protocol: "mcp", effect: "read" };
  const capability = shop.capability(write);
  const query = evaluator.reconcileArgs(capability, args);
  if (!query.ok) return returned(send, "nothing-ran", { problems: [query.problem] });
  const connection = registry.connection(shop.record.start.user, entityOf(read.capability));
  // The read's own task, if it has one, is no handle on the write.
  const own = { cancel: line.cancel, drop: line.drop, onProgress: line.onProgress, onHandle: () => {} };
  const outcome = await connection.invoke(callOf(shop, send, read, query.value), own);
  if (outcome.kind !== "ok" || !evaluator.reconciled(capability, args, { ...outcome, files: undefined }))
    return returned(send, "unknown");
  return returned(send, "ok", { result: { output: outcome.output, text: outcome.text, origins: [read.capability] } });
}

function valueOutcome(args: JsonObject, bytesMax: number): Outcome {
  const text = JSON.stringify(args);
  if (Buffer.byteLength(text) <= bytesMax) return { kind: "ok", output: args, text };
  const cause = `The value is larger than ${bytesMax} bytes.`;
  return {
    kind: "reported",
    problem: { code: "OUTPUT_TOO_LARGE", cause, remedy: "Build less, or raise limits.outputBytes." },
  };
}

async function performLocally(
  shop: Workshop,
  send: Send,
  args: JsonObject,
  line: Exchange,
): Promise<{ outcome: Outcome; tokens: number }> {
  const task = shop.record.tasks[send.task] as TaskRecord;
  const { capability } = task.spec.targets[send.target] as Target;
  const free = (outcome: Outcome): { outcome: Outcome; tokens: number } => ({ outcome, tokens: 0 });
  if (capability === "host/value") return free(valueOutcome(args, shop.record.start.limits.outputBytes));
  if (capability !== "host/ask") {
    return shop.core.perform(shop.situation({ signal: AbortSignal.any([line.cancel, line.drop]) }), capability, args);
  }
  if (send.exchange === "answer") {
    const output = task.answer ?? null;
    return free({ kind: "ok", output, text: typeof output === "string" ? output : JSON.stringify(output) });
  }
  if (send.exchange === "abandon") {
    const problem = { code: "NOT_ANSWERED", cause: "The question was not answered.", remedy: "Run the request again." };
    return free({ kind: "reported", problem });
  }
  const question = { prompt: String(args.prompt), ...(isObject(args.schema) && { schema: args.schema }) };
  return free({ kind: "question", question, resume: null });
}
