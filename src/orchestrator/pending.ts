import { Queue } from "../common/queue.ts";
import type { Input } from "./context.ts";

/** Makes its event only when its turn comes, from the run as it then stands. It may find that there is none. */
type LazyInput = () => Input | undefined | Promise<Input | undefined>;

/** What one run's loop has yet to step through. */
export class Pending {
  readonly #first = new Queue<Input | LazyInput>();
  readonly #events = new Queue<Input | LazyInput>();
  /** Work that makes more work. It comes after what has happened, so that results do not pile up behind it. */
  readonly #work = new Queue<LazyInput>();
  #cancels = 0;
  #awake = false;
  #wake: (() => void) | undefined;

  get size(): number {
    return this.#first.size + this.#events.size + this.#work.size;
  }

  get hasCancel(): boolean {
    return this.#cancels > 0;
  }

  push(input: Input): void {
    this.#events.push(input);
    this.wake();
  }

  pushLazy(make: LazyInput): void {
    this.#events.push(make);
    this.wake();
  }

  /** Ahead of all that was queued otherwise: the events of one message, which nothing may come between. */
  pushFirst(input: Input | LazyInput): void {
    this.#first.push(input);
    this.wake();
  }

  pushCancel(make: LazyInput): void {
    this.#cancels += 1;
    this.pushLazy(() => {
      this.#cancels -= 1;
      return make();
    });
  }

  pushWork(make: LazyInput): void {
    this.#work.push(make);
    this.wake();
  }

  take(): ReturnType<LazyInput> {
    const next = this.#first.shift() ?? this.#events.shift() ?? this.#work.shift();
    return typeof next === "function" ? next() : next;
  }

  /** Makes the loop go round once more, with or without an event. */
  wake(): void {
    this.#awake = true;
    this.#wake?.();
  }

  async woken(): Promise<void> {
    if (!this.#awake)
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    this.#awake = false;
    this.#wake = undefined;
  }
}
