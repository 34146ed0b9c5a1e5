import { isObject, type JsonObject } from "../../common/json.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { failure } from "../failure.ts";
import { withEffect } from "../host-effect.ts";
import { tooLarge } from "../output.ts";
import type { Call, Outcome } from "../types.ts";
import type { McpClient } from "./client.ts";
import type { CallExchange } from "./pending-call.ts";
import { checkFirst, dropped, failed, inDoubt, problemOf, quote } from "./problems.ts";
import { begun, outcomeOf } from "./result.ts";
import { nextQuestion, roundOf } from "./rounds.ts";
import type { RequestOptions } from "./rpc.ts";
import { onAbort, pause } from "./waits.ts";
import { errorOf, type RpcReply } from "./wire.ts";

/**
 * Follows a task of either era to its end, or to its next question. `responses` answer its last one. The SDK's tasks
 * extension needs its Client, and knows only the newer era.
 */
export async function followTask(
  client: McpClient,
  call: Call,
  id: string,
  exchange: CallExchange,
  responses?: JsonObject,
): Promise<Outcome> {
  const done = new AbortController();
  const unlink = onAbort(exchange.drop, () => done.abort());
  try {
    return await new TaskFollower(client, call, id, exchange, done.signal, responses).follow();
  } finally {
    unlink();
    done.abort();
  }
}

/** The error of a failed task. In the older era `result` is the reply to `tasks/result`, which repeats the call's. */
function whyFailed({ error, statusMessage }: JsonObject, result: RpcReply): RpcReply {
  if (isObject(error)) return errorOf(error);
  const said = [error, statusMessage].filter((words) => typeof words === "string");
  if (result.kind === "error") return { ...result, message: [...new Set([...said, result.message])].join(": ") };
  if (result.kind === "result" && Object(result.result).isError === true) return result;
  return { kind: "error", message: said.join(": ") };
}

class TaskFollower {
  readonly #client: McpClient;
  readonly #call: Call;
  readonly #taskId: string;
  readonly #exchange: CallExchange;
  readonly #signal: AbortSignal;
  /** A task may still show a question for a while after it was answered. */
  readonly #answered = new Set<string>();
  #responses: JsonObject | undefined;
  #modern = false;
  #unanswerable = false;
  #canceled = false;
  /** The older era's `tasks/result`, which waits for the end and carries the task's questions meanwhile. */
  #result: Promise<RpcReply> | undefined;

  constructor(
    client: McpClient,
    call: Call,
    taskId: string,
    exchange: CallExchange,
    signal: AbortSignal,
    responses?: JsonObject,
  ) {
    this.#client = client;
    this.#call = call;
    this.#taskId = taskId;
    this.#exchange = exchange;
    this.#signal = signal;
    this.#responses = responses;
  }

  async follow(): Promise<Outcome> {
    const { entity } = this.#client.context;
    let [failures, delayMs] = [0, mcpLimits.pollMinMs as number];
    while (!this.#signal.aborted) {
      const canceling = this.#exchange.cancel.aborted;
      const reply = (await this.#tell()) ?? (await this.#request("tasks/get"));
      // Only a result makes a task that large.
      if (reply.kind === "oversized") return tooLarge(this.#call.name, this.#client.context);
      const task = reply.kind === "result" && isObject(reply.result) ? reply.result : {};
      if (typeof task.status === "string") {
        const outcome = await this.#read(task);
        if (outcome) return withEffect(begun(outcome), task._meta);
        failures = 0;
        this.#exchange.onProgress(typeof task.statusMessage === "string" ? { message: quote(task.statusMessage) } : {});
      } else if (reply.kind === "nothing-ran" && reply.status === 429) {
        // The server is there, and the task goes on.
        await pause(Math.min(reply.retryAfterMs ?? mcpLimits.pollDefaultMs, mcpLimits.throttleMaxMs), this.#signal);
      } else {
        const problem = problemOf(entity, "tasks/get", reply);
        const final = reply.kind === "error" && reply.code !== -32603;
        if (problem.code === "AUTH_REQUIRED") return failure("interrupted", problem);
        if (final || ++failures >= mcpLimits.pollFailures) {
          return inDoubt("TASK_LOST", `The task of ${entity}/${this.#call.name} cannot be followed. ${problem.cause}`);
        }
        delayMs = mcpLimits.resumeMs * 2 ** (failures - 1);
      }
      await pause(delayMs, this.#signal, ...(canceling ? [] : [this.#exchange.cancel]));
      if (canceling !== this.#exchange.cancel.aborted) delayMs = 0;
      const hint = task.pollIntervalMs ?? task.pollInterval;
      const paceMs = typeof hint === "number" ? hint : mcpLimits.pollDefaultMs;
      delayMs = Math.max(mcpLimits.pollMinMs, Math.min(delayMs * 2, paceMs, mcpLimits.pollMaxMs));
    }
    return dropped(entity);
  }

  /** Delivers a cancel or an answer that is due. Resolves with the reply if the link failed. */
  async #tell(): Promise<RpcReply | undefined> {
    if (this.#exchange.cancel.aborted || this.#unanswerable) {
      if (this.#canceled) return undefined;
      // An error means that the task has ended already, which the next poll shows.
      const reply = await this.#request("tasks/cancel");
      if ("problem" in reply) return reply;
      this.#canceled = true;
    } else if (this.#responses) {
      const inputResponses = this.#responses;
      const reply = await this.#request("tasks/update", { inputResponses });
      if (reply.kind === "nothing-ran") return reply;
      // If the answer did not get through, the task still shows the question, and it is asked again.
      if (reply.kind === "result") for (const key of Object.keys(inputResponses)) this.#answered.add(key);
      this.#responses = undefined;
    }
    return undefined;
  }

  async #request(method: string, params: JsonObject = {}, options: RequestOptions = {}): Promise<RpcReply> {
    const session = await this.#client.session(this.#signal);
    if (!session) return dropped(this.#client.context.entity);
    if ("code" in session) return failure("unsent", session);
    this.#modern = session.modern;
    return session.request(method, { taskId: this.#taskId, ...params }, { ...options, signal: this.#signal }).reply;
  }

  /** The outcome, if the task has reached one. */
  async #read(task: JsonObject): Promise<Outcome | undefined> {
    const { context } = this.#client;
    const { status } = task;
    const canceled = this.#exchange.cancel.aborted;
    const outputSchema = this.#client.toolNamed(this.#call.name)?.offer.outputSchema;
    const sent = { call: this.#call, context, outputSchema, canceled: canceled || this.#canceled };
    if (status === "cancelled") {
      const why = this.#unanswerable ? ", as it asked for something other than a person's answer" : "";
      const cause = `The task of ${context.entity}/${this.#call.name} was canceled${why}.`;
      // The status says that the server was asked to stop, and not how far the work had got or whether it goes on.
      return failed("ended-midway", canceled ? "CANCELED" : "TASK_CANCELED", cause, checkFirst);
    }
    if (status === "input_required") return this.#modern ? this.#question(task) : void this.#fetchResult();
    if (status !== "completed" && status !== "failed") return undefined;
    const reply: RpcReply = this.#modern ? { kind: "result", result: task.result ?? null } : await this.#fetchResult();
    if (status === "failed") {
      return outcomeOf(sent, whyFailed(task, reply));
    }
    if (reply.kind === "result" || reply.kind === "oversized") return outcomeOf(sent, reply);
    const { cause } = problemOf(context.entity, "tasks/result", reply);
    return inDoubt(
      "TASK_LOST",
      `The task of ${context.entity}/${this.#call.name} ended, but its result is lost. ${cause}`,
    );
  }

  #question({ inputRequests }: JsonObject): Outcome | undefined {
    if (this.#exchange.cancel.aborted || !isObject(inputRequests)) return undefined;
    const open = Object.entries(inputRequests).filter(([key]) => !this.#answered.has(key));
    const round = roundOf("task", this.#taskId, Object.fromEntries(open));
    if (!round) this.#unanswerable = true;
    else if (open.length > 0) this.#responses = round.responses;
    return round && nextQuestion(round);
  }

  #fetchResult(): Promise<RpcReply> {
    this.#result ??= this.#request("tasks/result", {}, { onQuestion: this.#exchange.onQuestion }).then((reply) => {
      if (reply.kind !== "result") this.#result = undefined;
      return reply;
    });
    return this.#result;
  }
}
