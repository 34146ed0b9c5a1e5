// A person says what became of an unknown effect, after its run has ended. That is one more entry in its journal.

import { ProblemError } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { localUser } from "../../common/user.ts";
import { type Entry, journalVersion } from "../../journal/entry.ts";
import { taskNamed } from "../../journal/parts.ts";
import type { RunRecord, TaskRecord } from "../../journal/record.ts";
import { summarize } from "../../journal/summary.ts";
import { nameOf } from "../../journal/view.ts";
import type { RunRow } from "../../store/store.ts";
import { holderOf } from "../gate.ts";
import type { Services } from "../services.ts";
import { readFiledRun } from "./earlier.ts";
import { sharedLedger } from "./shared.ts";

export type Outcome = "done" | "not-done";

/** `pick` gives the sub-task, or nothing if there is no longer anything to settle. */
export async function settleEnded(
  services: Services,
  run: string,
  pick: (record: RunRecord) => TaskRecord | undefined,
  outcome: Outcome,
  by: string,
): Promise<void> {
  const { store, clock } = services;
  await sharedLedger(services).ready();
  for (;;) {
    const { head, length } = (await store.row(run)) as RunRow;
    const { record, entries, values, filings } = await readFiledRun(services, run);
    const task = pick(record);
    if (!task) return;
    if (entries.length !== length) continue;
    const entry: Entry = {
      v: journalVersion,
      seq: length,
      at: clock.now(),
      // The kernel makes no move from it: a run that has ended stays as it ended.
      event: {
        type: "answered",
        task: task.index,
        wait: "outcome",
        number: 0,
        answer: outcome === "done" ? "yes" : "no",
      },
      moves: [],
      facts: { settled: outcome, answer: { wait: `settle-${task.index}`, value: outcome, by } },
    };
    record.addEvent(entry);
    filings.add(entry);
    entry.notes = { summary: summarize(record) };
    const { link } = values.store(entry, head);
    const release = outcome === "not-done" ? holderOf(record, task.index) : undefined;
    if (!(await store.ledger.settle({ run, seq: length, link, rows: filings.takeChanges(), release }))) continue;
    if (record.tasks.every(({ effect }) => effect !== "unknown")) await store.listings.setUnknown(run, false);
    return;
  }
}

/** Only the run's own user, or the local one, may. */
export async function settleStep(
  services: Services,
  run: string,
  step: string,
  outcome: Outcome,
  by: string,
): Promise<void> {
  if (outcome !== "done" && outcome !== "not-done") {
    const cause = `${JSON.stringify(String(outcome).slice(0, 64))} does not say what became of a step.`;
    throw new ProblemError({ code: "ANSWER_INVALID", cause, remedy: "Give done or not-done." });
  }
  await settleEnded(services, run, (record) => unknownStep(record, step, by), outcome, by);
}

/** The step that a person named, if they can settle it. */
function unknownStep(record: RunRecord, step: string, by: string): TaskRecord {
  const { run, user } = record.start;
  if (by !== user && by !== localUser) {
    const cause = `Run ${run} can be settled only by ${user}, and not by ${by}.`;
    throw new ProblemError({ code: "ANSWER_FORBIDDEN", cause, remedy: "Have that user settle it." });
  }
  const task = taskNamed(record.tasks, step, (task, id) => nameOf(record, task, id));
  if (!record.status) {
    const wait = task && record.waits.get(task.index);
    throw new ProblemError({
      code: "RUN_UNFINISHED",
      cause: `Run ${run} has not ended, so it asks about its unknown effects itself.`,
      remedy:
        wait?.kind === "outcome"
          ? `Answer it with "hostproof answer ${run} ${wait.id} done", or not-done.`
          : `Carry it on with "hostproof resume ${run}", and answer what it asks.`,
    });
  }
  if (task?.effect === "unknown") return task;
  const names = record.tasks.filter(({ effect }) => effect === "unknown").map((task) => nameOf(record, task));
  const more = names.length > 10 ? `, and ${names.length - 10} more` : "";
  const remedy =
    names.length > 0
      ? `Name a step whose effect is unknown: ${names.slice(0, 10).join(", ")}${more}.${task ? "" : didYouMean(step, names)}`
      : "None of its effects is unknown, so there is nothing to settle.";
  if (!task) throw new ProblemError({ code: "STEP_UNKNOWN", cause: `Run ${run} has no step "${step}".`, remedy });
  const standing = task.items
    ? "is no call itself"
    : task.effect === "done"
      ? "is known to have happened"
      : "is known to have had no effect";
  throw new ProblemError({
    code: "EFFECT_KNOWN",
    cause: `Step ${step} of run ${run} ${standing}. Nothing was changed.`,
    remedy,
  });
}
