// Wires the parts into a host.
import { randomBytes } from "node:crypto";
import type { Json } from "./common/json.ts";
import { ProblemError } from "./common/problem.ts";
import { localUser } from "./common/user.ts";
import { type HostOptions, settingsFrom } from "./config/load.ts";
import type { Settings } from "./config/types.ts";
import { openRegistry } from "./config/wire.ts";
import { createCore } from "./core/core.ts";
import type { Core, ModelSetting } from "./core/types.ts";
import type { Host, RunOptions } from "./host-types.ts";
import { runtimeLimits } from "./limits/run.ts";
import { createEvaluator } from "./plan/evaluator.ts";
import type { Locate } from "./plan/types.ts";
import type { Registry } from "./registry/types.ts";
import { systemClock } from "./runtime/clock.ts";
import { attend, resume, send } from "./runtime/control.ts";
import { readEntries, sessionsOf } from "./runtime/dialogue.ts";
import { openStore } from "./runtime/embedded/open.ts";
import { provedKinds } from "./runtime/embedded/proved-kinds.ts";
import type { Start } from "./runtime/journal/entry.ts";
import { findRun, readListedRun, readRun } from "./runtime/reading.ts";
import type { Attendance, Run } from "./runtime/run.ts";
import { Runtime } from "./runtime/runtime.ts";
import type { Services } from "./runtime/services.ts";
import { openTracer } from "./runtime/tracing/tracer.ts";
import { type Caller, checkUser, prepareStart, withoutKey } from "./start.ts";
import { RunMonitor } from "./verify/monitor.ts";
import { isMetered, objections, verifySpecs } from "./verify/plan.ts";

/** What the command line needs beyond the library's `Host`. */
export interface Engine extends Host {
  settings: Settings;
  registry: Registry;
  runtime: Runtime;
  /** `locate` places the problems of a plan that came from a file. */
  run(options: RunOptions & Caller & { locate?: Locate; key?: Start["key"] }): Promise<Run>;
  /** `key` is journalled with the answer, so that a caller's repeat of it can be recognised. */
  answer(run: string, wait: string, value: Json, options?: Attendance & { user?: string; key?: string }): Promise<Run>;
}

/** Crockford's alphabet: no letters that are mistaken for digits. */
const newRunId = (): string =>
  Array.from(randomBytes(12), (byte) => "0123456789abcdefghjkmnpqrstvwxyz"[byte % 32]).join("");

function servicesOf(settings: Settings): Services {
  const { policy: rules, secrets, playbooks, guard } = settings;
  const tracer = openTracer(settings.name, (run) => readEntries(store, run).entries);
  const registry = openRegistry(settings);
  const store = openStore(settings.dataDir);
  const proved = provedKinds(settings.dataDir);
  const cores = new Map<string, Core>();
  const core = (started: ModelSetting | undefined): Core => {
    const key = JSON.stringify(started ?? null);
    // The journal holds no key, so the configured model is used whenever it is the same one.
    const same = started === undefined || key === JSON.stringify(secrets.redact(withoutKey(settings.model)));
    const model = same ? settings.model : started;
    if (!cores.has(key))
      cores.set(key, createCore({ model, playbooks, guard, rules, secrets, sessions: sessionsOf(store) }));
    return cores.get(key) as Core;
  };
  return {
    store,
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

export async function openHost(settings: Settings): Promise<Engine> {
  const services = servicesOf(settings);
  const { store, registry } = services;
  const runtime = new Runtime(services);
  let closing: Promise<void> | undefined;
  const checkOpen = (): void => {
    if (closing)
      throw new ProblemError({ code: "HOST_CLOSED", cause: "This host is closed.", remedy: "Create another." });
  };
  const find = (run: string): string => {
    checkOpen();
    return findRun(store, run);
  };
  return {
    settings,
    registry,
    runtime,
    async run(options) {
      checkOpen();
      const start = await prepareStart(settings, registry, newRunId(), options);
      checkOpen();
      return attend(runtime, runtime.start({ ...start, key: options.key }), options);
    },
    async runs({ limit = runtimeLimits.runsListed, unfinished } = {}) {
      checkOpen();
      return store.list({ limit, unfinished }).map((row) => readListedRun(services, row));
    },
    show: async (run) => readRun(services, find(run)),
    resume: async (run, options = {}) => resume(runtime, find(run), options),
    async answer(run, wait, value, options = {}) {
      const user = checkUser(settings, options.user ?? localUser);
      const message = { type: "answer", wait, value: settings.secrets.redact(value), user, key: options.key } as const;
      return send(runtime, find(run), message, options);
    },
    cancel: async (run, step, options = {}) => send(runtime, find(run), { type: "cancel", step }, options),
    close() {
      closing ??= (async () => {
        try {
          runtime.close();
        } finally {
          await Promise.all([registry.close(), services.tracer?.close()]);
          store.close();
        }
      })();
      return closing;
    },
  };
}

/** Opens a host. It starts no entity until a request needs it. */
export async function createHost(options: HostOptions = {}): Promise<Host> {
  const { run, runs, show, resume, answer, cancel, close } = await openHost(await settingsFrom(options));
  return { run, runs, show, resume, answer, cancel, close };
}
