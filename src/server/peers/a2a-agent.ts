// The host as an A2A agent. The SDK speaks the protocol's versions and bindings, and this answers its requests.
import type { IncomingHttpHeaders } from "node:http";
import {
  type AgentCard,
  type CancelTaskRequest,
  type GetTaskRequest,
  type ListTasksRequest,
  type ListTasksResponse,
  type SendMessageRequest,
  type StreamResponse,
  type SubscribeToTaskRequest,
  type Task,
  TaskState,
  type TaskStatus,
} from "@a2a-js/sdk";
import {
  PushNotificationNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import type { A2ARequestHandler, ServerCallContext, User } from "@a2a-js/sdk/server";
import { ProblemError } from "../../common/problem.ts";
import { sha256 } from "../../journal/chain.ts";
import type { Run } from "../../journal/run.ts";
import { peerLimits } from "../../limits/peers.ts";
import { loadEntries, readPart } from "../../orchestrator/reading.ts";
import type { RunRow } from "../../store/store.ts";
import { owns } from "../access.ts";
import type { RunService } from "../service.ts";
import { listTasks } from "./a2a-list.ts";
import { answerIn, askedIn, readSent, type Sent, withFileParts } from "./a2a-message.ts";
import { progressStatus, type RejectedAnswer, refusedTask, shownWait, taskOf } from "./a2a-task.ts";
import { answerAsCaller, callerIn, hasEnded, outputFilesOf } from "./calls.ts";
import { type Cards, delegationExtension } from "./card.ts";
import { ticksOf, within } from "./progress.ts";

/** One HTTP request's sender. */
export interface Sender extends User {
  headers: IncomingHttpHeaders;
  /** Aborts when the connection closes. The task goes on. */
  gone: AbortSignal;
  /** The task that the request names, if it was looked up beforehand. */
  named?: { id: string; found: Found | undefined };
}

/** What a request about a task is checked against. */
interface Found {
  task: Task;
  ended: boolean;
  /** The wait that the task shows. */
  wait?: string;
  /** The keys of the messages that have answered. */
  answers: Set<string>;
}

/** Gives the id of a task. */
type Work = () => Promise<string>;

const unknownTask = (id: string): Error => new TaskNotFoundError(`There is no task ${id.slice(0, 100)}.`);

const senderOf = (context: ServerCallContext): Sender => context.user as Sender;

const { TASK_STATE_SUBMITTED, TASK_STATE_WORKING, TASK_STATE_AUTH_REQUIRED } = TaskState;

/** A stream stays open in these states. */
const goesOn = ({ status }: Task): boolean =>
  [TASK_STATE_SUBMITTED, TASK_STATE_WORKING, TASK_STATE_AUTH_REQUIRED].includes(status?.state ?? 0);

function remember<T>(recent: Map<string, T>, key: string, value: T): void {
  recent.delete(key);
  recent.set(key, value);
  if (recent.size > peerLimits.refusalsKept) recent.delete(recent.keys().next().value as string);
}

const noPush = (): Promise<never> => Promise.reject(new PushNotificationNotSupportedError("Stream or poll instead."));

export class HostAgent implements A2ARequestHandler {
  readonly #service: RunService;
  readonly #cards: Cards;
  /** Refusals change nothing, so they are not journalled. The latest are kept for a caller that looks again. */
  readonly #refused = new Map<string, Task>();
  readonly #rejectedAnswers = new Map<string, RejectedAnswer>();

  constructor(service: RunService, cards: Cards) {
    this.#service = service;
    this.#cards = cards;
  }

  async getAgentCard(): Promise<AgentCard> {
    return this.#cards.anonymous();
  }

  getAuthenticatedExtendedAgentCard(_params: unknown, context: ServerCallContext): Promise<AgentCard> {
    return this.#cards.of(senderOf(context).userName);
  }

  readonly createTaskPushNotificationConfig = noPush;
  readonly getTaskPushNotificationConfig = noPush;
  readonly listTaskPushNotificationConfigs = noPush;
  readonly deleteTaskPushNotificationConfig = noPush;

  async sendMessage(params: SendMessageRequest, context: ServerCallContext): Promise<Task> {
    const { userName: user, gone } = senderOf(context);
    const id = await this.#receive(params, context)();
    if (!params.configuration?.returnImmediately && !this.#refused.has(`${id} ${user}`))
      await this.#service.rested(user, id, gone);
    return this.#task(user, id);
  }

  sendMessageStream(params: SendMessageRequest, context: ServerCallContext): AsyncGenerator<StreamResponse> {
    return this.#stream(senderOf(context), this.#receive(params, context));
  }

  resubscribe({ id }: SubscribeToTaskRequest, context: ServerCallContext): AsyncGenerator<StreamResponse> {
    const sender = senderOf(context);
    const work = this.#checked(sender, id, ({ ended }) => {
      if (ended) throw new UnsupportedOperationError(`Task ${id} has ended.`);
      return async () => id;
    });
    return this.#stream(sender, work);
  }

  async getTask({ id }: GetTaskRequest, context: ServerCallContext): Promise<Task> {
    return this.#task(senderOf(context).userName, id);
  }

  async listTasks(params: ListTasksRequest, context: ServerCallContext): Promise<ListTasksResponse> {
    const { userName: user } = senderOf(context);
    return listTasks(
      this.#service.journals,
      user,
      params,
      async (id, withArtifacts) => (await this.#read(user, id, withArtifacts ? "attached" : "none")).task,
    );
  }

  /** Gives calls in flight time to settle. A write that landed all the same leaves the task COMPLETED. */
  async cancelTask({ id }: CancelTaskRequest, context: ServerCallContext): Promise<Task> {
    const { userName: user, gone } = senderOf(context);
    const status = this.#refused.has(`${id} ${user}`) ? "declined" : (await this.#row(user, id)).status;
    if (!hasEnded(status)) {
      await this.#service.cancel(user, id);
      await within(peerLimits.settleMs, gone, (signal) => this.#service.rested(user, id, signal));
    } else if (status !== "canceled") throw new TaskNotCancelableError(`Task ${id} has ended.`);
    return this.#task(user, id);
  }

  /** Another user's task does not exist. */
  async #row(user: string, id: string): Promise<RunRow> {
    const row = await this.#service.journals.row(id);
    if (!row || !owns(user, row.user)) throw unknownTask(id);
    return row;
  }

  async #task(user: string, id: string): Promise<Task> {
    return this.#refused.get(`${id} ${user}`) ?? (await this.#read(user, id, "attached")).task;
  }

  async #read(user: string, id: string, artifacts: "attached" | "none"): Promise<{ run: Run; task: Task }> {
    const [last] = await readPart(this.#service.journals, id, (await this.#row(user, id)).length - 1, 1);
    const run = await this.#service.get(user, id);
    const files = artifacts === "attached" ? await outputFilesOf(this.#service, run) : undefined;
    return { run, task: taskOf(run, files, last?.at ?? Date.now(), this.#rejectedAnswers.get(id)) };
  }

  async lookUp(user: string, id: string): Promise<Found | undefined> {
    const refused = this.#refused.get(`${id} ${user}`);
    if (refused) return { task: refused, ended: true, answers: new Set() };
    const row = await this.#service.journals.row(id);
    if (!row || !owns(user, row.user)) return undefined;
    // The wait is read before the answers, or a message whose twin lands in between would answer the next wait.
    const { run, task } = await this.#read(user, id, "none");
    const entries = await loadEntries(this.#service.journals, id);
    const answers = new Set(entries.flatMap(({ facts }) => facts?.answer?.key ?? []));
    return { task, ended: hasEnded(run.status), wait: shownWait(run)?.id, answers };
  }

  /**
   * Checks a request at once if its task was looked up beforehand, and else as part of the work. Thrown from within a
   * JSON-RPC stream, a protocol error would be printed by the SDK with its stack.
   */
  #checked({ userName: user, named }: Sender, id: string, check: (found: Found) => Work): Work {
    const admit = (found: Found | undefined): Work => {
      if (!found) throw unknownTask(id);
      return check(found);
    };
    return named?.id === id ? admit(named.found) : async () => admit(await this.lookUp(user, id))();
  }

  #receive(params: SendMessageRequest, context: ServerCallContext): Work {
    const { userName: user, headers } = senderOf(context);
    const sent = readSent(params);
    const { taskId, contextId, metadata } = sent.message;
    if (params.configuration?.taskPushNotificationConfig) throw new PushNotificationNotSupportedError();
    if (context.requestedExtensions?.includes(delegationExtension)) context.addActivatedExtension(delegationExtension);
    if (!taskId) return () => this.#start(user, sent, params.metadata, [metadata, params.metadata, headers]);
    return this.#checked(senderOf(context), taskId, ({ task, ended, wait, answers }) => {
      if (contextId && contextId !== task.contextId)
        throw new RequestMalformedError(`Task ${taskId} belongs to another context.`);
      // An answer that is sent again must not answer the next question too.
      if (answers.has(sha256(sent.key))) return async () => taskId;
      if (ended)
        throw new UnsupportedOperationError(
          `Task ${taskId} has ended. Send a message with no taskId to start another.`,
        );
      return () => this.#answer(user, taskId, sent, wait);
    });
  }

  async #start(user: string, sent: Sent, metadata: unknown, places: unknown[]): Promise<string> {
    try {
      const asked = askedIn(sent, metadata);
      const inputs = withFileParts(asked.inputs, sent, this.#service.fileInputs(user, asked));
      const options = { ...asked, inputs, ...callerIn(...places) };
      return (await this.#service.start(user, options, sent.key)).run.run;
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      const task = refusedTask(sent.contextId, error.problems);
      remember(this.#refused, `${task.id} ${user}`, task);
      return task.id;
    }
  }

  /** A message that answers nothing leaves the task as it is, which tells the caller what is still awaited. */
  async #answer(user: string, run: string, sent: Sent, shown: string | undefined): Promise<string> {
    const { messageId, metadata } = sent.message;
    const named: unknown = metadata?.["hostproof/wait"];
    const wait = typeof named === "string" ? named : shown;
    if (wait === undefined) return run;
    try {
      await answerAsCaller(this.#service, user, { run, wait, value: answerIn(sent), key: sha256(sent.key) });
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      const problems = error.problems.filter(({ code }) => code !== "ANSWER_FORBIDDEN"); // The task says so already.
      remember(this.#rejectedAnswers, run, { wait, messageId, problems });
    }
    return run;
  }

  async *#stream({ userName: user, gone }: Sender, open: Work): AsyncGenerator<StreamResponse> {
    const id = await open();
    let shownLength = (await this.#service.journals.row(id))?.length;
    let task = await this.#task(user, id);
    const ids = { taskId: id, contextId: task.contextId, metadata: undefined };
    const update = (status: TaskStatus | undefined): StreamResponse => ({
      payload: { $case: "statusUpdate", value: { ...ids, status } },
    });
    yield { payload: { $case: "task", value: task } };
    if (!goesOn(task)) {
      yield update(task.status); // In 0.3 only an update can be marked as final.
      return;
    }
    let begun = task.status?.state !== TASK_STATE_SUBMITTED;
    for await (const { status, length, note, heartbeat } of ticksOf(this.#service, user, id, gone)) {
      if (status === "running") {
        begun ||= note !== undefined;
        const state = begun ? "TASK_STATE_WORKING" : "TASK_STATE_SUBMITTED";
        if (note !== undefined || heartbeat) yield update(progressStatus(task, state, note));
      } else if (length !== shownLength || heartbeat) {
        shownLength = length;
        task = await this.#task(user, id);
        for (const artifact of task.artifacts)
          yield { payload: { $case: "artifactUpdate", value: { ...ids, artifact, append: false, lastChunk: true } } };
        yield update(task.status);
        if (!goesOn(task)) return;
      }
    }
  }
}
