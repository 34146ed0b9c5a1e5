// Wires what a run's work needs, on either engine.
import type { Settings } from "../config/types.ts";
import { createCore } from "../core/core.ts";
import type { Core } from "../core/types.ts";
import { systemClock } from "../orchestrator/clock.ts";
import { loadEntries, sessionsOf } from "../orchestrator/dialogue.ts";
import type { EngineSettings } from "../orchestrator/runner.ts";
import type { Parts } from "../orchestrator/services.ts";
import type { ModelSetting } from "../plan/request.ts";
import { createEvaluator } from "../policy/evaluator.ts";
import type { PinStore } from "../registry/pin-store.ts";
import { PostgresStore } from "../store/postgres/store.ts";
import type { Journals } from "../store/store.ts";
import { openTracer } from "../telemetry/tracer.ts";
import { RunMonitor } from "../verify/monitor.ts";
import { isMetered, objections, verifySpecs } from "../verify/plan.ts";
import { provedKinds } from "./proved-kinds.ts";
import { withoutKey } from "./start.ts";
import { openRegistry, openSharedPins } from "./wire.ts";

export function partsOf(settings: Settings, journals: Journals, pins?: PinStore): Parts {
  const { policy: rules, secrets, playbooks, guard } = settings;
  const tracer = openTracer(settings.name, (run) => loadEntries(journals, run));
  const registry = openRegistry(settings, pins);
  const proved = provedKinds(settings.dataDir);
  const cores = new Map<string, Core>();
  const core = (started: ModelSetting | undefined): Core => {
    const key = JSON.stringify(started ?? null);
    // The journal holds no key, so the configured model is used whenever it is the same one.
    const same = started === undefined || key === JSON.stringify(secrets.redact(withoutKey(settings.model)));
    const model = same ? settings.model : started;
    if (!cores.has(key))
      cores.set(key, createCore({ model, playbooks, guard, rules, secrets, sessions: sessionsOf(journals) }));
    return cores.get(key) as Core;
  };
  return {
    registry,
    rules,
    secrets,
    core,
    tracer,
    clock: systemClock,
    evaluator: createEvaluator(rules),
    monitor: (start) => new RunMonitor(start),
    verify: (tasks, options) =>
      objections(verifySpecs(tasks, { ...options, metered: isMetered(rules), quick: true, proved })),
  };
}

/** For a client or a worker of the Temporal engine. */
export async function openSite(
  settings: Settings,
  engine: EngineSettings,
): Promise<{ parts: Parts; store: PostgresStore }> {
  const { database, pins } = await openSharedPins(settings, engine);
  const store = new PostgresStore(database);
  try {
    return { store, parts: partsOf(settings, store, pins) };
  } catch (error) {
    await store.database.close();
    throw error;
  }
}
