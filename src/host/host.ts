// Wires the parts into a host.

import { type Json, jsonOf } from "../common/json.ts";
import { messageOf, ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import { type HostOptions, settingsFrom } from "../config/load.ts";
import type { Settings } from "../config/types.ts";
import type { Attendance, Run } from "../journal/run.ts";
import { runtimeLimits } from "../limits/run.ts";
import { storeEvent } from "../orchestrator/events.ts";
import { settleStep } from "../orchestrator/ledger/settle.ts";
import { findRun, loadListedRun } from "../orchestrator/reading.ts";
import { Runner, type Sent } from "../orchestrator/runner.ts";
import type { Services } from "../orchestrator/services.ts";
import { temporalPlacement } from "../orchestrator/temporal/placement.ts";
import { answererOf } from "../policy/approvers.ts";
import type { Registry } from "../registry/types.ts";
import type { Message, Store } from "../store/store.ts";
import { Configuration } from "./configuration.ts";
import { Dispatcher } from "./notices/dispatcher.ts";
import type { NoticeLog } from "./notices/types.ts";
import { openServices } from "./parts.ts";
import { type Erased, eraseRuns, pruneRuns } from "./removal.ts";
import type { RetryOptions } from "./retry.ts";
import { findRuns } from "./search.ts";
import { readSignal } from "./signal.ts";
import { checkUser } from "./start.ts";
import { type Started, Starter, type StartOptions } from "./starter.ts";
import type { Host, Signaled, SignalOptions } from "./types.ts";
import { openOwnWorker } from "./worker.ts";

export interface GivenAnswer {
  wait: string;
  value: Json;
  reason?: string;
}

/** What the command line needs beyond the library's `Host`. */
export interface Engine extends Host {
  /** These two change with `reconfigure`, so whatever outlives a request must not keep them. */
  settings: Settings;
  registry: Registry;
  runner: Runner;
  store: Store;
  /** From now until it is closed, this process is one of those that empty the outbox. */
  deliverNotices(log?: NoticeLog): void;
  /** See `Configuration.change`. */
  reconfigure(settings: Settings, checked?: boolean): Promise<void>;
  start(options: StartOptions): Promise<Started>;
  launch: Starter["launch"];
  run(options: StartOptions): Promise<Run>;
  retry(run: string, options?: RetryOptions & Pick<StartOptions, "admit">): Promise<Run>;
  /** A hash of what is asked, against which no guess at a secret can be tested. */
  fingerprint(options: StartOptions): Promise<string>;
  /** Gives how many runs were removed. */
  prune(olderThanMs: number, options?: Parameters<typeof pruneRuns>[2]): Promise<number>;
  erase(runs: readonly string[], whole?: boolean): Promise<Erased & { runs: string[] }>;
  /** `key` is journalled with the answer, so that a caller's repeat of it can be recognised. */
  answer(
    run: string,
    wait: string | string[],
    value: Json,
    options?: Attendance & { user?: string; reason?: string; key?: string },
  ): Promise<Run>;
  /** Stores the event, and gives the ids of the runs that waited for it. The caller must wake them. */
  signalOnly(name: unknown, key: unknown, data: unknown, options?: SignalOptions): Promise<Signaled<string>>;
  /** Each answer is taken or refused by itself. */
  answerAll(run: string, answers: readonly GivenAnswer[], options?: Attendance & { user?: string }): Promise<Sent>;
}

export const openHost = async (settings: Settings): Promise<Engine> => hostOn(settings, await openServices(settings));

/** Closing it closes `services`. */
export function hostOn(settings: Settings, services: Services): Engine {
  const { store } = services;
  const placement = settings.engine && temporalPlacement(settings.engine);
  const runner = new Runner(services, (user) => answererOf(settings.users, user), placement);
  let closing: Promise<void> | undefined;
  const checkOpen = (): void => {
    if (closing)
      throw new ProblemError({ code: "HOST_CLOSED", cause: "This host is closed.", remedy: "Create another." });
  };
  const find = async (given: string): Promise<string> => {
    checkOpen();
    const run = await findRun(store, given);
    checkOpen();
    return run;
  };
  const configuration = new Configuration(settings, services, runner.orchestrator);
  let starter = new Starter(settings, services, runner, checkOpen);
  let dispatcher: Dispatcher | undefined;
  const host: Engine = {
    settings,
    registry: services.registry,
    runner,
    store,
    deliverNotices(log = {}) {
      dispatcher ??= new Dispatcher(host, log, () => services.clock.now());
    },
    async reconfigure(changed, checked) {
      await configuration.change(changed, checked);
      ({ settings, services } = configuration);
      starter = new Starter(settings, services, runner, checkOpen);
      Object.assign(host, { settings, registry: services.registry });
    },
    start: (options) => starter.start(options),
    launch: (options) => starter.launch(options),
    run: async (options) => (await starter.start(options)).run,
    retry: async (run, options = {}) => starter.retry(await find(run), options),
    prune: (olderThanMs, options) => pruneRuns(services, olderThanMs, options),
    async erase(given, whole) {
      const runs = [...new Set(await Promise.all(given.map(find)))];
      return { runs, ...(await eraseRuns(services, runs, whole)) };
    },
    fingerprint: async (options) => (await starter.fingerprint(options)).hash,
    async runs({ limit = runtimeLimits.runsListed, ...search } = {}) {
      checkOpen();
      const runs: Run[] = [];
      for (const row of await findRuns(store, { ...search, limit })) runs.push(await loadListedRun(store, row));
      return runs;
    },
    show: async (run, options) => runner.show(await find(run), options),
    resume: async (run, options = {}) => runner.resume(await find(run), options),
    async answer(run, wait, value, options = {}) {
      if (Array.isArray(wait)) {
        const answers = wait.map((id) => ({ wait: id, value, reason: options.reason }));
        const sent = await host.answerAll(run, answers, options);
        if (!sent.run && answers.length > 0) throw new ProblemError(sent.problems.flatMap((problem) => problem ?? []));
        return sent.run ?? host.show(run);
      }
      const message = answerMessage(settings, options.user, { wait, value, reason: options.reason }, options.key);
      return runner.send(await find(run), message, options);
    },
    async answerAll(run, answers, options = {}) {
      const messages = answers.map((answer) => answerMessage(settings, options.user, answer));
      return runner.sendAll(await find(run), messages, options);
    },
    cancel: async (run, step, options = {}) =>
      runner.send(
        await find(run),
        { type: "cancel", step, keepsEffects: options.undo === false || undefined },
        options,
      ),
    async settle(run, step, outcome, options = {}) {
      const id = await find(run);
      await settleStep(services, id, String(step), outcome, checkUser(settings, options.user ?? localUser));
      return runner.show(id);
    },
    async signalOnly(name, key, data, { user, id } = {}) {
      checkOpen();
      const runs = await storeEvent(services, readSignal(settings, { name, key, data, user, id }));
      return { status: !runs ? "repeated" : runs.length > 0 ? "delivered" : "kept", runs: runs ?? [] };
    },
    async signal(name, key, data, options = {}) {
      const { status, runs } = await host.signalOnly(name, key, data, options);
      if (options.detached) await runner.wake(runs);
      const followed = options.detached ? [] : runs.map((run) => runner.send(run, { type: "resume" }, options));
      return { status, runs: await Promise.all(followed) };
    },
    async file(run, hash) {
      const id = await find(run);
      const bytes = await runner.file(id, hash);
      if (bytes) return bytes;
      const cause = `Run ${id} has no file with the hash ${String(hash).slice(0, 64)}.`;
      throw new ProblemError({ code: "FILE_UNKNOWN", cause, remedy: "Give the hash of one of its steps' files." });
    },
    async close() {
      // First, as a notice may need a run.
      if (settings.notify.length > 0) await dispatcher?.finish();
      dispatcher?.stop();
      closing ??= runner.close().finally(() => configuration.closeRegistries());
      return closing;
    },
  };
  return host;
}

function answerMessage(settings: Settings, by: string | undefined, given: GivenAnswer, key?: string): Message {
  const { user, scopes, groups } = answererOf(settings.users, checkUser(settings, by ?? localUser));
  const { wait, value, reason } = given;
  const answerer = { user, scopes: scopes?.slice(), groups: groups?.slice() };
  return { type: "answer", wait, value: readAnswerValue(value), ...answerer, key, reason };
}

function readAnswerValue(value: unknown): Json {
  try {
    return jsonOf(value);
  } catch (error) {
    const cause = `The answer is not JSON (${messageOf(error).split("\n")[0]}).`;
    throw new ProblemError({ code: "ANSWER_INVALID", cause, remedy: "Give text or plain data." });
  }
}

/** Only what the library promises. */
export function libraryHost(host: Engine): Host {
  const { run, retry, runs, show, resume, answer, signal, settle, cancel, file, close } = host;
  return { run, retry, runs, show, resume, answer, signal, settle, cancel, file, close };
}

/** Opens a host. It starts no entity until a request needs it. */
export async function createHost<Schemas extends Record<string, unknown>>(
  options: HostOptions<Schemas> = {},
): Promise<Host> {
  const settings = await settingsFrom(options);
  const host = await openHost(settings);
  const stopWorker = await openOwnWorker(settings, options.worker).catch((error: unknown) =>
    host.close().then(() => Promise.reject(error)),
  );
  host.deliverNotices();
  return { ...libraryHost(host), close: () => host.close().finally(stopWorker) };
}
