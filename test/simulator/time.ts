interface Due {
  at: number;
  work: (() => void) | undefined;
}

/** A tick runs only once the promise queue is empty, so each event has all its consequences before the next. */
const settle = (): Promise<void> => new Promise((resolve) => process.nextTick(resolve));

/** Virtual time. Events of one instant run in the order in which they were set. */
export class Time {
  now: number;
  /** The next one last. */
  readonly #queue: Due[] = [];

  constructor(now: number) {
    this.now = now;
  }

  after(ms: number, work: () => void): () => void {
    const due: Due = { at: this.now + ms, work };
    let place = this.#queue.length;
    while (place > 0 && (this.#queue[place - 1] as Due).at <= due.at) place -= 1;
    this.#queue.splice(place, 0, due);
    return () => {
      due.work = undefined;
    };
  }

  /** Runs until nothing is due. Returns false if that takes past `end`, or more than `eventsMax` events. */
  async run(end: number, eventsMax: number): Promise<boolean> {
    // The one real turn of the event loop, so that many seeds in a row starve nothing else.
    await new Promise(setImmediate);
    // Long work gives up the thread by this clock. On a busy machine, virtual time would run on without it.
    const { now } = performance;
    performance.now = () => this.now;
    try {
      return await this.#runEvents(end, eventsMax);
    } finally {
      performance.now = now;
    }
  }

  async #runEvents(end: number, eventsMax: number): Promise<boolean> {
    for (let events = 0; events < eventsMax; ) {
      const due = this.#queue.pop();
      if (!due) return true;
      if (!due.work) continue;
      if (due.at > end) return false;
      this.now = due.at;
      events += 1;
      due.work();
      await settle();
    }
    return false;
  }
}
