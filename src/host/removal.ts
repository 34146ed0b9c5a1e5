// Prunes old runs, and erases a run's data. Neither frees a `once` key or an idempotency key.

import { ProblemError } from "../common/problem.ts";
import { yieldThread } from "../common/slices.ts";
import type { Entry } from "../journal/entry.ts";
import { erasedPayload } from "../journal/erasure.ts";
import { erasedTitle } from "../journal/listing.ts";
import { RunRecord } from "../journal/record.ts";
import { retryKeyOf } from "../journal/retry.ts";
import { undoKeyOf } from "../journal/undo.ts";
import { gatewayLimits } from "../limits/gateway.ts";
import { historyLimits } from "../limits/history.ts";
import { sharedLedger } from "../orchestrator/ledger/shared.ts";
import { hasEnded, loadEntries, readPart } from "../orchestrator/reading.ts";
import { completeListings } from "../orchestrator/search.ts";
import type { Services } from "../orchestrator/services.ts";
import type { Removable } from "../store/removal.ts";
import type { RunRow, Store } from "../store/store.ts";

const linkKeys = [retryKeyOf, undoKeyOf];

/** A stored run, and those that stem from it by retries and undoing. They read each other's journals. */
async function withLinked(store: Store, run: string, user: string): Promise<RunRow[]> {
  const row = await store.row(run);
  if (!row) return [];
  const family = [row];
  for (const keyOf of linkKeys) {
    const linked = await store.keyed(user, keyOf(run));
    if (linked !== undefined) family.push(...(await withLinked(store, linked, user)));
  }
  return family;
}

/** The run, and all that must go with it. None if any of them must stay, or it goes with another. */
async function prunedWith(store: Store, { run, user, key, endedAt }: Removable, cutoff: number): Promise<string[]> {
  const source = linkKeys.flatMap((keyOf) => (key?.startsWith(keyOf("")) ? key.slice(keyOf("").length) : []))[0];
  if (endedAt >= cutoff || (source !== undefined && (await store.row(source)))) return [];
  const family = (await withLinked(store, run, user)).map((row) => row.run);
  for (const linked of family.slice(1))
    if (((await store.removal.one(cutoff, linked))?.endedAt ?? cutoff) >= cutoff) return [];
  return family;
}

/** What earlier releases stored is read for the last time. */
async function catchUp(services: Services): Promise<void> {
  await sharedLedger(services).ready();
  await completeListings(services.store);
}

const dayMs = 86_400_000;

/** Removes the runs that ended longer ago than this, and have no unknown effect. Gives how many. */
export async function pruneRuns(
  services: Services,
  olderThanMs: number,
  { dryRun = false, signal }: { dryRun?: boolean; signal?: AbortSignal } = {},
): Promise<number> {
  const { store, clock } = services;
  const cutoff = Math.max(0, Math.floor(clock.now() - olderThanMs));
  await catchUp(services);
  let pruned = 0;
  for (let page = await store.removal.page(cutoff, 0); page.length > 0 && !signal?.aborted; ) {
    const runs: string[] = [];
    for (const one of page) runs.push(...(await prunedWith(store, one, cutoff)));
    if (!dryRun) await store.removal.remove(runs);
    pruned += runs.length;
    await yieldThread();
    page = await store.removal.page(cutoff, (page.at(-1) as Removable).number);
  }
  if (pruned > 0 && !dryRun) await store.sessions.dropEmpty(Math.min(cutoff, clock.now() - gatewayLimits.idleMs));
  // Today's totals and budgets stand, however short the time.
  if (pruned > 0 && !dryRun) await store.removal.dropLeftovers(Math.min(cutoff, Math.floor(clock.now()) - dayMs));
  return pruned;
}

function refuse(cause: string, remedy: string): never {
  throw new ProblemError({ code: "ERASE_REFUSED", cause, remedy: `${remedy} Nothing was erased.` });
}

/** The first run of the retries and undoing that this one is a part of, as far as they are stored. */
async function firstOf(store: Store, run: string): Promise<string> {
  const { retryOf, undo } = (await readPart(store, run, 0, 1))[0]?.facts?.start ?? {};
  const source = retryOf ?? undo?.run;
  return source !== undefined && (await store.row(source)) ? firstOf(store, source) : run;
}

async function checkErasable(store: Store, run: string, entries: readonly Entry[], whole: boolean): Promise<RunRow[]> {
  const record = RunRecord.of(entries);
  const family = await withLinked(store, await firstOf(store, run), record.start.user);
  const open = family.find((row) => !hasEnded(row))?.run;
  if (open !== undefined)
    refuse(
      `Run ${open} has not ended, and needs ${open === run ? "its" : `run ${run}'s`} data.`,
      "Let it end, or cancel it.",
    );
  const unknown = record.tasks.find(({ effect }) => effect === "unknown")?.spec.id;
  if (unknown !== undefined) {
    const remedy = `Find out, and say so with "hostproof settle ${run} ${unknown} done" or "not-done".`;
    refuse(`The effect of step ${unknown} of run ${run} is unknown, and its data is all there is to go by.`, remedy);
  }
  if (!whole && entries.some(({ v }) => v === undefined))
    refuse(
      `An earlier release stored run ${run}, in a form whose hashes cover the data itself.`,
      "Add --whole to remove the run altogether.",
    );
  return family;
}

export interface Erased {
  /** Retries and undoing of these runs that were not erased. They hold copies of their data. */
  linked: string[];
  /** The store's files were rewritten, so that nothing is left in their free pages or log. */
  scrubbed: boolean;
}

/** Rewriting a large store would keep the runs at work from storing their replies. */
async function mayScrub(store: Store): Promise<boolean> {
  if ((await store.removal.disk.bytes()) <= historyLimits.scrubbedAtWorkBytes) return true;
  return (await store.list({ statuses: ["running"], unfinished: true, limit: 1 })).length === 0;
}

/** `runs` are whole ids. With `whole`, they are removed as `pruneRuns` would. With none, the store is only rewritten. */
export async function eraseRuns(services: Services, runs: readonly string[], whole = false): Promise<Erased> {
  const { store } = services;
  await catchUp(services);
  const linked = new Set<string>();
  let since = Number.MAX_SAFE_INTEGER;
  for (const run of runs) {
    for (const row of await checkErasable(store, run, await loadEntries(store, run), whole)) {
      if (row.run === run) since = Math.min(since, row.startedAt);
      if (!runs.includes(row.run)) linked.add(row.run);
    }
  }
  await store.removal.remove((await store.removal.noticeRunsSince(since)).filter((run) => !runs.includes(run)));
  if (whole) await store.removal.remove(runs);
  for (const run of whole ? [] : runs) {
    const entries = (await loadEntries(store, run)).filter(({ facts, notes }) => facts || notes);
    await store.removal.erase(run, new Map(entries.map((entry) => [entry.seq, erasedPayload(entry)])), erasedTitle);
  }
  const scrubbed = await mayScrub(store);
  if (scrubbed) await store.removal.disk.scrub();
  return { linked: [...linked], scrubbed };
}
