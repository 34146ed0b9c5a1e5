import type { Run, RunStatus, RunStep } from "../journal/run.ts";
import { partsOfStep } from "../journal/run-steps.ts";

const codes: Record<RunStatus, number> = { completed: 0, running: 0, failed: 1, declined: 1, canceled: 1, waiting: 3 };

const inDoubt = (step: RunStep): boolean => step.effect === "unknown" || partsOfStep(step).some(inDoubt);

export const hasUnknownEffect = (run: Run): boolean => Object.values(run.steps).some(inDoubt);

export const hasEnded = ({ status }: Run): boolean => status !== "running" && status !== "waiting";

/** It was told to stop, and its process has yet to hear of it. */
export const awaitsCancel = (run: Run): boolean =>
  !hasEnded(run) && run.problems.some(({ code }) => code === "CANCEL_PENDING");

/** The host had to let go of it halfway, as when the disk is full or no worker answers. */
const wasAbandoned = ({ status, problems }: Run): boolean =>
  status === "running" &&
  problems.some(
    ({ code, step }) => step === undefined && /^(STORE_|ENGINE_|JOURNAL_|(RUN_SET_ASIDE|INTERNAL)$)/.test(code),
  );

export function exitCodeOf(run: Run): number {
  if (wasAbandoned(run) || awaitsCancel(run)) return hasUnknownEffect(run) ? 4 : 1;
  return hasEnded(run) && hasUnknownEffect(run) ? 4 : codes[run.status];
}

/** One code for several runs: an unknown effect, else a failure, else a wait. */
export const gravest = (exitCodes: number[]): number => [4, 1, 3].find((code) => exitCodes.includes(code)) ?? 0;
