import type { JsonObject } from "../common/json.ts";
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

export interface RunFlags extends PlanningFlags {
  plan?: string;
  playbook?: string;
  input?: string[];
  dryRun?: boolean;
}

export const usageError = (cause: string, remedy: string): ProblemError =>
  new ProblemError({ code: "USAGE", cause, remedy });

/** Reads repeated `--input NAME=VALUE`. Values stay text: the host types them by the plan's declarations. */
export function readInputs(pairs: readonly string[] = []): JsonObject {
  const inputs = new Map<string, string>();
  for (const pair of pairs) {
    const at = pair.indexOf("=");
    if (at < 1) throw usageError(`--input "${pair}" is not NAME=VALUE.`, "Write it like --input amount=250.");
    const name = pair.slice(0, at);
    if (inputs.has(name)) throw usageError(`--input gives "${name}" twice.`, "Keep the one that you mean.");
    inputs.set(name, pair.slice(at + 1));
  }
  return Object.fromEntries(inputs);
}
