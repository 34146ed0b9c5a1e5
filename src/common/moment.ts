import { parseDurationMs } from "./duration.ts";

const isoPattern = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** Reads `7d` as that long before `now`, or an ISO date or time, which is in UTC unless it names an offset. */
export function parseMomentMs(text: string, now: number): number | undefined {
  const agoMs = parseDurationMs(text);
  if (agoMs !== undefined) return Math.max(0, now - agoMs);
  const [, date, time = "00:00", zone = "Z"] = isoPattern.exec(text.trim()) ?? [];
  const ms = Date.parse(`${date}T${time}${zone.toUpperCase()}`);
  // The parser takes 30 February for a day in March.
  return Number.isNaN(ms) || !new Date(`${date}T00:00Z`).toISOString().startsWith(`${date}`) ? undefined : ms;
}
