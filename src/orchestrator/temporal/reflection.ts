// A worker's run as a client sees it: its journal, read as it grows.

import type { Entry, Start } from "../../journal/entry.ts";
import { RunRecord } from "../../journal/record.ts";
import type { Run } from "../../journal/run.ts";
import { viewOf } from "../../journal/view.ts";
import { type HostState, initialState } from "../../kernel/state.ts";
import { step } from "../../kernel/step.ts";
import type { Move } from "../../kernel/vocabulary.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import type { Journals, RunRow } from "../../store/store.ts";
import { RunMonitor } from "../../verify/monitor.ts";
import { entriesOf } from "../dialogue.ts";

export class Reflection {
  readonly record: RunRecord;
  length = 0;
  readonly #monitor: RunMonitor;
  #state: HostState;
  #head = "";
  #resting = false;

  constructor(start: Start, startedAt: number) {
    this.record = new RunRecord(start, startedAt);
    this.#monitor = new RunMonitor(start);
    this.#state = initialState(start.settings);
  }

  static async of(journals: Journals, run: string): Promise<Reflection> {
    const row = (await journals.row(run)) as RunRow;
    const [first] = entriesOf(await journals.part(run, 0, 1)) as [Entry];
    const reflection = new Reflection(first.facts?.start as Start, first.at);
    await reflection.catchUp(journals, row);
    return reflection;
  }

  get phase(): HostState["phase"] {
    return this.#state.phase;
  }

  /** Reads as far as `length`, and returns the new moves. If it fails, nothing has changed. */
  async catchUp(journals: Journals, { length, status }: Pick<RunRow, "length" | "status">): Promise<Move[]> {
    const entries: Entry[] = [];
    let head = this.#head;
    while (this.length + entries.length < length) {
      const seq = this.length + entries.length;
      const part = await journals.part(this.record.start.run, seq, Math.min(length - seq, clusterLimits.pageEntries));
      entries.push(...entriesOf(part));
      head = part.head;
    }
    return this.hear(entries, head, status);
  }

  hear(entries: readonly Entry[], head: string, status: RunRow["status"]): Move[] {
    for (const entry of entries) {
      this.record.hear(entry);
      if (entry.notes) this.record.note(entry.notes);
      this.#monitor.observe(entry.event, entry.moves);
      this.#state = step(this.#state, entry.event).state;
    }
    this.length += entries.length;
    this.#head = head;
    this.#resting = status === "waiting";
    return entries.flatMap(({ moves }) => moves);
  }

  view(): Run {
    return viewOf(this.record, { resting: this.#resting, head: this.#head, verdicts: () => this.#monitor.verdicts() });
  }
}
