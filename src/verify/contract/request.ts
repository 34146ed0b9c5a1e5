// The contract for the request as a whole: its phases, its slots and its response.
import {
  type Command,
  type Ending,
  HOST,
  type Move,
  REQUEST,
  type Status,
  type TaskSpec,
} from "../../kernel/vocabulary.ts";
import { including, isComposite, isFinal, nothing, type Placement, type TaskView, targetOf } from "../task-view.ts";
import type { Pending, World } from "../world.ts";
import { isSame, type Occasion } from "./clauses.ts";
import { finalCauses, noHistory, TaskCheck, type TaskHistory } from "./task.ts";

/** What the events and moves so far say of the request, as far as the contract needs it. */
export interface History {
  questions: number;
  /** The number of its latest question. */
  number: number;
  repairs: number;
  replans: number;
  rounds: number;
  /** The latest plan asked to look at its results. */
  looks: boolean;
  authored: boolean;
  worded: boolean;
  ending: Ending | null;
  /** Capabilities that an earlier plan may have used to some effect. */
  repeats: readonly string[];
  /** The sub-tasks that wait for a slot, the earliest first. */
  queue: readonly number[];
  /** Those of the current plan start at `first`. */
  first: number;
  tasks: readonly TaskHistory[];
}

export const newHistory: History = {
  questions: 0,
  number: 0,
  repairs: 0,
  replans: 0,
  rounds: 0,
  looks: false,
  authored: false,
  worded: false,
  ending: null,
  repeats: nothing,
  queue: nothing,
  first: 0,
  tasks: nothing,
};

type HostJob = NonNullable<World["job"]>;

const deadlines = { resolveIntent: "model", plan: "model", checkPlan: "gate", word: "model" } as const;

const writes = ({ targets, body }: TaskSpec): boolean =>
  body?.some(writes) ?? targets.some(({ effect }) => effect !== "read");

/** The checks of one event. */
export class RequestCheck {
  readonly #on: Occasion;
  readonly #past: History;
  readonly #tasks: TaskCheck[] = [];
  /** The host's own moves: those that were made, and those that are called for. */
  readonly #moves: Move[] = [];
  readonly #due: Move[] = [];
  #jobDue: HostJob | undefined;
  readonly #granted: number[] = [];

  constructor(on: Occasion, past: History) {
    this.#on = on;
    this.#past = { ...past };
    for (const [index, task] of past.tasks.entries()) this.#tasks.push(new TaskCheck(on, index, task, past.repeats));
    this.#hear();
  }

  /** Before the observer has taken the move in. */
  readonly move = (move: Move): void => {
    if (move.type === "cancel" || !("task" in move) || move.task === HOST) {
      this.#moves.push(move);
      return;
    }
    this.#meetNewTasks();
    const { owner, spec } = this.#on.observer.placements[move.task] ?? {};
    this.#on.require("C1", move.task < this.#tasks.length, "only a sub-task of the plan moves");
    this.#tasks[move.task]?.move(move);
    if (move.type === "grant" && move.slot) this.#granted.push(move.task);
    const fails =
      move.type === "enter" &&
      (move.state === "ERROR" || move.state === "CANCELED") &&
      move.cause !== "condition" &&
      move.cause !== "dependency";
    if (fails && spec && owner !== undefined) this.#tasks[owner]?.partFailed(spec);
  };

  #meetNewTasks(): void {
    for (let index = this.#tasks.length; index < this.#on.observer.views.length; index++)
      this.#tasks.push(new TaskCheck(this.#on, index, noHistory, this.#past.repeats));
  }

  /** What the event calls for from the host itself. */
  #hear(): void {
    const { event, settings, before, observer } = this.#on;
    const past = this.#past;
    switch (event.type) {
      case "requestReceived":
        this.#due.push({ type: "request" }, { type: "clarify" });
        if (settings.circular) this.#end("circular");
        else this.#jobDue = "resolveIntent";
        break;
      case "intentResolved":
        this.#due.push({ type: "intent" });
        this.#jobDue = "plan";
        break;
      case "questionRaised":
        if (observer.request.planned && !past.looks) this.#end("failed");
        else if (past.questions++ >= settings.questionsMax) this.#end("unclear");
        else this.#due.push({ type: "ask", task: HOST, wait: "question", number: ++past.number });
        break;
      case "coreStopped":
        this.#end(event.status, event.status === "done" && past.worded);
        break;
      case "planProposed":
        past.authored = event.authored;
        past.worded = event.worded;
        this.#jobDue = "checkPlan";
        break;
      case "planRejected":
        this.#repairOr(event.status);
        break;
      case "planChecked":
        this.#due.push({ type: "discover" });
        if (
          event.tasks.some(
            ({ optional, targets }) =>
              !optional && targets.every(({ capability }) => event.invalid.includes(capability)),
          )
        )
          this.#repairOr("failed");
        else if (settings.dryRun) this.#end(null);
        else {
          past.first = observer.views.length;
          past.repairs = past.questions = 0;
          past.looks = event.looks === true;
          this.#due.push({ type: "dag", first: past.first, count: event.tasks.length });
        }
        break;
      case "responseWorded":
        this.#respond();
        break;
      case "recovered":
        this.#jobDue = before.job ?? undefined;
        break;
      case "halted":
        this.#stop("halted");
        break;
      case "cancelRequested":
        if (event.task === undefined) this.#stop("canceled");
        else if (past.ending === null && !isFinal(observer.views[event.task]?.state))
          this.#due.push({ type: "cancel", task: event.task });
        break;
      case "answered":
        if (event.task !== HOST) break;
        this.#due.push({ type: "close", task: HOST });
        if (!past.looks) this.#due.push({ type: "clarify" });
        this.#jobDue = past.looks ? "plan" : "resolveIntent";
        break;
      case "deadlinePassed":
        if (event.task === REQUEST) this.#stop("overdue");
        else if (event.task === HOST && before.job === "word") this.#respond();
        else if (event.task === HOST) this.#end(before.asked ? "unanswered" : "silent");
        break;
      default:
    }
  }

  #repairOr(ending: Ending): void {
    const past = this.#past;
    const isModels = past.authored || this.#on.before.job === "plan";
    if (isModels && past.repairs++ < this.#on.settings.repairsMax) this.#jobDue = "plan";
    else this.#end(ending);
  }

  #stop(ending: Ending): void {
    const { stage, job, asked } = this.#on.before;
    if (stage !== "during") return;
    if (job === "word") this.#respond();
    else if (this.#past.ending === null) {
      this.#due.push({ type: "cancel" });
      this.#past.ending = ending;
      if (job !== null || asked) this.#end(ending);
    }
  }

  #end(ending: Ending | null, isWorded = false): void {
    if (this.#on.before.asked) this.#due.push({ type: "close", task: HOST });
    this.#past.ending = ending;
    this.#due.push(ending ? { type: "aggregate", ending } : { type: "aggregate" });
    if (isWorded) this.#jobDue = "word";
    else this.#respond();
  }

  #respond(): void {
    this.#due.push({ type: "respond", status: this.#status() });
  }

  #status(): Status {
    const { ending, looks } = this.#past;
    const { request } = this.#on.observer;
    if (ending === "halted") return "failed";
    const stopped = ending === "canceled" ? "canceled" : "failed";
    if (!request.planned) {
      if (ending === "declined" || ending === "unclear" || ending === "circular") return "declined";
      return ending === null || ending === "done" ? "completed" : stopped;
    }
    if (!looks) return this.#planStatus(stopped);
    return ending === "done" ? this.#planStatus(stopped, writes) : stopped;
  }

  #planStatus(stopped: Status, matters = (_: TaskSpec): boolean => true): Status {
    const { ending, first } = this.#past;
    const { placements } = this.#on.observer;
    const shortfalls = placements.flatMap(({ spec, owner }, index) => {
      const { cause } = (this.#tasks[index] as TaskCheck).past;
      const counts =
        index >= first && owner === undefined && cause !== null && cause !== "condition" && cause !== "dependency";
      return counts && matters(spec) && (!spec.optional || (ending !== null && cause === "canceled")) ? [cause] : [];
    });
    if (shortfalls.length === 0) return "completed";
    if (ending !== null) return stopped;
    return shortfalls.every((cause) => cause === "canceled") ? "canceled" : "failed";
  }

  /** Every sub-task has ended: the host plans again, or aggregates. */
  #finishPlan(): void {
    const past = this.#past;
    const { views, placements } = this.#on.observer;
    const { replansMax, roundsMax = 1 } = this.#on.settings;
    const tasks = this.#tasks.map((task) => task.past);
    const isForbidding = ({ effect, cause }: TaskHistory): boolean =>
      effect === "unknown" || cause === "canceled" || finalCauses.includes(cause);
    const failed = this.#planStatus("failed") === "failed";
    const hasReplan = failed && past.authored && past.replans < replansMax;
    if (past.ending !== null || !(past.looks || hasReplan) || tasks.slice(past.first).some(isForbidding)) {
      this.#end(past.ending, past.worded && past.ending === null);
      return;
    }
    if (past.looks && past.rounds + 1 === roundsMax) {
      this.#end("rounds");
      return;
    }
    tasks.forEach(({ effect, mayHaveRun }, index) => {
      const target = targetOf(placements[index] as Placement, views[index] as TaskView);
      if (failed && (effect === "done" || (mayHaveRun && target.effect === "write")))
        past.repeats = including(past.repeats, [target.capability]);
    });
    past[past.looks ? "rounds" : "replans"] += 1;
    this.#due.push(past.looks ? { type: "replan", round: true } : { type: "replan" });
    this.#jobDue = "plan";
  }

  /** After the last move, with the world as the commands have left it. */
  atRest(world: World): History {
    const { before, observer, commands, settings, require } = this.#on;
    this.#meetNewTasks();
    const wasExecuting = before.stage === "during" && before.job === null && !before.asked;
    if (observer.request.open === 0 && (wasExecuting || this.#due.at(-1)?.type === "dag")) this.#finishPlan();
    if (!isSame(this.#moves, this.#due)) {
      const isStatus = isSame(this.#moves.slice(0, -1), this.#due.slice(0, -1)) && this.#due.at(-1)?.type === "respond";
      require(isStatus ? "C6" : "C7", false, `the host's moves are ${JSON.stringify(this.#due)}`);
    }
    const jobs = commands.filter((command) => !("task" in command)).map(({ type }) => type);
    require("C1", jobs.join() === (this.#jobDue ?? ""), `the host's next job is ${this.#jobDue ?? "none"}`);
    this.#checkDeadlines(world, commands);

    for (const [index, task] of this.#tasks.entries()) task.atRest(world.tasks[index] as Pending);
    this.#checkPlaces(world);
    const waiting = this.#tasks.flatMap(({ past }, index) => (past.queued ? [index] : []));
    const stayed = this.#past.queue.filter((index) => waiting.includes(index));
    const queue = [...stayed, ...waiting.filter((index) => !stayed.includes(index))];
    const used = observer.views.filter(({ state }, index) => {
      const { spec } = observer.placements[index] as Placement;
      return state === "IN_PROGRESS" && !isComposite(spec) && !spec.slotless;
    }).length;
    const served = this.#past.queue.filter((index) => this.#granted.includes(index));
    const isEarlier = (index: number): boolean =>
      stayed.length === 0 ||
      (served.includes(index) && this.#past.queue.indexOf(index) < this.#past.queue.indexOf(stayed[0] as number));
    require("C4", queue.length > 0
      ? used === settings.concurrency
      : used <= settings.concurrency, "a call waits just while every slot is taken");
    require("C4", this.#granted.every(isEarlier), "no call is served before one that asked earlier");
    return { ...this.#past, queue: queue.length > 0 ? queue : nothing, tasks: this.#tasks.map(({ past }) => past) };
  }

  #checkPlaces({ tasks }: World): void {
    const { observer, require } = this.#on;
    /** The steps with a `concurrency` that a sub-task lies within, each with its item. */
    const boundsOf = (item: number): { each: number; item: number; most: number }[] => {
      const each = observer.placements[item]?.owner;
      if (each === undefined) return [];
      const most = observer.placements[each]?.spec.concurrency;
      return [...(most === undefined ? [] : [{ each, item, most }]), ...boundsOf(each)];
    };
    const atWork = tasks.flatMap(({ job, flight, timer }, index) =>
      job === "evaluate" || job === "reserve" || flight || timer === "backoff" || this.#tasks[index]?.past.queued
        ? boundsOf(index)
        : [],
    );
    const itemsAtWork = (step: number): number =>
      new Set(atWork.flatMap(({ each, item }) => (each === step ? [item] : []))).size;
    require("C4", atWork.every(
      ({ each, most }) => itemsAtWork(each) <= most,
    ), "no more items are at work than the concurrency allows");
    for (const [index, { past }] of this.#tasks.entries()) {
      const isBarred = (): boolean => boundsOf(index).some(({ each, most }) => itemsAtWork(each) === most);
      require("C4", !past.placeless || isBarred(), "an item waits only while every place is taken");
    }
  }

  #checkDeadlines({ stage, job, asked, timer, timed }: World, commands: readonly Command[]): void {
    const { before, event, settings, require } = this.#on;
    const gives = (type: string, task: number): boolean =>
      commands.some((one) => one.type === type && "task" in one && one.task === task);
    const isNew = this.#jobDue !== undefined || (asked > 0 && !before.asked);
    const isTimed =
      event.type === "requestReceived" ? settings.timed : before.timed && !("task" in event && event.task === REQUEST);
    require("C3", timer ===
      (job ? deadlines[job] : asked ? "question" : null), "the host has the deadline of its phase");
    require("C3", gives("arm", HOST) === isNew, "the host's deadline runs from when its phase began");
    require("C3", timed ===
      (isTimed && stage === "during"), "a request with a time limit has its deadline until it responds");
    require("C3", !gives("disarm", HOST) || before.timer !== null, "only an armed deadline is disarmed");
    require("C3", !gives("disarm", REQUEST) || settings.timed, "only an armed deadline is disarmed");
    const timers = commands.flatMap((one) => (one.type === "arm" && one.task === REQUEST ? [one.timer] : []));
    require("C3", timers.join() ===
      (isTimed && !before.timed ? "request" : ""), "the request's deadline is armed once");
  }
}
