import { type JsonNumber, plainDigits } from "../../src/common/number.ts";

/** What can reorder a line or hide text. Newlines, tabs and the joiners of real scripts may stay. */
const unseen = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

/** Spells those characters out, so that what a person approves is what they read. */
export const visible = (text: string): string =>
  text.replaceAll("\r\n", "\n").replace(unseen, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** As money is written, with every digit: 1,200.50. */
export const grouped = (value: JsonNumber): string =>
  plainDigits(value)
    .replace(/\.\d$/, "$&0")
    .replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

/** In the reader's own time zone, which it names. */
export const exactTime = (iso: string): string =>
  new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });

const units: [Intl.RelativeTimeFormatUnit, number][] = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

export function relative(iso: string): string {
  const ms = Date.parse(iso) - Date.now();
  const [unit, size = 1] = units.find(([, size]) => Math.abs(ms) >= size) ?? [];
  if (!unit) return ms > 5000 ? "in under a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.round(ms / size), unit);
}

export function span(fromIso: string, toIso: string): string {
  const ms = Date.parse(toIso) - Date.parse(fromIso);
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}
