// Those who answer waits, cancel, settle, and resume what has stopped. They are slow, hasty and many, but never lie.
import { batchNamed, mayJoinBatch } from "../../src/journal/batches.ts";
import type { OpenWait } from "../../src/journal/entry.ts";
import { RunRecord } from "../../src/journal/record.ts";
import { nameOf } from "../../src/journal/view.ts";
import { storeEvent } from "../../src/orchestrator/events.ts";
import { settleStep } from "../../src/orchestrator/ledger/settle.ts";
import { loadEntries } from "../../src/orchestrator/reading.ts";
import type { Runner } from "../../src/orchestrator/runner.ts";
import type { Message, Store } from "../../src/store/store.ts";
import { count, type Fate, type Tally } from "./fate.ts";
import { undoPrefix } from "./plans.ts";
import type { World } from "./world.ts";

export type Command = (work: (runner: Runner) => Promise<{ problems: { code: string }[] }>) => void;

export class People {
  /** By run and `ref`, the approvals that were answered yes. */
  readonly approved = new Map<string, Set<string>>();
  /** By `ref`, how often a person has said that it may be done again. */
  readonly repeats: Tally = {};
  readonly #fate: Fate;
  readonly #world: World;
  readonly #command: Command;
  readonly #store: () => Store;
  /** Goes up with each restore. Nobody answers a question that the lost store asked. */
  #era = 0;

  constructor(fate: Fate, world: World, command: Command, store: () => Store) {
    this.#fate = fate;
    this.#world = world;
    this.#command = command;
    this.#store = store;
  }

  forget(): void {
    this.#era += 1;
  }

  #after(ms: number, work: () => void): void {
    const era = this.#era;
    this.#fate.time.after(ms, () => era === this.#era && work());
  }

  /** Once a run is on disk: may cancel it, keeps resuming it while nobody has it, and may settle it when it has ended. */
  attend(run: string, steps: string[]): void {
    const { random } = this.#fate;
    if (this.#fate.strikes("cancel", 1.5)) {
      const step = steps.length > 0 && random.chance(0.3) ? random.pick(steps) : undefined;
      this.#after(random.between(0, random.pick([40, 600])), () => this.#send(run, { type: "cancel", step }));
    }
    const look = async (pauseMs: number): Promise<void> => {
      const row = await this.#store().row(run);
      if (!row) return;
      if (row.status !== "running" && row.status !== "waiting") {
        if (row.status !== "completed" && this.#world.hasJobsOf(run) && random.chance(0.5)) await this.#settle(run);
        return;
      }
      if (!row.owned && (row.status === "running" || random.chance(0.4))) {
        this.#command((runner) => runner.resume(run, {}));
        if (this.#fate.strikes("doubled")) this.#command((runner) => runner.resume(run, {}));
      }
      this.#after(random.between(1, pauseMs), () => look(Math.min(pauseMs * 1.3, 3000)));
    };
    this.#after(random.between(1, 300), () => look(300));
  }

  async #recordOf(run: string): Promise<RunRecord> {
    return RunRecord.of(await loadEntries(this.#store(), run));
  }

  async #settle(run: string): Promise<void> {
    const record = await this.#recordOf(run);
    for (const task of record.tasks.filter(({ effect, parts }) => effect === "unknown" && !parts)) {
      const outcome = this.#world.inquire(run, String(task.gate?.args?.ref));
      this.#fate.log?.(`a person settles ${run} ${task.spec.id} as ${outcome}`);
      this.#after(this.#fate.delayMs(), () =>
        this.#command(async ({ orchestrator }) => {
          await settleStep(orchestrator.services, run, nameOf(record, task), outcome, "local");
          return { problems: [] };
        }),
      );
    }
  }

  /** The one wait that is shown for this item and those before it, or else its own. */
  async #asShown(run: string, wait: OpenWait): Promise<OpenWait> {
    if (!mayJoinBatch(wait) || this.#fate.random.chance(0.3)) return wait;
    const batch = batchNamed(await this.#recordOf(run), wait.id.replace("w", "b"));
    if (batch?.items) count(this.#fate.tally, "batch answered");
    return batch ?? wait;
  }

  hear(run: string, own: OpenWait): void {
    const fate = this.#fate;
    if (own.kind === "timer" || own.kind === "key" || fate.strikes("absentPerson")) return;
    for (let people = fate.strikes("doubled", 2) ? 2 : 1; people > 0; people--) {
      this.#after(fate.delayMs(), async () => {
        if (own.event) return this.#signal(own);
        const wait = await this.#asShown(run, own);
        const value = this.#answerTo(run, wait);
        fate.log?.(`a person decides ${value} for ${run} ${wait.id}`);
        // The world moves on between a person's look and their answer.
        this.#after(fate.delayMs(), () => this.#send(run, { type: "answer", wait: wait.id, value, user: "local" }));
      });
    }
  }

  #signal({ event, id }: OpenWait): void {
    this.#command(async (runner) => {
      const runs = await storeEvent(runner.orchestrator.services, { ...event, data: 1, user: "local", id });
      for (const run of runs ?? []) await runner.send(run, { type: "resume" }, {});
      return { problems: [] };
    });
  }

  #answerTo(run: string, { id, kind, args, basis, skippable, earlier, items }: OpenWait): string {
    const { random } = this.#fate;
    const ref = String(args?.ref);
    if (kind === "question") return "go on";
    if (basis === "repeat") {
      const refs = items?.map((item) => String(item.args?.ref)) ?? [ref];
      if (skippable && refs.every((one) => this.#world.effectsOf(one).length > 0) && random.chance(0.6)) return "skip";
      if (random.chance(0.6)) return "no";
      for (const one of refs) count(this.repeats, one);
      return "yes";
    }
    if (kind === "approval") {
      if (random.chance(0.15)) return "no";
      this.approved.set(`${run} ${ref}`, new Set([...(this.approved.get(`${run} ${ref}`) ?? []), id]));
      return "yes";
    }
    if (random.chance(0.2)) return "unknown";
    if (!earlier) return this.#world.inquire(run, ref);
    // The earlier call has this one's business key, but either may be an undo. Its step's name may recur in each round.
    const key = ref.replace(undoPrefix, "");
    const isUndo = this.#world.jobs.some((job) => job.run === earlier.run && job.ref === undoPrefix + key);
    return this.#world.inquire(earlier.run, isUndo ? undoPrefix + key : key);
  }

  #send(run: string, message: Message): void {
    this.#command((runner) =>
      runner.send(run, message, {}).catch((error) => {
        // The earlier result may not meet the step's `expect`, which a person learns only by trying.
        if (message.type !== "answer" || message.value !== "skip" || error.problems?.[0].code !== "ANSWER_INVALID")
          throw error;
        return runner.send(run, { ...message, value: "no" }, {});
      }),
    );
  }
}
