import type { Json } from "../common/json.ts";
import type { Attendance, Run, RunStatus } from "../journal/run.ts";
import type { WrittenPlan } from "../plan/types.ts";

/** Give one of `request`, `playbook` and `plan`. */
export interface RunOptions extends Attendance {
  request?: string;
  playbook?: string;
  plan?: WrittenPlan;
  /** JSON values. A bigint is a number, and bytes or a `File` are a file. */
  inputs?: Record<string, unknown>;
  /** Requests with the same id form one dialogue. */
  session?: string;
  /** One of the config's `users`, whose scopes then apply. Default: the local user, who has every scope. */
  user?: string;
  /** Plans from the capabilities alone. */
  noPlaybooks?: boolean;
  /** Gives `onUpdate` the response while the model writes it. */
  stream?: boolean;
  /** Plans and verifies, and sends nothing. */
  dryRun?: boolean;
  /** Starts one run for this user, for good. The same request under it again gives that run, and another is refused. */
  idempotencyKey?: string;
}

export interface SignalOptions {
  /** Who sends it. They need the scope `event/NAME`. Default: the local user. */
  user?: string;
  id?: string;
}

export interface Signaled<Woken = Run> {
  /** `kept`: no run waits for it yet. `repeated`: this delivery had come before. */
  status: "delivered" | "kept" | "repeated";
  /** The runs that waited for it. With `detached`, none is read. */
  runs: Woken[];
}

/** A run must meet every filter that is given. */
export interface RunSearch {
  unfinished?: boolean;
  status?: RunStatus | RunStatus[];
  playbook?: string;
  /** `NAME=VALUE`: a key of a `once` rule that it claimed or adopted. */
  key?: string;
  /** Text, in any case, within its request, its plan's name, its inputs or its calls' arguments. */
  find?: string;
  /** It started then or later: a time, or how long ago, as in `7d`. */
  since?: string | Date;
  /** An effect of it is unknown. */
  unknown?: boolean;
}

/**
 * Each method that drives a run resolves once the run has ended or only waits: for a person, an event, or more than a minute.
 * Bad input rejects with a `ProblemError`, and then nothing ran.
 */
export interface Host {
  run(options: RunOptions): Promise<Run>;
  /** Newest first. */
  runs(options?: RunSearch & { limit?: number }): Promise<Run[]>;
  /** `run` is a run's id, or the start of just one. */
  show(run: string, options?: { valueBytesMax?: number; step?: string }): Promise<Run>;
  /** Starts a linked run that adopts what this one completed, and does the rest. It resolves with that run. */
  retry(run: string, options?: Attendance): Promise<Run>;
  /** A run that has ended is given as it is. */
  resume(run: string, options?: Attendance): Promise<Run>;
  /**
   * Text is read as the wait needs it: `yes`, `done`, `80.50`, or JSON. With a list of waits, each gets this answer, and
   * it rejects only if none took it: the others are still in `waiting`, or have ended.
   */
  answer(
    run: string,
    wait: string | string[],
    value: Json,
    options?: Attendance & { user?: string; reason?: string },
  ): Promise<Run>;
  /** Says what became of a step's unknown effect, after its run has ended. */
  settle(
    run: string,
    step: string,
    outcome: "done" | "not-done",
    options?: { user?: string; reason?: string },
  ): Promise<Run>;
  /**
   * Delivers an event to every `host/event` step that waits for this name and key, and carries their runs on.
   * With none, it is kept for 7 days. A second delivery with the same `id` changes nothing.
   */
  signal(
    name: string,
    key: string | number | bigint,
    data?: unknown,
    options?: SignalOptions & Attendance,
  ): Promise<Signaled>;
  /** With `undo: false`, no step's `undo` is run. */
  cancel(run: string, step?: string, options?: Attendance & { undo?: boolean }): Promise<Run>;
  /** The bytes of one of a run's files, by the `hash` of its value. */
  file(run: string, hash: string): Promise<Uint8Array>;
  /** Ends connections and child processes. Unfinished runs stay in the journal, to be resumed. */
  close(): Promise<void>;
}
