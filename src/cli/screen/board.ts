// Draws a run's steps as lines that fit a window. It writes nothing itself.

import stringWidth from "fast-string-width";
import type { Run, RunStep, Wait } from "../../journal/run.ts";
import { partsOfStep } from "../../journal/run-steps.ts";
import { isTerminal } from "../../kernel/lifecycle.ts";
import { screenLimits } from "../../limits/cli.ts";
import type { PlanStep } from "../../plan/types.ts";
import { cleanLine, pad, paint, type Style } from "../output.ts";
import { type GraphRow, layOut } from "./graph.ts";
import { counted, roughly, truncate } from "./text.ts";

export interface Progress {
  message?: string;
  fraction?: number;
}

export interface View {
  columns: number;
  rows: number;
  /** The mark of a running step. */
  spinner?: string;
  progress?: ReadonlyMap<string, Progress>;
}

interface Look {
  icon: string;
  style: Style;
  detail: string;
  /** What stays when not everything fits: 2 needs attention, 1 is under way. */
  rank: 0 | 1 | 2;
}

const waitWords: Partial<Record<Wait["kind"], string>> = {
  approval: "needs approval",
  question: "has a question",
  outcome: "outcome unknown",
  key: "waits for another call",
};

export const itemKey = (id: string, index: number): string => `${id}[${index}]`;

function bar(fraction: number): string {
  const share = Math.min(1, Math.max(0, fraction || 0));
  return `${"━".repeat(Math.round(share * 10)).padEnd(10, "┄")} ${Math.floor(share * 100)}%`;
}

/** How its items stand, beyond those that completed. */
function tally({ counts }: RunStep): string[] {
  return (["failed", "skipped", "waiting"] as const).flatMap((word) =>
    counts?.[word] ? `${counts[word].toLocaleString("en")} ${word}` : [],
  );
}

function countOfParts(step: RunStep): string {
  const noun = step.steps ? "step" : step.series === "pages" ? "page" : step.series ? "read" : "item";
  return counted(partsOfStep(step).length, noun);
}

function activity(step: RunStep, { message, fraction }: Progress = {}): string {
  const within = partsOfStep(step);
  if (step.series) return `${countOfParts(step)} so far`;
  if (within.length > 0) {
    const ended = within.filter((part) => isTerminal(part.state)).length;
    return [
      `${bar(ended / within.length)} ${ended.toLocaleString("en")} of ${countOfParts(step)}`,
      ...tally(step),
    ].join(", ");
  }
  const parts = [fraction !== undefined && bar(fraction), step.attempts > 1 && `try ${step.attempts}`, message];
  return parts.filter(Boolean).join(" ");
}

function achievement(step: RunStep): string {
  const { items, steps, attempts, effect, reason } = step;
  const parts = [(items ?? steps) && countOfParts(step), ...tally(step), attempts > 1 && `on try ${attempts}`, reason];
  return [effect === "done" && "took effect", ...parts].filter(Boolean).join(", ");
}

function lookOf(step: RunStep, key: string, waits: ReadonlyMap<string | undefined, Wait>, view: View): Look {
  const wait = waits.get(key);
  const reason = step.reason ?? "";
  if (wait?.kind === "timer") {
    const detail = `${step.series ? "reads again" : "wakes"} in ${roughly(Date.parse(wait.expires) - Date.now())}`;
    return { icon: "◷", style: "cyan", detail, rank: 1 };
  }
  if (wait?.event) return { icon: "◷", style: "cyan", detail: `waits for the event ${wait.event.name}`, rank: 1 };
  if (wait) return { icon: "?", style: "yellow", detail: waitWords[wait.kind] ?? "", rank: 2 };
  if (step.effect === "unknown" && isTerminal(step.state)) {
    return { icon: "!", style: "magenta", detail: `effect unknown. ${reason}`, rank: 2 };
  }
  switch (step.state) {
    case "COMPLETED":
      return { icon: "✓", style: "green", detail: achievement(step), rank: 0 };
    case "ERROR":
    case "FAILED":
      return { icon: "✗", style: "red", detail: reason, rank: 2 };
    case "CANCELED":
      // Within a step, a line is shown only if it needs attention, and a refusal at the gate does.
      if (/[[/]/.test(key) && step.code !== undefined && step.code !== "SKIPPED" && step.code !== "CANCELED")
        return { icon: "✗", style: "red", detail: reason, rank: 2 };
      return { icon: "–", style: "dim", detail: step.attempts > 0 ? "canceled" : "not run", rank: 0 };
    case "RETRY_SCHEDULED":
      return { icon: "↻", style: "yellow", detail: `will try again. ${reason}`, rank: 1 };
    case "FALLBACK_SELECTED":
      return { icon: "↻", style: "yellow", detail: `falls back. ${reason}`, rank: 1 };
    case "CREATED":
    case "AWAITING_DEPENDENCY":
      return { icon: "·", style: "dim", detail: "", rank: 0 };
    default:
      return { icon: view.spinner ?? "…", style: "cyan", detail: activity(step, view.progress?.get(key)), rank: 1 };
  }
}

/** The steps of a dry run are drawn as yet to run. */
function stepsOf(run: Run): Map<string, RunStep> {
  const steps = Object.entries(run.steps);
  return new Map(run.dryRun ? steps.map(([id, step]) => [id, { ...step, state: "CREATED" }]) : steps);
}

interface BoardRow {
  row: GraphRow;
  step: RunStep;
  call: string;
  look: Look;
  /** Set on the line of a step within another, such as `[INV-7]/pay`. */
  item?: string;
}

interface Within {
  step: RunStep;
  /** As waits and progress name it. */
  key: string;
  item: string;
}

/** The innermost steps of those within a step that have not completed. A series counts as one. */
function* unfinishedWithin({ step, key, item }: Within): Generator<Within> {
  const parts: Within[] = step.steps
    ? Object.entries(step.steps).map(([id, part]) => ({
        step: part,
        key: `${key}/${id}`,
        item: item ? `${item}/${id}` : id,
      }))
    : (step.series ? [] : (step.items ?? [])).map((part, at) => ({
        step: part,
        key: itemKey(key, at),
        item: `${item}[${part.label ?? at}]`,
      }));
  for (const part of parts) {
    if (part.step.state === "COMPLETED") continue;
    if (partsOfStep(part.step).length > 0 && !part.step.series) yield* unfinishedWithin(part);
    else yield part;
  }
}

/** What a step calls, or what it holds. */
function callOf({ call, playbook }: RunStep, written: PlanStep | undefined): string {
  if (playbook !== undefined) return `playbook ${playbook}`;
  return written?.steps ? Object.keys(written.steps).join(", ") : call;
}

/** The lines that matter most, in their order: failures and waits, running steps, then the neighbours of the work. */
function mostTelling(lines: BoardRow[], count: number): BoardRow[] {
  const open = lines.findIndex(({ step }) => !isTerminal(step.state));
  const focus = open < 0 ? lines.length : open;
  // A live view keeps room for what is running, however much has failed.
  const rank = ({ look }: BoardRow): number => (open >= 0 && look.style === "red" ? 0.5 : look.rank);
  return lines
    .map((line, at) => ({ line, at }))
    .sort((a, b) => rank(b.line) - rank(a.line) || Math.abs(a.at - focus) - Math.abs(b.at - focus))
    .slice(0, Math.max(0, count))
    .sort((a, b) => a.at - b.at)
    .map(({ line }) => line);
}

export class Board {
  #layout: { key: string; rows: GraphRow[] } = { key: "", rows: [] };

  draw(run: Run, view: View): string[] {
    const steps = stepsOf(run);
    const waits = new Map(run.waiting.map((wait) => [wait.step, wait]));
    const lines = this.#rows(steps, view.columns).flatMap((row): BoardRow[] => {
      const step = steps.get(row.id) as RunStep;
      const call = callOf(step, run.plan?.steps[row.id]);
      const items = [...unfinishedWithin({ step, key: row.id, item: "" })]
        .map((line) => ({
          ...line,
          row,
          call: line.step.call === call ? "" : line.step.call,
          look: lookOf(line.step, line.key, waits, view),
        }))
        .filter(({ look }) => look.rank > 0)
        .sort((a, b) => b.look.rank - a.look.rank);
      return [{ row, step, call, look: lookOf(step, row.id, waits, view) }, ...items.slice(0, screenLimits.itemsMax)];
    });
    if (lines.length <= view.rows) return format(lines, view.columns);
    const shown = mostTelling(lines, view.rows - 1);
    const hidden = steps.size - shown.filter(({ item }) => item === undefined).length;
    return [
      ...format(shown, view.columns),
      paint("dim", truncate(`⋮ and ${counted(hidden, "more step")}`, view.columns)),
    ];
  }

  #rows(steps: Map<string, RunStep>, columns: number): GraphRow[] {
    const lanesMax = Math.min(screenLimits.lanesMax, Math.floor(columns / 8));
    const key = `${lanesMax} ${[...steps.keys()].join()}`;
    if (this.#layout.key !== key) {
      const parents = new Map([...steps].map(([id, step]) => [id, [...step.needs, ...step.after]]));
      this.#layout = { key, rows: layOut(parents, lanesMax) };
    }
    return this.#layout.rows;
  }
}

function lanesOf({ row: { lanes, parents }, item, look }: BoardRow): string {
  if (!lanes) return "";
  if (item !== undefined) return paint("dim", lanes.below);
  return paint("dim", lanes.left) + paint(look.style, parents.length > 0 ? "●" : "○") + paint("dim", lanes.right);
}

/** Without lanes, a step that has yet to run names its parents. */
function detailOf({ row: { lanes, parents }, step, look }: BoardRow): string {
  if (lanes || look.detail || parents.length === 0 || isTerminal(step.state)) return look.detail;
  return `after ${parents.slice(0, 2).join(", ")}${parents.length > 2 ? ` and ${parents.length - 2} more` : ""}`;
}

function format(lines: BoardRow[], columns: number): string[] {
  const widest = (texts: string[]): number => texts.reduce((most, text) => Math.max(most, stringWidth(text)), 0);
  const lanes = lines.map(lanesOf);
  const names = lines.map(({ row, item }) => (item ? `  ${cleanLine(item)}` : cleanLine(row.id)));
  const calls = lines.map(({ call }) => cleanLine(call));
  const lanesWidth = widest(lanes);
  const room = columns - lanesWidth - 2;
  const nameWidth = Math.min(widest(names), Math.max(Math.floor(room / 3), Math.min(room, 10)));
  // In a narrow window, what a step is doing matters more than what it calls.
  const callWidth = room - nameWidth < 36 ? 0 : Math.min(widest(calls), Math.floor((room - nameWidth) / 2));
  const detailWidth = room - nameWidth - 2 - (callWidth && callWidth + 2);

  return lines.map((line, at) => {
    const { icon, style, rank } = line.look;
    const name = pad(truncate(names[at] as string, nameWidth), nameWidth);
    const call = callWidth ? `  ${paint("dim", pad(truncate(calls[at] as string, callWidth), callWidth))}` : "";
    const detail = paint(rank === 0 ? "dim" : style, truncate(cleanLine(detailOf(line)), detailWidth));
    const head = `${pad(lanes[at] as string, lanesWidth)}${paint(style, icon)} ${rank > 0 ? paint("bold", name) : name}`;
    return `${head}${call}${detail && `  ${detail}`}`;
  });
}
