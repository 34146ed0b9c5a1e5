// Sub-tasks that call nothing themselves, and add others to the DAG: the items of an `each`, the steps of a body, or
// the reads of a series. Each ends after its parts.
import type { Evaluation } from "../plan/types.ts";
import { arm, ask, end, enter, giveUp, stopWaiting, type TaskUpdate } from "./task.ts";
import type { Cause, TaskSpec } from "./vocabulary.ts";

export const isGroup = (spec: TaskSpec): spec is TaskSpec & { body: TaskSpec[] } =>
  spec.body !== undefined && !spec.each;

export const isSeries = (spec: TaskSpec): spec is TaskSpec & Required<Pick<TaskSpec, "series">> =>
  spec.series !== undefined && !spec.each;

/** The spec of a sub-task's part at this position. */
export function partSpec(spec: TaskSpec, position: number): TaskSpec {
  if (isGroup(spec)) {
    const step = spec.body[position] as TaskSpec;
    return { ...step, id: `${spec.id}/${step.id}` };
  }
  const { each, concurrency: _, ...item } = { ...spec, id: `${spec.id}[${position}]`, needs: [], after: [] };
  if (each) return item;
  // A read that fails always fails its series: a part is never passed off as the whole.
  const { series: _series, optional: _optional, ...read } = item;
  return read;
}

/** `count` is the length of an `each` step's list. */
export function startParts(update: TaskUpdate, count: number): void {
  const { task, spec, index, moves } = update;
  moves.push({ type: "grant", task: index, slot: false });
  enter(update, "READY");
  enter(update, "IN_PROGRESS");
  task.attempt = 1;
  task.itemsLeft = spec.each ? count : (spec.body?.length ?? 1);
  moves.push({ type: "invoke", task: index, attempt: 1 });
  addParts(update);
}

/** A long list is added over several events, so that none of them holds the thread. */
export function addParts(update: TaskUpdate): void {
  const { task, spec, index, context } = update;
  const count = spec.each ? Math.min(task.itemsLeft, context.settings.itemsPerEventMax ?? 1000) : task.itemsLeft;
  task.stage = "items";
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

/** The evaluator has seen the latest read of a series, and says whether it takes another. */
export function continueSeries(update: TaskUpdate, evaluation: Evaluation): void {
  const { max, paced } = update.spec.series as NonNullable<TaskSpec["series"]>;
  if (evaluation.kind !== "items") endParts(update, "error");
  else if (evaluation.count === 0) endParts(update, null);
  else if (update.task.items >= max) endParts(update, "max");
  else if (paced) ask(update, "timer");
  else addRead(update);
}

export function addRead(update: TaskUpdate): void {
  stopWaiting(update);
  update.task.itemsLeft = 1;
  addParts(update);
}

/** None of its parts is still going. `shortfall` is why it did not complete. */
export function endParts(update: TaskUpdate, shortfall: Cause | null): void {
  stopWaiting(update);
  update.moves.push({ type: "result", task: update.index, reply: shortfall === null ? "ok" : "reported" });
  if (shortfall === null) end(update, "COMPLETED");
  else if (update.context.canceled) end(update, "CANCELED", "canceled");
  else giveUp(update, shortfall);
}
