// Control flow carries origins: what a model decided at one step, it decided for every step below it.
import { steeredBy, steerersOf, unionOf } from "../plan/origins.ts";
import type { Origin } from "../plan/types.ts";
import type { TaskRecord } from "./record.ts";

const neededBy = ({ spec, plan }: TaskRecord): TaskRecord[] =>
  spec.needs.flatMap((at) => plan.steps.get(plan.specs[at]?.id ?? "") ?? []);

/** The steps whose results it may have read: those that it needs or follows, and the step that it is a part of. */
export function parentsOf(task: TaskRecord): TaskRecord[] {
  const { spec, plan, item } = task;
  const after = spec.after.flatMap((at) => plan.steps.get(plan.specs[at]?.id ?? "") ?? []);
  return [...neededBy(task), ...after, ...(item ? [item.of] : [])];
}

/** The sources that decided whether a step completed. A test of its result is an `if` by another name. */
function decidersOfEnd({ gate, step, items }: TaskRecord): Origin[] {
  const steering = gate?.steering;
  const own = !steering ? [] : step.expect === undefined ? steering.decidedBy : steerersOf(steering.carries);
  return items ? unionOf([own, ...items.map(decidersOfEnd)]) : own;
}

/** The marks of whatever decided that a sub-task is reached. */
export function marksAbove(task: TaskRecord): Origin[] {
  const sources: Origin[][] = [task.item?.of.gate?.steering?.decidedBy ?? []];
  const above = new Set(neededBy(task));
  for (const parent of above) {
    sources.push(decidersOfEnd(parent));
    // One that came to the gate was judged with all that is above it.
    if (!parent.gate && !parent.items) for (const next of neededBy(parent)) above.add(next);
  }
  return unionOf(sources).map(steeredBy);
}

/** The marks on whatever a later step reads of this one, be it only its state. */
export function marksCarriedBy(task: TaskRecord): Origin[] {
  const own = task.gate || task.items ? (task.gate?.steering?.carries ?? []) : marksAbove(task);
  return task.items ? unionOf([own, ...task.items.map(marksCarriedBy)]) : own;
}
