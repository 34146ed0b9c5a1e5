import { setFlagsFromString } from "node:v8";
import { loadSettings } from "../config/load.ts";
import type { Settings } from "../config/types.ts";
import { auditTrace, type Standards } from "../inspect/traces/index.ts";
import { LockFile } from "../registry/lock.ts";
import type { Flags } from "./flags.ts";
import { finishInspection, type InspectionFlags } from "./inspection.ts";

export function standardsOf({ name, policy, overrides, entities, lockFile }: Settings): Standards {
  const lock = new LockFile(lockFile);
  lock.load();
  const known = entities.map(({ name, endpoint }) => ({
    name,
    isAgent: endpoint.kind === "a2a",
    url: "url" in endpoint ? endpoint.url : undefined,
    pins: lock.pins(name),
  }));
  return { name, policy, overrides, entities: known };
}

/** `hostproof audit` on another system's trace. It starts nothing and needs no secret. */
export async function auditTraceFile(file: string, flags: Flags & InspectionFlags): Promise<number> {
  // By default the heap may grow to four times what is alive before its garbage is collected.
  setFlagsFromString("--heap-growing-percent=30");
  const settings = await loadSettings({ config: flags.config, offline: true, noEngine: true });
  const { report, graph } = await auditTrace(file, standardsOf(settings));
  return await finishInspection(report, flags, { file, graph });
}
