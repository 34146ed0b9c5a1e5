// What drives runs: this process, or workers on Temporal. The ways in know no more of an engine than this.
import type { Start } from "../journal/entry.ts";
import type { RunRecord } from "../journal/record.ts";
import type { Attendance, Run, RunUpdate } from "../journal/run.ts";
import type { Journals, Message } from "../store/store.ts";

/** The config's `engine`. */
export interface EngineSettings {
  /** `HOST:PORT`. */
  temporal: string;
  /** A connection URL. */
  postgres: string;
  namespace: string;
  taskQueue: string;
  apiKey?: string;
  /** For Temporal, as PEM. Absent: no TLS. Empty: TLS with the system's authorities. */
  tls?: { ca?: string; cert?: string; key?: string };
}

/** For logs, metrics and event streams. */
export interface Observer {
  /** Whatever it tells of, progress aside, can already be read from the journals. */
  update?(update: RunUpdate): void;
  /** This process stopped following a run: it ended, waits for a person, or could not be journalled. */
  released?(run: Run): void;
  /** The engine took up a run that was cut short, or had a deadline due. */
  resumed?(run: string): void;
  failed?(error: unknown, run?: string): void;
}

export interface Supervision {
  /** Runs that are being followed. */
  readonly active: number;
  /** Runs whose work would be cut short if this process ended now. */
  readonly busy: number;
  /** Takes up no more runs of its own accord. The observer still hears of those that are active. */
  windDown(): void;
}

/** `start`, `resume` and `send` resolve as `Attendance` says. Ids are whole, and of runs that exist. */
export interface Runner {
  readonly journals: Journals;
  /** Rejects if the user has started a run under `start.key`, and then nothing of this one is sent. */
  start(start: Start, attendance: Attendance): Promise<Run>;
  resume(id: string, attendance: Attendance): Promise<Run>;
  send(id: string, message: Message, attendance: Attendance): Promise<Run>;
  /**
   * For a process that serves. From now on, tells the observer of every run that this process starts, answers, cancels
   * or resumes, detached or not, until it rests or ends: each update once, and then `released` once.
   * An engine with no workers also takes up the runs that are due.
   */
  supervise(observer: Observer): Supervision;
  /** Saves reading the journal, for a run that is in this process's memory just as it is on disk. */
  held?(id: string): { record: RunRecord; view(): Run } | undefined;
  /** Closes `journals` too. Unfinished runs stay in them. */
  close(): Promise<void>;
}
