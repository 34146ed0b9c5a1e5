import { type Flags, usageError } from "../flags.ts";
import { nextCommandOf } from "../next-command.ts";
import { paint, print, printJson } from "../output.ts";
import { withSession } from "../session.ts";

export function erase(given: string[], flags: Flags & { whole?: boolean; rewrite?: boolean }): Promise<number> {
  if (given.length === 0 && !flags.rewrite) throw usageError("There is nothing to erase.", "Give the id of a run.");
  return withSession(flags, { offline: true }, async ({ host }) => {
    const { runs, linked, scrubbed } = await host.erase(given, flags.whole);
    const command = (args: string[]): string => `  ${paint("cyan", nextCommandOf(flags)("erase", args))}`;
    if (flags.json) printJson({ erased: runs, linked, scrubbed });
    for (const run of runs)
      print(flags.whole ? `Removed run ${run}.` : `Erased the data of run ${run}. Its journal still audits.`);
    if (linked.length > 0) print(`Linked runs hold copies of that data. To erase those too:\n${command(linked)}`);
    if (scrubbed) print("The store was rewritten. Backups and exports made before now still hold what they held.");
    else
      print(
        `The data may still lie in the store's free pages. The store is large and runs are at work, so rewrite it when none is:\n${command(["--rewrite"])}`,
      );
    return scrubbed ? 0 : 1;
  });
}
