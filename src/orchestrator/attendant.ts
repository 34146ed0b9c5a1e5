// Keeps one caller informed of a run, and puts its waits to them one at a time.

import type { Json } from "../common/json.ts";
import { messageOf, type Problem } from "../common/problem.ts";
import { lastIdOf, mayJoinBatch, shownWaits } from "../journal/batches.ts";
import type { OpenWait } from "../journal/entry.ts";
import { labelOf } from "../journal/parts.ts";
import { needsPerson } from "../journal/questions.ts";
import { type RunRecord, type TaskRecord, targetOf } from "../journal/record.ts";
import type { Attendance, Run, RunUpdate } from "../journal/run.ts";
import { publicWait, reasonOf } from "../journal/view.ts";
import type { Move } from "../kernel/vocabulary.ts";
import { runtimeLimits } from "../limits/run.ts";
import { responseStep } from "./reports.ts";

/** The run, wherever it is driven. */
export interface Attended {
  record(): RunRecord;
  view(): Run;
  resting(): boolean;
  redact(text: string): string;
  /** Resolves once the run's owner has taken the answer or refused it. */
  answer(wait: OpenWait, value: Json): Promise<Problem | undefined>;
  /** A prompt ended, so the run may now be left to rest. */
  reconsider(): void;
}

export class Attendant {
  readonly #run: Attended;
  readonly #attendance: Attendance;
  readonly #announced = new Set<string>();
  readonly #offered = new Set<string>();
  #prompt?: { wait: OpenWait; over: AbortController; answered?: boolean };
  #phase = "";
  #holdsBatch = false;

  constructor(run: Attended, attendance: Attendance) {
    this.#run = run;
    this.#attendance = attendance;
  }

  get prompting(): boolean {
    return this.#prompt !== undefined;
  }

  tell(update: RunUpdate): void {
    try {
      this.#attendance.onUpdate?.(
        update.type === "progress" && update.step === responseStep
          ? { type: "response", run: update.run, text: update.message ?? "" }
          : update,
      );
    } catch (error) {
      // A listener's bug must not stop a run halfway.
      process.emitWarning(`A hostproof onUpdate listener threw: ${messageOf(error)}`);
    }
  }

  /** Called once these moves are on disk. */
  catchUp(moves: readonly Move[]): void {
    if (this.#attendance.onUpdate) this.#tellOf(moves);
    this.offerWaits();
  }

  offerWaits(): void {
    if (this.#prompt && !this.#prompt.answered && !this.#isOpen(this.#prompt.wait)) this.dismiss();
    this.#offerNext();
  }

  #tellOf(moves: readonly Move[]): void {
    const record = this.#run.record();
    const { phase, start } = record;
    const { run } = start;
    const current = (): Run => this.#run.view();
    if (phase !== this.#phase && phase !== "asking" && !record.status) this.tell({ type: "phase", run, phase });
    const isFirst = this.#phase === "";
    this.#phase = phase;
    for (const move of moves) {
      if (move.type === "dag") this.tell({ type: "planned", run, current });
      if (move.type !== "enter") continue;
      const task = record.tasks[move.task] as TaskRecord;
      if (task.owner?.outputStep === task) continue;
      // Nothing starts for a step that takes another run's result.
      if (task.adopted !== undefined && move.state !== "COMPLETED") continue;
      const label = labelOf(task);
      const why = move.cause || move.state === "COMPLETED" ? reasonOf(task) : undefined;
      const reason = why && this.#run.redact(why);
      this.tell({
        type: "step",
        run,
        step: task.spec.id,
        ...(label !== undefined && { label }),
        call: targetOf(task).capability,
        state: move.state,
        reason,
      });
    }
    if (isFirst || this.#holdsBatch || moves.some(({ type }) => type === "ask")) this.#announce();
    this.tell({ type: "changed", run, current });
  }

  /** A batch grows as its items reach the gate, so it is put to a person only once the run rests. */
  #dueWaits(): OpenWait[] {
    const waits = shownWaits(this.#run.record());
    const due = this.#run.resting() ? waits : waits.filter((wait) => !wait.items && !mayJoinBatch(wait));
    this.#holdsBatch = due.length < waits.length;
    return due;
  }

  #announce(): void {
    const { run } = this.#run.record().start;
    for (const wait of this.#dueWaits()) {
      if (!this.#announced.has(wait.id) && !this.#isCovered(wait))
        this.tell({ type: "wait", run, wait: publicWait(wait) });
      this.#announced.add(wait.id);
    }
  }

  /** `--yes` is about to answer it. */
  #isCovered({ coverable }: OpenWait): boolean {
    return coverable === true && (this.#attendance.yes === true || this.#run.record().start.yes === true);
  }

  #isOpen({ task, id }: OpenWait): boolean {
    return this.#run.record().waits.get(task)?.id === lastIdOf(id);
  }

  #offerNext(): void {
    if (this.#prompt || !this.#attendance.onWait || this.#attendance.signal?.aborted) return;
    const wait = this.#dueWaits().find(
      (one) => needsPerson(one) && !this.#offered.has(one.id) && !this.#isCovered(one),
    );
    if (!wait) return;
    const prompt = { wait, over: new AbortController(), answered: false };
    this.#offered.add(wait.id);
    this.#prompt = prompt;
    void this.#ask(prompt)
      .catch((error: unknown) => process.emitWarning(`A hostproof onWait handler threw: ${messageOf(error)}`))
      .then(() => {
        if (this.#prompt === prompt) this.#prompt = undefined;
        this.#run.reconsider();
      });
  }

  async #ask(prompt: { wait: OpenWait; over: AbortController; answered: boolean }): Promise<void> {
    const { wait, over } = prompt;
    let problem: Problem | undefined;
    // Bounded, or a handler that keeps giving the same unfit answer would spin for ever.
    for (let tries = 0; tries < runtimeLimits.answerTries; tries++) {
      const value = await this.#attendance.onWait?.(publicWait(wait), { signal: over.signal, problem });
      if (value === undefined || over.signal.aborted) return;
      prompt.answered = true;
      problem = await this.#run.answer(wait, value);
      prompt.answered = false;
      if (!problem || problem.code === "ANSWER_FORBIDDEN" || !this.#isOpen(wait)) return;
    }
  }

  dismiss(): void {
    this.#prompt?.over.abort();
    this.#prompt = undefined;
  }
}
