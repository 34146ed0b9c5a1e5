// A verdict of the ledger as the event `reserved`, with the facts that a person or a later step needs.
import type { JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Facts, Result } from "../../journal/entry.ts";
import { type TaskRecord, targetOf } from "../../journal/record.ts";
import {
  effectId,
  isCounterpart,
  mayBeAdopted,
  shownEffect,
  sourceOf,
  unrecorded,
  type Verdict,
} from "../../kernel/ledger.ts";
import type { LedgerAnswer } from "../../kernel/vocabulary.ts";
import { originsOfResult } from "../../policy/steering.ts";
import type { Input, RunContext } from "../context.ts";
import { shownResultOf, trueResultOf } from "./earlier.ts";
import type { Filing } from "./filings.ts";
import { peerKeyOf } from "./keys.ts";
import type { FoundRow } from "./lookups.ts";
import {
  busyWords,
  doubtWords,
  earlierOf,
  repeatWords,
  restoredWords,
  takenProblem,
  unrecordedWords,
  unusableProblem,
} from "./wording.ts";

const reserved = (task: number, ledger?: LedgerAnswer, facts?: Facts): Input => ({
  event: ledger ? { type: "reserved", task, ledger } : { type: "reserved", task },
  facts,
});

/** For a call that has claimed. */
export function claimed(context: RunContext, { task, keys, number }: Filing): Input {
  if (number === undefined) return reserved(task);
  const { idempotencyArg: argument } = context.capability(targetOf(context.record.tasks[task] as TaskRecord));
  const key = keys.given === undefined ? { argument, value: peerKeyOf(keys, number) } : undefined;
  return reserved(task, undefined, { claim: { number, key } });
}

/** The facts of an adoption, or why the step cannot use that result. */
export async function adoptionOf(context: RunContext, filing: Filing, row: FoundRow): Promise<Facts | Problem> {
  const { record, services, values } = context;
  const task = record.tasks[filing.task] as TaskRecord;
  const earlier = await trueResultOf(services, row);
  const problem =
    earlier &&
    (await context.evaluate(() => {
      const { output = null, text = "", files, http } = earlier;
      const args = values.fill(task.gate ?? {}).args as JsonObject;
      return services.evaluator.accept(context.gateRequest(task, task.target), args, { output, text, files, http });
    }));
  if (problem) return problem;
  const own = originsOfResult(targetOf(task).capability, {}, task.gate?.steering);
  const result: Result = { output: null, ...earlier, origins: [...new Set([...(earlier?.origins ?? []), ...own])] };
  const claim = row.number === undefined ? undefined : { number: row.number };
  const effect = sourceOf(row);
  return {
    result,
    claim,
    adopted: effect.slice(0, effect.indexOf("/")),
    ledger: { effect, foreign: row.sameRequest ? undefined : true },
  };
}

/** The run itself is named as the maker, since the store knows no other. It is not this run's to undo. */
export function unrecordedAdoption({ record }: RunContext, filing: Filing): Facts {
  const task = record.tasks[filing.task] as TaskRecord;
  const origins = originsOfResult(targetOf(task).capability, {}, task.gate?.steering);
  return { result: { output: null, origins }, adopted: record.start.run, ledger: { foreign: true } };
}

/** A call that was sent is the best to take, then one that is known to have happened, and then the latest. */
const byWorth = (a: FoundRow, b: FoundRow): number =>
  Number(a.state === "adopted") - Number(b.state === "adopted") ||
  Number(shownEffect(b) === "done") - Number(shownEffect(a) === "done") ||
  b.at - a.at;

async function repeatFacts(
  context: RunContext,
  { keys }: Filing,
  rows: FoundRow[],
  isRestored: boolean,
): Promise<Facts> {
  const best = rows.toSorted(byWorth);
  const row = best.find((one) => isCounterpart(keys, one)) ?? best[0];
  const mayAdopt = row !== undefined && mayBeAdopted(keys, row);
  const earlier = row && earlierOf(row, mayAdopt ? await shownResultOf(context.services, row) : undefined);
  const others = new Set(rows.map(keys.undoes ? effectId : sourceOf)).size - 1;
  const words = row && earlier ? [repeatWords(context.record.start.run, keys, row, earlier, others)] : [];
  if (isRestored) words.push(restoredWords);
  if (isRestored && !mayAdopt && !keys.undoes)
    return { ledger: { effect: unrecorded, earlier, skippable: true, why: [...words, unrecordedWords].join(" ") } };
  return { ledger: { effect: row && sourceOf(row), earlier, skippable: mayAdopt || undefined, why: words.join(" ") } };
}

/** For a call that has not claimed. */
export async function inputOf(context: RunContext, filing: Filing, verdict: Verdict<FoundRow>): Promise<Input> {
  const { task, keys } = filing;
  const { run } = context.record.start;
  // It was settled as done after the gate began. The wait ends at once, and the gate starts again with arguments.
  if (keys.onlyAsks && (verdict.is === "free" || verdict.is === "repeat"))
    return reserved(task, { is: "busy" }, { ledger: { why: "The call that this would undo has just been settled." } });
  switch (verdict.is) {
    case "free":
    case "unrecorded": // Only the answer `skip` draws that verdict.
      return reserved(task);
    case "needless":
      return reserved(task, { is: "needless" }, { ledger: { why: "There was nothing to undo." } });
    case "repeat": {
      const { earlier, rows } = verdict;
      const facts = await repeatFacts(context, filing, rows, earlier.endsWith("restored"));
      return reserved(task, { is: "repeat", earlier }, facts);
    }
    case "adopt": {
      const facts = await adoptionOf(context, filing, verdict.row);
      if (!("code" in facts)) return reserved(task, { is: "adopt" }, facts);
      return reserved(task, { is: "taken" }, { problems: [unusableProblem(run, verdict.row, facts)] });
    }
    case "taken":
      return reserved(task, { is: "taken" }, { problems: [takenProblem(run, keys, verdict.row)] });
    case "busy":
    case "doubt": {
      const { is, row } = verdict;
      const why = (is === "busy" ? busyWords : doubtWords)(run, keys, row);
      return reserved(task, { is }, { ledger: { effect: effectId(row), earlier: earlierOf(row), why } });
    }
  }
}
