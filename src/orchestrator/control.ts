// Resume, answer and cancel, whichever process owns the run.
import { type Problem, ProblemError } from "../common/problem.ts";
import { RunRecord } from "../journal/record.ts";
import type { Attendance, Run } from "../journal/run.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { Message, RunRow } from "../store/store.ts";
import { readEntries } from "./dialogue.ts";
import type { LiveRun } from "./live-run.ts";
import { readRun } from "./reading.ts";
import type { Runtime } from "./runtime.ts";
import { readMessage } from "./work/messages.ts";

const hasEnded = ({ status }: RunRow): boolean => status !== "running" && status !== "waiting";

const pause = ({ services }: Runtime, ms: number = runtimeLimits.inboxPollMs): Promise<void> =>
  new Promise((resolve) => services.clock.after(ms, resolve));

const rowOf = ({ services }: Runtime, id: string): RunRow => services.store.row(id) as RunRow;

/** Resolves when the run has ended or rests. If another process takes it over, follows it there. */
export async function attend(runtime: Runtime, run: LiveRun, attendance: Attendance, user?: string): Promise<Run> {
  run.attend(attendance, user);
  if (attendance.detached) {
    await new Promise<void>((resolve) => runtime.services.clock.soon(resolve)); // The commit comes first.
    if (runtime.live(run.id) === run) return run.driver.view();
  }
  return (await run.settled) ?? follow(runtime, run.id, attendance, user);
}

/** Watches a run that another process owns, and takes it over if that one dies. */
async function follow(runtime: Runtime, id: string, attendance: Attendance, user?: string): Promise<Run> {
  for (;;) {
    const row = rowOf(runtime, id);
    if (attendance.detached || hasEnded(row) || row.status === "waiting") return readRun(runtime.services, id);
    if (attendance.signal?.aborted) return send(runtime, id, { type: "cancel" }, { ...attendance, signal: undefined });
    const run = runtime.takeOver(id, false);
    if (run) return attend(runtime, run, attendance, user);
    await pause(runtime);
  }
}

export async function resume(runtime: Runtime, id: string, attendance: Attendance): Promise<Run> {
  if (hasEnded(rowOf(runtime, id))) return readRun(runtime.services, id);
  const run = runtime.takeOver(id, true);
  if (run) return attend(runtime, run, attendance);
  throw new ProblemError({
    code: "RUN_OWNED",
    cause: `Another process is running ${id}.`,
    remedy: `Leave it to that process, or stop it with "hostproof cancel ${id}".`,
  });
}

/** Every message goes through the inbox, so two at once are heard one after the other, and a wait takes only one. */
export async function send(runtime: Runtime, id: string, message: Message, attendance: Attendance): Promise<Run> {
  const { store, clock } = runtime.services;
  const user = message.type === "answer" ? message.user : undefined;
  // Refused here if it can be, so that a mistyped answer starts nothing.
  const record = runtime.live(id)?.driver.record ?? RunRecord.of(readEntries(store, id).entries);
  const read = readMessage(record, message);
  if (!("event" in read)) throw new ProblemError(read);
  if (record.status) return readRun(runtime.services, id);

  const letter = store.post(
    id,
    message.type === "answer" ? { ...message, value: read.facts?.answer?.value ?? null } : message,
  );
  const giveUpAt = clock.now() + runtimeLimits.leaseMs * 2;
  for (;;) {
    const row = rowOf(runtime, id);
    const receipt = store.takeReceipt(letter);
    if (receipt?.problem) throw new ProblemError(receipt.problem);
    if (receipt) return follow(runtime, id, attendance, user);
    if (hasEnded(row) || clock.now() > giveUpAt) {
      store.withdraw(letter);
      if (hasEnded(row)) return send(runtime, id, message, attendance);
      throw new ProblemError(unheard(id));
    }
    const run = takeOverFor(runtime, id, letter);
    if (run) {
      runtime.readInbox();
      const settled = attend(runtime, run, attendance, user);
      settled.catch(() => {}); // Not awaited if the message is refused.
      await new Promise<void>((resolve) => clock.soon(resolve)); // The commit that holds the receipt comes first.
      const problem = store.takeReceipt(letter)?.problem;
      if (!problem) return settled;
      await settled; // What fell due meanwhile must not be cut short.
      throw new ProblemError(problem);
    }
    await pause(runtime);
  }
}

function takeOverFor(runtime: Runtime, id: string, letter: number): LiveRun | undefined {
  try {
    return runtime.takeOver(id, false);
  } catch (error) {
    runtime.services.store.withdraw(letter);
    throw error;
  }
}

const unheard = (id: string): Problem => ({
  code: "RUN_OWNED",
  cause: `The process that is running ${id} does not read its messages. It may be suspended.`,
  remedy: "Let that process continue, or end it, and try again.",
});
