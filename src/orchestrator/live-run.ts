// A run that this process owns: its driver, those who attend it, and the choice of when to let go.
import { type Problem, ProblemError } from "../common/problem.ts";
import type { Entry, News, Start } from "../journal/entry.ts";
import type { TaskRecord } from "../journal/record.ts";
import type { Attendance, Run } from "../journal/run.ts";
import { kernelVersion } from "../kernel/step.ts";
import type { Move } from "../kernel/vocabulary.ts";
import type { Message } from "../store/store.ts";
import { Attendant, type Attended, shownPhase } from "./attendant.ts";
import { type Batch, Driver, type Keeper } from "./driver.ts";
import type { WorkServices } from "./services.ts";
import { answerTo, readMessage } from "./work/messages.ts";

export interface Mail {
  id: number;
  message: Message;
}

export interface Holder {
  wake(run: LiveRun): void;
  crash(run: LiveRun, error: unknown): void;
}

export class LiveRun implements Keeper {
  readonly id: string;
  readonly driver: Driver;
  /** Resolves when this process lets go: with the Run, or with nothing if another process took it over. */
  readonly settled: Promise<Run | undefined>;
  /** Something of it is on disk. */
  durable = false;
  readonly #holder: Holder;
  readonly #attendants: Attendant[] = [];
  readonly #cleanUps: (() => void)[] = [];
  /** Messages that were dealt with, and whose receipts may not be on disk yet. */
  readonly #read = new Set<number>();
  /** Live questions of an earlier process, whose calls died with it. */
  readonly #orphans = new Set<string>();
  #yes: boolean;
  #phase = "";
  #resolve!: (run: Run | undefined) => void;
  #reject!: (error: unknown) => void;

  constructor(services: WorkServices, holder: Holder, start: Start, startedAt: number) {
    this.id = start.run;
    this.#holder = holder;
    this.#yes = start.yes === true;
    this.settled = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    this.settled.catch(() => {}); // Whoever awaits it still gets the error; nobody has to.
    this.driver = new Driver(services, this, start, startedAt);
  }

  wake(): void {
    this.#holder.wake(this);
  }

  crash(error: unknown): void {
    this.#holder.crash(this, error);
  }

  progress({ spec }: TaskRecord, progress: { message?: string; fraction?: number }): void {
    for (const attendant of this.#attendants)
      attendant.tell({ type: "progress", run: this.id, step: spec.id, ...progress });
  }

  /** Carries on from a journal. `probe` looks again at writes in doubt. */
  restore(entries: readonly Entry[], head: string, mail: readonly Mail[], probe: boolean): void {
    const { driver } = this;
    if (driver.record.start.kernel !== kernelVersion || !driver.replay(entries, head)) {
      throw new ProblemError({
        code: "RUN_INCOMPATIBLE",
        cause: `Run ${this.id} was started by another release of hostproof, whose decisions this one cannot repeat.`,
        remedy: "Finish it with that release. show and audit still open it.",
      });
    }
    this.durable = true;
    for (const wait of driver.record.waits.values()) if (wait.live) this.#orphans.add(wait.id);
    const crashed = driver.interrupted;
    const cancels = mail.filter(({ message }) => message.type === "cancel");
    driver.revalidate();
    driver.next(() => {
      if (crashed) {
        // Whatever forbids a send is heard before the kernel takes stock and sends its probes.
        driver.recovering = true;
        driver.deadlines.fireOverdue(["approval", "request"]);
        for (const cancel of cancels) this.#open(cancel);
        driver.recovering = false;
      }
      const doubts = [...driver.record.waits.values()].some(({ kind }) => kind === "outcome");
      if (crashed || (probe && doubts && cancels.length === 0)) driver.hear({ event: { type: "recovered", probe } });
      driver.deadlines.fireOverdue();
    });
    this.deliver(mail);
  }

  deliver(mail: readonly Mail[]): void {
    for (const letter of mail) this.driver.next(() => this.#open(letter));
  }

  #open({ id, message }: Mail): void {
    if (this.#read.has(id)) return;
    this.#read.add(id);
    if (!this.driver.recovering) this.driver.deadlines.fireOverdue(); // An answer that comes too late counts for nothing.
    this.driver.acknowledge(id, this.#hear(readMessage(this.driver.record, message)));
  }

  #hear(read: News | Problem): Problem | undefined {
    if (!("event" in read)) return read;
    this.driver.hear(read);
    return undefined;
  }

  attend(attendance: Attendance, user = this.driver.record.start.user): void {
    const { driver } = this;
    const { signal } = attendance;
    this.#yes ||= attendance.yes === true;
    const attended: Attended = {
      record: driver.record,
      view: () => driver.view(),
      reconsider: () => this.#holder.wake(this),
      answer: (wait, value) => {
        driver.deadlines.fireOverdue();
        return this.#hear(readMessage(driver.record, { type: "answer", wait: wait.id, value, user }));
      },
    };
    if (attendance.onUpdate || attendance.onWait) this.#attendants.push(new Attendant(attended, attendance));
    const cancel = (): void => driver.hear({ event: { type: "cancelRequested" } });
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    this.#cleanUps.push(() => signal?.removeEventListener("abort", cancel));
    this.#holder.wake(this);
  }

  /** What is to be committed. `--yes` is heard first, so that its approvals cost no commit of their own. */
  takeBatch(): Batch | undefined {
    const { record } = this.driver;
    // Each yes may lead to another call that wants one, and a Map's iterator sees what is added.
    for (const wait of this.#yes ? record.waits.values() : []) {
      if (wait.approval === "model") this.#hear(answerTo(record, wait, "yes", record.start.user));
    }
    return this.driver.takeBatch();
  }

  /** The batch is on disk. */
  committed(batch: Batch | undefined): void {
    const { driver } = this;
    this.durable = true;
    driver.deadlines.start();
    this.#report(batch?.moves ?? []);
    for (const work of batch?.afterCommit.splice(0) ?? []) driver.next(work);
  }

  #report(moves: readonly Move[]): void {
    const { phase } = this.driver;
    const shown = shownPhase(phase, this.#phase);
    this.#phase = phase;
    for (const attendant of this.#attendants) attendant.catchUp(moves, shown);
  }

  /** It waits for a person, and nobody here is asking one or holding a call open. */
  get idle(): boolean {
    const { driver } = this;
    if (driver.hasBatch || !driver.resting || this.#attendants.some(({ prompting }) => prompting)) return false;
    return ![...driver.record.waits.values()].some(({ id, live }) => live && !this.#orphans.has(id));
  }

  /** Stops all work, without touching the store. */
  settle(outcome: { run?: Run } | { error: unknown }): void {
    this.driver.stop();
    for (const attendant of this.#attendants) attendant.dismiss();
    for (const cleanUp of this.#cleanUps) cleanUp();
    if ("error" in outcome) this.#reject(outcome.error);
    else this.#resolve(outcome.run);
  }
}
