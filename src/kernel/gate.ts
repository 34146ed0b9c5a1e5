// The gate: a place, arguments, policy, a valid entity, the ledger of effects, approvals, totals, and last a slot.
// It ends in a grant, an adoption or a refusal.
import type { Amount, Evaluation } from "../plan/types.ts";
import { askApproval, lackingApproval } from "./approvals.ts";
import { send } from "./exchange.ts";
import { continueSeries, startParts } from "./parts.ts";
import {
  arm,
  ask,
  clearGate,
  end,
  enter,
  gateWaits,
  hasParts,
  isInternal,
  none,
  releaseTotals,
  stopWaiting,
  type TaskUpdate,
  targetOf,
} from "./task.ts";
import type { Cause, Command, LedgerAnswer, Move } from "./vocabulary.ts";

type Ready = Extract<Evaluation, { kind: "ready" }>;

export function evaluate(update: TaskUpdate): void {
  if (!update.context.hasPlace()) {
    update.task.stage = "place";
    armGate(update, null); // Whatever is at work has a deadline of its own.
    return;
  }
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

const hasWaited = ({ task }: TaskUpdate): boolean => gateWaits.includes(task.timer);

/** The deadline of a wait at the gate stays armed until the gate is passed. */
function armGate(update: TaskUpdate, timer: "gate" | null = "gate"): void {
  if (!hasWaited(update)) arm(update, timer);
}

export function judge(update: TaskUpdate, evaluation: Evaluation): void {
  const { task, spec, context } = update;
  const first = task.state === "AWAITING_DEPENDENCY";
  const target = targetOf(update);
  if (task.state === "IN_PROGRESS") continueSeries(update, evaluation);
  else if (evaluation.kind === "skip" && first) end(update, "CANCELED", "condition");
  else if (evaluation.kind === "adopted") adopt(update, evaluation.effect);
  else if (hasParts(spec) && evaluation.kind === "items") startParts(update, evaluation.count);
  else if (hasParts(spec)) refuse(update, "error");
  else if (evaluation.kind === "untrusted" && !hasFallback(update)) ask(update, "trust");
  else if (evaluation.kind === "untrusted" || !context.isValid(target.capability)) refuse(update, "invalid");
  else if (evaluation.kind === "ready") consider(update, evaluation);
  else refuse(update, evaluation.kind === "refused" ? "refused" : "error");
}

function noteArguments({ task }: TaskUpdate, { args, approvals }: Ready): void {
  if (task.args !== args) clearGate(task); // X3: an approval is for those exact arguments.
  task.args = args;
  task.required = approvals.length > 0 ? approvals : none;
}

/** Asks for its approvals while its parents are still at work, so that a person sees a plan's writes together. */
export function foresee(update: TaskUpdate, ready: Ready): void {
  noteArguments(update, ready);
  askApproval(update);
}

function consider(update: TaskUpdate, ready: Ready): void {
  const { task, context } = update;
  noteArguments(update, ready);
  // An attempt that may have run still holds its share, and the next one is the same action.
  task.wanted = task.held.length > 0 ? none : ready.amounts;
  if (!ready.ledger) proceed(update, false);
  // What is adopted takes no share, so a full total is held against it only once the ledger has answered.
  else if (refuseIfForbidden(update, none)) return;
  else if (lackingApproval(update) === undefined && !context.refusal(targetOf(update), task.wanted))
    reserve(update, true);
  else {
    task.stage = "lookup";
    update.commands.push({ type: "reserve", task: update.index, amounts: [], ledger: "look" });
    armGate(update);
  }
}

function proceed(update: TaskUpdate, claims: boolean): void {
  // Nobody is asked to approve what would be refused anyway.
  if (refuseIfForbidden(update, update.task.wanted) || askApproval(update)) return;
  if (claims || update.task.wanted.some(isDaily)) reserve(update, claims);
  else seekSlot(update);
}

export function approve(update: TaskUpdate): void {
  const { task } = update;
  stopWaiting(update);
  task.approvals = [...task.approvals, task.asking as string];
  task.asking = null;
  // Hours may have passed, so the Registry, the rules and the ledger are consulted again.
  if (update.context.parents === "completed") evaluate(update);
  else if (!askApproval(update)) task.stage = "parents";
}

const isDaily = (amount: Amount): boolean => amount.per === "day";

function reserve(update: TaskUpdate, claims: boolean): void {
  const { task } = update;
  task.stage = "reservation";
  task.reserved = true;
  const command: Command = { type: "reserve", task: update.index, amounts: task.wanted.filter(isDaily) };
  if (claims) command.ledger = "claim";
  if (claims && task.earlier !== null) command.despite = task.earlier;
  update.commands.push(command);
  armGate(update);
}

/** The store's word on a look or a reservation. With no `answer`, nothing stands in the call's way. */
export function hearLedger(update: TaskUpdate, answer: LedgerAnswer | undefined): void {
  const { task } = update;
  const looked = task.stage === "lookup";
  if (answer === undefined && !looked) {
    seekSlot(update);
    return;
  }
  releaseTotals(update);
  if (answer === undefined) {
    if (!task.approvals.includes("repeat")) task.earlier = null;
    proceed(update, true);
  } else if (answer.is === "repeat") {
    // A yes to a repeat is about one earlier effect, and not about one that came after the question.
    if (!looked || answer.earlier !== task.earlier) task.approvals = task.approvals.filter((id) => id !== "repeat");
    task.earlier = answer.earlier;
    proceed(update, true);
  } else if (answer.is === "adopt") adopt(update, "done");
  else if (answer.is === "taken") refuse(update, "once");
  else if (answer.is === "needless") end(update, "CANCELED", "condition");
  else ask(update, answer.is === "busy" ? "key" : "earlier");
}

function seekSlot(update: TaskUpdate): void {
  if (update.spec.slotless) {
    grant(update);
    return;
  }
  update.task.stage = "slot";
  armGate(update, null); // Each holder of a slot has a deadline of its own.
}

function refuseIfForbidden(update: TaskUpdate, amounts: readonly Amount[]): boolean {
  const refusal = update.context.refusal(targetOf(update), amounts);
  if (refusal) refuse(update, refusal.cause, refusal.detail);
  return refusal !== undefined;
}

export function grant(update: TaskUpdate): void {
  const { task, spec, index, moves, context } = update;
  const target = targetOf(update);
  if (!context.isValid(target.capability)) {
    // HP9. It may only await trust, which the evaluator can tell. The deadline bounds a Registry that keeps changing.
    if (!hasWaited(update)) arm(update, "trust");
    evaluateAgain(update);
    return;
  }
  if (refuseIfForbidden(update, task.wanted)) return;

  task.slot = !spec.slotless;
  if (task.wanted.length > 0) task.held = task.wanted;
  const move: Move = { type: "grant", task: index, slot: task.slot };
  if (task.held.length > 0) move.amounts = [...task.held];
  moves.push(move);
  clearGate(task); // X3: the approvals are used up.
  enterProgress(update);
  task.attempt += 1;
  task.cause = null;
  if (target.waits) {
    moves.push({ type: "invoke", task: index, attempt: task.attempt });
    ask(update, target.waits);
  } else send(update, "call");
}

function enterProgress(update: TaskUpdate): void {
  const first = update.task.state === "AWAITING_DEPENDENCY";
  if (first) enter(update, "READY");
  if (!first || !isInternal(update.spec, targetOf(update))) enter(update, "DISPATCHING");
  enter(update, "IN_PROGRESS");
}

/** It completes with another run's result. Nothing is sent. */
export function adopt(update: TaskUpdate, effect: "none" | "done"): void {
  stopWaiting(update);
  update.moves.push({ type: "adopt", task: update.index });
  enterProgress(update);
  update.task.effect = effect;
  end(update, "COMPLETED");
}

/** A person's no or silence, and the ledger's word, are about the step. Neither another entity nor plan may get round them. */
export const finalRefusals: readonly (Cause | null)[] = ["denied", "expired", "once", "key"];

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
  if (!finalRefusals.includes(cause) && hasFallback(update)) fallBack(update);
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
