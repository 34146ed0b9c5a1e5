// One process of the host: the real orchestrator, which can be killed at a write, suspended, or find its disk full.
import { ProblemError } from "../../src/common/problem.ts";
import { runtimeLimits } from "../../src/limits/run.ts";
import { Runner } from "../../src/orchestrator/runner.ts";
import type { Services } from "../../src/orchestrator/services.ts";
import type { Append, Store } from "../../src/store/store.ts";
import type { Disk } from "./disk.ts";
import { count, type Fate } from "./fate.ts";
import type { Caller } from "./world.ts";

export interface Machine {
  fate: Fate;
  disk: Disk;
  services(process: Process): Omit<Services, "store" | "clock">;
  /** Asked just before and just after each write. */
  crashesNow(): boolean;
  committed(process: Process, append: Append): void;
  /** A command was refused, or a run came back with problems. */
  heard(codes: string[], error?: unknown): void;
}

const killed = new ProblemError({ code: "KILLED", cause: "The process is dead.", remedy: "None." });
const full = new ProblemError({ code: "STORE_FULL", cause: "The disk is full.", remedy: "None." });
const writes = new Set([
  "commit",
  "claim",
  "leave",
  "renew",
  "post",
  "discard",
  "reserve",
  "ledger.change",
  "ledger.settle",
  "events.add",
]);

/**
 * Any timer may be late. Short ones are, once the store has been quiet for long: they are polls that find nothing, and
 * would take most of a simulation's time.
 */
const slowed = (ms: number, quietMs: number): number =>
  ms === 0 || ms > runtimeLimits.inboxPollMs ? ms : Math.max(ms, Math.min(quietMs >> 1, runtimeLimits.renewMs));

export class Process implements Caller {
  readonly name: string;
  readonly runner: Runner;
  alive = true;
  closing = false;
  readonly #machine: Machine;
  #wakesAt = 0;
  #commands = 0;

  constructor(name: string, machine: Machine) {
    const { fate, disk } = machine;
    const after = (ms: number, work: () => void): (() => void) => {
      let wanted = true;
      const callOff = fate.time.after(slowed(ms, fate.time.now - disk.changedAt), () =>
        this.deliver(() => wanted && work()),
      );
      return () => {
        wanted = false;
        callOff();
      };
    };
    this.name = name;
    this.#machine = machine;
    disk.living.set(name, true);
    const clock = {
      now: () => fate.time.now,
      elapsed: () => fate.time.now,
      after,
      soon: (work: () => void) => void after(0, work),
    };
    const partOf = (part: string) =>
      new Proxy({}, { get: (_, name: string) => this.#use.bind(this, `${part}.${name}`) });
    const store = new Proxy({} as Store, {
      get: (_, name: string) =>
        ["ledger", "listings", "events"].includes(name) ? partOf(name) : this.#use.bind(this, name),
    });
    this.runner = new Runner({ ...machine.services(this), store, clock }, (user) => ({ user }));
  }

  get responsive(): boolean {
    return this.alive && this.#wakesAt <= this.#machine.fate.time.now;
  }

  deliver(work: () => void): void {
    const { time } = this.#machine.fate;
    if (this.responsive) work();
    else if (this.alive) time.after(this.#wakesAt - time.now, () => this.deliver(work));
  }

  /** Runs a command as the command line does: the process exits with its last one. */
  command(work: (runner: Runner) => Promise<{ problems: { code: string }[] }>): void {
    const machine = this.#machine;
    const codesOf = ({ problems }): string[] => problems?.map(({ code }) => code) ?? ["THROWN"];
    this.#commands += 1;
    void work(this.runner)
      .then(
        (run) => this.alive && machine.heard(codesOf(run)),
        (error) => this.alive && machine.heard(codesOf(error), error),
      )
      .then(async () => {
        this.#commands -= 1;
        if (this.#commands > 0 || !this.alive) return;
        try {
          this.closing = true;
          await this.runner.close();
        } catch (error) {
          if (error !== killed && error !== full) machine.heard(codesOf(error), error);
        }
        this.#end("exits");
      });
  }

  kill(): void {
    this.#end("is killed");
    this.#machine.disk.living.set(this.name, false);
  }

  #end(how: string): void {
    const { disk, fate } = this.#machine;
    if (this.alive) fate.log?.(`${this.name} ${how}`);
    this.alive = false;
    if (disk.living.has(this.name)) disk.living.set(this.name, false);
  }

  async #use(method: string, ...args: unknown[]): Promise<unknown> {
    if (method === "close") return undefined; // One database serves every process.
    const machine = this.#machine;
    const { disk, fate } = machine;
    const isWrite = writes.has(method);
    if (this.alive && isWrite && machine.crashesNow()) this.#end(`is killed before ${method}`);
    if (!this.alive) throw killed;
    if (isWrite && fate.strikes("fullDisk", 0.15)) throw full;
    const [name, inner] = method.split(".") as [string, string?];
    const store = disk.as(this.name);
    const result = await (inner ? store[name][inner](...args) : store[name](...args));
    if (isWrite && method !== "renew") disk.changedAt = fate.time.now;
    if (method === "commit") {
      for (const append of args[0] as Append[]) {
        if (result.refused.includes(append.run)) count(fate.tally, "fenced");
        else for (const one of [append, append.next]) if (one) machine.committed(this, one);
      }
      if (fate.strikes("suspend", 0.05)) this.#suspend();
    }
    if (isWrite && machine.crashesNow()) this.#end(`is killed after ${method}`);
    if (!this.alive) throw killed;
    return result;
  }

  /** As on another machine that stands still: often for longer than its lease, so that it wakes up replaced. */
  #suspend(): void {
    const { disk, fate } = this.#machine;
    disk.living.delete(this.name);
    this.#wakesAt = fate.time.now + fate.random.pick([0, runtimeLimits.leaseMs]) + fate.random.between(1, 3000);
  }
}
