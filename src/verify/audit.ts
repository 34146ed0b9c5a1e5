// Judges a journal again, with no config and nothing running.
import type { Problem } from "../common/problem.ts";
import { type Chain, readChain } from "../journal/chain.ts";
import type { Entry, Start } from "../journal/entry.ts";
import { initialState } from "../kernel/state.ts";
import { kernelVersion, step } from "../kernel/step.ts";
import { allHold, type PropertyReport, type Report } from "../logic/report.ts";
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
  /** This release's kernel makes the same moves from the same events. Absent if another kernel wrote it. */
  replayed?: boolean;
}

const distrust = "Do not rely on this copy. Export it again from the host that ran it.";

/** A chain can be hashed anew by whoever edits it, but the moves must still be the ones that the events lead to. */
function replay(run: string, start: Start, entries: readonly Entry[]): Problem | undefined {
  let state = initialState(start.settings);
  for (const { seq, event, moves } of entries) {
    const next = step(state, event);
    if (JSON.stringify(next.moves) !== JSON.stringify(moves)) {
      const cause = `Entry ${seq} of run ${run} has moves that the kernel does not make from its event.`;
      return { code: "JOURNAL_ALTERED", cause, remedy: distrust };
    }
    state = next.state;
  }
  return undefined;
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
    replayed,
    properties: reports,
    problems,
  };
}
