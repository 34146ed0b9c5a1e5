// A run as its journal tells it. Built from moves and facts alone, so any release can read it without the kernel.

import type { FileValue } from "../common/file.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { unrecorded } from "../kernel/ledger.ts";
import { isTerminal, type TaskState } from "../kernel/lifecycle.ts";
import { isGroup, partSpec } from "../kernel/parts.ts";
import { hasParts } from "../kernel/task.ts";
import {
  type Cause,
  type Ending,
  HOST,
  type HostEvent,
  type Move,
  type Status,
  type Target,
  type TaskEffect,
  type TaskMove,
  type TaskSpec,
} from "../kernel/vocabulary.ts";
import { groupCall, outputStepId } from "../plan/blocks.ts";
import type { Clarification, PlanningHistory, Proposal, Seen } from "../plan/request.ts";
import { seenIn } from "../plan/seen.ts";
import type { Amount, Plan, PlanStep } from "../plan/types.ts";
import type { Entry, Facts, Items, Notes, OpenWait, Output, Start } from "./entry.ts";
import type { PropertyVerdict, RunAnswer } from "./run.ts";

export interface PlanRecord {
  proposal: Proposal;
  /** In the order written, without the items of `each` steps. */
  steps: Map<string, TaskRecord>;
  specs: TaskSpec[];
}

export interface TaskRecord
  extends Pick<
    Facts,
    "gate" | "result" | "reply" | "question" | "resume" | "handle" | "keys" | "claim" | "ledger" | "settled" | "adopted"
  > {
  index: number;
  spec: TaskSpec;
  plan: PlanRecord;
  step: PlanStep;
  /** The sub-task that added it. */
  owner?: TaskRecord;
  /** The steps of its plan or body, to which the positions of its `needs` and `after` refer. */
  siblings: readonly TaskRecord[];
  /** All that it has added, but for `outputStep`: its `items`, or its `steps`. */
  parts?: TaskRecord[];
  /** For a body or a sub-plan, by their ids within it. */
  steps?: Map<string, TaskRecord>;
  /** Computes the `output` of a body or sub-plan, which becomes the `result` here. Reports do not show it. */
  outputStep?: TaskRecord;
  /** For an item of an `each` step, or a read of a series. */
  item?: { of: TaskRecord; index: number };
  /** For an `each` step: its list, and then the sub-tasks made from it. */
  list?: Items;
  labels?: string[];
  items?: TaskRecord[];
  state: TaskState;
  history: TaskState[];
  target: number;
  attempts: number;
  effect: TaskEffect;
  /** Counts the run's sub-tasks as they end. */
  endOrder: number;
  /** Set from the ledger of effects, once its run has ended: it was undone, or may have been. */
  undone?: "done" | "unknown";
  cause?: Cause;
  /** The latest word of the evaluator, the Registry or the peer on what went wrong. */
  problem?: Problem;
  answer?: Json;
  /** Its shares of the totals, as last evaluated. */
  amounts?: Amount[];
  /** When its last attempt was sent. */
  sentAt?: number;
  /** How a doubt ended, or news that came after the end. */
  remark?: string;
  /** The wait for this attempt's outcome. Asked again, it keeps its deadline, and its id while its number stands. */
  doubt?: OpenWait;
  /** An earlier attempt ended with its effect unknown. */
  wasInDoubt?: true;
  /** Which time limit stopped this attempt. */
  timeout?: Problem;
  /** The peer at `target` asked not to be called for `forMs`, at the time `at`. */
  pause?: { target: number; at: number; forMs: number };
}

/** A wait, open or ended. */
export interface WaitRecord {
  wait: OpenWait;
  openedAt: number;
  /** Of its sub-task, when it was opened. */
  attempts: number;
  answer?: Omit<RunAnswer, "wait" | "step">;
  expired?: true;
}

export const targetOf = (task: TaskRecord): Target => task.spec.targets[task.target] as Target;

const settledBy: Partial<Record<string, string>> = {
  reattach: "Its result was found by reattaching to the remote task.",
  resend: "It was confirmed by sending it again under the same idempotency key.",
  reconcile: "Its reply was lost, and the reconcile read proved that it happened.",
};

export type Phase = "intent" | "planning" | "checking" | "asking" | "executing" | "responding";

const phaseAfter: Partial<Record<Move["type"], Phase>> = {
  clarify: "intent",
  intent: "planning",
  replan: "planning",
  dag: "executing",
  aggregate: "responding",
};

export class RunRecord {
  readonly start: Start;
  readonly startedAt: number;
  readonly tasks: TaskRecord[] = [];
  readonly plans: PlanRecord[] = [];
  readonly clarifications: Clarification[] = [];
  /** By sub-task, or `HOST`. */
  readonly waits = new Map<number, OpenWait>();
  /** When the last wait of each sub-task, or of `HOST`, expires. An approval's deadline outlasts its answer. */
  readonly expiries = new Map<number, string>();
  /** By id. */
  readonly waitsEver = new Map<string, WaitRecord>();
  /** The files that its steps may use and its user may fetch, by hash. */
  readonly files = new Map<string, FileValue>();
  /** The room that its arguments, results and files take. */
  bytes = 0;
  /** Some result, or its output, is kept in the store by its hash. */
  hasLarge = false;
  phase: Phase = "intent";
  waitsOpened = 0;
  repairs: PlanningHistory["repairs"] = [];
  /** Since the last accepted plan. */
  repairsUsed = 0;
  /** All that its planner and its wording have read. */
  seen: Seen[] = [];
  intent: Json = null;
  proposal?: Proposal;
  question?: Facts["question"];
  /** Why there is no plan, or no new one. */
  refusal: Problem[] = [];
  /** Problems of the run as a whole. */
  readonly problems: Problem[] = [];
  outputProblems: Problem[] = [];
  tokens = 0;
  ending?: Ending;
  /** The whole run has been canceled. */
  canceled = false;
  status?: Status;
  output?: Output;
  wording?: string;
  summary?: string;
  verdicts?: PropertyVerdict[];
  undoneBy?: string;
  /** It was canceled with the wish that nothing be undone. */
  keepsEffects = false;
  #ended = 0;
  #draft = "";
  #fellShort = false;

  constructor(start: Start, startedAt: number) {
    this.start = start;
    this.startedAt = startedAt;
  }

  static of(entries: readonly Entry[]): RunRecord {
    const first = entries[0] as Entry;
    const record = new RunRecord(first.facts?.start as Start, first.at);
    for (const entry of entries) record.add(entry);
    return record;
  }

  add(entry: Entry): void {
    this.addEvent(entry);
    this.addNotes(entry);
  }

  /** The first half of `add`. Notes are worked out from the record as it then stands. */
  addEvent({ at, event, facts, moves }: Entry): void {
    if (event.type === "planProposed" && this.phase === "planning") this.phase = "checking";
    else if (event.type === "planRejected" && this.phase === "checking") this.phase = "planning";
    if (facts) {
      for (const file of facts.files ?? []) this.files.set(file.hash, file);
      for (const file of facts.result?.files ?? []) this.files.set(file.hash, file);
      const task = "task" in event && event.task !== undefined ? this.tasks[event.task] : undefined;
      this.tokens += facts.tokens ?? 0;
      if (facts.keepsEffects) this.keepsEffects = true;
      // An answer that moved nothing was refused by the kernel.
      if (facts.answer && moves.length > 0) this.#addAnswer(facts.answer, event, at);
      if (task) addToTask(task, event, facts, moves.length > 0, at);
      else this.#addToHost(event, facts, moves);
    }
    if (event.type === "cancelRequested" && event.task === undefined && moves.length > 0) this.canceled = true;
    for (const move of moves) this.#apply(move, event, at);
  }

  #addAnswer({ wait, value, by, reason }: NonNullable<Facts["answer"]>, event: HostEvent, at: number): void {
    const asked = this.waitsEver.get(wait);
    const blanket = event.type === "answered" && event.blanket;
    if (asked)
      asked.answer = {
        by,
        at: new Date(at).toISOString(),
        value,
        ...(reason && { reason }),
        ...(blanket && { blanket }),
      };
  }

  #close(task: number, event: HostEvent): void {
    const asked = this.waitsEver.get(this.waits.get(task)?.id ?? "");
    if (asked && event.type === "deadlinePassed" && event.task === task) asked.expired = true;
    this.waits.delete(task);
  }

  addNotes({ at, notes, bytes = 0, facts }: Entry): void {
    if (facts?.gate || facts?.result || facts?.items) this.bytes += bytes;
    if (facts?.result?.large || notes?.output?.large) this.hasLarge = true;
    if (notes) this.#note(notes, at);
  }

  /** The part of a run's last notes that its summary tells of. `addNotes` then takes them as stored. */
  addOutcome({ reasons, problems, outputFailed, unfinished }: Notes = {}): void {
    for (const { task, problem } of reasons ?? []) (this.tasks[task] as TaskRecord).problem = problem;
    this.outputProblems = problems ?? this.outputProblems;
    this.#fellShort ||= outputFailed === true || unfinished === true;
    if (this.#fellShort && this.status === "completed") this.status = "failed";
  }

  #note(notes: Notes, at: number): void {
    const { waits, output, summary, verdicts } = notes;
    this.addOutcome(notes);
    for (const wait of waits ?? []) {
      const task = this.tasks[wait.task];
      this.waitsOpened = Math.max(this.waitsOpened, Number(wait.id.slice(1)));
      if (task && wait.kind === "outcome") task.doubt = wait;
      this.waits.set(wait.task, wait);
      const { openedAt = at, attempts = task?.attempts ?? 0 } = this.waitsEver.get(wait.id) ?? {};
      this.waitsEver.set(wait.id, { wait, openedAt, attempts });
      this.expiries.set(wait.task, wait.expires);
    }
    this.output = output ?? this.output;
    this.summary = summary ?? this.summary;
    this.undoneBy = notes.undoneBy ?? this.undoneBy;
    this.verdicts = verdicts ?? this.verdicts;
  }

  #addToHost(event: HostEvent, facts: Facts, moves: readonly Move[]): void {
    this.intent = facts.intent ?? this.intent;
    this.clarifications.push(...(facts.clarifications ?? []));
    this.question = facts.question ?? this.question;
    this.wording = facts.wording ?? this.wording;
    this.#draft = facts.draft ?? this.#draft;
    if (facts.seen || facts.proposal?.seen) this.seen = seenIn([this, facts, facts.proposal ?? {}]);
    if (event.type === "planRejected") this.repairsUsed += 1;
    if (facts.answer) this.repairs = [];
    if (facts.proposal)
      this.proposal = { ...facts.proposal, plan: facts.proposal.plan ?? (this.start.asked.plan as Plan) };
    if (facts.answer && this.question && !this.question.signIn) {
      const { prompt, about = null } = this.question;
      this.clarifications.push({ prompt, about, answer: facts.answer.value });
    }
    if (!facts.problems) return;
    if (event.type === "halted") this.problems.push(...facts.problems);
    else if (!moves.some((move) => move.type === "dag")) {
      this.refusal = facts.problems;
      if (event.type !== "coreStopped") this.repairs.push({ draft: this.#draft, problems: facts.problems });
    }
  }

  #apply(move: Move, event: HostEvent, at: number): void {
    this.phase = move.type === "ask" && move.task === HOST ? "asking" : (phaseAfter[move.type] ?? this.phase);
    if (move.type === "dag" && event.type === "planChecked") this.#addPlan(event.tasks);
    else if (move.type === "clarify") this.repairs = [];
    else if (move.type === "aggregate") this.ending = move.ending;
    else if (move.type === "respond")
      this.status = this.#fellShort && move.status === "completed" ? "failed" : move.status;
    else if (move.type === "close") this.#close(move.task, event);
    else if (move.type !== "cancel" && "task" in move && move.task !== HOST) this.#applyToTask(move, at);
  }

  #addPlan(specs: TaskSpec[]): void {
    const plan: PlanRecord = { proposal: this.proposal as Proposal, steps: new Map(), specs };
    const siblings: TaskRecord[] = [];
    for (const spec of specs) {
      const task = this.#addTask(spec, plan, plan.proposal.plan.steps[spec.id] as PlanStep, { siblings });
      plan.steps.set(spec.id, task);
      siblings.push(task);
    }
    this.plans.push(plan);
    this.repairs = [];
    this.repairsUsed = 0;
    this.refusal = [];
  }

  #addTask(
    spec: TaskSpec,
    plan: PlanRecord,
    step: PlanStep,
    place: Pick<TaskRecord, "siblings" | "owner" | "item">,
  ): TaskRecord {
    const index = this.tasks.length;
    const task: TaskRecord = {
      index,
      spec,
      plan,
      step,
      owner: place.owner,
      siblings: place.siblings,
      item: place.item,
      state: "CREATED",
      history: [],
      target: 0,
      attempts: 0,
      effect: "none",
      endOrder: 0,
      keys: undefined,
      // What every sub-task comes to have is listed, so that all have one shape.
      gate: undefined,
      list: undefined,
      amounts: undefined,
      problem: undefined,
      cause: undefined,
      doubt: undefined,
      handle: undefined,
      result: undefined,
      question: undefined,
      resume: undefined,
      sentAt: undefined,
      remark: undefined,
      timeout: undefined,
      claim: undefined,
      ledger: undefined,
    };
    this.tasks.push(task);
    return task;
  }

  #applyToTask(move: TaskMove, at: number): void {
    const task = this.tasks[move.task] as TaskRecord;
    if (move.type === "enter") {
      task.state = move.state;
      if (isTerminal(move.state)) task.endOrder = ++this.#ended;
      task.history.push(move.state);
      task.effect = move.effect ?? task.effect;
      if (move.state === "FAILED" && move.effect === "unknown") task.wasInDoubt = true;
      if (move.cause || move.state === "COMPLETED") task.cause = move.cause;
    } else if (move.type === "aim") task.target = move.target;
    else if (move.type === "invoke") {
      task.attempts = move.attempt;
      task.sentAt = at;
      task.problem = task.handle = task.doubt = task.cause = task.result = task.timeout = undefined;
      if (!hasParts(task.spec) && targetOf(task).effect !== "read") task.effect = "unknown"; // Until it is settled.
    } else if (move.type === "expand") this.#addParts(task, move.count);
  }

  #addParts(owner: TaskRecord, count: number): void {
    const { spec, plan, step } = owner;
    owner.parts ??= [];
    const { parts } = owner;
    if (!isGroup(spec)) {
      owner.items = parts;
      for (let index = parts.length, end = index + count; index < end; index++)
        parts.push(
          this.#addTask(partSpec(spec, index), plan, step, { owner, siblings: noTasks, item: { of: owner, index } }),
        );
      return;
    }
    const written = (step.plan ?? step).steps ?? {};
    owner.steps = new Map();
    for (const [position, { id }] of spec.body.entries()) {
      const inner = id === outputStepId ? outputStep : (written[id] as PlanStep);
      const part = this.#addTask(partSpec(spec, position), plan, inner, { owner, siblings: parts });
      if (inner === outputStep) owner.outputStep = part;
      else {
        owner.steps.set(id, part);
        parts.push(part);
      }
    }
  }
}

const noTasks: readonly TaskRecord[] = [];
const outputStep: PlanStep = { call: groupCall };

/** What the account says of a write that succeeded, if "done" alone would claim too much or too little. */
function remarkOn(task: TaskRecord, exchange: string, { result }: Facts): string | undefined {
  if (result?.http?.status === 202) return "It was accepted (202): the API will carry it out later.";
  if (exchange !== "call" || !task.wasInDoubt) return settledBy[exchange];
  return "An earlier attempt may have run too. It was sent again because the capability is marked as idempotent.";
}

function addFromLedger(task: TaskRecord, event: HostEvent, facts: Facts, moved: boolean): void {
  const { settled, answer, claim, ledger, adopted, result, problems } = facts;
  if (settled) {
    task.settled = settled;
    task.effect = settled === "done" ? "done" : "none";
    task.remark = `${answer?.by} said later that it ${settled === "done" ? "happened" : "did not happen"}.`;
  }
  if (isTerminal(task.state) || task.state === "IN_PROGRESS") return;
  if (event.type === "reserved") Object.assign(task, { claim, ledger, problem: problems?.[0] ?? task.problem });
  if (adopted === undefined || !moved) return;
  const chosen =
    answer && task.ledger?.earlier?.effect === "unknown" ? ` ${answer.by} took its unknown effect as done.` : "";
  const remark =
    task.ledger?.effect === unrecorded
      ? `Nothing was sent: ${answer?.by} said that this call was made after the backup.${task.step.undo ? " This run will not undo it." : ""}`
      : `Nothing was sent: run ${adopted} had made this call.${chosen}`;
  Object.assign(task, { adopted, result, claim, ledger, remark });
}

/** The arguments as they leave, with the idempotency key of a `once` key's claim. */
export function withClaimedKey({ claim }: TaskRecord, args: JsonObject): JsonObject {
  return claim?.key?.argument === undefined ? args : { ...args, [claim.key.argument]: claim.key.value };
}

function addToTask(task: TaskRecord, event: HostEvent, facts: Facts, moved: boolean, at: number): void {
  if (facts.settled || event.type === "reserved" || (facts.ledger && event.type === "answered"))
    addFromLedger(task, event, facts, moved);
  if (facts.retryAfterMs !== undefined) task.pause = { target: task.target, at, forMs: facts.retryAfterMs };
  if (event.type === "foreseen") task.gate = facts.gate;
  else if (event.type === "evaluated" && task.state !== "IN_PROGRESS" && !isTerminal(task.state)) {
    task.gate = facts.gate ?? task.gate;
    Object.assign(task, { keys: facts.keys, claim: facts.claim, ledger: facts.ledger });
    task.list = facts.items;
    if (event.evaluation.kind === "adopted")
      Object.assign(task, {
        adopted: facts.adopted,
        result: facts.result,
        remark: `Adopted from run ${facts.adopted}.${facts.outlived ? ` It was made after ${facts.outlived}, which has since been undone, or found not to have happened. Check that it still holds.` : ""}`,
      });
    if (facts.labels) task.labels = facts.labels;
    if (facts.result && task.owner?.outputStep === task) task.owner.result = facts.result;
    if (event.evaluation.kind === "ready") task.amounts = event.evaluation.amounts;
    task.problem = facts.problems?.[0] ?? task.problem;
  } else if (event.type === "evaluated" && task.spec.series && moved) {
    task.result = facts.result;
    task.problem = facts.problems?.[0];
  } else if (event.type === "answered" && event.wait === "event" && moved) {
    task.result = facts.result;
    task.remark = `Its event was sent by ${facts.sender}.`;
  } else if (event.type === "handled" && event.attempt === task.attempts) task.handle = facts.handle;
  else if (event.type === "deadlinePassed") task.timeout ??= facts.problems?.[0];
  else if (event.type === "answered") {
    task.answer = facts.answer?.value;
    if (event.wait === "outcome" && event.answer === "yes" && !facts.settled)
      task.remark = `${facts.answer?.by} said that it happened.`;
    else if (event.wait === "approval" && event.answer === "no" && facts.answer?.reason)
      task.remark = `${facts.answer.by} said: ${facts.answer.reason}`;
  } else if (event.type === "returned" && moved) {
    if (event.exchange === "reconcile" && event.reply !== "ok") return;
    task.result = facts.result;
    if (facts.reply || task.reply) task.reply = facts.reply;
    task.question = facts.question;
    task.resume = facts.resume;
    task.problem = facts.problems?.[0] ?? task.problem;
    if (event.reply === "ok" && targetOf(task).effect !== "read") task.remark = remarkOn(task, event.exchange, facts);
  } else if (event.type === "returned" && event.reply === "ok" && task.state !== "COMPLETED") {
    task.remark = `Attempt ${event.attempt} reported success after the host had stopped waiting for it.`;
  }
}
