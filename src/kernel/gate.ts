// The gate: arguments, policy, a valid entity, approvals, totals, and last a slot. It ends in a grant or a refusal.
import type { Amount, Evaluation } from "../plan/types.ts";
import { send } from "./exchange.ts";
import {
  arm,
  ask,
  clearGate,
  end,
  enter,
  isInternal,
  none,
  releaseTotals,
  stopWaiting,
  type Turn,
  targetOf,
} from "./task.ts";
import type { Cause, Move } from "./vocabulary.ts";

export function evaluate(turn: Turn): void {
  turn.task.stage = "evaluation";
  turn.commands.push({ type: "evaluate", task: turn.index, target: turn.task.target });
  armGate(turn);
}

/** Takes back what the gate has given, but for approvals, and starts it again. */
export function evaluateAgain(turn: Turn): void {
  stopWaiting(turn);
  releaseTotals(turn);
  turn.task.wanted = none;
  evaluate(turn);
}

const awaitsPerson = ({ task }: Turn): boolean => task.timer === "approval" || task.timer === "trust";

/** The deadline of a wait for a person stays armed until the gate is passed. */
function armGate(turn: Turn, timer: "gate" | null = "gate"): void {
  if (!awaitsPerson(turn)) arm(turn, timer);
}

export function judge(turn: Turn, evaluation: Evaluation): void {
  const { task, spec, context } = turn;
  const first = task.state === "AWAITING_DEPENDENCY";
  const target = targetOf(turn);
  if (evaluation.kind === "skip" && first) end(turn, "CANCELED", "condition");
  else if (spec.each && evaluation.kind === "items") expand(turn, evaluation.count);
  else if (spec.each) refuse(turn, "error");
  else if (evaluation.kind === "untrusted" && !hasFallback(turn)) ask(turn, "trust");
  else if (evaluation.kind === "untrusted" || !context.isValid(target.capability)) refuse(turn, "invalid");
  else if (evaluation.kind === "ready") seekApproval(turn, evaluation);
  else refuse(turn, evaluation.kind === "refused" ? "refused" : "error");
}

function expand(turn: Turn, count: number): void {
  const { task, index, moves } = turn;
  moves.push({ type: "grant", task: index, slot: false });
  enter(turn, "READY");
  enter(turn, "IN_PROGRESS");
  task.attempt = 1;
  task.stage = "items";
  task.itemsLeft = count;
  moves.push({ type: "invoke", task: index, attempt: 1 });
  addItems(turn);
}

/** A long list is added over several events, so that none of them holds the thread. */
export function addItems(turn: Turn): void {
  const { task, index, context } = turn;
  const count = Math.min(task.itemsLeft, context.settings.itemsPerEventMax ?? 1000);
  task.items += count;
  task.itemsLeft -= count;
  turn.moves.push({ type: "expand", task: index, count });
  if (task.itemsLeft > 0) requestItems(turn);
  else arm(turn, null);
}

export function requestItems(turn: Turn): void {
  turn.commands.push({ type: "expand", task: turn.index });
  arm(turn, "gate");
}

function seekApproval(turn: Turn, ready: Extract<Evaluation, { kind: "ready" }>): void {
  const { task, context } = turn;
  const target = targetOf(turn);
  if (task.args !== ready.args) task.approvals = none; // X3: an approval is for those exact arguments.
  task.args = ready.args;
  // An attempt that may have run still holds its share, and the next one is the same action.
  task.wanted = task.held.length > 0 ? none : ready.amounts;
  if (barred(turn)) return; // Nobody is asked to approve what would be refused anyway.

  const needed = context.isRepeat(target.capability) ? [...ready.approvals, "repeat"] : ready.approvals;
  task.asking = needed.find((id) => !task.approvals.includes(id)) ?? null;
  if (task.asking !== null) ask(turn, "approval", task.asking);
  else if (task.wanted.some(isDaily)) reserve(turn);
  else seekSlot(turn);
}

export function approve(turn: Turn): void {
  const { task } = turn;
  stopWaiting(turn);
  task.approvals = [...task.approvals, task.asking as string];
  task.asking = null;
  // Hours may have passed, so the Registry and the rules are consulted again.
  evaluate(turn);
}

const isDaily = (amount: Amount): boolean => amount.per === "day";

function reserve(turn: Turn): void {
  turn.task.stage = "reservation";
  turn.task.reserved = true;
  turn.commands.push({ type: "reserve", task: turn.index, amounts: turn.task.wanted.filter(isDaily) });
  armGate(turn);
}

export function seekSlot(turn: Turn): void {
  if (turn.spec.slotless) {
    grant(turn);
    return;
  }
  turn.task.stage = "slot";
  armGate(turn, null); // Each holder of a slot has a deadline of its own.
}

function barred(turn: Turn): boolean {
  const bar = turn.context.bar(targetOf(turn), turn.task.wanted);
  if (bar) refuse(turn, bar.cause, bar.detail);
  return bar !== undefined;
}

export function grant(turn: Turn): void {
  const { task, spec, index, moves, context } = turn;
  const target = targetOf(turn);
  if (!context.isValid(target.capability)) {
    // HP9. It may only await trust, which the evaluator can tell. The deadline bounds a Registry that keeps changing.
    if (!awaitsPerson(turn)) arm(turn, "trust");
    evaluateAgain(turn);
    return;
  }
  if (barred(turn)) return;

  task.slot = !spec.slotless;
  if (task.wanted.length > 0) task.held = task.wanted;
  const move: Move = { type: "grant", task: index, slot: task.slot };
  if (task.held.length > 0) move.amounts = [...task.held];
  moves.push(move);
  clearGate(task); // X3: the approvals are used up.

  const first = task.state === "AWAITING_DEPENDENCY";
  if (first) enter(turn, "READY");
  if (!first || !isInternal(spec, target)) enter(turn, "DISPATCHING");
  enter(turn, "IN_PROGRESS");
  task.attempt += 1;
  task.cause = null;
  send(turn, "call");
}

export function refuse(turn: Turn, cause: Cause, detail?: string): void {
  const { task } = turn;
  stopWaiting(turn);
  releaseTotals(turn);
  clearGate(task);
  task.args = null;
  if (task.state === "AWAITING_DEPENDENCY") {
    if (cause === "invalid" && hasFallback(turn)) aimAtFallback(turn);
    else end(turn, "CANCELED", cause, detail);
    return;
  }
  enter(turn, "FAILED", { cause, ...(detail !== undefined && { detail }) });
  // A person's no, or silence, is about the step and not about one entity.
  if (cause !== "denied" && cause !== "expired" && hasFallback(turn)) fallBack(turn);
  else end(turn, "ERROR", cause, detail);
}

export const hasFallback = ({ task, spec }: Turn): boolean => !task.committed && task.target + 1 < spec.targets.length;

export function fallBack(turn: Turn): void {
  enter(turn, "FALLBACK_SELECTED");
  aimAtFallback(turn);
}

function aimAtFallback(turn: Turn): void {
  const { task } = turn;
  task.target += 1;
  task.retries = 0;
  turn.moves.push({ type: "aim", task: turn.index, target: task.target });
  arm(turn, null);
  evaluate(turn);
}
