import { type UndeliveredNotice, undeliveredNotices } from "../../host/notices/undelivered.ts";
import type { Flags } from "../flags.ts";
import { clean, cleanLine, note, paint, print, printJson } from "../output.ts";
import { counted } from "../report.ts";
import { withSession } from "../session.ts";

function printNotice({ to, at, text, tries, next, problem }: UndeliveredNotice): void {
  print(`${paint("bold", cleanLine(`To ${to}`))}, since ${at}`);
  print(clean(text).replace(/^/gm, "  "));
  if (problem) print(`  ${paint("red", cleanLine(problem.cause))} ${cleanLine(problem.remedy)}`);
  if (next && tries > 0)
    print(paint("dim", `  It has failed ${counted(tries, "time")}. The next try is due at ${next}.`));
}

export function notices(_: string[], flags: Flags): Promise<number> {
  return withSession(flags, { offline: true, fresh: true }, async ({ host }) => {
    const listed = await undeliveredNotices(host);
    if (flags.json) printJson({ notices: listed });
    else if (listed.length === 0) print("No notice is waiting to be delivered.");
    else {
      listed.forEach(printNotice);
      note(paint("dim", 'They are tried again while "hostproof serve" runs, and by each command that drives a run.'));
    }
    return 0;
  });
}
