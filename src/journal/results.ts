// What earlier steps give to the expressions of later ones, to people, and to the planner.
import { type Json, textOf } from "../common/json.ts";
import type { TaskEffect } from "../kernel/vocabulary.ts";
import type { StepResult } from "../plan/types.ts";
import type { Large, Result } from "./entry.ts";
import { marksCarriedBy } from "./flow.ts";
import type { PlanRecord, RunRecord, TaskRecord } from "./record.ts";

/** Gives a fact with its large value filled in. If that is not at hand, it gives the fact as it is, `large` and all. */
export type Fill = <Fact extends { large?: Large }>(fact: Fact) => Fact;

export function effectOf({ items, effect }: TaskRecord): TaskEffect {
  if (!items) return effect;
  if (items.some((item) => item.effect === "unknown")) return "unknown";
  return items.some((item) => item.effect === "done") ? "done" : "none";
}

/** The results that make up a step's output. */
export const resultsOf = (task: TaskRecord): Result[] =>
  task.state !== "COMPLETED" ? [] : (task.items?.flatMap(resultsOf) ?? (task.result ? [task.result] : []));

export function outputOf({ state, items, result }: TaskRecord, fill: Fill): Json {
  if (state !== "COMPLETED") return null;
  return items ? items.map((item) => outputOf(item, fill)) : ((result && fill(result).output) ?? null);
}

function textOfStep({ state, items, result }: TaskRecord, fill: Fill): string | null {
  if (state !== "COMPLETED") return null;
  if (items) return items.flatMap((item) => textOfStep(item, fill) ?? []).join("\n");
  const { text, output } = result ? fill(result) : { text: "", output: null };
  return text ?? textOf(output ?? null);
}

/** A false `if` kept it from running: its own, or that of a step that it needs. */
export function isSkipped(task: TaskRecord): boolean {
  const seen = new Set([task]);
  for (const { cause, spec, plan } of seen) {
    if (cause !== "condition" && cause !== "dependency") return false;
    const parents = cause === "dependency" ? spec.needs.map((at) => plan.steps.get(plan.specs[at]?.id ?? "")) : [];
    for (const parent of parents) if (parent?.state === "CANCELED" || parent?.state === "ERROR") seen.add(parent);
  }
  return true;
}

/** An `each` step's output, in which a large item is asked for only when it is read. */
function listOf(items: readonly TaskRecord[], fill: Fill): Json[] {
  const list = items.map((item) => (item.result?.large ? null : outputOf(item, fill)));
  items.forEach((item, at) => {
    if (item.result?.large) Object.defineProperty(list, at, { get: () => outputOf(item, fill) });
  });
  return list;
}

/** Large values are asked for only when they are read. */
export function resultOf(task: TaskRecord, fill: Fill): StepResult {
  const { state, items } = task;
  const results = resultsOf(task);
  const list = items && state === "COMPLETED" ? listOf(items, fill) : undefined;
  const hasLarge = results.some(({ large }) => large);
  let text: string | null | undefined;
  let origins: string[] | undefined;
  return {
    state,
    effect: effectOf(task),
    files: results.flatMap(({ files }) => files ?? []),
    http: items ? undefined : results[0]?.http,
    skipped: state === "CANCELED" && isSkipped(task),
    get origins() {
      // A large result of version 1 has its origins with it in the store.
      if (origins) return origins;
      const known = results.map((result) => (result.origins.length > 0 ? result : fill(result)));
      const all = [...new Set(known.flatMap((result) => result.origins).concat(marksCarriedBy(task)))];
      if (known.every((result) => result.origins.length > 0 || !result.large)) origins = all;
      return all;
    },
    get output() {
      return list ?? outputOf(task, fill);
    },
    get text() {
      if (hasLarge || text === undefined) text = textOfStep(task, fill);
      return text;
    },
  };
}

/** The completed steps that nothing follows. Their outputs are that of a plan with no `output`. */
function lastSteps({ specs, steps }: PlanRecord): TaskRecord[] {
  const done = [...steps.values()].filter(({ state }) => state === "COMPLETED");
  const followed = new Set(done.flatMap(({ spec }) => spec.needs.map((position) => specs[position]?.id)));
  return done.filter(({ spec }) => !followed.has(spec.id));
}

/** The steps whose outputs stand for the run's. None if its plan has an `output` of its own. */
export function outputSteps({ plans, output, status }: RunRecord): TaskRecord[] {
  const plan = plans.at(-1);
  return output || !plan || status === "canceled" || plan.proposal.plan.output !== undefined ? [] : lastSteps(plan);
}

/** O.aggregate in the paper: the plan's `output`, or else the outputs of its last steps. */
export function outputOfRun(record: RunRecord, fill: Fill): Json {
  if (record.status === "canceled") return null;
  if (record.output) return fill(record.output).value ?? null;
  const outputs = outputSteps(record).map((task): [string, Json] => [task.spec.id, outputOf(task, fill)]);
  return outputs.length > 1 ? Object.fromEntries(outputs) : (outputs[0]?.[1] ?? null);
}

/** The request, and the user's answers about it. */
export function wordsOf({ start, clarifications }: RunRecord): string {
  return [start.asked.request ?? "", ...clarifications.map(({ answer }) => textOf(answer))].join("\n");
}
