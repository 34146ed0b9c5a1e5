// Runs as the store has them, for any process.

import { parseJson } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { yieldThread } from "../common/slices.ts";
import { altered, attachedTo, type Chain, entriesOf, type Link, sha256 } from "../journal/chain.ts";
import type { Entry, Large, Start } from "../journal/entry.ts";
import { allWithin } from "../journal/parts.ts";
import { RunRecord } from "../journal/record.ts";
import type { Fill } from "../journal/results.ts";
import { retryKeyOf } from "../journal/retry.ts";
import type { Run } from "../journal/run.ts";
import { largeOfOutput, largeOfSteps, nameOf, type RunState, viewOf, viewOfEnded } from "../journal/view.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { Journals, RunRow } from "../store/store.ts";
import { RunMonitor } from "../verify/monitor.ts";

/** Which of a run's large values to read for its Run. */
export interface ShowOptions {
  /** Default: all of them. */
  valueBytesMax?: number;
  /** A step, or an item such as `pay[3]`, whose values are read whatever their size. */
  step?: string;
  /** For a list: not even a large output is read. */
  brief?: boolean;
}

export const hasEnded = ({ status }: Pick<RunRow, "status">): boolean => status !== "running" && status !== "waiting";

/** The run whose id is, or alone starts with, `given`. */
export async function findRun(journals: Journals, given: string): Promise<string> {
  const found = await journals.find(given);
  if (found.length === 1) return found[0] as string;
  const cause = found.length === 0 ? `There is no run "${given}".` : `More than one run starts with "${given}".`;
  const remedy =
    'List them with "hostproof runs". A run is kept under the --config and --data that it was started with.';
  throw new ProblemError({ code: found.length === 0 ? "RUN_UNKNOWN" : "RUN_AMBIGUOUS", cause, remedy });
}

const rowOf = async (journals: Journals, run: string): Promise<RunRow> => (await journals.row(run)) as RunRow;

/** At most `count` entries from `seq` on, which must exist. With `ending`, they must reach that end. */
export async function loadPart(
  journals: Journals,
  run: string,
  seq: number,
  count: number,
  ending?: Pick<RunRow, "head">,
): Promise<Chain> {
  const links = await journals.links(run, Math.max(0, seq - 1), seq + count);
  const from = seq === 0 ? undefined : { seq, previous: links.shift()?.hash ?? "" };
  const needed = links.flatMap((link) => attachedTo(link).needed);
  const blobs = needed.length > 0 ? await journals.blobs(needed) : new Map<string, string>();
  const head = ending?.head ?? links.at(-1)?.hash ?? "";
  return { run, links, blobs, head, length: ending ? count : links.length, from };
}

export const readPart = async (journals: Journals, run: string, seq: number, count: number): Promise<Entry[]> =>
  entriesOf(await loadPart(journals, run, seq, count));

/** A run's entries from `seq` to where `row` ends, a page at a time, with their hashes checked. */
export async function* pagesOf(journals: Journals, row: RunRow, seq = 0): AsyncGenerator<Entry[]> {
  for (let next = seq; next < row.length || next === 0; ) {
    if (next > seq) await yieldThread();
    const count = Math.min(row.length - next, runtimeLimits.pageEntries);
    const page = entriesOf(
      await loadPart(journals, row.run, next, count, next + count === row.length ? row : undefined),
    );
    next += page.length;
    yield page;
  }
}

export async function loadEntries(journals: Journals, run: string): Promise<Entry[]> {
  const pages: Entry[][] = [];
  for await (const page of pagesOf(journals, await rowOf(journals, run))) pages.push(page);
  return pages.flat();
}

/** A whole journal with all that it names, for an audit or an export. */
export async function loadChain(journals: Journals, run: string): Promise<Chain> {
  const { head, length } = await rowOf(journals, run);
  const links: Link[] = await journals.links(run, 0, length);
  const attached = links.map(attachedTo);
  const files = new Map<string, Uint8Array>();
  for (const hash of new Set(attached.flatMap((one) => one.files))) {
    const bytes = await journals.file(hash);
    if (bytes) files.set(hash, bytes);
  }
  return { run, links, blobs: await journals.blobs(attached.flatMap((one) => one.blobs)), files, head, length };
}

/** The JSON text of a large value, with its hash checked. */
export async function loadBlob(journals: Journals, run: string, { hash }: Large): Promise<string> {
  const text = (await journals.blobs([hash])).get(hash);
  if (text !== undefined && sha256(text) === hash) return text;
  throw new ProblemError(altered(run, `lacks the value ${hash}, or that was edited`));
}

/** The large values that a Run shows: its output, the chosen step's, and then others while they fit. */
function largeToShow(
  record: RunRecord,
  { valueBytesMax = Number.POSITIVE_INFINITY, step, brief }: ShowOptions,
): Large[] {
  if (brief) return [];
  const bytesOf = (list: Large[]): number => list.reduce((sum, { bytes }) => sum + bytes, 0);
  const output = record.status ? largeOfOutput(record) : [];
  const named = step === undefined ? [] : record.tasks.filter((task) => nameOf(record, task) === step);
  let roomBytes = valueBytesMax;
  return [
    ...(bytesOf(output) <= Math.max(valueBytesMax, runtimeLimits.outputShownBytes) ? output : []),
    ...largeOfSteps(named.flatMap((task) => [...allWithin(task)])),
    ...largeOfSteps(record.tasks).filter(({ bytes }) => {
      if (bytes > roomBytes) return false;
      roomBytes -= bytes;
      return true;
    }),
  ];
}

/** A Run with the large values that `options` asks for. `state` is read last, with the record as it then is. */
export async function viewWith(
  record: RunRecord,
  state: () => RunState,
  options: ShowOptions,
  load: (large: Large) => Promise<object>,
): Promise<Run> {
  const loaded = new Map<string, object>();
  for (const large of largeToShow(record, options)) {
    if (loaded.has(large.hash)) continue;
    loaded.set(large.hash, await load(large));
    if (large.bytes > runtimeLimits.inlineBytes * 16) await yieldThread();
  }
  const fill: Fill = (fact) => {
    const value = fact.large && loaded.get(fact.large.hash);
    return value ? { ...fact, ...value, large: undefined } : fact;
  };
  return (record.status ? viewOfEnded : viewOf)(record, state(), fill);
}

/** A run's journal, read as it grows. It holds no secret. */
export class RunReader {
  readonly record: RunRecord;
  readonly #journals: Journals;
  /** A run that has ended has its verdicts in its journal. */
  readonly #monitor: RunMonitor | undefined;
  #row: RunRow;
  #length = 0;

  private constructor(journals: Journals, row: RunRow, { facts, at }: Entry, judge: boolean) {
    this.#journals = journals;
    this.#row = row;
    this.record = new RunRecord(facts?.start as Start, at);
    this.#monitor = judge ? new RunMonitor(this.record.start) : undefined;
  }

  /** Reads as far as `row` goes. Without `judge`, the Run of a run that has not ended has no verdicts. */
  static async open(journals: Journals, row: RunRow, judge = !hasEnded(row)): Promise<RunReader> {
    let reader: RunReader | undefined;
    for await (const page of pagesOf(journals, row)) {
      reader ??= new RunReader(journals, row, page[0] as Entry, judge);
      reader.#add(page);
    }
    return reader as RunReader;
  }

  #add(page: readonly Entry[]): void {
    for (const entry of page) {
      this.record.add(entry);
      this.#monitor?.observe(entry.event, entry.moves);
    }
    this.#length += page.length;
  }

  /** Reads on to where `row` ends, and gives each page to `onPage` once the record has it. */
  async catchUp(row: RunRow, onPage: (entries: Entry[]) => void): Promise<void> {
    if (row.length < this.#length) return;
    this.#row = row;
    for await (const page of pagesOf(this.#journals, row, this.#length)) {
      this.#add(page);
      onPage(page);
    }
  }

  get resting(): boolean {
    return this.#row.status === "waiting" && this.#row.length === this.#length && this.record.waits.size > 0;
  }

  readonly #state = (): RunState => {
    const { head, trouble } = this.#row;
    return { resting: this.resting, head, trouble, verdicts: () => this.#monitor?.verdicts() ?? [] };
  };

  /** With no large value. */
  view(): Run {
    return viewOf(this.record, this.#state(), (fact) => fact);
  }

  show(options: ShowOptions): Promise<Run> {
    const load = async (large: Large): Promise<object> =>
      parseJson(await loadBlob(this.#journals, this.#row.run, large)) as object;
    return viewWith(this.record, this.#state, options, load);
  }
}

export const loadRecord = async (journals: Journals, run: string): Promise<RunRecord> =>
  (await RunReader.open(journals, await rowOf(journals, run), false)).record;

/** A journal ends with its run, so it does not tell of a retry. */
async function withRetry(journals: Journals, run: Run): Promise<Run> {
  const mayBeRetried = hasEnded(run) && (run.status !== "completed" || run.dryRun);
  const retriedBy = mayBeRetried ? await journals.keyed(run.user, retryKeyOf(run.run)) : undefined;
  return retriedBy === undefined ? run : { ...run, retriedBy };
}

export const loadRun = async (journals: Journals, run: string, options: ShowOptions = {}): Promise<Run> =>
  withRetry(journals, await (await RunReader.open(journals, await rowOf(journals, run))).show(options));

/** A run as it stood just after entry `seq`, which is not its last. */
export async function loadRunAt(journals: Journals, run: string, seq: number, options: ShowOptions = {}): Promise<Run> {
  const [{ hash: head = "" } = {}] = await journals.links(run, seq, seq + 1);
  const row: RunRow = { ...(await rowOf(journals, run)), status: "running", length: seq + 1, head, trouble: undefined };
  return (await RunReader.open(journals, row)).show(options);
}

/** For a list, in which one damaged journal must not hide the others. It reads no large value. */
export async function loadListedRun(journals: Journals, row: RunRow): Promise<Run> {
  try {
    return await withRetry(journals, (await RunReader.open(journals, row)).view());
  } catch (error) {
    if (!(error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_"))) throw error;
    const { run, user, status } = row;
    const nothing = { steps: {}, waiting: [], answers: [], properties: [], tokens: 0, head: "" };
    return { run, user, status, started: new Date(0).toISOString(), ...nothing, problems: error.problems };
  }
}
