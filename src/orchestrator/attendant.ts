// Keeps one caller informed of a run, and puts its waits to them one at a time.
import type { Json } from "../common/json.ts";
import { messageOf, type Problem } from "../common/problem.ts";
import type { OpenWait } from "../journal/entry.ts";
import { type RunRecord, type TaskRecord, targetOf } from "../journal/record.ts";
import type { Attendance, Run, RunUpdate } from "../journal/run.ts";
import { publicWait, reasonOf } from "../journal/view.ts";
import type { Phase } from "../kernel/state.ts";
import type { Move } from "../kernel/vocabulary.ts";
import { runtimeLimits } from "../limits/run.ts";

export interface Attended {
  record: RunRecord;
  view(): Run;
  answer(wait: OpenWait, value: Json): Problem | undefined;
  /** A prompt ended, so the run may now be left to rest. */
  reconsider(): void;
}

type ShownPhase = Extract<RunUpdate, { type: "phase" }>["phase"];

/** The phase to tell of, if it is new and has work in it. */
export const shownPhase = (phase: Phase, before: string): ShownPhase | undefined =>
  phase === "idle" || phase === "asking" || phase === "responded" || phase === before ? undefined : phase;

export class Attendant {
  readonly #run: Attended;
  readonly #attendance: Attendance;
  readonly #announced = new Set<string>();
  readonly #offered = new Set<string>();
  #prompt?: { wait: OpenWait; over: AbortController };

  constructor(run: Attended, attendance: Attendance) {
    this.#run = run;
    this.#attendance = attendance;
  }

  get prompting(): boolean {
    return this.#prompt !== undefined;
  }

  tell(update: RunUpdate): void {
    try {
      this.#attendance.onUpdate?.(update);
    } catch (error) {
      // A listener's bug must not stop a run halfway.
      process.emitWarning(`A hostproof onUpdate listener threw: ${messageOf(error)}`);
    }
  }

  /** Called once these moves are on disk. */
  catchUp(moves: readonly Move[], phase?: ShownPhase): void {
    const { record } = this.#run;
    const { run } = record.start;
    const current = (): Run => this.#run.view();
    if (this.#attendance.onUpdate) {
      if (phase) this.tell({ type: "phase", run, phase });
      for (const move of moves) {
        if (move.type === "dag") this.tell({ type: "planned", run, current });
        if (move.type !== "enter") continue;
        const task = record.tasks[move.task] as TaskRecord;
        const reason = move.cause || move.state === "COMPLETED" ? reasonOf(task) : undefined;
        this.tell({
          type: "step",
          run,
          step: task.spec.id,
          call: targetOf(task).capability,
          state: move.state,
          reason,
        });
      }
      for (const wait of record.waits.values()) {
        if (!this.#announced.has(wait.id)) this.tell({ type: "wait", run, wait: publicWait(wait) });
        this.#announced.add(wait.id);
      }
      this.tell({ type: "changed", run, current });
    }
    if (this.#prompt && !this.#isOpen(this.#prompt.wait)) this.dismiss();
    this.#offerNext();
  }

  /** Neither announces nor offers this wait, whose answer is on its way. */
  overlook({ id }: OpenWait): void {
    this.#announced.add(id);
    this.#offered.add(id);
  }

  #isOpen({ task, id }: OpenWait): boolean {
    return this.#run.record.waits.get(task)?.id === id;
  }

  #offerNext(): void {
    if (this.#prompt || !this.#attendance.onWait) return;
    const wait = [...this.#run.record.waits.values()].find(({ id }) => !this.#offered.has(id));
    if (!wait) return;
    const prompt = { wait, over: new AbortController() };
    this.#offered.add(wait.id);
    this.#prompt = prompt;
    void this.#ask(wait, prompt.over.signal)
      .catch((error: unknown) => process.emitWarning(`A hostproof onWait handler threw: ${messageOf(error)}`))
      .then(() => {
        if (this.#prompt === prompt) this.#prompt = undefined;
        this.#run.reconsider();
      });
  }

  async #ask(wait: OpenWait, signal: AbortSignal): Promise<void> {
    let problem: Problem | undefined;
    // Bounded, or a handler that keeps giving the same unfit answer would spin for ever.
    for (let tries = 0; tries < runtimeLimits.answerTries; tries++) {
      const value = await this.#attendance.onWait?.(publicWait(wait), { signal, problem });
      if (value === undefined || signal.aborted) return;
      problem = this.#run.answer(wait, value);
      if (!problem || problem.code === "ANSWER_FORBIDDEN" || !this.#isOpen(wait)) return;
    }
  }

  dismiss(): void {
    this.#prompt?.over.abort();
    this.#prompt = undefined;
  }
}
