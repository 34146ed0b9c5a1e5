import { type Problem, ProblemError } from "../../common/problem.ts";
import type { Run } from "../../journal/run.ts";
import { gravest, hasEnded } from "../exit-code.ts";
import type { Flags } from "../flags.ts";
import { note, print, printProblems, streamJson } from "../output.ts";
import { type Session, withAllValues, withSession } from "../session.ts";

/** Oldest first. A run that cannot be resumed does not hold up the others. */
async function resumeAll({ host, attend, report, interrupts }: Session, { json }: Flags): Promise<number> {
  const runs: Run[] = [];
  const problems: Problem[] = [];
  const exitCodes: number[] = [];
  const unfinished = await host.runs({ unfinished: true, limit: Number.MAX_SAFE_INTEGER });
  for (const { run: id } of unfinished.reverse()) {
    if (interrupts.signal.aborted) break;
    try {
      const run = await attend((attendance) => host.resume(id, attendance));
      if (runs.push(run) > 1) print();
      exitCodes.push(report(run));
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      if (error.problems.some(({ code }) => code === "RUN_OWNED"))
        note(`Run ${id} is left to the process that has it.`);
      else problems.push(...error.problems);
    }
  }
  printProblems(problems);
  if (json)
    await streamJson({ runs: await Promise.all(runs.reverse().map((run) => withAllValues(host, run))), problems });
  else if (runs.length === 0 && problems.length === 0) print("No run needs resuming.");
  return gravest([...exitCodes, problems.length > 0 ? 1 : 0]);
}

export function resume([run]: string[], flags: Flags): Promise<number> {
  return withSession(flags, {}, async (session) => {
    if (run === undefined) return await resumeAll(session, flags);
    const before = await session.host.show(run, { valueBytesMax: 0 });
    const undo = before.undoneBy && (await session.host.store.row(before.undoneBy));
    if (undo && (undo.status === "running" || undo.status === "waiting")) {
      note(`Run ${before.run} has ended. Its undo, run ${undo.run}, carries on.`);
      return await session.finish(await session.attend((attendance) => session.host.resume(undo.run, attendance)));
    }
    if (hasEnded(before)) {
      const rest =
        before.status === "completed" ? "" : ' "hostproof retry" does what is left of a run that did not complete.';
      note(`Run ${before.run} has ended, so resume did nothing.${rest}`);
    }
    return await session.finish(await session.attend((attendance) => session.host.resume(run, attendance)));
  });
}
