// The part of a response that no model words: what was done, what was not, and what is unknown.
import { runtimeLimits } from "../limits/run.ts";
import { type PlanRecord, type RunRecord, type TaskRecord, targetOf } from "./record.ts";
import { onlyRead } from "./response.ts";
import { nameOf, problemsOfRequest, reasonOf } from "./view.ts";

const headlines = { completed: "Completed.", failed: "Failed.", canceled: "Canceled.", declined: "Declined." };

/** Flattened, so that a peer's words cannot pass for a line of this list. */
function oneLine(text: string): string {
  const flat = text.replace(/\s+/g, " ").trim();
  return flat.length > runtimeLimits.reasonChars ? `${flat.slice(0, runtimeLimits.reasonChars)}…` : flat;
}

function section(record: RunRecord, title: string, tasks: TaskRecord[], listedMax: number): string[] {
  if (tasks.length === 0) return [];
  const lines = tasks.slice(0, listedMax).map((task) => {
    const reason = reasonOf(task);
    return `- ${nameOf(record, task)} (${oneLine(targetOf(task).capability)})${reason ? `: ${oneLine(reason)}` : ""}`;
  });
  if (tasks.length > listedMax) lines.push(`- and ${tasks.length - listedMax} more`);
  return [`${title}:`, ...lines];
}

/** An `each` step is told through its items. */
function toldTasks(plans: readonly PlanRecord[]): TaskRecord[] {
  const tasks: TaskRecord[] = [];
  for (const { steps } of plans) {
    for (const step of steps.values()) {
      if (!step.items?.length) tasks.push(step);
      else for (const item of step.items) tasks.push(item);
    }
  }
  return tasks;
}

export function summarize(record: RunRecord): string {
  const { status, start, plans } = record;
  const causes = problemsOfRequest(record).map(({ cause }) => oneLine(cause));
  const headline = [
    ...(status && !onlyRead(record) ? [headlines[status]] : []),
    ...causes.slice(0, runtimeLimits.stepsListed),
  ].join(" ");
  if (plans.length === 0) {
    if (status !== "completed" || !start.settings.dryRun || !record.proposal)
      return `${headline} Nothing was sent.`.trim();
    const more = record.proposal.look ? " The model would plan the rest once it had seen these results." : "";
    return `The plan passed its checks. This was a dry run, so nothing was sent.${more}`;
  }
  // Of a replaced plan, only what left a mark still matters.
  const tasks = toldTasks(plans).filter((task) => task.plan === plans.at(-1) || task.effect !== "none");
  const unknown = tasks.filter(({ effect }) => effect === "unknown");
  const known = tasks.filter(({ effect }) => effect !== "unknown");
  const done = known.filter(({ state }) => state === "COMPLETED");
  const unusable = known.filter(({ state, effect }) => state !== "COMPLETED" && effect === "done");
  const undone = known.filter(({ state, effect }) => state !== "COMPLETED" && effect === "none");
  const { stepsListed } = runtimeLimits;
  // When a list must be cut, effects come before reads, and failures before what they caused to be skipped.
  if (done.length > stepsListed) done.sort((a, b) => Number(b.effect === "done") - Number(a.effect === "done"));
  if (undone.length > stepsListed) undone.sort((a, b) => Number(b.state === "ERROR") - Number(a.state === "ERROR"));
  return [
    ...(headline ? [headline] : []),
    ...section(record, "Done", done, stepsListed),
    ...section(record, "Happened, but its result was rejected", unusable, stepsListed),
    ...section(record, "Not done", undone, stepsListed),
    ...section(record, "Unknown", unknown, Number.POSITIVE_INFINITY),
  ].join("\n");
}
