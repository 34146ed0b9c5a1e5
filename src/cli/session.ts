import type { Engine } from "../host/host.ts";
import type { Attendance, Run } from "../journal/run.ts";
import { attend } from "./attend.ts";
import { exitCodeOf } from "./exit-code.ts";
import type { RunFlags } from "./flags.ts";
import { Interrupts } from "./interrupts.ts";
import { type NextCommand, nextCommandOf } from "./next-command.ts";
import { print, printJson } from "./output.ts";
import { printReport } from "./screen/report.ts";
import { openWorkspace, type WorkspaceOptions } from "./settings.ts";

/** An open host, and the ways in which every command deals with its runs. */
export interface Session {
  host: Engine;
  interrupts: Interrupts;
  next: NextCommand;
  /** Drives a run in sight of the user. */
  attend(start: (attendance: Attendance) => Promise<Run>): Promise<Run>;
  /** Prints a run for a person, and gives its exit code. */
  report(run: Run, options?: { whole?: boolean }): number;
  /** Like `report`, for the one run of a command: with --json it is the document. */
  finish(run: Run, options?: { whole?: boolean }): Promise<number>;
}

async function printPlan({ plan }: Run): Promise<void> {
  const { Document, Scalar, visit } = await import("yaml");
  const document = new Document(plan, { aliasDuplicateObjects: false });
  // Printing spells out unsafe characters as escapes, which YAML reads back only between double quotes.
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && /(?!\n)[\p{C}\p{Zl}\p{Zp}]/u.test(node.value))
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  print(document.toString({ lineWidth: 0 }).replace(/\n$/, ""));
}

/** Opens the host for one command, and closes it and all that it started afterwards. */
export async function withSession(
  flags: RunFlags,
  options: WorkspaceOptions,
  work: (session: Session) => Promise<number>,
): Promise<number> {
  const interrupts = new Interrupts();
  const [workspace, { openHost }] = await Promise.all([openWorkspace(flags, options), import("../host/host.ts")]);
  const { demo, settings } = workspace;
  const ledgerLines = demo ? (await import("./demo-ledger.ts")).watchLedger(demo) : undefined;
  const next = nextCommandOf(demo ? { ...flags, config: undefined, data: demo } : flags);
  const host = await openHost(settings);

  const report: Session["report"] = (run, { whole } = {}) => {
    printReport(run, { next, user: flags.user, whole, demo: ledgerLines?.(run) });
    return exitCodeOf(run);
  };
  const finish: Session["finish"] = async (run, reportOptions) => {
    // A script has the rest in the document, but it too needs the commands that answer a wait.
    if (!flags.json || run.status === "waiting") report(run, reportOptions);
    if (flags.json) printJson(run);
    else if (run.dryRun && run.status === "completed") await printPlan(run);
    return exitCodeOf(run);
  };
  try {
    return await work({
      host,
      interrupts,
      next,
      report,
      finish,
      attend: (start) => attend(start, { flags, next, interrupts }),
    });
  } finally {
    await host.close();
    await workspace.close();
  }
}
