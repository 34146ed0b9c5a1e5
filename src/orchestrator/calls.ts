// One round trip to an entity or a `host/*` step, and its outcome in the kernel's words.

import { entityOf } from "../common/capability.ts";
import { type FileBytes, fileValuesIn } from "../common/file.ts";
import { isObject, type JsonObject, stringifyJson, textOf } from "../common/json.ts";
import { type Problem, problemsFrom } from "../common/problem.ts";
import { failure } from "../communication/failure.ts";
import type { Call, Exchange, Outcome, Success } from "../communication/types.ts";
import type { Spent } from "../core/types.ts";
import type { Facts, Result } from "../journal/entry.ts";
import { type TaskRecord, withClaimedKey } from "../journal/record.ts";
import type { Command, Reply, Target } from "../kernel/vocabulary.ts";
import type { CallResult, Origin } from "../plan/types.ts";
import { passOn } from "../policy/delegation.ts";
import { originsOfResult } from "../policy/steering.ts";
import type { Input, RunContext } from "./context.ts";
import { areApproved, overLimit } from "./gate.ts";
import { signInPrompt } from "./planning.ts";
import { linksTo } from "./series.ts";
import { loadFile } from "./values.ts";

export type Send = Extract<Command, { type: "send" }>;

/** Made once, as the default reason costs a stack trace each time. */
const droppedReason = new DOMException("The host no longer waits for this reply.", "AbortError");

/** Hears what a peer says before its outcome. */
export interface CallListener {
  push(input: Input): void;
  progress(task: number, progress: { message?: string; fraction?: number }): void;
}

/** An exchange, from the kernel's decision to send it until its outcome. Its signals are made only if they are read. */
export class OpenCall implements Exchange {
  readonly send: Send;
  /** Why it must not leave, if that became known before it did. */
  withheld?: Problem;
  /** Its own deadline is why it is asked to stop. */
  timedOut = false;
  dropped = false;
  readonly #listener: CallListener;
  #cancel?: AbortController;
  #drop?: AbortController;
  #onDrop?: () => void;

  constructor(send: Send, listener: CallListener) {
    this.send = send;
    this.#listener = listener;
  }

  get cancel(): AbortSignal {
    this.#cancel ??= new AbortController();
    return this.#cancel.signal;
  }

  get drop(): AbortSignal {
    this.#drop ??= new AbortController();
    return this.#drop.signal;
  }

  askToStop(reason?: unknown): void {
    this.#cancel ??= new AbortController();
    this.#cancel.abort(reason);
  }

  stopListening(): void {
    this.dropped = true;
    this.#drop ??= new AbortController();
    this.#drop.abort(droppedReason);
    this.#onDrop?.();
  }

  whenDropped(listener: () => void): void {
    this.#onDrop = listener;
  }

  get onHandle(): Exchange["onHandle"] {
    const { task, attempt } = this.send;
    return (handle) => this.#listener.push({ event: { type: "handled", task, attempt }, facts: { handle } });
  }

  get onProgress(): Exchange["onProgress"] {
    return (progress) => this.#listener.progress(this.send.task, progress);
  }
}

export const startsEffect = ({ exchange }: Send): boolean =>
  exchange === "call" || exchange === "repeat" || exchange === "resend";

const returned = ({ task, attempt, exchange }: Send, reply: Reply, facts?: Facts): Input => ({
  event: { type: "returned", task, attempt, exchange, reply },
  facts,
});

const notApproved: Problem = {
  code: "ARGUMENTS_CHANGED",
  cause: "It was not sent: its stored arguments are not those that the plan gave.",
  remedy:
    "If an earlier release began this run and hid a secret in them, ask for the steps that are left, and no others.",
};

/** The arguments, and the bytes of the files among them. */
interface Payload {
  args: JsonObject;
  files?: FileBytes;
}

/** A promise only if the store has to be read. */
function payloadOf(context: RunContext, { gate }: TaskRecord): Payload | Promise<Payload> {
  if (!gate?.large && context.record.files.size === 0) return { args: gate?.args ?? {} };
  const { values, record, services } = context;
  const load = async (): Promise<Payload> => {
    const { args = {} }: { args?: JsonObject } = gate?.large ? await values.load(gate.large) : (gate ?? {});
    const files = new Map<string, Uint8Array>();
    for (const { hash } of fileValuesIn(args))
      if (record.files.has(hash) && !files.has(hash)) files.set(hash, await loadFile(services, record.start.run, hash));
    return { args, files: files.size > 0 ? files : undefined };
  };
  return load();
}

/** Never rejects. Nothing if the host stopped listening before the call left. */
export async function sendCall(context: RunContext, open: OpenCall): Promise<Input | undefined> {
  const { send } = open;
  const task = context.record.tasks[send.task] as TaskRecord;
  let mayHaveLeft = false;
  try {
    const loading = payloadOf(context, task);
    const loaded = loading instanceof Promise ? await loading : loading;
    if (open.dropped) return undefined;
    const isChanged = send.args !== null && !areApproved(context, loaded.args, send.args);
    const withheld = open.withheld ?? (isChanged ? notApproved : send.exchange === "call" && overLimit(context.record));
    if (withheld) return returned(send, "nothing-ran", { problems: [withheld] });

    mayHaveLeft = true;
    const payload = task.claim ? { ...loaded, args: withClaimedKey(task, loaded.args) } : loaded;
    if (send.exchange === "reconcile") return await reconcile(context, task, payload.args, open);
    const isLocal = task.spec.targets[send.target]?.protocol === "host";
    const { outcome, tokens, usage }: { outcome: Outcome } & Spent = isLocal
      ? await performLocally(context, task, payload.args, open)
      : { outcome: await callEntity(context, task, payload, open), tokens: 0 };
    const judged = context.evaluate(() => inputOf(context, task, send, payload.args, outcome));
    const input = judged instanceof Promise ? await judged : judged;
    if ("reply" in outcome) input.facts = { ...input.facts, reply: outcome.reply };
    return tokens > 0 ? { ...input, facts: { ...input.facts, tokens, usage } } : input;
  } catch (error) {
    return returned(send, mayHaveLeft ? "unknown" : "nothing-ran", { problems: problemsFrom(error) });
  }
}

const callResultOf = ({ output, text, files, http }: Success): CallResult => ({
  output,
  text,
  files: files?.length ? files.map(({ file }) => file) : undefined,
  http,
});

function resultFact({ output, text, files, http }: CallResult, origins: string[]): Result {
  return { output, text: text === output ? undefined : text, files, http, origins };
}

function inputOf(context: RunContext, task: TaskRecord, send: Send, args: JsonObject, outcome: Outcome): Input {
  const target = task.spec.targets[send.target] as Target;
  if (outcome.kind === "ok") {
    const result = callResultOf(outcome);
    const problem = context.services.evaluator.accept(context.gateRequest(task, send.target), args, result);
    if (problem?.code === "CALL_REFUSED")
      return returned(send, failure("refused", problem, { words: outcome.text }).kind, { problems: [problem] });
    const facts: Facts = { result: resultFact(result, originsOf(context, task, target)) };
    if (problem) facts.problems = [problem];
    return { event: returned(send, problem ? "rejected" : "ok").event, facts, attachments: outcome.files };
  }
  const entity = entityOf(target.capability);
  if (outcome.kind === "question")
    return returned(send, "question", { question: { ...outcome.question, entity }, resume: outcome.resume });
  if (outcome.kind === "nothing-ran" && outcome.problem.code === "AUTH_REQUIRED") {
    const question = { prompt: signInPrompt(entity, context.record.start.user), signIn: true, entity };
    return returned(send, "sign-in", { question, problems: [outcome.problem] });
  }
  const retryAfterMs = "retryAfterMs" in outcome ? outcome.retryAfterMs : undefined;
  return returned(send, outcome.kind, { problems: [outcome.problem], retryAfterMs });
}

function originsOf({ values }: RunContext, { gate }: TaskRecord, target: Target): Origin[] {
  const given = target.protocol === "host" ? (gate?.origins ?? (gate && values.fill(gate).origins)) : undefined;
  return originsOfResult(target.capability, given ?? {}, gate?.steering);
}

function callOf(context: RunContext, send: Send, target: Target, { args, files }: Payload): Call {
  const { name, protocol, idempotencyHeader, base64Args } = context.capability(target);
  const { effect, keyed } = target;
  const { start, startedAt, tasks } = context.record;
  const task = tasks[send.task] as TaskRecord;
  const caller = { run: start.run, step: task.spec.id, user: start.user };
  const actionId = context.actionId(task, send.target);
  // A function has nowhere to take metadata.
  // The entity may have become an agent since the plan was checked, so the Registry is asked too.
  if (target.protocol === "function" && protocol === "function")
    return { name, args, effect, actionId, caller, files, keyed };
  // A host that exports no spans passes its caller's context on as it came.
  const meta = context.services.tracer?.context(start, send.task, send.attempt) ?? { ...start.trace };
  return {
    name,
    args,
    effect,
    actionId,
    caller,
    files,
    base64Args,
    keyed,
    idempotencyHeader,
    links: send.exchange === "reconcile" ? undefined : linksTo(tasks[send.task] as TaskRecord),
    meta,
    delegation: passOn(start, startedAt),
    ...(start.gateway && send.exchange !== "reconcile" && { relayed: true }),
  };
}

function callEntity(context: RunContext, task: TaskRecord, payload: Payload, open: OpenCall): Promise<Outcome> {
  const { send } = open;
  const target = task.spec.targets[send.target] as Target;
  const connection = context.services.registry.connection(context.record.start.user, entityOf(target.capability));
  const call = callOf(context, send, target, payload);
  if (send.exchange === "answer") return connection.answer(call, task.resume ?? null, task.answer ?? null, open);
  if (send.exchange === "abandon") return connection.abandon(call, task.resume ?? null, open);
  if (send.exchange === "reattach") return connection.reattach(call, task.handle ?? null, open);
  return connection.invoke(call, open);
}

async function reconcile(context: RunContext, task: TaskRecord, args: JsonObject, open: OpenCall): Promise<Input> {
  const { evaluator, registry } = context.services;
  const { send } = open;
  const write = task.spec.targets[send.target] as Target;
  const read: Target = { capability: write.reconcile as string, protocol: "mcp", effect: "read" };
  const capability = context.capability(write);
  const query = evaluator.reconcileArgs(capability, args);
  if (!query.ok) return returned(send, "nothing-ran", { problems: [query.problem] });
  const connection = registry.connection(context.record.start.user, entityOf(read.capability));
  // The read's own task, if it has one, is no handle on the write.
  const own = { cancel: open.cancel, drop: open.drop, onProgress: open.onProgress, onHandle: () => {} };
  const outcome = await connection.invoke(callOf(context, send, read, { args: query.value }), own);
  if (outcome.kind !== "ok" || !evaluator.reconciled(capability, args, callResultOf(outcome)))
    return returned(send, "unknown");
  const result = resultFact(callResultOf(outcome), originsOf(context, task, read));
  return { ...returned(send, "ok", { result }), attachments: outcome.files };
}

function valueOutcome(args: JsonObject, bytesMax: number): Outcome {
  const text = stringifyJson(args);
  if (Buffer.byteLength(text) <= bytesMax) return { kind: "ok", output: args, text };
  const cause = `The value is larger than ${bytesMax} bytes.`;
  return failure("refused", { code: "OUTPUT_TOO_LARGE", cause, remedy: "Build less, or raise limits.outputBytes." });
}

/** The `host/*` steps. */
async function performLocally(
  context: RunContext,
  task: TaskRecord,
  args: JsonObject,
  open: OpenCall,
): Promise<{ outcome: Outcome } & Spent> {
  const { send } = open;
  const { capability } = task.spec.targets[send.target] as Target;
  const free = (outcome: Outcome): { outcome: Outcome; tokens: number } => ({ outcome, tokens: 0 });
  if (capability === "host/value") return free(valueOutcome(args, context.record.start.limits.outputBytes));
  if (capability !== "host/ask") {
    const signal = AbortSignal.any([open.cancel, open.drop]);
    return context.core.perform(
      context.situation(() => signal),
      capability,
      args,
    );
  }
  if (send.exchange === "answer") {
    const output = task.answer ?? null;
    return free({ kind: "ok", output, text: textOf(output) });
  }
  if (send.exchange === "abandon") {
    const remedy = "Answer it sooner, or give the step a longer timeout.";
    return free(failure("refused", { code: "NOT_ANSWERED", cause: "The question was not answered.", remedy }));
  }
  const question = { prompt: String(args.prompt), ...(isObject(args.schema) && { schema: args.schema }) };
  return free({ kind: "question", question, resume: null });
}
