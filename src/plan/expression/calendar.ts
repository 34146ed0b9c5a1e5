// Days and months, which unlike durations depend on a time zone. Without one they are UTC's.
import { type Builtin, expecting, text, whole } from "./builtin.ts";
import { cachedByText, ExpressionError } from "./parse.ts";
import { offsetMsOf, parseTimestamp, shifted } from "./time.ts";
import type { Meter, Value } from "./values.ts";

const dayMs = 86_400_000;
/** Asking for a zone's offset takes as long as this many operations. */
const zoneWork = 100;

const moment = expecting(
  "a timestamp",
  (value) => value instanceof Date,
  "Read text with timestamp(), or a day such as 2026-01-31 with date().",
);

const formatIn = cachedByText((timeZone) => {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new ExpressionError(
      "there is no such time zone",
      "Name one like Europe/Berlin, or give an offset like +05:30.",
    );
  }
});

function offsetAt(ms: number, zone: Value, meter: Meter): number {
  if (zone === undefined) return 0;
  meter.spend(zoneWork);
  const fixed = /^([-+]?)(\d\d):([0-5]\d)$/.exec(text(zone));
  const [, sign, hours, minutes, seconds] =
    fixed ?? /GMT([-+])(\d\d):(\d\d)(?::(\d\d))?/.exec(formatIn(text(zone)).format(ms)) ?? [];
  return offsetMsOf(sign, hours, minutes, seconds);
}

/** The timestamp whose clock in UTC shows the time in that zone. */
export const clockIn = (time: Date, zone: Value, meter: Meter): Date =>
  new Date(time.getTime() + offsetAt(time.getTime(), zone, meter));

/** When that zone's clocks show this. A time that they skip moves forward, and one that they repeat is the earlier. */
function whenClockShows(clockMs: number, zone: Value, meter: Meter): number {
  const [before = 0, after = 0] = [-dayMs, dayMs].map((away) => offsetAt(clockMs + away, zone, meter));
  const fitting = [before, after].find((offset) => offsetAt(clockMs - offset, zone, meter) === offset);
  return clockMs - (fitting ?? before);
}

/** Moves the day, and keeps the time on the zone's clocks. */
const moving =
  (move: (clock: Date, count: number) => void): Builtin =>
  ([operand, by, zone], meter) => {
    const [time, count] = [moment(operand), whole(by)];
    if (count === 0) return time;
    const clock = clockIn(time, zone, meter);
    move(clock, count);
    if (!(Math.abs(clock.getUTCFullYear()) < 20_000))
      throw new ExpressionError("a timestamp lies outside the years 1 to 9999");
    return shifted(time, whenClockShows(clock.getTime(), zone, meter) - time.getTime());
  };

const addDays = moving((clock, days) => clock.setUTCDate(clock.getUTCDate() + days));

const addMonths = moving((clock, months) => {
  const day = clock.getUTCDate();
  // Day 0 of a month is the last of the one before.
  clock.setUTCMonth(clock.getUTCMonth() + months + 1, 0);
  clock.setUTCDate(Math.min(day, clock.getUTCDate()));
});

const day: Builtin = ([time, zone], meter) => {
  meter.spend(10);
  return clockIn(moment(time), zone, meter).toISOString().slice(0, 10);
};

const date: Builtin = ([value, zone], meter) => {
  const written = (value instanceof Date ? day([value, zone], meter) : text(value)) as string;
  if (!/^\d{4}-\d\d-\d\d$/.test(written))
    throw new ExpressionError("date() got text that is not a day", "Write it as 2026-01-31. timestamp() reads a time.");
  meter.spend(20);
  const midnight = parseTimestamp(`${written}T00:00:00Z`);
  return shifted(midnight, whenClockShows(midnight.getTime(), zone, meter) - midnight.getTime());
};

export const calendarFunctions: Record<string, Builtin> = {
  "date/1": date,
  "date/2": date,
  ".day/0": day,
  ".day/1": day,
  ".addDays/1": addDays,
  ".addDays/2": addDays,
  ".addMonths/1": addMonths,
  ".addMonths/2": addMonths,
};
