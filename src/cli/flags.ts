import { ProblemError } from "../common/problem.ts";

/** The flags that more than one command takes. */
export interface Flags {
  config?: string;
  data?: string;
  json?: boolean;
  model?: string;
  user?: string;
  yes?: boolean;
}

export interface PlanningFlags extends Flags {
  /** False with --no-playbooks. */
  playbooks?: boolean;
  session?: string;
}

export interface InputFlags {
  input?: string[];
  /** A file. */
  inputs?: string;
}

export interface RunFlags extends PlanningFlags, InputFlags {
  plan?: string;
  playbook?: string;
  dryRun?: boolean;
  idempotencyKey?: string;
}

export const usageError = (cause: string, remedy: string): ProblemError =>
  new ProblemError({ code: "USAGE", cause, remedy });
