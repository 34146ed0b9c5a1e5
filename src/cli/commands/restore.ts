import { existsSync } from "node:fs";
import { resolvePath, shownPath } from "../../config/files.ts";
import { restoreBackup } from "../../host/backup.ts";
import { storeFile } from "../../store/sqlite/open.ts";
import { type Flags, usageError } from "../flags.ts";
import { nextCommandOf } from "../next-command.ts";
import { cleanLine, note, paint, print, printJson, textStream } from "../output.ts";
import { counted } from "../report.ts";
import { wrap } from "../screen/text.ts";
import { withSession } from "../session.ts";
import { noStore, settingsFor } from "../settings.ts";

const caution = (made: string): string =>
  `It knows nothing of what was sent after ${made}. So a person is asked before each write under a once rule, and each write of a request that had not completed. Once you have checked those against the other systems' own records, end that with:`;

/** Whether the store was cautious until now. */
async function confirm(flags: Flags): Promise<boolean> {
  const { engine, dataDir } = await settingsFor(flags, { offline: true, fresh: true });
  if (!engine && !existsSync(storeFile(dataDir))) throw noStore(shownPath(dataDir));
  let wasCautious = false;
  await withSession(flags, { offline: true, fresh: true }, async ({ host: { store } }) => {
    wasCautious = await store.ledger.isRestored();
    await store.ledger.confirmRestored();
    return 0;
  });
  return wasCautious;
}

export async function restore([file]: string[], flags: Flags & { confirm?: boolean }): Promise<number> {
  if (file === undefined && !flags.confirm)
    throw usageError(
      "There is nothing to restore.",
      "Give a backup's file, or --confirm for a store that was restored.",
    );
  const restored =
    file === undefined
      ? undefined
      : await restoreBackup(await settingsFor(flags, { offline: true, fresh: true }), resolvePath(process.cwd(), file));
  const confirmed = flags.confirm ? await confirm(flags) : false;
  if (flags.json) printJson({ ...restored, confirmed });
  if (restored) print(`Restored ${counted(restored.runs, "run")}.`);
  for (const warning of restored?.warnings ?? []) note(paint("yellow", cleanLine(warning)));
  if (confirmed) print("Confirmed. No further write is held back because of the restore. Open questions stay open.");
  else if (!restored) print("This store awaits no confirmation, so nothing was changed.");
  else {
    print(wrap(caution(cleanLine(restored.made)), textStream()));
    print(`  ${paint("cyan", nextCommandOf(flags)("restore", ["--confirm"]))}`);
  }
  return 0;
}
