import { isObject, type JsonObject } from "../../common/json.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { tooLarge } from "../output.ts";
import type { Call, Outcome } from "../types.ts";
import type { Line } from "./flight.ts";
import type { Link } from "./link.ts";
import { dropped, failure, inDoubt, problemOf, quote } from "./problems.ts";
import { begun, outcomeOf } from "./result.ts";
import { nextQuestion, roundOf } from "./rounds.ts";
import type { RequestOptions } from "./rpc.ts";
import { onAbort, pause } from "./waits.ts";
import { errorOf, type Reply } from "./wire.ts";

/**
 * Follows a task of either era to its end, or to its next question. `responses` answer its last one. The SDK's tasks
 * extension needs its Client, and knows only the newer era.
 */
export async function followTask(
  link: Link,
  call: Call,
  id: string,
  line: Line,
  responses?: JsonObject,
): Promise<Outcome> {
  const done = new AbortController();
  const unlink = onAbort(line.drop, () => done.abort());
  try {
    return await new Follower(link, call, id, line, done.signal, responses).follow();
  } finally {
    unlink();
    done.abort();
  }
}

class Follower {
  readonly #link: Link;
  readonly #call: Call;
  readonly #taskId: string;
  readonly #line: Line;
  readonly #signal: AbortSignal;
  /** A task may still show a question for a while after it was answered. */
  readonly #answered = new Set<string>();
  #responses: JsonObject | undefined;
  #modern = false;
  #unanswerable = false;
  #canceled = false;
  /** The older era's `tasks/result`, which waits for the end and carries the task's questions meanwhile. */
  #result: Promise<Reply> | undefined;

  constructor(link: Link, call: Call, taskId: string, line: Line, signal: AbortSignal, responses?: JsonObject) {
    this.#link = link;
    this.#call = call;
    this.#taskId = taskId;
    this.#line = line;
    this.#signal = signal;
    this.#responses = responses;
  }

  async follow(): Promise<Outcome> {
    const { entity } = this.#link.context;
    let [failures, delayMs] = [0, mcpLimits.pollMinMs as number];
    while (!this.#signal.aborted) {
      const canceling = this.#line.cancel.aborted;
      const reply = (await this.#tell()) ?? (await this.#request("tasks/get"));
      // Only a result makes a task that large.
      if (reply.kind === "oversized") return tooLarge(this.#call.name, this.#link.context);
      const task = reply.kind === "result" && isObject(reply.result) ? reply.result : {};
      if (typeof task.status === "string") {
        const outcome = await this.#read(task);
        if (outcome) return begun(outcome);
        failures = 0;
        this.#line.onProgress(typeof task.statusMessage === "string" ? { message: quote(task.statusMessage) } : {});
      } else {
        const problem = problemOf(entity, "tasks/get", reply);
        const final = reply.kind === "error" && reply.code !== -32603;
        if (problem.code === "AUTH_REQUIRED") return { kind: "unknown", problem };
        if (final || ++failures >= mcpLimits.pollFailures) {
          return inDoubt("TASK_LOST", `The task of ${entity}/${this.#call.name} cannot be followed. ${problem.cause}`);
        }
        delayMs = mcpLimits.resumeMs * 2 ** (failures - 1);
      }
      await pause(delayMs, this.#signal, ...(canceling ? [] : [this.#line.cancel]));
      if (canceling !== this.#line.cancel.aborted) delayMs = 0;
      const hint = task.pollIntervalMs ?? task.pollInterval;
      const paceMs = typeof hint === "number" ? hint : mcpLimits.pollDefaultMs;
      delayMs = Math.max(mcpLimits.pollMinMs, Math.min(delayMs * 2, paceMs, mcpLimits.pollMaxMs));
    }
    return dropped(entity);
  }

  /** Delivers a cancel or an answer that is due. Resolves with the reply if the link failed. */
  async #tell(): Promise<Reply | undefined> {
    if (this.#line.cancel.aborted || this.#unanswerable) {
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

  async #request(method: string, params: JsonObject = {}, options: RequestOptions = {}): Promise<Reply> {
    const session = await this.#link.session(this.#signal);
    if (!session) return dropped(this.#link.context.entity);
    if ("code" in session) return { kind: "nothing-ran", problem: session };
    this.#modern = session.modern;
    return session.request(method, { taskId: this.#taskId, ...params }, { ...options, signal: this.#signal }).reply;
  }

  /** The outcome, if the task has reached one. */
  async #read(task: JsonObject): Promise<Outcome | undefined> {
    const { context } = this.#link;
    const { status, statusMessage } = task;
    if (status === "cancelled") {
      const why = this.#unanswerable ? ", as it asked for something other than a person's answer" : "";
      const cause = `The task of ${context.entity}/${this.#call.name} was canceled${why}.`;
      return failure(
        "reported",
        this.#line.cancel.aborted ? "CANCELED" : "TASK_CANCELED",
        cause,
        "Run it again if needed.",
      );
    }
    if (status === "input_required") return this.#modern ? this.#question(task) : void this.#fetchResult();
    if (status !== "completed" && status !== "failed") return undefined;
    const reply: Reply = this.#modern ? { kind: "result", result: task.result ?? null } : await this.#fetchResult();
    if (status === "failed") {
      const explained = !this.#modern && reply.kind === "result" && Object(reply.result).isError === true;
      const error = task.error ?? statusMessage ?? (reply.kind === "error" ? reply.message : undefined);
      return outcomeOf(this.#call, explained ? reply : errorOf(error), context);
    }
    if (reply.kind === "result" || reply.kind === "oversized") return outcomeOf(this.#call, reply, context);
    const { cause } = problemOf(context.entity, "tasks/result", reply);
    return inDoubt(
      "TASK_LOST",
      `The task of ${context.entity}/${this.#call.name} ended, but its result is lost. ${cause}`,
    );
  }

  #question({ inputRequests }: JsonObject): Outcome | undefined {
    if (this.#line.cancel.aborted || !isObject(inputRequests)) return undefined;
    const open = Object.entries(inputRequests).filter(([key]) => !this.#answered.has(key));
    const round = roundOf("task", this.#taskId, Object.fromEntries(open));
    if (!round) this.#unanswerable = true;
    else if (open.length > 0) this.#responses = round.responses;
    return round && nextQuestion(round);
  }

  #fetchResult(): Promise<Reply> {
    this.#result ??= this.#request("tasks/result", {}, { onQuestion: this.#line.onQuestion }).then((reply) => {
      if (reply.kind !== "result") this.#result = undefined;
      return reply;
    });
    return this.#result;
  }
}
