// Carries out the kernel's commands in this process, and reports back. Whatever goes wrong comes back as news.
import { entityOf } from "../common/capability.ts";
import { messageOf, type Problem, ProblemError } from "../common/problem.ts";
import type { Command, HostEvent, Target } from "../kernel/vocabulary.ts";
import { timedOut } from "../registry/breaker.ts";
import { type Flight, Flights, Line } from "./flights.ts";
import type { News } from "./journal/entry.ts";
import type { TaskRecord } from "./journal/record.ts";
import { checkPlan } from "./work/admission.ts";
import { evaluate, reserve } from "./work/evaluation.ts";
import { exchange, returned, type Send } from "./work/exchange.ts";
import { plan, resolveIntent, word } from "./work/planning.ts";
import type { Workshop } from "./work/workshop.ts";

/** The driver, as its work sees it. */
export interface Desk {
  /** Runs `work` once the kernel is between events. */
  next(work: () => void): void;
  /** Runs `work` once everything so far is on disk. */
  afterCommit(work: () => void): void;
  hear(news: News): void;
  /** Tells the kernel if the Registry's word on this target has changed. */
  revalidate(target: Target): void;
  progress(task: number, progress: { message?: string; fraction?: number }): void;
}

const hostWork = { resolveIntent, plan, checkPlan, word };

const causesEffect = ({ exchange }: Send): boolean =>
  exchange === "call" || exchange === "repeat" || exchange === "resend";

export function problemsFrom(error: unknown): Problem[] {
  if (error instanceof ProblemError) return error.problems;
  return [
    { code: "INTERNAL", cause: `hostproof failed: ${messageOf(error)}`, remedy: "This is a bug. Please report it." },
  ];
}

export class Performer {
  readonly flights = new Flights();
  /** The monitor saw a property break, so nothing more may take effect, whatever the kernel says. */
  halted = false;
  readonly #shop: Workshop;
  readonly #desk: Desk;
  #hostJob?: AbortController;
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
        this.#desk.afterCommit(() => this.#fly(flight));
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

  #startHostJob(type: keyof typeof hostWork): void {
    this.#hostJob?.abort();
    const job = new AbortController();
    this.#hostJob = job;
    const failure = (error: unknown): News => ({
      event:
        type === "word"
          ? { type: "responseWorded" }
          : { type: type === "checkPlan" ? "planRejected" : "coreStopped", status: "failed" },
      facts: { problems: problemsFrom(error) },
    });
    const finish = (news: News): void => {
      if (job.signal.aborted) return;
      this.#hostJob = undefined;
      this.#desk.hear(news);
    };
    const begin = (): void => void hostWork[type](this.#shop, job.signal).catch(failure).then(finish);
    // A model's time and tokens are spent only on what is on disk. The rest changes nothing, and need not wait.
    const { model, asked } = this.#shop.record.start;
    if (model !== undefined && asked.request !== undefined) this.#desk.afterCommit(begin);
    else this.#desk.next(begin);
  }

  #evaluate(index: number, position: number): void {
    const { services, record } = this.#shop;
    const task = record.tasks[index] as TaskRecord;
    const target = task.spec.targets[position] as Target;
    const entity = entityOf(target.capability);
    this.#gateJobs += 1;
    const answer = (): void => {
      this.#gateJobs -= 1;
      if (!this.#isAtGate(index) || task.target !== position) return;
      this.#desk.revalidate(target);
      this.#desk.hear(evaluate(this.#shop, task, position));
    };
    const known = task.spec.each || target.protocol === "host" || services.registry.isFresh(entity, record.start.user);
    if (known) this.#desk.next(answer);
    else void services.registry.discover(record.start.user, [entity]).then(() => this.#desk.next(answer));
  }

  #fly(flight: Flight): void {
    const { send, drop } = flight;
    const land = (news: News): void => {
      if (drop.aborted) return;
      this.flights.land(flight);
      this.#desk.hear(news);
    };
    const withheld =
      (flight.recalled && causesEffect(send)) || (this.halted && (causesEffect(send) || send.exchange === "answer"));
    if (drop.aborted) return;
    if (withheld) {
      const problem = { code: "NOT_SENT", cause: "It was stopped before it left.", remedy: "Run the request again." };
      land(returned(send, "nothing-ran", { problems: [problem] }));
      return;
    }
    const { task, attempt } = send;
    const line = new Line(
      flight,
      (handle) => this.#desk.hear({ event: { type: "handled", task, attempt }, facts: { handle } }),
      (progress) => this.#desk.progress(task, progress),
    );
    void exchange(this.#shop, send, line).then(land, (error: unknown) =>
      land(returned(send, "unknown", { problems: problemsFrom(error) })),
    );
  }

  stop(): void {
    this.#hostJob?.abort();
    this.flights.dropAll();
  }
}
