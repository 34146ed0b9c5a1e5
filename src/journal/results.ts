// What earlier steps give to the expressions of later ones, to people, and to the planner.

import { type Json, textOf } from "../common/json.ts";
import type { TaskEffect } from "../kernel/vocabulary.ts";
import { unionOf } from "../plan/origins.ts";
import type { StepResult } from "../plan/types.ts";
import type { Large, Result } from "./entry.ts";
import { marksCarriedBy } from "./flow.ts";
import { needsOf, shortIdOf } from "./parts.ts";
import type { RunRecord, TaskRecord } from "./record.ts";

/** Gives a fact with its large value filled in. If that is not at hand, it gives the fact as it is, `large` and all. */
export type Fill = <Fact extends { large?: Large }>(fact: Fact) => Fact;

export function effectOf({ parts, effect }: TaskRecord): TaskEffect {
  if (!parts) return effect;
  const effects = parts.map(effectOf);
  return effects.includes("unknown") ? "unknown" : effects.includes("done") ? "done" : "none";
}

/** The parts whose outputs make up that of a sub-task with no result of its own. */
const outputParts = ({ items, parts }: TaskRecord): TaskRecord[] => items ?? lastSteps(parts ?? []);

/** The results that make up a step's output. */
export const resultsOf = (task: TaskRecord): Result[] =>
  task.state !== "COMPLETED" ? [] : task.result ? [task.result] : outputParts(task).flatMap(resultsOf);

export function outputOf(task: TaskRecord, fill: Fill): Json {
  const { state, items, result } = task;
  if (state !== "COMPLETED") return null;
  if (result) return fill(result).output ?? null;
  return items ? items.map((item) => outputOf(item, fill)) : outputOfLast(outputParts(task), fill);
}

function textOfStep(task: TaskRecord, fill: Fill): string | null {
  const { state, parts, result } = task;
  if (state !== "COMPLETED") return null;
  if (parts && !result)
    return outputParts(task)
      .flatMap((part) => textOfStep(part, fill) ?? [])
      .join("\n");
  const { text, output } = result ? fill(result) : { text: "", output: null };
  return text ?? textOf(output ?? null);
}

/** A false `if` kept it from running: its own, or that of a step that it needs. */
export function isSkipped(task: TaskRecord): boolean {
  const seen = new Set([task]);
  for (const one of seen) {
    const { cause } = one;
    if (cause !== "condition" && cause !== "dependency") return false;
    const parents = cause === "dependency" ? needsOf(one) : [];
    for (const parent of parents) if (parent.state === "CANCELED" || parent.state === "ERROR") seen.add(parent);
  }
  return true;
}

/** An `each` step's output, in which a large item is asked for only when it is read. */
function listOf(items: readonly TaskRecord[], fill: Fill): Json[] {
  const isLarge = (item: TaskRecord): boolean => resultsOf(item).some(({ large }) => large);
  const list = items.map((item) => (isLarge(item) ? null : outputOf(item, fill)));
  items.forEach((item, at) => {
    if (isLarge(item)) Object.defineProperty(list, at, { get: () => outputOf(item, fill) });
  });
  return list;
}

export const httpOf = ({ state, result }: TaskRecord): Result["http"] =>
  state === "COMPLETED" ? result?.http : undefined;

/** Large values are asked for only when they are read. */
export function resultOf(task: TaskRecord, fill: Fill): StepResult {
  const { state, items } = task;
  const results = resultsOf(task);
  const list = items && !task.result && state === "COMPLETED" ? listOf(items, fill) : undefined;
  const hasLarge = results.some(({ large }) => large);
  let text: string | null | undefined;
  let origins: string[] | undefined;
  let pairs: Json[] | undefined;
  let pairOrigins: string[] | undefined;
  return {
    state,
    effect: effectOf(task),
    files: results.flatMap(({ files }) => files ?? []),
    http: httpOf(task),
    skipped: state === "CANCELED" && isSkipped(task),
    get origins() {
      // A large result of version 1 has its origins with it in the store.
      if (origins) return origins;
      const known = results.map((result) => (result.origins.length > 0 ? result : fill(result)));
      const all = [...new Set(known.flatMap((result) => result.origins).concat(marksCarriedBy(task)))];
      if (known.every((result) => result.origins.length > 0 || !result.large)) origins = all;
      return all;
    },
    get items() {
      const { list } = task.list ? fill(task.list) : {};
      pairs ??= list?.map(({ value: item }, at) => {
        const made = items?.[at];
        const pair = { item, state: made?.state ?? "CANCELED" };
        return Object.defineProperty(pair, "output", {
          enumerable: true,
          get: () => (made ? outputOf(made, fill) : null),
        });
      });
      return pairs;
    },
    get itemOrigins() {
      const { list } = task.list ? fill(task.list) : {};
      pairOrigins ??= list && unionOf([...list, ...(items ?? []).flatMap(resultsOf)].map(({ origins }) => origins));
      return pairOrigins;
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
function lastSteps(steps: readonly TaskRecord[]): TaskRecord[] {
  const done = steps.filter(({ state }) => state === "COMPLETED");
  const followed = new Set(done.flatMap(needsOf));
  return done.filter((step) => !followed.has(step));
}

function outputOfLast(steps: TaskRecord[], fill: Fill): Json {
  const outputs = steps.map((task): [string, Json] => [shortIdOf(task), outputOf(task, fill)]);
  return outputs.length > 1 ? Object.fromEntries(outputs) : (outputs[0]?.[1] ?? null);
}

/** The steps whose outputs stand for the run's. None if its plan has an `output` of its own. */
export function outputSteps({ plans, output, status }: RunRecord): TaskRecord[] {
  const plan = plans.at(-1);
  return output || !plan || status === "canceled" || plan.proposal.plan.output !== undefined
    ? []
    : lastSteps([...plan.steps.values()]);
}

/** O.aggregate in the paper: the plan's `output`, or else the outputs of its last steps. */
export function outputOfRun(record: RunRecord, fill: Fill): Json {
  if (record.status === "canceled") return null;
  if (record.output) return fill(record.output).value ?? null;
  return outputOfLast(outputSteps(record), fill);
}

/** The request, and the user's answers about it. */
export function wordsOf({ start, clarifications }: RunRecord): string {
  return [start.asked.request ?? "", ...clarifications.map(({ answer }) => textOf(answer))].join("\n");
}
