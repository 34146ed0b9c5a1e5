// Wires what a run's work needs, on either engine.

import { localUser } from "../common/user.ts";
import type { Settings } from "../config/types.ts";
import { createCore } from "../core/core.ts";
import type { Core, Meter } from "../core/types.ts";
import { createSealer } from "../credentials/seal.ts";
import { CredentialStore } from "../credentials/store.ts";
import type { RunLimits } from "../limits/run.ts";
import { systemClock } from "../orchestrator/clock.ts";
import { sessionsOf } from "../orchestrator/dialogue.ts";
import { loadEntries } from "../orchestrator/reading.ts";
import type { EngineSettings } from "../orchestrator/runner.ts";
import type { Services } from "../orchestrator/services.ts";
import type { ModelSetting } from "../plan/request.ts";
import { createEvaluator } from "../policy/evaluator.ts";
import type { Registry } from "../registry/types.ts";
import { openStore } from "../store/sqlite/open.ts";
import type { Store } from "../store/store.ts";
import { openTracer } from "../telemetry/tracer.ts";
import { withoutKey } from "./start.ts";
import { openRegistry, openSharedPins, type SharedPins } from "./wire.ts";

export interface HostServices extends Services {
  /** An engine's, for a Registry that replaces this one. */
  pins?: SharedPins;
}

function meterOf({ usage }: Store, { tokensPerDay }: RunLimits): Meter {
  return {
    leftToday: async (user) =>
      tokensPerDay === undefined
        ? Number.POSITIVE_INFINITY
        : tokensPerDay - (await usage.tokensSince(user, new Date().setUTCHours(0, 0, 0, 0))),
    add: (run, user, spent) => usage.add(run, user, Date.now(), spent),
  };
}

/** The part of the services that a changed config replaces. */
export function configuredServices(settings: Settings, store: Store, registry: Registry) {
  const { policy: rules, secrets, playbooks, guard, notify } = settings;
  const meter = meterOf(store, settings.limits);
  const cores = new Map<string, Core>();
  const core = (started: ModelSetting | undefined): Core => {
    const key = JSON.stringify(started ?? null);
    // The journal holds no key, so the configured model is used whenever it is the same one.
    const own = withoutKey(settings.model);
    const same = started === undefined || [own, secrets.redact(own)].some((model) => key === JSON.stringify(model));
    const model = same ? settings.model : started;
    if (!cores.has(key))
      cores.set(key, createCore({ model, playbooks, guard, rules, secrets, sessions: sessionsOf(store), meter }));
    return cores.get(key) as Core;
  };
  return { registry, rules, secrets, core, notify, evaluator: createEvaluator(rules) } satisfies Partial<Services>;
}

export function servicesOf(settings: Settings, store: Store, registry: Registry): Services {
  return {
    ...configuredServices(settings, store, registry),
    store,
    tracer: openTracer(settings.name, (run) => loadEntries(store, run)),
    sealer: createSealer(),
    clock: systemClock,
    verify: async (tasks, options) => (await import("../verify/plan.ts")).checkFormulas(tasks, options),
  };
}

async function openPostgresStore(
  settings: Settings,
  engine: EngineSettings,
  patient: boolean,
): Promise<[Store, SharedPins]> {
  const { database, pins } = await openSharedPins(settings, engine);
  const { PostgresStore } = await import("../store/postgres/store.ts");
  return [new PostgresStore(database, { patient }), pins];
}

/** The caller closes the store and the Registry. A worker's store waits out an outage. */
export async function openServices(settings: Settings, { worker = false } = {}): Promise<HostServices> {
  const { engine, dataDir } = settings;
  const [store, pins] = engine ? await openPostgresStore(settings, engine, worker) : [await openStore(dataDir)];
  try {
    const services = servicesOf(settings, store, openRegistry(settings, pins));
    const credentials = new CredentialStore(dataDir, pins?.credentials);
    services.hasCredentials = (user, entity) => credentials.read({ user, entity }).length > 0;
    // Functions have no pins to vouch for them, so a recovery could not resend to one that was never described.
    const inProcess = settings.entities.flatMap(({ name, endpoint }) => (endpoint.kind === "functions" ? [name] : []));
    await services.registry.discover(localUser, inProcess);
    return { ...services, pins };
  } catch (error) {
    await store.close();
    throw error;
  }
}
