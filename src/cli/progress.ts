import type { Progress } from "../logic/explore.ts";
import { cleanLine } from "./output.ts";

const redrawMs = 100;
/** Short work draws nothing. */
const quietMs = 300;
const barCells = 20;

export interface ProgressBar {
  /** The bar is the share of the states found so far that have been explored, so it can fall back. */
  update(progress: Progress, label?: string): void;
  /** Erases the bar. Call it before printing anything else. */
  clear(): void;
}

type Terminal = Pick<NodeJS.WriteStream, "isTTY" | "columns" | "write">;

/** Draws on stderr, and only on a terminal. It draws within `update`, as exploring never yields to a timer. */
export function progressBar(terminal: Terminal = process.stderr, now = (): number => performance.now()): ProgressBar {
  const visible = terminal.isTTY === true && process.env.TERM !== "dumb";
  let dueMs = now() + quietMs;
  let drawn = false;
  return {
    update({ states, expanded }, label = "exploring") {
      if (!visible || now() < dueMs) return;
      dueMs = now() + redrawMs;
      const filled = Math.floor((barCells * expanded) / Math.max(states, 1));
      const bar = "█".repeat(filled) + "░".repeat(barCells - filled);
      const counts = `${states.toLocaleString("en-US")} states, ${(states - expanded).toLocaleString("en-US")} to go`;
      terminal.write(`\r${`${cleanLine(label)} ${bar} ${counts}`.slice(0, (terminal.columns || 80) - 1)}\u001b[K`);
      drawn = true;
    },
    clear() {
      if (drawn) terminal.write("\r\u001b[K");
      drawn = false;
    },
  };
}
