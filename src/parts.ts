// Wires what a run's work needs, on either engine.
import type { Settings } from "./config/types.ts";
import { openRegistry, openSharedPins } from "./config/wire.ts";
import { createCore } from "./core/core.ts";
import type { Core, ModelSetting } from "./core/types.ts";
import { createEvaluator } from "./plan/evaluator.ts";
import type { PinStore } from "./registry/pin-store.ts";
import { systemClock } from "./runtime/clock.ts";
import { loadEntries, sessionsOf } from "./runtime/dialogue.ts";
import { provedKinds } from "./runtime/embedded/proved-kinds.ts";
import { PostgresStore } from "./runtime/postgres/store.ts";
import type { EngineSettings } from "./runtime/runner.ts";
import type { Parts } from "./runtime/services.ts";
import type { Journals } from "./runtime/store.ts";
import { openTracer } from "./runtime/tracing/tracer.ts";
import { withoutKey } from "./start.ts";
import { RunMonitor } from "./verify/monitor.ts";
import { isMetered, objections, verifySpecs } from "./verify/plan.ts";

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
