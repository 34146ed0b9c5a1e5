import { summarizeTrigger, type TriggerSummary } from "../../host/triggers.ts";
import { triggerLimits } from "../../limits/triggers.ts";
import type { Firing } from "../../store/firings.ts";
import { type Flags, usageError } from "../flags.ts";
import { cleanLine, note, paint, print, printJson, table } from "../output.ts";
import { withSession } from "../session.ts";

/** In the schedule's own zone, which is how it was written. */
const timeOf = (iso: string, timeZone = "UTC"): string =>
  new Date(iso).toLocaleString("sv-SE", { timeZone }).replace(/:00$/, "") + (timeZone === "UTC" ? " UTC" : "");

function outcomeOf({ status, run, by, count = 1 }: Firing): string {
  if (status === "started") return cleanLine(`started ${run}${by ? `, for ${by}` : ""}`);
  if (status === "delivered") return status;
  const others = count > 1 ? `, with ${count - 1}${count < triggerLimits.missedCounted ? "" : " or"} more` : "";
  return paint(status === "failed" ? "red" : "yellow", status + others);
}

const heads = (...names: string[]): string[] => names.map((name) => paint("dim", name));

function rowOf({ name, cron, timezone, path, playbook, event, last, next }: TriggerSummary): string[] {
  return [
    name,
    path ? `POST ${path}` : cleanLine(`${cron} ${timezone}`),
    cleanLine(playbook ?? `event ${event}`),
    next ? timeOf(next, timezone) : "-",
    last ? `${timeOf(last.at, timezone)} ${outcomeOf(last)}` : "never",
  ];
}

function printFirings({ timezone, firings }: TriggerSummary): void {
  const rows = firings.map((one) => [timeOf(one.at, timezone), outcomeOf(one), cleanLine(one.problem?.cause ?? "")]);
  if (rows.length > 0) print(`\n${table([heads("FIRING", "OUTCOME", ""), ...rows])}`);
}

export function triggers([name]: string[], flags: Flags): Promise<number> {
  return withSession(flags, { offline: true, fresh: true }, async ({ host: { settings, store } }) => {
    const chosen = settings.triggers.filter((trigger) => name === undefined || trigger.name === name);
    if (name !== undefined && chosen.length === 0)
      throw usageError(`There is no trigger "${name}".`, '"hostproof triggers" lists them.');
    const listed = await Promise.all(chosen.map((trigger) => summarizeTrigger(store, trigger)));
    if (flags.json) printJson({ triggers: listed });
    else if (listed.length === 0) print("The config has no triggers. See docs/how-to/schedule-and-notify.md.");
    else {
      print(table([heads("TRIGGER", "WHEN", "STARTS", "NEXT", "LAST"), ...listed.map(rowOf)]));
      if (name !== undefined) listed.forEach(printFirings);
      else if (listed.some(({ last }) => last?.problem)) note(paint("dim", '"hostproof triggers NAME" says why.'));
      if (listed.every(({ last }) => !last)) note(paint("dim", 'Triggers fire only while "hostproof serve" runs.'));
    }
    return 0;
  });
}
