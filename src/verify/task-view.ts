// What the observer knows of one sub-task. Its truth comes from what the world said, not from what the kernel believes.
import type { TaskState } from "../kernel/lifecycle.ts";
import type { ExchangeKind, LedgerAnswer, Reply, Target, TaskEvent, TaskSpec, WaitKind } from "../kernel/vocabulary.ts";
import type { Amount, Evaluation } from "../plan/types.ts";

/** Where a sub-task stands in the DAG. `first` is the number of the first sub-task of its plan or body. */
export interface Placement {
  spec: TaskSpec;
  first: number;
  /** The sub-task that it is a part of. */
  owner?: number;
  /** It moved without being in any DAG. */
  stray?: true;
}

/**
 * The fate of the current attempt's write. One that is out counts as having landed, until the world rules that out.
 * `reported`: the peer said that it failed, which frees its share of a total, but may have left a part of it done.
 */
export type Copy = "none" | "call" | "repeat" | "resend" | "reported" | "landed";

export interface TaskView {
  state: TaskState | null;
  previous: TaskState | null;
  target: number;
  attempt: number;
  canceled: boolean;
  hasCause: boolean;
  wait: WaitKind | null;
  /** The number of its latest wait. */
  number: number;
  /** The parts that it has added. */
  items: number;

  // The gate.
  evaluation: Evaluation | null;
  /** The arguments that `given` is for. */
  args: string | null;
  asking: string | null;
  given: readonly string[];
  reserved: boolean;
  /** The ledger's word since the last evaluation, and the earlier effect that it named as repeated. */
  ledger: LedgerAnswer["is"] | "free" | null;
  earlier: string | null;

  // Real effects.
  wrote: boolean;
  copy: Copy;
  /** Effects of earlier attempts, and the target of the last of them. */
  effects: number;
  effectsAt: number;
  /** Its shares of the totals, for as long as they may have been spent. */
  charged: readonly Amount[];
  /** An earlier attempt may have run, so no failure of a later one frees a share. */
  carried: boolean;
}

export const nothing: readonly never[] = [];

/** A sorted list, with these among its members. */
export function including(members: readonly string[], more: readonly string[]): readonly string[] {
  const added = more.filter((one) => !members.includes(one));
  return added.length === 0 ? members : [...members, ...new Set(added)].sort();
}

export const isFinal = (state: TaskState | null | undefined): boolean =>
  state === "COMPLETED" || state === "ERROR" || state === "CANCELED";

export const unseen: TaskView = {
  state: null,
  previous: null,
  target: 0,
  attempt: 0,
  canceled: false,
  hasCause: false,
  wait: null,
  number: 0,
  items: 0,
  evaluation: null,
  args: null,
  asking: null,
  given: nothing,
  reserved: false,
  ledger: null,
  earlier: null,
  wrote: false,
  copy: "none",
  effects: 0,
  effectsAt: -1,
  charged: nothing,
  carried: false,
};

/** Spelled out for speed, as the kernel's `copyState` is. */
export const copyOf = (view: TaskView): TaskView => ({
  state: view.state,
  previous: view.previous,
  target: view.target,
  attempt: view.attempt,
  canceled: view.canceled,
  hasCause: view.hasCause,
  wait: view.wait,
  number: view.number,
  items: view.items,
  evaluation: view.evaluation,
  args: view.args,
  asking: view.asking,
  given: view.given,
  reserved: view.reserved,
  ledger: view.ledger,
  earlier: view.earlier,
  wrote: view.wrote,
  copy: view.copy,
  effects: view.effects,
  effectsAt: view.effectsAt,
  charged: view.charged,
  carried: view.carried,
});

/** Several times slower than setting the fields of a `copyOf`, which is what the moves of every sub-task do. */
export const changed = (view: TaskView, change: Partial<TaskView>): TaskView => Object.assign(copyOf(view), change);

export const isComposite = (spec: TaskSpec): boolean => Boolean(spec.each || spec.body || spec.series);

/** What a sub-task adds at this position: an item, a step of its body, or a read of its series. */
export function partOf(spec: TaskSpec, position: number): TaskSpec {
  const { id, targets, retries, retryOnError, optional, slotless, each, body, series } = spec;
  const step = each ? undefined : body?.[position];
  if (step) return { ...step, id: `${id}/${step.id}` };
  const call = { id: `${id}[${position}]`, targets, needs: [], after: [], retries, retryOnError, slotless };
  return each ? { ...call, optional, body, series } : { ...call, certain: true };
}

/** A yes to a repeat covers a steered call, and a yes to either covers a model's plan. */
export const isGiven = ({ given }: TaskView, approval: string): boolean =>
  given.includes(approval) ||
  (approval === "model" && given.includes("steered")) ||
  ((approval === "model" || approval === "steered") && given.includes("repeat"));

export const targetOf = ({ spec }: Placement, { target }: TaskView): Target =>
  (spec.targets[target] ?? spec.targets.at(-1)) as Target;

/** How often it may have taken effect. An idempotent call to one entity counts once, however often it is sent. */
export function effectsOf(placement: Placement, view: TaskView): number {
  if (view.copy === "none") return view.effects;
  const same = view.effectsAt === view.target && targetOf(placement, view).effect === "idempotent";
  return same ? view.effects : Math.min(view.effects + 1, 2);
}

/** Counts the copy that is out among the earlier effects, before another goes out or the target changes. */
export function closeCopy(placement: Placement, view: TaskView): TaskView {
  if (view.copy === "none") return view;
  return changed(view, { copy: "none", effects: effectsOf(placement, view), effectsAt: view.target });
}

export function sendCopy(placement: Placement, view: TaskView, exchange: "call" | "repeat" | "resend"): TaskView {
  const { effect, keyed } = targetOf(placement, view);
  if (effect === "read" || isComposite(placement.spec)) return view;
  if (exchange === "resend" && keyed) return view.copy === "landed" ? view : changed(view, { copy: "resend" });
  const next = copyOf(closeCopy(placement, view));
  next.copy = exchange;
  next.wrote = true;
  return next;
}

function fateOf({ spec }: Placement, copy: Copy, exchange: ExchangeKind, reply: Reply): Copy {
  if (reply === "ok" || (reply === "rejected" && exchange !== "reconcile")) return "landed";
  // With a second copy out, a failure speaks of just one of them.
  if (copy !== "call" && copy !== "repeat") return copy;
  if (reply === "reported" && exchange !== "reconcile") return spec.retryOnError ? "none" : "reported";
  return (reply === "nothing-ran" || reply === "sign-in") && exchange === copy ? "none" : copy;
}

/** What the world's word about a sub-task changes. */
export function hear(placement: Placement, view: TaskView, event: TaskEvent): TaskView {
  switch (event.type) {
    case "evaluated": {
      const next = copyOf(view);
      next.evaluation = event.evaluation;
      next.ledger = null;
      if (event.evaluation.kind !== "ready" || event.evaluation.args === view.args) return next;
      next.args = event.evaluation.args;
      next.given = nothing;
      next.earlier = null;
      return next;
    }
    case "foreseen":
      return view.args === null && event.evaluation.kind === "ready"
        ? changed(view, { args: event.evaluation.args })
        : view;
    case "reserved": {
      const { refused, ledger } = event;
      const next = copyOf(view);
      next.reserved = refused === undefined && ledger === undefined;
      next.ledger = ledger?.is ?? "free";
      if (ledger?.is === "repeat") {
        if (ledger.earlier !== view.earlier) next.given = view.given.filter((id) => id !== "repeat");
        next.earlier = ledger.earlier;
      } else if (!ledger && !view.given.includes("repeat")) next.earlier = null;
      return next;
    }
    case "returned": {
      if (event.attempt !== view.attempt || !view.wrote || targetOf(placement, view).effect === "read") return view;
      const next = copyOf(view);
      next.copy = fateOf(placement, view.copy, event.exchange, event.reply);
      return next.copy === view.copy ? view : next;
    }
    case "answered":
      // Version 1 of the journal numbered no waits.
      if (event.wait !== view.wait || (event.number ?? 0) !== view.number) return view;
      if (event.blanket && view.asking !== "model") return view;
      if (event.wait === "approval" && event.answer === "yes" && view.asking !== null)
        return changed(view, { given: including(view.given, [view.asking]) });
      if (event.wait !== "outcome" || event.answer === "unknown" || view.copy === "landed") return view;
      return changed(view, { copy: event.answer === "yes" ? "landed" : "none" });
    case "deadlinePassed":
      return event.timer === "approval" ? changed(view, { given: nothing }) : view;
    case "handled":
    case "expanded":
      return view;
  }
}
