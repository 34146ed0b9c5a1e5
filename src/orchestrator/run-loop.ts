// The run loop: take an event, `step`, commit the entries, then run the commands. Both engines drive every run here.

import type { Problem } from "../common/problem.ts";
import { inOneGo, inSlices } from "../common/slices.ts";
import { firstHash } from "../journal/chain.ts";
import { type Entry, journalVersion, type Notes, type Start } from "../journal/entry.ts";
import { hideRun } from "../journal/hiding.ts";
import { Lister } from "../journal/listing.ts";
import { announcementsOf } from "../journal/notices.ts";
import { RunRecord } from "../journal/record.ts";
import type { Run } from "../journal/run.ts";
import { isAtWork } from "../journal/stored-state.ts";
import { summarize } from "../journal/summary.ts";
import { undoStartOf } from "../journal/undo.ts";
import { type RunState, viewOf } from "../journal/view.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { type HostState, initialState } from "../kernel/state.ts";
import { kernelVersion, step } from "../kernel/step.ts";
import { save } from "../kernel/stored.ts";
import type { Command, Move } from "../kernel/vocabulary.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { Append, Posted, RunRow } from "../store/store.ts";
import { RunMonitor } from "../verify/monitor.ts";
import { AskingAhead } from "./asking-ahead.ts";
import type { Committer } from "./committer.ts";
import { type Input, RunContext } from "./context.ts";
import { noteEventWaits, readEvent } from "./events.ts";
import { Executor } from "./executor.ts";
import { holderOf } from "./gate.ts";
import { answeredIn, blanketYes, readMessage } from "./inbox.ts";
import { concernsLedger, eventsOfAnswer } from "./ledger/answers.ts";
import type { Filings } from "./ledger/filings.ts";
import { RunLedger } from "./ledger/run-ledger.ts";
import { needsNotes, notesOn } from "./notes.ts";
import { Pending } from "./pending.ts";
import { type ShowOptions, viewWith } from "./reading.ts";
import type { Report } from "./reports.ts";
import type { Services } from "./services.ts";
import { noteSession } from "./session.ts";
import { noteTargets } from "./targets.ts";
import { Values } from "./values.ts";

/**
 * Work that the kernel has decided on. Commit `append` BEFORE running `commands`.
 * If the commit is refused, another process owns the run: drop the commands.
 */
interface Ready {
  append: Append;
  moves: Move[];
  commands: Command[];
}

/** Why this process let go of a run. `resting`: only a person, or a long deadline, can move it on. */
export type Release = { why: "ended" | "resting" | "lost" | "stopped" } | { why: "failed"; error: unknown };

export interface RunListener {
  /** These moves are on disk. It is also called with none, when the loop has merely been woken. */
  committed(moves: readonly Move[]): void;
  progress?(step: string, report: Report): void;
  /** It is putting a wait to a person, so the run must not rest. */
  readonly prompting?: boolean;
}

/** Where a run stands on disk. A new run stands at entry 0. */
export interface Position {
  state: HostState;
  monitor: RunMonitor;
  lister?: Lister;
  filings?: Filings;
  seq: number;
  head?: string;
}

export class RunLoop {
  readonly context: RunContext;
  readonly record: RunRecord;
  readonly pending = new Pending();
  readonly ledger: RunLedger;
  readonly executor: Executor;
  readonly listeners = new Set<RunListener>();
  /** `--yes` was given. */
  yes: boolean;
  /** It stays for a timer that is due within this time. */
  staysMs: number = runtimeLimits.staysMs;
  /** Something of the run is on disk. */
  durable: boolean;
  /** It takes no more events: it is being let go, or has been. */
  closed = false;
  readonly #committer: Committer;
  readonly #monitor: RunMonitor;
  readonly #askingAhead: AskingAhead;
  readonly #lister: Lister;
  /** Messages that were dealt with, whose receipts may not be on disk yet. */
  readonly #read = new Set<number>();
  #state: HostState;
  #seq: number;
  #head: string;
  #last: Entry | undefined;
  #ready: Ready | undefined;
  #committing = false;
  #stopping = false;

  constructor(context: RunContext, committer: Committer, { state, monitor, lister, filings, seq, head }: Position) {
    this.context = context;
    this.record = context.record;
    this.yes = context.record.start.yes === true;
    this.durable = seq > 0;
    this.#committer = committer;
    this.#state = state;
    this.#monitor = monitor;
    this.#lister = lister ?? new Lister();
    this.#seq = seq;
    this.#head = head ?? firstHash(this.record.start.run);
    this.#askingAhead = new AskingAhead(context, this.pending, () => this.#state);
    this.ledger = new RunLedger(context, this.pending, filings);
    this.executor = new Executor(context, this.pending, this.ledger, {
      state: () => this.#state,
      progress: (step, report) => {
        for (const listener of this.listeners) listener.progress?.(step, report);
      },
    });
  }

  /** For a new run. Its first event is yet to be pushed. */
  static create(services: Services, committer: Committer, start: Start): RunLoop {
    const context = new RunContext(
      services,
      new RunRecord(start, services.clock.now()),
      new Values(services, start.run),
    );
    return new RunLoop(context, committer, {
      state: initialState(start.settings),
      monitor: new RunMonitor(start),
      seq: 0,
    });
  }

  /** Drives the run for as long as it has work here. Never rejects. */
  async run(): Promise<Release> {
    try {
      for (;;) {
        await this.pending.woken();
        await this.#stepThroughEvents();
        const ready = this.#ready;
        this.#ready = undefined;
        if (ready && !(await this.#commit(ready))) return { why: "lost" };
        for (const listener of this.listeners) listener.committed(ready?.moves ?? []);
        if (this.record.status) return { why: "ended" };
        if (ready?.append.leave) return { why: "stopped" };
        if (this.#mayLeave()) return await this.#leave();
        await this.#runCommands(ready?.commands ?? []);
      }
    } catch (error) {
      return { why: "failed", error };
    } finally {
      this.closed = true;
      this.executor.stop();
    }
  }

  /** Until none is left, or the others who share this thread are due their turn. */
  async #stepThroughEvents(): Promise<void> {
    const { pending } = this;
    do {
      const slice = await this.#committer.nextSlice();
      const began = slice.begin();
      while (pending.size > 0 && !this.record.status) {
        const taken = pending.take();
        const input = taken instanceof Promise ? await taken : taken;
        if (input) await this.#step(input);
        if (pending.size === 0 && !this.closed) this.#askingAhead.look();
        if (slice.isOver(began) || this.context.values.unsavedBytes > runtimeLimits.commitBytes) {
          pending.wake();
          return;
        }
      }
      // What the host works out by itself, such as the check of a written plan, need not cost a commit.
    } while (this.executor.takeQuickJob());
  }

  /** Gives the kernel one event, and adds its entry and its commands to what is ready. */
  async #step({ event, facts, attachments }: Input): Promise<void> {
    const { record, context, executor } = this;
    const ready = this.#open();
    const next = step(this.#state, event);
    const { moves, commands } = next;
    // The admission or the cancel of a very large plan is one event, so the thread is shared between its stages.
    const isLarge = moves.length > runtimeLimits.movesAtOnce;
    if (isLarge) await this.#committer.nextSlice();

    const at = this.#seq === 0 ? record.startedAt : context.services.clock.now();
    const entry: Entry = { v: journalVersion, seq: this.#seq, at, event, moves, saved: save(this.#state, next), facts };
    this.#state = next.state;
    context.values.receive(record, entry, attachments);
    record.addEvent(entry);
    this.ledger.stepped(entry);
    if (isLarge) await this.#committer.nextSlice();

    const violation = this.#monitor.observe(event, moves);
    if (violation) executor.halt(violation);
    if (isLarge) await this.#committer.nextSlice();

    executor.withholdUnawaited(entry);
    for (const command of commands) {
      if (command.type === "release") ready.append.releases.push(holderOf(record, command.task));
      // A command that changes nothing outside this process is carried out at once. The rest wait for the commit.
      if (!executor.prepare(command, entry)) ready.commands.push(command);
    }
    executor.forget(entry);
    executor.reports.stepped(entry);
    this.#askingAhead.stepped(entry);
    if (isLarge) await this.#committer.nextSlice();

    const notes = moves.some(needsNotes) && (await context.evaluate(() => notesOn(context, next, executor.deadlines)));
    if (record.status) record.addOutcome(notes || undefined);
    const undo = record.status && undoStartOf(record, kernelVersion, this.yes);
    if (undo) ready.append.next = await RunLoop.create(context.services, this.#committer, undo).#handOver();
    record.undoneBy = undo?.run;
    this.#write(entry, notes || undefined);
  }

  /** The append that stores a new run, for whoever takes it over. */
  async #handOver(): Promise<Append> {
    this.stop();
    await this.#step({ event: { type: "requestReceived" }, facts: { start: this.record.start } });
    const listing = this.#lister.listing(this.record);
    return { ...this.#open().append, ...this.context.values.takeUnsaved(), listing, leave: true };
  }

  #write(entry: Entry, notes: Notes | undefined): void {
    const { record } = this;
    const ready = this.#open();
    entry.notes = notes;
    if (record.status) {
      entry.notes = {
        ...notes,
        undoneBy: record.undoneBy,
        summary: summarize(record),
        verdicts: this.#monitor.verdicts(),
      };
    }
    noteSession(this.context, entry, ready.append);
    const { link, stored } = this.context.values.store(entry, this.#head);
    record.addNotes(stored);
    this.#lister.add(stored);
    ready.append.links.push(link);
    const answered = answeredIn(record, entry);
    if (answered) ready.append.answered = [...(ready.append.answered ?? []), answered];
    noteEventWaits(record, entry, ready.append);
    noteTargets(this.context, entry.moves, ready.append);
    for (const announcement of announcementsOf(this.context.services.notify, record, stored, this.yes)) {
      ready.append.announcements ??= [];
      ready.append.announcements.push(announcement);
    }
    for (const move of entry.moves) ready.moves.push(move);
    this.#head = link.hash;
    this.#last = stored;
    this.#seq += 1;
    if (this.yes && stored.notes?.waits) this.#sayYes(stored.notes.waits);
  }

  #open(): Ready {
    this.#ready ??= { append: this.#emptyAppend(), moves: [], commands: [] };
    return this.#ready;
  }

  #emptyAppend(): Append {
    const { start, startedAt } = this.record;
    const create =
      this.#seq === 0 ? { user: start.user, session: start.session, key: start.key?.id, startedAt } : undefined;
    return {
      run: start.run,
      create,
      seq: this.#seq,
      links: [],
      releases: [],
      receipts: [],
      status: "running",
      dueAt: null,
      leave: false,
    };
  }

  /** False if it was refused. */
  async #commit({ append, moves }: Pick<Ready, "append" | "moves">): Promise<boolean> {
    const { status } = this.record;
    // An event that came early is found by this very commit, so only the next can say that the run waits.
    const mayFindEvent = !this.closed && append.eventWaits?.some(({ opens }) => opens) === true;
    append.status = status ?? (this.#isWaiting && !mayFindEvent ? "waiting" : "running");
    append.dueAt = append.status === "waiting" ? this.dueAt : null;
    append.ledger = this.ledger.takeAppend(append.status);
    append.leave ||= status !== undefined || (this.#stopping && this.pending.size === 0);
    if (append.create || append.leave) append.listing = this.#lister.listing(this.record);
    append.progressed = moves.some((move) => move.type === "enter" && isTerminal(move.state));
    Object.assign(append, this.context.values.takeUnsaved());
    this.#committing = true;
    const unread = await this.#committer.commit(append);
    this.#committing = false;
    if (!unread) return false;
    this.durable = true;
    this.executor.reports.committed();
    this.deliver(unread);
    if (mayFindEvent) this.pending.pushLazy(() => void this.#open());
    return true;
  }

  async #runCommands(commands: Command[]): Promise<void> {
    // A cancel that has been given is heard before anything more leaves, so these wait for the next commit.
    if (this.pending.hasCancel && commands.length > 0) {
      this.#open().commands = commands;
      return;
    }
    await this.executor.run(commands, this.#committer);
  }

  /** When a run that rests must be taken up again. */
  get dueAt(): number | null {
    const [deadline, look] = [this.executor.deadlines.earliest(), this.ledger.watch.dueAt];
    return look === undefined ? deadline : Math.ceil(Math.min(deadline ?? look, look));
  }

  /** Nothing is in flight or due: only a person can move it on. */
  get resting(): boolean {
    return this.pending.size === 0 && !this.executor.busy;
  }

  /** A run that was stopped in mid-work has nothing in flight either, but waits for no person. */
  get #isWaiting(): boolean {
    return this.resting && !(this.#stopping && isAtWork(this.#state));
  }

  #mayLeave(): boolean {
    if (this.#stopping) return this.pending.size === 0;
    return this.resting && !this.stays && ![...this.listeners].some(({ prompting }) => prompting);
  }

  /** It has reason to keep a run that rests: a peer holds a call open for an answer, or a sleep is about to end. */
  get stays(): boolean {
    const withinMs = Math.min(runtimeLimits.staysMs, this.staysMs + this.#seq * runtimeLimits.staysMsPerEntry);
    return this.executor.holdsCallOpen() || this.executor.deadlines.hasTimerWithin(withinMs);
  }

  async #leave(): Promise<Release> {
    this.closed = true;
    this.executor.stop();
    const left = await this.#commit({ append: { ...this.#emptyAppend(), leave: true }, moves: [] });
    return { why: !left ? "lost" : this.#stopping ? "stopped" : "resting" };
  }

  /** Commits what has been heard, starts nothing more, and leaves the run to be resumed. */
  stop(): void {
    this.#stopping = this.closed = true;
    this.executor.stop();
    this.pending.wake();
  }

  /** From now on, gives the approvals that `--yes` may give. */
  giveYes(): void {
    if (!this.yes) this.#sayYes(this.record.waits.values());
    this.yes = true;
  }

  #sayYes(waits: Iterable<Parameters<typeof blanketYes>[1]>): void {
    for (const wait of waits) {
      const isOpen = (): boolean => this.record.waits.get(wait.task)?.id === wait.id;
      if (wait.coverable) this.pending.pushLazy(() => (isOpen() ? blanketYes(this.record, wait) : undefined));
    }
  }

  /** Each message gets its receipt in the same commit as its effect. */
  deliver(messages: readonly Posted[]): void {
    for (const { id, message } of messages) {
      if (this.#read.has(id) || this.closed) continue;
      this.#read.add(id);
      if (message.type === "event") {
        this.pending.pushLazy(() => readEvent(this.context.services, this.record, message));
        continue;
      }
      // An answer that comes too late counts for nothing.
      if (message.type === "answer") this.executor.expireOverdue();
      if (message.type === "yes") this.giveYes();
      const receipt = (problem?: Problem): undefined =>
        void this.#open().append.receipts.push({ id, problem: this.context.values.secrets.redact(problem) });
      const read = (): Input | undefined | Promise<undefined> => {
        const isEvent = message.type === "answer" || message.type === "cancel";
        const input = isEvent ? readMessage(this.context.services, this.record, message) : undefined;
        if (input && !("event" in input)) return receipt(input);
        if (!input || message.type !== "answer" || !concernsLedger(message.wait, input)) return receipt() ?? input;
        return eventsOfAnswer(this.ledger, this.record, message.wait, input).then((events) => {
          if (!Array.isArray(events)) return receipt(events);
          for (const event of events.slice(0, -1)) this.pending.pushFirst(event);
          return void this.pending.pushFirst(() => receipt() ?? events.at(-1));
        });
      };
      if (message.type === "cancel") this.pending.pushCancel(read);
      else this.pending.pushLazy(read);
    }
  }

  /** The entries that it has made or loaded. */
  get length(): number {
    return this.#seq;
  }

  /** Its newest entry as the store has it, with secrets hidden, if that is where the stored journal ends. */
  lastEntry({ head }: Pick<RunRow, "head">): Entry | undefined {
    return head === this.#head ? this.#last : undefined;
  }

  /** What is in memory is just what is on disk, so showing it claims nothing that a crash could take back. */
  get isOnDisk(): boolean {
    return this.#ready === undefined && !this.#committing && this.durable;
  }

  readonly #runState = (): RunState => ({
    resting: this.#isWaiting,
    head: this.#head,
    verdicts: () => this.#monitor.verdicts(),
  });

  /** With only the large values that are in memory. */
  view(): Run {
    const { values } = this.context;
    return inOneGo(hideRun(viewOf(this.record, this.#runState(), values.fill), values.secrets));
  }

  async show(options: ShowOptions): Promise<Run> {
    const { values } = this.context;
    return inSlices(hideRun(await viewWith(this.record, this.#runState, options, values.load), values.secrets));
  }
}
