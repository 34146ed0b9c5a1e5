import { ProblemError } from "../common/problem.ts";
import { readEntries } from "./dialogue.ts";
import type { Entry, Start } from "./journal/entry.ts";
import { RunRecord } from "./journal/record.ts";
import { viewOf } from "./journal/view.ts";
import type { PropertyVerdict, Run } from "./run.ts";
import type { Services } from "./services.ts";
import type { RunRow, Store } from "./store.ts";

/** The run whose id is, or alone starts with, `given`. */
export function findRun(store: Store, given: string): string {
  const found = store.find(given);
  if (found.length === 1) return found[0] as string;
  const cause = found.length === 0 ? `There is no run "${given}".` : `More than one run starts with "${given}".`;
  const remedy =
    'List them with "hostproof runs". A run is kept under the --config and --data that it was started with.';
  throw new ProblemError({ code: found.length === 0 ? "RUN_UNKNOWN" : "RUN_AMBIGUOUS", cause, remedy });
}

function judge(monitorFor: Services["monitor"], entries: readonly Entry[]): PropertyVerdict[] {
  const monitor = monitorFor(entries[0]?.facts?.start as Start);
  for (const { event, moves } of entries) monitor.observe(event, moves);
  return monitor.verdicts();
}

/** For a list, in which one damaged journal must not hide the others. */
export function readListedRun(services: Pick<Services, "store" | "monitor">, { run, user, status }: RunRow): Run {
  try {
    return readRun(services, run);
  } catch (error) {
    if (!(error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_"))) throw error;
    const nothing = { steps: {}, waiting: [], properties: [], tokens: 0, head: "" };
    return { run, user, status, started: new Date(0).toISOString(), ...nothing, problems: error.problems };
  }
}

/** A run as the disk has it. */
export function readRun({ store, monitor }: Pick<Services, "store" | "monitor">, run: string): Run {
  const resting = store.row(run)?.status === "waiting";
  const { entries, head } = readEntries(store, run);
  const record = RunRecord.of(entries);
  return viewOf(record, { resting: resting && record.waits.size > 0, head, verdicts: () => judge(monitor, entries) });
}
