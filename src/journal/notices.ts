// What an entry has to announce. It goes into the outbox in that entry's commit, so no crash can lose it.
import { type JsonObject, stringifyJson } from "../common/json.ts";
import { noticeLimits } from "../limits/triggers.ts";
import type { Entry, OpenWait, Start } from "./entry.ts";
import type { RunRecord } from "./record.ts";

export const noticeKinds = ["approval", "outcome", "question", "completed", "failed", "canceled"] as const;

export type NoticeKind = (typeof noticeKinds)[number];

/** An entry of the config's `notify`, as far as a run needs to know it. */
export interface Subscription {
  name: string;
  on: readonly NoticeKind[];
  /** Its notices hold the run's data. */
  args: boolean;
}

/** One wait, one ending, or one firing that started nothing. */
export interface NoticeItem {
  run?: string;
  user?: string;
  playbook?: string;
  trigger?: string;
  /** The run that this one undoes. */
  undoOf?: string;
  wait?: string;
  step?: string;
  call?: string;
  basis?: string;
  by?: string[];
  expires?: string;
  status?: string;
  /** The run ended, and nobody knows whether one of its writes happened. */
  effectUnknown?: true;
  /** Why a firing started nothing, with none of a delivery's data. */
  reason?: string;
  hops?: number;
  /** These three only for a subscription with `args`. */
  args?: JsonObject;
  prompt?: string;
  summary?: string;
}

/** A row of the outbox. */
export interface Announcement {
  subscription: string;
  id: string;
  kind: NoticeKind;
  /** Absent for a firing. */
  run?: string;
  at: number;
  /** It is held until then, unless its run stops work first. */
  dueAt: number;
  /** Of which `items` are the first. */
  count: number;
  items: NoticeItem[];
}

export const withoutData = ({ args: _a, prompt: _p, summary: _s, ...item }: NoticeItem): NoticeItem => item;

/** A copy for each subscription that wants it. */
export const addressed = (
  subscriptions: readonly Subscription[],
  announcement: Omit<Announcement, "subscription">,
): Announcement[] =>
  subscriptions
    .filter(({ on }) => on.includes(announcement.kind))
    .map(({ name, args }) => ({
      ...announcement,
      subscription: name,
      items: args ? announcement.items : announcement.items.map(withoutData),
    }));

const cut = (text: string | undefined): string | undefined =>
  text && text.length > noticeLimits.detailChars ? `${text.slice(0, noticeLimits.detailChars)}…` : text;

function itemOfWait({ id, step, call, basis, by, expires, args, prompt }: OpenWait): NoticeItem {
  const fits = args && stringifyJson(args).length <= noticeLimits.detailChars;
  return { wait: id, step, call, basis, by, expires, args: fits ? args : undefined, prompt: cut(prompt) };
}

const isSilent = ({ notice, settings, hops = 0 }: Start): boolean =>
  notice || settings.dryRun || hops >= noticeLimits.hops;

/** A run that is set aside has no ending, and nothing more will come of it unless someone looks. */
export function announcementsOfSetAside(
  subscriptions: readonly Subscription[],
  run: string,
  start: Start | undefined,
  at: number,
): Announcement[] {
  if (start && isSilent(start)) return [];
  const { user, trigger, hops, asked } = start ?? {};
  const items = [{ run, user, playbook: asked?.playbook, trigger, hops, status: "set aside" }];
  return addressed(subscriptions, { id: `${run} set aside`, kind: "failed", run, at, dueAt: at, count: 1, items });
}

/**
 * Call it with the entry as stored, whose secrets are hidden, once the record has it.
 * `yes`: the run has `--yes`, so nobody is needed for the approvals that this covers.
 */
export function announcementsOf(
  subscriptions: readonly Subscription[] | undefined,
  record: RunRecord,
  { seq, at, notes }: Entry,
  yes: boolean,
): Announcement[] {
  const { status, start } = record;
  if (!subscriptions?.length || (!status && !notes?.waits)) return [];
  if (isSilent(start)) return [];
  const { run, user, trigger, hops } = start;
  // A playbook's name is the operator's word. The request, and the name of a caller's own plan, are the caller's data.
  const { proposal } = record;
  const playbook = start.asked.playbook ?? (proposal?.credit.startsWith("playbook ") ? proposal.plan.name : undefined);
  const announce = (kind: NoticeKind, count: number, items: NoticeItem[], dueAt = at): Announcement[] =>
    addressed(subscriptions, {
      id: `${run} ${seq} ${kind}`,
      kind,
      run,
      at,
      dueAt,
      count,
      items: items.map((item) => ({ run, user, playbook, trigger, undoOf: start.undo?.run, hops, ...item })),
    });
  if (status) {
    const effectUnknown = record.tasks.some(({ effect }) => effect === "unknown") || undefined;
    return announce(status === "declined" ? "failed" : status, 1, [
      { status, effectUnknown, summary: cut(notes?.summary) },
    ]);
  }
  const dueAt = at + Math.min(noticeLimits.gatherMaxMs, noticeLimits.gatherMs * record.waitsOpened);
  return noticeKinds.flatMap((kind) => {
    const waits = (notes?.waits ?? []).filter((wait) => wait.kind === kind && !(yes && wait.coverable));
    const items = waits.slice(0, noticeLimits.itemsListed).map(itemOfWait);
    return waits.length > 0 ? announce(kind, waits.length, items, dueAt) : [];
  });
}
