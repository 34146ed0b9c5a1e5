// A notice as its recipient gets it: data, a line of text, and a link to the console.
import { stringifyJson } from "../../common/json.ts";
import type { NoticeItem, NoticeKind } from "../../journal/notices.ts";
import { noticeLimits } from "../../limits/triggers.ts";
import type { Batch } from "../../store/outbox.ts";

type Shared = "run" | "user" | "playbook" | "trigger" | "wait" | "step" | "call" | "status" | "args";

/** What its items do not all agree on is null, so that an expression never meets a missing field. */
export type Notice = { [Field in Shared]: NonNullable<NoticeItem[Field]> | null } & {
  /** The same at every try. */
  id: string;
  kind: NoticeKind;
  /** ISO time. */
  at: string;
  text: string;
  url: string;
  count: number;
  items: (NoticeItem & { url: string })[];
  /** How many notices in a row led to this one, through webhooks. */
  hops: number;
};

export const noticeIdPrefix = "notice_";

/** Where `serve` leaves its address, so that a notice from any process of the store can link to the console. */
export const consoleUrlKey = "console url";

const headings: Record<NoticeKind, string> = {
  approval: "calls wait for approval",
  outcome: "calls may or may not have happened, and someone must check",
  question: "questions wait for an answer",
  completed: "runs completed",
  failed: "runs failed or did not start",
  canceled: "runs were canceled",
};

function whatHappened(kind: NoticeKind, item: NoticeItem): string {
  const { step, call, by, basis, status, effectUnknown } = item;
  const where = step ? `${call} (step ${step})` : "the request";
  if (kind === "question") return `${where} waits for an answer.`;
  if (kind === "outcome") return `${where} may or may not have happened. Someone must check, and say which.`;
  if (kind === "approval") {
    const repeat = basis === "repeat" ? " It may repeat an earlier call." : "";
    return `${where} waits for approval${by ? ` by ${by.join(" or ")}` : ""}.${repeat}`;
  }
  const ended = status === "completed" || status === "failed" ? status : `was ${status}`;
  return `it ${ended}.${effectUnknown ? " One of its writes may or may not have happened." : ""}`;
}

/** On one line, so that a run's data cannot pass for another item. */
function lineOf(kind: NoticeKind, item: NoticeItem): string {
  const { run, user, playbook, trigger, undoOf, reason, args, prompt, summary } = item;
  if (run === undefined) return `Trigger ${trigger}: ${reason}`;
  const starter = trigger ? `the trigger ${trigger}` : (user ?? "someone");
  const data = (args && stringifyJson(args)) ?? (kind === "question" ? prompt : summary) ?? "";
  const about = undoOf ? `, which undoes run ${undoOf}` : `${playbook ? ` of ${playbook}` : ""}, started by ${starter}`;
  const line = `Run ${run}${about}: ${whatHappened(kind, item)} ${data}`;
  return line.replace(/\s+/g, " ").trim();
}

function textOf(kind: NoticeKind, count: number, items: NoticeItem[]): string {
  const lines = items.slice(0, noticeLimits.linesListed).map((item) => lineOf(kind, item));
  if (count === 1) return lines.join("");
  if (count > lines.length) lines.push(`and ${count - lines.length} more`);
  return [`${count} ${headings[kind]}:`, ...lines].join("\n- ");
}

/** The page of the console that shows one item, or the list that holds several. */
function pageOf({ run, wait }: NoticeItem, ofSeveral: boolean, isOneRun: boolean): string {
  if (wait !== undefined) return ofSeveral ? "inbox" : `inbox/${run}/${wait}`;
  if (run === undefined) return "triggers";
  return isOneRun ? `runs/${run}` : "runs";
}

/** `base` is the console's address, with no final slash. */
export function noticeOf(id: string, batch: Batch, items: NoticeItem[], base: string): Notice {
  const { kind, count, at } = batch;
  const first = items[0] as NoticeItem;
  const shared = <Field extends Shared>(field: Field): NonNullable<NoticeItem[Field]> | null =>
    items.every((item) => item[field] === first[field]) ? (first[field] ?? null) : null;
  return {
    id,
    kind,
    at: new Date(at).toISOString(),
    text: textOf(kind, count, items),
    url: `${base}/#/${pageOf(first, count > 1, shared("run") !== null)}`,
    count,
    run: shared("run"),
    user: shared("user"),
    playbook: shared("playbook"),
    trigger: shared("trigger"),
    wait: count === 1 ? shared("wait") : null,
    step: shared("step"),
    call: shared("call"),
    status: shared("status"),
    args: shared("args"),
    hops: Math.max(...items.map(({ hops = 0 }) => hops)),
    items: items.map((item) => ({ ...item, url: `${base}/#/${pageOf(item, false, true)}` })),
  };
}
