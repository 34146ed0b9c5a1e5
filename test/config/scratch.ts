import { join } from "node:path";
import { afterEach, beforeEach, vi } from "vitest";
import { type Problem, ProblemError } from "../../src/common/problem.ts";
import { loadSettings } from "../../src/config/load.ts";
import type { Settings } from "../../src/config/types.ts";
import { project } from "../support/cli.ts";

const personal = /^(HOSTPROOF_(MODEL|MODEL_KEY|KEY|TOKEN)|\w+_API_KEY|XDG_CONFIG_HOME|CODEX_HOME|APPDATA)$/;

/** Gives each test of a file an empty home folder, and none of the developer's own keys. */
export function isolateEnvironment(): void {
  beforeEach(() => {
    for (const name of Object.keys(process.env).filter((key) => personal.test(key))) vi.stubEnv(name, undefined);
    const { dir } = project();
    setEnv({ HOME: dir, USERPROFILE: dir });
  });
  afterEach(() => {
    vi.unstubAllEnvs();
  });
}

export function setEnv(variables: Record<string, string>): void {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

/** Loads a config from a new folder that also holds `files`. */
export function load(
  config: unknown,
  files: Record<string, unknown> = {},
  flags: Parameters<typeof loadSettings>[0] = {},
): Promise<Settings> {
  const { dir } = project({ "hostproof.yaml": config, ...files });
  return loadSettings({ config: join(dir, "hostproof.yaml"), ...flags });
}

export async function problemsOf(work: Promise<unknown> | (() => unknown)): Promise<Problem[]> {
  try {
    await (typeof work === "function" ? work() : work);
  } catch (error) {
    if (error instanceof ProblemError) return error.problems;
    throw error;
  }
  throw new Error("It was accepted.");
}

export const endpointsOf = ({ entities }: Settings): Record<string, unknown> =>
  Object.fromEntries(entities.map(({ name, endpoint }) => [name, endpoint]));
