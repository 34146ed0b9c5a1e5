// Words for why a sub-task or a request ended as it did.

import type { Problem } from "../common/problem.ts";
import type { Cause, Ending } from "../kernel/vocabulary.ts";
import { listOf } from "../plan/wording.ts";
import { fellShort, needsOf, shortIdOf } from "./parts.ts";
import { type TaskRecord, targetOf } from "./record.ts";

type Words = [code: string, cause: string, remedy: string];

const again = 'If it is still wanted, "hostproof retry" does what is left of the run.';

/** Causes for which the kernel's own word is the whole story. For the others, someone said what went wrong. */
const own: Partial<Record<Cause, Words>> = {
  condition: ["SKIPPED", "Its condition was false.", ""],
  canceled: ["CANCELED", "It was canceled.", again],
  denied: ["APPROVAL_DENIED", "Its approval was refused.", again],
  expired: ["WAIT_EXPIRED", "The time to answer it ran out.", `${again} limits.wait sets that time.`],
  calls: ["LIMIT_CALLS", "The request reached its limit of calls.", "Raise limits.calls, or ask for less at once."],
  scope: ["SCOPE_DENIED", "It is outside the scopes of whoever asked.", "Ask as a user whose scopes cover it."],
  timeout: ["TIMEOUT", "It did not answer in time.", "Check the entity, or give the step a longer timeout."],
  crash: ["INTERRUPTED", "The host stopped while it was in flight.", again],
  "not-done": ["NOT_DONE", "Its reply was lost, and a person said that it did not happen.", again],
};

const problemFrom = ([code, cause, remedy]: Words): Problem => ({ code, cause, remedy });

function explainParts({ spec, parts = [], outputStep }: TaskRecord): Problem {
  const failed = parts.filter(fellShort);
  if (spec.each)
    return problemFrom(["ITEMS_FAILED", `${failed.length} of its ${parts.length} items did not complete.`, ""]);
  // A series fails with its last read, and a body with its output, for the very same reason.
  const within = spec.series ? failed[0] : outputStep?.cause === "error" ? outputStep : undefined;
  if (within?.cause) return explain(within, within.cause);
  const names = failed.filter((part) => !part.spec.optional).map(shortIdOf);
  return problemFrom(["STEPS_FAILED", `Of its steps, ${listOf(names)} did not complete.`, ""]);
}

function explain(task: TaskRecord, cause: Cause): Problem {
  if (cause === "dependency") {
    const dead = needsOf(task).find(({ state }) => state === "ERROR" || state === "CANCELED");
    return problemFrom(["SKIPPED", `It needs ${dead && shortIdOf(dead)}, which did not complete.`, ""]);
  }
  if (cause === "items") return explainParts(task);
  if (cause === "max") {
    const remedy = "Raise max under pages, or ask for larger pages.";
    return problemFrom([
      "PAGES_MAX",
      `It has more than ${task.items?.length} pages, so its list would not be whole.`,
      remedy,
    ]);
  }
  if (cause === "timeout" && targetOf(task).waits === "event")
    return problemFrom([
      "EVENT_TIMEOUT",
      "Its event did not come in time.",
      "Check the sender, or give the step a longer timeout.",
    ]);
  if (cause === "condition" && task.ledger?.why) return problemFrom(["SKIPPED", task.ledger.why, ""]);
  if (cause === "key") {
    const { run, step } = task.ledger?.earlier ?? {};
    return {
      code: "EARLIER_UNKNOWN",
      cause: `It was not sent: nobody learnt what became of step ${step} of run ${run}, which may have done the same.`,
      remedy: `Find out, and say so with "hostproof settle ${run} ${step} done" or not-done, or answer that run if it still asks. Then retry this run.`,
    };
  }
  if (cause === "unsettled" && task.settled) return problemFrom(["SETTLED", doubtOf(task), ""]);
  if (cause === "timeout" && task.timeout) return task.timeout;
  const words = own[cause];
  if (words) return problemFrom(words);
  return task.problem ?? problemFrom(["CALL_FAILED", "The call failed.", "Check the entity's log in the data folder."]);
}

/** Why the host cannot tell what became of a write. */
export const doubtOf = ({ timeout, problem }: TaskRecord): string =>
  (timeout ?? problem)?.cause ?? "No reply came before the host stopped, or stopped waiting.";

/** Why a sub-task has not completed, if it has a reason yet. */
export function problemOf(task: TaskRecord): Problem | undefined {
  if (task.cause === undefined) return undefined;
  const problem = { ...explain(task, task.cause), step: task.spec.id };
  if (task.effect !== "unknown" || task.state === "IN_PROGRESS") return problem;
  const story = task.cause === "unsettled" ? `${doubtOf(task)} Nothing settled it.` : problem.cause;
  return {
    code: "EFFECT_UNKNOWN",
    step: task.spec.id,
    cause: `${story} It may or may not have taken effect.`,
    remedy: `Find out whether ${targetOf(task).capability} did it, and say so with "hostproof settle".`,
  };
}

const endings: Partial<Record<Ending, Words>> = {
  circular: [
    "DELEGATION_CYCLE",
    "This host is already on the request's delegation chain.",
    "Change one host's plan, so that it does not call back.",
  ],
  unclear: [
    "REQUEST_UNCLEAR",
    "The request was still unclear after its questions.",
    "Ask again, with the details in the request.",
  ],
  unanswered: ["WAIT_EXPIRED", "The time to answer its question ran out.", again],
  silent: [
    "PLANNING_TIMEOUT",
    "The model, or an entity that the plan needs, did not answer in time (limits.modelTimeout).",
    "Check that it is running, or raise limits.modelTimeout.",
  ],
  rounds: [
    "LIMIT_ROUNDS",
    "The model still wanted to look at results when the request reached its limit of rounds.",
    "Raise limits.rounds, or ask for less at once.",
  ],
  overdue: ["LIMIT_TIME", "The request reached its time limit.", "Raise limits.time, or ask for less at once."],
};

export function problemOfEnding(ending: Ending | undefined): Problem | undefined {
  const words = ending && endings[ending];
  return words && problemFrom(words);
}
