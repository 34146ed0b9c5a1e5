// A series is a step that adds one read after another: page by page (`pages`), or until a result is as wanted (`until`).
import type { Capability } from "../common/capability.ts";
import { setOwn } from "../common/document-parts.ts";
import { parseDurationMs } from "../common/duration.ts";
import { isObject } from "../common/json.ts";
import { planLimits, seriesDefaults } from "../limits/plan.ts";
import { unionOf } from "./origins.ts";
import type { Traced, TracedArguments } from "./render.ts";
import type { Paging, PlanStep, Sourced } from "./types.ts";

/** With no `next`, the reply's Link header names the next page. */
export function pagingOf({ pages }: PlanStep): Required<Pick<Paging, "items" | "max">> & Pick<Paging, "next"> {
  const { items = "output", next, max = seriesDefaults.pages } = typeof pages === "object" ? pages : ({} as Paging);
  return { items, next, max };
}

export function pollingOf({ every, timeout }: PlanStep): { everyMs: number; timeoutMs: number; readsMax: number } {
  const everyMs = parseDurationMs(every ?? "") ?? seriesDefaults.everyMs;
  const usualMs = Math.max(seriesDefaults.timeoutMs, everyMs * seriesDefaults.pauses);
  const timeoutMs = parseDurationMs(timeout ?? "") ?? Math.min(usualMs, everyMs * (planLimits.reads - 1));
  // One read at the start, and one at the end of each pause. The last pause is cut short at the timeout.
  return { everyMs, timeoutMs, readsMax: Math.ceil(timeoutMs / everyMs) + 1 };
}

function replacedAt({ value, origins, parts }: Traced, [key, ...rest]: string[], by: Sourced): Traced {
  if (key === undefined) return by;
  const object = isObject(value) ? value : {};
  const own = new Map(parts ?? Object.entries(object).map(([name, item]) => [name, { value: item, origins }]));
  own.set(key, replacedAt(own.get(key) ?? { value: null, origins: [] }, rest, by));
  const all = [...own];
  return {
    value: Object.fromEntries(all.map(([name, part]) => [name, part.value])),
    origins: unionOf(all.map(([, part]) => part.origins)),
    parts: own,
  };
}

/** Gives a page the argument that `next` computed. `name` is a path, unless the capability has an argument so named. */
export function replaceArgument(
  args: TracedArguments,
  name: string,
  by: Sourced,
  { inputSchema: { properties } }: Capability,
): void {
  const [key = name, ...rest] = isObject(properties) && Object.hasOwn(properties, name) ? [name] : name.split(".");
  const part = replacedAt(args.parts.get(key) ?? { value: null, origins: [] }, rest, by);
  args.parts.set(key, part);
  setOwn(args.value, key, part.value);
  args.origins = unionOf([args.origins, by.origins]);
}
