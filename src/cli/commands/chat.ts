import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { ProblemError } from "../../common/problem.ts";
import type { Run } from "../../journal/run.ts";
import { onTerminal } from "../attend.ts";
import { gravest } from "../exit-code.ts";
import type { PlanningFlags } from "../flags.ts";
import type { Interrupts } from "../interrupts.ts";
import { cleanLine, note, paint, print, printProblems, streamJson } from "../output.ts";
import { withAllValues, withSession } from "../session.ts";

/** Reads each line with a reader of its own, since prompts need the terminal in between. */
async function* typedLines(interrupts: Interrupts): AsyncGenerator<string> {
  let history: string[] = [];
  while (!interrupts.terminated) {
    interrupts.reset();
    const { signal } = interrupts;
    const reader = createInterface({ input: process.stdin, output: process.stderr, history, signal });
    reader.on("history", (lines) => {
      history = lines;
    });
    const line = await new Promise<string | undefined>((resolve) => {
      reader.once("close", () => resolve(undefined)).question(`${paint("cyan", "›")} `, resolve);
    });
    reader.close();
    note();
    if (line === undefined) return;
    yield line;
  }
}

export function chat(_: string[], flags: PlanningFlags): Promise<number> {
  const { session = randomUUID().slice(0, 8), user } = flags;
  const interactive = onTerminal() && process.stdin.isTTY;
  return withSession(flags, { fresh: true }, async ({ host, attend, report, interrupts }) => {
    const runs: Run[] = [];
    const exitCodes: number[] = [];
    const help = interactive ? " Type a request. Ctrl-C cancels one; Ctrl-D or exit leaves." : "";
    note(paint("dim", `Session ${cleanLine(session)}.${help}`));
    const lines = interactive
      ? typedLines(interrupts)
      : createInterface({ input: process.stdin, signal: interrupts.signal });
    for await (const line of lines) {
      const request = line.trim();
      if (/^\/?(exit|quit)$/i.test(request) || interrupts.signal.aborted) break;
      if (request === "") continue;
      try {
        const options = { request, session, user, noPlaybooks: flags.playbooks === false, stream: onTerminal() };
        const run = await attend((attendance) => host.run({ ...options, ...attendance }));
        runs.push(run);
        exitCodes.push(report(run));
        print();
        // A script's next line may rest on this one, and nobody is there to judge that.
        if (!interactive && (exitCodes.at(-1) ?? 0) >= 3) break;
      } catch (error) {
        if (!(error instanceof ProblemError) || runs.length === 0) throw error;
        printProblems(error.problems);
        exitCodes.push(1);
      }
    }
    if (flags.json)
      await streamJson({ session, runs: await Promise.all(runs.reverse().map((run) => withAllValues(host, run))) });
    return gravest(exitCodes);
  });
}
