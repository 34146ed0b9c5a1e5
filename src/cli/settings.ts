import { existsSync } from "node:fs";
import { messageOf, ProblemError } from "../common/problem.ts";
import type { Settings } from "../config/types.ts";
import { impliedDemoData, namedDemoData, plannerConfig, plannerFolder, prepareDemo } from "./demo-folder.ts";
import type { Flags } from "./flags.ts";

/** The settings that the flags lead to, and whatever had to be started for them. */
export interface Workspace {
  settings: Settings;
  /** The data folder, if it is the demo's. */
  demo?: string;
  close(): Promise<void>;
}

export interface WorkspaceOptions {
  /** Starts nothing, and needs no secret. */
  offline?: boolean;
  /** Needs nothing of the config's `engine`. */
  noEngine?: boolean;
  /** The command makes new runs, so the demo's folder is used only if the flags name it. */
  fresh?: boolean;
  /** It takes webhooks, and so needs their secrets. */
  serving?: boolean;
}

async function startPlanner(data: string): Promise<() => Promise<void>> {
  const { launch } = await import("../../examples/financial-planner/launch.ts");
  try {
    const servers = await launch(plannerFolder(data));
    Object.assign(process.env, servers.urls);
    return servers.stop;
  } catch (error) {
    throw new ProblemError({
      code: "DEMO_SERVERS",
      cause: `The demo's bank and agents did not start. ${messageOf(error)}`,
      remedy: `Delete ${data} to start afresh.`,
    });
  }
}

export async function openWorkspace(
  flags: Flags,
  { offline, noEngine, fresh, serving }: WorkspaceOptions = {},
): Promise<Workspace> {
  const demo = namedDemoData(flags) ?? (fresh ? undefined : impliedDemoData(flags));
  if (demo) prepareDemo(demo);
  const [stop, { loadSettings }] = await Promise.all([
    demo && !offline ? startPlanner(demo) : undefined,
    import("../config/load.ts"),
  ]);
  const where = demo ? { config: plannerConfig(demo), data: demo } : { config: flags.config, data: flags.data };
  const settings = await loadSettings({ ...where, model: flags.model, offline, noEngine, serving });
  return { settings, demo, close: async () => await stop?.() };
}

export const noStore = (dataDir: string): ProblemError =>
  new ProblemError({
    code: "STORE_MISSING",
    file: dataDir,
    cause: "There is no store here.",
    remedy: "Name the data folder of the runs with --data.",
  });

/** Call it before opening the store for a command that starts no run, which would take a mistyped folder for an empty one. */
export function checkDataFolder({ data }: Flags, { engine, dataDir }: Settings): void {
  if (data !== undefined && !engine && !existsSync(dataDir)) throw noStore(data);
}

/** `loadSettings` for a command. Servers that it starts for the demo's folder end with the process. */
export async function settingsFor(flags: Flags, options?: WorkspaceOptions): Promise<Settings> {
  return (await openWorkspace(flags, options)).settings;
}
