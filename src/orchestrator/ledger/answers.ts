// Answers that concern the ledger: one for a whole batch, `skip`, and what became of another run's call.
import type { Problem } from "../../common/problem.ts";
import { waitsNamed } from "../../journal/batches.ts";
import type { OpenWait } from "../../journal/entry.ts";
import type { RunRecord } from "../../journal/record.ts";
import type { Input } from "../context.ts";
import type { RunLedger } from "./run-ledger.ts";

/** The events that an answer to the wait `id` stands for. `answer` is the one for that wait, or for a batch's last. */
export async function eventsOfAnswer(
  ledger: RunLedger,
  record: RunRecord,
  id: string,
  answer: Input,
): Promise<Input[] | Problem> {
  const { event, facts } = answer;
  if (event.type !== "answered" || !facts?.answer) return [answer];
  const given = facts.answer;
  const waits = waitsNamed(record, id);
  const answers = waits.map(({ task, number = 0, id }) => ({
    event: { ...event, task, number },
    facts: { answer: { ...given, wait: id } },
  }));
  if (event.answer === "skip") return await ledger.skip(answers, waits);
  if (event.wait === "earlier" && event.answer !== "unknown")
    await ledger.settleEarlier(waits[0] as OpenWait, event.answer === "yes", given.by);
  return answers;
}

export const concernsLedger = (id: string, { event }: Input): boolean =>
  event.type === "answered" && (id.startsWith("b") || event.answer === "skip" || event.wait === "earlier");
