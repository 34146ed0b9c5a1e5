import { checkUp, type Finding } from "../../host/checkup.ts";
import type { Flags } from "../flags.ts";
import { Interrupts } from "../interrupts.ts";
import { cleanLine, formatProblem, note, paint, print, printJson, type Style, table } from "../output.ts";
import { settingsFor } from "../settings.ts";

const colors: Record<Finding["status"], Style> = { ok: "green", warning: "yellow", failed: "red", off: "dim" };

function printFindings(findings: readonly Finding[]): void {
  const rows = findings.map(({ kind, name, status, detail }) => [
    paint(colors[status], status),
    kind,
    name === kind ? "" : cleanLine(name),
    cleanLine(detail),
  ]);
  print(table(rows));
  for (const { status, problems } of findings) {
    for (const problem of problems) print(`\n${formatProblem(problem, status === "failed" ? "error" : "warning")}`);
  }
}

export async function doctor(_args: string[], flags: Flags): Promise<number> {
  const { signal } = new Interrupts();
  const settings = await settingsFor(flags, { fresh: true });
  const findings = await checkUp(settings, signal);
  if (signal.aborted) return 1;
  const ok = findings.every(({ status }) => status !== "failed");
  if (flags.json) printJson({ ok, findings });
  else printFindings(findings);
  if (settings.file === undefined) note("There is no hostproof.yaml here. `hostproof init` writes one.");
  return ok ? 0 : 1;
}
