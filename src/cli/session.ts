import { type Json, mask, unmask, unmaskText } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { hidden, secretTag } from "../common/secrets.ts";
import type { Engine } from "../host/host.ts";
import { hideProblem } from "../journal/hiding.ts";
import type { Attendance, Run, RunStep } from "../journal/run.ts";
import { partsOfStep } from "../journal/run-steps.ts";
import { stepsAsWritten } from "../plan/sub-plans.ts";
import { attend } from "./attend.ts";
import { exitCodeOf, gravest } from "./exit-code.ts";
import type { RunFlags } from "./flags.ts";
import { Interrupts } from "./interrupts.ts";
import { type NextCommand, nextCommandOf } from "./next-command.ts";
import { cleanLine, note, paint, print, streamJson } from "./output.ts";
import { printReport } from "./screen/report.ts";
import { checkDataFolder, openWorkspace, type WorkspaceOptions } from "./settings.ts";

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

async function printPlan({ plan, plannedBy }: Run): Promise<void> {
  const { Document, Scalar, visit } = await import("yaml");
  // Saved as a playbook, a model's plan must go on asking before it writes.
  const marked = {
    ...(plannedBy === "model" && { author: "model" }),
    ...plan,
    steps: stepsAsWritten(plan?.steps ?? {}),
  };
  const document = new Document(mask(marked as unknown as Json), { aliasDuplicateObjects: false });
  // Printing spells out unsafe characters as escapes, which YAML reads back only between double quotes.
  // A masked number needs them too, to be unmasked.
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value !== "string") return;
      // Read back, the mark would be sent in place of the value. A tag makes the file unreadable until it is edited.
      if (node.value.includes(hidden)) node.tag = secretTag;
      if (unmask(node.value) !== node.value || /(?!\n)[\p{C}\p{Zl}\p{Zp}]/u.test(node.value))
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  print(unmaskText(document.toString({ lineWidth: 0 })).replace(/\n$/, ""));
}

const isCut = (step: RunStep): boolean => step.omitted !== undefined || partsOfStep(step).some(isCut);

/** For `--json`. If the store has failed, the Run that says so is worth more than its values. */
export async function withAllValues(host: Engine, run: Run): Promise<Run> {
  if (!run.omitted && !Object.values(run.steps).some(isCut)) return run;
  try {
    const { steps, output, omitted, response } = await host.show(run.run);
    return { ...run, steps, ...(run.omitted && { output, omitted, response }) };
  } catch (error) {
    if (!(error instanceof ProblemError)) throw error;
    return { ...run, problems: [...run.problems, ...error.problems] };
  }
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
  if (!options.fresh || options.offline) checkDataFolder(flags, settings);
  const ledgerLines = demo ? (await import("./demo-ledger.ts")).watchLedger(demo) : undefined;
  const next = nextCommandOf(demo ? { ...flags, config: undefined, data: demo } : flags);
  const host = await openHost(settings);
  const undelivered = new Map<string, string>();
  // A server does so with its log, and once it has an address for the links.
  const delivers = !options.offline && !options.serving && !flags.dryRun;
  if (delivers) host.deliverNotices({ undelivered: ({ to, problem }) => undelivered.set(to, problem.cause) });

  const answering = { next, user: flags.user, users: settings.users };

  const report: Session["report"] = (run, { whole } = {}) => {
    printReport(run, { ...answering, whole, demo: ledgerLines?.(run) });
    return exitCodeOf(run);
  };
  const finish: Session["finish"] = async (run, reportOptions) => {
    // A script has the rest in the document, but it too needs the commands that answer a wait.
    if (!flags.json || run.status === "waiting") report(run, reportOptions);
    if (flags.json) await streamJson(await withAllValues(host, run));
    else if (run.dryRun && run.status === "completed") await printPlan(run);
    if (run.undoneBy === undefined) return exitCodeOf(run);
    const undo = await host.show(run.undoneBy, { valueBytesMax: 0 }).catch(() => undefined); // It may have been pruned.
    if (undo && (!flags.json || undo.status === "waiting")) {
      print();
      report(undo);
    }
    return gravest([run, undo ?? run].map(exitCodeOf));
  };
  try {
    return await work({
      host,
      interrupts,
      next,
      report,
      finish,
      attend: (start) => attend(start, { flags, interrupts, answering }),
    });
  } catch (error) {
    // A refusal may quote what was given, and no run has hidden the secrets in it.
    if (!(error instanceof ProblemError)) throw error;
    throw new ProblemError(error.problems.map((problem) => hideProblem(problem, settings.secrets)));
  } finally {
    await host.close();
    for (const [to, cause] of undelivered)
      note(paint("yellow", cleanLine(`A try to notify ${to} failed: ${cause} See "hostproof notices".`)));
    await workspace.close();
  }
}
