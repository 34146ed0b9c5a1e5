// Judges a journal again, with no config and nothing running.
import { type Json, stringifyJson } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { type Chain, isErased, readChain } from "../journal/chain.ts";
import type { Entry, Start } from "../journal/entry.ts";
import { loadState } from "../journal/stored-state.ts";
import { initialState } from "../kernel/state.ts";
import { kernelVersion, step } from "../kernel/step.ts";
import { allHold, type PropertyReport, type Report } from "../logic/report.ts";
import { isSame } from "./contract/clauses.ts";
import { RunMonitor } from "./monitor.ts";
import { properties } from "./properties.ts";
import { Teller } from "./story.ts";

export interface Audit extends Report {
  run: string;
  /** The entries that could be trusted. */
  entries: number;
  head: string;
  /** The journal ends with the run's response. */
  finished: boolean;
  /** The data of some entries was erased, so only their events and moves were checked. */
  erased?: true;
  /** This release's kernel makes the same moves from the same events. Absent if another kernel began the run. */
  replayed?: boolean;
}

const distrust = "Do not rely on this copy. Export it again from the host that ran it.";

/**
 * A chain can be hashed anew by whoever edits it. But the moves must still be the ones that the events lead to, and the
 * stored records, from which the run would resume, must give the state that they lead to.
 */
function replay(run: string, start: Start, entries: readonly Entry[]): Problem | undefined {
  const altered = (cause: string): Problem => ({ code: "JOURNAL_ALTERED", cause, remedy: distrust });
  let state = initialState(start.settings);
  for (const { seq, event, moves } of entries) {
    const next = step(state, event);
    if (stringifyJson(next.moves as Json) !== stringifyJson(moves as Json))
      return altered(`Entry ${seq} of run ${run} has moves that the kernel does not make from its event.`);
    state = next.state;
  }
  if (isSame(loadState(entries), state)) return undefined;
  return altered(`The journal of run ${run} stores a state that its events do not lead to.`);
}

function judge(start: Start, entries: readonly Entry[]): PropertyReport[] {
  const monitor = new RunMonitor(start);
  /** How many entries it took to break each property. */
  const brokenAfter = new Map<string, number>();
  entries.forEach(({ event, moves }, position) => {
    if (!monitor.observe(event, moves)) return;
    for (const { id, verdict } of monitor.verdicts())
      if (verdict === "violated" && !brokenAfter.has(id)) brokenAfter.set(id, position + 1);
  });
  const texts = [...properties.map(({ formula }) => formula), ...start.formulas.map(({ text }) => text)];
  return monitor.verdicts().map(({ id, verdict, step }, position) => {
    const amended = properties[position]?.printed !== undefined;
    const report = {
      id,
      formula: texts[position] as string,
      ...(amended && { amended }),
      verdict,
      ...(step && { step }),
    };
    if (verdict !== "violated") return report;
    const teller = new Teller();
    const events = entries.slice(0, brokenAfter.get(id)).flatMap((entry) => teller.tell(entry));
    return { ...report, counterexample: { events } };
  });
}

/** With `head`, a hash that was kept elsewhere, even a journal that was rewritten whole is found out. */
export function auditChain(chain: Chain, head?: string): Audit {
  const { run } = chain;
  const { entries, problem } = readChain(chain);
  const start = entries[0]?.facts?.start;
  const problems = problem ? [problem] : [];
  if (head !== undefined && !problem && head.toLowerCase() !== chain.head) {
    const cause = `The journal of run ${run} ends with the hash ${chain.head}, not with the one given.`;
    problems.push({
      code: "JOURNAL_HEAD",
      cause,
      remedy: `If the run has gone on since, use its later hash. Otherwise: ${distrust}`,
    });
  }
  let judged: PropertyReport[] = [];
  let replayed: boolean | undefined;
  try {
    if (!start && !problem) throw new TypeError("It has no start.");
    if (start) judged = judge(start, entries);
    if (start?.kernel === kernelVersion) {
      const mismatch = replay(run, start, entries);
      replayed = mismatch === undefined;
      if (mismatch) problems.push(mismatch);
    }
  } catch {
    const cause = `The journal of run ${run} has sound hashes, but entries that hostproof did not write.`;
    problems.push({ code: "JOURNAL_ALTERED", cause, remedy: distrust });
  }
  // What holds on a part of a journal, or on a false one, says nothing of the run.
  const doubted = (report: PropertyReport): PropertyReport =>
    report.verdict === "violated" ? report : { ...report, verdict: "inconclusive" };
  const reports = problems.length > 0 ? judged.map(doubted) : judged;
  return {
    holds: problems.length === 0 && allHold(reports),
    states: 0,
    run,
    entries: entries.length,
    head: chain.head,
    finished: entries.some(({ moves }) => moves.some((move) => move?.type === "respond")),
    ...(chain.links.some(isErased) && { erased: true }),
    replayed,
    properties: reports,
    problems,
  };
}
