// What a person is told when the ledger holds a call back.
import { formatDuration } from "../../common/duration.ts";
import { textOf } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { CallKeys, Result } from "../../journal/entry.ts";
import type { Earlier } from "../../journal/run.ts";
import { type Found, isCounterpart, shownEffect } from "../../kernel/ledger.ts";
import { ledgerLimits } from "../../limits/ledger.ts";
import { shorten } from "../../plan/wording.ts";
import type { StoredRow } from "../../store/ledger.ts";

type Row = Found & StoredRow;

export function earlierOf(row: Row, result?: Result): Earlier {
  const earlier: Earlier = {
    run: row.run,
    step: row.step,
    effect: shownEffect(row),
    at: new Date(row.at).toISOString(),
  };
  const text = result?.large ? `${result.large.bytes} bytes of data` : result && textOf(result.output ?? null);
  if (text) earlier.result = shorten(text.replace(/\s+/g, " "), ledgerLimits.excerptChars);
  return earlier;
}

const timeOf = ({ at }: Row): string => `${new Date(at).toISOString().slice(0, 16).replace("T", " at ")} UTC`;

const fates = {
  working: "is at work",
  waiting: "is waiting",
  dead: "was cut short",
  failed: "did not complete",
  completed: "has completed",
};

const labelOf = ({ once = [], rules = [] }: CallKeys, { key }: Row): string | undefined =>
  rules[once.indexOf(key)]?.label;

const placeOf = (row: Row, run: string): string =>
  row.run === run ? `Step ${row.step} of this run` : `Step ${row.step} of run ${row.run}`;

export const restoredWords =
  'This store was restored from a backup, and does not know what was sent after that. "hostproof restore --confirm" ends these questions.';

export const unrecordedWords = "If you know that this call was made since, skip it: the step then has no output.";

export function repeatWords(run: string, keys: CallKeys, row: Row, { result }: Earlier, others: number): string {
  const place = placeOf(row, run);
  const fate = row.run === run ? "" : ` That run ${fates[row.standing.state]}.`;
  const more = others > 0 ? ` There ${others === 1 ? "is" : "are"} at least ${others} more like it.` : "";
  if (keys.undoes?.keys.includes(row.key)) return `${place} relies on the result that this would undo.${fate}${more}`;
  if (row.state === "refused")
    return `${place} sent it for ${labelOf(keys, row)} on ${timeOf(row)}, and was refused. It may have done part of the work.`;
  const copy = isCounterpart(keys, row)
    ? ""
    : " A plan makes this call more than once, and no earlier call is known to stand for this step's.";
  if (shownEffect(row) === "unknown") {
    const settle = row.standing.state === "failed" ? ` Once you know, "hostproof settle ${row.run}" records it.` : "";
    return `${place} sent this same call on ${timeOf(row)}, and nobody knows whether it took effect.${fate}${settle}${more}${copy}`;
  }
  const withResult = result === undefined ? "" : `, with the result ${result}`;
  const deed = row.state === "adopted" ? "took this same call as already made" : "already made this same call";
  return `${place} ${deed} on ${timeOf(row)}${withResult}.${fate}${more}${copy}`;
}

function subjectOf(keys: CallKeys, row: Row): string {
  const label = labelOf(keys, row);
  if (keys.undoes && row.undoes === undefined && keys.undoes.keys.includes(row.key))
    return "the call that this would undo";
  if (row.undoes) return label ? `the call that undoes ${label}` : "the call that undoes it";
  return label ? `the call for ${label}` : "this same call";
}

export const busyWords = (run: string, keys: CallKeys, row: Row): string =>
  `${placeOf(row, run)} has begun ${subjectOf(keys, row)}. This step goes on when that is known to have happened or not.`;

export const doubtWords = (run: string, keys: CallKeys, row: Row): string =>
  `${placeOf(row, run)} sent ${subjectOf(keys, row)} on ${timeOf(row)}, and that run ${fates[row.standing.state]}. It may or may not have happened. Check, then say which.`;

export function takenProblem(run: string, keys: CallKeys, row: Row): Problem {
  const place = `${placeOf(row, run)}, on ${timeOf(row)}`.replace("Step", "step");
  const label = labelOf(keys, row);
  if (row.key === keys.given && row.call === keys.calls[0]) {
    return {
      code: "KEY_REUSED",
      cause: `It was not sent: its idempotency key was used by ${place}, and that write was undone. Under the same key the peer would report it as done, and do nothing.`,
      remedy: "Give a new key, or leave the key out, and the host makes one.",
    };
  }
  if (label === undefined) {
    return {
      code: "KEY_REUSED",
      cause: `It was not sent: its idempotency key was used with other arguments by ${place}.`,
      remedy: "Give a new key for a new call, or leave the key out, and the host makes one.",
    };
  }
  if (keys.undoes && row.call === keys.calls[0]) {
    return {
      code: "POLICY_ONCE",
      cause: `It was not sent: the policy allows one call for ${label}, and that was made by ${place}. That call is not known to have undone this write.`,
      remedy: "Check whether the write still stands. Key the rule on what differs for each write, such as its receipt.",
    };
  }
  return {
    code: "POLICY_ONCE",
    cause: `It was not sent: the policy allows one call for ${label}, and that was made by ${place}, ${row.personal ? "as another user" : "with another tool or other arguments"}.`,
    remedy: "Check that run. If this is another matter, it needs a key of its own.",
  };
}

/** Its `expect` or its output schema turns down the result that it would adopt. */
export const unusableProblem = (run: string, row: Row, { cause }: Problem): Problem => ({
  code: "POLICY_ONCE",
  cause: `It was not sent: ${placeOf(row, run).replace("Step", "step")} already made this call, and that result cannot be used. ${cause}`,
  remedy: "Check what that call did.",
});

export const notAdoptable = (step: string, why: string): Problem => ({
  code: "ANSWER_INVALID",
  cause: `Step ${step} cannot take the earlier result. ${why} This answer changed nothing.`,
  remedy: "Answer yes to send the call, or no.",
});

const notSentAgain = (why: string, remedy: string): Problem => ({
  code: "NOT_SENT_AGAIN",
  cause: `Its reply was lost, and it was not sent again: ${why}`,
  remedy,
});

export const windowPassed = (windowMs: number): Problem =>
  notSentAgain(
    `the peer may have forgotten its idempotency key, which was first sent more than ${formatDuration(windowMs)} ago.`,
    "If the peer keeps keys for longer, set the capability's idempotencyWindow.",
  );

export const settledElsewhere = (by: string): Problem =>
  notSentAgain(`${by} has said what became of it, in another run.`, "See that run.");

export const lostInRestore: Problem = {
  code: "NOT_SENT",
  cause: "It was not sent: this store was restored from a backup, and it may have been sent after that.",
  remedy: "Check whether it happened.",
};
