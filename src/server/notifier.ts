/** Wakes one waiter. A notification that comes while the waiter is busy is kept for its next wait. */
export class Notifier {
  #notified = false;
  #wake?: () => void;

  readonly notify = (): void => {
    this.#notified = true;
    this.#wake?.();
  };

  async wait(): Promise<void> {
    if (!this.#notified) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#notified = false;
  }
}
