import { formatDuration, parseDurationMs } from "../../common/duration.ts";
import { type Flags, usageError } from "../flags.ts";
import { print, printJson } from "../output.ts";
import { counted } from "../report.ts";
import { withSession } from "../session.ts";

export function prune(_: string[], flags: Flags & { olderThan?: string; dryRun?: boolean }): Promise<number> {
  const { olderThan, dryRun } = flags;
  return withSession(flags, { offline: true }, async ({ host, interrupts: { signal } }) => {
    const ms = olderThan === undefined ? host.settings.retentionMs : parseDurationMs(olderThan);
    if (ms === undefined) {
      const cause = olderThan === undefined ? "The config sets no retention." : `"${olderThan}" is no duration.`;
      throw usageError(cause, "Give --older-than a number and one of d, h, m and s, such as 90d.");
    }
    const pruned = await host.prune(ms, { dryRun, signal });
    if (flags.json) printJson({ pruned, ...(dryRun && { dryRun }) });
    const runs = `${counted(pruned, "run")} that ended more than ${formatDuration(ms)} ago`;
    print(dryRun ? `Would remove ${runs}.` : `Removed ${runs}.`);
    const unknown = await host.runs({ unknown: true, limit: 1 });
    if (unknown.length > 0) print('Runs with an unknown effect stay. "hostproof runs --unknown" lists them.');
    return 0;
  });
}
