// The Session Manager's store: a dialogue is the runs that share a user and a session id.
import { ProblemError } from "../common/problem.ts";
import type { SessionStore } from "../core/types.ts";
import { unseal } from "./journal/chain.ts";
import type { Entry } from "./journal/entry.ts";
import { RunRecord } from "./journal/record.ts";
import { turnOf } from "./journal/results.ts";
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
});
