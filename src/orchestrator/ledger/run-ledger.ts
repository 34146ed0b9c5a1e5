// One run's dealings with the ledger of effects and the daily totals: the commands `reserve` and `release`.
//
// A write of a run that no other could race costs one read, and its row goes in the commit that sends it. Any other
// claim is a transaction of its own, made after a commit while the loop stands still, so that no release overtakes it.
import type { Problem } from "../../common/problem.ts";
import type { Entry, Facts, OpenWait } from "../../journal/entry.ts";
import { type TaskRecord, targetOf } from "../../journal/record.ts";
import type { RunStatus } from "../../journal/run.ts";
import {
  effectId,
  isInDoubt,
  mayCarryOn,
  sourceOf,
  stateOnClaim,
  stateOnRelease,
  stateOnSettling,
  weighedBy,
} from "../../kernel/ledger.ts";
import type { Command } from "../../kernel/vocabulary.ts";
import { ledgerLimits } from "../../limits/ledger.ts";
import type { Change, LedgerAppend, StoredRow } from "../../store/ledger.ts";
import type { Send } from "../calls.ts";
import type { Committer } from "../committer.ts";
import type { Input, RunContext } from "../context.ts";
import { isAtGate, reserve } from "../gate.ts";
import type { Pending } from "../pending.ts";
import { type Filing, Filings } from "./filings.ts";
import { type Judge, Lookups } from "./lookups.ts";
import { settleEnded } from "./settle.ts";
import { sharedLedger } from "./shared.ts";
import { adoptionOf, claimed, inputOf, unrecordedAdoption } from "./verdicts.ts";
import { Watch } from "./watch.ts";
import { lostInRestore, notAdoptable, settledElsewhere, windowPassed } from "./wording.ts";

type Reserve = Extract<Command, { type: "reserve" }>;

export class RunLedger {
  readonly #context: RunContext;
  readonly #pending: Pending;
  readonly #filings: Filings;
  readonly #lookups: Lookups;
  readonly watch: Watch;
  /** The command that each sub-task waits for the answer to. */
  readonly #asked = new Map<number, Reserve>();
  #toGlance: Reserve[] = [];
  #toTransact: Reserve[] = [];
  /** What people said, in other runs, of this run's calls in doubt. */
  readonly #settled = new Map<number, { happened: boolean; by: string }>();
  #contested: boolean | undefined;
  /** The store was restored from a backup that held this run. */
  #isRestored = false;
  readonly #ownedAt: number;
  #toldPlans = -1;
  #stopped = false;

  constructor(context: RunContext, pending: Pending, filings = new Filings(context.record)) {
    this.#context = context;
    this.#pending = pending;
    this.#filings = filings;
    this.#ownedAt = context.services.clock.now();
    // What a run that has completed did concerns a retry too, and a glance leaves that out.
    if (context.record.start.firstRun !== undefined) this.#contested = true;
    this.#lookups = new Lookups(context);
    this.watch = new Watch(context, pending, filings, this.#lookups);
  }

  /** For a run that was taken over, once this process owns it. */
  async restore(entries: readonly Entry[]): Promise<void> {
    const { record, services } = this.#context;
    for (const { moves, at } of entries) this.watch.follow(moves, at);
    // A run of one entry was only handed over, and the store knows whether that took long.
    if (entries.length > 1) this.#contested = true;
    const all = this.#filings.all();
    if (all.length === 0) return;
    await sharedLedger(services).ready();
    const open = all.filter(({ state }) => state === "sent" || state === "unknown");
    const { rows, standing, restoredUpTo = 0 } = await services.store.ledger.read(this.#lookups.lookupOf(open));
    this.#isRestored = standing.order <= restoredUpTo;
    for (const { row } of rows) {
      const filing = row.run === record.start.run ? this.#filings.get(row.task) : undefined;
      if (!filing || mayCarryOn(row.state) || row.settledBy === undefined) continue;
      filing.settledBy = row.settledBy;
      this.#settled.set(row.task, { happened: row.state === "done", by: row.settledBy });
    }
  }

  /** If so, its calls that only waited for a slot must start the gate again. */
  mayHaveLostClaims(wasCutShort: boolean): boolean {
    const { tasks, waits } = this.#context.record;
    const mayHold = ({ task }: Filing): boolean => isAtGate(tasks[task] as TaskRecord) && !waits.has(task);
    return (wasCutShort || this.#isRestored) && this.#filings.all().some(mayHold);
  }

  get busy(): boolean {
    return this.#asked.size > 0 || this.watch.busy;
  }

  stop(): void {
    this.#stopped = true;
    this.watch.stop();
  }

  // Following the run

  /** Before the entry's commands are prepared. */
  stepped(entry: Entry): void {
    this.#filings.add(entry);
    this.watch.follow(entry.moves, entry.at);
    if (this.#settled.size === 0) return;
    for (const move of entry.moves) {
      if (move.type === "ask" && move.wait === "outcome") this.#pending.pushLazy(() => this.#outcomeOf(move.task));
      else if (move.type === "enter" && move.effect !== undefined) this.#settled.delete(move.task);
    }
  }

  /** Answers the open waits for outcomes that a person has already given elsewhere. */
  answerSettled(): void {
    for (const task of this.#settled.keys()) this.#pending.pushLazy(() => this.#outcomeOf(task));
  }

  #outcomeOf(task: number): Input | undefined {
    const [wait, settled] = [this.#context.record.waits.get(task), this.#settled.get(task)];
    if (wait?.kind !== "outcome" || !settled) return undefined;
    const { happened, by } = settled;
    return {
      event: { type: "answered", task, wait: "outcome", number: wait.number ?? 0, answer: happened ? "yes" : "no" },
      facts: { answer: { wait: wait.id, value: happened ? "done" : "not-done", by } },
    };
  }

  /** What the coming commit does to the ledger. */
  takeAppend(status: RunStatus): LedgerAppend | undefined {
    const plans = Math.min(this.#context.record.plans.length, 1);
    const { request, words } = plans > this.#toldPlans ? this.#lookups.kinship : {};
    if (status === "waiting") this.#filings.storeClaims();
    const rows = this.#filings.hasChanges ? this.#filings.takeChanges() : undefined;
    const closes = status === "completed" ? this.#filings.callKeys() : undefined;
    const spent = closes && !this.#filings.mayConcernUndo;
    this.#toldPlans = plans;
    if (rows) this.watch.committing();
    if (status === "waiting") this.#contested = true;
    return (request ?? words ?? rows ?? closes?.[0]) ? { request, words, rows, closes, spent } : undefined;
  }

  /** Why an exchange that carries on an attempt must not leave. */
  withholds({ task, exchange }: Send): Problem | undefined {
    if (exchange !== "resend" && exchange !== "repeat" && exchange !== "answer") return undefined;
    const settled = this.#settled.get(task);
    if (settled) return settledElsewhere(settled.by);
    const sentAt = this.#filings.get(task)?.sentAt;
    if (sentAt === undefined) return undefined;
    // Not even under its key: since the backup it may have failed, and a fallback or a retry have done its work.
    if (this.#isRestored && sentAt < this.#ownedAt) return lostInRestore;
    if (exchange !== "resend") return undefined;
    const { record, services } = this.#context;
    const capability = this.#context.capability(targetOf(record.tasks[task] as TaskRecord));
    const { idempotencyWindowMs = ledgerLimits.idempotencyWindowMs } = capability;
    return Math.abs(services.clock.now() - sentAt) > idempotencyWindowMs
      ? windowPassed(idempotencyWindowMs)
      : undefined;
  }

  // The commands

  reserve(command: Reserve): void {
    this.#asked.set(command.task, command);
    const keys = command.ledger && this.#filings.get(command.task)?.keys;
    const isPlain = keys && !keys.once && !keys.given && !keys.undoes && command.amounts.length === 0;
    if (!isPlain || this.#contested || this.#context.record.plans.length > 1) this.#toTransact.push(command);
    else if (this.#toGlance.push(command) === 1) this.#pending.pushWork(() => this.#glance());
  }

  release(task: number, at: number): void {
    this.#asked.delete(task);
    const filing = this.#filings.get(task);
    // With no state here, it may still have a row: the last owner may have died between a claim and its entry.
    if (filing && stateOnRelease(filing.state ?? "claimed") === "none") this.#filings.set(filing, "none", at);
  }

  #isAsked = (command: Reserve): boolean => this.#asked.get(command.task) === command && !this.#stopped;

  #filingOf = ({ task }: Reserve): Filing => this.#filings.get(task) as Filing;

  /** Gives the first answer, so that it is stepped before the loop's time is up, and queues the others. */
  async #glance(): Promise<Input | undefined> {
    const { services, record } = this.#context;
    const shared = sharedLedger(services);
    const commands = this.#toGlance.filter(this.#isAsked);
    this.#toGlance = [];
    if (commands.length === 0) return undefined;
    this.#contested ??= await shared.contested(record.start.run, this.#lookups.kinship);
    const filed = this.#contested
      ? undefined
      : await shared.glance(commands.flatMap((one) => this.#filingOf(one).keys.calls));
    const free: Reserve[] = [];
    for (const command of commands) {
      const isFree = filed && !this.#filingOf(command).keys.calls.some((key) => filed.has(key));
      (isFree ? free : this.#toTransact).push(command);
    }
    for (const command of free.slice(1)) this.#pending.pushLazy(() => this.#pass(command));
    if (free.length < commands.length) this.#pending.wake();
    return free[0] && this.#pass(free[0]);
  }

  #pass(command: Reserve): Input | undefined {
    if (!this.#isAsked(command)) return undefined;
    this.#asked.delete(command.task);
    const filing = this.#filingOf(command);
    if (command.ledger === "claim") this.#filings.claimLazily(filing);
    return { event: { type: "reserved", task: command.task } };
  }

  /** After each commit, and before the loop steps again. */
  async committed(committer: Committer): Promise<void> {
    this.watch.committed();
    if (this.#toTransact.length === 0) return;
    const commands = this.#toTransact.filter(this.#isAsked);
    this.#toTransact = [];
    const inputs = await this.#consult(commands.filter(({ ledger }) => ledger));
    if (!inputs) return;
    for (const command of commands) {
      let input = inputs.get(command);
      if (command.amounts.length > 0 && (input?.event.type !== "reserved" || !input.event.ledger)) {
        await committer.nextSlice();
        const shares = this.#stopped ? undefined : await reserve(this.#context, command.task, command.amounts);
        input = shares && { ...input, ...shares };
      }
      this.#asked.delete(command.task);
      if (input) this.#pending.push(input);
    }
  }

  /** Nothing if another process has taken the run over. */
  async #consult(commands: Reserve[]): Promise<Map<Reserve, Input> | undefined> {
    const inputs = new Map<Reserve, Input>();
    if (commands.length === 0) return inputs;
    const { clock } = this.#context.services;
    const verdicts = await this.#transact(commands.map(this.#filingOf), (judge, filing, at) => {
      const { ledger, despite } = commands[at] as Reserve;
      const verdict = judge(filing, { despite });
      return { verdict, claims: ledger === "claim" && !filing.keys.onlyAsks };
    });
    if (!verdicts) return undefined;
    for (const [at, command] of commands.entries()) {
      const [filing, verdict] = [this.#filingOf(command), verdicts[at] as ReturnType<Judge>];
      const hasClaimed = verdict.is === "free" && command.ledger === "claim" && !filing.keys.onlyAsks;
      const input = hasClaimed ? claimed(this.#context, filing) : await inputOf(this.#context, filing, verdict);
      if (verdict.is === "adopt" && !input.facts?.result) this.#filings.set(filing, "none", clock.now());
      inputs.set(command, input);
    }
    return inputs;
  }

  /** Judges these calls in one transaction, which writes their claims and adoptions. */
  async #transact(
    filings: Filing[],
    ask: (judge: Judge, filing: Filing, at: number) => { verdict: ReturnType<Judge>; claims: boolean },
  ): Promise<ReturnType<Judge>[] | undefined> {
    const { services } = this.#context;
    await sharedLedger(services).ready();
    const at = services.clock.now();
    const change = await services.store.ledger.change(this.#lookups.lookupOf(filings), (reading) => {
      const { judge, add } = this.#lookups.reading(reading);
      const [rows, fences] = [new Map<string, StoredRow>(), new Set<string>()];
      const put = (row: StoredRow): unknown => rows.set(`${row.key} ${effectId(row)}`, row);
      const outcomes = filings.map((filing, position) => {
        const { verdict, claims } = ask(judge, filing, position);
        let next: Partial<Filing> | undefined;
        if (verdict.is === "adopt") {
          const { row } = verdict;
          next = { state: "adopted", adopts: sourceOf(row), number: row.number, result: row.result, at };
        } else if (verdict.is === "unrecorded") next = { state: "adopted", at };
        else if (verdict.is === "free" && claims) {
          next = { state: stateOnClaim(filing.state), number: verdict.number, at };
          for (const row of verdict.lapsed) put({ ...row, state: "none" });
          for (const { run } of verdict.lapsed) fences.add(run);
        }
        if (next) for (const row of weighedBy(verdict)) put({ ...row, weighed: true });
        const own = next ? this.#filings.rowsOf({ ...filing, ...next }) : [];
        own.forEach(put);
        add(own);
        return { verdict, next };
      });
      return { rows: [...rows.values()], fences: [...fences], outcomes };
    });
    // The next commit is then refused, which ends the loop.
    if (!change) this.#pending.wake();
    return change?.outcomes.map(({ verdict, next }, position) => {
      Object.assign(filings[position] as Filing, next);
      return verdict;
    });
  }

  // People's answers

  /** Takes the earlier results for these answers `skip`. Gives the answers with their facts, or else why none counts. */
  async skip(answers: Input[], waits: OpenWait[]): Promise<Input[] | Problem> {
    const { record, services } = this.#context;
    const filings = waits.map(({ task }) => this.#filings.get(task) as Filing);
    const before = filings.map(({ state }) => state);
    const verdicts = await this.#transact(filings, (judge, filing) => ({
      verdict: judge(filing, { adopts: record.tasks[filing.task]?.ledger?.effect }),
      claims: false,
    }));
    const inputs: Input[] = [];
    for (const [at, filing] of filings.entries()) {
      const verdict = verdicts?.[at];
      let facts: Facts | Problem | undefined;
      if (verdict?.is === "adopt") facts = await adoptionOf(this.#context, filing, verdict.row);
      else if (verdict?.is === "unrecorded") facts = unrecordedAdoption(this.#context, filing);
      if (facts && !("code" in facts)) {
        const answer = answers[at] as Input;
        inputs.push({ ...answer, facts: { ...answer.facts, ...facts } });
        continue;
      }
      filings.forEach((one, position) => {
        Object.assign(one, { adopts: undefined, result: undefined });
        this.#filings.set(one, before[position] ?? "none", services.clock.now());
      });
      const why = facts?.cause ?? "It has been undone, or found not to have happened, or no longer counts.";
      return notAdoptable(filing.step, why);
    }
    return inputs;
  }

  /** A person has said what became of another run's call. If that run has gone on meanwhile, its own word stands. */
  async settleEarlier({ task }: OpenWait, happened: boolean, by: string): Promise<void> {
    const { record, services } = this.#context;
    const filing = this.#filings.get(task) as Filing;
    const asked = record.tasks[task]?.ledger?.effect;
    const { rows } = await services.store.ledger.read(this.#lookups.lookupOf([filing]));
    const other = rows.find(({ row }) => effectId(row) === asked);
    if (!other) return;
    const { run, task: index, keys = [other.row.key] } = other.row;
    if (other.standing.state !== "dead" && (await services.store.row(run))) {
      const pick = ({ status, tasks }: RunContext["record"]): TaskRecord | undefined =>
        status && tasks[index]?.effect === "unknown" ? tasks[index] : undefined;
      await settleEnded(services, run, pick, happened ? "done" : "not-done", by);
    }
    // What is still in doubt is of a run that was cut short, or whose journal no longer names its keys.
    await services.store.ledger.change({ run: record.start.run, keys }, (reading): Change => {
      const inDoubt = reading.rows.filter(
        ({ row, standing }) => effectId(row) === asked && isInDoubt({ ...row, standing, related: false }),
      );
      const settled = { state: stateOnSettling(happened), settledBy: by, at: services.clock.now() };
      return { rows: inDoubt.map(({ row }) => ({ ...row, ...settled })), fences: inDoubt.length > 0 ? [run] : [] };
    });
  }
}
