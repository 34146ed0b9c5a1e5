// The contract for one sub-task: each of its moves must be called for, and at rest nothing may be overdue.
import type {
  Cause,
  Command,
  ExchangeKind,
  LedgerAnswer,
  Reply,
  Target,
  TaskEffect,
  TaskMove,
  TaskSpec,
  Timer,
  WaitKind,
} from "../../kernel/vocabulary.ts";
import type { Amount, Evaluation } from "../../plan/types.ts";
import { hasCallsLeft, isInScope } from "../request-view.ts";
import {
  including,
  isComposite,
  isFinal,
  isGiven,
  nothing,
  type Placement,
  type TaskView,
  targetOf,
} from "../task-view.ts";
import { idle, type Pending } from "../world.ts";
import { isSame, type Occasion } from "./clauses.ts";

/** What the moves so far say of a sub-task, as far as the contract needs it. */
export interface TaskHistory {
  /** The approvals that its arguments need, as last evaluated or foreseen. */
  required: readonly string[];
  /** It is past the rest of the gate, and waits for a slot. */
  queued: boolean;
  /** Its evaluation is due, but its item has no place. */
  placeless: boolean;

  // The attempt in progress.
  args: string | null;
  exchange: ExchangeKind | null;
  handle: boolean;
  askedToStop: boolean;
  resent: boolean;
  probes: number;
  questions: number;
  /** What has interrupted it since its last question. */
  interruptions: readonly string[];
  /** Its latest wait was for an outcome that nothing has been sent to change. */
  sameDoubt: boolean;

  retries: number;
  crashes: number;
  /** It may have run at this target. */
  mayHaveRun: boolean;
  itemsLeft: number;
  /** A part of it failed, or was never added. */
  incomplete: boolean;
  /** How it ended. */
  effect: TaskEffect;
  cause: Cause | null;
}

const noAttempt = {
  args: null,
  exchange: null,
  handle: false,
  askedToStop: false,
  resent: false,
  probes: 0,
  questions: 0,
  interruptions: nothing,
  sameDoubt: false,
};

export const noHistory: TaskHistory = {
  ...noAttempt,
  required: nothing,
  queued: false,
  placeless: false,
  retries: 0,
  crashes: 0,
  mayHaveRun: false,
  itemsLeft: 0,
  incomplete: false,
  effect: "none",
  cause: null,
};

const probes = ["reattach", "resend", "reconcile"] as const;
const acting: readonly string[] = ["call", "answer", "repeat", "resend"];

/** In the order in which their deadlines give way to one another. */
const gateWaits: readonly (Timer | null)[] = ["trust", "key", "earlier", "approval"];
/** What no fallback and no new plan may get round. */
export const finalCauses: readonly (Cause | null | undefined)[] = ["denied", "expired", "once", "key"];

type MoveOf<Type> = Extract<TaskMove, { type: Type }>;

/** Whether a reply tells what became of the attempt, even if nobody waited for it any more. */
export const settles = (past: TaskHistory, exchange: ExchangeKind, reply: Reply): boolean =>
  reply === "ok" || (exchange !== "reconcile" && (reply === "rejected" || (reply === "reported" && !past.resent)));

/** The checks of one sub-task during one event. */
export class TaskCheck {
  past: TaskHistory;
  /** It moved, or was given a command. */
  acted = false;
  readonly #on: Occasion;
  readonly #index: number;
  readonly #placement: Placement;
  readonly #spec: TaskSpec;
  readonly #repeats: readonly string[];
  readonly #commands: Command[];
  readonly #pending: Pending;

  // What the event said to this sub-task, and the wait in which it found it.
  readonly #wait: WaitKind | null;
  #reply?: Reply;
  #repliesTo?: ExchangeKind;
  #answer?: string;
  #expired?: string;
  #evaluation?: Evaluation;
  #ledger?: LedgerAnswer["is"] | "free";
  #foreseen = false;

  // What its moves have done so far.
  readonly #sends: Command[] = [];
  #next?: string;
  #asked?: WaitKind;
  #closed = false;
  #expanded = false;
  #leftGate = false;
  #scheduled = false;
  #adopted = false;
  #invoked = false;

  constructor(on: Occasion, index: number, past: TaskHistory, repeats: readonly string[]) {
    const { event } = on;
    this.#on = on;
    this.#index = index;
    this.#placement = on.observer.placements[index] as Placement;
    this.#spec = this.#placement.spec;
    this.#repeats = repeats;
    this.#commands = on.commands.filter((command) => "task" in command && command.task === index);
    this.#pending = on.before.tasks[index] ?? idle;
    this.#wait = this.#view.wait;
    this.past = past;
    if (event.type === "recovered" && (past.exchange || (this.#wait === "outcome" && event.probe && this.#hasProbe)))
      this.#note({ probes: 0, interruptions: including(past.interruptions, ["crash"]) });
    if (!("task" in event) || event.task !== index) return;
    if (event.type === "answered") this.#answer = event.answer;
    else if (event.type === "deadlinePassed") this.#expired = event.timer;
    else if (event.type === "evaluated" || event.type === "foreseen") {
      if (event.type === "evaluated") this.#evaluation = event.evaluation;
      else this.#foreseen = true;
      if (event.evaluation.kind === "ready") this.#note({ required: event.evaluation.approvals });
    } else if (event.type === "reserved") this.#ledger = event.ledger?.is ?? "free";
    else if (event.type === "handled") this.#note({ handle: true });
    else if (event.type === "returned") [this.#reply, this.#repliesTo] = [event.reply, event.exchange];
  }

  get #view(): TaskView {
    return this.#on.observer.views[this.#index] as TaskView;
  }

  get #target(): Target {
    return targetOf(this.#placement, this.#view);
  }

  get #canceled(): boolean {
    return this.#on.observer.isCanceled(this.#index);
  }

  get #hasProbe(): boolean {
    return this.past.handle || this.#target.keyed === true || this.#target.reconcile !== undefined;
  }

  get #hasFallback(): boolean {
    return !this.past.mayHaveRun && this.#view.target + 1 < this.#spec.targets.length;
  }

  get #isSettled(): boolean {
    return this.#reply !== undefined && settles(this.past, this.#repliesTo as ExchangeKind, this.#reply);
  }

  #isValid(capability = this.#target.capability): boolean {
    return !this.#on.observer.request.invalid.includes(capability);
  }

  #note(change: Partial<TaskHistory>): void {
    this.past = { ...this.past, ...change };
  }

  #interruptedBy(cause: Cause): void {
    this.#note({ interruptions: including(this.past.interruptions, [cause]) });
  }

  #require(...check: Parameters<Occasion["require"]>): void {
    if (!check[1]) this.#on.require(check[0], false, `${this.#spec.id}: ${check[2]}`);
  }

  /** Before the observer has taken the move in. */
  move(move: TaskMove): void {
    this.acted = true;
    this.#require("C1", !isFinal(this.#view.state), "nothing follows its end");
    this.#require(
      "C1",
      (this.#view.state === null) === ("state" in move && move.state === "CREATED"),
      "it is created first",
    );
    if (move.type === "enter") this.#enter(move);
    else if (move.type === "aim") this.#aim(move);
    else if (move.type === "grant") this.#grant(move);
    else if (move.type === "adopt") this.#adopt();
    else if (move.type === "invoke") this.#invoke(move);
    else if (move.type === "send") this.#send(move);
    else if (move.type === "result") this.#result(move);
    else if (move.type === "expand") this.#expand(move);
    else if (move.type === "ask") this.#ask(move);
    else this.#close();
  }

  // The gate.

  /** The shares that this call would add. A call that may have run keeps those that it has. */
  get #wanted(): readonly Amount[] {
    const { evaluation, charged } = this.#view;
    return evaluation?.kind === "ready" && charged.length === 0 ? evaluation.amounts : nothing;
  }

  get #approvalsLacking(): string[] {
    const view = this.#view;
    const { required } = this.past;
    const { effect, repeatable } = this.#target;
    const isRepeat = view.earlier !== null || (this.#repeats.length > 0 && effect !== "read" && !repeatable);
    const own = isRepeat ? "repeat" : ["steered", "model"].find((reason) => required.includes(reason));
    const rules = required.filter((id) => id !== "steered" && id !== "model");
    return (own ? [own, ...rules] : rules).filter((id) => !isGiven(view, id));
  }

  get #isInLedger(): boolean {
    const { evaluation } = this.#view;
    return evaluation?.kind === "ready" && evaluation.ledger === true;
  }

  /** It has just been evaluated, or if the ledger has a say, has just had its word. */
  get #isCleared(): boolean {
    return this.#isInLedger ? this.#ledger === "free" || this.#ledger === "repeat" : this.#evaluation !== undefined;
  }

  get #awaitsParents(): boolean {
    return this.#parents([...this.#spec.needs, ...this.#spec.after]).some(({ state }) => !isFinal(state));
  }

  /** Whether this rule forbids the call now. With `detail`, because of that mark or total. */
  #isForbiddenBy(cause: Cause, detail?: string): boolean {
    const { settings, observer } = this.#on;
    const { marks, spent } = observer.request;
    const { ordering, protocol } = this.#target;
    const isMeant = (name: string): boolean => detail === undefined || name === detail;
    if (cause === "scope") return !isInScope(settings, this.#target);
    if (cause === "calls") return protocol !== "host" && !hasCallsLeft(observer.request, settings);
    if (cause === "total")
      return this.#wanted.some(
        ({ key, amount, atMost, per }) =>
          per === "run" && isMeant(key) && Number(spent.get(key) ?? 0) + Number(amount) > Number(atMost),
      );
    return (
      ordering !== undefined &&
      (ordering.requires.some((mark) => isMeant(mark) && !marks.includes(mark)) ||
        ordering.excludes.some((mark) => isMeant(mark) && marks.includes(mark)))
    );
  }

  get #isAllowed(): boolean {
    const isForbidden = (["scope", "order", "total", "calls"] as const).some((cause) => this.#isForbiddenBy(cause));
    return this.#view.evaluation?.kind === "ready" && this.#isValid() && !isForbidden;
  }

  #aim({ target }: MoveOf<"aim">): void {
    const { state } = this.#view;
    const isCalledFor = state === "FALLBACK_SELECTED" || this.#isCauseAtGate("invalid");
    this.#require(
      "C7",
      isCalledFor && this.#hasFallback && target === this.#view.target + 1,
      "it takes the next target, if it must",
    );
    this.#leftGate = true;
    this.#note({ retries: 0 });
  }

  #grant({ slot, amounts }: MoveOf<"grant">): void {
    const { each, body, slotless } = this.#spec;
    const { evaluation, charged, ledger } = this.#view;
    this.#require("C4", slot === !(isComposite(this.#spec) || slotless), "it takes a slot unless it needs none");
    if (isComposite(this.#spec)) {
      this.#note({ itemsLeft: each && evaluation?.kind === "items" ? evaluation.count : (body?.length ?? 1) });
      return;
    }
    const hasClaim = ledger === "free" && this.#pending.reserved;
    this.#require("C5", !this.#isInLedger || hasClaim, "it has claimed its place in the ledger");
    const shares = charged.length > 0 ? charged : this.#wanted;
    this.#require("C5", isSame(amounts, shares.length > 0 ? shares : undefined), "its grant names its shares");
    this.#require("C8", this.#approvalsLacking.length === 0, "it has every approval that it needs");
    this.#note({ args: evaluation?.kind === "ready" ? evaluation.args : null, required: nothing });
  }

  #adopt(): void {
    this.#require("C6", this.#isOfferedResult, "it adopts only a result that it was offered");
    this.#adopted = true;
  }

  #isCauseAtGate(cause: Cause | undefined, detail?: string): boolean {
    const { event } = this.#on;
    const kind = this.#evaluation?.kind;
    const isFirst = this.#view.attempt === 0;
    switch (cause) {
      case "condition":
        return (kind === "skip" && isFirst) || this.#ledger === "needless";
      case "once":
        return this.#ledger === "taken";
      case "key":
        return (
          this.#expired === "key" ||
          this.#expired === "earlier" ||
          (this.#wait === "earlier" && this.#answer === "unknown")
        );
      case "dependency":
        return isFirst && this.#parents(this.#spec.needs).some(({ state }) => isFinal(state) && state !== "COMPLETED");
      case "canceled":
        return this.#canceled;
      case "error":
        if (kind === "skip") return !isFirst;
        return kind !== undefined && (isComposite(this.#spec) ? kind !== "items" : kind === "error");
      case "refused":
        return kind === "refused";
      case "denied":
        return this.#wait === "approval" && this.#answer === "no";
      case "expired":
        return this.#expired === "approval";
      case "timeout":
        return this.#expired === "gate";
      case "invalid":
        if (kind === "untrusted") return this.#hasFallback;
        return this.#expired === "trust" || (kind !== undefined && !this.#isValid());
      case "total":
        if (event.type === "reserved" && event.task === this.#index && event.refused !== undefined)
          return detail === event.refused;
        return detail !== undefined && this.#isForbiddenBy(cause, detail);
      case "order":
        return detail !== undefined && this.#isForbiddenBy(cause, detail);
      default:
        return (cause === "scope" || cause === "calls") && this.#isForbiddenBy(cause);
    }
  }

  #parents(positions: readonly number[]): TaskView[] {
    return positions.map((position) => this.#on.observer.views[this.#placement.first + position] as TaskView);
  }

  // The attempt.

  #expectSend(exchange: ExchangeKind, attempt: number): void {
    const cancel = exchange === "abandon" || (exchange === "reattach" && (this.past.askedToStop || this.#canceled));
    const acts = acting.includes(exchange);
    const args = acts ? this.past.args : null;
    this.#sends.push({ type: "send", task: this.#index, target: this.#view.target, attempt, exchange, cancel, args });
    this.#note({ exchange, askedToStop: this.past.askedToStop || cancel, sameDoubt: this.past.sameDoubt && !acts });
  }

  #invoke({ attempt }: MoveOf<"invoke">): void {
    const { state, attempt: last } = this.#view;
    this.#require("C1", attempt === last + 1 && state === "IN_PROGRESS", "its attempts are numbered from 1");
    this.#invoked = true;
    if (!isComposite(this.#spec) && !this.#target.waits) this.#expectSend("call", attempt);
  }

  #send({ exchange }: MoveOf<"send">): void {
    const { past } = this;
    if (exchange === "abort") {
      const mayStop = past.exchange !== null && past.exchange !== "reconcile" && this.#pending.timer === "call";
      this.#require(
        "C7",
        mayStop && (this.#expired === "call" || this.#canceled),
        "only a cancel or a time-out aborts a call",
      );
      this.#interruptedBy(this.#expired ? "timeout" : "canceled");
      this.#note({ askedToStop: true });
      this.#sends.push({ type: "abort", task: this.#index });
      return;
    }
    this.#goOn(exchange);
    const probe = (probes as readonly string[]).indexOf(exchange);
    this.#note({ probes: probe < 0 ? past.probes : probe + 1, resent: past.resent || exchange === "resend" });
    this.#expectSend(exchange, this.#view.attempt);
  }

  #result({ reply }: MoveOf<"result">): void {
    const { exchange } = this.past;
    if (isComposite(this.#spec)) {
      this.#require(
        "C6",
        reply === (this.#shortfall === undefined ? "ok" : "reported"),
        "its result is that of its parts",
      );
      this.#closed = true;
      return;
    }
    const isAnswered = this.#repliesTo === exchange;
    const canAbort = this.#pending.timer === "call" && exchange !== "reconcile" && this.#isValid();
    const isCutOff = this.#canceled && this.#pending.timer === "call" && exchange !== "reconcile" && !this.#reply;
    const isGivenUp = this.#on.event.type === "recovered" || ((this.#expired !== undefined || isCutOff) && !canAbort);
    this.#require(
      "C1",
      exchange !== null && reply === (isAnswered ? this.#reply : "none"),
      "its result is the reply that came",
    );
    this.#require("C7", isAnswered || this.#isSettled || isGivenUp, "it waits for its reply until its deadline");
    if (this.#expired === "call" && exchange !== "reconcile") this.#interruptedBy("timeout");
    else if (isCutOff && !this.#expired) this.#interruptedBy("canceled");
    if (this.#reply === "question" && !this.#mayAsk && this.past.interruptions.length === 0)
      this.#interruptedBy("failed");
    this.#note({ exchange: null });
  }

  get #mayAsk(): boolean {
    const { askedToStop, questions } = this.past;
    return !askedToStop && !this.#canceled && questions < this.#on.settings.callQuestionsMax;
  }

  get #nothingRan(): boolean {
    const isFresh = this.#repliesTo === "call" || this.#repliesTo === "repeat";
    if (this.#reply) return isFresh && (this.#reply === "nothing-ran" || this.#reply === "sign-in");
    return this.#wait === "sign-in" || this.#answer === "no";
  }

  /** What must follow the end of an exchange or a wait, within an attempt. */
  #due(): string {
    const { effect, keyed, reconcile } = this.#target;
    const { past } = this;
    const wait = this.#wait;
    const reachable = this.#isValid();
    const recovering = this.#on.event.type === "recovered";
    if (wait === "timer" || wait === "event") return this.#answer || this.#expired === "timer" ? "success" : "failure";
    if (this.#reply === "ok" || (wait === "outcome" && this.#answer === "yes")) return "success";
    if (this.#isSettled || (wait === "outcome" && !recovering)) return "failure";
    if (wait === "sign-in" && this.#answer && reachable) return "repeat";
    if (this.#nothingRan) return this.#reply === "sign-in" && this.#mayAsk ? "sign-in" : "failure";
    const isQuestion = this.#reply === "question" && this.#repliesTo !== "abandon";
    if (isQuestion && this.#mayAsk) return "question";
    if ((isQuestion || wait === "question") && reachable) return this.#answer ? "answer" : "abandon";
    const isUsable = [
      past.handle && reachable && (effect === "write" || recovering || !past.askedToStop),
      effect === "write" && keyed === true && reachable && !this.#canceled,
      effect === "write" && reconcile !== undefined && this.#isValid(reconcile),
    ];
    return probes[isUsable.indexOf(true, past.probes)] ?? (effect === "write" ? "outcome" : "failure");
  }

  #goOn(next: string): void {
    const { state, wait } = this.#view;
    const due = this.#due();
    this.#require(
      "C1",
      state === "IN_PROGRESS" && wait === null && this.past.exchange === null,
      "one thing is awaited at a time",
    );
    this.#require("C7", next === due, `what comes next is ${due}, and not ${next}`);
  }

  #ask({ wait, number, approval, coverable }: MoveOf<"ask">): void {
    const view = this.#view;
    const keeps = wait === "outcome" && this.past.sameDoubt;
    this.#require("C8", number === view.number + Number(!keeps), "a wait keeps its number only for the same doubt");
    this.#require("C8", coverable === (approval === "model" || undefined), "--yes covers a model's plan, and no more");
    this.#require("C8", ("approval" === wait) === (approval !== undefined), "an approval is named");
    if (wait === "approval") {
      const isNeeded = this.#awaitsParents
        ? this.#foreseen || this.#answer === "yes"
        : this.#isCleared && this.#isAllowed;
      this.#require(
        "C8",
        isNeeded && approval === this.#approvalsLacking[0],
        "it asks for the next approval that an allowed call lacks",
      );
    } else if (wait === "key" || wait === "earlier") {
      this.#require("C8", this.#ledger === (wait === "key" ? "busy" : "doubt"), "it waits for what the ledger says");
    } else if (wait === "timer" || wait === "event") {
      const isPause = wait === "timer" && this.#wantsRead && this.#spec.series?.paced === true;
      this.#require("C8", isPause || (this.#invoked && wait === this.#target.waits), "it waits as its step says");
    } else if (wait === "trust") {
      this.#require(
        "C8",
        this.#evaluation?.kind === "untrusted" && !this.#hasFallback,
        "it awaits trust only if it must",
      );
    } else {
      this.#goOn(wait);
      if (wait === "outcome") this.#note({ probes: probes.length });
      else this.#note({ questions: this.past.questions + 1, probes: 0, interruptions: nothing });
    }
    this.#asked = wait;
    this.#note({ sameDoubt: wait === "outcome" });
  }

  get #mustClose(): boolean {
    const { event } = this.#on;
    const wait = this.#wait;
    const looksAgain = event.type === "recovered" && event.probe;
    if (wait === null) return false;
    if (this.#answer || this.#expired || this.#isSettled) return true;
    if (wait === "outcome") return looksAgain && this.#hasProbe;
    const isTrusted = event.type === "registryChanged" && event.valid && event.capability === this.#target.capability;
    if (this.#canceled || this.#isCauseAtGate("dependency")) return true;
    return (
      (wait === "trust" && isTrusted) || (looksAgain && (wait === "trust" || wait === "key" || wait === "earlier"))
    );
  }

  #close(): void {
    this.#require(
      "C8",
      this.#view.wait !== null && this.#mustClose,
      "a wait stays open until it is answered, or is moot",
    );
    this.#closed = true;
    if (this.#wait === "event" && this.#expired) this.#interruptedBy("timeout");
    if (this.#wait !== "question" && this.#wait !== "sign-in") return;
    if (this.#expired) this.#interruptedBy("expired");
    else if (this.#canceled) this.#interruptedBy("canceled");
    else if (this.#answer && !this.#isValid()) this.#interruptedBy("invalid");
  }

  #expand({ count }: MoveOf<"expand">): void {
    const { each, series } = this.#spec;
    const readsAgain = this.#expired === "timer" || (this.#wantsRead && !series?.paced);
    const itemsLeft = readsAgain ? 1 : this.past.itemsLeft;
    const most = each ? (this.#on.settings.itemsPerEventMax ?? 1000) : itemsLeft;
    const isAskedFor = this.#invoked || (itemsLeft > 0 && !this.#canceled);
    this.#require("C7", isAskedFor && !this.#expanded && count === Math.min(itemsLeft, most), "it adds its next parts");
    this.#expanded = true;
    this.#note({ itemsLeft: itemsLeft - count });
  }

  get #isSeries(): boolean {
    return this.#spec.series !== undefined && !this.#spec.each;
  }

  /** The evaluator has just asked for another read of its series, and its bound allows one. */
  get #wantsRead(): boolean {
    const wantsMore = this.#evaluation?.kind === "items" && this.#evaluation.count > 0 && !this.#invoked;
    return wantsMore && this.#view.items < (this.#spec.series?.max ?? 0);
  }

  /** Why a sub-task whose parts have ended does not complete. */
  get #shortfall(): Cause | "unfinished" | undefined {
    if (this.past.incomplete || this.past.itemsLeft > 0) return "items";
    if (!this.#isSeries) return undefined;
    if (this.#canceled) return "canceled";
    if (this.#expired === "gate") return "timeout";
    if (this.#evaluation === undefined || this.#wantsRead) return "unfinished";
    if (this.#evaluation.kind !== "items") return "error";
    return this.#evaluation.count > 0 ? "max" : undefined;
  }

  // How attempts and sub-tasks end.

  #enter(move: MoveOf<"enter">): void {
    const { state: from, wait } = this.#view;
    const { state, cause, detail } = move;
    this.#require("C1", wait === null && this.past.exchange === null, "nothing is awaited as it changes state");
    if (from === "IN_PROGRESS") this.#endAttempt(move);
    else if (from === "FAILED") this.#afterFailure(move);
    else if (state === "FAILED" || state === "CANCELED") {
      const isTold =
        state === "FAILED"
          ? cause !== "canceled"
          : cause === "canceled" || cause === "condition" || from === "AWAITING_DEPENDENCY";
      this.#require("C6", isTold && this.#isCauseAtGate(cause, detail), `the gate had no cause "${cause}"`);
      const fallsBack = this.#hasFallback && (state === "FAILED" ? !finalCauses.includes(cause) : cause === "invalid");
      this.#require("C7", state === "FAILED" || !fallsBack, "it passes over an entity that is not valid");
      this.#next = fallsBack ? "FALLBACK_SELECTED" : "ERROR";
      this.#note({ cause });
    } else if (from === "READY") {
      const isInternal = isComposite(this.#spec) || this.#target.protocol === "host";
      this.#require(
        "C1",
        state === (isInternal ? "IN_PROGRESS" : "DISPATCHING"),
        "only an external call is dispatched",
      );
    }
    this.#leftGate = true;
    if (move.effect !== undefined || isFinal(state))
      this.#require("C6", move.effect === this.past.effect, `its effect is ${this.past.effect}`);
    if (!isFinal(state)) return;
    const { effect, mayHaveRun } = this.past;
    this.past = { ...noHistory, effect, mayHaveRun, cause: cause ?? null };
  }

  #endAttempt({ state, cause, effect: told }: MoveOf<"enter">): void {
    if (this.#adopted) {
      this.#require("C6", state === "COMPLETED" && cause === undefined, "an adoption completes it");
      this.#note({ effect: this.#evaluation?.kind === "adopted" ? this.#evaluation.effect : "done" });
      return;
    }
    if (isComposite(this.#spec)) {
      const shortfall = this.#shortfall;
      const [due, why] = !shortfall ? ["COMPLETED"] : this.#canceled ? ["CANCELED", "canceled"] : ["FAILED", shortfall];
      const isOver =
        this.#items().every((item) => isFinal(item.state)) && (this.past.itemsLeft === 0 || this.#canceled);
      this.#require(
        "C6",
        this.#closed && isOver && state === due && cause === why,
        `it ends after its parts, as ${due}`,
      );
      this.#next = "ERROR";
      this.#note({ cause });
      return;
    }
    this.#goOn(state === "COMPLETED" ? "success" : "failure");
    const { settings } = this.#on;
    const { past } = this;
    const kind = this.#target.effect;
    const isOut = acting.includes(this.#view.copy);
    const isDone = kind !== "read" && (state === "COMPLETED" || this.#reply === "rejected");
    const effect = isDone ? "done" : isOut ? "unknown" : past.effect;
    const harmless =
      kind === "read" || this.#nothingRan || (this.#reply === "reported" && this.#isSettled && this.#spec.retryOnError);
    this.#note({ ...noAttempt, effect, cause, mayHaveRun: past.mayHaveRun || !harmless });
    if (state === "COMPLETED") {
      this.#require("C6", cause === undefined, "a success has no cause");
      return;
    }
    const isCanceled = this.#canceled && effect === "none";
    const causes = this.#causesOfFailure(past);
    this.#require(
      "C6",
      isCanceled ? cause === "canceled" : causes.includes(cause as string),
      `its attempt had no cause "${cause}"`,
    );
    this.#require(
      "C6",
      (state === "CANCELED") === isCanceled,
      "it is CANCELED only after a cancel, and with no effect",
    );
    this.#require("C6", isDone || told !== undefined, "a failed attempt tells its effect");

    const repeatable = !this.#canceled && !isDone && (harmless || kind === "idempotent");
    this.#next = "RETRY_SCHEDULED";
    if (repeatable && cause === "crash" && past.crashes < settings.crashRetriesMax)
      this.#note({ crashes: past.crashes + 1 });
    else if (repeatable && past.retries < this.#spec.retries) this.#note({ retries: past.retries + 1 });
    else this.#next = !this.#canceled && this.#hasFallback ? "FALLBACK_SELECTED" : "ERROR";
  }

  #causesOfFailure({ interruptions }: TaskHistory): readonly string[] {
    if (this.#reply === "rejected") return ["rejected"];
    if (this.#wait === "outcome" && !this.#reply) return [this.#answer === "no" ? "not-done" : "unsettled"];
    if (this.#reply === "sign-in" && this.#nothingRan) return ["failed"];
    return interruptions.length > 0 ? interruptions : ["failed"];
  }

  #afterFailure({ state, cause }: MoveOf<"enter">): void {
    this.#require("C7", state === this.#next, `its failure leads to ${this.#next}`);
    this.#require("C6", state !== "ERROR" || cause === this.past.cause, "it ends with the cause of its last failure");
    this.#scheduled = state === "RETRY_SCHEDULED";
    this.#note({ cause: null });
  }

  #items(): TaskView[] {
    const { views, placements } = this.#on.observer;
    return views.filter((_, index) => placements[index]?.owner === this.#index);
  }

  /** Told of each part that fell short. */
  partFailed({ optional }: TaskSpec): void {
    if (!optional || this.#canceled) this.#note({ incomplete: true });
  }

  /** After the last move, with what the world now owes it. */
  atRest(pending: Pending): void {
    const { job, flight, timer } = pending;
    const { state, wait } = this.#view;
    const { event } = this.#on;
    const { past } = this;
    const commands = this.#commands;
    const sent = commands.filter(({ type }) => type === "send" || type === "abort");
    this.acted ||= commands.some(({ type }) => type !== "arm" && type !== "disarm");
    this.#require("C1", isSame(sent, this.#sends), "what is sent is what its moves say");
    this.#require("C1", (flight?.exchange ?? null) === past.exchange, "an exchange ends with a result");
    this.#require("C2", this.#closed || !this.#mustClose, "its wait is over");
    this.#require(
      "C2",
      !this.#isSettled || this.#leftGate || state !== "IN_PROGRESS" || !this.#isCurrent,
      "a reply that settles it is taken",
    );
    this.#require("C2", this.#adopted || !this.#isOfferedResult, "it takes a result that it is offered");
    this.#checkJobs();
    this.#checkShares(pending);

    const waitsForOthers = this.#awaitsParents || this.#items().some(({ state }) => !isFinal(state));
    const isBackingOff = this.#scheduled || (this.#pending.timer === "backoff" && !this.#expired && !isFinal(state));
    const awaited = [job, flight, wait, isBackingOff].filter(Boolean).length;
    const isIdle = awaited === 0 && !waitsForOthers && !isFinal(state);
    const placeless = isIdle && (past.placeless || this.#isEvaluationDue);
    const isQueued = isIdle && !placeless;
    this.#note({ placeless, queued: isQueued });
    this.#require("C3", awaited <= Number(!isFinal(state)), "one thing is awaited at a time");
    this.#checkDeadline(pending, isBackingOff, isIdle);
    if (isFinal(state)) return;
    const asksAhead =
      this.#awaitsParents && this.#approvalsLacking.length > 0 && (this.#foreseen || this.#answer === "yes");
    this.#require("C8", wait === "approval" || !asksAhead, "it asks ahead for every approval that is foreseen");

    const isDoomed = this.#isCauseAtGate("dependency");
    const isStopping = flight
      ? timer === "abort" || flight.exchange === "reconcile"
      : wait === "outcome" || (waitsForOthers && !job && state === "IN_PROGRESS");
    this.#require(
      "C2",
      !isDoomed && (!this.#canceled || isStopping),
      "a cancel, or a parent's failure, stops it at once",
    );
    this.#require("C7", (job === "expand") === (past.itemsLeft > 0 && !this.#canceled), "it goes on adding its items");
    this.#require(
      "C2",
      this.#expanded || job !== "expand" || (event.type !== "expanded" && !this.#expired),
      "it adds items when told to",
    );
    if (isQueued || (job === "reserve" && pending.ledger !== "look")) {
      const isCleared = this.#view.evaluation?.kind === "ready" && this.#approvalsLacking.length === 0;
      this.#require("C4", isCleared && state !== "IN_PROGRESS" && event.type !== "recovered", "it waits for nothing");
      this.#require("C4", !isQueued || !this.#spec.slotless, "it needs no slot");
    }
  }

  get #isOfferedResult(): boolean {
    return this.#evaluation?.kind === "adopted" || this.#ledger === "adopt" || this.#answer === "skip";
  }

  get #isEvaluationDue(): boolean {
    const { event } = this.#on;
    const { state, evaluation } = this.#view;
    if (this.#awaitsParents) return false;
    if (state === "IN_PROGRESS")
      return this.#isSeries && !this.#expanded && (this.#pending.job === null || event.type === "recovered");
    const isFirst = state === "AWAITING_DEPENDENCY" && evaluation === null && this.#pending.job === null;
    return isFirst || this.#leftGate || this.#closed || this.#expired === "backoff" || event.type === "recovered";
  }

  get #isCurrent(): boolean {
    const { event } = this.#on;
    return event.type === "returned" && event.attempt === this.#view.attempt;
  }

  #checkJobs(): void {
    const jobs = this.#commands.filter(({ type }) => type === "evaluate" || type === "reserve" || type === "expand");
    const [job] = jobs;
    this.#require("C1", jobs.length <= 1, "it is given one job at a time");
    if (job?.type === "reserve") {
      const daily = this.#wanted.filter(({ per }) => per === "day");
      const mayClaim = this.#approvalsLacking.length === 0 && !this.#isForbiddenBy("total");
      const ledger = !this.#isInLedger ? undefined : mayClaim ? "claim" : "look";
      const despite = ledger === "claim" ? (this.#view.earlier ?? undefined) : undefined;
      const isCalledFor =
        job.ledger === ledger && job.despite === despite && (ledger !== undefined || daily.length > 0);
      this.#require("C5", isCalledFor, "it asks the ledger first, and claims once it may be sent");
      this.#require("C5", isSame(job.amounts, ledger === "look" ? [] : daily), "it reserves its daily shares");
    } else if (job?.type === "evaluate") {
      const isDue = this.#isEvaluationDue || this.past.placeless || !this.#isValid();
      const isReady =
        !this.#awaitsParents && this.#items().every(({ state }) => state === "COMPLETED" || state === "CANCELED");
      this.#require("C1", job.target === this.#view.target, "its own target is evaluated");
      this.#require("C7", isReady && isDue, "it is evaluated only when that is due");
      this.#require("C8", this.#wait !== "approval" || this.#answer === "yes", "only a yes approves");
    }
  }

  #checkShares({ reserved, holds, job }: Pending): void {
    const { charged, evaluation, wait } = this.#view;
    const isGating = evaluation?.kind === "ready" && wait === null && job !== "evaluate" && !isFinal(this.#view.state);
    const { effect, cause } = this.past;
    const mayHaveRun = charged.length > 0 || effect !== "none";
    const keeps = isFinal(this.#view.state)
      ? effect !== "none" || cause === null
      : mayHaveRun || this.#view.state === "IN_PROGRESS";
    const daily = charged.filter(({ per }) => per === "day");
    const released = this.#commands.some(({ type }) => type === "release");
    this.#require("C5", daily.length === 0 || isSame(holds, daily), "the store holds its daily shares");
    this.#require(
      "C5",
      !reserved || keeps || (isGating && this.#view.state !== "IN_PROGRESS" && this.#pending.timer !== "call"),
      "it gives back what it did not use",
    );
    this.#require(
      "C5",
      !released || (this.#pending.reserved && (!keeps || this.#adopted)),
      "it gives back only what it did not use",
    );
  }

  #checkDeadline({ job, flight, timer }: Pending, isBackingOff: boolean, isIdle: boolean): void {
    const { wait } = this.#view;
    const before = this.#pending.timer;
    const arms = this.#commands.filter(({ type }) => type === "arm").length > 0;
    const disarms = this.#commands.some(({ type }) => type === "disarm");
    const isAtGate = this.#view.state !== "IN_PROGRESS" && !this.#leftGate && !this.#expired;
    const staysArmed = isAtGate && gateWaits.includes(before) && gateWaits.indexOf(before) >= gateWaits.indexOf(wait);
    const isRechecked = job === "evaluate" && this.#view.evaluation?.kind === "ready" && !this.#isValid();
    let due: string | null = wait ?? (isBackingOff ? "backoff" : job && "gate");
    if (staysArmed) due = before;
    else if (isIdle) due = null;
    else if (flight) due = this.#sends.length === 0 ? before : this.#isStopping() ? "abort" : "call";
    else if (isRechecked && this.#on.event.type !== "recovered" && !this.#leftGate && this.acted) due = "trust";
    else if (job === "evaluate" && !this.acted) due = before;
    this.#require("C3", timer === due, `its deadline is ${due}, and not ${timer}`);
    const isNew =
      this.#sends.length > 0 || (this.#asked !== undefined && this.#asked !== before) || (job !== null && this.acted);
    this.#require("C3", staysArmed ? !arms : arms || !isNew, "each deadline runs from when its wait began");
    this.#require("C3", !arms || this.acted, "nothing puts off its deadline");
    this.#require("C3", !disarms || before !== null || arms, "only an armed deadline is disarmed");
  }

  #isStopping(): boolean {
    const last = this.#sends.at(-1);
    return last?.type === "abort" || (last?.type === "send" && last.cancel);
  }
}
