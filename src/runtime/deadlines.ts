import type { Timer } from "../kernel/vocabulary.ts";
import type { Clock } from "./clock.ts";
import type { Span } from "./work/durations.ts";

interface Deadline extends Span {
  timer: Timer;
  heardAt: number;
  callOff?: () => void;
  held?: boolean;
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
  readonly #armed = new Map<number, Deadline>();
  readonly #unstarted = new Set<number>();
  #busy = 0;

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
    this.#armed.set(task, { timer, heardAt: now, dueAt, idleMs, callOff: undefined });
    this.#unstarted.add(task);
    if (!patient.includes(timer)) this.#busy += 1;
  }

  disarm(task: number): void {
    const deadline = this.#armed.get(task);
    if (!deadline) return;
    deadline.callOff?.();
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
    for (const deadline of this.#armed.values()) earliest = Math.min(earliest ?? dueOf(deadline), dueOf(deadline));
    return earliest;
  }

  /** Sets real timers. Left until a commit, since most deadlines are gone within their turn. */
  start(): void {
    for (const task of this.#unstarted) {
      const deadline = this.#armed.get(task);
      if (deadline) this.#nap(task, deadline);
    }
    this.#unstarted.clear();
  }

  /** Stops the clock of an exchange that cannot leave yet. */
  hold(task: number): void {
    const deadline = this.#armed.get(task);
    if (!deadline || patient.includes(deadline.timer)) return;
    deadline.callOff?.();
    deadline.held = true;
  }

  /** Gives a held deadline its whole time again, from the next `start`. */
  unhold(task: number): void {
    const deadline = this.#armed.get(task);
    if (!deadline?.held) return;
    const now = this.#clock.now();
    this.#armed.set(task, { ...deadline, dueAt: deadline.dueAt + now - deadline.heardAt, heardAt: now, held: false });
    this.#unstarted.add(task);
  }

  #nap(task: number, deadline: Deadline): void {
    const leftMs = Math.max(0, dueOf(deadline) - this.#clock.now());
    deadline.callOff = this.#clock.after(Math.min(leftMs, napMaxMs), () => {
      if (dueOf(deadline) > this.#clock.now()) this.#nap(task, deadline);
      else this.#expire(task, deadline);
    });
  }

  #expire(task: number, deadline: Deadline): void {
    if (this.#armed.get(task) !== deadline) return;
    this.disarm(task);
    this.#fire(task, deadline.timer);
  }

  /** Fires, oldest first, the overdue deadlines of these kinds. */
  fireOverdue(timers: readonly Timer[] = patient): void {
    const now = this.#clock.now();
    const overdue = [...this.#armed].filter(([, deadline]) => timers.includes(deadline.timer) && deadline.dueAt <= now);
    for (const [task, deadline] of overdue.sort(([, a], [, b]) => a.dueAt - b.dueAt)) this.#expire(task, deadline);
  }

  stop(): void {
    for (const task of [...this.#armed.keys()]) this.disarm(task);
  }
}
