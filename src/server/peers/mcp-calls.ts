// A client that gets no reply sends its call again. So a call with no idempotency key is given one, which is stored
// before its run starts and forgotten once the reply has been handed over. Until then, the same call takes that key.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../../common/json.ts";
import { hasCode } from "../../common/problem.ts";
import type { StartOptions } from "../../host/starter.ts";
import { sha256 } from "../../journal/chain.ts";
import type { Run } from "../../journal/run.ts";
import { gatewayLimits } from "../../limits/gateway.ts";
import { historyLimits } from "../../limits/history.ts";
import { callKeyPrefix } from "../../store/undelivered.ts";
import type { RunService } from "../service.ts";
import { effectOfRun, hasEnded } from "./calls.ts";

/** The keys of the calls that this process is answering. While a client waits for one, the same call is another. */
const answering = new Set<string>();
/** Those of them that have no reply yet. The same call cannot be from a client that has read one and wants another. */
const unreplied = new Set<string>();
/** The keys whose replies have been delivered, while the store is being told so. */
const forgetting = new Set<string>();

/** Its caller was told to come back for what a person would say, or fail to. */
const hasWaited = ({ status, answers, problems }: Run): boolean =>
  problems.some(({ code }) => code === "WAIT_EXPIRED" || code === "APPROVAL_DENIED") ||
  (status !== "canceled" && answers.length > 0);

/** Of a call of the gateway. */
export interface Passed {
  /** The name of its session, which the next session has too. */
  sessionName: string;
  /** Its arguments as they will be sent. Two calls that differ only in what is left out are one. */
  inputs: JsonObject;
  /** To run it twice costs nobody anything, so its key is stored only if `store` is called. */
  isHarmless: boolean;
}

export class RepeatableCall {
  /** An earlier call started its run. */
  joined = false;
  /** That run, unless the client has just been told to come back for it. It may think that it is making a new call. */
  unawaited: Run | undefined;
  readonly #service: RunService;
  readonly #user: string;
  readonly #asked: StartOptions;
  #call = "";
  #key: string | undefined;
  #isHeld = false;
  #isStored = true;
  #hasRun = false;
  readonly #passed: Passed | undefined;

  constructor(service: RunService, user: string, asked: StartOptions, passed?: Passed) {
    this.#passed = passed;
    this.#service = service;
    this.#user = user;
    this.#asked = asked;
  }

  get #calls(): RunService["host"]["store"]["undelivered"] {
    return this.#service.host.store.undelivered;
  }

  #hold(key: string): string {
    answering.add(key);
    unreplied.add(key);
    [this.#key, this.#isHeld] = [key, true];
    return key;
  }

  async #takeUndelivered(seen: readonly string[]): Promise<string | undefined> {
    const found = seen.filter((key) => !forgetting.has(key));
    if (found.length === 0) return undefined;
    // At the gateway, a call is joined even while an earlier one holds on for it: some clients time out without a word.
    for (const key of this.#passed ? found : []) {
      if (unreplied.has(key)) return this.#hold(key);
      const run = await this.#runOf(key);
      if (!run || !hasEnded(run.status)) return this.#hold(key);
    }
    // News of a broken link, or of another process's delivery, may be just behind this call.
    await sleep(historyLimits.deliveryNewsMs);
    const free = (await this.#calls.like(this.#call, Date.now())).find(({ key }) => !answering.has(key));
    return free && this.#hold(free.key);
  }

  async #runOf(key: string): Promise<Run | undefined> {
    const run = await this.#service.journals.keyed(this.#user, key);
    return run === undefined ? undefined : this.#latest(await this.#service.get(this.#user, run));
  }

  /** The newest run that stems from this one by retries. */
  async #latest(run: Run): Promise<Run> {
    return run.retriedBy === undefined ? run : this.#latest(await this.#service.get(this.#user, run.retriedBy));
  }

  /** Gives the run's id: that of an undelivered call like this one, or a new one. With `known`, this call goes on with that run. */
  async start(known?: string): Promise<string> {
    const run = await this.#findOrStart(known);
    this.#hasRun = true;
    return run;
  }

  async #findOrStart(known: string | undefined): Promise<string> {
    const [service, user] = [this.#service, this.#user];
    const session = this.#passed?.sessionName ?? this.#asked.session;
    const inputs = this.#passed?.inputs ?? this.#asked.inputs;
    const asked = await service.host.fingerprint({ ...this.#asked, session, inputs });
    this.#call = sha256(`${asked} ${user}`);
    if (known !== undefined) {
      for (const { key } of await this.#calls.like(this.#call, Date.now()))
        if ((await this.#runOf(key))?.run === known) this.#hold(key);
      await service.checkOwner(user, known);
      return known;
    }
    const seen = (await this.#calls.like(this.#call, Date.now())).map(({ key }) => key);
    const earlier = await this.#takeUndelivered(seen);
    if (earlier !== undefined) {
      const run = await this.#runOf(earlier);
      if (!run) return this.#startUnder(earlier, asked);
      if (!this.#isSpent(run)) return this.#join(run);
      await this.#forget();
    }
    const own = this.#hold(callKeyPrefix + randomUUID());
    this.#isStored = false;
    if (!this.#passed) await this.store();
    if (!this.#passed || this.#passed.isHarmless) return this.#startUnder(own, asked);
    const now = Date.now();
    const key = await this.#calls.addFirst(this.#call, own, now, now + gatewayLimits.joinedMs, seen);
    this.#isStored = true;
    if (key === own) return this.#startUnder(key, asked);
    // The same call came at the same moment. A key starts one run, whichever of them is first to try.
    this.letGo();
    const run = await this.#runOf(this.#hold(key));
    return run ? this.#join(run) : this.#startUnder(key, asked);
  }

  /** One that changed nothing is better run anew than answered with old reads, or with what a person said long ago. */
  #isSpent(run: Run): boolean {
    const isIdle = hasEnded(run.status) && !run.retryOf && effectOfRun(run) === "none";
    return isIdle && !(run.gateway && run.session === this.#asked.session && hasWaited(run));
  }

  #join(run: Run): string {
    const wasToldToWait = run.session === this.#asked.session && (run.status === "waiting" || hasWaited(run));
    this.joined = true;
    this.unawaited = wasToldToWait ? undefined : run;
    return run.run;
  }

  async #startUnder(id: string, asked: string): Promise<string> {
    try {
      return await this.#service.launch(this.#user, this.#asked, { id, asked });
    } catch (error) {
      // The same call, here or in another process, was first.
      const run = hasCode(error, "KEY_REUSED") ? await this.#runOf(id) : undefined;
      if (run) return this.#join(run);
      throw error;
    }
  }

  /** From now on, the same call takes its key. */
  async store(): Promise<void> {
    if (this.#isStored) return;
    const [now, forMs] = [Date.now(), this.#asked.gateway ? gatewayLimits.joinedMs : historyLimits.undeliveredMs];
    await this.#calls.add(this.#call, this.#key as string, now, now + forMs);
    this.#isStored = true;
  }

  /** Before its run is canceled for no other reason than that the client dropped the call. */
  async dropped(): Promise<void> {
    if (this.#key !== undefined) await this.#calls.markDropped(this.#key);
  }

  /** The client wants that run after all, so what is left of it is done. Nothing if it is to be told as it stands. */
  async carryOn(run: Run): Promise<Run | undefined> {
    if (!this.joined || run.status !== "canceled" || effectOfRun(run) === "unknown") return undefined;
    const calls = await this.#calls.like(this.#call, Date.now());
    if (!calls.some(({ key, dropped }) => key === this.#key && dropped)) return undefined;
    try {
      return await this.#service.retry(this.#user, run.run);
    } catch (error) {
      if (hasCode(error, "RETRY_REFUSED") || hasCode(error, "RUN_RETRIED")) return undefined;
      throw error;
    }
  }

  /** Call it before the reply is sent. */
  replied(): void {
    if (this.#isHeld) unreplied.delete(this.#key as string);
  }

  /** No reply will reach its client. */
  readonly letGo = (): void => {
    this.replied();
    if (this.#isHeld) answering.delete(this.#key as string);
    this.#isHeld = false;
  };

  async delivered(): Promise<void> {
    // This call was refused before it had a run, but one that shares its key may have started it.
    if (this.#passed && !this.#hasRun) this.letGo();
    await this.#forget();
  }

  async #forget(): Promise<void> {
    if (!this.#isStored) this.letGo();
    if (!this.#isHeld) return;
    const key = this.#key as string;
    forgetting.add(key);
    await this.#calls.remove(key).finally(() => {
      forgetting.delete(key);
      this.letGo();
    });
  }
}
