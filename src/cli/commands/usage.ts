import { didYouMean } from "../../common/suggest.ts";
import { readSince } from "../../host/search.ts";
import { type UsageGroup, type UsageTotal, usageGroups } from "../../store/usage.ts";
import { type Flags, usageError } from "../flags.ts";
import { cleanLine, note, paint, print, printJson, table } from "../output.ts";
import { withSession } from "../session.ts";

function readGroups(given: string): UsageGroup[] {
  const groups = given.split(",").map((word) => {
    const group = usageGroups.find((known) => known === word.trim().toLowerCase());
    if (group) return group;
    const remedy = `Give any of ${usageGroups.join(", ")}, with commas between.${didYouMean(word, usageGroups)}`;
    throw usageError(`Usage cannot be counted by "${word}".`, remedy);
  });
  return [...new Set(groups)];
}

function figuresOf({ runs, input, output, cached, cost, unpriced }: UsageTotal): string[] {
  const price = cost === null ? "-" : `${cost.toFixed(4)}${unpriced > 0 ? "+" : ""}`;
  return [...[runs, input, cached, output].map((count) => count.toLocaleString("en-US")), price];
}

function listing(by: UsageGroup[], groups: UsageTotal[], total: UsageTotal): string {
  const names = [
    by.map((group) => group.toUpperCase()),
    ...groups.map((one) => by.map((group) => cleanLine(one[group] ?? "-"))),
    by.map((_, at) => (at === 0 ? "Total" : "")),
  ];
  const figures = [["RUNS", "TOKENS IN", "OF THEM CACHED", "TOKENS OUT", "COST"], ...[...groups, total].map(figuresOf)];
  const aligned = (row: string[]): string[] =>
    row.map((cell, at) => cell.padStart(Math.max(...figures.map((other) => other[at]?.length ?? 0))));
  const [head = [], ...rows] = figures.map((row, at) => [...(names[at] ?? []), ...aligned(row)]);
  return table([head.map((cell) => paint("dim", cell)), ...rows]);
}

export function usage(_: string[], flags: Flags & { by?: string; since?: string }): Promise<number> {
  const by = readGroups(flags.by ?? "user");
  const since = flags.since === undefined ? 0 : readSince(flags.since);
  return withSession(flags, { offline: true }, async ({ host: { store } }) => {
    const groups = await store.usage.totals(by, since);
    const [total] = (await store.usage.totals([], since)) as [UsageTotal];
    if (flags.json) printJson({ usage: groups, total });
    else print(groups.length > 0 ? listing(by, groups, total) : "No model was used in that time.");
    if (total.unpriced > 0) note(paint("dim", "Some tokens have no cost, as their model had no price in the config."));
    return 0;
  });
}
