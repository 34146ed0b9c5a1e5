// The Session Manager's store: a dialogue is the runs that share a user and a session id.
import { ProblemError } from "../common/problem.ts";
import { callOf } from "../core/planner/convert.ts";
import type { Precedent, SessionStore } from "../core/types.ts";
import type { Start } from "../journal/entry.ts";
import { sourcesOfStep } from "../journal/flow.ts";
import { problemOf } from "../journal/reasons.ts";
import type { RunRecord } from "../journal/record.ts";
import { effectOf, wordsOf } from "../journal/results.ts";
import { plannerLimits } from "../limits/core.ts";
import type { Turn } from "../plan/request.ts";
import { seenIn } from "../plan/seen.ts";
import type { Plan } from "../plan/types.ts";
import type { Journals } from "../store/store.ts";
import { loadRecord } from "./reading.ts";

/** The runs of a dialogue before `run`. One that is not stored yet comes after them all. */
async function runsBefore(journals: Journals, user: string, session: string, run: string): Promise<string[]> {
  const runs = await journals.dialogue(user, session);
  return runs.includes(run) ? runs.slice(0, runs.indexOf(run)) : runs;
}

/** The run that `earlier.NAME` means. `r1` is the dialogue's first request, for good. */
export async function earlierRun(
  journals: Journals,
  { user, session, run }: Start,
  name: string,
): Promise<string | undefined> {
  if (session === undefined || !/^r\d+$/.test(name)) return undefined;
  return (await runsBefore(journals, user, session, run))[Number(name.slice(1)) - 1];
}

/** Its calls, and what the user was told. Where rounds share a step's id, the last round's is meant. */
function turnOf(name: string, record: RunRecord): Turn {
  const { plans, wording: response, status = "running" } = record;
  const tasks = plans.flatMap((plan) => [...plan.steps]);
  const steps = [...new Map(tasks)].map(([id, task]) => {
    return {
      id,
      call: callOf(task.step),
      with: task.step.with,
      state: task.state,
      effect: effectOf(task),
      code: problemOf(task)?.code,
    };
  });
  // The response may quote any result, and both it and the arguments may quote what the run's own model had read.
  const results = response
    ? tasks.map(([id, task]) => ({ result: `${name}.${id}`, origins: sourcesOfStep(task) }))
    : [];
  const passedOn = { result: name, origins: record.seen.flatMap(({ origins }) => origins) };
  return { name, request: wordsOf(record), status, steps, response, seen: seenIn([{ seen: [...results, passedOn] }]) };
}

export const sessionsOf = (journals: Journals): SessionStore => ({
  async turns(user, session, beforeRun, limit) {
    const runs = await runsBefore(journals, user, session, beforeRun);
    const from = Math.max(0, runs.length - limit);
    const records = await Promise.all(runs.slice(from).map((run) => loadRecord(journals, run)));
    return records.flatMap((record, offset) => (record.status ? [turnOf(`r${from + offset + 1}`, record)] : []));
  },
  async precedents(user, before) {
    const precedents: Precedent[] = [];
    for (const { run, status, length } of await journals.list({ user, before, limit: plannerLimits.precedentRuns })) {
      if (status !== "completed" || length > plannerLimits.precedentEntries) continue;
      const record = await loadRecord(journals, run).catch((error: unknown) => {
        // A damaged run is no reason to refuse a new one.
        if (error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_")) return undefined;
        throw error;
      });
      const plan = record && standalonePlan(record);
      if (plan) precedents.push({ request: wordsOf(record), plan });
    }
    return precedents;
  },
});

/** A model's plan that ran, and that builds on no result of an earlier plan or request. */
export function standalonePlan({ plans: [only, ...more] }: RunRecord): Plan | undefined {
  if (only?.proposal.author !== "model" || more.length > 0 || only.proposal.seen || only.proposal.look)
    return undefined;
  const { plan } = only.proposal;
  return /\bearlier\.[rp]\d/.test(JSON.stringify(plan)) ? undefined : plan;
}
