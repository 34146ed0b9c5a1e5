// How a wait ended, and what became of its call, as the journal has it.
import type { ReactNode } from "react";
import { textOf } from "../../../src/common/json.ts";
import type { RunAnswer, Wait } from "../../../src/journal/run.ts";
import type { CallResultWord } from "../../../src/journal/waits.ts";
import type { WaitReport } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { Time } from "../parts/Values.tsx";
import { visible } from "../text.ts";
import { saidOf } from "./waits.ts";

const results: Record<CallResultWord, [state: string, words: string]> = {
  waiting: ["waiting", "waits for another answer"],
  running: ["running", "under way"],
  done: ["completed", "done"],
  "not-sent": ["canceled", "not sent"],
  "not-done": ["failed", "sent, and not done"],
  unknown: ["unknown", "effect unknown"],
};

export const Result = ({ result }: { result?: CallResultWord }): ReactNode =>
  result && <Pill state={results[result][0]}>{results[result][1]}</Pill>;

const sentences: Record<string, string> = {
  approved: "Approved by",
  refused: "Refused by",
  skipped: "Skipped by",
  answered: "Answered by",
  "it happened": "Found to have happened by",
  "it did not happen": "Found not to have happened by",
  "given up": "Given up by",
};

export function Said({ kind, answer }: { kind: Wait["kind"]; answer: RunAnswer }): ReactNode {
  const { by, at, value, reason, blanket } = answer;
  return (
    <p className="prose">
      <strong>
        {sentences[saidOf(kind, answer)]} {visible(by)}
      </strong>
      {blanket && " in advance, with --yes,"} on <Time iso={at} exact />
      {kind === "question" && value !== null && <q>{visible(textOf(value).slice(0, 500))}</q>}
      {reason && <q>{visible(reason)}</q>}
    </p>
  );
}

export function Ending({ report }: { report: WaitReport | null | undefined }): ReactNode {
  if (report === null) return <p>It is no longer yours to answer.</p>;
  if (!report) return <p className="muted">Reading what became of it.</p>;
  if (report.status === "open") return <p>It is now part of one question about several items.</p>;
  const { kind, answer, status, result } = report;
  return (
    <>
      {answer ? (
        <Said kind={kind} answer={answer} />
      ) : (
        <p>
          <strong>{status === "expired" ? "It expired with no answer." : "It ended with no answer."}</strong>
        </p>
      )}
      {result && (
        <p className="actions">
          The call: <Result result={result} />
        </p>
      )}
    </>
  );
}
