import { screenLimits } from "../limits/cli.ts";

/** Turns the first Ctrl-C, SIGTERM or SIGHUP into an abort, and the second into leaving at once. */
export class Interrupts {
  /** The process was told to end, and not only to drop what it is doing. */
  terminated = false;
  /** Says what must be said before leaving at once, and gives the exit code. */
  onLeave: () => number = () => 1;
  #controller = new AbortController();
  #abortedAtMs = 0;

  constructor() {
    process.on("SIGINT", () => this.interrupt());
    for (const name of ["SIGTERM", "SIGHUP"]) {
      process.on(name, () => {
        this.terminated = true;
        this.interrupt();
      });
    }
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** A prompt calls this itself: it reads keys raw, so Ctrl-C sends no signal. */
  interrupt(): void {
    if (!this.signal.aborted) {
      this.#abortedAtMs = performance.now();
      this.#controller.abort();
    } else if (performance.now() - this.#abortedAtMs > screenLimits.sameSignalMs) {
      // Whatever started a child process ends it in an `exit` listener.
      process.exit(this.onLeave());
    }
  }

  /** Makes the next Ctrl-C a first one again. */
  reset(): void {
    this.#controller = new AbortController();
  }
}
