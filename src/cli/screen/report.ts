import { needsPerson } from "../../journal/questions.ts";
import type { PropertyVerdict, Run, RunStatus } from "../../journal/run.ts";
import { filesOfRun } from "../../journal/run-files.ts";
import { screenLimits } from "../../limits/cli.ts";
import { awaitsCancel, exitCodeOf, hasEnded } from "../exit-code.ts";
import type { NextCommand } from "../next-command.ts";
import { clean, cleanLine, formatProblem, note, paint, print, type Style, textStream } from "../output.ts";
import { Board } from "./board.ts";
import { fileLines } from "./files.ts";
import { wrap } from "./text.ts";
import { type AnswerContext, answerAllLines, answerLines, waitLines } from "./waits.ts";

export interface ReportOptions extends AnswerContext {
  /** Every step and the request, as `show` prints them. */
  whole?: boolean;
  /** The demo's own lines. With them, the report ends with the verdicts by id. */
  demo?: string[];
}

export const statusStyles: Record<RunStatus, Style> = {
  completed: "green",
  running: "cyan",
  waiting: "yellow",
  failed: "red",
  declined: "red",
  canceled: "yellow",
};

const verdictLooks: [PropertyVerdict["verdict"], string, Style][] = [
  ["holds", "held", "green"],
  ["not-exercised", "not exercised", "dim"],
  ["pending", "pending", "yellow"],
  ["violated", "violated", "red"],
];

function verdictLines({ properties }: Run, byId: boolean, stream: NodeJS.WriteStream): string[] {
  if (properties.length === 0) return [];
  const groups = verdictLooks.map(([verdict, word, style]) => {
    const found = properties.filter((property) => property.verdict === verdict);
    return {
      verdict,
      word,
      style,
      ids: found.map(({ id, step }) => cleanLine(step && verdict === "violated" ? `${id} (${step})` : id)),
    };
  });
  const counts = groups
    .filter(({ verdict, ids }) => ids.length > 0 || verdict === "violated")
    .map(({ word, style, ids }) => paint(ids.length > 0 ? style : "dim", `${ids.length} ${word}`));
  const lists = groups
    .filter(({ verdict, ids }) => ids.length > 0 && (byId || verdict === "violated"))
    .map(({ word, style, ids }) => `  ${paint(style, `${word}:`)} ${ids.join(" ")}`);
  return [`${paint("bold", "Properties:")} ${counts.join(", ")}`, ...lists].map((line) => wrap(line, stream));
}

function statusLines(run: Run, next: NextCommand): string[] {
  const status = run.dryRun && run.status === "completed" ? "verified, and nothing was sent" : run.status;
  const head = `${paint("bold", "Run")} ${run.run}: ${paint(statusStyles[run.status], status)}`;
  if (hasEnded(run) && exitCodeOf(run) === 4) {
    return [head, paint("magenta", "An effect is unknown. Find out whether it happened.")];
  }
  if (awaitsCancel(run)) {
    const follow = `    ${paint("cyan", next("show", [run.run]))}`;
    return [`${head}, and will be canceled`, "  You need not cancel it again. To see how it ends:", follow];
  }
  if (run.status !== "running" || run.problems.some(({ code }) => code === "ENGINE_NO_WORKER")) return [head];
  return [head, "  If its process has stopped, carry on with:", `    ${paint("cyan", next("resume", [run.run]))}`];
}

/** A run that never had a plan has nothing to adopt, so its own remedy says what to do. */
function retryLines(shown: Run, next: NextCommand): string[] {
  const { run, status, retryOf, retriedBy, undoOf, erased, steps, dryRun } = shown;
  const lines = retryOf === undefined ? [] : [`  It follows run ${retryOf}.`];
  if (undoOf !== undefined) lines.push(`  It undoes run ${undoOf}.`);
  if (retriedBy !== undefined) return [...lines, `  It was ${dryRun ? "executed" : "retried"} by run ${retriedBy}.`];
  const hasWorkLeft = ["failed", "canceled", "declined"].includes(status) && (retryOf || Object.keys(steps).length > 0);
  if (hasWorkLeft && !erased)
    lines.push("  To do what is left, and nothing twice:", `    ${paint("cyan", next("retry", [run]))}`);
  return lines;
}

function planLines(run: Run, whole: boolean | undefined, stream: NodeJS.WriteStream): string[] {
  const planner = run.planner ?? run.plannedBy;
  const rows = whole ? Number.POSITIVE_INFINITY : screenLimits.reportRowsMax;
  // A pipe has had a line for each step already.
  const graph = whole || stream.isTTY ? new Board().draw(run, { columns: (stream.columns || 200) - 1, rows }) : [];
  return [...(planner ? [wrap(`${paint("bold", "Planned by")} ${cleanLine(planner)}`, stream)] : []), ...graph];
}

/** The summary is the host's own record, and is set apart from wording that a model or a peer could have chosen. */
function responseParagraphs({ response = "", summary = "" }: Run, stream: NodeJS.WriteStream): string[][] {
  const wording = response.endsWith(summary) ? response.slice(0, response.length - summary.length) : response;
  return [wording.trim(), summary.trim()].map((text) => (text ? [wrap(clean(text), stream)] : []));
}

function filesParagraph(run: Run, next: NextCommand): string[] {
  const files = filesOfRun({ ...run, inputs: {}, waiting: [] });
  if (files.length === 0) return [];
  const more = files.length - screenLimits.filesMax;
  const lines = [...fileLines(files.slice(0, screenLimits.filesMax)), ...(more > 0 ? [`and ${more} more`] : [])];
  const command = paint("cyan", next("files", [run.run, "--to", "."]));
  return [paint("bold", "Files:"), ...[...lines, "To save them:", `  ${command}`].map((line) => `  ${line}`)];
}

/** Every wait for a person, and the timers and events that end soonest. */
function waitParagraphs(run: Run, options: ReportOptions): string[][] {
  const others = run.waiting.filter((wait) => !needsPerson(wait)).sort((a, b) => a.expires.localeCompare(b.expires));
  const shown = [...others.slice(0, screenLimits.itemsMax), ...run.waiting.filter(needsPerson)];
  const more = run.waiting.length - shown.length;
  return [
    ...shown.map((wait) => [...waitLines(wait), ...answerLines(run, wait, options)]),
    more > 0 ? [`Waits that need nobody, and are not shown: ${more.toLocaleString("en")}.`] : [],
  ];
}

/** Prints all that a person needs to know of a run, and what to do next. */
export function printReport(run: Run, options: ReportOptions): void {
  const { next, whole, demo } = options;
  // Stdout is kept for the plan of a dry run.
  const [write, stream] = run.dryRun && !whole && hasEnded(run) ? [note, process.stderr] : [print, textStream()];
  const request = whole && run.request ? [wrap(`${paint("bold", "Request:")} ${cleanLine(run.request)}`, stream)] : [];
  const paragraphs = [
    [...request, ...planLines(run, whole, stream)],
    ...responseParagraphs(run, stream),
    filesParagraph(run, next),
    run.problems.map((problem) => wrap(formatProblem(problem), stream)),
    ...waitParagraphs(run, options),
    answerAllLines(run, options),
    demo ?? [],
    [
      ...statusLines(run, next),
      ...retryLines(run, next),
      ...verdictLines(run, demo !== undefined && hasEnded(run), stream),
    ],
  ];
  write(paragraphs.flatMap((lines) => (lines.length > 0 ? [lines.join("\n")] : [])).join("\n\n"));
}
