// What the HTTP API returns besides a Run. The console reads the same types.

import type { RunStatus, Wait } from "../journal/run.ts";
import type { TaskState } from "../kernel/lifecycle.ts";
import type { Plan, PlanInput } from "../plan/types.ts";
import type { Proof } from "../verify/kernel.ts";

export type { UndeliveredNotice } from "../host/notices/undelivered.ts";
export type { TriggerSummary } from "../host/triggers.ts";
export type { Firing } from "../store/firings.ts";

export interface RunSummary {
  run: string;
  user: string;
  status: RunStatus;
  started: string;
  /** The request, or the name of the playbook or plan. */
  title: string;
  playbook?: string;
  dryRun?: boolean;
  /** An effect of it is unknown. */
  unknown?: boolean;
}

/** One entry of a run's journal. */
export interface RunEvent {
  seq: number;
  at: string;
  type: string;
  text: string;
  /** The step that the event is about. */
  step?: string;
  /** Each lifecycle state that a step entered, in order. */
  moves: { step: string; state: TaskState }[];
  /** The waits that it opened. */
  waits?: Wait[];
  /** On the last entry. */
  status?: RunStatus;
}

export interface InboxItem extends Wait {
  run: string;
  /** Who started the run. */
  user: string;
  /** Absent for another user's run. */
  title?: string;
  /** Whether the caller may answer it. */
  answerable: boolean;
}

export interface Outline {
  id: string;
  call: string;
  needs: string[];
  after: string[];
}

export interface PlaybookSummary {
  name: string;
  description?: string;
  phrases: string[];
  inputs: Record<string, PlanInput>;
  steps: Outline[];
}

export interface PlanReport extends Proof {
  plan: Plan;
  steps: Outline[];
}

export interface Identity {
  user: string;
  /** Absent: every scope. */
  scopes?: readonly string[];
  host: string;
  version: string;
  /** Whether requests that fit no playbook can be planned. */
  model: boolean;
}
