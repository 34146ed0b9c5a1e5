import stringWidth from "fast-string-width";
import type { RunSearch } from "../../host/types.ts";
import type { Run } from "../../journal/run.ts";
import { runtimeLimits } from "../../limits/run.ts";
import { exitCodeOf } from "../exit-code.ts";
import type { Flags } from "../flags.ts";
import { cleanLine, note, paint, print, streamJson, table } from "../output.ts";
import { statusStyles } from "../screen/report.ts";
import { roughly, truncate } from "../screen/text.ts";
import { withSession } from "../session.ts";

function statusOf(run: Run): string {
  if (exitCodeOf(run) === 4) return paint("magenta", `${run.status}, effect unknown`);
  return paint(statusStyles[run.status], run.dryRun ? `${run.status} (dry run)` : run.status);
}

/** A run whose journal cannot be read has no head, and only its problem to show. */
const subjectOf = ({ head, problems, request, plan, erased }: Run): string =>
  head === "" ? (problems[0]?.cause ?? "") : erased ? "(erased)" : (request ?? `plan ${plan?.name ?? ""}`);

function rowOf(run: Run): string[] {
  const steps = Object.values(run.steps);
  const done = steps.filter(({ state }) => state === "COMPLETED").length;
  const started = process.stdout.isTTY ? `${roughly(Date.now() - Date.parse(run.started))} ago` : run.started;
  return [run.run, statusOf(run), ...(run.head === "" ? ["?", "?"] : [started, `${done}/${steps.length}`])];
}

function listing(runs: Run[]): string {
  const heads = ["RUN", "STATUS", "STARTED", "STEPS"].map((head) => paint("dim", head));
  const rows = [heads, ...runs.map(rowOf)];
  const used = table(rows.map((row) => [...row, "|"])).split("\n", 1)[0] ?? "";
  const room = (process.stdout.columns || 200) - stringWidth(used);
  const subjects = ["REQUEST", ...runs.map((run) => cleanLine(subjectOf(run)))];
  const fitted = subjects.map((subject) => truncate(subject, room));
  return table(rows.map((row, at) => [...row, at === 0 ? paint("dim", fitted[0] ?? "") : (fitted[at] ?? "")]));
}

export function runs(_: string[], flags: Flags & RunSearch & { limit?: number }): Promise<number> {
  const { limit = runtimeLimits.runsListed, unfinished, status, playbook, key, find, since, unknown } = flags;
  const filters = { status, playbook, key, find, since, unknown };
  const isSearch = Object.values(filters).some((filter) => filter !== undefined);
  const none = isSearch ? "No run matches." : `No ${unfinished ? "unfinished runs" : "runs yet"}.`;
  return withSession(flags, { offline: true }, async ({ host }) => {
    const found = await host.runs({ limit: limit + 1, unfinished, ...filters });
    const listed = found.slice(0, limit);
    if (flags.json) await streamJson({ runs: listed });
    else print(listed.length > 0 ? listing(listed) : none);
    if (found.length === 0 && !unfinished && !isSearch && host.settings.engine)
      note(paint("dim", 'Runs from before the config named an engine are listed after "hostproof migrate".'));
    if (found.length > limit) note(paint("dim", "There are older runs. A higher --limit lists them."));
    return 0;
  });
}
