// What earlier steps give to the expressions of later ones, and to the planner.

import type { TaskEffect } from "../kernel/vocabulary.ts";
import type { Turn } from "../plan/request.ts";
import type { StepResult } from "../plan/types.ts";
import { problemOf } from "./reasons.ts";
import type { PlanRecord, RunRecord, TaskRecord } from "./record.ts";

export function effectOf({ items, effect }: TaskRecord): TaskEffect {
  if (!items) return effect;
  if (items.some((item) => item.effect === "unknown")) return "unknown";
  return items.some((item) => item.effect === "done") ? "done" : "none";
}

/** Each item of a later `each` may read a whole list, so a finished one is put together once. */
const lists = new WeakMap<TaskRecord, StepResult>();

export function resultOf(task: TaskRecord): StepResult {
  const { state, items, result } = task;
  const known = lists.get(task);
  if (known) return known;
  const effect = effectOf(task);
  if (state !== "COMPLETED") return { state, effect, text: null, output: null, origins: [] };
  if (!items)
    return { state, effect, text: result?.text ?? "", output: result?.output ?? null, origins: result?.origins ?? [] };
  const results = items.map(resultOf);
  const list: StepResult = {
    state,
    effect,
    text: results.flatMap(({ text }) => text ?? []).join("\n"),
    output: results.map(({ output }) => output),
    origins: [...new Set(results.flatMap(({ origins }) => origins))],
  };
  lists.set(task, list);
  return list;
}

/** A plan as the planner may see it: states and codes, never an output or a peer's words. */
export function turnOf(name: string, record: RunRecord, plan: PlanRecord | undefined): Turn {
  const steps = [...(plan?.steps ?? [])].map(([id, task]) => {
    const code = problemOf(task.items?.find((item) => item.state === "ERROR") ?? task)?.code;
    return [id, { state: task.state, effect: effectOf(task), ...(code && { code }) }];
  });
  return { name, request: wordsOf(record), plan: plan?.proposal.plan, steps: Object.fromEntries(steps) };
}

/** The request, and the user's answers about it. */
export function wordsOf({ start, clarifications }: RunRecord): string {
  const answers = clarifications.map(({ answer }) => (typeof answer === "string" ? answer : JSON.stringify(answer)));
  return [start.asked.request ?? "", ...answers].join("\n");
}
