// Every run starts here, whichever way it was asked for.

import { randomInt } from "node:crypto";
import { hasCode } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Settings } from "../config/types.ts";
import type { Start } from "../journal/entry.ts";
import type { Run } from "../journal/run.ts";
import type { Runner } from "../orchestrator/runner.ts";
import type { Services } from "../orchestrator/services.ts";
import type { Locate } from "../plan/types.ts";
import { prepareCall } from "./gateway.ts";
import { checkKey, Fingerprint, keyIdOf, runOfKey } from "./idempotency.ts";
import { checkNotRetried, prepareRetry, type RetryOptions } from "./retry.ts";
import { type Caller, checkUser, prepareStart, readInputs } from "./start.ts";
import type { RunOptions } from "./types.ts";

/** Of a run that no person or agent asked for. */
export type Automatic = Pick<Start, "trigger" | "hops" | "notice">;

export interface StartOptions extends RunOptions, Caller, Automatic {
  /** Places the problems of a plan that came from a file. */
  locate?: Locate;
  /** In place of `idempotencyKey`: its stored form, for a key that the host itself makes. */
  keyId?: string;
  /** It is a call of the gateway: see `prepareCall`. */
  gateway?: true;
  /** Stored as it is. If it is taken, the start rejects with KEY_REUSED. */
  key?: Start["key"];
  /** Called before a new run is made, and not for a repeat. It refuses by throwing. */
  admit?(): void;
}

export interface Started {
  run: Run;
  /** It had been asked for before, so this is the run that was started then. */
  repeated: boolean;
}

/** Crockford's alphabet: no letters that are mistaken for digits. */
function newRunId(): string {
  let id = "";
  while (id.length < 12) id += "0123456789abcdefghjkmnpqrstvwxyz"[randomInt(32)];
  return id;
}

export class Starter {
  readonly #settings: Settings;
  readonly #services: Services;
  readonly #runner: Runner;
  readonly #checkOpen: () => void;

  constructor(settings: Settings, services: Services, runner: Runner, checkOpen: () => void) {
    this.#settings = settings;
    this.#services = services;
    this.#runner = runner;
    this.#checkOpen = checkOpen;
  }

  async start(options: StartOptions): Promise<Started> {
    this.#checkOpen();
    const { idempotencyKey: given, user = localUser } = options;
    const id = given === undefined ? options.keyId : keyIdOf(checkKey(given));
    if (id === undefined) return this.#startNew(options, options.key);
    const asked = await this.fingerprint(options);
    const join = async (): Promise<Started | undefined> => {
      const run = await runOfKey(this.#services, checkUser(this.#settings, user), id, asked);
      return run === undefined ? undefined : { run: await this.#runner.join(run, options), repeated: true };
    };
    // Of two requests that race with one key, the store takes the first, and nothing of the other is sent.
    const joinWinner = async (error: unknown): Promise<Started> =>
      (hasCode(error, "KEY_REUSED") && (await join())) || Promise.reject(error);
    return (await join()) ?? this.#startNew(options, { id, asked: asked.hash }).catch(joinWinner);
  }

  /** For a detached caller who needs only the run's id. It joins no earlier run. */
  async launch(options: StartOptions): Promise<string> {
    this.#checkOpen();
    const { start, attachments } = await this.#prepare(options, options.key);
    this.#checkOpen();
    await this.#runner.launch(start, options, attachments);
    return start.run;
  }

  /** `retryOf` is the whole id of a run that exists. */
  async retry(retryOf: string, options: RetryOptions & Pick<StartOptions, "admit">): Promise<Run> {
    const { start, attachments } = await prepareRetry(
      this.#settings,
      this.#services,
      { run: newRunId(), retryOf },
      options,
    );
    options.admit?.();
    this.#checkOpen();
    try {
      return await this.#runner.start(start, options, attachments);
    } catch (error) {
      if (hasCode(error, "KEY_REUSED")) await checkNotRetried(this.#services.store, { run: retryOf, user: start.user });
      throw error;
    }
  }

  /** The same for the same request. No guess at a secret in it can be tested against it. */
  async fingerprint(options: RunOptions): Promise<Fingerprint> {
    const { inputs } = await readInputs(options.inputs ?? {}, this.#settings.limits);
    return new Fingerprint(this.#services, options, inputs);
  }

  async #startNew(options: StartOptions, key: Start["key"]): Promise<Started> {
    const { start, attachments } = await this.#prepare(options, key);
    this.#checkOpen();
    return { run: await this.#runner.start(start, options, attachments), repeated: false };
  }

  async #prepare(options: StartOptions, key: Start["key"]): ReturnType<typeof prepareStart> {
    options.admit?.();
    const { start, attachments } = await (options.gateway
      ? prepareCall(this.#settings, this.#services, newRunId(), options)
      : prepareStart(this.#settings, this.#services.registry, newRunId(), options));
    const { trigger, hops, notice } = options;
    Object.assign(start, { key, trigger, hops, notice });
    if (trigger || notice) start.asked.origin = trigger ? `trigger/${trigger}` : "notice";
    return { start, attachments };
  }
}
