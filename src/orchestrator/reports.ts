import type { Entry } from "../journal/entry.ts";

export type Report = { message?: string; fraction?: number };

/**
 * What peers say of their progress. A report waits while the id of its remote task is on the way to the disk, so that
 * once a person has seen an agent at work, a crash cannot lose the way back to it.
 */
export class Reports {
  readonly #tell: (task: number, report: Report) => void;
  /** By sub-task. */
  readonly #held = new Map<number, Report[]>();
  readonly #inCommit: number[] = [];

  constructor(tell: (task: number, report: Report) => void) {
    this.#tell = tell;
  }

  add(task: number, report: Report): void {
    const held = this.#held.get(task);
    if (held) held.push(report);
    else this.#tell(task, report);
  }

  /** The peer has named its task. */
  hold(task: number): void {
    if (!this.#held.has(task)) this.#held.set(task, []);
  }

  stepped({ event }: Entry): void {
    if (event.type === "handled") this.#inCommit.push(event.task);
  }

  /** Every entry that was stepped is on disk. */
  committed(): void {
    for (const task of this.#inCommit.splice(0)) {
      const held = this.#held.get(task) ?? [];
      this.#held.delete(task);
      for (const report of held) this.#tell(task, report);
    }
  }
}

/** Stands for a step in a report whose message is the response so far. No step can have this name. */
export const responseStep = "(response)";
