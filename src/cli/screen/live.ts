import stringWidth from "fast-string-width";
import type { Run, RunUpdate } from "../../journal/run.ts";
import { isTerminal } from "../../kernel/lifecycle.ts";
import { screenLimits } from "../../limits/cli.ts";
import { cleanLine, paint, safeFor } from "../output.ts";
import { Board, type Progress } from "./board.ts";
import type { Display } from "./plain.ts";
import { counted, roughly, truncate, wrap } from "./text.ts";

const spinnerFrames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

const phaseWords = {
  intent: "Reading the request",
  planning: "Planning",
  checking: "Checking the plan",
  executing: "Running",
  responding: "Writing the response",
} as const;

/** Redraws the plan in place at the foot of a terminal. It never draws more than fits, which could not be erased. */
export class LiveDisplay implements Display {
  readonly #stream = process.stderr;
  readonly #board = new Board();
  readonly #progress = new Map<string, Progress>();
  readonly #startedMs = performance.now();
  #phase = "Starting";
  /** The response, as far as it is written. */
  #response = "";
  #canceling = false;
  #current: (() => Run) | undefined;
  #run: Run | undefined;
  #drawn: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  #planShown = false;
  #held: string[] = [];
  #state: "drawing" | "paused" | "stopped" = "drawing";

  constructor() {
    this.#tick();
  }

  update(update: RunUpdate): void {
    if (update.type === "phase") this.#phase = phaseWords[update.phase];
    if (update.type === "response") this.#response = update.text;
    if (update.type === "planned") [this.#planShown, this.#response] = [false, ""];
    if (update.type === "changed" || update.type === "planned") this.#current = update.current;
    if (update.type === "progress") this.#progress.set(update.step, update);
    if (update.type === "step") this.#progress.delete(update.step);
  }

  canceling(): void {
    this.#canceling = true;
  }

  say(text: string): void {
    if (this.#state === "paused") this.#held.push(text);
    else this.#replace([], `${text}\n`);
  }

  /** Clears the way for a prompt. Before the first one the plan stays on screen, as a person decides by it. */
  pause(): void {
    clearTimeout(this.#timer);
    const plan = this.#planShown ? [] : this.#planLines(screenLimits.reportRowsMax);
    this.#planShown ||= plan.length > 0;
    this.#replace([], plan.length > 0 ? `${plan.join("\n")}\n\n` : "");
    this.#state = "paused";
  }

  resume(): void {
    if (this.#state !== "paused") return;
    this.#state = "drawing";
    for (const text of this.#held.splice(0)) this.say(text);
    this.#tick();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#state = "stopped";
    this.#replace([]);
  }

  get #columns(): number {
    return (this.#stream.columns || 80) - 1;
  }

  #planLines(rows: number, spinner?: string): string[] {
    this.#run = this.#current?.() ?? this.#run;
    this.#current = undefined;
    if (!this.#run || rows < 2) return [];
    return this.#board.draw(this.#run, { columns: this.#columns, rows, spinner, progress: this.#progress });
  }

  /** The host's line stays on top, and the model's last words under it. */
  #responseLines(rows: number): string[] {
    if (!this.#response || rows < 6) return [];
    const [head, words] = [this.#response.split("\n").slice(0, 3), this.#response.split("\n").slice(3)];
    const quoted = words.slice(-rows).flatMap((line) => wrap(cleanLine(line), this.#stream).split("\n"));
    return [...head.map((line) => truncate(cleanLine(line), this.#columns)), ...quoted.slice(4 - rows), ""];
  }

  #status(): string {
    if (this.#canceling) return "Canceling. Ctrl-C again leaves at once";
    const steps = Object.values(this.#run?.steps ?? {});
    const ended = steps.filter(({ state }) => isTerminal(state)).length;
    const failed = steps.filter(({ state }) => state === "ERROR").length;
    const parts = [
      this.#phase,
      steps.length > 0 && `${ended.toLocaleString("en")} of ${counted(steps.length, "step")}`,
      failed > 0 && `${failed} failed`,
      roughly(performance.now() - this.#startedMs),
    ];
    return parts.filter(Boolean).join(" · ");
  }

  #tick(): void {
    const nowMs = performance.now();
    const spinner = spinnerFrames.charAt(Math.floor(nowMs / screenLimits.frameMs) % spinnerFrames.length);
    const rows = (this.#stream.rows || 24) - 3;
    const response = this.#responseLines(Math.floor(rows * 0.7));
    const plan = this.#planLines(rows - response.length, spinner);
    const status = `${paint("cyan", spinner)} ${paint("dim", truncate(this.#status(), this.#columns - 2))}`;
    this.#replace([...plan, ...(plan.length > 0 ? [""] : []), ...response, status]);
    // A large plan is drawn less often, so that drawing takes at most a tenth of the time.
    const delayMs = Math.max(screenLimits.frameMs, (performance.now() - nowMs) * 10);
    this.#timer = setTimeout(() => this.#tick(), delayMs).unref();
  }

  /** Puts `lines` where the last ones were, under text that is to stay. */
  #replace(lines: string[], lasting = ""): void {
    // Lines drawn before the window was narrowed have wrapped since.
    const heightOf = (line: string): number => Math.ceil(stringWidth(line) / (this.#columns + 1)) || 1;
    const height = this.#drawn.reduce((total, line) => total + heightOf(line), 0);
    // The first line goes apart from the rest, since tmux takes an erase from the top as a reason to keep the frame.
    const erase = height > 0 ? `\r\u001b[${height}A\u001b[2K\u001b[B\u001b[J\u001b[A` : "";
    this.#drawn = lines;
    this.#stream.write(erase + safeFor(this.#stream, lasting + lines.map((line) => `${line}\n`).join("")));
  }
}
