// Notices that a config or its playbooks have changed. It polls, because a mounted volume swaps whole folders, an editor
// replaces a file, and a network disk sends no events.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Problem, problemsFrom } from "../common/problem.ts";
import { configLimits } from "../limits/config.ts";

async function stampOf(path: string, isListed = true): Promise<string> {
  try {
    const stats = await stat(path);
    if (!stats.isDirectory()) return `${path} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    const names = isListed ? (await readdir(path)).filter((name) => !name.startsWith(".")).sort() : [];
    return (await Promise.all(names.map((name) => stampOf(join(path, name), false)))).join("\n");
  } catch {
    return `${path} missing`;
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
    const stamp = (await Promise.all(this.#watched.sources().map((path) => stampOf(path)))).join("\n");
    // Half of a config can be a valid one with no policy, so a file is read only once it has stopped changing.
    const isSteady = stamp === this.#seen;
    this.#seen = stamp;
    this.#tried ??= stamp;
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
