// Sub-tasks within sub-tasks: the items of an `each`, the steps of a body or sub-plan, and the reads of a series.
import { isSeries } from "../kernel/parts.ts";
import type { TaskRecord } from "./record.ts";

const siblingsAt = ({ siblings }: TaskRecord, positions: number[]): TaskRecord[] =>
  positions.map((position) => siblings[position]).filter((sibling) => sibling !== undefined);

/** The steps that it needs. */
export const needsOf = (task: TaskRecord): TaskRecord[] => siblingsAt(task, task.spec.needs);

/** The steps that it only follows. */
export const afterOf = (task: TaskRecord): TaskRecord[] => siblingsAt(task, task.spec.after);

/** Its id in the block where it is written: `pay` for `settle[3]/pay`. */
export const shortIdOf = ({ spec: { id } }: TaskRecord): string => id.slice(id.lastIndexOf("/") + 1);

/** It did not complete, and not merely because of an `if` or another step. */
export const fellShort = ({ state, cause }: TaskRecord): boolean =>
  (state === "ERROR" || state === "CANCELED") && cause !== "condition" && cause !== "dependency";

/** The sub-task and all that lie within it. */
export function* allWithin(task: TaskRecord): Generator<TaskRecord> {
  yield task;
  for (const part of task.parts ?? []) yield* allWithin(part);
}

/** The sub-tasks by which a report tells of a step: the innermost, with a series as one. */
export function* toldWithin(task: TaskRecord): Generator<TaskRecord> {
  const { parts = [], spec, outputStep } = task;
  if (parts.length === 0 || isSeries(spec)) yield task;
  else for (const part of parts) yield* toldWithin(part);
  if (outputStep?.cause === "error") yield task;
}

const ownLabel = ({ item }: TaskRecord): string | undefined => item?.of.labels?.[item.index] || undefined;

/** The labels of the items that it lies within, outermost first. One with no label stands as its position. */
export function labelsOf(task: TaskRecord): string[] {
  const outer = task.owner ? labelsOf(task.owner) : [];
  return task.item?.of.spec.each ? [...outer, ownLabel(task) ?? String(task.item.index)] : outer;
}

/** What people call the item that it lies within, if the plan says. */
export function labelOf(task: TaskRecord): string | undefined {
  const label = [task.owner && labelOf(task.owner), ownLabel(task)].filter(Boolean).join(" / ");
  return label || undefined;
}

/** Its id with labels in place of positions: `settle[INV-7]/pay`. The label 7 is `#7`, as `[7]` names another item. */
export function labelledIdOf(task: TaskRecord): string {
  const { owner, item, spec } = task;
  if (!owner) return spec.id;
  if (!item) return `${labelledIdOf(owner)}/${shortIdOf(task)}`;
  return `${labelledIdOf(owner)}[${ownLabel(task)?.replace(/^\d+$/, "#$&") ?? item.index}]`;
}

/** The sub-task that a person means: by its id, or as a report names it, if that fits just one. */
export function taskNamed(
  tasks: readonly TaskRecord[],
  name: string,
  shown = (_: TaskRecord, id: string): string => id,
): TaskRecord | undefined {
  const byId = tasks.find((task) => shown(task, task.spec.id) === name);
  if (byId) return byId;
  const labelled = tasks.filter((task) => shown(task, labelledIdOf(task)) === name);
  return labelled.length === 1 ? labelled[0] : undefined;
}
