import type { FileValue } from "../common/file.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { TaskState } from "../kernel/lifecycle.ts";
import type { PlannedBy } from "../plan/request.ts";
import type { HttpReply, Plan } from "../plan/types.ts";

export type RunStatus = "running" | "waiting" | "completed" | "failed" | "canceled" | "declined";

export interface RunStep {
  /** The capability last tried: the step's `call`, or a fallback. */
  call: string;
  state: TaskState;
  history: TaskState[];
  attempts: number;
  effect: "none" | "done" | "unknown";
  /** Nothing was sent: it took its result from this run. */
  adopted?: string;
  /** The steps it waited for, those implied by references included. */
  needs: string[];
  after: string[];
  args?: JsonObject;
  /** Where each argument came from. */
  origins?: Record<string, string[]>;
  output: Json;
  files?: FileValue[];
  http?: HttpReply;
  /** Which of `args` and `output` were too large to be read for this document, and stand as absent or null. */
  omitted?: ("args" | "output")[];
  /** Why it did not complete, or how a doubt was settled. */
  reason?: string;
  code?: string;
  /** One for each item of an `each` step, or each read of a `series`. */
  items?: RunStep[];
  /** How the items of an `each` step stand. `waiting`: for a person, a timer or an event. */
  counts?: { total: number; completed: number; failed: number; skipped: number; waiting: number };
  /** What the plan's `label` calls this item. */
  label?: string;
  series?: "pages" | "until";
  /** The steps of its body or sub-plan, once it has begun. Their `needs` and `after` name each other. */
  steps?: Record<string, RunStep>;
  playbook?: string;
}

/** Where a value that outside text steered stands in that text. It is found with no model. */
export interface Evidence {
  /** A dotted path. Absent: the text decided whether the call is made. */
  argument?: string;
  /** The capability that gave the text, or `request` if the value is in the user's own words. */
  from: string;
  /** The text around the value, or else the beginning of the text. */
  excerpt: string;
  /** The value stands in the excerpt. If not, the model computed it or made it up. */
  found: boolean;
  /** For a value that says whom or what the call reaches: whether this user has sent to it before. */
  usedBefore?: boolean;
}

/** Another call with the same arguments or the same key. */
export interface Earlier {
  run: string;
  step: string;
  /** `none`: it has not left yet, or the peer refused it. */
  effect: "none" | "done" | "unknown";
  /** ISO time. */
  at: string;
  /** The beginning of its result, as text. */
  result?: string;
}

export interface Wait {
  id: string;
  /** A `timer` or an `event` takes no answer. */
  kind: "approval" | "question" | "outcome" | "key" | "timer" | "event";
  /** What the plan calls the item that its step lies within. */
  label?: string;
  /** What `signal` must be given to end it. */
  event?: { name: string; key: string };
  step?: string;
  call?: string;
  prompt: string;
  /** What the call is for: the description of its step, of its playbook, or of the capability. */
  purpose?: string;
  args?: JsonObject;
  origins?: Record<string, string[]>;
  /** What the answer to a question must fit. */
  schema?: JsonObject;
  /** Why an approval is needed: a model planned it, outside text steered it, a rule asks, or it may repeat an effect. */
  basis?: "model" | "steered" | "rule" | "repeat";
  evidence?: Evidence[];
  /** What an edit would change, as the hunks of a unified diff. */
  diff?: string;
  /** What a repeat would repeat, what a wait of the kind `key` waits for, or the other run's call that an outcome is about. */
  earlier?: Earlier;
  /** The answer `skip` takes the earlier result, and sends nothing. */
  skippable?: true;
  /** One wait for many items. Its answer is for just these, and an item's own id answers it alone. */
  items?: { id: string; step: string; label?: string; args?: JsonObject; earlier?: Earlier }[];
  /** Who may give an approval. Absent: the run's user. */
  by?: string[];
  notRequester?: boolean;
  /** The peer holds its call open, so the process that owns the run stays until this is answered. */
  live?: boolean;
  /** The entity to sign in to before answering. */
  signIn?: string;
  /** The capability that has changed, to accept with `registry trust` before answering. */
  trust?: string;
  /** For an outcome: when the call was last sent, as ISO time. */
  sent?: string;
  /** For an outcome: what the answer `not-done` leads to. */
  ifNotDone?: "resend" | "fallback" | "fail";
  /** ISO time. */
  expires: string;
}

export interface RunAnswer {
  wait: string;
  step?: string;
  by: string;
  /** ISO time. */
  at: string;
  value: Json;
  reason?: string;
  /** `--yes` gave it. */
  blanket?: true;
}

export interface PropertyVerdict {
  id: string;
  verdict: "holds" | "violated" | "pending" | "not-exercised";
  step?: string;
}

/** A request and all that came of it. Made from the journal alone. */
export interface Run {
  run: string;
  user: string;
  status: RunStatus;
  /** ISO time. */
  started: string;
  request?: string;
  session?: string;
  /** It is one call of an outside agent, through the gateway. */
  gateway?: true;
  /** The trigger that started it. */
  trigger?: string;
  dryRun?: boolean;
  /** The run that this one retries, and the run that retries this one. */
  retryOf?: string;
  retriedBy?: string;
  /** Its request, inputs, arguments and results were erased. */
  erased?: true;
  /** The run that takes back the writes of its plans and items that did not complete. */
  undoneBy?: string;
  /** The run that it undoes. */
  undoOf?: string;
  /** A written plan's text output, or else what changed and the model's words in quotes. Then `summary`. */
  response?: string;
  /** What was done, what was not, and what is unknown. Never worded by a model. */
  summary?: string;
  output?: Json;
  /** The output was too large to be read for this document, and stands as null. */
  omitted?: "output"[];
  plan?: Plan;
  plannedBy?: PlannedBy;
  /** Which playbook or model made the plan, in words. */
  planner?: string;
  inputs?: JsonObject;
  /** After a replan, the steps of the first plan are keyed `p1.ID`. */
  steps: Record<string, RunStep>;
  waiting: Wait[];
  /** Oldest first. */
  answers: RunAnswer[];
  /** It has been canceled, and has not ended yet: calls in flight are being stopped. */
  canceling?: true;
  properties: PropertyVerdict[];
  problems: Problem[];
  tokens: number;
  /** The hash of the journal's last entry. Kept elsewhere, it lets `audit --head` prove that nothing was rewritten. */
  head: string;
}

export type RunUpdate =
  /** Something was journalled. `current` builds the Run, which takes time in proportion to the plan. */
  | { type: "changed"; run: string; current(): Run }
  | { type: "phase"; run: string; phase: "intent" | "planning" | "checking" | "executing" | "responding" }
  | { type: "planned"; run: string; current(): Run }
  | { type: "step"; run: string; step: string; label?: string; call: string; state: TaskState; reason?: string }
  /** Only a call of the gateway has `count`, which is as its server gave it. */
  | {
      type: "progress";
      run: string;
      step: string;
      message?: string;
      fraction?: number;
      count?: { progress: number; total?: number };
    }
  /** With `stream`: the start of the response, as far as the model has written it. Only the Run's own is final. */
  | { type: "response"; run: string; text: string }
  | { type: "wait"; run: string; wait: Wait };

/** How a caller follows a run while this process drives it. */
export interface Attendance {
  /** Gives the approvals that are needed only because a model planned. Never those of a rule. */
  yes?: boolean;
  /** Resolves as soon as the request, answer or cancel is on disk. The run goes on until the host is closed. */
  detached?: boolean;
  /** Aborting cancels the run. The call still resolves, with the Run. */
  signal?: AbortSignal;
  /** How many bytes of large arguments and results the Run may hold. The rest are `omitted`. Default: all of them. */
  valueBytesMax?: number;
  onUpdate?(update: RunUpdate): void;
  /**
   * Answers waits, one at a time, while the other steps go on. `undefined` leaves the wait open. An answer that does
   * not fit is asked for again with `problem`. `signal` aborts when the wait ends some other way.
   */
  onWait?(wait: Wait, context: { signal: AbortSignal; problem?: Problem }): Promise<Json | undefined>;
}
