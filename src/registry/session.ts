import { setImmediate as breathe } from "node:timers/promises";
import { formatDuration } from "../common/duration.ts";
import { type Json, stringifyJson } from "../common/json.ts";
import { messageOf, type Problem, ProblemError } from "../common/problem.ts";
import { connect } from "../communication/connect.ts";
import type { Connection, ConnectionContext, Outcome, Profile } from "../communication/types.ts";
import { registryLimits } from "../limits/registry.ts";
import { Breaker } from "./breaker.ts";
import { type Candidate, candidatesOf } from "./candidate.ts";
import { concealer, concealProblem } from "./conceal.ts";
import { within } from "./deadline.ts";
import type { Pin, Pins } from "./pin.ts";
import type { PinStore } from "./pin-store.ts";
import { probeSkipped, runProbe } from "./probe.ts";
import { quarantined, unreachableEntity } from "./problems.ts";
import type { Entity } from "./types.ts";
import { isApi, isAsPinned, judge, pinOf, type Subject, type Verdict } from "./verdict.ts";
import { changedNames, type Fault, type View } from "./view.ts";

export interface LinkOptions {
  entity: Entity;
  subject: Subject;
  /** Absent for in-process functions, which are not pinned. */
  lock: PinStore | undefined;
  context(): Omit<ConnectionContext, "onStale">;
  /** A discovery has ended, or the lock has changed. */
  onView(changedIds: string[]): void;
  /** A discovery found that these are no longer offered as they were pinned. */
  onDrift(names: string[]): void;
}

const faultOf = (problem: Problem): Fault => ({
  status: ["ENTITY_UNTRUSTED", "QUARANTINED"].includes(problem.code) ? "quarantined" : "unreachable",
  problems: [problem],
});

/** The capabilities that differ from their pins now, and did not before. */
const drifted = (before: View["verdicts"] | undefined, after: View["verdicts"]): string[] =>
  before === after
    ? []
    : [...after].flatMap(([name, { problem, asPinned }]) =>
        problem && !asPinned && before?.get(name)?.asPinned !== false ? [name] : [],
      );

/** One user's connection to one entity, and what validation made of it. */
export class EntitySession {
  /** Absent until the first discovery has ended. */
  view: View | undefined;
  readonly breaker: Breaker;
  readonly #options: LinkOptions;
  readonly #closed = new AbortController();
  readonly #probed = new WeakSet<Verdict>();
  #connection: Connection | undefined;
  #candidates: ReadonlyMap<string, Candidate> = new Map();
  #attempt: Promise<void> | undefined;
  /** Its process may be of an older version than the one that another user's connection has met. */
  #outdated = false;
  #exchanges = 0;
  /** The `resume` of each question for which the peer holds its call open. */
  readonly #liveQuestions = new Set<string>();
  #freshUntil = 0;
  #describedAt = 0;
  #failures = 0;
  #notices = 0;
  #idleNotices = 0;
  #noticeTimer: NodeJS.Timeout | undefined;

  constructor(options: LinkOptions) {
    this.#options = options;
    this.breaker = new Breaker(options.entity.name);
  }

  get connection(): Connection {
    const { entity, context } = this.#options;
    const open = entity.connect ?? ((given: ConnectionContext) => connect(entity.endpoint, given));
    this.#connection ??= open({ ...context(), onStale: (reason) => this.#onStale(reason) });
    return this.#connection;
  }

  /** Every call goes through here, so that no connection is replaced under one. `resume` is the question that it ends. */
  async exchange(act: (connection: Connection) => Promise<Outcome>, resume?: Json): Promise<Outcome> {
    this.#exchanges += 1;
    if (resume !== undefined) this.#liveQuestions.delete(stringifyJson(resume));
    try {
      const outcome = await act(this.connection);
      if (outcome.kind === "question" && outcome.question.live) this.#liveQuestions.add(stringifyJson(outcome.resume));
      return outcome;
    } finally {
      this.#exchanges -= 1;
    }
  }

  /** The entity has changed for someone else. A process never shows that by itself, so it is started again. */
  outdate(): void {
    this.#freshUntil = 0;
    this.#outdated = this.#options.entity.endpoint.kind === "mcp-stdio";
  }

  /** Also true during the pause after a failure. */
  get fresh(): boolean {
    return performance.now() < this.#freshUntil;
  }

  /** Describes the entity again, fresh or not. Callers at the same time share one attempt. Never rejects. */
  refresh(): Promise<void> {
    this.#freshUntil = 0;
    return this.recheck();
  }

  /** Whether a call that has an effect must wait for a new description, since a peer can change without a word. */
  get wantsRecheck(): boolean {
    const { view } = this;
    const { protocol } = this.#options.subject;
    // An API's requests are built from the document that was validated, whatever becomes of that document.
    if (!view || view.fault || (protocol !== "mcp" && protocol !== "a2a")) return false;
    const { recheckOffersMax, recheckLargeMs } = registryLimits;
    return view.verdicts.size <= recheckOffersMax || performance.now() - this.#describedAt >= recheckLargeMs;
  }

  /** Like `refresh`, but reads go on meanwhile. */
  recheck(): Promise<void> {
    this.#attempt ??= this.#discover().finally(() => {
      this.#attempt = undefined;
    });
    return this.#attempt;
  }

  /** Judges the last offers by the lock as last read, so that another process's `trust` takes effect. */
  rejudge(): void {
    const { view } = this;
    const pins = this.#options.lock?.pins(this.#options.entity.name);
    if (!view || view.fault || !pins || pins === view.pins) return;
    const verdicts = judge(this.#options.subject, this.#candidates, pins, view.verdicts);
    // The pins may be newer than the offers, and what has become valid may have a probe.
    if (verdicts !== view.verdicts) this.#freshUntil = 0;
    if (drifted(view.verdicts, verdicts).length > 0) this.outdate();
    this.#publish({ ...view, pins, verdicts });
  }

  async close(): Promise<void> {
    this.#closed.abort();
    clearTimeout(this.#noticeTimer);
    await Promise.all([this.#connection?.close(), this.#attempt]);
  }

  #onStale(reason: string | undefined): void {
    this.#notices += 1;
    if (!this.view?.fault) this.#freshUntil = 0;
    // A lost link is made again only when it is needed, and a peer that cries wolf cannot keep us busy.
    if (reason === "lost" || this.#attempt || this.#noticeTimer || this.#closed.signal.aborted) return;
    if (this.#idleNotices >= registryLimits.idleNoticesMax) return;
    this.#noticeTimer = setTimeout(() => {
      this.#noticeTimer = undefined;
      if (this.fresh) return;
      this.#idleNotices += 1;
      void this.refresh();
    }, registryLimits.noticeDelayMs).unref();
  }

  async #discover(): Promise<void> {
    let view: View;
    let notices: number;
    let rounds = 0;
    do {
      notices = this.#notices;
      view = await this.#survey().catch((error) => this.#failed(this.#faultFrom(error)));
      rounds += 1;
    } while (!view.fault && notices !== this.#notices && rounds < registryLimits.describeRounds);
    if (this.#closed.signal.aborted) return;
    this.#failures = view.fault ? this.#failures + 1 : 0;
    this.#describedAt = performance.now();
    const stale = !view.fault && notices !== this.#notices;
    this.#freshUntil = stale ? 0 : performance.now() + this.#lifeMs(view.fault);
    const names = drifted(this.view?.verdicts, view.verdicts);
    this.#publish(view);
    if (names.length > 0) this.#options.onDrift(names);
  }

  #lifeMs(fault: Fault | undefined): number {
    const { freshMs, downPauseMs, downPauseMaxMs } = registryLimits;
    if (!fault && this.#outdated) return downPauseMs; // It was busy, and is tried again.
    if (!fault) return ["functions", "mcp-stdio"].includes(this.#options.entity.endpoint.kind) ? Infinity : freshMs;
    if (fault.problems[0].code === "AUTH_REQUIRED") return 0;
    return fault.silent ? downPauseMaxMs : Math.min(downPauseMaxMs, downPauseMs * 2 ** (this.#failures - 1));
  }

  #faultFrom(error: unknown): Fault {
    const problem = error instanceof ProblemError ? error.problems[0] : undefined;
    if (problem?.code.startsWith("LOCK_")) return { status: "quarantined", problems: [problem] };
    return faultOf(problem ?? unreachableEntity(this.#options.entity.name, messageOf(error)));
  }

  #failed(fault: Fault): View {
    const { verdicts = new Map(), pins } = this.view ?? {};
    return { verdicts, pins, warnings: [], fault: this.#concealed(fault) };
  }

  #concealed(fault: Fault): Fault {
    const problems = fault.problems.map((problem) => concealProblem(problem, this.#options.subject.secrets));
    return { ...fault, problems: problems as Fault["problems"] };
  }

  async #survey(): Promise<View> {
    const {
      name,
      problems: [unfit, ...more] = [],
      connectTimeoutMs = registryLimits.connectTimeoutMs,
    } = this.#options.entity;
    if (unfit) return this.#failed({ status: "unreachable", problems: [unfit, ...more] });
    if (this.#outdated && this.#exchanges + this.#liveQuestions.size === 0) {
      const old = this.#connection;
      [this.#connection, this.#outdated] = [undefined, false];
      await old?.close();
    }
    const described = await within(connectTimeoutMs, this.#closed.signal, (signal) => this.connection.describe(signal));
    if (!described) {
      const problem = unreachableEntity(name, `it did not answer within ${formatDuration(connectTimeoutMs)}`);
      return this.#failed({ ...faultOf(problem), silent: true });
    }
    if (!described.ok) return this.#failed(faultOf(described.problem));
    if (described.profile.offers.length <= registryLimits.offersMax)
      return this.#probe(await this.#validate(described.profile));
    const why = `it offers more than ${registryLimits.offersMax} capabilities`;
    return this.#failed(faultOf(quarantined(name, why, "Split it into several entities.")));
  }

  async #validate({ offers, warnings }: Profile): Promise<View> {
    const { entity, subject, lock } = this.#options;
    const { secrets } = subject;
    const candidates = candidatesOf(offers, secrets, this.#candidates, !isApi(subject));
    lock?.reload();
    if (lock?.fetch) await lock.fetch().catch(() => {}); // The last good pins stay in force.
    // Pins that vanish under a running process stay in force, or a passing `git checkout` would accept any change.
    const currentPins = (): Pins | undefined => lock?.pins(entity.name) ?? this.view?.pins;
    const sound = await this.#inspect(candidates, currentPins());
    if (lock && !currentPins()) await lock.update(entity.name, (pins) => pins ?? sound);
    this.#candidates = candidates;
    const pins = currentPins();
    const verdicts = judge(subject, candidates, pins, this.view?.verdicts ?? new Map());
    return { verdicts, pins, warnings: warnings.map((warning) => concealProblem(warning, secrets)) };
  }

  /** Inspects what is not pinned, in slices, so that other entities' deadlines are not starved. */
  async #inspect(candidates: ReadonlyMap<string, Candidate>, pins: Pins | undefined): Promise<Pins> {
    const sound = new Map<string, Pin>();
    let sliceStart = performance.now();
    const { subject } = this.#options;
    const conceal = concealer(subject.secrets);
    for (const [name, candidate] of candidates) {
      const isNew = !isAsPinned(pinOf(subject, pins, name), candidate, conceal);
      if (isNew && !candidate.flaw()) sound.set(subject.secrets.redactText(name), conceal(candidate.pin));
      if (performance.now() - sliceStart < registryLimits.validateSliceMs) continue;
      await breathe(undefined, { signal: this.#closed.signal });
      sliceStart = performance.now();
    }
    return sound;
  }

  async #probe(view: View): Promise<View> {
    for (const verdict of view.verdicts.values()) {
      const { capability } = verdict;
      const { probe } = this.#options.subject.overrideOf(capability.id);
      if (!probe || verdict.problem) continue;
      if (capability.effect !== "read") view.warnings.push(probeSkipped(capability.id));
      else if (!this.#probed.has(verdict) || this.#failures > 0) {
        const problem = await runProbe(this.connection, capability, probe, this.#closed.signal);
        if (problem) return { ...view, fault: { ...this.#concealed(faultOf(problem)), described: true } };
        this.#probed.add(verdict);
      }
    }
    return view;
  }

  #publish(view: View): void {
    const names = changedNames(this.view, view);
    if (view.verdicts !== this.view?.verdicts) this.#idleNotices = 0;
    this.view = view;
    this.#options.onView(names.map((name) => `${this.#options.entity.name}/${name}`));
  }
}
