import { resolvePath, shownPath } from "../../config/files.ts";
import { backUp } from "../../host/backup.ts";
import type { Flags } from "../flags.ts";
import { cleanLine, print, printJson } from "../output.ts";
import { counted } from "../report.ts";
import { settingsFor } from "../settings.ts";

export async function backup([given = ""]: string[], flags: Flags): Promise<number> {
  const file = resolvePath(process.cwd(), given);
  const { runs, key } = await backUp(await settingsFor(flags, { offline: true }), file);
  if (flags.json) printJson({ file, runs });
  print(cleanLine(`Backed up ${counted(runs, "run")} to ${shownPath(file)}.`));
  if (key)
    print(cleanLine(`It does not hold the credentials' key, which is in ${key}. Keep a copy of that elsewhere.`));
  return 0;
}
