// `verify --hosts`: reads several hosts' configs, and starts nothing.
import { loadSettings } from "../config/load.ts";
import { checkHosts } from "./deployment/findings.ts";
import type { Deployed } from "./deployment/links.ts";
import { usageError } from "./flags.ts";
import { finishReport } from "./report.ts";

/** Each of `given` is FILE or FILE=URL. */
export async function verifyHosts(
  given: readonly string[],
  flags: { json?: boolean; strict?: boolean },
): Promise<number> {
  if (given.length === 0)
    throw usageError("--hosts needs the hosts' configs.", "Write it like verify --hosts front.yaml treasury.yaml.");
  const hosts: Deployed[] = [];
  for (const word of given) {
    const [, config = word, url] = /^(.+?)=(https?:\/\/.+)$/s.exec(word) ?? [];
    const settings = await loadSettings({ config, offline: true, noEngine: true });
    if (hosts.some((host) => host.settings.file === settings.file))
      throw usageError(`${config} is given twice.`, "Give each host's config once.");
    hosts.push({ settings, url });
  }
  return finishReport(checkHosts(hosts), flags);
}
