import { ProblemError } from "../common/problem.ts";
import type { Chain } from "../journal/chain.ts";
import type { Entry, Start } from "../journal/entry.ts";
import { RunRecord } from "../journal/record.ts";
import type { PropertyVerdict, Run } from "../journal/run.ts";
import { viewOf } from "../journal/view.ts";
import type { Journals, RunRow } from "../store/store.ts";
import { RunMonitor } from "../verify/monitor.ts";
import { entriesOf } from "./dialogue.ts";
import type { Services } from "./services.ts";

/** The run whose id is, or alone starts with, `given`. */
export async function findRun(journals: Journals, given: string): Promise<string> {
  const found = await journals.find(given);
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
export async function loadListedRun(journals: Journals, row: RunRow): Promise<Run> {
  const { run, user, status } = row;
  try {
    return runOf(await journals.chain(run), row);
  } catch (error) {
    if (!(error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_"))) throw error;
    const nothing = { steps: {}, waiting: [], properties: [], tokens: 0, head: "" };
    return { run, user, status, started: new Date(0).toISOString(), ...nothing, problems: error.problems };
  }
}

/** `row` is read before `chain`. Once the journal has grown past it, it no longer tells whether the run rests. */
function runOf(chain: Chain, row?: RunRow, monitor: Services["monitor"] = (start) => new RunMonitor(start)): Run {
  const entries = entriesOf(chain);
  const record = RunRecord.of(entries);
  const resting = row?.status === "waiting" && row.length === chain.length && record.waits.size > 0;
  return viewOf(record, { resting, head: chain.head, verdicts: () => judge(monitor, entries) });
}

/** A run as the journals have it. */
export async function loadRun(journals: Journals, run: string): Promise<Run> {
  const row = await journals.row(run);
  return runOf(await journals.chain(run), row);
}

/** A run as it stood just after entry `seq`, which is not its last. */
export async function loadRunAt(journals: Journals, run: string, seq: number): Promise<Run> {
  return runOf(await journals.part(run, 0, seq + 1));
}

/** `loadRun` for the embedded runtime, which cannot wait. */
export function readRun({ store, monitor }: Pick<Services, "store" | "monitor">, run: string): Run {
  const row = store.row(run);
  return runOf(store.chain(run), row, monitor);
}
