import { lazyPackage } from "../common/lazy-package.ts";

const croner: () => typeof import("croner") = lazyPackage("croner");

/** Gives the first firing after a time, if there is one. Times are milliseconds since 1970. */
export type NextFiring = (after: number) => number | undefined;

/**
 * Across a change of summer time, as in Vixie cron: a set time of day fires once, after the gap if the clocks skip it,
 * and a pattern with `*` or a step in its time goes by real time. Throws if the pattern cannot be read.
 */
export function scheduleOf(cron: string, timezone: string): NextFiring {
  const pattern = new (croner().Cron)(cron, { timezone, mode: "5-or-6-parts", fixedTimeRule: "no-wildcard" });
  return (after) => pattern.nextRun(new Date(after))?.getTime();
}
