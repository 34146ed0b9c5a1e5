// What can be done about a run that has ended.
import { Play, RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import type { Run } from "../../../src/journal/run.ts";
import { post } from "../api.ts";
import { openRun } from "../hooks.ts";
import { useKept } from "../kept.ts";
import { Confirmed } from "../parts/Decide.tsx";
import { Arguments, useSome } from "../parts/Values.tsx";
import { counted, visible } from "../text.ts";
import { callsIn, isOpen, standingOf } from "./graph.ts";

export function Retry({ run }: { run: Run }): ReactNode {
  const start = (how: string) => async () => openRun(await post<Run>(`runs/${run.run}/${how}`, {}));
  if (run.retriedBy)
    return (
      <a className="button" href={`#/runs/${run.retriedBy}`}>
        {standingOf(run) === "planned only" ? "See its run" : "See its retry"}
      </a>
    );
  if (run.erased) return null;
  if (standingOf(run) === "planned only")
    return (
      <Confirmed
        label={
          <>
            <Play aria-hidden /> Run this plan
          </>
        }
        title="Run this plan?"
        yes="Yes, run it"
        onConfirm={start("execute")}
      >
        <p className="muted">
          Just this plan runs, with these inputs. It is checked again, and asks for its approvals.
        </p>
        {Object.keys(run.inputs ?? {}).length > 0 && <Arguments args={run.inputs ?? {}} />}
      </Confirmed>
    );
  if (isOpen(run) || run.status === "completed") return null;
  const calls = callsIn(Object.entries(run.steps)).map(([, step]) => step);
  const count = (effect: string): number => calls.filter((step) => step.effect === effect).length;
  return (
    <Confirmed
      label={
        <>
          <RotateCw aria-hidden /> Retry
        </>
      }
      title="Retry this run?"
      yes="Yes, retry"
      onConfirm={start("retry")}
    >
      <p className="muted">A new run takes over what this one completed, and does the rest.</p>
      {count("done") > 0 && (
        <p>
          {counted(count("done"), "write")} took effect, and will not be sent again
          {run.undoneBy && ", unless it was undone"}.
        </p>
      )}
      {count("unknown") > 0 && (
        <p className="note tone-doubt">
          Nobody knows what became of {counted(count("unknown"), "write")}. You are asked before any is sent again.
        </p>
      )}
    </Confirmed>
  );
}

const outcomes = [
  { outcome: "done", label: "It happened", follows: "It is recorded as done, and a retry does not send it again." },
  {
    outcome: "not-done",
    label: "It did not happen",
    follows: "Nothing is sent now. A retry will send it again, without asking.",
  },
];

/** The writes whose effect is unknown. One that is settled stays in its place. */
export function Settle({ run }: { run: Run }): ReactNode {
  const calls = new Map(isOpen(run) ? [] : callsIn(Object.entries(run.steps)));
  const doubted = [...calls].filter(([, { effect }]) => effect === "unknown");
  const [shown, more] = useSome(
    useKept(doubted, ([name]) => name),
    10,
  );
  return (
    <>
      {shown.map(({ key, item: [name, { call, args, label }], gone }) => (
        <article
          key={key}
          className={`card wait tone-${gone ? "idle" : "doubt"}`}
          aria-label={`Unknown effect of ${name}`}
        >
          <header>
            <h2>Did it happen?</h2>
            <code className="clip">{visible(label ?? name)}</code>
          </header>
          <div className="stack">
            <p>
              <code>{visible(call)}</code> was sent, and nobody knows whether it took effect. Check, then say which.
            </p>
            {args && <Arguments args={args} />}
            <div className="answer">
              <div className="actions" inert={gone}>
                {outcomes.map(({ outcome, label, follows }) => (
                  <Confirmed
                    key={outcome}
                    label={label}
                    title={`${name}: ${label.toLowerCase()}?`}
                    yes="Yes, record that"
                    onConfirm={() => post(`runs/${run.run}/settle`, { step: name, outcome })}
                  >
                    <p className="muted">{follows} This cannot be taken back.</p>
                    {args && <Arguments args={args} />}
                  </Confirmed>
                ))}
              </div>
              {gone && (
                <p className="ending" role="status">
                  Settled: {calls.get(name)?.effect === "done" ? "it happened." : "it did not happen."}
                </p>
              )}
            </div>
          </div>
        </article>
      ))}
      {more}
    </>
  );
}
