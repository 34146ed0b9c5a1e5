// Waits, open or ended, as the people whom they concern may see them.
import { ProblemError } from "../common/problem.ts";
import { batchNamed, lastIdOf } from "../journal/batches.ts";
import { needsPerson } from "../journal/questions.ts";
import type { RunRecord, WaitRecord } from "../journal/record.ts";
import { publicWait } from "../journal/view.ts";
import { answerOf, resultOfCall } from "../journal/waits.ts";
import { loadRecord } from "../orchestrator/reading.ts";
import { type Answerer, mayAnswer } from "../policy/approvers.ts";
import type { AnswersQuery } from "../store/answers.ts";
import type { Journals } from "../store/store.ts";
import { owns } from "./access.ts";
import type { AnswerReport, WaitReport } from "./api-types.ts";

export interface WaitName {
  run: string;
  wait: string;
}

/** The requester, whoever may answer it, and whoever did. */
export const concerns = ({ start }: RunRecord, { wait, answer }: WaitRecord, reader: Answerer): boolean =>
  owns(reader.user, start.user) || answer?.by === reader.user || mayAnswer(start, wait, reader);

/** As it is on disk, where it holds no secret. Nothing for a run that is gone or damaged. */
export async function recordOf(journals: Journals, run: string): Promise<RunRecord | undefined> {
  try {
    return (await journals.row(run)) && (await loadRecord(journals, run));
  } catch (error) {
    if (error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_")) return undefined;
    throw error;
  }
}

/** In the order given. Each run is read once, and only one is held at a time. */
async function reportsOn<Report>(
  journals: Journals,
  names: readonly WaitName[],
  report: (record: RunRecord, wait: WaitRecord, name: WaitName) => Report | undefined,
): Promise<Report[]> {
  const reports = new Map<WaitName, Report | undefined>();
  for (const run of new Set(names.map(({ run }) => run))) {
    const record = await recordOf(journals, run);
    for (const name of names) {
      const wait = name.run === run ? record?.waitsEver.get(lastIdOf(name.wait)) : undefined;
      if (record && wait) reports.set(name, report(record, wait, name));
    }
  }
  return names.flatMap((name) => reports.get(name) ?? []);
}

/** One that does not concern the reader is left out, just as one that does not exist. */
export const waitReports = (journals: Journals, reader: Answerer, names: readonly WaitName[]): Promise<WaitReport[]> =>
  reportsOn(journals, names, (record, one, { wait: id }): WaitReport | undefined => {
    if (!needsPerson(one.wait) || !concerns(record, one, reader)) return undefined;
    const { start } = record;
    const isOpen = record.waits.get(one.wait.task)?.id === one.wait.id;
    // A batch is told by its last item, whose call says nothing of the others.
    const isBatch = id !== one.wait.id;
    const shown = isBatch && isOpen ? batchNamed(record, id) : undefined;
    return {
      ...publicWait(shown ?? one.wait),
      id,
      run: start.run,
      user: start.user,
      opened: new Date(one.openedAt).toISOString(),
      answerable: isOpen && mayAnswer(start, one.wait, reader),
      status: isOpen ? "open" : one.answer ? "answered" : one.expired ? "expired" : "withdrawn",
      answer: answerOf(one),
      result: isBatch ? undefined : resultOfCall(record, one),
    };
  });

/** A page of the answers that a user gave or got, newest first, and where the next one starts. */
export async function answerReports(
  journals: Journals,
  query: AnswersQuery,
): Promise<{ answers: AnswerReport[]; next?: AnswersQuery["before"] }> {
  const rows = await journals.answers.list({ ...query, limit: query.limit + 1 });
  const page = rows.slice(0, query.limit);
  const answers = await reportsOn(journals, page, (record, one): AnswerReport | undefined => {
    const { run, user } = record.start;
    const { kind, call, purpose, prompt, args } = one.wait;
    const answer = answerOf(one);
    return answer && { run, ...answer, user, kind, call, purpose, prompt, args, result: resultOfCall(record, one) };
  });
  return { answers, next: rows.length > page.length ? page.at(-1) : undefined };
}
