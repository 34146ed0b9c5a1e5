// A search of runs as people write it, on every way in.
import { parseMomentMs } from "../common/moment.ts";
import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import type { RunStatus } from "../journal/run.ts";
import { historyLimits } from "../limits/history.ts";
import { onceKey } from "../orchestrator/ledger/keys.ts";
import { searchRuns } from "../orchestrator/search.ts";
import type { RunQuery, RunRow, Store } from "../store/store.ts";
import type { RunSearch } from "./types.ts";

const statuses: readonly RunStatus[] = ["running", "waiting", "completed", "failed", "canceled", "declined"];

function refuse(cause: string, remedy: string): never {
  throw new ProblemError({ code: "SEARCH_INVALID", cause, remedy });
}

const shown = (given: unknown): string => JSON.stringify(String(given).slice(0, 64));

function readStatuses(given: string): RunStatus[] {
  return given.split(",").map((word) => {
    const status = statuses.find((known) => known === word.trim().toLowerCase());
    const remedy = `Give any of ${statuses.join(", ")}, with commas between.${didYouMean(word, statuses)}`;
    return status ?? refuse(`No run has the status ${shown(word)}.`, remedy);
  });
}

export function readSince(given: string | Date): number {
  const ms = given instanceof Date ? given.getTime() : parseMomentMs(String(given), Date.now());
  if (ms !== undefined && !Number.isNaN(ms)) return ms;
  const remedy = "Give how long ago, such as 7d or 12h, or a date or time, such as 2026-03-01 or 2026-03-01T09:00Z.";
  return refuse(`${shown(given)} is not a time to look back to.`, remedy);
}

function readKey(given: string): string {
  const [, name, value = ""] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(given) ?? [];
  if (name !== undefined) return onceKey(name, value);
  return refuse(`${shown(given)} is not a key.`, "Give the name in a once rule and a value, as in invoice=INV-17.");
}

function readFind(given: string): string {
  if (given.length <= historyLimits.findChars) return given;
  return refuse(`The text to find has more than ${historyLimits.findChars} characters.`, "Search for a part of it.");
}

/** Newest first. Rejects with SEARCH_INVALID for a filter that cannot be read. */
export async function findRuns(
  store: Store,
  search: RunSearch & Pick<RunQuery, "limit" | "user" | "before">,
): Promise<RunRow[]> {
  const { limit, user, before, unfinished, status, playbook, key, find, since, unknown } = search;
  return searchRuns(store, {
    limit,
    user,
    before,
    unfinished,
    playbook,
    unknown,
    runs: key === undefined ? undefined : await store.ledger.runsOfKey(readKey(String(key))),
    statuses: status === undefined ? undefined : readStatuses(String(status)),
    find: find === undefined ? undefined : readFind(String(find)),
    since: since === undefined ? undefined : readSince(since),
  });
}
