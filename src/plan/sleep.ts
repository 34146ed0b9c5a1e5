import { formatDuration, parseDurationMs } from "../common/duration.ts";
import { type JsonObject, stringifyJson } from "../common/json.ts";
import { planLimits } from "../limits/plan.ts";
import { shorten } from "./wording.ts";

const timestampPattern = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

function readTimestamp(text: string): number | undefined {
  const day = timestampPattern.exec(text)?.[1];
  const at = Date.parse(text);
  // `Date` would roll 30 February over into March.
  return day && Number.isFinite(at) && new Date(day).toISOString().startsWith(day) ? at : undefined;
}

/** When a `host/sleep` that begins at `now` ends, or what is wrong with its arguments. A time that is past ends it at once. */
export function wakeTime(args: JsonObject, now: number): number | { clause: string; remedy: string } {
  if ((args.for === undefined) === (args.until === undefined))
    return {
      clause: "host/sleep takes one of for and until",
      remedy: "Write with: { for: 2d }, or give until a timestamp.",
    };
  const given = shorten(stringifyJson(args.for ?? args.until), 60);
  const at = args.for === undefined ? readTimestamp(String(args.until)) : now + readDuration(String(args.for));
  if (at === undefined)
    return {
      clause: `${given} is not a timestamp`,
      remedy: "Give the date, time and zone, as in 2030-01-31T09:00:00Z.",
    };
  if (Number.isNaN(at))
    return { clause: `${given} is not a duration`, remedy: "Give a number and a unit (ms, s, m, h or d), such as 2d." };
  if (args.for === undefined || at - now <= planLimits.waitMs) return at;
  return { clause: `${given} is longer than ${formatDuration(planLimits.waitMs)}`, remedy: "Shorten it." };
}

/** CEL writes a negative duration with a sign, and it has passed already. */
const readDuration = (text: string): number =>
  (parseDurationMs(text.replace(/^-/, "")) ?? Number.NaN) * (text.startsWith("-") ? 0 : 1);
