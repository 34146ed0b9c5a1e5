/** What is needed to heed an abort. Every `AbortSignal` is one. */
export interface Abortable {
  readonly aborted: boolean;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

const none: readonly never[] = [];

/** An `AbortController` that makes its signal only when that is read, as a signal costs more than a kernel step. */
export class LazyAbort implements Abortable {
  aborted = false;
  #reason: unknown;
  #controller?: AbortController;
  #listeners: readonly (() => void)[] = none;

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.aborted) this.#controller.abort(this.#reason);
    }
    return this.#controller.signal;
  }

  abort(reason?: unknown): void {
    if (this.aborted) return;
    this.aborted = true;
    this.#reason = reason;
    this.#controller?.abort(reason);
    for (const listener of this.#listeners) listener();
  }

  addEventListener(_type: "abort", listener: () => void): void {
    this.#listeners = this.#listeners === none ? [listener] : [...this.#listeners, listener];
  }

  removeEventListener(_type: "abort", listener: () => void): void {
    const isOnly = this.#listeners.length === 1 && this.#listeners[0] === listener;
    this.#listeners = isOnly ? none : this.#listeners.filter((other) => other !== listener);
  }
}
