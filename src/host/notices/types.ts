import type { Problem } from "../../common/problem.ts";
import type { Settings } from "../../config/types.ts";
import type { Start } from "../../journal/entry.ts";
import type { Run } from "../../journal/run.ts";
import type { Store } from "../../store/store.ts";
import type { Host, RunOptions } from "../types.ts";

/** As much of a host as delivers notices. */
export interface NoticeHost extends Pick<Host, "show" | "resume" | "answer"> {
  readonly settings: Settings;
  readonly store: Store;
  run(options: RunOptions & Pick<Start, "key" | "notice">): Promise<Run>;
}

export interface NoticeLog {
  /** A try failed. There will be another. */
  undelivered?(about: { notice: string; to: string; tries: number; problem: Problem }): void;
  /** Some were given up, as they were too old. */
  dropped?(): void;
  failed?(error: unknown): void;
}
