// Reads events and moves, and says which atoms are true after each move. The checker, the monitor and audits share it.
import { isTerminal } from "../kernel/lifecycle.ts";
import { itemSpec } from "../kernel/orchestrator.ts";
import { union } from "../kernel/state.ts";
import {
  HOST,
  type HostEvent,
  type KernelSettings,
  type Move,
  REQUEST,
  type Target,
  type TaskEvent,
  type TaskMove,
  type TaskSpec,
} from "../kernel/vocabulary.ts";
import { bitOf, hostAtoms, taskAtoms as is, type Letter, taskLetter } from "./atoms.ts";
import type { CallAtoms, CallChange } from "./call-atoms.ts";
import { emptyLedger, hasCallsLeft, isInOrder, isInScope, isWithin, type Ledger, spend } from "./ledger.ts";
import {
  aimOf,
  changed,
  closeCopy,
  copyOf,
  effectsOf,
  hear,
  nothing,
  type Seat,
  sendCopy,
  unseen,
  type Watch,
} from "./watch.ts";

export interface ObserverOptions {
  settings: KernelSettings;
  calls?: CallAtoms;
  /** The request lies within one day, so its own calls can be held against daily totals too. */
  oneDay?: boolean;
}

type Entering = Extract<Move, { type: "enter" }>;

const straySeat: Seat = {
  spec: { id: "?", targets: [{ capability: "?", protocol: "host", effect: "read" }], needs: [], after: [], retries: 0 },
  first: 0,
  stray: true,
};

export class Observer {
  ledger: Ledger;
  seats: Seat[] = [];
  watches: Watch[] = [];
  /** The sub-task that made the current move, or `HOST`. */
  mover = HOST;
  /** The sub-tasks from here on joined the DAG with the current move. */
  joined = Number.POSITIVE_INFINITY;
  readonly #options: ObserverOptions;
  #hostBits = 0;
  #taskBits = 0;

  constructor(options: ObserverOptions) {
    this.#options = options;
    this.ledger = { ...emptyLedger, spent: Object.create(null), counts: options.calls?.none ?? nothing };
  }

  copy(): Observer {
    const copy = new Observer(this.#options);
    copy.ledger = { ...this.ledger, spent: Object.assign(Object.create(null), this.ledger.spent) };
    copy.seats = this.seats.slice();
    copy.watches = this.watches.slice();
    return copy;
  }

  /** Calls `visit` after each move. When it returns, the host is at rest, and no one-move atom is true. */
  observe(event: HostEvent, moves: readonly Move[], visit: (move: Move) => void): void {
    this.#hear(event);
    let discovered = false;
    for (const move of moves) {
      if (move.type === "discover") discovered = true;
      else if (move.type === "dag") this.#addPlan(event, discovered);
      else if (move.type === "cancel" || !("task" in move) || move.task === HOST) this.#moveHost(move);
      else this.#moveTask(move, event);
      visit(move);
      this.mover = HOST;
      this.joined = Number.POSITIVE_INFINITY;
      this.#hostBits = this.#taskBits = 0;
    }
  }

  hostLetter(): Letter {
    const { planned, open, aggregated } = this.ledger;
    return this.#hostBits | bitOf(hostAtoms.all_HasResult, planned && open === 0 && !aggregated);
  }

  taskLetter(index: number): Letter {
    const watch = this.watches[index];
    if (!watch) return 0;
    const seat = this.seats[index] as Seat;
    const { state } = watch;
    const bits =
      (index === this.mover ? this.#taskBits : 0) |
      bitOf(is.DAG, index >= this.joined) |
      bitOf(is.Resp, (this.#hostBits & hostAtoms.Resp) !== 0) |
      bitOf(is.WasInvoked, watch.attempt > 0) |
      bitOf(is.Skipped, state === "CANCELED" && watch.attempt === 0) |
      bitOf(is.terminal, state !== null && isTerminal(state)) |
      bitOf(is.external_entity_needed, !seat.spec.each && aimOf(seat, watch).protocol !== "host") |
      bitOf(is.has_fallbacks, watch.target + 1 < seat.spec.targets.length) |
      bitOf(is.wrote, watch.wrote) |
      bitOf(is.took_effect_twice, effectsOf(seat, watch) > 1) |
      bitOf(is.canceled, this.#isCanceled(seat, watch)) |
      bitOf(is.has_cause, watch.hasCause);
    return taskLetter(bits, state, watch.previous);
  }

  #isCanceled({ owner }: Seat, watch: Watch): boolean {
    return this.ledger.stopped || watch.canceled || (owner !== undefined && (this.watches[owner] as Watch).canceled);
  }

  #hear(event: HostEvent): void {
    const { ledger } = this;
    const watch = "task" in event && event.task !== undefined ? this.watches[event.task] : undefined;
    const isLive = watch !== undefined && !isOver(watch);
    if (event.type === "planChecked") ledger.invalid = union([], event.invalid);
    else if (event.type === "registryChanged") {
      const others = ledger.invalid.filter((capability) => capability !== event.capability);
      ledger.invalid = event.valid ? others : union(others, [event.capability]);
    } else if (event.type === "halted") ledger.stopped = true;
    else if (event.type === "cancelRequested") {
      if (event.task === undefined) ledger.stopped = true;
      else if (isLive) this.watches[event.task] = changed(watch, { canceled: true });
    } else if (event.type === "deadlinePassed" && event.task === REQUEST) ledger.stopped = true;
    else if (isLive) {
      const { task } = event as TaskEvent;
      this.watches[task] = hear(this.seats[task] as Seat, watch, event as TaskEvent);
    }
  }

  #moveHost(move: Move): void {
    const { ledger } = this;
    if (move.type === "request") this.#hostBits = hostAtoms.Req;
    else if (move.type === "clarify") this.#hostBits = hostAtoms.Clarify_Intent;
    else if (move.type === "intent") this.#hostBits = hostAtoms.Intent;
    else if (move.type === "replan") ledger.earlier = ledger.written;
    else if (move.type === "respond") this.#hostBits = hostAtoms.Resp | bitOf(hostAtoms.Declined, !ledger.planned);
    else if (move.type === "aggregate") {
      this.#hostBits = hostAtoms.aggregate;
      ledger.aggregated = true;
    }
  }

  #addPlan(event: HostEvent, discovered: boolean): void {
    const specs = event.type === "planChecked" ? event.tasks : [];
    const isVouchedFor = ({ optional, targets }: TaskSpec): boolean =>
      optional === true || targets.some(({ capability }) => !this.ledger.invalid.includes(capability));
    this.#hostBits = hostAtoms.DAG | bitOf(hostAtoms.is_valid_discover, discovered && specs.every(isVouchedFor));
    this.ledger.planned = true;
    const first = this.seats.length;
    this.#join(specs.map((spec) => ({ spec, first })));
  }

  #join(seats: readonly Seat[]): void {
    this.joined = this.seats.length;
    this.ledger.open += seats.length;
    for (const seat of seats) {
      this.seats.push(seat);
      this.watches.push(unseen);
    }
  }

  #moveTask(move: TaskMove, event: HostEvent): void {
    const index = move.task;
    while (this.seats.length <= index) {
      this.seats.push(straySeat);
      this.watches.push(unseen);
    }
    this.mover = index;
    this.watches[index] = this.#moved(this.seats[index] as Seat, this.watches[index] as Watch, move, event);
  }

  #moved(seat: Seat, watch: Watch, move: TaskMove, event: HostEvent): Watch {
    const target = aimOf(seat, watch);
    switch (move.type) {
      case "enter":
        return this.#enter(seat, watch, move, event);
      case "aim":
        return changed(closeCopy(seat, watch), {
          target: move.target,
          evaluation: null,
          given: nothing,
          reserved: false,
        });
      case "grant":
        this.#taskBits = is.dependencies_satisfied;
        return watch;
      case "invoke":
        return this.#invoke(seat, watch, move.attempt);
      case "send": {
        const { exchange } = move;
        const acts = exchange === "answer" || exchange === "repeat" || exchange === "resend";
        const reached = exchange === "reconcile" ? (target.reconcile ?? target.capability) : target.capability;
        this.#taskBits = is.probe | bitOf(is.sent, acts) | this.#sending(target, reached);
        return exchange === "repeat" || exchange === "resend" ? sendCopy(seat, watch, exchange) : watch;
      }
      case "result":
        this.#taskBits = is.A2A_Response | is.MCP_Response;
        return watch;
      case "expand": {
        const item = (_: unknown, position: number): Seat => ({
          spec: itemSpec(seat.spec, watch.items + position),
          first: seat.first,
          owner: move.task,
        });
        this.#join(Array.from({ length: move.count }, item));
        return changed(watch, { items: watch.items + move.count });
      }
      case "ask":
        return changed(watch, { wait: move.wait, number: move.number ?? 0, asking: move.approval ?? null });
      case "close":
        return changed(watch, { wait: null, asking: null });
    }
  }

  #sending(target: Target, reached: string): number {
    const { settings } = this.#options;
    return (
      bitOf(is.VM, !this.ledger.invalid.includes(reached)) |
      bitOf(is.A2A_Call, target.protocol === "a2a") |
      bitOf(is.MCP_Call, target.protocol === "mcp") |
      bitOf(is.in_scope, isInScope(settings, target)) |
      bitOf(is.circular, settings.circular === true)
    );
  }

  #parents({ first }: Seat, positions: readonly number[]): (Watch | undefined)[] {
    return positions.map((position) => this.watches[first + position]);
  }

  #invoke(seat: Seat, watch: Watch, attempt: number): Watch {
    const { spec } = seat;
    this.#taskBits =
      is.invoke |
      bitOf(is.in_DAG, !seat.stray) |
      bitOf(
        is.parents_Completed,
        this.#parents(seat, spec.needs).every((parent) => parent?.state === "COMPLETED"),
      ) |
      bitOf(is.after_ended, this.#parents(seat, spec.after).every(isOver));
    if (!spec.each) return this.#call(seat, watch, attempt);
    // An `each` step calls nothing itself.
    this.#taskBits |= is.VM | is.within_totals | bitOf(is.permitted, watch.evaluation?.kind === "items");
    return changed(watch, { attempt, evaluation: null });
  }

  #call(seat: Seat, watch: Watch, attempt: number): Watch {
    const { ledger } = this;
    const { settings, oneDay } = this.#options;
    const target = aimOf(seat, watch);
    const ready = watch.evaluation?.kind === "ready" ? watch.evaluation : undefined;
    const { approvals = nothing, amounts = nothing } = ready ?? {};
    const external = target.protocol !== "host";
    const isCharged = watch.charged.length > 0;
    const isReserved = watch.reserved || isCharged || amounts.every(({ per }) => per !== "day");
    const permitted = isInOrder(ledger, target) && isReserved && (!external || hasCallsLeft(ledger, settings));
    const counted = oneDay ? amounts : amounts.filter(({ per }) => per === "run");
    if (!isCharged) spend(ledger, counted, 1);
    this.#taskBits |=
      is.sent |
      this.#sending(target, target.capability) |
      bitOf(is.needs_approval, approvals.length > 0) |
      bitOf(
        is.approved,
        approvals.every((id) => watch.given.includes(id)),
      ) |
      bitOf(is.permitted, ready !== undefined && permitted) |
      bitOf(is.within_totals, isWithin(ledger, counted));

    if (external && settings.callsMax !== null) ledger.calls += 1;
    if (target.ordering) ledger.marks = union(ledger.marks, target.ordering.whenInvoked);
    this.#count(target, "invoked");
    // A person may ask for an earlier plan's write to be made again. Nothing else may.
    const repeats = ledger.earlier.includes(target.capability) && !watch.given.includes("repeat");
    const next = copyOf(sendCopy(seat, repeats ? changed(watch, { effects: 1 }) : watch, "call"));
    next.attempt = attempt;
    if (!isCharged) next.charged = amounts;
    next.evaluation = null;
    next.given = nothing;
    next.reserved = false;
    return next;
  }

  #count({ capability }: Target, change: CallChange): void {
    const { calls } = this.#options;
    if (calls) this.ledger.counts = calls.count(this.ledger.counts, capability, change);
  }

  #enter(seat: Seat, watch: Watch, move: Entering, event: HostEvent): Watch {
    const { ledger } = this;
    const { state } = move;
    const target = aimOf(seat, watch);
    const next = copyOf(watch);
    next.state = state;
    if (state !== watch.state) next.previous = watch.state;
    if (watch.state === "IN_PROGRESS" && state !== "IN_PROGRESS") {
      this.#taskBits = is.return_result;
      if (!seat.spec.each) this.#endAttempt(target, next);
    }
    ledger.open += Number(isOver(watch)) - Number(isOver(next));
    if (!isOver(next)) return next;

    const effects = effectsOf(seat, next);
    if (effects > 0 && target.effect === "write" && !ledger.written.includes(target.capability))
      ledger.written = union(ledger.written, [target.capability]);
    // Forgetting the rest lets the checker's states merge.
    const ended = copyOf(unseen);
    ended.state = state;
    ended.previous = next.previous;
    ended.target = next.target;
    ended.attempt = next.attempt;
    ended.wrote = next.wrote;
    ended.effects = effects;
    ended.hasCause = state === "CANCELED" && watch.attempt === 0 && this.#isCause(seat, watch, move, event);
    ended.canceled = next.canceled && seat.spec.each === true;
    return ended;
  }

  #endAttempt(target: Target, next: Watch): void {
    const { ledger } = this;
    const completed = next.state === "COMPLETED";
    this.#count(target, completed ? "completed" : "stopped");
    if (completed && target.ordering) ledger.marks = union(ledger.marks, target.ordering.whenCompleted);
    next.carried ||= next.copy !== "none" && next.copy !== "reported";
    if (completed || next.carried) return;
    spend(ledger, this.#options.oneDay ? next.charged : next.charged.filter(({ per }) => per === "run"), -1);
    next.charged = nothing;
  }

  /** Whether the cause that the kernel gives for skipping a sub-task is true. */
  #isCause(seat: Seat, watch: Watch, { cause, task }: Entering, event: HostEvent): boolean {
    const { ledger } = this;
    const { settings } = this.#options;
    const target = aimOf(seat, watch);
    const { evaluation } = watch;
    const isAbout = "task" in event && event.task === task;
    switch (cause) {
      case "condition":
        return evaluation?.kind === "skip";
      case "dependency":
        return this.#parents(seat, seat.spec.needs).some((parent) => isOver(parent) && parent?.state !== "COMPLETED");
      case "canceled":
        return this.#isCanceled(seat, watch);
      case "error":
      case "refused":
        return evaluation !== null && evaluation.kind !== (seat.spec.each ? "items" : "ready");
      case "denied":
        return isAbout && event.type === "answered" && event.answer !== "yes";
      case "expired":
      case "timeout":
        return isAbout && event.type === "deadlinePassed";
      case "invalid":
        return (
          ledger.invalid.includes(target.capability) ||
          (isAbout && event.type === "deadlinePassed" && event.timer === "trust")
        );
      case "scope":
        return !isInScope(settings, target);
      case "order":
        return !isInOrder(ledger, target);
      case "total":
        return evaluation?.kind === "ready" && evaluation.amounts.length > 0;
      case "calls":
        return !hasCallsLeft(ledger, settings);
      default:
        return false;
    }
  }
}

const isOver = (watch: Watch | undefined): boolean => watch?.state != null && isTerminal(watch.state);
