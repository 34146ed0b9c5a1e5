// Who may see what. Users see their own runs and the approvals addressed to them; the local user sees all.
import { ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Run, Wait } from "../journal/run.ts";

export const owns = (user: string, requester: string): boolean => user === requester || user === localUser;

export function mayAnswer(user: string, requester: string, { by, notRequester }: Wait): boolean {
  if (notRequester && user === requester) return false;
  return by ? by.includes(user) : notRequester === true || owns(user, requester);
}

/** Another user's run as an approver sees it: what they are asked, and nothing else. */
export function approverView(user: string, run: Pick<Run, "run" | "user" | "status" | "started" | "waiting">): Run {
  return {
    run: run.run,
    user: run.user,
    status: run.status,
    started: run.started,
    steps: {},
    waiting: run.waiting.filter((wait) => mayAnswer(user, run.user, wait)),
    properties: [],
    problems: [],
    tokens: 0,
    head: "",
  };
}

/** Said of another user's run too, so that nobody learns which ids exist. */
export const unknownRun = (run: string): ProblemError =>
  new ProblemError({
    code: "RUN_UNKNOWN",
    cause: `You have no run "${run.slice(0, 64)}".`,
    remedy: "Give the whole id of one of your own runs.",
  });
