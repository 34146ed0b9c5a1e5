import stringWidth from "fast-string-width";
import { wrapAnsi } from "fast-wrap-ansi";
import { screenLimits } from "../../limits/cli.ts";

const graphemes = new Intl.Segmenter();

/** Cuts unpainted text to a width in columns. */
export function truncate(text: string, columns: number): string {
  if (columns < 1) return "";
  if (text.length <= columns * 4 && stringWidth(text) <= columns) return text;
  let kept = "";
  let width = 1;
  for (const { segment } of graphemes.segment(text.slice(0, columns * 4))) {
    width += stringWidth(segment);
    if (width > columns) break;
    kept += segment;
  }
  return `${kept}…`;
}

/** Breaks long lines between words, and hangs the rest under each. A pipe gets its lines as they are. */
export function wrap(text: string, stream: NodeJS.WriteStream, hang = "  "): string {
  if (!stream.isTTY || text.length > 100_000) return text;
  const columns = Math.min(stream.columns || 80, screenLimits.proseColumnsMax);
  const wrapLine = (line: string): string => {
    if (stringWidth(line) <= columns) return line;
    // Every part of a quoted line is marked, or its words could pass for the host's own.
    if (line.startsWith("> "))
      return wrapAnsi(line.slice(2), Math.max(10, columns - 3), { hard: true }).replace(/^/gm, "> ");
    const indent = /^ */.exec(line)?.[0] ?? "";
    const lines = wrapAnsi(line, Math.max(10, columns - indent.length - hang.length));
    return indent + lines.replaceAll("\n", `\n${indent}${hang}`);
  };
  return text.split("\n").map(wrapLine).join("\n");
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A length of time in its largest whole unit. */
export function roughly(ms: number): string {
  if (ms < 59_500) return `${Math.max(0, Math.round(ms / 1000))}s`;
  if (ms < 3_570_000) return `${Math.round(ms / 60_000)}m`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)}h` : `${Math.round(ms / 86_400_000)}d`;
}
