// Control flow carries origins: what a model decided at one step, it decided for every step below it.

import { hasParts } from "../kernel/task.ts";
import { isHostCall } from "../plan/host-steps.ts";
import { isWorded, steeredBy, steerersOf, unionOf } from "../plan/origins.ts";
import type { Origin } from "../plan/types.ts";
import { afterOf, allWithin, needsOf } from "./parts.ts";
import { type TaskRecord, targetOf } from "./record.ts";

/** The steps whose results it may have read: those that it needs or follows, and the step that it is a part of. */
export function parentsOf(task: TaskRecord): TaskRecord[] {
  return [...needsOf(task), ...afterOf(task), ...(task.owner ? [task.owner] : [])];
}

/**
 * The sources that decided whether a step completed. An extraction fails if its model finds nothing, and a call may fail
 * on any value that a model chose, so to need such a step is an `if` by another name. Free text decides nothing until
 * something tests it.
 */
function decidersOfEnd({ gate, step, parts }: TaskRecord): Origin[] {
  const marks = gate?.steering?.carries ?? [];
  const isTested = (step.expect ?? step.until) !== undefined;
  const own = steerersOf(isTested ? marks : marks.filter((mark) => !isWorded(mark)));
  return parts ? unionOf([own, ...parts.map(decidersOfEnd)]) : own;
}

/** The marks of whatever decided that a sub-task is reached. */
export function marksAbove(task: TaskRecord): Origin[] {
  const sources: Origin[][] = [task.owner?.gate?.steering?.decidedBy ?? []];
  const above = new Set(needsOf(task));
  for (const parent of above) {
    sources.push(decidersOfEnd(parent));
    // One that came to the gate was judged with all that is above it.
    if (parent.gate || parent.parts) continue;
    for (const next of needsOf(parent)) above.add(next);
  }
  return unionOf(sources).map(steeredBy);
}

/** The marks on whatever a later step reads of this one, be it only its state. */
export function marksCarriedBy(task: TaskRecord): Origin[] {
  const own = task.gate || task.parts ? (task.gate?.steering?.carries ?? []) : marksAbove(task);
  return task.parts ? unionOf([own, ...task.parts.map(marksCarriedBy)]) : own;
}

/** The capabilities that a step called, and the origins of what they returned. */
export const sourcesOfStep = (step: TaskRecord): Origin[] =>
  [...allWithin(step)].flatMap((task) => {
    const call = task.attempts > 0 && !hasParts(task.spec) ? [targetOf(task).capability] : [];
    return [...call.filter((id) => !isHostCall(id)), ...(task.result?.origins ?? [])];
  });
