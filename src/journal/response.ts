// A run's response. Where a model had a part in it, the host speaks first, and whatever is not the host's is quoted.

import type { Json } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { runtimeLimits } from "../limits/run.ts";
import { isGroup } from "../plan/blocks.ts";
import { type RunRecord, type TaskRecord, targetOf } from "./record.ts";
import { isSkipped } from "./results.ts";

/** The calls themselves, without the steps that only hold others. */
const callsOf = ({ tasks }: RunRecord): TaskRecord[] =>
  tasks.filter(({ parts, step }) => !parts?.length && !isGroup(step));

function counted(tasks: readonly TaskRecord[]): string {
  const counts = new Map<string, number>();
  for (const { capability } of tasks.map(targetOf)) counts.set(capability, (counts.get(capability) ?? 0) + 1);
  const names = [...counts].map(([call, count]) => (count > 1 ? `${call} (${count} times)` : call));
  const more = names.length - runtimeLimits.stepsListed;
  return [...names.slice(0, runtimeLimits.stepsListed), ...(more > 0 ? [`and ${more} more`] : [])]
    .join(", ")
    .replace(/\s+/g, " ");
}

/** What changed, from the journal alone. */
function changeLine(record: RunRecord): string {
  const calls = callsOf(record);
  const done = calls.filter(({ effect, attempts }) => effect === "done" && attempts > 0);
  const unknown = calls.filter(({ effect }) => effect === "unknown");
  const parts = [
    ...(done.length > 0 ? [`Changes were made by ${counted(done)}.`] : []),
    ...(unknown.length > 0 ? [`It is unknown whether ${counted(unknown)} took effect.`] : []),
  ];
  return parts.join(" ") || "Nothing was changed.";
}

const quoted = (lead: string, text: string): string =>
  [
    lead,
    ...text
      .trim()
      .split(/\r\n|[\n\r\v\f\u0085\u2028\u2029]/)
      .map((line) => `> ${line}`.trimEnd()),
  ].join("\n");

/** How the response starts, given the model's words so far. */
export function openingOf(record: RunRecord): (wording: string) => string {
  const first = changeLine(record);
  return (wording) => `${first}\n\n${quoted("The model says:", wording)}`;
}

/** A model chose or wrote the plan, or was asked for one. */
const isModels = ({ proposal, tokens }: RunRecord): boolean => (proposal ? proposal.plannedBy === "model" : tokens > 0);

/** It ends with the summary. */
export function responseOf(record: RunRecord, output: Json): string {
  const { wording, summary, status, start } = record;
  const text = status === "completed" && typeof output === "string" ? output.trim() : "";
  const isWritten = record.tokens === 0 || (start.settings.dryRun && status === "completed");
  const lead = wording
    ? [openingOf(record)(wording)]
    : isWritten
      ? [text]
      : [changeLine(record), text && quoted("The result, in which a model had a part:", text)];
  return [...lead, summary].filter(Boolean).join("\n\n");
}

/** A model's plan ran and changed nothing. Whether that was all that the user wanted, the host cannot tell. */
export const onlyRead = (record: RunRecord): boolean =>
  record.status === "completed" && isModels(record) && record.tasks.every(({ effect }) => effect === "none");

const unfinished = (cause: string): Problem => ({
  code: "REQUEST_UNFINISHED",
  cause,
  remedy: '"hostproof retry" does what is left of the run.',
});

/**
 * Why a request is not done although its planner has stopped: a change that it planned was not made and no later round
 * made any, or it stopped on a look that gave nothing but errors.
 */
export function leftUnfinished(record: RunRecord): Problem | undefined {
  const { plans, ending } = record;
  const last = plans.at(-1);
  if (!last || (ending !== "done" && (ending !== undefined || plans.length === 1))) return undefined;
  const roundOf = ({ plan }: TaskRecord): number => plans.indexOf(plan);
  const writes = callsOf(record).filter((task) => targetOf(task).effect !== "read");
  const lastChange = writes.reduce((most, task) => (task.effect === "done" ? Math.max(most, roundOf(task)) : most), 0);
  const isMissed = (task: TaskRecord): boolean =>
    task.effect === "none" && task.state !== "COMPLETED" && !task.step.optional && !isSkipped(task);
  // The last plan's own failures are told as those of any plan.
  const missed = writes.filter((task) => task.plan !== last && roundOf(task) >= lastChange && isMissed(task));
  if (missed.length > 0) return unfinished(`A change that was planned was not made: ${counted(missed)}.`);
  const steps = [...last.steps.values()];
  const isFruitless = steps.some(({ state }) => state === "ERROR") && !steps.some(({ state }) => state === "COMPLETED");
  return ending === "done" && isFruitless ? unfinished("No step of the last round completed.") : undefined;
}
