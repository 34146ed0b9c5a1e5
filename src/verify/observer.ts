// Reads events and moves, and says which atoms are true after each move. The checker, the monitor and audits share it.
// It takes no code from the kernel that it judges: only the types of events and moves.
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
import type { Amount } from "../plan/types.ts";
import { bitOf, hostAtoms, invokeAtoms, taskAtoms as is, type Letter, taskLetter } from "./atoms.ts";
import type { CallAtoms, CallChange } from "./call-atoms.ts";
import { hasCallsLeft, isInOrder, isInScope, isWithin, newRequest, type RequestView, spend } from "./request-view.ts";
import {
  changed,
  closeCopy,
  copyOf,
  effectsOf,
  hear,
  including,
  isComposite,
  isFinal,
  isGiven,
  nothing,
  type Placement,
  partOf,
  sendCopy,
  type TaskView,
  targetOf,
  unseen,
} from "./task-view.ts";

export interface ObserverOptions {
  settings: KernelSettings;
  calls?: CallAtoms;
  /** The request lies within one day, so its own calls can be held against daily totals too. */
  oneDay?: boolean;
}

/** What other runs have done with a call's key. One run has only the ledger's word for this. */
export interface AcrossRuns {
  keyFree: boolean;
  repeats: boolean;
  /** Of an undo: the write is done, and has not been undone. */
  knownDone: boolean;
}

type Entering = Extract<Move, { type: "enter" }>;

const strayPlacement: Placement = {
  spec: { id: "?", targets: [{ capability: "?", protocol: "host", effect: "read" }], needs: [], after: [], retries: 0 },
  first: 0,
  stray: true,
};

export class Observer {
  request: RequestView;
  placements: Placement[] = [];
  views: TaskView[] = [];
  /** The sub-task that made the current move, or `HOST`. */
  mover = HOST;
  /** The sub-tasks from here on joined the DAG with the current move. */
  joined = Number.POSITIVE_INFINITY;
  /** For the current event, from a world that sees every run. */
  acrossRuns?: AcrossRuns;
  readonly #options: ObserverOptions;
  #hostBits = 0;
  #taskBits = 0;
  #invokeBits = 0;

  constructor(options: ObserverOptions) {
    this.#options = options;
    const { marks = nothing, amounts = nothing } = options.settings.carried ?? {};
    const counts = options.calls?.none ?? nothing;
    this.request = { ...newRequest, marks: including(nothing, marks), spent: new Map(), counts };
    spend(this.request, amounts.filter(isPerRun), 1);
  }

  copy(): Observer {
    const copy = new Observer(this.#options);
    copy.request = { ...this.request, spent: new Map(this.request.spent) };
    copy.placements = this.placements.slice();
    copy.views = this.views.slice();
    return copy;
  }

  /** Calls `visit` after each move, and `preview` before it. When it returns, the host is at rest, and no one-move atom is true. */
  observe(event: HostEvent, moves: readonly Move[], visit: (move: Move) => void, preview?: (move: Move) => void): void {
    this.#hear(event);
    let discovered = false;
    for (const move of moves) {
      preview?.(move);
      if (move.type === "discover") discovered = true;
      else if (move.type === "dag") this.#addPlan(event, discovered);
      else if (move.type === "cancel" || !("task" in move) || move.task === HOST) this.#moveHost(move);
      else this.#moveTask(move, event);
      visit(move);
      this.mover = HOST;
      this.joined = Number.POSITIVE_INFINITY;
      this.#hostBits = this.#taskBits = this.#invokeBits = 0;
    }
  }

  hostLetter(): Letter {
    const { planned, open, aggregated } = this.request;
    return this.#hostBits | bitOf(hostAtoms.all_HasResult, planned && open === 0 && !aggregated);
  }

  taskLetter(index: number): Letter {
    const view = this.views[index];
    if (!view) return 0;
    const placement = this.placements[index] as Placement;
    const { state } = view;
    const bits =
      (index === this.mover ? this.#taskBits : 0) |
      bitOf(is.DAG, index >= this.joined) |
      bitOf(is.Resp, (this.#hostBits & hostAtoms.Resp) !== 0) |
      bitOf(is.WasInvoked, view.attempt > 0) |
      bitOf(is.Skipped, (state === "CANCELED" || state === "COMPLETED") && view.attempt === 0) |
      bitOf(is.terminal, isFinal(state)) |
      bitOf(is.external_entity_needed, !isComposite(placement.spec) && targetOf(placement, view).protocol !== "host") |
      bitOf(is.has_fallbacks, view.target + 1 < placement.spec.targets.length) |
      bitOf(is.wrote, view.wrote) |
      bitOf(is.took_effect_twice, effectsOf(placement, view) > 1) |
      bitOf(is.canceled, this.#isCanceled(placement, view)) |
      bitOf(is.has_cause, view.hasCause);
    return taskLetter(bits, state, view.previous, index === this.mover ? this.#invokeBits : 0);
  }

  /** By a cancel of the request, of the step, or of one that it is a part of. */
  isCanceled(index: number): boolean {
    return this.#isCanceled(this.placements[index] as Placement, this.views[index] as TaskView);
  }

  #isCanceled({ owner }: Placement, view: TaskView): boolean {
    return this.request.stopped || view.canceled || (owner !== undefined && this.isCanceled(owner));
  }

  #hear(event: HostEvent): void {
    const { request } = this;
    const view = "task" in event && event.task !== undefined ? this.views[event.task] : undefined;
    const isLive = view !== undefined && !isOver(view);
    if (event.type === "planChecked") request.invalid = including([], event.invalid);
    else if (event.type === "registryChanged") {
      const others = request.invalid.filter((capability) => capability !== event.capability);
      request.invalid = event.valid ? others : including(others, [event.capability]);
    } else if (event.type === "halted") request.stopped = true;
    else if (event.type === "cancelRequested") {
      if (event.task === undefined) request.stopped = true;
      else if (isLive) this.views[event.task] = changed(view, { canceled: true });
    } else if (event.type === "deadlinePassed" && event.task === REQUEST) request.stopped = true;
    else if (isLive) {
      const { task } = event as TaskEvent;
      this.views[task] = hear(this.placements[task] as Placement, view, event as TaskEvent);
    }
  }

  #moveHost(move: Move): void {
    const { request } = this;
    if (move.type === "request") this.#hostBits = hostAtoms.Req;
    else if (move.type === "clarify") this.#hostBits = hostAtoms.Clarify_Intent;
    else if (move.type === "intent") this.#hostBits = hostAtoms.Intent;
    else if (move.type === "replan")
      request.earlier = move.round && !request.failed ? request.earlier : request.written;
    else if (move.type === "respond") this.#hostBits = hostAtoms.Resp | bitOf(hostAtoms.Declined, !request.planned);
    else if (move.type === "aggregate") {
      this.#hostBits = hostAtoms.aggregate;
      request.aggregated = true;
    }
  }

  #addPlan(event: HostEvent, discovered: boolean): void {
    const specs = event.type === "planChecked" ? event.tasks : [];
    const isVouchedFor = ({ optional, targets }: TaskSpec): boolean =>
      optional === true || targets.some(({ capability }) => !this.request.invalid.includes(capability));
    this.#hostBits = hostAtoms.DAG | bitOf(hostAtoms.is_valid_discover, discovered && specs.every(isVouchedFor));
    this.request.planned = true;
    this.request.failed = false;
    const first = this.placements.length;
    this.#join(specs.map((spec) => ({ spec, first })));
  }

  #join(placements: readonly Placement[]): void {
    this.joined = this.placements.length;
    this.request.open += placements.length;
    for (const placement of placements) {
      this.placements.push(placement);
      this.views.push(unseen);
    }
  }

  #moveTask(move: TaskMove, event: HostEvent): void {
    const index = move.task;
    while (this.placements.length <= index) {
      this.placements.push(strayPlacement);
      this.views.push(unseen);
    }
    this.mover = index;
    this.views[index] = this.#moved(this.placements[index] as Placement, this.views[index] as TaskView, move, event);
  }

  #moved(placement: Placement, view: TaskView, move: TaskMove, event: HostEvent): TaskView {
    const target = targetOf(placement, view);
    switch (move.type) {
      case "enter":
        return this.#enter(placement, view, move, event);
      case "aim":
        return changed(closeCopy(placement, view), {
          target: move.target,
          evaluation: null,
          args: null,
          given: nothing,
          earlier: null,
          reserved: false,
        });
      case "grant":
        this.#taskBits = is.dependencies_satisfied;
        return view;
      case "invoke":
        return this.#invoke(placement, view, move.attempt);
      case "adopt":
        return this.#adopt(placement, view, event);
      case "send": {
        const { exchange } = move;
        const acts = exchange === "answer" || exchange === "repeat" || exchange === "resend";
        const reached = exchange === "reconcile" ? (target.reconcile ?? target.capability) : target.capability;
        this.#taskBits = is.probe | bitOf(is.sent, acts) | this.#sending(target, reached);
        if (acts && this.acrossRuns)
          this.#invokeBits = invokeAtoms.in_ledger | bitOf(invokeAtoms.key_free, this.acrossRuns.keyFree);
        return exchange === "repeat" || exchange === "resend" ? sendCopy(placement, view, exchange) : view;
      }
      case "result":
        this.#taskBits = is.A2A_Response | is.MCP_Response;
        return view;
      case "expand": {
        const first = this.placements.length;
        const part = (_: unknown, offset: number): Placement => ({
          spec: partOf(placement.spec, view.items + offset),
          first,
          owner: move.task,
        });
        this.#join(Array.from({ length: move.count }, part));
        return changed(view, { items: view.items + move.count });
      }
      case "ask":
        return changed(view, { wait: move.wait, number: move.number ?? 0, asking: move.approval ?? null });
      case "close":
        return changed(view, { wait: null, asking: null });
    }
  }

  #sending(target: Target, reached: string): number {
    const { settings } = this.#options;
    return (
      bitOf(is.VM, !this.request.invalid.includes(reached)) |
      bitOf(is.A2A_Call, target.protocol === "a2a") |
      bitOf(is.MCP_Call, target.protocol === "mcp") |
      bitOf(is.in_scope, isInScope(settings, target)) |
      bitOf(is.circular, settings.circular === true)
    );
  }

  #parents({ first }: Placement, positions: readonly number[]): (TaskView | undefined)[] {
    return positions.map((position) => this.views[first + position]);
  }

  #invoke(placement: Placement, view: TaskView, attempt: number): TaskView {
    const { spec } = placement;
    this.#taskBits =
      is.invoke |
      bitOf(is.in_DAG, !placement.stray) |
      bitOf(
        is.parents_Completed,
        this.#parents(placement, spec.needs).every((parent) => parent?.state === "COMPLETED"),
      ) |
      bitOf(is.after_ended, this.#parents(placement, spec.after).every(isOver));
    if (!isComposite(spec)) return this.#call(placement, view, attempt);
    // It calls nothing itself.
    this.#taskBits |= is.VM | is.within_totals | bitOf(is.permitted, view.evaluation?.kind === "items");
    return changed(view, { attempt, evaluation: null });
  }

  /** Formulas and ordering rules take it for a call that was made. */
  #adopt(placement: Placement, view: TaskView, event: HostEvent): TaskView {
    const { spec } = placement;
    const target = targetOf(placement, view);
    if (!isComposite(spec)) this.#noteInvoked(target);
    const isSkipped = event.type === "answered" && event.answer === "skip" && !event.blanket;
    const isOffered = isSkipped || view.ledger === "adopt" || view.evaluation?.kind === "adopted";
    const isDue = this.#parents(placement, spec.needs).every((parent) => parent?.state === "COMPLETED");
    return changed(view, { hasCause: isOffered && isDue });
  }

  #noteInvoked(target: Target): void {
    if (target.ordering) this.request.marks = including(this.request.marks, target.ordering.whenInvoked);
    this.#count(target, "invoked");
  }

  #ledgerBits({ repeatable }: Target, view: TaskView): number {
    if (view.evaluation?.kind !== "ready" || !view.evaluation.ledger) return 0;
    const isCleared = view.ledger === "free";
    const { keyFree = true, repeats = false, knownDone = true } = this.acrossRuns ?? {};
    return (
      invokeAtoms.in_ledger |
      bitOf(invokeAtoms.key_free, isCleared && keyFree) |
      bitOf(invokeAtoms.repeats, repeats || (this.request.earlier.length > 0 && !repeatable)) |
      bitOf(invokeAtoms.repeat_approved, view.given.includes("repeat")) |
      bitOf(invokeAtoms.undoes, view.evaluation.undoes === true) |
      bitOf(invokeAtoms.known_done, isCleared && knownDone)
    );
  }

  #call(placement: Placement, view: TaskView, attempt: number): TaskView {
    const { request } = this;
    const { settings, oneDay } = this.#options;
    const target = targetOf(placement, view);
    const ready = view.evaluation?.kind === "ready" ? view.evaluation : undefined;
    const { approvals = [] as string[], amounts = nothing } = ready ?? {};
    const external = target.protocol !== "host";
    const isCharged = view.charged.length > 0;
    const isReserved = view.reserved || isCharged || amounts.every(({ per }) => per !== "day");
    const permitted = isInOrder(request, target) && isReserved && (!external || hasCallsLeft(request, settings));
    const counted = oneDay ? amounts : amounts.filter(isPerRun);
    if (!isCharged) spend(request, counted, 1);
    this.#taskBits |=
      is.sent |
      this.#sending(target, target.capability) |
      bitOf(is.needs_approval, approvals.length > 0) |
      bitOf(
        is.approved,
        approvals.every((id) => isGiven(view, id)),
      ) |
      bitOf(is.permitted, ready !== undefined && permitted) |
      bitOf(is.within_totals, isWithin(request, counted));

    if (external && settings.callsMax !== null) request.calls += 1;
    this.#invokeBits =
      this.#ledgerBits(target, view) |
      bitOf(invokeAtoms.steered, approvals.includes("steered")) |
      bitOf(invokeAtoms.person_approved, isGiven(view, "steered"));
    this.#noteInvoked(target);
    // A person may ask for an earlier plan's write to be made again. Nothing else may.
    const repeats = request.earlier.includes(target.capability) && !target.repeatable && !view.given.includes("repeat");
    const next = copyOf(sendCopy(placement, repeats ? changed(view, { effects: 1 }) : view, "call"));
    next.attempt = attempt;
    if (!isCharged) next.charged = amounts;
    next.evaluation = next.args = next.ledger = next.earlier = null;
    next.given = nothing;
    next.reserved = false;
    return next;
  }

  #count({ capability }: Target, change: CallChange): void {
    const { calls } = this.#options;
    if (calls) this.request.counts = calls.count(this.request.counts, capability, change);
  }

  #enter(placement: Placement, view: TaskView, move: Entering, event: HostEvent): TaskView {
    const { request } = this;
    const { state } = move;
    const target = targetOf(placement, view);
    const next = copyOf(view);
    next.state = state;
    if (state !== view.state) next.previous = view.state;
    if (view.state === "IN_PROGRESS" && state !== "IN_PROGRESS") {
      this.#taskBits = is.return_result;
      if (!isComposite(placement.spec)) this.#endAttempt(target, next);
    }
    request.open += Number(isOver(view)) - Number(isOver(next));
    if (!isOver(next)) return next;

    const isRequired = placement.owner === undefined && !placement.spec.optional;
    request.failed ||= isRequired && state !== "COMPLETED" && move.cause !== "condition" && move.cause !== "dependency";
    const effects = effectsOf(placement, next);
    if (effects > 0 && target.effect === "write" && !request.written.includes(target.capability))
      request.written = including(request.written, [target.capability]);
    // Forgetting the rest lets the checker's states merge.
    const ended = copyOf(unseen);
    ended.state = state;
    ended.previous = next.previous;
    ended.target = next.target;
    ended.attempt = next.attempt;
    ended.wrote = next.wrote;
    ended.effects = effects;
    ended.hasCause =
      view.attempt === 0 && (state === "CANCELED" ? this.#isCause(placement, view, move, event) : view.hasCause);
    ended.canceled = next.canceled && isComposite(placement.spec);
    return ended;
  }

  #endAttempt(target: Target, next: TaskView): void {
    const { request } = this;
    const completed = next.state === "COMPLETED";
    this.#count(target, completed ? "completed" : "stopped");
    if (completed && target.ordering) request.marks = including(request.marks, target.ordering.whenCompleted);
    next.carried ||= next.copy !== "none" && next.copy !== "reported";
    if (completed || next.carried) return;
    spend(request, this.#options.oneDay ? next.charged : next.charged.filter(isPerRun), -1);
    next.charged = nothing;
  }

  /** Whether the cause that the kernel gives for skipping a sub-task is true. */
  #isCause(placement: Placement, view: TaskView, { cause, task }: Entering, event: HostEvent): boolean {
    const { request } = this;
    const { settings } = this.#options;
    const target = targetOf(placement, view);
    const { evaluation } = view;
    const isAbout = "task" in event && event.task === task;
    switch (cause) {
      case "condition":
        return evaluation?.kind === "skip" || view.ledger === "needless";
      case "once":
        return view.ledger === "taken";
      case "key":
        return (
          isAbout && (event.type === "deadlinePassed" || (event.type === "answered" && event.answer === "unknown"))
        );
      case "dependency":
        return this.#parents(placement, placement.spec.needs).some(
          (parent) => isOver(parent) && parent?.state !== "COMPLETED",
        );
      case "canceled":
        return this.#isCanceled(placement, view);
      case "error":
      case "refused":
        return evaluation !== null && evaluation.kind !== (isComposite(placement.spec) ? "items" : "ready");
      case "denied":
        return isAbout && event.type === "answered" && event.answer !== "yes";
      case "expired":
      case "timeout":
        return isAbout && event.type === "deadlinePassed";
      case "invalid":
        return (
          request.invalid.includes(target.capability) ||
          (isAbout && event.type === "deadlinePassed" && event.timer === "trust")
        );
      case "scope":
        return !isInScope(settings, target);
      case "order":
        return !isInOrder(request, target);
      case "total":
        return evaluation?.kind === "ready" && evaluation.amounts.length > 0;
      case "calls":
        return !hasCallsLeft(request, settings);
      default:
        return false;
    }
  }
}

const isPerRun = ({ per }: Amount): boolean => per === "run";

const isOver = (view: TaskView | undefined): boolean => isFinal(view?.state);
