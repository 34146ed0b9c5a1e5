// One run's rows in the ledger, as its journal makes them. A live run commits the rows that each entry changes.
import { stringifyJson } from "../../common/json.ts";
import { hidden } from "../../common/secrets.ts";
import type { CallKeys, Entry } from "../../journal/entry.ts";
import type { PlanRecord, RunRecord, TaskRecord } from "../../journal/record.ts";
import { ordinalOf, type RowState, rowsOf, stateAfter, stateOnClaim, stateOnSettling } from "../../kernel/ledger.ts";
import type { Move, Target } from "../../kernel/vocabulary.ts";
import type { StoredRow } from "../../store/ledger.ts";
import type { Sealer } from "../services.ts";
import type { Values } from "../values.ts";
import { actionIdOf, callKey, isKeyedHash, keyedHash, safeHash, without } from "./keys.ts";

/** A sub-task's call with one set of arguments, and how it stands. */
export interface Filing
  extends Pick<StoredRow, "task" | "step" | "at" | "number" | "adopts" | "result" | "settledBy" | "doubted"> {
  keys: CallKeys;
  /** Absent until it has claimed, or has been sent. */
  state?: RowState;
  /** When it first left. */
  sentAt?: number;
  /** It is a copy, and an earlier row of the run stands for it under their common key. So lookups there stay short. */
  merged?: boolean;
}

const changesRow = (move: Move): move is Move & { task: number } =>
  move.type === "invoke" ||
  move.type === "result" ||
  (move.type === "enter" && move.effect !== undefined) ||
  (move.type === "ask" && move.wait === "outcome");

export class Filings {
  readonly #record: RunRecord;
  readonly #current = new Map<number, Filing>();
  /** Those that a fallback, or other arguments, took the place of. */
  readonly #replaced: Filing[] = [];
  readonly #changed = new Set<Filing>();
  readonly #unstored = new Set<Filing>();
  readonly #targets = new Map<number, number>();
  readonly #doneCalls = new Set<string>();
  /** By plan: how many of its sub-tasks have made each call. */
  readonly #counts = new Map<PlanRecord, Map<string, number>>();

  constructor(record: RunRecord) {
    this.#record = record;
  }

  /** `record` has these entries already. */
  static async of(record: RunRecord, entries: readonly Entry[], values: Values, sealer: Sealer): Promise<Filings> {
    const filings = new Filings(record);
    for (const entry of entries) {
      const { event, facts } = entry;
      const lacksKeys = event.type === "evaluated" && event.evaluation.kind === "ready" && !facts?.keys;
      const mayDiffer = lacksKeys && (entry.v === undefined || filings.#targetOf(event.task).keyed);
      filings.add(entry, mayDiffer ? await filings.#keysOfEarlierRelease(entry, values, sealer) : undefined);
    }
    filings.#changed.clear();
    return filings;
  }

  /** It journalled no keys, and the hash of its arguments included the idempotency key. */
  async #keysOfEarlierRelease(entry: Entry, values: Values, sealer: Sealer): Promise<CallKeys | undefined> {
    const { event } = entry;
    if (event.type !== "evaluated" || event.evaluation.kind !== "ready") return undefined;
    const { capability, effect } = this.#targetOf(event.task);
    if (effect !== "write") return undefined;
    const { gate = {} } = (await values.unsealed(entry)).facts ?? {};
    const { args = {} }: typeof gate = gate.large ? await values.load(gate.large) : gate;
    const ownKey = actionIdOf(this.#record.start.run, event.task, this.#targets.get(event.task) ?? 0);
    const keyArgument = Object.keys(args).find((name) => args[name] === ownKey);
    let hash = event.evaluation.args;
    if (keyArgument !== undefined) hash = safeHash({ secrets: values.secrets, sealer }, without(args, keyArgument));
    else if (!isKeyedHash(hash) && stringifyJson(args).includes(hidden)) hash = keyedHash(sealer, hash);
    return { calls: [callKey(capability, hash)] };
  }

  #targetOf(task: number): Target {
    return (this.#record.tasks[task] as TaskRecord).spec.targets[this.#targets.get(task) ?? 0] as Target;
  }

  get(task: number): Filing | undefined {
    return this.#current.get(task);
  }

  all(): Filing[] {
    return [...this.#replaced, ...this.#current.values()];
  }

  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  /** The record has the entry's event already. */
  add({ seq, at, event, facts, moves }: Entry, keys = facts?.keys): void {
    if (event.type === "evaluated" && event.evaluation.kind === "ready")
      this.#file(event.task, event.evaluation.args, keys, at);
    else if (event.type === "evaluated" && keys) this.#file(event.task, "", keys, at); // A retry adopts it.
    const own = "task" in event && event.task !== undefined ? this.#current.get(event.task) : undefined;
    if (own && facts?.claim) own.number = facts.claim.number;
    if (own && facts?.settled) this.set(own, stateOnSettling(facts.settled === "done"), at);

    let byTask: Map<Filing, Move[]> | undefined;
    for (const move of moves) {
      if (move.type === "aim") this.#targets.set(move.task, move.target);
      else if (move.type === "adopt" && own) Object.assign(own, { state: "adopted", adopts: facts?.ledger?.effect });
      const filing = changesRow(move) ? this.#current.get(move.task) : undefined;
      if (!filing) continue;
      if (move.type === "invoke") filing.sentAt ??= at;
      byTask ??= new Map();
      const its = byTask.get(filing);
      if (its) its.push(move);
      else byTask.set(filing, [move]);
    }
    if (own && facts?.result && byTask?.has(own)) own.result ??= { run: this.#record.start.run, seq };
    for (const [filing, its] of byTask ?? []) this.#follow(filing, its, at);
  }

  #file(task: number, argsHash: string, given: CallKeys | undefined, at: number): void {
    const { capability, effect } = this.#targetOf(task);
    const plain = given ?? (effect === "write" ? { calls: [callKey(capability, argsHash)] } : undefined);
    const before = this.#current.get(task);
    const keys = plain && this.#numbered(task, plain, before?.keys.calls);
    if (before && before.keys.calls[0] === keys?.calls[0]) before.keys = keys as CallKeys;
    else {
      if (before) this.#replaced.push(before);
      if (keys) this.#current.set(task, { task, step: (this.#record.tasks[task] as TaskRecord).spec.id, keys, at });
      else this.#current.delete(task);
    }
  }

  /** A plan may make one call several times. Under a business key or a given key, those are one effect. */
  #numbered(task: number, keys: CallKeys, before: readonly string[] = []): CallKeys {
    if (keys.once || keys.given || keys.undoes) return keys;
    const { plan } = this.#record.tasks[task] as TaskRecord;
    const counts = this.#counts.get(plan) ?? new Map<string, number>();
    const call = keys.calls.at(-1) as string;
    const ordinal = before.at(-1) === call ? ordinalOf(before[0] as string) : (counts.get(call) ?? 0) + 1;
    this.#counts.set(plan, counts.set(call, Math.max(ordinal, counts.get(call) ?? 0)));
    if (ordinal === 1) return keys;
    return { ...keys, calls: [...keys.calls.map((key) => `${key}#${ordinal}`), ...keys.calls] };
  }

  #follow(filing: Filing, moves: readonly Move[], at: number): void {
    const state = stateAfter(filing.state ?? "none", moves);
    // What a person has said of it stands, while this run finds that out.
    if (filing.settledBy !== undefined && state === "unknown") return;
    filing.settledBy = undefined;
    const { calls, undoable } = filing.keys;
    // An undo looks for its write under the common key.
    if (state === "done" && calls.length === 2 && ordinalOf(calls[0] as string) > 1 && !undoable) {
      filing.merged ??= this.#doneCalls.has(calls[1] as string);
      this.#doneCalls.add(calls[1] as string);
    }
    this.set(filing, state, at);
  }

  set(filing: Filing, state: RowState, at: number): void {
    filing.state = state;
    if (state === "unknown") filing.doubted = true;
    filing.at = at;
    this.#unstored.delete(filing);
    this.#changed.add(filing);
  }

  /** A claim that no other run is racing for. It need not be stored unless the run rests before the call has left. */
  claimLazily(filing: Filing): void {
    filing.state = stateOnClaim(filing.state);
    this.#unstored.add(filing);
  }

  storeClaims(): void {
    for (const filing of this.#unstored) this.#changed.add(filing);
    this.#unstored.clear();
  }

  rowsOf(filing: Filing): StoredRow[] {
    const { task, step, at, keys, state = "none", number, adopts, result, merged } = filing;
    const { run, user } = this.#record.start;
    const claimant = { run, task, keys, undoes: keys.undoes };
    const rows = rowsOf(claimant, { state, number, adopts });
    const isOpen = state === "sent" || state === "unknown";
    const all = isOpen && rows.length > 1 ? rows.map(({ key }) => key) : undefined;
    return rows.map(({ key, state, call, undoes }) => ({
      key,
      run,
      task,
      state: merged && key !== call ? "none" : state,
      call,
      number,
      adopts,
      undoes,
      user,
      step,
      at,
      result,
      keys: all,
      doubted: filing.state === "none" ? filing.doubted : undefined,
    }));
  }

  /** The rows that have changed since this was last asked. */
  takeChanges(): StoredRow[] {
    const rows: StoredRow[] = [];
    for (const filing of this.#changed) rows.push(...this.rowsOf(filing));
    this.#changed.clear();
    return this.#replaced.length === 0 ? rows : lastOfEach(rows);
  }

  allRows(): StoredRow[] {
    return lastOfEach(this.all().flatMap((filing) => this.rowsOf(filing))).filter(({ state }) => state !== "none");
  }

  /** An undo looks at the rows of completed runs too: for the write itself, and for those who rely on it. */
  get mayConcernUndo(): boolean {
    return this.all().some(({ keys, adopts }) => keys.undoable || keys.undoes || adopts !== undefined);
  }

  /** The keys of its calls that only a related run can repeat. */
  callKeys(): string[] {
    const calls = new Set<string>();
    for (const { state = "none", keys } of this.all()) {
      if (state === "none") continue;
      for (const key of keys.calls) if (!keys.undoes?.keys.includes(key)) calls.add(key);
    }
    return [...calls];
  }
}

/** A fallback shares keys with the call that it took the place of. */
const lastOfEach = (rows: StoredRow[]): StoredRow[] => [
  ...new Map(rows.map((row) => [`${row.key} ${row.task}`, row])).values(),
];
