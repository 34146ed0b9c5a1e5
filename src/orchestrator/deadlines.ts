import type { Problem } from "../common/problem.ts";
import { waitKinds } from "../kernel/task.ts";
import type { Timer } from "../kernel/vocabulary.ts";
import type { Clock } from "./clock.ts";

/** A length of time, and what to say when it has passed. */
export interface TimeLimit {
  ms: number;
  explain?(): Problem;
}

export interface Duration extends TimeLimit {
  /** A silence this long ends it early. With `afterFirstSign`, only once there has been a sign of life. */
  idle?: TimeLimit & { afterFirstSign: boolean };
}

export interface Deadline extends Duration {
  task: number;
  timer: Timer;
  /** The date at which it falls due. */
  dueAt: number;
  /** By the monotonic clock. It starts only once what armed it is on disk, and is called off when it has fired. */
  startedAt?: number;
  heardAt?: number;
}

/** Deadlines that also pass while no process runs. The others belong to work that dies with its process. */
const lasting: readonly Timer[] = [...waitKinds, "request"];

export const isLasting = (timer: Timer): boolean => lasting.includes(timer);

/** Long waits look at the date this often, since timers stand still while a machine sleeps. */
const checkEveryMs = 60_000;

/** A run's armed deadlines: at most one for each sub-task, the host and the request. */
export class Deadlines {
  readonly #clock: Clock;
  readonly #onDue: (deadline: Deadline, limit: TimeLimit) => void;
  readonly #armed = new Map<number, Deadline>();
  #unstarted: Deadline[] = [];
  #atWork = 0;
  /** One timer serves them all, and is moved only to an earlier time: most deadlines are gone long before it fires. */
  #wakeAt = Number.POSITIVE_INFINITY;
  #callOff?: () => void;

  /** A deadline that is due stays armed until it is disarmed, so `isArmed` can tell whether it still counts. */
  constructor(clock: Clock, onDue: (deadline: Deadline, limit: TimeLimit) => void) {
    this.#clock = clock;
    this.#onDue = onDue;
  }

  /** Some work is in flight, or a back-off is running. */
  get busy(): boolean {
    return this.#atWork > 0;
  }

  arm(task: number, timer: Timer, { ms, explain, idle }: Duration, now: number): void {
    this.disarm(task);
    const deadline = { task, timer, ms, explain, idle, dueAt: now + ms, startedAt: undefined, heardAt: undefined };
    this.#armed.set(task, deadline);
    this.#unstarted.push(deadline);
    if (!isLasting(timer)) this.#atWork += 1;
  }

  disarm(task: number): void {
    const deadline = this.#armed.get(task);
    if (!deadline) return;
    this.#armed.delete(task);
    if (!isLasting(deadline.timer)) this.#atWork -= 1;
  }

  isArmed(deadline: Deadline): boolean {
    return this.#armed.get(deadline.task) === deadline;
  }

  /** A sign of life resets the idle time-out. */
  signOfLife(task: number): void {
    const deadline = this.#armed.get(task);
    if (deadline?.startedAt === undefined) return;
    deadline.heardAt = this.#clock.elapsed();
    this.#wakeWithin(this.#next(deadline).leftMs);
  }

  dueAt(task: number): number {
    return this.#armed.get(task)?.dueAt ?? this.#clock.now();
  }

  /** The date of the earliest. */
  earliest(): number | null {
    let earliest: number | null = null;
    for (const { dueAt } of this.#armed.values()) earliest = Math.min(earliest ?? dueAt, dueAt);
    return earliest;
  }

  /** Whether a sleep, or the pause of a poll, ends within this time. */
  hasTimerWithin(ms: number): boolean {
    const by = this.#clock.now() + ms;
    for (const { timer, dueAt } of this.#armed.values()) if (timer === "timer" && dueAt <= by) return true;
    return false;
  }

  /** Those of these kinds whose date has passed, oldest first. */
  overdue(timers: readonly Timer[] = lasting): Deadline[] {
    const now = this.#clock.now();
    const passed = [...this.#armed.values()].filter(({ timer, dueAt }) => dueAt <= now && timers.includes(timer));
    return passed.sort((a, b) => a.dueAt - b.dueAt);
  }

  /** Starts the clocks of those armed since the last commit. */
  start(): void {
    if (this.#unstarted.length === 0) return;
    const startedAt = this.#clock.elapsed();
    let soonestMs = Number.POSITIVE_INFINITY;
    for (const deadline of this.#unstarted) {
      if (!this.isArmed(deadline)) continue;
      deadline.startedAt = startedAt;
      soonestMs = Math.min(soonestMs, this.#next(deadline, startedAt).leftMs);
    }
    this.#unstarted = [];
    if (soonestMs < Number.POSITIVE_INFINITY) this.#wakeWithin(soonestMs, startedAt);
  }

  /** The limit that a started deadline will meet first. */
  #next(deadline: Deadline, elapsed = this.#clock.elapsed()): { leftMs: number; limit: TimeLimit } {
    const { ms, idle, timer, dueAt, startedAt = elapsed, heardAt } = deadline;
    const wholeMs = Math.min(startedAt + ms - elapsed, isLasting(timer) ? dueAt - this.#clock.now() : ms);
    const quietSince = heardAt ?? (idle?.afterFirstSign ? undefined : startedAt);
    const quietMs = idle && quietSince !== undefined ? quietSince + idle.ms - elapsed : wholeMs;
    return idle && quietMs < wholeMs ? { leftMs: quietMs, limit: idle } : { leftMs: wholeMs, limit: deadline };
  }

  #wakeWithin(ms: number, elapsed = this.#clock.elapsed()): void {
    const waitMs = Math.max(0, Math.min(ms, checkEveryMs));
    if (elapsed + waitMs >= this.#wakeAt) return;
    this.#callOff?.();
    this.#wakeAt = elapsed + waitMs;
    this.#callOff = this.#clock.after(Math.ceil(waitMs), () => this.#wake());
  }

  #wake(): void {
    this.#wakeAt = Number.POSITIVE_INFINITY;
    const elapsed = this.#clock.elapsed();
    const running = [...this.#armed.values()].filter(({ startedAt }) => startedAt !== undefined);
    const nexts = running.map((deadline) => ({ deadline, ...this.#next(deadline, elapsed) }));
    for (const { deadline, leftMs, limit } of nexts.sort((a, b) => a.leftMs - b.leftMs)) {
      if (leftMs > 0) {
        this.#wakeWithin(leftMs, elapsed);
        break;
      }
      deadline.startedAt = undefined;
      this.#onDue(deadline, limit);
    }
  }

  stop(): void {
    this.#callOff?.();
    this.#wakeAt = Number.NEGATIVE_INFINITY;
  }
}
