// What every view of a wait shares: its name, its words, and how it ended.
import { useEffect, useState } from "react";
import { textOf } from "../../../src/common/json.ts";
import { needsPerson } from "../../../src/journal/questions.ts";
import type { Run, RunAnswer, Wait } from "../../../src/journal/run.ts";
import { serverLimits } from "../../../src/limits/server.ts";
import { mayAnswer } from "../../../src/policy/approvers.ts";
import type { Identity, InboxItem, WaitReport } from "../../../src/server/api-types.ts";
import { get, posted } from "../api.ts";
import { useVisible } from "../hooks.ts";
import { counted } from "../text.ts";

/** A wait with its run. */
export type Asked = Omit<InboxItem, "opened"> & { opened?: string };

export const keyOf = ({ run, id }: Pick<Asked, "run" | "id">): string => `${run}.${id}`;

export const askedIn = (run: Run, me: Identity): Asked[] =>
  run.waiting
    .filter(needsPerson)
    .map((wait) => ({ ...wait, run: run.run, user: run.user, answerable: mayAnswer(run, wait, me) }));

/** A repeat has three answers and an earlier run to look at, so it is answered by itself. */
export const goesInBatch = ({ kind, basis, answerable }: Asked): boolean =>
  answerable && kind === "approval" && basis !== "repeat";

/** Why it is asked, without the question that the buttons already put. */
export const whyOf = ({ prompt, call }: Pick<Wait, "prompt" | "call">): string =>
  prompt.replace(`Call ${call}? `, "").replace(`Call ${call} again? `, "");

export const titleOf = ({ kind, purpose, call, prompt }: Pick<Wait, "kind" | "purpose" | "call" | "prompt">): string =>
  kind === "question" ? prompt : (purpose ?? call ?? prompt);

/** The arguments on one line. */
export const briefOf = ({ args = {}, items }: Pick<Wait, "args" | "items">): string =>
  items
    ? counted(items.length, "item")
    : Object.entries(args)
        .slice(0, 8)
        .map(([name, value]) => `${name} ${textOf(value).slice(0, 60)}`)
        .join(" · ");

const said = new Map([
  ["yes", "approved"],
  ["y", "approved"],
  ["true", "approved"],
  ["skip", "skipped"],
  ["done", "it happened"],
  ["not-done", "it did not happen"],
  ["unknown", "given up"],
]);

/** An answer as a state, for `Pill`. */
export const saidOf = (kind: Wait["kind"], { value }: RunAnswer): string =>
  kind === "question" ? "answered" : (said.get(textOf(value)) ?? "refused");

/** One that is open and has left the list has joined a batch. */
export const endingOf = ({ status, kind, answer }: WaitReport): string =>
  answer ? saidOf(kind, answer) : status === "open" ? "asked with others" : status;

/** Null: there is no such wait for this user. */
export type Reports = ReadonlyMap<string, WaitReport | null>;

const isFinal = (report: WaitReport | null | undefined): boolean =>
  report === null ||
  (report !== undefined && !/open|waiting|running|unknown/.test(`${report.status} ${report.result}`));

/** Reads these waits from the journal, and again until nothing more can become of their calls. */
export function useReports(keys: readonly string[]): Reports {
  const [reports, setReports] = useState<Reports>(new Map());
  const due = keys
    .filter((key) => !isFinal(reports.get(key)))
    .slice(0, serverLimits.waitsAtOnce)
    .join(",");
  const visible = useVisible();
  useEffect(() => {
    if (due === "" || !visible) return;
    const over = new AbortController();
    let timer: number | undefined;
    const load = async (pauseMs: number): Promise<void> => {
      const path = `waits?ids=${encodeURIComponent(due)}`;
      const reply = await get<{ waits: WaitReport[] }>(path, over.signal).catch(() => undefined);
      if (over.signal.aborted) return;
      const found = new Map(reply?.waits.map((report) => [keyOf(report), report]));
      if (reply)
        setReports((old) => new Map([...old, ...due.split(",").map((key) => [key, found.get(key) ?? null] as const)]));
      clearTimeout(timer);
      timer = window.setTimeout(load, pauseMs, Math.min(pauseMs * 2, 5000));
    };
    void load(300);
    const stop = posted.listen(() => void load(300));
    return () => {
      over.abort();
      clearTimeout(timer);
      stop();
    };
  }, [due, visible]);
  return reports;
}
