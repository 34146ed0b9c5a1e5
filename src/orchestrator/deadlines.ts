import { Slots } from "../common/slots.ts";
import { REQUEST, type Timer } from "../kernel/vocabulary.ts";
import type { Clock } from "./clock.ts";
import type { Span } from "./work/durations.ts";

interface Deadline extends Span {
  timer: Timer;
  heardAt: number;
  /** Its clock runs only once what armed it is on disk, and not while it is held. */
  clock: "new" | "running" | "held";
}

/** Deadlines that pass while no process runs. The others belong to work that dies with its process. */
const patient: readonly Timer[] = ["approval", "question", "sign-in", "outcome", "request"];

/** Long waits look at the wall clock this often, since timers stand still while a machine sleeps. */
const napMaxMs = 60_000;

const dueOf = ({ dueAt, idleMs, heardAt }: Deadline): number =>
  Math.min(dueAt, heardAt + (idleMs ?? Number.POSITIVE_INFINITY));

/** A run's armed deadlines, by sub-task. */
export class Deadlines {
  readonly #clock: Clock;
  readonly #fire: (task: number, timer: Timer) => void;
  readonly #armed = new Slots<Deadline>(REQUEST);
  readonly #unstarted: number[] = [];
  #busy = 0;
  /** One timer serves them all, and is moved only to an earlier time: most deadlines are gone long before it fires. */
  #wakeAt = Number.POSITIVE_INFINITY;
  #callOff?: () => void;

  constructor(clock: Clock, fire: (task: number, timer: Timer) => void) {
    this.#clock = clock;
    this.#fire = fire;
  }

  /** Some work is in flight, or a back-off is running. */
  get busy(): boolean {
    return this.#busy > 0;
  }

  arm(task: number, timer: Timer, { dueAt, idleMs }: Span, now: number): void {
    this.disarm(task);
    this.#armed.set(task, { timer, heardAt: now, dueAt, idleMs, clock: "new" });
    if (this.#unstarted.at(-1) !== task) this.#unstarted.push(task);
    if (!patient.includes(timer)) this.#busy += 1;
  }

  disarm(task: number): void {
    const deadline = this.#armed.get(task);
    if (!deadline) return;
    this.#armed.delete(task);
    if (!patient.includes(deadline.timer)) this.#busy -= 1;
  }

  /** A sign of life resets the idle time-out. */
  hear(task: number): void {
    const deadline = this.#armed.get(task);
    if (deadline) deadline.heardAt = this.#clock.now();
  }

  dueAt(task: number): number {
    return this.#armed.get(task)?.dueAt ?? this.#clock.now();
  }

  earliest(): number | null {
    let earliest: number | null = null;
    for (const { value: deadline } of this.#armed.entries())
      earliest = Math.min(earliest ?? dueOf(deadline), dueOf(deadline));
    return earliest;
  }

  /** Starts the clocks of those armed since the last commit. */
  start(): void {
    for (const task of this.#unstarted.splice(0)) {
      const deadline = this.#armed.get(task);
      if (deadline?.clock !== "new") continue;
      deadline.clock = "running";
      this.#wakeBy(dueOf(deadline));
    }
  }

  /** Stops the clock of an exchange that cannot leave yet. */
  hold(task: number): void {
    const deadline = this.#armed.get(task);
    if (!deadline || patient.includes(deadline.timer)) return;
    deadline.clock = "held";
  }

  /** Gives a held deadline its whole time again, from the next `start`. */
  unhold(task: number): void {
    const deadline = this.#armed.get(task);
    if (deadline?.clock !== "held") return;
    const now = this.#clock.now();
    this.#armed.set(task, { ...deadline, dueAt: deadline.dueAt + now - deadline.heardAt, heardAt: now, clock: "new" });
    this.#unstarted.push(task);
  }

  #wakeBy(dueAt: number): void {
    if (dueAt >= this.#wakeAt) return;
    const now = this.#clock.now();
    this.#callOff?.();
    this.#wakeAt = Math.min(dueAt, now + napMaxMs);
    this.#callOff = this.#clock.after(Math.max(0, this.#wakeAt - now), () => this.#wake());
  }

  #wake(): void {
    this.#wakeAt = Number.POSITIVE_INFINITY;
    const running = this.#armed.entries().filter(({ value }) => value.clock === "running");
    const now = this.#clock.now();
    for (const { key, value } of running.sort((a, b) => dueOf(a.value) - dueOf(b.value))) {
      if (dueOf(value) <= now) this.#expire(key, value);
      else if (this.#armed.get(key) === value) this.#wakeBy(dueOf(value));
    }
  }

  #expire(task: number, deadline: Deadline): void {
    if (this.#armed.get(task) !== deadline) return;
    this.disarm(task);
    this.#fire(task, deadline.timer);
  }

  /** Fires, oldest first, the overdue deadlines of these kinds. */
  fireOverdue(timers: readonly Timer[] = patient): void {
    const now = this.#clock.now();
    const overdue = this.#armed.entries().filter(({ value }) => timers.includes(value.timer) && value.dueAt <= now);
    for (const { key, value } of overdue.sort((a, b) => a.value.dueAt - b.value.dueAt)) this.#expire(key, value);
  }

  stop(): void {
    for (const { key } of this.#armed.entries()) this.disarm(key);
    this.#callOff?.();
    this.#wakeAt = Number.POSITIVE_INFINITY;
  }
}
