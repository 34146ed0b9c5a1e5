import stringWidth from "fast-string-width";
import { jsonPieces } from "../common/json-pieces.ts";
import type { Problem } from "../common/problem.ts";

const styles = {
  bold: [1, 22],
  dim: [2, 22],
  underline: [4, 24],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  blue: [34, 39],
  magenta: [35, 39],
  cyan: [36, 39],
} as const;

export type Style = keyof typeof styles;

const ownCodes = new RegExp(`(\u001b\\[(?:${Object.values(styles).flat().join("|")})m)`);

/** What can move a cursor, reorder a line or hide text. Newlines, tabs and the joiners of real scripts may stay. */
const unsafe = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

let jsonMode = false;
let jsonPrinted = false;

/** Keeps stdout for one JSON document: from now on `print` writes to stderr. */
export function reserveStdout(): void {
  jsonMode = true;
}

/** The stream that `print` writes to. */
export const textStream = (): NodeJS.WriteStream => (jsonMode ? process.stderr : process.stdout);

function takesColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== "0" && FORCE_COLOR !== "false";
  return stream.isTTY === true && TERM !== "dumb";
}

export function paint(style: Style, text: string): string {
  if (text === "" || !(takesColor(process.stdout) || takesColor(process.stderr))) return text;
  const [open, close] = styles[style];
  return `\u001b[${open}m${text}\u001b[${close}m`;
}

/** Spells a character as JSON and YAML do, so that it is seen and not obeyed. */
export const spellOut = (character: string): string =>
  character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Makes foreign text safe for a terminal. */
export const clean = (text: string): string => text.replaceAll("\r\n", "\n").replace(unsafe, spellOut);

/** Like `clean`, for text that must not start a line of its own. */
export const cleanLine = (text: string): string => clean(text).replace(/\s+/g, " ").trim();

/** The last line of defence: of all escape codes, only those of `paint` get out, and only where colour is wanted. */
export function safeFor(stream: NodeJS.WriteStream, text: string): string {
  const color = takesColor(stream);
  return text
    .split(ownCodes)
    .map((part, index) => (index % 2 === 0 ? clean(part) : color ? part : ""))
    .join("");
}

function writeLine(stream: NodeJS.WriteStream, text: string): void {
  if (stream.writable) stream.write(`${safeFor(stream, text)}\n`);
}

/** Writes a line of the command's result. */
export const print = (text = ""): void => writeLine(textStream(), text);

/** Writes a line about the command's progress, to stderr. */
export const note = (text = ""): void => writeLine(process.stderr, text);

function* documentOf(value: unknown): Generator<string> {
  if (jsonMode && jsonPrinted) return;
  jsonPrinted = true;
  for (const piece of jsonPieces(value, 2)) yield clean(piece);
  yield "\n";
}

/** Writes the command's one JSON document. */
export function printJson(value: unknown): void {
  for (const piece of documentOf(value)) if (process.stdout.writable) process.stdout.write(piece);
}

/** `printJson` for a document that may be large: it goes out only as fast as it is read. */
export async function streamJson(value: unknown): Promise<void> {
  for (const piece of documentOf(value)) {
    if (process.stdout.writable) await new Promise((resolve) => process.stdout.write(piece, resolve));
  }
}

/** Lines up columns. Cells may be painted; the last column is not padded. */
export function table(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  }
  return rows
    .map((row) => row.map((cell, column) => pad(cell, widths[column] ?? 0)).join("  "))
    .map((line) => line.trimEnd())
    .join("\n");
}

export const pad = (text: string, width: number): string => text + " ".repeat(Math.max(0, width - stringWidth(text)));

export function formatProblem(
  { file, line, column, code, cause, remedy }: Problem,
  level: "error" | "warning" = "error",
): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  const head = `${paint(level === "error" ? "red" : "yellow", level)} ${place ? `${paint("bold", cleanLine(place))}: ` : ""}`;
  const indent = (text: string): string => clean(text).replaceAll("\n", "\n  ");
  return `${head}${indent(cause)} ${paint("dim", `[${cleanLine(code)}]`)}\n  ${indent(remedy)}`;
}

/** Writes each problem's place, cause and remedy to stderr. */
export function printProblems(problems: readonly Problem[]): void {
  for (const problem of problems) note(formatProblem(problem));
}

/** Resolves once all that was written has left the process: `process.exit` drops what a full pipe has not taken. */
export async function flush(): Promise<void> {
  const drained = (stream: NodeJS.WriteStream): Promise<void> =>
    new Promise((resolve) => (stream.writable ? stream.write("", () => resolve()) : resolve()));
  await Promise.all([drained(process.stdout), drained(process.stderr)]);
}
