// Timestamps and durations to the nanosecond. The library's timestamp is a `Date`, which ends at the millisecond.
import { Duration } from "@marcbachmann/cel-js/evaluator";
import { ExpressionError } from "./parse.ts";

const nanosPerMs = 1_000_000n;
const nanosPerSecond = 1_000_000_000n;
/** The years 1 to 9999. */
const [earliestMs, latestMs] = [-62_135_596_800_000, 253_402_300_799_999];

/** The nanoseconds that follow a timestamp's last whole millisecond. */
const finer = new WeakMap<Date, bigint>();

export const isTime = (value: unknown): value is Date | Duration => value instanceof Date || value instanceof Duration;

export const nanosOf = (time: Date | Duration): bigint =>
  time instanceof Date
    ? BigInt(time.getTime()) * nanosPerMs + (finer.get(time) ?? 0n)
    : BigInt(time.seconds) * nanosPerSecond + BigInt(time.nanos);

function timestampAt(nanos: bigint): Date {
  const rest = ((nanos % nanosPerMs) + nanosPerMs) % nanosPerMs;
  const ms = Number((nanos - rest) / nanosPerMs);
  if (ms < earliestMs || ms > latestMs) throw new ExpressionError("a timestamp lies outside the years 1 to 9999");
  const date = new Date(ms);
  if (rest !== 0n) finer.set(date, rest);
  return date;
}

export const timestampOfSeconds = (seconds: bigint): Date => timestampAt(seconds * nanosPerSecond);

export const shifted = (time: Date, ms: number): Date => timestampAt(nanosOf(time) + BigInt(ms) * nanosPerMs);

const rfc3339 = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9})0*)?(?:Z|([-+])([01]\d|2[0-3]):([0-5]\d))$/i;

export const offsetMsOf = (sign = "", hours = "0", minutes = "0", seconds = "0"): number =>
  (sign === "-" ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;

export function parseTimestamp(text: string): Date {
  const [, day, time, fraction = "", sign, hours, minutes] = rfc3339.exec(text) ?? [];
  if (day === undefined) {
    const hint =
      "Write it as 2026-01-31T09:30:00Z or 2026-01-31T09:30:00.25+01:00: with a zone, and at most 9 decimals. date() reads a day alone.";
    throw new ExpressionError("timestamp() got text that is not a time of RFC 3339", hint);
  }
  const local = new Date(`${day}T${time}Z`);
  // `Date` would take 30 February for a day in March.
  if (Number.isNaN(local.getTime()) || !local.toISOString().startsWith(`${day}T${time}`))
    throw new ExpressionError(`there is no ${day} ${time} in the calendar`, "Correct the date or the time.");
  const offsetMs = offsetMsOf(sign, hours, minutes);
  return timestampAt(BigInt(local.getTime() - offsetMs) * nanosPerMs + BigInt(fraction.padEnd(9, "0")));
}

/** Nothing for operands that cannot be added or subtracted so. */
export function addTimes(
  operator: "+" | "-",
  left: Date | Duration,
  right: Date | Duration,
): Date | Duration | undefined {
  const nanos = operator === "+" ? nanosOf(left) + nanosOf(right) : nanosOf(left) - nanosOf(right);
  const moments = Number(left instanceof Date) + (operator === "+" ? 1 : -1) * Number(right instanceof Date);
  if (moments === 1) return timestampAt(nanos);
  return moments === 0 ? new Duration(nanos / nanosPerSecond, Number(nanos % nanosPerSecond)) : undefined;
}

/** As JSON holds it: a timestamp in UTC with 3 to 9 decimals, and a duration in seconds. */
export function timeText(time: Date | Duration): string {
  if (time instanceof Date) {
    const rest = String(finer.get(time) ?? 0n).padStart(6, "0");
    return `${time.toISOString().slice(0, -1)}${rest.replace(/0+$/, "")}Z`;
  }
  const nanos = nanosOf(time);
  const size = nanos < 0n ? -nanos : nanos;
  const fraction = `.${String(size % nanosPerSecond).padStart(9, "0")}`.replace(/\.?0*$/, "");
  return `${nanos < 0n ? "-" : ""}${size / nanosPerSecond}${fraction}s`;
}
