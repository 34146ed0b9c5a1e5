// The part of a response that no model words: what was done, what was not, and what is unknown.

import { runtimeLimits } from "../limits/run.ts";
import { stepNameOf } from "../plan/blocks.ts";
import { missedWrites } from "./missed.ts";
import { fellShort, labelledIdOf, labelsOf, toldWithin } from "./parts.ts";
import { type PlanRecord, type RunRecord, type TaskRecord, targetOf } from "./record.ts";
import { completedLine } from "./response.ts";
import { writesToUndo } from "./undo.ts";
import { nameOf, problemsOfRequest, reasonOf, sharedReasonOf } from "./view.ts";

const headlines = { failed: "Failed.", canceled: "Canceled.", declined: "Declined." };

/** Flattened, so that a peer's words cannot pass for a line of this list. */
function oneLine(text: string): string {
  const flat = text.replace(/\s+/g, " ").trim();
  return flat.length > runtimeLimits.reasonChars ? `${flat.slice(0, runtimeLimits.reasonChars)}…` : flat;
}

function section(record: RunRecord, title: string, groups: TaskRecord[][], listedMax: number): string[] {
  if (groups.length === 0) return [];
  const lines = groups.slice(0, listedMax).map((tasks) => lineOn(record, tasks));
  const more = groups.slice(listedMax).reduce((sum, tasks) => sum + tasks.length, 0);
  return [`${title}:`, ...lines, ...(more > 0 ? [`- and ${more} more`] : [])];
}

/** One sub-task, or several that come of one step and ended alike. */
function lineOn(record: RunRecord, tasks: TaskRecord[]): string {
  const first = tasks[0] as TaskRecord;
  const { playbook } = first.step;
  const call = oneLine(playbook === undefined ? targetOf(first).capability : `playbook ${playbook}`);
  const reason = tasks.length > 1 ? sharedReasonOf(first) : reasonOf(first);
  const why = reason ? `: ${oneLine(reason)}` : "";
  if (tasks.length === 1) return `- ${nameOf(record, first, labelledIdOf(first))} (${call})${why}`;
  const named = tasks.slice(0, runtimeLimits.itemsNamed).map((task) => labelsOf(task).join(" / "));
  const items = named.join(", ") + (tasks.length > named.length ? ` and ${tasks.length - named.length} more` : "");
  return `- ${nameOf(record, first, stepNameOf(first.spec.id))} (${call}), ${tasks.length} items [${items}]${why}`;
}

const apart = (tasks: TaskRecord[]): TaskRecord[][] => tasks.map((task) => [task]);

function folded(record: RunRecord, tasks: TaskRecord[]): TaskRecord[][] {
  const groups = new Map<string, TaskRecord[]>();
  for (const task of tasks) {
    const key = `${nameOf(record, task, stepNameOf(task.spec.id))} ${task.target} ${sharedReasonOf(task)}`;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(task);
  }
  return [...groups.values()];
}

const isWrite = (task: TaskRecord): boolean => targetOf(task).effect !== "read";

const writesFirst = (a: TaskRecord, b: TaskRecord): number => Number(isWrite(b)) - Number(isWrite(a));

const toldTasks = (plans: readonly PlanRecord[]): TaskRecord[] =>
  plans.flatMap(({ steps }) => [...steps.values()].flatMap((step) => [...toldWithin(step)]));

const toUndo = (record: RunRecord): TaskRecord[][] =>
  record.undoneBy === undefined ? [] : folded(record, writesToUndo(record));

export function summarize(record: RunRecord): string {
  const { status, start, plans } = record;
  const causes = problemsOfRequest(record).map(({ cause }) => oneLine(cause));
  const { left, replaced } = missedWrites(record);
  const verdict = status === "completed" ? completedLine(record, left) : status && headlines[status];
  const headline = [...(verdict ? [verdict] : []), ...causes.slice(0, runtimeLimits.stepsListed)].join(" ");
  if (plans.length === 0) {
    if (status !== "completed" || !start.settings.dryRun || !record.proposal)
      return `${headline} Nothing was sent.`.trim();
    const more = record.proposal.look ? " The model would plan the rest once it had seen these results." : "";
    return `The plan passed its checks. This was a dry run, so nothing was sent.${more}`;
  }
  // Of a replaced plan, only what left a mark, or a write that is still to be made, matters.
  const missed = new Set(left);
  const tasks = toldTasks(plans).filter(
    (task) => task.plan === plans.at(-1) || task.effect !== "none" || missed.has(task),
  );
  const unknown = tasks.filter(({ effect }) => effect === "unknown");
  const known = tasks.filter(({ effect }) => effect !== "unknown");
  const done = known.filter(({ state, settled }) => state === "COMPLETED" || settled === "done");
  const unusable = known.filter(({ state, effect, settled }) => state !== "COMPLETED" && effect === "done" && !settled);
  const undone = known.filter(({ state, effect }) => state !== "COMPLETED" && effect === "none");
  const { stepsListed } = runtimeLimits;
  // Writes come before reads. When a list must be cut, failures come before what they caused to be skipped.
  done.sort(writesFirst);
  const failures = folded(record, undone.sort(writesFirst));
  const isFailure = ([task]: TaskRecord[]): number => Number(task !== undefined && fellShort(task));
  if (failures.length > stepsListed) failures.sort((a, b) => isFailure(b) - isFailure(a));
  return [
    ...(headline ? [headline] : []),
    ...section(record, "Done", done.length > stepsListed ? folded(record, done) : apart(done), stepsListed),
    ...section(record, "Happened, but its result was rejected", folded(record, unusable), stepsListed),
    ...section(record, "Not done", failures, stepsListed),
    ...section(record, "Replaced by a later call with other arguments", folded(record, replaced), stepsListed),
    ...section(record, `Handed to run ${record.undoneBy} to be undone`, toUndo(record), stepsListed),
    ...section(record, "Unknown", apart(unknown), Number.POSITIVE_INFINITY),
  ].join("\n");
}
