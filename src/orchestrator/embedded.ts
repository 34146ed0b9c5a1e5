import type { Start } from "../journal/entry.ts";
import type { Attendance, Run } from "../journal/run.ts";
import type { Journals, Message } from "../store/store.ts";
import { attend, resume, send } from "./control.ts";
import type { Observer, Runner, Supervision } from "./runner.ts";
import { Runtime } from "./runtime.ts";
import type { Services } from "./services.ts";
import { Supervisor } from "./supervisor.ts";

/** Drives runs in this process. */
export class EmbeddedRunner implements Runner {
  readonly journals: Journals;
  readonly #runtime: Runtime;
  #supervisor?: Supervisor;

  constructor(services: Services) {
    this.journals = services.store;
    this.#runtime = new Runtime(services);
  }

  async start(start: Start, attendance: Attendance): Promise<Run> {
    return attend(this.#runtime, this.#runtime.start(start), attendance);
  }

  resume(id: string, attendance: Attendance): Promise<Run> {
    return resume(this.#runtime, id, attendance);
  }

  send(id: string, message: Message, attendance: Attendance): Promise<Run> {
    return send(this.#runtime, id, message, attendance);
  }

  supervise(observer: Observer): Supervision {
    this.#supervisor?.windDown();
    this.#supervisor = new Supervisor(this.#runtime, observer);
    return this.#supervisor;
  }

  held(id: string): ReturnType<NonNullable<Runner["held"]>> {
    const driver = this.#runtime.live(id)?.driver;
    // With a batch in hand, its memory is ahead of the disk, and a crash would take back what was shown.
    return driver?.hasBatch ? undefined : driver;
  }

  async close(): Promise<void> {
    const { store, tracer } = this.#runtime.services;
    this.#supervisor?.windDown();
    try {
      this.#runtime.close();
    } finally {
      await tracer?.close();
      store.close();
    }
  }
}
