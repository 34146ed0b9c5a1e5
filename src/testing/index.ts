// `hostproof/testing`: the real host, in memory, with a virtual clock and with fakes for entities.
import { randomBytes } from "node:crypto";
import { parseDurationMs } from "../common/duration.ts";
import { copyOf, type Json, jsonOf, textOf } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Outcome, Vault } from "../communication/types.ts";
import { settingsFrom } from "../config/load.ts";
import { badOption } from "../config/options.ts";
import type { Settings } from "../config/types.ts";
import type { Core } from "../core/types.ts";
import { createSealer } from "../credentials/seal.ts";
import { hostOn, libraryHost } from "../host/host.ts";
import { Dispatcher } from "../host/notices/dispatcher.ts";
import { servicesOf } from "../host/parts.ts";
import type { Services } from "../orchestrator/services.ts";
import { LockFile } from "../registry/lock.ts";
import { memoryPins } from "../registry/memory-pins.ts";
import { createRegistry } from "../registry/registry.ts";
import type { Registry } from "../registry/types.ts";
import { openDatabase } from "../store/sqlite/database.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Store } from "../store/store.ts";
import { checkFakes, definitionOf, faked, noFake, type RunFake } from "./fakes.ts";
import { Time } from "./time.ts";
import type { Fake, FakeCall, TestHost, TestHostOptions } from "./types.ts";

export type { Fake, FakeCall, FakeContext, TestHost, TestHostOptions } from "./types.ts";

function durationMs(duration: string): number {
  const ms = parseDurationMs(String(duration));
  if (ms !== undefined) return ms;
  throw new ProblemError({ code: "USAGE", cause: `"${duration}" is no duration.`, remedy: "Write it like 90s or 2d." });
}

function memoryStore(time: Time): Store {
  const owners = { self: "test", isAlive: () => false };
  const store = new SqliteStore(openDatabase(":memory:"), ":memory:", owners, () => time.clock.now());
  const commit = store.commit.bind(store);
  store.commit = (appends) => {
    for (const { run, dueAt } of appends) {
      if (dueAt === null) time.dueAt.delete(run);
      else time.dueAt.set(run, dueAt);
    }
    return commit(appends);
  };
  return store;
}

const emptyVault: Vault = { headers: () => ({}), env: () => ({}), read: () => undefined, write() {} };

function fakeRegistry(settings: Settings, fakes: Record<string, Fake>, time: Time, runFake: RunFake): Registry {
  const lock = new LockFile(settings.lockFile).read();
  const registry = createRegistry({
    entities: settings.entities.map((entity) => faked(entity, fakes, lock.get(entity.name), runFake)),
    // A probe would be a call that no run made.
    overrides: settings.overrides.map(([pattern, { probe: _, ...override }]) => [pattern, override]),
    lockFile: settings.lockFile,
    pins: memoryPins(),
    logDir: settings.dataDir,
    outputBytesMax: settings.limits.outputBytes,
    secrets: settings.secrets,
    vault: () => emptyVault,
  });
  const [discover, connection] = [registry.discover.bind(registry), registry.connection.bind(registry)];
  registry.discover = (...args) => time.during(() => discover(...args));
  registry.connection = (...args) => {
    const inner = connection(...args);
    return { ...inner, invoke: (call, exchange) => time.during(() => inner.invoke(call, exchange)) };
  };
  return registry;
}

function withFakeSteps(core: Core, hasModel: boolean, fakes: Record<string, Fake>, runFake: RunFake): Core["perform"] {
  return async (situation, id, args) => {
    const fake = fakes[id];
    if (!fake) return hasModel ? core.perform(situation, id, args) : { outcome: noFake(id), tokens: 0 };
    const { runId: run, user, signal } = situation;
    const context = { run, user, signal, step: "", idempotencyKey: "" };
    const output: Json = jsonOf(await runFake(id, args, context, (given) => definitionOf(fake).run(args, given)));
    return { outcome: { kind: "ok", output, text: textOf(output) } satisfies Outcome, tokens: 0 };
  };
}

/** Opens a host that contacts no entity, and writes no file. */
export async function createTestHost<Schemas extends Record<string, unknown>>(
  options: TestHostOptions<Schemas> = {},
): Promise<TestHost> {
  const { fakes = {}, now = new Date(), ...hostOptions } = options;
  if (Number.isNaN(new Date(now).getTime()))
    throw badOption(`The option "now" is no time.`, "Give a Date, or text like 2026-01-31T09:00:00Z.");
  const read = await settingsFrom(hostOptions, { offline: true, noEngine: true });
  const settings: Settings = {
    ...read,
    // Only a model that the test itself names is used, and no notice is posted to an address.
    model: options.model ? read.model : undefined,
    notify: read.notify.filter((recipient) => "call" in recipient),
  };
  checkFakes(fakes, settings.entities);

  const time = new Time(new Date(now).getTime());
  const { clock } = time;
  const calls: FakeCall[] = [];
  const runFake: RunFake = async (call, args, context, run) => {
    const now = new Date(clock.now());
    calls.push({ call, args: copyOf(args), run: context.run, user: context.user, at: now });
    const sleep = async (duration: string): Promise<void> => time.sleep(durationMs(duration), context.signal);
    return run({ ...context, now, sleep });
  };

  const real = servicesOf(settings, memoryStore(time), fakeRegistry(settings, fakes, time, runFake));
  const services: Services = {
    ...real,
    clock,
    tracer: undefined,
    sealer: createSealer({ bytes: randomBytes(32), id: "test", source: "the test host" }),
    core(model) {
      const core = real.core(model);
      const perform = withFakeSteps(core, settings.model !== undefined, fakes, runFake);
      return { ...core, perform: (...args) => time.during(() => perform(...args)) };
    },
  };
  const engine = hostOn(settings, services);
  await engine.registry.discover(localUser);
  const problems = engine.registry.list().entities.flatMap((one) => (one.status === "unreachable" ? one.problems : []));
  if (problems.length > 0) await engine.close().then(() => Promise.reject(new ProblemError(problems)));

  const { orchestrator } = engine.runner;
  const dispatcher = new Dispatcher(engine, {}, () => clock.now());
  const passUntil = (end: number): Promise<void> => time.passUntil(orchestrator, end, () => dispatcher.look());
  const driven = Object.entries(libraryHost(engine)).map(([name, method]) => [
    name,
    async (...args: unknown[]) => {
      const result = await time.skipThrough(orchestrator, method(...args));
      await passUntil(clock.now());
      return result;
    },
  ]);
  return {
    ...Object.fromEntries(driven),
    calls,
    get now() {
      return new Date(clock.now());
    },
    advance: async (duration: string) => passUntil(clock.now() + durationMs(duration)),
    close() {
      dispatcher.stop();
      return engine.close();
    },
  };
}
