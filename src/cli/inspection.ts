import { mkdirSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { messageOf, ProblemError } from "../common/problem.ts";
import type { Inspection, Subject } from "../inspect/report/types.ts";
import { cleanLine, note } from "./output.ts";
import { writePrivately } from "./private-file.ts";
import { finishReport } from "./report.ts";

export interface InspectionFlags {
  json?: boolean;
  strict?: boolean;
  sarif?: string;
  html?: string;
}

/** Writes the files that the flags ask for, prints the report, and gives the exit code. */
export async function finishInspection(report: Inspection, flags: InspectionFlags, subject: Subject): Promise<number> {
  const { sarif, html } = flags;
  requireDistinct([subject.file, sarif, html].filter((file) => file !== undefined));
  if (sarif !== undefined) {
    const { toSarif } = await import("../inspect/report/sarif.ts");
    const { version } = createRequire(import.meta.url)("hostproof/package.json");
    save(sarif, `${JSON.stringify(toSarif(report, subject.file, version), null, 2)}\n`);
  }
  if (html !== undefined) save(html, (await import("../inspect/report/html.ts")).toHtml(report, subject));
  const code = finishReport(report, flags);
  for (const file of [sarif, html]) if (file !== undefined) note(`Wrote ${cleanLine(file)}.`);
  return code;
}

function realPath(file: string): string {
  try {
    return realpathSync(file);
  } catch {
    return resolve(file);
  }
}

function requireDistinct(files: string[]): void {
  const paths = files.map(realPath);
  const file = files.find((_, index) => paths.indexOf(paths[index] as string) < index);
  if (file === undefined) return;
  const cause = "This file is named twice, so a report would overwrite it.";
  throw new ProblemError({ code: "USAGE", file, cause, remedy: "Give --sarif and --html a file of their own." });
}

function save(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writePrivately(file, [text]);
  } catch (error) {
    const cause = `The report cannot be written: ${messageOf(error)}.`;
    throw new ProblemError({ code: "FILE_UNWRITABLE", file, cause, remedy: "Name a file in a folder that you own." });
  }
}
