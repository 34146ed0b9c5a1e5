// What a retry takes over from the runs before it: their plans, their ordering marks and their shares of totals.
import { addNumbers } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import { hasParts } from "../kernel/task.ts";
import type { KernelSettings } from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";
import { type PlanRecord, type RunRecord, type TaskRecord, targetOf } from "./record.ts";
import { isSkipped } from "./results.ts";

/** A retry is stored under this idempotency key, so the store itself lets a run have only one. */
export const retryKeyOf = (run: string): string => `retry:${run}`;

/** A run that is retried, and then each that it retried in turn. */
export type Lineage = readonly [RunRecord, ...RunRecord[]];

/** It made a plan that passed its checks, and sent nothing. */
export const isPlannedOnly = ({ start, status }: RunRecord): boolean =>
  start.settings.dryRun === true && status === "completed";

export const isWrite = (task: TaskRecord): boolean => !hasParts(task.spec) && targetOf(task).effect !== "read";

/**
 * How many of a run's plans its retry goes through: up to the one that has work left. That is the last, unless an
 * earlier round left a write unconfirmed, or missed one that no later round took up.
 */
function plansNeeded({ plans, tasks }: RunRecord): number {
  const writes = tasks.filter(isWrite);
  const open = writes.filter((task) => task.state !== "COMPLETED" && !task.step.optional && !isSkipped(task));
  const lastWriting = writes.at(-1)?.plan;
  const left = open.find(({ effect }) => effect !== "none") ?? open.find(({ plan }) => plan === lastWriting);
  return left ? plans.indexOf(left.plan) + 1 : plans.length;
}

/** A retry may have ended before it came to all the plans that it was given. */
export const countPlansToRetry = ([last]: Lineage): number => {
  const given = last.start.retryPlans ?? 0;
  return last.plans.length < given ? given : plansNeeded(last);
};

/** For each run of the lineage, its plans that a retry with `count` plans goes through again. */
export function sharedPlans(lineage: Lineage, count: number): PlanRecord[][] {
  let shared = count;
  return lineage.map(({ plans, start }) => {
    const own = plans.slice(0, shared);
    shared = Math.min(shared, start.retryPlans ?? 0);
    return own;
  });
}

/** The marks that a run's calls have left. */
export function marksOf({ tasks, start }: RunRecord): string[] {
  const marks = new Set(start.settings.carried?.marks);
  for (const task of tasks) {
    const { ordering } = targetOf(task);
    if (
      !ordering ||
      hasParts(task.spec) ||
      task.undone === "done" ||
      (task.attempts === 0 && task.adopted === undefined)
    )
      continue;
    for (const mark of ordering.whenInvoked) marks.add(mark);
    if (task.state === "COMPLETED") for (const mark of ordering.whenCompleted) marks.add(mark);
  }
  return [...marks];
}

/** Shares of daily totals are not among them: the store goes on counting those for the runs that took them. */
export function carriedFrom(lineage: Lineage): NonNullable<KernelSettings["carried"]> {
  const sums = new Map<string, Amount>();
  for (const task of lineage.flatMap(({ tasks }) => tasks)) {
    if (task.attempts === 0 || task.undone === "done" || (task.state !== "COMPLETED" && task.effect === "none"))
      continue;
    for (const share of task.amounts?.filter(({ per }) => per === "run") ?? [])
      sums.set(share.key, { ...share, amount: addNumbers(sums.get(share.key)?.amount ?? 0, share.amount) });
  }
  return { marks: marksOf(lineage[0]), amounts: [...sums.values()] };
}

const startingOver = /(?<!not |you )\b(try|ask|run it|run the (?:request|step|call)) again\b/gi;

/**
 * Whoever words a remedy does not know what else the run has done, and a journal keeps the remedies of earlier releases.
 * Once a write may have happened, starting over is the wrong advice.
 */
export function withRetryRemedies({ tasks }: RunRecord, problems: Problem[]): Problem[] {
  if (problems.length === 0 || tasks.every(({ effect }) => effect === "none")) return problems;
  const reworded = (words: string): string => (/^[A-Z]/.test(words) ? "Retry the run" : "retry the run");
  return problems.map((problem) => ({ ...problem, remedy: problem.remedy.replace(startingOver, reworded) }));
}
