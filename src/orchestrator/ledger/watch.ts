// Ends the waits for other calls when their rows change. Those may be written by any process, so it looks again and again.
import { effectId } from "../../kernel/ledger.ts";
import type { Move } from "../../kernel/vocabulary.ts";
import { ledgerLimits } from "../../limits/ledger.ts";
import type { RunContext } from "../context.ts";
import type { Pending } from "../pending.ts";
import type { Filing, Filings } from "./filings.ts";
import type { FoundRow, Lookups } from "./lookups.ts";

interface Watched {
  wait: "key" | "earlier";
  number: number;
  openedAt: number;
  /** How the other call stood at the last look, and since when. */
  seen?: string;
  since?: number;
}

export class Watch {
  readonly #context: RunContext;
  readonly #pending: Pending;
  readonly #filings: Filings;
  readonly #lookups: Lookups;
  readonly #watched = new Map<number, Watched>();
  /** Something has changed here since the last look began. */
  #isStale = false;
  #isCommitting = false;
  #isLooking = false;
  #isWorthStaying = false;
  #pauseMs: number = ledgerLimits.pollMs;
  #callOff: (() => void) | undefined;
  #stopped = false;

  constructor(context: RunContext, pending: Pending, filings: Filings, lookups: Lookups) {
    this.#context = context;
    this.#pending = pending;
    this.#filings = filings;
    this.#lookups = lookups;
  }

  /** The run must not rest: a call that it waits for is under way, or may have ended. That may be one of its own. */
  get busy(): boolean {
    if (this.#watched.size === 0 || this.#stopped) return false;
    return this.#isStale || this.#isWorthStaying || this.#isCommitting || this.#filings.hasChanges;
  }

  /** When a run that rests should be taken up to look again. */
  get dueAt(): number | undefined {
    const now = this.#context.services.clock.now();
    let openedAt: number | undefined;
    for (const watched of this.#watched.values()) openedAt = Math.max(openedAt ?? 0, watched.openedAt);
    const { recheckMinMs, recheckMaxMs } = ledgerLimits;
    return openedAt && now + Math.min(Math.max((now - openedAt) / 10, recheckMinMs), recheckMaxMs);
  }

  follow(moves: readonly Move[], at: number): void {
    for (const move of moves) {
      if (move.type === "close") this.#watched.delete(move.task);
      else if (move.type === "ask" && (move.wait === "key" || move.wait === "earlier")) {
        this.#watched.set(move.task, { wait: move.wait, number: move.number, openedAt: at });
        this.#isStale = true;
      }
    }
  }

  /** The run's own rows are on their way to the store. */
  committing(): void {
    this.#isCommitting = true;
  }

  committed(): void {
    this.#isStale ||= this.#isCommitting;
    this.#isCommitting = false;
    this.#lookSoon();
  }

  #lookSoon(): void {
    if (this.#watched.size === 0) return;
    if (!this.#isLooking && !this.#stopped)
      this.#callOff ??= this.#context.services.clock.after(this.#pauseMs, this.#look);
  }

  readonly #look = async (): Promise<void> => {
    const { clock, store } = this.#context.services;
    const [wasBusy, began] = [this.busy, clock.elapsed()];
    const watched = [...this.#watched].map(([task, one]) => ({ filing: this.#filings.get(task) as Filing, one }));
    this.#callOff = undefined;
    this.#isLooking = true;
    this.#isWorthStaying ||= this.#isStale;
    this.#isStale = false;
    try {
      const reading = await store.ledger.read(this.#lookups.lookupOf(watched.map(({ filing }) => filing)));
      const { judge } = this.#lookups.reading(reading);
      let isWorthStaying = false;
      for (const { filing, one } of watched) {
        const verdict = judge(filing);
        const asked = this.#context.record.tasks[filing.task]?.ledger?.effect;
        if (verdict.is === "busy" && one.wait === "key")
          isWorthStaying = this.#isUnderWay(one, verdict.row) || isWorthStaying;
        else if (verdict.is !== "doubt" || one.wait !== "earlier" || effectId(verdict.row) !== asked)
          this.#end(filing.task, one);
      }
      this.#isWorthStaying = isWorthStaying;
    } catch (error) {
      this.#pending.pushLazy(() => (this.#stopped ? undefined : Promise.reject(error)));
    }
    // So that looking at many keys takes a small part of the thread.
    this.#pauseMs = Math.max(ledgerLimits.pollMs, 10 * (clock.elapsed() - began));
    this.#isLooking = false;
    this.#lookSoon();
    if (wasBusy && !this.busy) this.#pending.wake();
  };

  /** Patience has an end, or two runs that wait for each other's questions would never rest. */
  #isUnderWay(watched: Watched, row: FoundRow): boolean {
    const elapsed = this.#context.services.clock.elapsed();
    const seen = `${effectId(row)} ${row.state} ${row.standing.state}`;
    if (watched.seen !== seen) Object.assign(watched, { seen, since: elapsed });
    if (row.standing.state !== "working" || row.run === this.#context.record.start.run) return false;
    // A claim may be queued for slots that calls in doubt hold, and so be waiting for a person too.
    const patienceMs = row.state === "sent" ? ledgerLimits.patienceMs : ledgerLimits.briefPatienceMs;
    return elapsed - (watched.since as number) < patienceMs;
  }

  #end(task: number, watched: Watched): void {
    const { wait, number } = watched;
    this.#pending.pushLazy(() =>
      this.#watched.get(task) === watched && !this.#stopped
        ? { event: { type: "answered", task, wait, number, answer: "yes" } }
        : undefined,
    );
  }

  stop(): void {
    this.#stopped = true;
    this.#callOff?.();
  }
}
