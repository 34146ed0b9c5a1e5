// Notices that a config or its playbooks have changed. It polls, because a mounted volume swaps whole folders, an editor
// replaces a file, and a network disk sends no events.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Problem, problemsFrom } from "../common/problem.ts";
import { configLimits } from "../limits/config.ts";

interface Stamp {
  path: string;
  /** Absent for a file that is missing. */
  inode?: number;
  size?: number;
  changedAt?: number;
}

async function stampsOf(path: string, isListed = true): Promise<Stamp[]> {
  try {
    const stats = await stat(path);
    if (!stats.isDirectory()) return [{ path, inode: stats.ino, size: stats.size, changedAt: stats.ctimeMs }];
    const names = isListed ? (await readdir(path)).filter((name) => !name.startsWith(".")).sort() : [];
    return (await Promise.all(names.map((name) => stampsOf(join(path, name), false)))).flat();
  } catch {
    return [{ path }];
  }
}

export interface Watched {
  /** The files and folders that the settings in force were read from. */
  sources(): readonly string[];
  /** Rejects if what is there now is wrong, and then changes nothing. */
  reload(): Promise<void>;
}

export interface WatchLog {
  reloaded(): void;
  /** Told once for each mistake. */
  refused(problems: Problem[]): void;
}

export class ConfigWatcher {
  /** Why what is on disk is not in force. */
  problems: Problem[] | undefined;
  readonly #watched: Watched;
  readonly #log: WatchLog;
  #seen: string | undefined;
  #tried: string | undefined;
  #triedAt = 0;
  #timer?: NodeJS.Timeout;
  #looking: Promise<void>;
  #stopped = false;

  constructor(watched: Watched, log: WatchLog) {
    this.#watched = watched;
    this.#log = log;
    this.#looking = this.#look();
  }

  async #look(): Promise<void> {
    const stamps = (await Promise.all(this.#watched.sources().map((path) => stampsOf(path)))).flat();
    const stamp = JSON.stringify(stamps);
    // Half of a config can be a valid one with no policy, so a file is read only once it has stopped changing.
    const isSteady = stamp === this.#seen;
    this.#seen = stamp;
    // A file that changed while this process was starting may have been read before that.
    this.#tried ??= stamps.some(({ changedAt = 0 }) => changedAt >= performance.timeOrigin) ? "" : stamp;
    // What mends a wrong config may be a file that the one in force does not name.
    const isRetryDue = this.problems && performance.now() - this.#triedAt > configLimits.rereadMs;
    if (isSteady && (stamp !== this.#tried || isRetryDue) && !this.#stopped) await this.#reload(stamp);
    if (this.#stopped) return;
    this.#timer = setTimeout(() => {
      this.#looking = this.#look();
    }, configLimits.watchMs).unref();
  }

  async #reload(stamp: string): Promise<void> {
    const before = JSON.stringify(this.problems);
    this.problems = await this.#watched.reload().then(() => undefined, problemsFrom);
    [this.#tried, this.#triedAt] = [stamp, performance.now()];
    if (!this.problems) this.#log.reloaded();
    else if (JSON.stringify(this.problems) !== before) this.#log.refused(this.problems);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#looking;
  }
}
