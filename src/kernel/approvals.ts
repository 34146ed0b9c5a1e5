// Which yes a call still lacks. A rule's approval is always its own. Of the host's own reasons to ask a person, one wait
// carries the strongest, and a yes to it settles the weaker ones.
import { ask, type TaskUpdate, targetOf } from "./task.ts";

const strongestFirst = ["repeat", "steered", "model"];

export function lackingApproval(update: TaskUpdate): string | undefined {
  const { required, approvals, earlier } = update.task;
  const isRepeat = earlier !== null || update.context.isRepeat(targetOf(update));
  for (const reason of strongestFirst) {
    if (approvals.includes(reason)) break;
    if (reason === "repeat" ? isRepeat : required.includes(reason)) return reason; // X10, X12
  }
  return required.find((id) => !strongestFirst.includes(id) && !approvals.includes(id));
}

/** False if it has every approval that it needs. */
export function askApproval(update: TaskUpdate): boolean {
  const approval = lackingApproval(update);
  if (approval === undefined) return false;
  update.task.asking = approval;
  ask(update, "approval", approval);
  return true;
}
