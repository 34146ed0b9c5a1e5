import { formatDuration, parseDurationMs } from "../common/duration.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import { configLimits } from "../limits/config.ts";
import type { Locate } from "../plan/types.ts";

export type Path = readonly (string | number)[];

/** One pass over a file of settings. It gathers problems, so that the user sees them all at once. */
export class Reading {
  readonly problems: Problem[] = [];
  /** Where relative paths start. */
  readonly root: string;
  readonly locate: Locate;
  readonly secrets: Secrets;

  constructor(root: string, locate: Locate, secrets: Secrets) {
    this.root = root;
    this.locate = locate;
    this.secrets = secrets;
  }

  report(path: Path, code: string, cause: string, remedy: string): void {
    if (this.problems.length < configLimits.problems) this.problems.push({ code, cause, remedy, ...this.locate(path) });
  }

  /** Keeps what `read` throws as problems. Those with no place get that of `path`. */
  attempt<T>(path: Path, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      const placed = error.problems.map((problem) => (problem.file ? problem : { ...problem, ...this.locate(path) }));
      this.problems.push(...placed.slice(0, configLimits.problems));
      return undefined;
    }
  }

  durationMs(
    path: Path,
    text: string | undefined,
    leastMs = 1,
    mostMs: number = configLimits.timerMs,
  ): number | undefined {
    if (text === undefined) return undefined;
    const ms = parseDurationMs(text);
    if (ms !== undefined && ms >= leastMs && ms <= mostMs) return ms;
    const range = `from ${formatDuration(leastMs)} to ${formatDuration(mostMs)}`;
    this.report(path, "CONFIG_DURATION", `"${path.at(-1)}" cannot be ${text}.`, `Give a duration ${range}.`);
    return undefined;
  }

  /** The problems so far. A cause may quote a value, so each is redacted. */
  redactedProblems(): Problem[] {
    return this.problems.slice(0, configLimits.problems).map((problem) => ({
      ...problem,
      cause: this.secrets.redactText(problem.cause),
      remedy: this.secrets.redactText(problem.remedy),
    }));
  }

  stopOnProblems(): void {
    if (this.problems.length > 0) throw new ProblemError(this.redactedProblems());
  }
}

/** Drops the fields that are undefined, so that spreading the result overwrites nothing with them. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}
