// The Session Manager's store: a dialogue is the runs that share a user and a session id.
import { ProblemError } from "../common/problem.ts";
import type { Precedent, SessionStore } from "../core/types.ts";
import { type Chain, unseal } from "../journal/chain.ts";
import type { Entry } from "../journal/entry.ts";
import { RunRecord } from "../journal/record.ts";
import { turnOf, wordsOf } from "../journal/results.ts";
import { plannerLimits } from "../limits/core.ts";
import type { Plan } from "../plan/types.ts";
import type { Journals, Store } from "../store/store.ts";

/** A run's entries, with their hash chain checked. */
export function entriesOf(chain: Chain): Entry[] {
  const { entries, problem } = unseal(chain);
  if (problem) throw new ProblemError(problem);
  return entries;
}

export function readEntries(store: Pick<Store, "chain">, run: string): { entries: Entry[]; head: string } {
  const chain = store.chain(run);
  return { entries: entriesOf(chain), head: chain.head };
}

export const loadEntries = async (journals: Journals, run: string): Promise<Entry[]> =>
  entriesOf(await journals.chain(run));

export const loadRecord = async (journals: Journals, run: string): Promise<RunRecord> =>
  RunRecord.of(await loadEntries(journals, run));

const readRecord = (store: Pick<Store, "chain">, run: string): RunRecord =>
  RunRecord.of(readEntries(store, run).entries);

/** The finished run that `earlier.NAME` means. `r1` is the dialogue's first request, for good. */
export function earlierRun(
  store: Pick<Store, "chain" | "dialogue">,
  { start }: RunRecord,
  name: string,
): RunRecord | undefined {
  if (start.session === undefined || !/^r\d+$/.test(name)) return undefined;
  const runs = store.dialogue(start.user, start.session);
  const position = Number(name.slice(1)) - 1;
  // A written plan can come this far before its run's first commit, and then every stored run is earlier.
  const run = runs.slice(0, runs.includes(start.run) ? runs.indexOf(start.run) : undefined)[position];
  const record = run === undefined ? undefined : readRecord(store, run);
  return record?.status ? record : undefined;
}

export const sessionsOf = (journals: Journals): SessionStore => ({
  async turns(user, session, beforeRun, limit) {
    const runs = await journals.dialogue(user, session);
    const end = runs.includes(beforeRun) ? runs.indexOf(beforeRun) : runs.length;
    const from = Math.max(0, end - limit);
    const records = await Promise.all(runs.slice(from, end).map((run) => loadRecord(journals, run)));
    return records.flatMap((record, offset) =>
      record.status ? [turnOf(`r${from + offset + 1}`, record, record.plans.at(-1))] : [],
    );
  },
  async precedents(user, before) {
    const precedents: Precedent[] = [];
    for (const { run, status, length } of await journals.list({ user, before, limit: plannerLimits.precedentRuns })) {
      if (status !== "completed" || length > plannerLimits.precedentEntries) continue;
      const { entries, problem } = unseal(await journals.chain(run));
      // A damaged run is no reason to refuse a new one.
      const record = problem ? undefined : RunRecord.of(entries);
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
