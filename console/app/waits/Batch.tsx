// Many approvals, answered after one confirmation.
import { type ReactNode, useState } from "react";
import { serverLimits } from "../../../src/limits/server.ts";
import type { AnswerResult } from "../../../src/server/api-types.ts";
import { post } from "../api.ts";
import { Confirm } from "../parts/Decide.tsx";
import { Problems } from "../parts/States.tsx";
import { Arguments } from "../parts/Values.tsx";
import { counted, visible } from "../text.ts";
import { Reason } from "./Answer.tsx";
import { Grounds } from "./Grounds.tsx";
import { Amount, Sums } from "./Sums.tsx";
import { type Asked, keyOf, titleOf, whyOf } from "./waits.ts";

/** As it stood when the dialog opened. Nothing that comes later is shown or answered. */
interface Chosen {
  waits: Asked[];
  value: "yes" | "no";
}

function Call({ wait }: { wait: Asked }): ReactNode {
  return (
    <li className="stack">
      <div className="subject">
        <div>
          <strong>{visible([wait.label, titleOf(wait)].filter(Boolean).join(": "))}</strong>
          <p className="muted">
            <code>{visible(wait.call ?? "")}</code>, asked by {wait.user}. {visible(whyOf(wait))}
          </p>
        </div>
        <Amount args={wait.args} />
      </div>
      <Arguments args={wait.args ?? {}} />
      <Grounds wait={wait} />
    </li>
  );
}

function Dialog({
  waits,
  value,
  onResults,
  onClose,
}: Chosen & { onResults(results: AnswerResult[]): void; onClose(): void }): ReactNode {
  const [reason, setReason] = useState("");
  const words = `${value === "yes" ? "Approve" : "Refuse"} ${counted(waits.length, "call")}`;
  async function send(): Promise<void> {
    const answers = waits.map(({ run, id }) => ({ run, wait: id, value, reason }));
    const results: AnswerResult[] = [];
    while (answers.length > 0) {
      const body = { answers: answers.splice(0, serverLimits.answersAtOnce) };
      results.push(...(await post<{ results: AnswerResult[] }>("answers", body)).results);
    }
    onResults(results);
  }
  return (
    <Confirm title={`${words}?`} yes={words} danger={value === "no"} onConfirm={send} onClose={onClose}>
      <p className="sums">
        <Sums waits={waits} />
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
      <ol className="chosen" aria-label="The calls" tabIndex={0}>
        {waits.map((wait) => (
          <Call key={keyOf(wait)} wait={wait} />
        ))}
      </ol>
      <Reason value={reason} onChange={setReason} />
    </Confirm>
  );
}

export function Batch({ waits, noun, hidden }: { waits: Asked[]; noun: string; hidden?: boolean }): ReactNode {
  const [chosen, setChosen] = useState<Chosen>();
  const [results, setResults] = useState<AnswerResult[]>([]);
  const refused = results.filter(({ ok }) => !ok);
  return (
    <>
      {!hidden &&
        (["yes", "no"] as const).map((value) => (
          <button
            key={value}
            type="button"
            className={`button${value === "yes" ? " primary" : ""}`}
            disabled={waits.length === 0}
            onClick={() => setChosen({ waits, value })}
          >
            {value === "yes" ? "Approve" : "Refuse"} {noun}
          </button>
        ))}
      {chosen && <Dialog {...chosen} onResults={setResults} onClose={() => setChosen(undefined)} />}
      {!chosen && refused.length > 0 && (
        <Confirm
          title={`${refused.length} of your ${counted(results.length, "answer")} changed nothing`}
          no="Close"
          onClose={() => setResults([])}
        >
          <Problems problems={refused.slice(0, 20).flatMap(({ problems = [] }) => problems)} />
        </Confirm>
      )}
    </>
  );
}
