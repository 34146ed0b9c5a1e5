import { existsSync } from "node:fs";
import { withEnginePackages } from "../../common/optional.ts";
import { shownPath } from "../../config/files.ts";
import { openSharedPins, withCredentials } from "../../host/wire.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { LockFile } from "../../registry/lock.ts";
import { type Pins, samePin } from "../../registry/pin.ts";
import type { Copied } from "../../store/postgres/copy.ts";
import { Handover } from "../../store/sqlite/handover.ts";
import { storeFile } from "../../store/sqlite/open.ts";
import { type Flags, usageError } from "../flags.ts";
import { cleanLine, note, print, printJson, printProblems } from "../output.ts";
import { counted } from "../report.ts";
import { settingsFor } from "../settings.ts";

const samePins = (a: Pins, b: Pins | undefined): boolean =>
  a.size === b?.size && [...a].every(([name, pin]) => samePin(pin, b.get(name)));

function onRun({ copied, present, problems }: Copied): void {
  const seen = copied + present + problems.length;
  if (seen % clusterLimits.copyNoteRuns === 0) note(`${seen} runs so far.`);
}

function report({ copied, present, unfinished, problems }: Copied, file: string, pinsKept: string[]): void {
  const already = present > 0 ? ` ${present} had been copied before.` : "";
  print(`Copied ${counted(copied, "run")} from ${cleanLine(shownPath(file))} into PostgreSQL.${already}`);
  if (unfinished.length > 0)
    print(`From now on only "hostproof worker" can carry on with ${counted(unfinished.length, "unfinished run")}.`);
  if (pinsKept.length > 0)
    print(cleanLine(`PostgreSQL keeps its own pins of ${pinsKept.join(", ")}, which differ from the lock's.`));
  printProblems(problems);
}

export async function migrate(_args: string[], flags: Flags & { force?: boolean }): Promise<number> {
  const settings = await settingsFor(flags, { offline: true, fresh: true });
  if (!settings.engine) {
    const remedy = "Add `engine: { temporal: HOST:PORT, postgres: URL }` to the config.";
    throw usageError("migrate copies into the engine's PostgreSQL, and the config names no engine.", remedy);
  }
  const { copyStore } = await withEnginePackages(() => import("../../store/postgres/copy.ts"));
  // Credentials come before the runs that need them. A worker's folder may hold nothing else.
  const credentials = await withCredentials(settings, (store) => store.share());
  if (credentials > 0) print(`Copied ${counted(credentials, "credential")} into PostgreSQL.`);
  if (credentials > 0 && !existsSync(storeFile(settings.dataDir))) {
    if (flags.json) printJson({ copied: 0, present: 0, unfinished: [], problems: [], pinsKept: [], credentials });
    return 0;
  }
  const source = await Handover.open(settings.dataDir);
  try {
    // Pins come first, as an unfinished run must meet the ones that it started under.
    const { database, pins } = await openSharedPins(settings, settings.engine);
    const result = await copyStore(source, database, { force: flags.force, onRun }).finally(() => database.close());
    const locked = [...new LockFile(settings.lockFile).read()];
    const pinsKept = locked.filter(([entity, own]) => !samePins(own, pins.pins(entity))).map(([entity]) => entity);
    if (flags.json) printJson({ ...result, pinsKept, credentials });
    report(result, source.file, pinsKept);
    return result.problems.length > 0 ? 1 : 0;
  } finally {
    source.close();
  }
}
