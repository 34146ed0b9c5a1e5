// The Session Manager's store: a dialogue is the runs that share a user and a session id.
import { ProblemError } from "../common/problem.ts";
import type { SessionStore } from "../core/types.ts";
import { plannerLimits } from "../limits/core.ts";
import type { Plan } from "../plan/types.ts";
import { unseal } from "./journal/chain.ts";
import type { Entry } from "./journal/entry.ts";
import { RunRecord } from "./journal/record.ts";
import { turnOf, wordsOf } from "./journal/results.ts";
import type { Store } from "./store.ts";

/** A run's entries, with their hash chain checked. */
export function readEntries(store: Store, run: string): { entries: Entry[]; head: string } {
  const chain = store.chain(run);
  const { entries, problem } = unseal(chain);
  if (problem) throw new ProblemError(problem);
  return { entries, head: chain.head };
}

const readRecord = (store: Store, run: string): RunRecord => RunRecord.of(readEntries(store, run).entries);

/** The finished run that `earlier.NAME` means. `r1` is the dialogue's first request, for good. */
export function earlierRun(store: Store, { start }: RunRecord, name: string): RunRecord | undefined {
  if (start.session === undefined || !/^r\d+$/.test(name)) return undefined;
  const runs = store.dialogue(start.user, start.session);
  const position = Number(name.slice(1)) - 1;
  const run = position < runs.indexOf(start.run) ? runs[position] : undefined;
  const record = run === undefined ? undefined : readRecord(store, run);
  return record?.status ? record : undefined;
}

export const sessionsOf = (store: Store): SessionStore => ({
  turns(user, session, beforeRun, limit) {
    const runs = store.dialogue(user, session);
    const end = runs.includes(beforeRun) ? runs.indexOf(beforeRun) : runs.length;
    const from = Math.max(0, end - limit);
    return runs.slice(from, end).flatMap((run, offset) => {
      const record = readRecord(store, run);
      return record.status ? [turnOf(`r${from + offset + 1}`, record, record.plans.at(-1))] : [];
    });
  },
  precedents: (user, before) =>
    store
      .list({ user, before, limit: plannerLimits.precedentRuns })
      .filter(({ status, length }) => status === "completed" && length <= plannerLimits.precedentEntries)
      .flatMap(({ run }) => {
        const { entries, problem } = unseal(store.chain(run));
        // A damaged run is no reason to refuse a new one.
        const record = problem ? undefined : RunRecord.of(entries);
        const plan = record && standalonePlan(record);
        return plan ? [{ request: wordsOf(record), plan }] : [];
      }),
});

/** A model's plan that ran, and that builds on no earlier plan or request. */
export function standalonePlan({ plans: [only, ...more] }: RunRecord): Plan | undefined {
  if (only?.proposal.author !== "model" || more.length > 0) return undefined;
  const { plan } = only.proposal;
  return /\bearlier\.[rp]\d/.test(JSON.stringify(plan)) ? undefined : plan;
}
