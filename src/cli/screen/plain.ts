import type { RunUpdate } from "../../journal/run.ts";
import type { TaskState } from "../../kernel/lifecycle.ts";
import { groupCall } from "../../plan/blocks.ts";
import { cleanLine, note } from "../output.ts";

/** Shows a run while it goes on. */
export interface Display {
  update(update: RunUpdate): void;
  canceling(): void;
  /** Prints text that stays. */
  say(text: string): void;
  /** Gives the terminal to a prompt, until `resume`. */
  pause(): void;
  resume(): void;
  stop(): void;
}

const stateWords: Partial<Record<TaskState, string>> = {
  IN_PROGRESS: "started",
  COMPLETED: "completed",
  RETRY_SCHEDULED: "will try again",
  FALLBACK_SELECTED: "falls back",
  ERROR: "failed",
  CANCELED: "canceled",
};

/** One line on stderr for each thing that happens: for pipes, logs and CI. */
export function plainDisplay(): Display {
  const lastMessages = new Map<string, string>();
  let announced = false;
  return {
    update(update) {
      // The id comes first, so that a log names the run even if the process is killed.
      if (!announced) note(`run ${update.run}`);
      announced = true;
      if (update.type === "step" && stateWords[update.state]) {
        const reason = update.reason ? `: ${update.reason}` : "";
        const about = [update.label, update.call !== groupCall && update.call].filter(Boolean).join(", ");
        note(cleanLine(`${update.step}${about && ` (${about})`} ${stateWords[update.state]}${reason}`));
      }
      if (update.type === "progress" && update.message && update.message !== lastMessages.get(update.step)) {
        lastMessages.set(update.step, update.message);
        note(cleanLine(`${update.step}: ${update.message}`));
      }
    },
    canceling: () => note("Canceling. A second signal leaves at once."),
    say: note,
    pause() {},
    resume() {},
    stop() {},
  };
}
