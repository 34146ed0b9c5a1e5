import type { Problem } from "../../common/problem.ts";
import { type NoticeKind, withoutData } from "../../journal/notices.ts";
import { noticeOf } from "./notice.ts";
import type { NoticeHost } from "./types.ts";

export interface UndeliveredNotice {
  /** Absent until it is first tried. */
  id?: string;
  /** The name of its entry of `notify`. */
  to: string;
  kind: NoticeKind;
  /** ISO time. */
  at: string;
  run?: string;
  trigger?: string;
  text: string;
  /** Those that failed. */
  tries: number;
  /** ISO time of the next try. Absent if the config no longer says where it goes. */
  next?: string;
  problem?: Problem;
}

const unaddressed = (name: string): Problem => ({
  code: "NOTICE_UNADDRESSED",
  cause: `The config's notify no longer has an entry "${name}".`,
  remedy: `To deliver it, give an entry "name: ${name}".`,
});

/** Newest first, and with none of a run's data. With `user`, only those that tell of that user's runs alone. */
export async function undeliveredNotices({ store, settings }: NoticeHost, user?: string): Promise<UndeliveredNotice[]> {
  const listed: UndeliveredNotice[] = [];
  for (const batch of await store.outbox.undelivered()) {
    const { notice: id, subscription: to, kind, tries, dueAt } = batch;
    const items = (await store.outbox.itemsOf(batch)).map(withoutData);
    if (items.length === 0) continue;
    const { at, text, run, trigger, user: owner } = noticeOf(id ?? "", batch, items, "");
    if (user !== undefined && owner !== user) continue;
    const isAddressed = settings.notify.some(({ name }) => name === to);
    // Why it failed tells of a capability or a server that is the operator's.
    const problem = user !== undefined ? undefined : isAddressed ? batch.problem : unaddressed(to);
    const next = isAddressed ? new Date(dueAt).toISOString() : undefined;
    const about = { run: run ?? undefined, trigger: trigger ?? undefined };
    listed.push({ id: id ?? undefined, to, kind, at, ...about, text, tries, next, problem });
  }
  return listed;
}
