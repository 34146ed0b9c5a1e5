// The embedded driver of one run: news in, `step`, the journal, and only then the commands.
import type { Problem } from "../common/problem.ts";
import { firstHash, seal } from "../journal/chain.ts";
import type { Entry, News, Start } from "../journal/entry.ts";
import { RunRecord, type TaskRecord } from "../journal/record.ts";
import type { Run } from "../journal/run.ts";
import { summarize } from "../journal/summary.ts";
import { viewOf } from "../journal/view.ts";
import { type HostState, initialState, type Node } from "../kernel/state.ts";
import { step } from "../kernel/step.ts";
import { toArray } from "../kernel/vector.ts";
import type { Command, Move, Target } from "../kernel/vocabulary.ts";
import type { Append } from "../store/store.ts";
import { Deadlines } from "./deadlines.ts";
import { type Desk, Performer } from "./performer.ts";
import type { Monitor, WorkServices } from "./services.ts";
import { watchedTargets } from "./work/admission.ts";
import { spanOf } from "./work/durations.ts";
import { holderOf } from "./work/evaluation.ts";
import { notesOn } from "./work/notes.ts";
import { Workshop } from "./work/workshop.ts";

/** The driver's owner. */
export interface Keeper {
  /** There is something to commit, or to think again about. */
  wake(): void;
  progress(task: TaskRecord, progress: { message?: string; fraction?: number }): void;
  /** The store failed, or the kernel did. */
  crash(error: unknown): void;
}

/** What has happened since the last commit. */
export interface Batch {
  append: Append;
  moves: Move[];
  afterCommit: (() => void)[];
}

export class Driver implements Desk {
  readonly record: RunRecord;
  readonly deadlines: Deadlines;
  /** Commands are journalled but not carried out: a `recovered` event is about to take stock of them. */
  recovering = false;
  readonly #services: WorkServices;
  readonly #keeper: Keeper;
  readonly #shop: Workshop;
  readonly #performer: Performer;
  readonly #monitor: Monitor;
  #state: HostState;
  #watched = new Map<string, Target>();
  #seq = 0;
  #head: string;
  #batch?: Batch;
  #agenda?: (() => void)[];
  #stepping = false;
  #stopped = false;

  constructor(services: WorkServices, keeper: Keeper, start: Start, startedAt: number) {
    this.#services = services;
    this.#keeper = keeper;
    this.record = new RunRecord(start, startedAt);
    this.#shop = new Workshop(services, this.record);
    this.#monitor = services.monitor(start);
    this.#state = initialState(start.settings);
    this.#head = firstHash(start.run);
    this.deadlines = new Deadlines(services.clock, (task, timer) =>
      this.hear({ event: { type: "deadlinePassed", task, timer } }),
    );
    this.#performer = new Performer(this.#shop, this);
  }

  get phase(): HostState["phase"] {
    return this.#state.phase;
  }

  /** Nothing is in flight or due: only a person can move it on. */
  get resting(): boolean {
    return !this.deadlines.busy && !this.#performer.busy;
  }

  /** After a replay: the last owner died with work in hand. */
  get interrupted(): boolean {
    const isAtWork = ({ task }: Node): boolean => task.stage === "evaluation" || task.stage === "reservation";
    return this.deadlines.busy || toArray(this.#state.nodes).some(isAtWork);
  }

  view(): Run {
    return viewOf(this.record, { resting: this.resting, head: this.#head, verdicts: () => this.#monitor.verdicts() });
  }

  /** Rebuilds the kernel's state from a journal. Returns false if this kernel would not have made those moves. */
  replay(entries: readonly Entry[], head: string): boolean {
    for (const entry of entries) {
      const { state, moves, commands } = step(this.#state, entry.event);
      if (JSON.stringify(moves) !== JSON.stringify(entry.moves)) return false;
      if (entry.event.type === "deadlinePassed") this.deadlines.disarm(entry.event.task);
      this.#adopt(state, entry, commands);
      if (entry.notes) this.record.note(entry.notes);
      if (this.#monitor.observe(entry.event, moves)) this.#performer.halted = true;
    }
    this.#seq = entries.length;
    this.#head = head;
    return true;
  }

  /** Runs `work` now, or as soon as the kernel is between events. */
  next(work: () => void): void {
    if (this.#stopped) return;
    if (this.#agenda) {
      this.#agenda.push(work);
      return;
    }
    this.#agenda = [work];
    try {
      for (const due of this.#agenda) if (!this.#stopped) due();
    } catch (error) {
      this.#keeper.crash(error);
    } finally {
      this.#agenda = undefined;
    }
    this.#keeper.wake();
  }

  /** Gives the kernel an event. Within `next` it is heard at once, so that work can give several in order. */
  hear(news: News): void {
    if (this.#agenda && !this.#stepping) this.#dispatch(news);
    else this.next(this.#dispatch.bind(this, news));
  }

  afterCommit(work: () => void): void {
    this.#open().afterCommit.push(work);
  }

  progress(task: number, progress: { message?: string; fraction?: number }): void {
    this.deadlines.hear(task);
    this.#keeper.progress(this.record.tasks[task] as TaskRecord, this.#services.secrets.redact(progress));
  }

  #dispatch({ event, facts }: News): void {
    if (this.record.status || this.#stopped) return;
    this.#stepping = true;
    const { secrets, clock } = this.#services;
    const { state, moves, commands } = step(this.#state, event);
    const at = this.#seq === 0 ? this.record.startedAt : clock.now();
    const entry: Entry = { seq: this.#seq, at, event, moves, facts: facts && secrets.redact(facts), notes: undefined };
    this.#adopt(state, entry, commands);
    const violation = this.#monitor.observe(event, moves);
    this.#write(entry, commands);
    if (violation) this.#performer.halted = true;
    if (!this.recovering) for (const command of commands) this.#performer.perform(command, event);
    this.#dropNeedless(moves);
    this.#stepping = false;
    if (violation) this.#dispatch({ event: { type: "halted" }, facts: { problems: [violation] } });
  }

  #adopt(state: HostState, entry: Entry, commands: readonly Command[]): void {
    this.#state = state;
    this.record.hear(entry);
    if (entry.event.type === "planChecked") this.#watched = watchedTargets(entry.event.tasks);
    for (const command of commands) {
      if (command.type === "disarm") this.deadlines.disarm(command.task);
      if (command.type !== "arm") continue;
      this.deadlines.arm(
        command.task,
        command.timer,
        spanOf(this.#shop, command.task, command.timer, entry.at),
        entry.at,
      );
    }
  }

  #write(entry: Entry, commands: readonly Command[]): void {
    const { record } = this;
    const batch = this.#open();
    entry.notes = notesOn(this.#shop, entry.moves, this.deadlines);
    if (entry.notes) record.note(entry.notes);
    if (record.status) {
      const last = { summary: summarize(record), verdicts: this.#monitor.verdicts() };
      record.note(last);
      entry.notes = Object.assign(entry.notes ?? {}, last);
    }
    const link = seal(entry, this.#head, batch.append);
    batch.append.links.push(link);
    for (const move of entry.moves) batch.moves.push(move);
    for (const command of commands)
      if (command.type === "release") batch.append.releases.push(holderOf(record, command.task));
    this.#head = link.hash;
    this.#seq += 1;
  }

  /** An attempt whose effect is known has nothing more to hear. One in doubt may yet get its reply. */
  #dropNeedless(moves: readonly Move[]): void {
    for (const move of moves) {
      if (move.type === "enter" && move.effect !== undefined && move.effect !== "unknown")
        this.#performer.flights.drop(move.task);
    }
  }

  recheck(target: Target): void {
    const { capability } = target;
    const valid = !this.#shop.objection(this.#watched.get(capability) ?? target);
    if (valid === this.#state.invalid.includes(capability))
      this.hear({ event: { type: "registryChanged", capability, valid } });
  }

  /** Tells the kernel what the Registry now says of these capabilities, or of all that the plan uses. */
  revalidate(capabilities: Iterable<string> = this.#watched.keys()): void {
    for (const capability of capabilities) {
      const target = this.#watched.get(capability);
      if (target) this.next(() => this.recheck(target));
    }
  }

  /** Says, in the same commit as its effect, that a message was dealt with. */
  acknowledge(id: number, problem: Problem | undefined): void {
    this.#open().append.receipts.push({ id, problem });
  }

  #open(): Batch {
    if (this.#batch) return this.#batch;
    const { start, startedAt } = this.record;
    const create =
      this.#seq === 0 ? { user: start.user, session: start.session, key: start.key?.id, startedAt } : undefined;
    const append: Append = {
      run: start.run,
      create,
      seq: this.#seq,
      links: [],
      blobs: undefined,
      releases: [],
      receipts: [],
      status: "running",
      dueAt: null,
      leave: false,
    };
    this.#batch = { append, moves: [], afterCommit: [] };
    return this.#batch;
  }

  takeBatch(): Batch | undefined {
    const batch = this.#batch;
    this.#batch = undefined;
    if (!batch) return undefined;
    const { status } = this.record;
    batch.append.status = status ?? (this.resting ? "waiting" : "running");
    batch.append.dueAt = batch.append.status === "waiting" ? this.deadlines.earliest() : null;
    batch.append.leave = status !== undefined;
    return batch;
  }

  get hasBatch(): boolean {
    return this.#batch !== undefined;
  }

  stop(): void {
    this.#stopped = true;
    this.deadlines.stop();
    this.#performer.stop();
  }
}
