import { existsSync, readFileSync, statSync } from "node:fs";
import { join, parse, win32 } from "node:path";
import type { FileValue } from "../../common/file.ts";
import { ProblemError } from "../../common/problem.ts";
import { makeFolder, unwritable } from "../../config/files.ts";
import { filesOfRun } from "../../journal/run-files.ts";
import type { Flags } from "../flags.ts";
import { cleanLine, note, print, printJson, printProblems } from "../output.ts";
import { writePrivately } from "../private-file.ts";
import { fileLines } from "../screen/files.ts";
import { withSession } from "../session.ts";

/** A peer chose the name, so it must not lead out of the folder, hide the file, or pass for a flag or a device. */
function plainName({ name }: FileValue): string {
  const plain = win32.basename(name).replace(/[^\p{L}\p{M}\p{N} ._()+,@-]|^[. -]|[. ]$/gu, "_");
  const short = [...plain]
    .slice(-50)
    .join("")
    .replace(/^[. -]/, "_");
  return /^(con|prn|aux|nul|com\d|lpt\d)?(\.|$)/i.test(short) ? `file${short && "-"}${short}` : short;
}

const holds = (path: string, bytes: Uint8Array): boolean =>
  statSync(path).size === bytes.length && statSync(path).isFile() && readFileSync(path).equals(bytes);

/** Never replaces a file: if another has the name, this one's gets the start of its hash. */
function save(folder: string, file: FileValue, bytes: Uint8Array): string {
  const { base, name, ext } = parse(plainName(file));
  const [first, second] = [join(folder, base), join(folder, `${name}-${file.hash.slice(0, 12)}${ext}`)];
  const path = existsSync(first) && !holds(first, bytes) ? second : first;
  try {
    if (!existsSync(path) || !holds(path, bytes)) writePrivately(path, [bytes], "wx");
  } catch (error) {
    throw unwritable(path, error);
  }
  return path;
}

function chosen(all: FileValue[], names: readonly string[]): FileValue[] {
  const isNamed = ({ name, hash }: FileValue, given: string): boolean =>
    name === given || (given.length >= 8 && hash.startsWith(given));
  const missing = names.find((given) => !all.some((file) => isNamed(file, given)));
  if (missing === undefined)
    return all.filter((file) => names.length === 0 || names.some((given) => isNamed(file, given)));
  const remedy = "Leave out the names and --to, to list its files.";
  throw new ProblemError({ code: "FILE_UNKNOWN", cause: `This run has no file "${missing}".`, remedy });
}

export function files([id = "", ...names]: string[], flags: Flags & { to?: string }): Promise<number> {
  const { to, json } = flags;
  return withSession(flags, { offline: true }, async ({ host }) => {
    const run = await host.show(id, { valueBytesMax: 0 });
    const found = chosen(filesOfRun(run), names);
    if (found.length === 0) note(`Run ${run.run} has no files.`);
    if (to === undefined) {
      if (json) printJson({ files: found });
      else if (found.length > 0) print(fileLines(found).join("\n"));
      return 0;
    }
    makeFolder(to, 0o700);
    const saved: (FileValue & { path: string })[] = [];
    const problems: ProblemError["problems"] = [];
    for (const file of found) {
      try {
        const path = save(to, file, await host.file(run.run, file.hash));
        saved.push({ ...file, path });
        print(cleanLine(path));
      } catch (error) {
        if (!(error instanceof ProblemError)) throw error;
        problems.push(...error.problems);
      }
    }
    printProblems(problems);
    if (json) printJson({ files: saved, problems });
    return problems.length > 0 ? 1 : 0;
  });
}
