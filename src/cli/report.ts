import { wrapAnsi } from "fast-wrap-ansi";
import { type Finding, type Inspection, isPathEvent } from "../inspect/report/types.ts";
import { logicLimits } from "../limits/logic.ts";
import { preview } from "../logic/model.ts";
import type { Counterexample, PropertyReport, Report, Verdict } from "../logic/report.ts";
import { cleanLine, paint, print, printJson, printProblems, type Style, table, textStream } from "./output.ts";

const styles: Record<Verdict, Style> = {
  holds: "green",
  violated: "red",
  possible: "yellow",
  pending: "yellow",
  inconclusive: "yellow",
  "not-exercised": "dim",
  unobservable: "dim",
};

export const paintVerdict = (verdict: Verdict): string => paint(styles[verdict], verdict);

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/** Prints a report as the flags ask, and gives the exit code. */
export function finishReport(report: Report, flags: { json?: boolean; strict?: boolean }): number {
  if (flags.json) printJson(report);
  else printReport(report);
  return exitCodeOf(report, flags.strict);
}

export const exitCodeOf = ({ holds, properties }: Report, strict = false): number =>
  holds && !(strict && properties.some(({ verdict }) => verdict === "possible")) ? 0 : 1;

export function printReport(report: Inspection): void {
  const { source, properties, assumptions = [] } = report;
  const assumed = assumptions.map((text) => paint("dim", wrapped(`Assumed: ${text}`, "  "))).join("\n");
  const details = properties.map(formatDetails);
  const heading = paint("bold", cleanLine(source ?? ""));
  const parts = [heading, formatVerdicts(properties), ...details, assumed, formatSummary(report)];
  print(parts.filter(Boolean).join("\n\n"));
  printProblems(report.problems);
}

/** One line a property. */
export function formatVerdicts(properties: readonly Finding[]): string {
  const row = (property: Finding): string[] => {
    const marks = [property.vacuous && "vacuously", property.amended && "(amended)"].filter(Boolean).join(" ");
    const verdict = `${paintVerdict(property.verdict)} ${paint("yellow", marks)}`.trimEnd();
    return [paint("bold", titleOf(property)), verdict, cleanLine(property.title ?? property.formula)];
  };
  return table(properties.map(row));
}

const titleOf = ({ id, plan, step }: PropertyReport): string => cleanLine([id, plan, step].filter(Boolean).join(" "));

/** A property's explanation and its counterexample or witness; empty if it has none. */
export function formatDetails(property: Finding): string {
  const { verdict, formula, explanation, counterexample, witness, remedy, place } = property;
  // A path that may not exist would read as an alarm. JSON has it.
  const trace = verdict === "unobservable" ? undefined : (counterexample ?? witness);
  if (!trace && !explanation) return "";
  const lines = [`${paint("bold", titleOf(property))} ${paintVerdict(verdict)}: ${cleanLine(formula)}`];
  if (place?.line)
    lines.push(paint("dim", cleanLine([place.file, place.line, place.column].filter(Boolean).join(":"))));
  if (explanation) lines.push(wrapped(explanation, "  "));
  if (trace) lines.push(headingOf(trace, counterexample ? "Counterexample" : "Witness"), ...traceLines(trace));
  if (remedy) lines.push(wrapped(`Fix: ${remedy}`, "  "));
  return lines.join("\n  ");
}

/** Breaks at words on a terminal. In a pipe a sentence stays on one line, for grep. */
function wrapped(text: string, indent: string): string {
  const { isTTY, columns } = textStream();
  const line = cleanLine(text);
  return isTTY && columns > 40 ? wrapAnsi(line, columns - indent.length).replaceAll("\n", `\n${indent}`) : line;
}

function headingOf({ events, states, loopStart }: Counterexample, kind: string): string {
  if (events.length > 0 || loopStart !== undefined) return `${kind}, ${counted(events.length, "step")}:`;
  return `${kind}: it is decided at the start${states ? ":" : "."}`;
}

/** A line a step, with what it changed. The middle of a long trace is left out. */
export function traceLines({ events, states, loopStart }: Counterexample): string[] {
  const kept = logicLimits.printedSteps / 2;
  const skipped = events.length - 2 * kept;
  const rows: string[][] = states ? [["0", paint("dim", "start"), shown(states[0])]] : [];
  for (const [index, event] of events.entries()) {
    if (skipped > 1 && index >= kept && index < kept + skipped) {
      if (index === kept) rows.push(["…", paint("dim", `${counted(skipped, "step")}; --json has them all`)]);
      continue;
    }
    const number = String(index + 1);
    const text = isPathEvent(event) ? event.text : (event ?? "");
    const change = states ? shown(changesBetween(states[index], states[index + 1]).join(", ") || "no change") : "";
    rows.push([index >= (loopStart ?? events.length) ? `${number} ↻` : number, shown(text), change]);
  }
  const lines = rows.length > 0 ? table(rows).split("\n") : [];
  if (loopStart === undefined) return lines;
  if (loopStart === events.length) return [...lines, "Nothing more can happen: it stays there forever."];
  const last = events.length;
  return [
    ...lines,
    `${loopStart + 1 === last ? `Step ${last} repeats` : `Steps ${loopStart + 1} to ${last} repeat`} forever.`,
  ];
}

function shown(value: unknown): string {
  const text = cleanLine(typeof value === "string" ? value : preview(value));
  return text.length > logicLimits.printedChars ? `${text.slice(0, logicLimits.printedChars)}…` : text;
}

function changesBetween(before: unknown, after: unknown, path = ""): string[] {
  if (before === after) return [];
  const comparable =
    isContainer(before) &&
    isContainer(after) &&
    (Array.isArray(before) ? Array.isArray(after) && before.length === after.length : !Array.isArray(after));
  if (!comparable) return [`${path && `${path} = `}${after === undefined ? "(gone)" : preview(after)}`];
  const own = (value: object, key: string): unknown =>
    Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) => {
    const inner = Array.isArray(before) ? `${path}[${key}]` : `${path && `${path}.`}${key}`;
    return changesBetween(own(before, key), own(after, key), inner);
  });
}

const isContainer = (value: unknown): value is object => typeof value === "object" && value !== null;

/** How many properties have each verdict, and the size of what was explored. */
export function formatSummary({ properties, states, transitions }: Report): string {
  const tallies = (Object.keys(styles) as Verdict[]).flatMap((verdict) => {
    const count = properties.filter((property) => property.verdict === verdict).length;
    return count === 0
      ? []
      : [paint(styles[verdict], `${count} ${verdict === "holds" && count > 1 ? "hold" : verdict}`)];
  });
  const sizes = [
    states > 0 && counted(states, "state"),
    transitions !== undefined && counted(transitions, "transition"),
  ];
  const sentences = [tallies, sizes.filter(Boolean)].filter((parts) => parts.length > 0);
  return sentences.map((parts) => `${parts.join(", ")}.`).join(" ");
}
