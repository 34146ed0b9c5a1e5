// What the HTTP API returns besides a Run. The console reads the same types.

import type { Problem } from "../common/problem.ts";
import type { Run, RunAnswer, RunStatus, Wait } from "../journal/run.ts";
import type { CallResultWord } from "../journal/waits.ts";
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
  /** What it says of each step by itself. `plan` counts from 1. */
  parts: { step: string; plan: number; text: string }[];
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
  /** ISO time. */
  opened: string;
}

/** A wait, open or ended. */
export interface WaitReport extends InboxItem {
  status: "open" | "answered" | "expired" | "withdrawn";
  answer?: RunAnswer;
  /** What became of its call. */
  result?: CallResultWord;
}

export interface AnswerReport
  extends RunAnswer,
    Pick<WaitReport, "run" | "user" | "kind" | "call" | "purpose" | "prompt" | "args" | "result"> {}

/** What came of one answer among many. */
export interface AnswerResult {
  run: string;
  wait: string;
  ok: boolean;
  problems?: Problem[];
}

/** Some calls of a session of the gateway, oldest first. `earlier` of its `total` came before them. */
export interface Timeline {
  session: string;
  user: string;
  total: number;
  earlier: number;
  calls: (Pick<Run, "run" | "status" | "started"> &
    Pick<Run["steps"][string], "call" | "args" | "origins" | "effect" | "reason">)[];
}

/** One request of a dialogue. */
export type DialogueTurn = Pick<Run, "run" | "status" | "started" | "request" | "dryRun" | "response" | "summary">;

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
  groups?: readonly string[];
  /** Through the provider, and not with a token of the config. */
  signedIn?: true;
  host: string;
  version: string;
  /** Whether requests that fit no playbook can be planned. */
  model: boolean;
}
