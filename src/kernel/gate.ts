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
  type TaskUpdate,
  targetOf,
} from "./task.ts";
import type { Cause, Move } from "./vocabulary.ts";

export function evaluate(update: TaskUpdate): void {
  update.task.stage = "evaluation";
  update.commands.push({ type: "evaluate", task: update.index, target: update.task.target });
  armGate(update);
}

/** Takes back what the gate has given, but for approvals, and starts it again. */
export function evaluateAgain(update: TaskUpdate): void {
  stopWaiting(update);
  releaseTotals(update);
  update.task.wanted = none;
  evaluate(update);
}

const awaitsPerson = ({ task }: TaskUpdate): boolean => task.timer === "approval" || task.timer === "trust";

/** The deadline of a wait for a person stays armed until the gate is passed. */
function armGate(update: TaskUpdate, timer: "gate" | null = "gate"): void {
  if (!awaitsPerson(update)) arm(update, timer);
}

export function judge(update: TaskUpdate, evaluation: Evaluation): void {
  const { task, spec, context } = update;
  const first = task.state === "AWAITING_DEPENDENCY";
  const target = targetOf(update);
  if (evaluation.kind === "skip" && first) end(update, "CANCELED", "condition");
  else if (spec.each && evaluation.kind === "items") expand(update, evaluation.count);
  else if (spec.each) refuse(update, "error");
  else if (evaluation.kind === "untrusted" && !hasFallback(update)) ask(update, "trust");
  else if (evaluation.kind === "untrusted" || !context.isValid(target.capability)) refuse(update, "invalid");
  else if (evaluation.kind === "ready") seekApproval(update, evaluation);
  else refuse(update, evaluation.kind === "refused" ? "refused" : "error");
}

function expand(update: TaskUpdate, count: number): void {
  const { task, index, moves } = update;
  moves.push({ type: "grant", task: index, slot: false });
  enter(update, "READY");
  enter(update, "IN_PROGRESS");
  task.attempt = 1;
  task.stage = "items";
  task.itemsLeft = count;
  moves.push({ type: "invoke", task: index, attempt: 1 });
  addItems(update);
}

/** A long list is added over several events, so that none of them holds the thread. */
export function addItems(update: TaskUpdate): void {
  const { task, index, context } = update;
  const count = Math.min(task.itemsLeft, context.settings.itemsPerEventMax ?? 1000);
  task.items += count;
  task.itemsLeft -= count;
  update.moves.push({ type: "expand", task: index, count });
  if (task.itemsLeft > 0) requestItems(update);
  else arm(update, null);
}

export function requestItems(update: TaskUpdate): void {
  update.commands.push({ type: "expand", task: update.index });
  arm(update, "gate");
}

function seekApproval(update: TaskUpdate, ready: Extract<Evaluation, { kind: "ready" }>): void {
  const { task, context } = update;
  const target = targetOf(update);
  if (task.args !== ready.args) task.approvals = none; // X3: an approval is for those exact arguments.
  task.args = ready.args;
  // An attempt that may have run still holds its share, and the next one is the same action.
  task.wanted = task.held.length > 0 ? none : ready.amounts;
  if (refuseIfForbidden(update)) return; // Nobody is asked to approve what would be refused anyway.

  const needed = context.isRepeat(target.capability) ? [...ready.approvals, "repeat"] : ready.approvals;
  task.asking = needed.find((id) => !task.approvals.includes(id)) ?? null;
  if (task.asking !== null) ask(update, "approval", task.asking);
  else if (task.wanted.some(isDaily)) reserve(update);
  else seekSlot(update);
}

export function approve(update: TaskUpdate): void {
  const { task } = update;
  stopWaiting(update);
  task.approvals = [...task.approvals, task.asking as string];
  task.asking = null;
  // Hours may have passed, so the Registry and the rules are consulted again.
  evaluate(update);
}

const isDaily = (amount: Amount): boolean => amount.per === "day";

function reserve(update: TaskUpdate): void {
  update.task.stage = "reservation";
  update.task.reserved = true;
  update.commands.push({ type: "reserve", task: update.index, amounts: update.task.wanted.filter(isDaily) });
  armGate(update);
}

export function seekSlot(update: TaskUpdate): void {
  if (update.spec.slotless) {
    grant(update);
    return;
  }
  update.task.stage = "slot";
  armGate(update, null); // Each holder of a slot has a deadline of its own.
}

function refuseIfForbidden(update: TaskUpdate): boolean {
  const refusal = update.context.refusal(targetOf(update), update.task.wanted);
  if (refusal) refuse(update, refusal.cause, refusal.detail);
  return refusal !== undefined;
}

export function grant(update: TaskUpdate): void {
  const { task, spec, index, moves, context } = update;
  const target = targetOf(update);
  if (!context.isValid(target.capability)) {
    // HP9. It may only await trust, which the evaluator can tell. The deadline bounds a Registry that keeps changing.
    if (!awaitsPerson(update)) arm(update, "trust");
    evaluateAgain(update);
    return;
  }
  if (refuseIfForbidden(update)) return;

  task.slot = !spec.slotless;
  if (task.wanted.length > 0) task.held = task.wanted;
  const move: Move = { type: "grant", task: index, slot: task.slot };
  if (task.held.length > 0) move.amounts = [...task.held];
  moves.push(move);
  clearGate(task); // X3: the approvals are used up.

  const first = task.state === "AWAITING_DEPENDENCY";
  if (first) enter(update, "READY");
  if (!first || !isInternal(spec, target)) enter(update, "DISPATCHING");
  enter(update, "IN_PROGRESS");
  task.attempt += 1;
  task.cause = null;
  send(update, "call");
}

export function refuse(update: TaskUpdate, cause: Cause, detail?: string): void {
  const { task } = update;
  stopWaiting(update);
  releaseTotals(update);
  clearGate(task);
  task.args = null;
  if (task.state === "AWAITING_DEPENDENCY") {
    if (cause === "invalid" && hasFallback(update)) selectNextTarget(update);
    else end(update, "CANCELED", cause, detail);
    return;
  }
  enter(update, "FAILED", { cause, ...(detail !== undefined && { detail }) });
  // A person's no, or silence, is about the step and not about one entity.
  if (cause !== "denied" && cause !== "expired" && hasFallback(update)) fallBack(update);
  else end(update, "ERROR", cause, detail);
}

export const hasFallback = ({ task, spec }: TaskUpdate): boolean =>
  !task.committed && task.target + 1 < spec.targets.length;

export function fallBack(update: TaskUpdate): void {
  enter(update, "FALLBACK_SELECTED");
  selectNextTarget(update);
}

function selectNextTarget(update: TaskUpdate): void {
  const { task } = update;
  task.target += 1;
  task.retries = 0;
  update.moves.push({ type: "aim", task: update.index, target: task.target });
  arm(update, null);
  evaluate(update);
}
