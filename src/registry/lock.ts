import { randomUUID } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, ProblemError } from "../common/problem.ts";
import { registryLimits } from "../limits/registry.ts";
import { damagedLock, formatLock, type Lock, parseLock } from "./lock-format.ts";
import type { Pins } from "./pin.ts";
import type { PinChange, PinStore } from "./pin-store.ts";

const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

/** `hostproof.lock`, which other processes read and write too. */
export class LockFile implements PinStore {
  readonly #file: string;
  #lock: Lock = new Map();
  #stamp: string | undefined;

  constructor(file: string) {
    this.#file = file;
  }

  pins(entity: string): Pins | undefined {
    return this.#lock.get(entity);
  }

  /** Reads the file if it has changed. Throws a ProblemError if it is damaged. */
  load(): void {
    try {
      const stats = statSync(this.#file, { throwIfNoEntry: false });
      const stamp = stats ? stampOf(stats) : "absent";
      if (stamp === this.#stamp) return;
      if (stats && !stats.isFile()) throw new Error("it is not a file");
      if (stats && stats.size > registryLimits.lockBytes)
        throw new Error(`it is over ${registryLimits.lockBytes} bytes`);
      this.#lock = stats ? parseLock(readFileSync(this.#file), this.#file) : new Map();
      this.#stamp = stamp;
    } catch (error) {
      throw error instanceof ProblemError ? error : damagedLock({ file: this.#file }, `${messageOf(error)}.`);
    }
  }

  /** Loads it, and gives every entity's pins. */
  read(): Lock {
    this.load();
    return this.#lock;
  }

  reload(): void {
    try {
      this.load();
    } catch {
      // The next write or start reports it.
    }
  }

  async update(entity: string, change: PinChange): Promise<void> {
    try {
      mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      const target = existsSync(this.#file) ? realpathSync(this.#file) : this.#file;
      while (!this.#tryUpdate(target, entity, change)) await sleep(registryLimits.lockPollMs);
    } catch (error) {
      if (error instanceof ProblemError) throw error;
      throw new ProblemError({
        code: "LOCK_UNWRITABLE",
        file: this.#file,
        cause: `The pins of ${entity} cannot be saved: ${messageOf(error)}.`,
        remedy:
          "Free some space or make the folder writable, or run `hostproof registry lock` where it is and copy the lock.",
      });
    }
  }

  #tryUpdate(target: string, entity: string, change: PinChange): boolean {
    const [guard, token] = [`${target}.writing`, randomUUID()];
    if (!claim(guard, token)) return false;
    const draft = `${target}.${token}.tmp`;
    try {
      this.load();
      const pins = change(this.pins(entity));
      if (pins === this.pins(entity)) return true;
      const lock = new Map(this.#lock);
      if (pins) lock.set(entity, pins);
      else lock.delete(entity);
      writeFileSync(draft, formatLock(lock), { flush: true, mode: 0o600 });
      // A writer that stalled may have been taken for dead. It then starts again from the newer file.
      if (!owns(guard, token)) return false;
      renameSync(draft, target);
      this.#lock = lock;
      this.#stamp = stampOf(statSync(target));
      return true;
    } finally {
      rmSync(draft, { force: true });
      if (owns(guard, token)) rmSync(guard, { force: true });
    }
  }
}

function claim(guard: string, token: string): boolean {
  try {
    writeFileSync(guard, token, { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    const since = statSync(guard, { throwIfNoEntry: false })?.mtimeMs;
    if (since !== undefined && Math.abs(Date.now() - since) > registryLimits.lockAbandonedMs)
      rmSync(guard, { force: true });
    return false;
  }
}

function owns(guard: string, token: string): boolean {
  try {
    return readFileSync(guard, "utf8") === token;
  } catch {
    return false;
  }
}
