// A series is a step that adds one read after another: page by page (`pages`), or until a result is as wanted (`until`).
import { parseDurationMs } from "../common/duration.ts";
import { seriesDefaults } from "../limits/plan.ts";
import type { Paging, PlanStep } from "./types.ts";

/** With no `next`, the reply's Link header names the next page. */
export function pagingOf({ pages }: PlanStep): Required<Pick<Paging, "items" | "max">> & Pick<Paging, "next"> {
  const { items = "output", next, max = seriesDefaults.pages } = typeof pages === "object" ? pages : ({} as Paging);
  return { items, next, max };
}

export function pollingOf({ every, timeout }: PlanStep): { everyMs: number; timeoutMs: number; readsMax: number } {
  const everyMs = parseDurationMs(every ?? "") ?? seriesDefaults.everyMs;
  const timeoutMs =
    parseDurationMs(timeout ?? "") ?? Math.max(seriesDefaults.timeoutMs, everyMs * seriesDefaults.pauses);
  // One read at the start, and one at the end of each pause. The last pause is cut short at the timeout.
  return { everyMs, timeoutMs, readsMax: Math.ceil(timeoutMs / everyMs) + 1 };
}
