import { closeSync, existsSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { decodeText } from "../../common/document.ts";
import { withEnginePackages } from "../../common/optional.ts";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { statOf } from "../../config/files.ts";
import type { Settings } from "../../config/types.ts";
import type { Chain } from "../../journal/chain.ts";
import { exportLines, exportMark, importChain } from "../../journal/export.ts";
import { verifyLimits } from "../../limits/verify.ts";
import type { Journals } from "../../store/store.ts";
import { type Audit, auditChain } from "../../verify/audit.ts";
import { auditSession } from "../../verify/session-audit.ts";
import { type Flags, usageError } from "../flags.ts";
import { finishInspection, type InspectionFlags } from "../inspection.ts";
import { findSession } from "../named-session.ts";
import { cleanLine, note } from "../output.ts";
import { writePrivately } from "../private-file.ts";
import { counted } from "../report.ts";

interface AuditFlags extends Flags, InspectionFlags {
  export?: string;
  head?: string;
}

/** Reads only the start, as a trace may be huge. A pipe cannot be read twice, so it is taken for a trace. */
function isJournal(file: string): boolean {
  try {
    if (!statSync(file).isFile()) return false;
    const descriptor = openSync(file, "r");
    const start = Buffer.alloc(512);
    readSync(descriptor, start);
    closeSync(descriptor);
    return start.toString("latin1").replaceAll("\0", "").includes(`"${exportMark}"`);
  } catch {
    return false;
  }
}

function readJournal(file: string): Chain {
  if (statSync(file).size > verifyLimits.journalBytes) {
    const cause = `An exported journal may have ${verifyLimits.journalBytes / 1024 / 1024} MB at most.`;
    throw new ProblemError({ code: "LIMIT_FILE", file, cause, remedy: "Audit the run by its id, where it is stored." });
  }
  return importChain(decodeText(readFileSync(file), file), file);
}

async function openJournals({ engine, dataDir }: Settings): Promise<{ journals: Journals; close(): unknown }> {
  if (!engine) {
    const store = await (await import("../../store/sqlite/open.ts")).openStore(dataDir);
    return { journals: store, close: () => store.close() };
  }
  const [{ openPostgres }, { PostgresStore }] = await withEnginePackages(() =>
    Promise.all([import("../../store/postgres/database.ts"), import("../../store/postgres/store.ts")]),
  );
  const database = await openPostgres(engine.postgres);
  return { journals: new PostgresStore(database), close: () => database.close() };
}

type Reading = typeof import("../../orchestrator/reading.ts");

async function withJournals<T>(flags: Flags, work: (journals: Journals, reading: Reading) => Promise<T>): Promise<T> {
  const [{ checkDataFolder, settingsFor }, reading] = await Promise.all([
    import("../settings.ts"),
    import("../../orchestrator/reading.ts"),
  ]);
  const settings = await settingsFor(flags, { offline: true });
  checkDataFolder(flags, settings);
  const { journals, close } = await openJournals(settings);
  try {
    return await work(journals, reading);
  } finally {
    await close();
  }
}

const readStored = (given: string, flags: Flags): Promise<Chain> =>
  withJournals(flags, async (journals, { findRun, loadChain }) => loadChain(journals, await findRun(journals, given)));

/** Nothing if there is no such session. */
const auditNamedSession = (id: string, flags: AuditFlags): Promise<number | undefined> =>
  withJournals(flags, async (journals, { loadChain }) => {
    const { user } = (await findSession(journals, id, flags)) ?? {};
    if (user === undefined) return undefined;
    if (flags.export !== undefined)
      throw usageError("--export writes the journal of one run, but a session was given.", "Give a run's id.");
    async function* chains(runs: string[]): AsyncGenerator<Chain> {
      for (const run of runs) yield await loadChain(journals, run);
    }
    const report = await auditSession(chains(await journals.dialogue(user, id)), flags.head);
    const standing =
      report.problems.length > 0 ? "which cannot be trusted" : `whose hashes are sound. It ends at ${report.head}`;
    const source = `The journals of session ${id}: ${counted(report.runs.length, "call")}, ${standing}`;
    return finishInspection({ ...report, session: id, user, source } as typeof report, flags, { file: id });
  });

function* terminated(lines: Iterable<string>): Generator<string> {
  for (const line of lines) yield `${line}\n`;
}

function save(chain: Chain, file: string): void {
  if (existsSync(file) && statSync(file).size > 0 && !isJournal(file)) {
    const cause = "This file exists, and is no exported journal.";
    throw new ProblemError({ code: "USAGE", file, cause, remedy: "Give --export a new file." });
  }
  try {
    writePrivately(file, terminated(exportLines(chain)));
  } catch (error) {
    const cause = `The journal cannot be written: ${messageOf(error)}.`;
    throw new ProblemError({ code: "FILE_UNWRITABLE", file, cause, remedy: "Name a file in a folder that you own." });
  }
  note(`Wrote ${cleanLine(file)}.`);
}

function sourceOf({ run, entries, head, finished, erased, replayed, problems }: Audit): string {
  if (problems.length > 0) return `The journal of run ${run}, which cannot be trusted`;
  const checks = `whose hashes are sound${replayed ? " and whose moves replay" : ""}`;
  return `The journal of ${finished ? "" : "unfinished "}run ${run}: ${counted(entries, "record")}, ${checks}.${erased ? " Its data was erased." : ""} It ends at ${head}`;
}

export async function audit([given = ""]: string[], flags: AuditFlags): Promise<number> {
  // A client's name may hold a slash or a dot.
  const mayBeSession = !statOf(given)?.isFile() && !/\.[a-z]{2,6}$|^[./]/i.test(given);
  const code = mayBeSession ? await auditNamedSession(given, flags) : undefined;
  if (code !== undefined) return code;
  const isFile = existsSync(given) || /[./\\]/.test(given);
  if (isFile && flags.export !== undefined)
    throw usageError("--export writes the journal of a stored run, but a file was given.", "Give the run's id.");
  if (isFile && !isJournal(given)) {
    if (flags.head !== undefined && existsSync(given))
      throw usageError("--head was given, but this file is no exported journal.", "Leave it out to audit a trace.");
    return await (await import("../audit-trace.ts")).auditTraceFile(given, flags);
  }
  const chain = isFile ? readJournal(given) : await readStored(given, flags);
  if (flags.export !== undefined) save(chain, flags.export);
  const report = auditChain(chain, flags.head);
  return await finishInspection({ ...report, source: sourceOf(report) } as Audit, flags, { file: given });
}
