// Who may see what. Users see their own runs, the waits that they may answer, and the playbooks that they could run.
import { ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Settings } from "../config/types.ts";
import type { Run } from "../journal/run.ts";
import type { Playbook } from "../plan/types.ts";
import { type Answerer, answererOf, mayAnswer } from "../policy/approvers.ts";
import { mayRun } from "../policy/scopes.ts";

/** The local user owns every run. */
export const owns = (user: string, requester: string): boolean => user === requester || user === localUser;

export function playbooksFor({ playbooks, users }: Pick<Settings, "playbooks" | "users">, user: string): Playbook[] {
  const { scopes } = answererOf(users, user);
  return playbooks.filter(({ plan }) => mayRun(scopes, plan));
}

/** A run as its owner sees it. A playbook that was refused as outside their scopes is not theirs to read. */
export function ownerView({ scopes }: Answerer, run: Run): Run {
  const { plan, inputs: _, ...rest } = run;
  // Not `plannedBy`, which says who chose the playbook: a phrase, a model or the caller.
  const isPlaybook = run.planner?.startsWith("playbook ");
  const isWithheld = plan && isPlaybook && Object.keys(run.steps).length === 0;
  return isWithheld && !mayRun(scopes, plan) ? rest : run;
}

/** Another user's run as an approver sees it: what they are asked and what they answered, and nothing else. */
export function approverView(
  approver: Answerer,
  run: Pick<Run, "run" | "user" | "status" | "started" | "waiting"> & Partial<Pick<Run, "answers">>,
): Run {
  return {
    run: run.run,
    user: run.user,
    status: run.status,
    started: run.started,
    steps: {},
    waiting: run.waiting.filter((wait) => mayAnswer(run, wait, approver)),
    answers: run.answers?.filter(({ by }) => by === approver.user) ?? [],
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
