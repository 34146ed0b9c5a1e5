// What the ledger reads from the journals of other runs.
import { ProblemError } from "../../common/problem.ts";
import type { Entry, Result } from "../../journal/entry.ts";
import type { RunRecord } from "../../journal/record.ts";
import type { StoredRow } from "../../store/ledger.ts";
import { restoreRecord } from "../context.ts";
import { loadEntries, readPart } from "../reading.ts";
import type { Services } from "../services.ts";
import { Values } from "../values.ts";
import { Filings } from "./filings.ts";
import type { Hasher } from "./keys.ts";

/** A stored run with its true facts, and its rows. */
export interface FiledRun {
  record: RunRecord;
  entries: Entry[];
  values: Values;
  filings: Filings;
  hasher: Hasher;
}

export async function readFiledRun(services: Services, run: string): Promise<FiledRun> {
  const { store, sealer } = services;
  const entries = await loadEntries(store, run);
  const values = new Values(services, run);
  const record = await restoreRecord(values, entries);
  const filings = await Filings.of(record, entries, values, sealer);
  return { record, entries, values, filings, hasher: { secrets: values.secrets, sealer } };
}

/** The entry that holds a row's result. Nothing if there was none, or it has been erased or pruned. */
async function entryOfResult({ store }: Services, { result }: StoredRow): Promise<Entry | undefined> {
  if (!result) return undefined;
  try {
    return (await readPart(store, result.run, result.seq, 1))[0];
  } catch (error) {
    if (error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_")) return undefined;
    throw error;
  }
}

/** As it was journalled, with its secrets hidden. A large one is only named. */
export const shownResultOf = async (services: Services, row: StoredRow): Promise<Result | undefined> =>
  (await entryOfResult(services, row))?.facts?.result;

/** Whole and true, for the steps of a run that adopts it. */
export async function trueResultOf(services: Services, row: StoredRow): Promise<Result | undefined> {
  const entry = await entryOfResult(services, row);
  if (!entry?.facts?.result) return undefined;
  const values = new Values(services, row.result?.run ?? row.run);
  const result = (await values.unsealed(entry)).facts?.result as Result;
  return result.large ? { ...result, ...(await values.load(result.large)), large: undefined } : result;
}
