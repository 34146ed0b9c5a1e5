// Carries out the kernel's commands in this process, and reports back. Whatever goes wrong comes back as news.
// Work is passed on as bound methods. V8 drops a short-lived closure's compiled code at each full collection.
import { entityOf } from "../common/capability.ts";
import { LazyAbort } from "../common/lazy-abort.ts";
import type { News } from "../journal/entry.ts";
import type { TaskRecord } from "../journal/record.ts";
import type { Command, HostEvent, Target } from "../kernel/vocabulary.ts";
import { timedOut } from "../registry/breaker.ts";
import { type Flight, Flights, Line, type Listener } from "./flights.ts";
import { checkPlan } from "./work/admission.ts";
import { evaluate, reserve } from "./work/evaluation.ts";
import { exchange, returned, type Send } from "./work/exchange.ts";
import { problemsFrom } from "./work/failure.ts";
import { plan, resolveIntent, word } from "./work/planning.ts";
import type { Workshop } from "./work/workshop.ts";

/** The driver, as its work sees it. */
export interface Desk extends Listener {
  /** Runs `work` once the kernel is between events. */
  next(work: () => void): void;
  /** Runs `work` once everything so far is on disk. */
  afterCommit(work: () => void): void;
  /** Tells the kernel if the Registry's word on this target has changed. */
  recheck(target: Target): void;
}

const hostWork = { resolveIntent, plan, checkPlan, word };

type HostWork = keyof typeof hostWork;

const causesEffect = ({ exchange }: Send): boolean =>
  exchange === "call" || exchange === "repeat" || exchange === "resend";

const failureOf = (type: HostWork, error: unknown): News => ({
  event:
    type === "word"
      ? { type: "responseWorded" }
      : { type: type === "checkPlan" ? "planRejected" : "coreStopped", status: "failed" },
  facts: { problems: problemsFrom(error) },
});

export class Performer {
  readonly flights = new Flights();
  /** The monitor saw a property break, so nothing more may take effect, whatever the kernel says. */
  halted = false;
  readonly #shop: Workshop;
  readonly #desk: Desk;
  /** Of the host's job in hand. */
  #hostControl?: LazyAbort;
  #gateJobs = 0;

  constructor(shop: Workshop, desk: Desk) {
    this.#shop = shop;
    this.#desk = desk;
  }

  /** Gate work that runs under an approval's deadline, which alone would look like rest. */
  get busy(): boolean {
    return this.#gateJobs > 0;
  }

  perform(command: Command, cause: HostEvent): void {
    switch (command.type) {
      case "resolveIntent":
      case "plan":
      case "checkPlan":
      case "word":
        this.#startHostJob(command.type);
        break;
      case "evaluate":
        this.#evaluate(command.task, command.target);
        break;
      case "reserve":
        this.#gateJobs += 1;
        // After the commit, which holds any release that came before it.
        this.#desk.afterCommit(() => this.#reserve(command));
        break;
      case "send": {
        const flight = this.flights.open(command);
        if (command.cancel) flight.cancel.abort();
        this.#desk.afterCommit(this.#fly.bind(this, flight));
        break;
      }
      case "abort": {
        const flight = this.flights.latest(command.task);
        if (!flight) break;
        flight.recalled = true;
        const reason = cause.type === "deadlinePassed" && cause.timer === "call" ? timedOut : undefined;
        this.#desk.afterCommit(() => flight.cancel.abort(reason));
        break;
      }
      default: // Deadlines and releases are the driver's: they go with the journal.
    }
  }

  #isAtGate(task: number): boolean {
    const { state } = this.#shop.record.tasks[task] as TaskRecord;
    return state === "AWAITING_DEPENDENCY" || state === "RETRY_SCHEDULED" || state === "FALLBACK_SELECTED";
  }

  #reserve({ task, amounts }: Extract<Command, { type: "reserve" }>): void {
    const finish = (news: News | undefined): void => {
      this.#gateJobs -= 1;
      if (news) this.#desk.hear(news);
    };
    const news = this.#isAtGate(task) ? reserve(this.#shop, task, amounts) : undefined;
    if (news instanceof Promise) void news.then(finish);
    else finish(news);
  }

  #startHostJob(type: HostWork): void {
    const { model, asked } = this.#shop.record.start;
    this.#hostControl?.abort();
    this.#hostControl = new LazyAbort();
    const begin = this.#beginHostJob.bind(this, type, this.#hostControl);
    // A model's time and tokens are spent only on what is on disk. The rest changes nothing, and need not wait.
    if (model !== undefined && asked.request !== undefined) this.#desk.afterCommit(begin);
    else this.#desk.next(begin);
  }

  #beginHostJob(type: HostWork, control: LazyAbort): void {
    void hostWork[type](this.#shop, control).then(this.#endHostJob.bind(this, control), (error: unknown) =>
      this.#endHostJob(control, failureOf(type, error)),
    );
  }

  #endHostJob(control: LazyAbort, news: News): void {
    if (control.aborted) return;
    this.#hostControl = undefined;
    this.#desk.hear(news);
  }

  #evaluate(index: number, position: number): void {
    const { services, record } = this.#shop;
    const task = record.tasks[index] as TaskRecord;
    const target = task.spec.targets[position] as Target;
    const entity = entityOf(target.capability);
    this.#gateJobs += 1;
    const answer = this.#answerGate.bind(this, task, position);
    const known = task.spec.each || target.protocol === "host" || services.registry.isFresh(entity, record.start.user);
    if (known) this.#desk.next(answer);
    else void services.registry.discover(record.start.user, [entity]).then(() => this.#desk.next(answer));
  }

  #answerGate(task: TaskRecord, position: number): void {
    this.#gateJobs -= 1;
    if (!this.#isAtGate(task.index) || task.target !== position) return;
    this.#desk.recheck(task.spec.targets[position] as Target);
    this.#desk.hear(evaluate(this.#shop, task, position));
  }

  #fly(flight: Flight): void {
    const { send, drop } = flight;
    const withheld =
      (flight.recalled && causesEffect(send)) || (this.halted && (causesEffect(send) || send.exchange === "answer"));
    if (drop.aborted) return;
    if (withheld) {
      const problem = { code: "NOT_SENT", cause: "It was stopped before it left.", remedy: "Run the request again." };
      this.#land(flight, returned(send, "nothing-ran", { problems: [problem] }));
      return;
    }
    void exchange(this.#shop, send, new Line(flight, this.#desk), this.#land.bind(this, flight));
  }

  #land(flight: Flight, news: News): void {
    if (flight.drop.aborted) return;
    this.flights.land(flight);
    this.#desk.hear(news);
  }

  stop(): void {
    this.#hostControl?.abort();
    this.flights.dropAll();
  }
}
