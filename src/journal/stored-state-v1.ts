// Version 1 of the journal stored no state. This reads the state off its events and moves, and decides nothing.
// Later records build on what it gives, so what it gives for a journal must never change.
import { isTerminal } from "../kernel/lifecycle.ts";
import { initialState, union } from "../kernel/state.ts";
import { recordOf, type Saved, type SavedHost } from "../kernel/stored.ts";
import { clearGate, copyTask, createdTask, freshAttempt, none, type Task } from "../kernel/task.ts";
import {
  type Cause,
  HOST,
  type HostEvent,
  type KernelSettings,
  type Move,
  type Target,
  type TaskEvent,
  type TaskMove,
  type TaskSpec,
} from "../kernel/vocabulary.ts";

interface SubTask {
  spec: TaskSpec;
  task: Task;
  parents: SubTask[];
  owner?: SubTask;
  canceled: boolean;
  dead: boolean;
  /** Why it last entered FAILED. */
  failure?: Cause;
  /** The entry at which it last joined the queue for a slot. */
  queued: number;
}

/** One record of the whole state after these entries. Every open wait has the number 0. */
export function convertVersion1(
  settings: KernelSettings,
  entries: readonly { event: HostEvent; moves: readonly Move[] }[],
): Saved {
  const conversion = new Conversion(settings);
  for (const [seq, { event, moves }] of entries.entries()) conversion.read(seq, event, moves);
  return conversion.saved();
}

const targetOf = ({ spec, task }: SubTask): Target => spec.targets[task.target] as Target;

const isAbout = (event: HostEvent, index: number): event is TaskEvent => "task" in event && event.task === index;

/** An approval's deadline stayed armed through the rest of the gate. */
function waitAtGate(task: Task, stage: "evaluation" | "reservation" | "slot"): void {
  task.stage = stage;
  if (task.timer !== "approval") task.timer = stage === "slot" ? null : "gate";
}

/** No move told that a sub-task's parents had ended. */
function noticeParents({ task, parents }: SubTask): void {
  if (task.stage === "parents" && parents.every((parent) => isTerminal(parent.task.state)))
    waitAtGate(task, "evaluation");
}

function release(task: Task): void {
  if (task.effect !== "none") return;
  task.reserved = false;
  task.held = none;
}

class Conversion {
  readonly #settings: KernelSettings;
  readonly #host: SavedHost;
  readonly #subTasks: SubTask[] = [];
  /** Where the current plan starts. */
  #first = 0;

  constructor(settings: KernelSettings) {
    const { phase, waits, questions, repairs, replans, authored, worded, ending, invalid, marks, repeats, calls } =
      initialState(settings);
    this.#settings = settings;
    this.#host = {
      phase,
      waits,
      questions,
      repairs,
      replans,
      rounds: 0,
      looks: false,
      authored,
      worded,
      ending,
      invalid,
      marks,
      repeats,
      calls,
    };
  }

  saved(): Saved {
    for (const subTask of this.#subTasks) noticeParents(subTask);
    const inQueueOrder = [...this.#subTasks.entries()].sort(([, a], [, b]) => a.queued - b.queued);
    return { v: 1, host: this.#host, tasks: inQueueOrder.map(([index, subTask]) => recordOf(index, subTask)) };
  }

  read(seq: number, event: HostEvent, moves: readonly Move[]): void {
    const index = "task" in event ? (event.task ?? HOST) : HOST;
    const subTask = this.#subTasks[index];
    const moved = moves.some((move) => "task" in move && move.task === index);
    if (subTask) this.#taskEvent(subTask, event, moved, seq);
    else this.#hostEvent(event, moves);
    for (const move of moves) {
      if (move.type === "cancel" || !("task" in move) || move.task === HOST) this.#hostMove(move, event);
      else this.#taskMove(this.#subTasks[move.task] as SubTask, move, event);
    }
  }

  #hostEvent(event: HostEvent, moves: readonly Move[]): void {
    const host = this.#host;
    const refused =
      (event.type === "planRejected" && host.phase === "planning") ||
      ((event.type === "planRejected" || event.type === "planChecked") && host.phase === "checking");
    if (refused && moves.every(({ type }) => type === "discover")) {
      host.repairs += 1;
      host.phase = "planning";
    } else if (event.type === "planProposed" && host.phase === "planning") {
      host.authored = event.authored;
      host.worded = event.worded;
      host.phase = "checking";
    } else if (event.type === "registryChanged") {
      const others = host.invalid.filter((capability) => capability !== event.capability);
      host.invalid = event.valid ? others : union(others, [event.capability]);
    }
  }

  #hostMove(move: Move, event: HostEvent): void {
    const host = this.#host;
    if (move.type === "clarify") host.phase = "intent";
    else if (move.type === "intent") host.phase = "planning";
    else if (move.type === "respond") host.phase = "responded";
    else if (move.type === "replan") this.#replan();
    else if (move.type === "discover" && event.type === "planChecked") host.invalid = union([], event.invalid);
    else if (move.type === "dag" && event.type === "planChecked") this.#addPlan(event.tasks);
    else if (move.type === "ask") {
      host.phase = "asking";
      host.questions += 1;
    } else if (move.type === "aggregate") {
      host.phase = "responding";
      host.ending = move.ending ?? null;
    } else if (move.type === "cancel") {
      if (move.task !== undefined) (this.#subTasks[move.task] as SubTask).canceled = true;
      else host.ending = event.type === "halted" ? "halted" : event.type === "deadlinePassed" ? "overdue" : "canceled";
    }
  }

  #add(spec: TaskSpec, owner?: SubTask): SubTask {
    const task = copyTask(createdTask);
    const subTask: SubTask = { spec, task, parents: [], owner, canceled: false, dead: false, queued: 0 };
    this.#subTasks.push(subTask);
    return subTask;
  }

  #addPlan(specs: readonly TaskSpec[]): void {
    Object.assign(this.#host, { phase: "executing", repairs: 0, questions: 0 });
    this.#first = this.#subTasks.length;
    const added = specs.map((spec) => this.#add(spec));
    for (const subTask of added)
      subTask.parents = [...subTask.spec.needs, ...subTask.spec.after].map((position) => added[position] as SubTask);
  }

  #replan(): void {
    const host = this.#host;
    for (const subTask of this.#subTasks.slice(this.#first)) {
      const { effect, capability } = targetOf(subTask);
      if (subTask.task.effect === "done" || (subTask.task.committed && effect === "write"))
        host.repeats = union(host.repeats, [capability]);
    }
    host.replans += 1;
    host.phase = "planning";
  }

  /** What the event changed that no move tells. */
  #taskEvent(subTask: SubTask, event: HostEvent, moved: boolean, seq: number): void {
    const { task, spec } = subTask;
    if (event.type === "evaluated") noticeParents(subTask);
    if (event.type === "evaluated" && task.stage === "evaluation" && event.evaluation.kind === "ready" && !spec.each) {
      const { args, amounts } = event.evaluation;
      if (task.args !== args) task.approvals = none;
      task.args = args;
      task.wanted = task.held.length > 0 || amounts.length === 0 ? none : amounts;
      if (moved) return;
      const isDaily = task.wanted.some(({ per }) => per === "day");
      task.reserved ||= isDaily;
      waitAtGate(task, isDaily ? "reservation" : "slot");
      subTask.queued = seq;
    } else if (event.type === "reserved" && task.stage === "reservation") {
      waitAtGate(task, "slot");
      subTask.queued = seq;
    } else if (event.type === "handled") {
      task.handle ||= task.state === "IN_PROGRESS" && task.attempt === event.attempt && !spec.each;
    } else if (event.type === "answered" && event.wait === "approval" && task.stage === "approval") {
      task.approvals = [...task.approvals, task.asking as string];
      task.asking = null;
      waitAtGate(task, "evaluation");
    } else if (event.type === "deadlinePassed" && event.timer === "backoff" && task.stage === "backoff") {
      waitAtGate(task, "evaluation");
    }
  }

  #isCanceled({ canceled, owner }: SubTask): boolean {
    return this.#host.ending !== null || canceled || owner?.canceled === true;
  }

  #taskMove(subTask: SubTask, move: TaskMove, event: HostEvent): void {
    const { task, spec } = subTask;
    switch (move.type) {
      case "enter":
        this.#enter(subTask, move, event);
        break;
      case "aim":
        release(task);
        clearGate(task);
        Object.assign(task, { target: move.target, retries: 0, args: null, stage: "evaluation", timer: "gate" });
        break;
      case "grant":
        clearGate(task);
        task.slot = move.slot;
        task.held = move.amounts ?? none;
        break;
      case "invoke": {
        const { ordering, protocol } = targetOf(subTask);
        task.attempt = move.attempt;
        if (spec.each) break;
        Object.assign(task, { stage: "reply", exchange: "call", timer: "call" });
        this.#host.marks = union(this.#host.marks, ordering?.whenInvoked ?? none);
        if (this.#settings.callsMax !== null && protocol !== "host") this.#host.calls += 1;
        break;
      }
      case "expand":
        Object.assign(task, { stage: "items", timer: null, items: move.count });
        for (let item = 0; item < move.count; item++) this.#add({ ...spec, each: false }, subTask);
        break;
      case "send":
        this.#send(subTask, move.exchange);
        break;
      case "ask":
        task.stage = task.timer = move.wait;
        task.asking = move.approval ?? null;
        task.sameDoubt = move.wait === "outcome";
        if (move.wait === "outcome") task.probesTried = 3;
        else if (move.wait !== "approval")
          Object.assign(task, { questions: task.questions + 1, probesTried: 0, cause: null });
        break;
      default:
        if (move.type === "result") task.exchange = null;
    }
    if (move.type === "result" || move.type === "close" || (move.type === "send" && move.exchange === "abort"))
      this.#noteCause(subTask, move, event);
  }

  /** Why the attempt was interrupted. It is told only if the attempt then fails. */
  #noteCause(subTask: SubTask, move: TaskMove, event: HostEvent): void {
    const { task } = subTask;
    const isOwn = isAbout(event, move.task);
    if (task.state !== "IN_PROGRESS") return;
    if (event.type === "recovered") task.cause ??= "crash";
    else if (event.type === "cancelRequested" || !isOwn) task.cause = "canceled";
    else if (event.type === "answered" && this.#host.invalid.includes(targetOf(subTask).capability))
      task.cause = "invalid";
    else if (event.type === "deadlinePassed" && event.timer === "question") task.cause = "expired";
    else if (event.type === "deadlinePassed" && event.timer === "call" && task.probesTried < 3) task.cause = "timeout";
  }

  #send(subTask: SubTask, exchange: Extract<Move, { type: "send" }>["exchange"]): void {
    const { task } = subTask;
    const stops =
      exchange === "abort" ||
      exchange === "abandon" ||
      (exchange === "reattach" && (task.aborted || this.#isCanceled(subTask)));
    task.aborted ||= stops;
    task.timer = stops ? "abort" : "call";
    if (exchange === "abort") return;
    task.stage = "reply";
    task.exchange = exchange;
    task.resent ||= exchange === "resend";
    task.probesTried = ["reattach", "resend", "reconcile"].indexOf(exchange) + 1 || task.probesTried;
    if (exchange === "abandon") task.cause ??= "failed";
    else if (exchange !== "reattach" && exchange !== "reconcile") task.sameDoubt = false;
  }

  #enter(subTask: SubTask, move: Extract<Move, { type: "enter" }>, event: HostEvent): void {
    const { task, spec } = subTask;
    const { state, cause } = move;
    task.effect = move.effect ?? task.effect;
    if (task.state === "IN_PROGRESS" && state !== "COMPLETED" && !spec.each && targetOf(subTask).effect !== "read") {
      const reported = event.type === "returned" && event.task === move.task && event.reply === "reported";
      task.committed ||= task.effect === "unknown" || (reported && !spec.retryOnError);
    }
    task.state = state;
    if (state === "AWAITING_DEPENDENCY") task.stage = "parents";
    else if (state === "FAILED") {
      subTask.failure = cause;
      Object.assign(task, freshAttempt, { slot: false, cause: null });
      // A result that was rejected tells its effect only with the next move, which ends the sub-task.
      if (cause !== "rejected" || move.effect !== undefined) release(task);
    } else if (state === "RETRY_SCHEDULED") {
      if (subTask.failure === "crash" && task.crashes < this.#settings.crashRetriesMax) task.crashes += 1;
      else task.retries += 1;
      task.stage = task.timer = "backoff";
    } else if (isTerminal(state)) this.#end(subTask, cause ?? null);
  }

  #end(subTask: SubTask, cause: Cause | null): void {
    const { task, spec, owner } = subTask;
    const completed = task.state === "COMPLETED";
    if (!completed) release(task);
    else if (!spec.each) this.#host.marks = union(this.#host.marks, targetOf(subTask).ordering?.whenCompleted ?? none);
    const { state, target, effect, committed, held } = task;
    subTask.task = copyTask({ ...createdTask, state, target, effect, committed, held, cause });
    subTask.canceled = subTask.dead = false;
    if (owner && !completed && cause !== "condition") owner.dead ||= !spec.optional || this.#isCanceled(owner);
  }
}
