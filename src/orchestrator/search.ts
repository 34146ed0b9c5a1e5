// Finds runs by what their listings say. A run that an earlier release stored gets its listing when it is first needed.
import { ProblemError } from "../common/problem.ts";
import { yieldThread } from "../common/slices.ts";
import type { Start } from "../journal/entry.ts";
import { Lister, type Listing } from "../journal/listing.ts";
import { RunRecord } from "../journal/record.ts";
import { historyLimits } from "../limits/history.ts";
import type { Heading } from "../store/listings.ts";
import type { RunQuery, RunRow, Store } from "../store/store.ts";
import { pagesOf } from "./reading.ts";

async function readListing(store: Store, row: RunRow): Promise<Listing> {
  const lister = new Lister();
  let record: RunRecord | undefined;
  try {
    for await (const page of pagesOf(store, row)) {
      for (const entry of page) {
        record ??= new RunRecord(entry.facts?.start as Start, entry.at);
        record.add(entry);
        lister.add(entry);
      }
    }
  } catch (error) {
    // A damaged run is still listed. Opening it says what is wrong.
    if (!(error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_"))) throw error;
  }
  return lister.listing(record);
}

async function fill(store: Store, rows: readonly RunRow[]): Promise<Map<string, Listing>> {
  const listings = new Map<string, Listing>();
  for (const row of rows) {
    listings.set(row.run, await readListing(store, row));
    await yieldThread();
  }
  if (listings.size > 0) await store.listings.fill(listings);
  return listings;
}

/** One for each row, by run. */
export async function headingsOf(store: Store, rows: readonly RunRow[]): Promise<Map<string, Heading>> {
  const stored = await store.listings.of(rows.map(({ run }) => run));
  const unlisted = rows.filter(({ run }) => !stored.has(run));
  return new Map([...stored, ...(await fill(store, unlisted))]);
}

/** Reads the journal of each run that has no listing yet. That is done once, however many releases follow. */
export async function completeListings(store: Store): Promise<void> {
  for (;;) {
    const missing = await store.listings.missing(historyLimits.listedAtOnce);
    if (missing.length === 0) return;
    await fill(store, await store.rows(missing));
  }
}

/** Newest first. */
export async function searchRuns(store: Store, query: RunQuery): Promise<RunRow[]> {
  const { playbook, find, unknown } = query;
  if ([playbook, find, unknown].some((filter) => filter !== undefined)) await completeListings(store);
  return store.list(query);
}
