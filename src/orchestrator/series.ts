// Paging and polling: after each read, whether the step takes another, and with which arguments.
import { formatDuration } from "../common/duration.ts";
import { type Json, type JsonObject, stringifyJson, textOf, valueAt } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Result } from "../journal/entry.ts";
import { type TaskRecord, targetOf } from "../journal/record.ts";
import type { Fill } from "../journal/results.ts";
import type { Evaluated } from "../plan/evaluator-types.ts";
import { nextLinkOf } from "../plan/links.ts";
import { unionOf } from "../plan/origins.ts";
import { pagingOf, pollingOf } from "../plan/series.ts";
import type { Origin, Scope, Sourced } from "../plan/types.ts";
import { failed, ok, shorten } from "../plan/wording.ts";
import { variablesOf } from "../policy/evaluator.ts";
import { conditionHolds, type InScope, itemsOfPage, misnamedCursor, nextArguments } from "../policy/parts.ts";

/** What these functions need of a run. They are called only within `RunContext.evaluate`. */
interface Reading {
  values: { fill: Fill };
  scopeOf(task: TaskRecord): Scope;
}

const inScope = (context: Reading, series: TaskRecord): InScope => ({
  id: series.spec.id,
  step: series.step,
  scope: context.scopeOf(series),
});

function variablesOfRead({ values }: Reading, { gate = {}, result = { origins: [] } }: TaskRecord): JsonObject {
  const { output = null, text, files, http } = values.fill(result);
  return variablesOf(values.fill(gate).args ?? {}, { output, text: text ?? textOf(output), files, http });
}

/** The result of the whole series, or nothing if it takes another read. */
export function judgeRead(context: Reading, series: TaskRecord, now: number): Evaluated<Result | undefined> {
  const reads = series.items as TaskRecord[];
  return series.step.pages ? judgePage(context, series, reads) : judgePoll(context, series, reads, now);
}

function judgePoll(
  context: Reading,
  series: TaskRecord,
  reads: TaskRecord[],
  now: number,
): Evaluated<Result | undefined> {
  const last = reads.at(-1) as TaskRecord;
  const isMet = conditionHolds(inScope(context, series), "until", variablesOfRead(context, last));
  if (!isMet.ok) return isMet;
  if (isMet.value) return ok({ ...context.values.fill(last.result as Result), large: undefined });
  const { timeoutMs, readsMax } = pollingOf(series.step);
  if (now < (series.sentAt ?? now) + timeoutMs && reads.length < readsMax) return ok(undefined);
  return failed({
    code: "UNTIL_TIMEOUT",
    cause: `\`${shorten(series.step.until ?? "")}\` did not hold within ${formatDuration(timeoutMs)}, in ${reads.length} reads.`,
    remedy: "Check the entity, or give the step a longer timeout.",
  });
}

/** How long a poll pauses. Its last read comes at its timeout. */
export function pauseBetweenReads({ step, sentAt }: TaskRecord, now: number): number {
  const { everyMs, timeoutMs } = pollingOf(step);
  return Math.max(0, Math.min(everyMs, (sentAt ?? now) + timeoutMs - now));
}

const stuck: Problem = {
  code: "PAGES_STUCK",
  cause: "A page names itself as the next one, so the pages would never end.",
  remedy: "Check next under pages: it must give null, or nothing, on the last page.",
};

function judgePage(context: Reading, series: TaskRecord, reads: TaskRecord[]): Evaluated<Result | undefined> {
  const at = inScope(context, series);
  const items = itemsOfPage(at, variablesOfRead(context, reads.at(-1) as TaskRecord));
  if (!items.ok) return items;
  const hasMore = pagingOf(at.step).next ? hasNextArguments(context, at, reads) : hasNextLink(reads);
  if (!hasMore.ok) return hasMore;
  return hasMore.value ? ok(undefined) : allItems(context, at, reads);
}

function hasNextArguments(context: Reading, at: InScope, reads: TaskRecord[]): Evaluated<boolean> {
  const page = variablesOfRead(context, reads.at(-1) as TaskRecord);
  const next = nextArguments(at, page);
  if (!next.ok) return next;
  if (!next.value) {
    const mistake = reads.length === 1 ? misnamedCursor(at, page) : undefined;
    return mistake ? failed(mistake) : ok(false);
  }
  const isAsBefore = ([name, { value }]: [string, Sourced]): boolean =>
    stringifyJson(value) === stringifyJson(valueAt(page.args, [name]) ?? valueAt(page.args, name.split(".")) ?? null);
  // A scroll's id stays the same from page to page, so the page must have stayed the same too.
  const before = reads.at(-2);
  const isSamePage = (): boolean =>
    before !== undefined && stringifyJson(variablesOfRead(context, before).output) === stringifyJson(page.output);
  return [...next.value].every(isAsBefore) && isSamePage() ? failed(stuck) : ok(true);
}

function hasNextLink(reads: TaskRecord[]): Evaluated<boolean> {
  const next = nextLinkOf(reads.at(-1)?.result?.http);
  return next.ok ? ok(next.value !== undefined) : next;
}

function allItems(context: Reading, at: InScope, reads: TaskRecord[]): Evaluated<Result> {
  const lists: Json[][] = [];
  const origins: Origin[][] = [];
  // Every page is asked for before any is judged, so that those in the store are fetched together.
  for (const [position, page] of reads.map((read) => variablesOfRead(context, read)).entries()) {
    const items = itemsOfPage(at, page);
    if (!items.ok) return items;
    lists.push(items.value.value);
    origins.push(reads[position]?.result?.origins ?? [], items.value.origins);
  }
  const files = reads.flatMap(({ result }) => result?.files ?? []);
  return ok({ output: lists.flat(), files: files.length > 0 ? files : undefined, origins: unionOf(origins) });
}

/** For a page after the first: the arguments that the page before it gives, with that page's origins. */
export function pagedArguments(context: Reading, { item }: TaskRecord): Map<string, Sourced> | undefined {
  const before = item?.of.items?.[item.index - 1];
  if (!item || !before || item.of.spec.each || !pagingOf(item.of.step).next) return undefined;
  const next = nextArguments(inScope(context, item.of), variablesOfRead(context, before));
  const changed = next.ok ? next.value : undefined;
  for (const one of changed?.values() ?? []) one.origins = unionOf([one.origins, before.result?.origins ?? []]);
  return changed;
}

/** For a page after the first: the links that lead to it, from the last absolute one on. */
export function linksTo({ item, step }: TaskRecord): string[] | undefined {
  if (!item || item.of.spec.each || !step.pages || pagingOf(step).next) return undefined;
  const links: string[] = [];
  for (let page = item.index - 1; page >= 0 && !/^(\/|https?:)/i.test(links.at(-1) ?? ""); page--) {
    const next = nextLinkOf(item.of.items?.[page]?.result?.http);
    if (next.ok && next.value !== undefined) links.push(next.value);
  }
  return links.length > 0 ? links.reverse() : undefined;
}

/** The plan's check says the same, but cannot where the entity was out of reach. */
export function refuseSeries(series: TaskRecord): Problem | undefined {
  const { capability, effect, protocol } = targetOf(series);
  const lacksLinks = series.step.pages && !pagingOf(series.step).next && protocol !== "rest";
  if (!lacksLinks && series.spec.targets.every((target) => target.effect === "read")) return undefined;
  return {
    code: "PLAN_SERIES",
    cause: `${capability} was not known to ${effect === "read" && lacksLinks ? "send Link headers" : "be a read"} when the plan was accepted, so it is not called again and again.`,
    remedy: "Retry the run once its entity can be reached.",
  };
}
