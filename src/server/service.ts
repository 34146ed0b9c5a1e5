// Runs as a service sees them: started for a user, never awaited, and shown only to those who may see them.
// The HTTP API, the A2A agent and the MCP server are all ways in to this. Refusals are `ProblemError`s.
import { setTimeout as sleep } from "node:timers/promises";
import type { Attachment } from "../common/file.ts";
import type { Json, JsonObject } from "../common/json.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import type { Engine, GivenAnswer } from "../host/host.ts";
import { keyIdOf } from "../host/idempotency.ts";
import { findPlaybook } from "../host/start.ts";
import type { Started, StartOptions } from "../host/starter.ts";
import type { RunOptions } from "../host/types.ts";
import type { Start } from "../journal/entry.ts";
import type { Run, RunStep } from "../journal/run.ts";
import { filesOfRun } from "../journal/run-files.ts";
import { stepNamed } from "../journal/run-steps.ts";
import { serverLimits } from "../limits/server.ts";
import type { Observer, Supervision } from "../orchestrator/runner.ts";
import { fileInputsOf } from "../plan/file-inputs.ts";
import { type Answerer, answererOf } from "../policy/approvers.ts";
import type { Journals } from "../store/store.ts";
import { approverView, ownerView, owns, playbooksFor, unknownRun } from "./access.ts";
import type { AnswerResult } from "./api-types.ts";
import { Inbox } from "./listing.ts";
import { Notifier } from "./notifier.ts";
import { refusal } from "./refusal.ts";
import { withUploads } from "./uploads.ts";
import { concerns, recordOf } from "./wait-reports.ts";
import { type Listener, Watchers } from "./watchers.ts";

/** Every Run that the service gives holds at most so much of its steps' large values. */
const detached = { detached: true, valueBytesMax: serverLimits.runValueBytes };

const notAddressed = (): ProblemError =>
  refusal("ANSWER_FORBIDDEN", "That wait is not addressed to you.", "Answer one that your inbox lists.");

export class RunService {
  readonly host: Engine;
  readonly journals: Journals;
  readonly inbox: Inbox;
  readonly #watchers: Watchers;
  readonly #supervision: Supervision;
  readonly #timer: NodeJS.Timeout;
  #starting = 0;
  #draining = false;

  /** From now on, every run that was cut short or has a deadline due is taken up. */
  constructor(host: Engine, observer: Observer = {}) {
    const { runner } = host;
    const failed = (error: unknown, run?: string): void => observer.failed?.(error, run);
    this.host = host;
    this.journals = runner.journals;
    this.inbox = new Inbox(host);
    this.#watchers = new Watchers(runner);
    this.#supervision = runner.supervise({
      update: (update) => {
        observer.update?.(update);
        this.#watchers.tell(update);
      },
      released: (run) => {
        observer.released?.(run);
        this.#watchers.tell({ type: "changed", run: run.run });
      },
      resumed: (run) => observer.resumed?.(run),
      failed,
    });
    this.#timer = setInterval(() => this.#watchers.poll().catch(failed), serverLimits.sweepMs).unref();
  }

  /** Runs that this process drives or follows. */
  get active(): number {
    return this.#supervision.active;
  }

  get draining(): boolean {
    return this.#draining;
  }

  answerer(user: string): Answerer {
    return answererOf(this.host.settings.users, user);
  }

  /** Resolves once the request is on disk. A user's `key` starts one run, for good. `inputs` are JSON, files too. */
  async start(user: string, options: StartOptions, key?: string): Promise<Started> {
    const keyId = key === undefined ? options.keyId : keyIdOf(key);
    // A key outlives its playbook, so that a repeat is answered although the config has changed.
    const isRepeat = keyId !== undefined && (await this.journals.keyed(user, keyId)) !== undefined;
    const files = isRepeat ? fileInputsOf(options, this.host.settings.playbooks) : this.fileInputs(user, options);
    const inputs = withUploads((options.inputs ?? {}) as JsonObject, files);
    const started = await this.#counted((admit) =>
      this.host.start({ ...options, inputs, user, keyId, admit, ...detached }),
    );
    return { ...started, run: ownerView(this.answerer(user), started.run) };
  }

  /** As `start`, under a key that the host has made, and it gives only the run's id. A key that is taken is KEY_REUSED. */
  async launch(user: string, options: StartOptions, key: Start["key"]): Promise<string> {
    const inputs = withUploads((options.inputs ?? {}) as JsonObject, this.fileInputs(user, options));
    return this.#counted((admit) => this.host.launch({ ...options, inputs, user, key, admit, ...detached }));
  }

  /** Resolves once the linked run is on disk. It is the run of whoever started the first. */
  async retry(user: string, id: string, execute = false): Promise<Run> {
    await this.checkOwner(user, id);
    const run = await this.#counted((admit) => this.host.retry(id, { admit, execute, ...detached }));
    return ownerView(this.answerer(user), run);
  }

  /** A new run counts as at work from when `admit` lets it in. */
  async #counted<T>(start: (admit: () => void) => Promise<T>): Promise<T> {
    let admitted = 0;
    try {
      return await start(() => {
        this.#checkAccepting();
        if (this.active + this.#starting >= serverLimits.runsActive)
          throw refusal("LIMIT_RUNS", `${serverLimits.runsActive} runs are at work already.`, "Try again shortly.");
        admitted = 1;
        this.#starting += 1;
      });
    } finally {
      this.#starting -= admitted;
    }
  }

  /** The inputs that take a file. Throws for an unknown playbook, and suggests only those that the user could run. */
  fileInputs(user: string, { plan, playbook }: RunOptions): string[] {
    const { settings } = this.host;
    if (!settings.playbooks.some(({ name }) => name === playbook))
      findPlaybook({ ...settings, playbooks: playbooksFor(settings, user) }, playbook);
    return fileInputsOf({ plan, playbook }, settings.playbooks);
  }

  /** The user's own run, or of another's just the approvals addressed to them. By default it reads no large value. */
  async get(user: string, id: string, valueBytesMax = 0): Promise<Run> {
    const row = await this.journals.row(id);
    if (!row) throw unknownRun(id);
    if (owns(user, row.user)) return ownerView(this.answerer(user), await this.host.show(id, { valueBytesMax }));
    const open = row.status === "running" || row.status === "waiting";
    const view = open ? approverView(this.answerer(user), await this.host.show(id, { valueBytesMax: 0 })) : undefined;
    if (!view?.waiting.length) throw unknownRun(id);
    return view;
  }

  /** One step or item, with its own values whole. The items of an `each` step share the budget of a Run. */
  async step(user: string, id: string, name: string): Promise<RunStep> {
    const step = stepNamed(await this.get(user, id), name);
    if (!step)
      throw refusal("NOT_FOUND", `Run ${id} has no such step.`, "Give a key of its steps, or one like files[2].");
    const options =
      (step.items && !step.series) || step.steps
        ? { valueBytesMax: serverLimits.runValueBytes }
        : { valueBytesMax: 0, step: name };
    return stepNamed(await this.host.show(id, options), name) ?? step;
  }

  /** For the run's owner, and for an approver if it is among the arguments that they are asked about. */
  async file(user: string, id: string, hash: string): Promise<Attachment> {
    const run = await this.get(user, id);
    const file = filesOfRun(run).find((file) => file.hash === hash);
    if (file) return { file, bytes: await this.host.file(id, hash) };
    throw refusal("FILE_UNKNOWN", `Run ${id} has no such file.`, "Give the hash of one of the files that it shows.");
  }

  async checkOwner(user: string, id: string): Promise<void> {
    const started = this.host.runner.held(id)?.record.start ?? (await this.journals.row(id));
    if (!started || !owns(user, started.user)) throw unknownRun(id);
  }

  /** Tells of each change from now on, until the returned function is called. Of another process's, only `changed`. */
  async watch(user: string, id: string, listener: Listener): Promise<() => void> {
    await this.checkOwner(user, id);
    return this.#watchers.add(id, listener);
  }

  /** Resolves once the run has ended or only waits for a person, or else as it stands when `signal` aborts. */
  async rested(user: string, id: string, signal?: AbortSignal): Promise<Run> {
    const changes = new Notifier();
    const stop = await this.watch(user, id, changes.notify);
    signal?.addEventListener("abort", changes.notify);
    try {
      while (!signal?.aborted && (await this.journals.row(id))?.status === "running") await changes.wait();
      return await this.get(user, id);
    } finally {
      stop();
      signal?.removeEventListener("abort", changes.notify);
    }
  }

  /** Resolves once the answer is on disk. */
  async answer(
    user: string,
    id: string,
    wait: string,
    value: Json,
    options?: Parameters<Engine["answer"]>[3],
  ): Promise<Run> {
    const isAddressed = await this.#addressedIn(user, id);
    if (!isAddressed(wait)) throw notAddressed();
    this.#checkAccepting();
    const run = await this.host.answer(id, wait, value, { ...options, user, ...detached });
    return (owns(user, run.user) ? ownerView : approverView)(this.answerer(user), run);
  }

  /** Each is taken or refused by itself. The results are in the order given. */
  async answerAll(user: string, answers: readonly (GivenAnswer & { run: string })[]): Promise<AnswerResult[]> {
    this.#checkAccepting();
    const refused = new Map<GivenAnswer, Problem[]>();
    const answerRun = async (id: string): Promise<void> => {
      let own = answers.filter(({ run }) => run === id);
      try {
        const isAddressed = await this.#addressedIn(user, id);
        for (const one of own) if (!isAddressed(one.wait)) refused.set(one, notAddressed().problems);
        own = own.filter((one) => !refused.has(one));
        const { problems } = await this.host.answerAll(id, own, { user, detached: true, valueBytesMax: 0 });
        for (const [at, problem] of problems.entries()) if (problem) refused.set(own[at] as GivenAnswer, [problem]);
      } catch (error) {
        if (!(error instanceof ProblemError)) throw error;
        for (const one of own) refused.set(one, error.problems);
      }
    };
    const runs = [...new Set(answers.map(({ run }) => run))];
    while (runs.length > 0) await Promise.all(runs.splice(0, serverLimits.runsAnsweredAtOnce).map(answerRun));
    return answers.map((one) => ({ run: one.run, wait: one.wait, ok: !refused.has(one), problems: refused.get(one) }));
  }

  /** Waits that have ended count too, so that an approver who comes second is told who came first. */
  async #addressedIn(user: string, id: string): Promise<(wait: string) => boolean> {
    const row = await this.journals.row(id);
    if (row && owns(user, row.user)) return () => true;
    const record = row && (await recordOf(this.journals, id));
    const reader = this.answerer(user);
    const addressed = record ? [...record.waitsEver.values()].filter((one) => concerns(record, one, reader)) : [];
    if (addressed.length === 0) throw unknownRun(id);
    const ids = new Set(addressed.map(({ wait }) => wait.id));
    return (wait) => ids.has(wait);
  }

  /** Resolves once the cancel is on disk. Calls in flight may take longer to settle. */
  async cancel(user: string, id: string, step?: string, undo?: boolean): Promise<Run> {
    if (!owns(user, (await this.get(user, id)).user))
      throw refusal("FORBIDDEN", "Only the user who started a run can cancel it.", "You can refuse its approval.");
    return ownerView(this.answerer(user), await this.host.cancel(id, step, { ...detached, undo }));
  }

  /** Takes no new work, and waits for what is in flight. Returns how many runs are left for the next start. */
  async drain(signal: AbortSignal): Promise<number> {
    this.#draining = true;
    this.#supervision.windDown();
    const busy = (): number => this.#supervision.busy + this.#starting;
    while (busy() > 0 && !signal.aborted) await sleep(20);
    return busy();
  }

  /** Stops its timers. The host stays open. */
  close(): void {
    this.#draining = true;
    this.#supervision.windDown();
    clearInterval(this.#timer);
  }

  #checkAccepting(): void {
    if (this.#draining) throw refusal("DRAINING", "This host is shutting down.", "Try again once it is back.");
  }
}
