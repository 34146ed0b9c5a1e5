// A run's response. Where a model had a part in it, the host speaks first, and whatever is not the host's is quoted.

import type { Json } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { runtimeLimits } from "../limits/run.ts";
import { isGroup } from "../plan/blocks.ts";
import { missedWrites, writesOf } from "./missed.ts";
import type { RunRecord, TaskRecord } from "./record.ts";
import { countPlansToRetry } from "./retry.ts";

/** The calls themselves, without the steps that only hold others. */
const callsOf = ({ tasks }: RunRecord): TaskRecord[] =>
  tasks.filter(({ parts, step }) => !parts?.length && !isGroup(step));

function counted(tasks: readonly TaskRecord[]): string {
  const counts = new Map<string, number>();
  for (const capability of tasks.flatMap(writesOf)) counts.set(capability, (counts.get(capability) ?? 0) + 1);
  const names = [...counts].map(([call, count]) => (count > 1 ? `${call} (${count} times)` : call));
  const more = names.length - runtimeLimits.stepsListed;
  return [...names.slice(0, runtimeLimits.stepsListed), ...(more > 0 ? [`and ${more} more`] : [])]
    .join(", ")
    .replace(/\s+/g, " ");
}

/** What changed and what did not, from the journal alone. */
function changeLine(record: RunRecord): string {
  const calls = callsOf(record);
  const done = calls.filter(({ effect, attempts }) => effect === "done" && attempts > 0);
  const unknown = calls.filter(({ effect }) => effect === "unknown");
  const parts = [
    ...(done.length > 0 ? [`Changes were made by ${counted(done)}.`] : []),
    ...(unknown.length > 0 ? [`It is unknown whether ${counted(unknown)} took effect.`] : []),
  ];
  const { left } = missedWrites(record);
  return (parts.join(" ") || "Nothing was changed.") + (left.length > 0 ? ` Not done: ${counted(left)}.` : "");
}

/** Why each write that follows a failed plan is asked about as a repeat. */
export function whyRepeat({ tasks, plans }: RunRecord): string {
  const sent = tasks.filter((task) => task.plan !== plans.at(-1) && (task.attempts > 0 || task.effect === "done"));
  const done = sent.filter(({ effect }) => effect === "done");
  return done.length > 0
    ? `An earlier plan of this request failed, and ${counted(done)} has already made a change, so this could do the same thing twice.`
    : `In an earlier plan of this request, ${counted(sent)} reported a failure. If it did part of its work first, this could do that twice.`;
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

const resultHeading = ({ tasks }: RunRecord): string =>
  tasks.some((task) => task.state === "COMPLETED" && ["host/extract", "host/generate"].includes(task.step.call))
    ? "The result, in which a model had a part:"
    : "The result:";

/** It ends with the summary. */
export function responseOf(record: RunRecord, output: Json): string {
  const { wording, summary, status, start } = record;
  const text = status === "completed" && typeof output === "string" ? output.trim() : "";
  const isWritten = record.tokens === 0 || (start.settings.dryRun && status === "completed");
  const lead = wording
    ? [openingOf(record)(wording)]
    : isWritten
      ? [text]
      : [changeLine(record), text && quoted(resultHeading(record), text)];
  return [...lead, summary].filter(Boolean).join("\n\n");
}

const changedNothing = ({ tasks }: RunRecord): boolean => tasks.every(({ effect }) => effect === "none");

const notMade = (missed: readonly TaskRecord[]): string =>
  `A change that was planned was not made: ${counted(missed)}.`;

/**
 * How the summary of a completed run begins. A written plan's author has said what it can do without. Of a model's plan
 * that only read, the host cannot tell whether that was all that the user wanted.
 */
export function completedLine(record: RunRecord, missed: readonly TaskRecord[]): string {
  if (missed.length > 0 && (isModels(record) || changedNothing(record))) return notMade(missed);
  return isModels(record) && changedNothing(record) ? "" : "Completed.";
}

const unfinished = (cause: string, isRetried = true): Problem => ({
  code: "REQUEST_UNFINISHED",
  cause,
  remedy: isRetried
    ? '"hostproof retry" does what is left of the run.'
    : "Ask for that change alone, in a new request. A retry does not go back to its round.",
});

const isOptional = ({ step, owner }: TaskRecord): boolean => step.optional || (owner ? isOptional(owner) : false);

/**
 * Why a request is not done although its planner has stopped: a change that it planned was not made and no later round
 * took it up, or it stopped on a look that gave nothing but errors.
 */
export function leftUnfinished(record: RunRecord): Problem | undefined {
  const { plans, ending } = record;
  const last = plans.at(-1);
  if (!last || (ending !== "done" && ending !== undefined)) return undefined;
  // `optional` is then the model's word and not the user's, and cannot excuse every write.
  const isInVain = last.proposal.author === "model" && isModels(record) && changedNothing(record);
  // The last plan's required steps fail it as those of any plan do.
  const missed = missedWrites(record).left.filter((task) => (isOptional(task) ? isInVain : task.plan !== last));
  const isRetried = ({ plan }: TaskRecord): boolean => plan === plans[countPlansToRetry([record]) - 1];
  if (missed[0]) return unfinished(notMade(missed), isRetried(missed[0]));
  const steps = [...last.steps.values()];
  const isFruitless = steps.some(({ state }) => state === "ERROR") && !steps.some(({ state }) => state === "COMPLETED");
  return ending === "done" && isFruitless ? unfinished("No step of the last round completed.") : undefined;
}
