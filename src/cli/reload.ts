// For the commands that stay: takes up a changed config.

import type { Logger } from "pino";
import { ProblemError } from "../common/problem.ts";
import { shownPath, statOf } from "../config/files.ts";
import { loadSettings } from "../config/load.ts";
import type { Settings } from "../config/types.ts";
import { ConfigWatcher } from "../config/watch.ts";
import type { Flags } from "./flags.ts";

/** `reconfigure` rejects if it does not take the new settings. */
export function watchConfig(
  inForce: () => Settings,
  reconfigure: (settings: Settings) => Promise<void>,
  flags: Flags & { serving?: boolean },
  log: Logger,
): ConfigWatcher {
  // What has been a secret stays one, for the log and for the runs at work.
  const { file: config, dataDir: data, secrets } = inForce();
  const { model, serving } = flags;
  const reload = async (): Promise<void> => {
    // An empty config is a valid one, with no user and no rule. It is also what a failed copy leaves.
    if (config && statOf(config)?.size === 0) {
      const [cause, remedy] = ["The config is empty.", "Write it again, or restart to serve without one."];
      throw new ProblemError({ code: "CONFIG_EMPTY", file: shownPath(config), cause, remedy });
    }
    await reconfigure(await loadSettings({ config, data, model, serving, secrets }));
  };
  return new ConfigWatcher(
    { sources: () => inForce().sources, reload },
    {
      reloaded: () => log.info("config reloaded"),
      refused: (problems) => log.error({ problems }, "config not reloaded, so the one before stays"),
    },
  );
}
