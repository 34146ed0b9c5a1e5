// What an onlooker knows of one sub-task. Its truth comes from what the world said, not from what the kernel believes.
import type { TaskState } from "../kernel/lifecycle.ts";
import { union } from "../kernel/state.ts";
import type { ExchangeKind, Reply, Target, TaskEvent, TaskSpec, WaitKind } from "../kernel/vocabulary.ts";
import type { Amount, Evaluation } from "../plan/types.ts";

/** Where a sub-task stands in the DAG. `first` is the number of its plan's first sub-task. */
export interface Seat {
  spec: TaskSpec;
  first: number;
  /** The `each` step that it is an item of. */
  owner?: number;
  /** It moved without being in any DAG. */
  stray?: true;
}

/**
 * The fate of the current attempt's write. One that is out counts as having landed, until the world rules that out.
 * `reported`: the peer said that it failed, which frees its share of a total, but may have left a part of it done.
 */
export type Copy = "none" | "call" | "repeat" | "resend" | "reported" | "landed";

export interface Watch {
  state: TaskState | null;
  previous: TaskState | null;
  target: number;
  attempt: number;
  canceled: boolean;
  hasCause: boolean;
  wait: WaitKind | null;
  number: number;
  items: number;

  // The gate.
  evaluation: Evaluation | null;
  asking: string | null;
  given: readonly string[];
  reserved: boolean;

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

export const unseen: Watch = {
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
  asking: null,
  given: nothing,
  reserved: false,
  wrote: false,
  copy: "none",
  effects: 0,
  effectsAt: -1,
  charged: nothing,
  carried: false,
};

/** Spelled out for speed, as the kernel's `copyState` is. */
export const copyOf = (watch: Watch): Watch => ({
  state: watch.state,
  previous: watch.previous,
  target: watch.target,
  attempt: watch.attempt,
  canceled: watch.canceled,
  hasCause: watch.hasCause,
  wait: watch.wait,
  number: watch.number,
  items: watch.items,
  evaluation: watch.evaluation,
  asking: watch.asking,
  given: watch.given,
  reserved: watch.reserved,
  wrote: watch.wrote,
  copy: watch.copy,
  effects: watch.effects,
  effectsAt: watch.effectsAt,
  charged: watch.charged,
  carried: watch.carried,
});

/** Several times slower than setting the fields of a `copyOf`, which is what the moves of every sub-task do. */
export const changed = (watch: Watch, change: Partial<Watch>): Watch => Object.assign(copyOf(watch), change);

export const aimOf = ({ spec }: Seat, { target }: Watch): Target =>
  (spec.targets[target] ?? spec.targets.at(-1)) as Target;

/** How often it may have taken effect. An idempotent call to one entity counts once, however often it is sent. */
export function effectsOf(seat: Seat, watch: Watch): number {
  if (watch.copy === "none") return watch.effects;
  const same = watch.effectsAt === watch.target && aimOf(seat, watch).effect === "idempotent";
  return same ? watch.effects : Math.min(watch.effects + 1, 2);
}

/** Counts the copy that is out among the earlier effects, before another goes out or the target changes. */
export function closeCopy(seat: Seat, watch: Watch): Watch {
  if (watch.copy === "none") return watch;
  return changed(watch, { copy: "none", effects: effectsOf(seat, watch), effectsAt: watch.target });
}

export function sendCopy(seat: Seat, watch: Watch, exchange: "call" | "repeat" | "resend"): Watch {
  const { effect, keyed } = aimOf(seat, watch);
  if (effect === "read" || seat.spec.each) return watch;
  if (exchange === "resend" && keyed) return watch.copy === "landed" ? watch : changed(watch, { copy: "resend" });
  const next = copyOf(closeCopy(seat, watch));
  next.copy = exchange;
  next.wrote = true;
  return next;
}

function fateOf({ spec }: Seat, copy: Copy, exchange: ExchangeKind, reply: Reply): Copy {
  if (reply === "ok" || (reply === "rejected" && exchange !== "reconcile")) return "landed";
  // With a second copy out, a failure speaks of just one of them.
  if (copy !== "call" && copy !== "repeat") return copy;
  if (reply === "reported" && exchange !== "reconcile") return spec.retryOnError ? "none" : "reported";
  return (reply === "nothing-ran" || reply === "sign-in") && exchange === copy ? "none" : copy;
}

const argsOf = (evaluation: Evaluation | null): string | undefined =>
  evaluation?.kind === "ready" ? evaluation.args : undefined;

/** What the world's word about a sub-task changes. */
export function hear(seat: Seat, watch: Watch, event: TaskEvent): Watch {
  switch (event.type) {
    case "evaluated": {
      const next = copyOf(watch);
      next.evaluation = event.evaluation;
      if (argsOf(event.evaluation) !== argsOf(watch.evaluation)) next.given = nothing;
      return next;
    }
    case "reserved":
      return changed(watch, { reserved: event.refused === undefined });
    case "returned": {
      if (event.attempt !== watch.attempt || !watch.wrote || aimOf(seat, watch).effect === "read") return watch;
      const next = copyOf(watch);
      next.copy = fateOf(seat, watch.copy, event.exchange, event.reply);
      return next.copy === watch.copy ? watch : next;
    }
    case "answered":
      if (event.wait !== watch.wait || (event.number ?? 0) !== watch.number) return watch;
      if (event.blanket && watch.asking !== "model") return watch;
      if (event.wait === "approval" && event.answer === "yes" && watch.asking !== null)
        return changed(watch, { given: union(watch.given, [watch.asking]) });
      if (event.wait !== "outcome" || event.answer === "unknown" || watch.copy === "landed") return watch;
      return changed(watch, { copy: event.answer === "yes" ? "landed" : "none" });
    case "deadlinePassed":
      return event.timer === "approval" ? changed(watch, { given: nothing }) : watch;
    case "handled":
    case "expanded":
      return watch;
  }
}
