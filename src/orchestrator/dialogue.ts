// The Session Manager's store: a dialogue is the runs that share a user and a session id.
import { ProblemError } from "../common/problem.ts";
import type { Precedent, SessionStore } from "../core/types.ts";
import type { Start } from "../journal/entry.ts";
import type { RunRecord } from "../journal/record.ts";
import { turnOf, wordsOf } from "../journal/results.ts";
import { plannerLimits } from "../limits/core.ts";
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

export const sessionsOf = (journals: Journals): SessionStore => ({
  async turns(user, session, beforeRun, limit) {
    const runs = await runsBefore(journals, user, session, beforeRun);
    const from = Math.max(0, runs.length - limit);
    const records = await Promise.all(runs.slice(from).map((run) => loadRecord(journals, run)));
    return records.flatMap((record, offset) =>
      record.status ? [turnOf(`r${from + offset + 1}`, record, record.plans.at(-1))] : [],
    );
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

/** A model's plan that ran, and that builds on no earlier plan or request. */
export function standalonePlan({ plans: [only, ...more] }: RunRecord): Plan | undefined {
  if (only?.proposal.author !== "model" || more.length > 0) return undefined;
  const { plan } = only.proposal;
  return /\bearlier\.[rp]\d/.test(JSON.stringify(plan)) ? undefined : plan;
}
