// Those who answer waits, cancel, and resume what has stopped. They are slow, hasty and many, but never lie.

import type { OpenWait } from "../../src/journal/entry.ts";
import type { Runner } from "../../src/orchestrator/runner.ts";
import type { Message, Store } from "../../src/store/store.ts";
import type { Fate } from "./fate.ts";
import type { Request } from "./script.ts";
import type { World } from "./world.ts";

type Command = (work: (runner: Runner) => Promise<{ problems: { code: string }[] }>) => void;

export class People {
  /** By `ref`, the approvals that were answered yes. */
  readonly approved = new Map<string, Set<string>>();
  readonly #fate: Fate;
  readonly #world: World;
  readonly #command: Command;
  readonly #store: () => Store;

  constructor(fate: Fate, world: World, command: Command, store: () => Store) {
    this.#fate = fate;
    this.#world = world;
    this.#command = command;
    this.#store = store;
  }

  /** Once a run is on disk: may cancel it, and keeps resuming it while nobody has it. */
  adopt({ run, plans }: Request): void {
    const { random, time } = this.#fate;
    if (this.#fate.strikes("cancel", 1.5)) {
      const step = random.chance(0.3) ? random.pick(Object.keys(plans[0]?.steps ?? {})) : undefined;
      time.after(random.between(0, random.pick([40, 600])), () => this.#send(run, { type: "cancel", step }));
    }
    const look = async (pauseMs: number): Promise<void> => {
      const row = await this.#store().row(run);
      if (row?.status !== "running" && row?.status !== "waiting") return;
      if (!row.owned && (row.status === "running" || random.chance(0.4))) {
        this.#command((runner) => runner.resume(run, {}));
        if (this.#fate.strikes("doubled")) this.#command((runner) => runner.resume(run, {}));
      }
      time.after(random.between(1, pauseMs), () => look(Math.min(pauseMs * 1.3, 3000)));
    };
    time.after(random.between(1, 300), () => look(300));
  }

  hear(run: string, wait: OpenWait): void {
    const fate = this.#fate;
    if (fate.strikes("absentPerson")) return;
    for (let people = fate.strikes("doubled", 2) ? 2 : 1; people > 0; people--) {
      fate.time.after(fate.delayMs(), () => {
        const value = this.#answerTo(wait);
        fate.log?.(`a person decides ${value} for ${run} ${wait.id}`);
        // The world moves on between a person's look and their answer.
        fate.time.after(fate.delayMs(), () => this.#send(run, { type: "answer", wait: wait.id, value, user: "local" }));
      });
    }
  }

  #answerTo({ id, kind, args }: OpenWait): string {
    const { random } = this.#fate;
    const ref = String(args?.ref);
    if (kind === "question") return "go on";
    if (kind === "approval") {
      if (random.chance(0.15)) return "no";
      this.approved.set(ref, new Set([...(this.approved.get(ref) ?? []), id]));
      return "yes";
    }
    if (random.chance(0.2)) return "unknown";
    if (this.#world.effectsOf(ref).length > 0) return "done";
    this.#world.strikeOff(ref);
    return "not-done";
  }

  #send(run: string, message: Message): void {
    this.#command((runner) => runner.send(run, message, {}));
  }
}
